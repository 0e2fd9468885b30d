"""The compiled form of a template file, and the checks of its structure."""

from difflib import get_close_matches

from msgspec import Struct

from trueup.languages import budget
from trueup.languages.heat.meter import spend, weigh
from trueup.languages.heat.syntax.document import YamlNode, parse
from trueup.languages.heat.syntax.expressions import Compiler, Constant, Expression
from trueup.languages.heat.syntax.parameters import Parameter, declare
from trueup.languages.heat.syntax.reader import Reader
from trueup.languages.heat.syntax.versions import VERSIONS, Dialect
from trueup.languages.heat.types.schema import shown
from trueup.model.diagnostics import Diagnostic, Span, TrueupError, did_you_mean
from trueup.model.values import UNKNOWN, Json, Unknown

NOTHING = Constant(None)
"""Stands for a section that the template leaves out. Compare with `is`."""
NO_DESCRIPTION = "No description"


class Definition(Struct, kw_only=True):
    """A resource as the template defines it."""

    name: str
    span: Span
    type: str
    """Empty if the definition is too faulty to use."""
    nodes: dict[str, YamlNode] = {}
    """The YAML node of each section that is written out."""
    properties: Expression = NOTHING
    metadata: Expression = NOTHING
    update_policy: Expression = NOTHING
    deletion_policy: Expression = NOTHING
    external_id: Expression = NOTHING
    condition: Expression = NOTHING
    depends_on: list[YamlNode] = []
    description: str = ""

    def node(self, section: str) -> YamlNode:
        """Return a section's node, or a null node at the resource's position if the section is absent."""
        return self.nodes.get(section) or YamlNode(None, self.span)


class OutputDefinition(Struct):
    value: Expression
    condition: Expression
    description: str
    span: Span


class Template(Struct, kw_only=True):
    path: str
    origin: str
    """The path or URL that the file names in this template are relative to."""
    root: YamlNode
    description: str
    dialect: Dialect
    parameters: dict[str, Parameter]
    mappings: Json
    conditions: dict[str, tuple[Expression, Span]]
    resources: dict[str, Definition]
    outputs: dict[str, OutputDefinition]
    problems: list[Diagnostic]
    """The errors and warnings from compiling. Each scope that uses the template reports them."""

    def plain(self) -> Json:
        """Return the template as plain data."""
        return dict(self.root.plain())


def parse_metered(text: str, path: str) -> tuple[YamlNode, list[Diagnostic]]:
    """Parse YAML or JSON as `parse` does, and charge the active meter for it."""
    spend(characters=len(text))
    budget.spend(len(text) // 4)
    root, problems = parse(text, path)
    weigh(root)
    return root, problems


def compile_template(text: str, path: str, origin: str = "") -> Template:
    """Compile a template. Raise TrueupError if it has no valid syntax or version; other faults go in `problems`."""
    root, problems = parse_metered(text, path)
    dialect = _dialect(root)
    reader = Reader(problems)
    compiler = Compiler(dialect.functions, dialect.condition_functions, dialect.newer_functions, problems)
    sections = reader.keys(root, dialect.sections, f"a template of version {dialect.date}", code="template-section")

    def section(name: str) -> dict[str, YamlNode]:
        return reader.entries(sections.get(name), name)

    template = Template(
        path=path,
        origin=origin or path,
        root=root,
        description=str(sections["description"].plain() or "") if "description" in sections else NO_DESCRIPTION,
        dialect=dialect,
        parameters={name: declare(name, node, dialect, reader) for name, node in section("parameters").items()},
        mappings={name: node.plain() for name, node in section("mappings").items()},
        conditions={name: _condition(name, node, reader, compiler) for name, node in section("conditions").items()},
        resources={n: _resource(n, node, dialect, reader, compiler) for n, node in section("resources").items()},
        outputs={name: _output(name, node, dialect, reader, compiler) for name, node in section("outputs").items()},
        problems=problems,
    )
    for name, definition in template.resources.items():
        if name in template.parameters:
            reader.error(f"{name} is the name of both a parameter and a resource", definition.span)
    if (groups := sections.get("parameter_groups")) and groups.value:
        _check_groups(groups, template.parameters, reader)
    return template


def _dialect(root: YamlNode) -> Dialect:
    keys = [key for key in VERSIONS if key in root.value] if isinstance(root.value, dict) else []
    if not keys:
        hint = (
            "A Heat template is a map that starts with a line such as `heat_template_version: 2021-04-16`. "
            "A Terraform file's name must end in `.tf` or `.tofu`."
        )
        message = f"{root.span.file} has no template version"
        if not root.value:
            hint = "The file is empty."
        elif isinstance(root.value, dict) and "trueup_plan" in root.value:
            hint = "It is a saved plan, and no template."
        raise TrueupError(Diagnostic(message, root.span, hint, code="template-version"))
    node = root.value[keys[-1]]
    if len(keys) > 1:
        message = f"a template cannot have both {keys[0]} and {keys[1]}"
        raise TrueupError(Diagnostic(message, node.span, code="template-version"))
    versions = VERSIONS[keys[0]]
    if not isinstance(node.value, str) or node.value not in versions:
        hint = f"The versions are: {', '.join(versions)}."
        message = f"there is no {keys[0]} {shown(node.plain())}"
        raise TrueupError(Diagnostic(message, node.span, hint, code="template-version"))
    return versions[node.value]


def _condition(name: str, node: YamlNode, reader: Reader, compiler: Compiler) -> tuple[Expression, Span]:
    expression = compiler.condition(node)
    if not isinstance(expression.static_value(), bool | Unknown):
        reader.error(f"condition {name} must be true, false or a condition function", node.span)
        expression = Constant(UNKNOWN)
    return expression, node.span


_SECTION_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "properties": ((dict, Unknown), "a map"),
    "metadata": ((dict, Unknown), "a map"),
    "update_policy": ((dict, Unknown), "a map"),
    "deletion_policy": ((str, Unknown), "a string"),
    "external_id": ((str, Unknown), "a string"),
    "condition": ((str, bool, Unknown), "a condition"),
}


def _cfn_resource_keys(node: YamlNode, dialect: Dialect, reader: Reader) -> dict[str, str]:
    """Return the keys that a CloudFormation resource may have, including a misspelt DeletionPolicy.

    Heat ignores a key that it does not know, and so would delete what the misspelt policy asks it to keep.
    """
    keys, entries = dict(dialect.resource_keys), node.value if isinstance(node.value, dict) else {}
    for key in get_close_matches("DeletionPolicy", entries, n=1, cutoff=0.8):
        if key not in keys and entries[key].value in ("Retain", "Snapshot"):
            reader.warn(f"{key} is read as DeletionPolicy", entries[key].span, "Correct it, since Heat ignores it.")
            keys[key] = keys["DeletionPolicy"]
    return keys


def _resource(name: str, node: YamlNode, dialect: Dialect, reader: Reader, compiler: Compiler) -> Definition:
    keys = dialect.resource_keys if dialect.is_hot else _cfn_resource_keys(node, dialect, reader)
    parts = reader.keys(node, keys, f"resource {name}", lenient=not dialect.is_hot)
    definition = Definition(name=name, span=node.span, type="", nodes=parts)
    type_name = definition.node("type").value
    if not name or "/" in name:
        reader.error("a resource's name must not be empty or hold a /", node.span)
    elif type_name and isinstance(type_name, str):
        definition.type = type_name
    elif isinstance(node.value, dict | None):
        reader.error(f"resource {name} needs a type, as a string", definition.node("type").span)
    for section, (types, noun) in _SECTION_TYPES.items():
        if (part := parts.get(section)) and part.value is not None:
            expression = compiler.condition(part) if section == "condition" else compiler.compile(part)
            if not isinstance(expression.static_value(), types):
                reader.error(f"{section} must be {noun}", part.span)
                expression = Constant(UNKNOWN)
            setattr(definition, section, expression)
    depends_on = definition.node("depends_on")
    for each in [depends_on] if isinstance(depends_on.value, str) else reader.items(depends_on, "depends_on"):
        if isinstance(each.value, str):
            definition.depends_on.append(each)
        else:
            reader.error("depends_on takes the plain names of resources", each.span)
    if isinstance(description := definition.node("description").value, str | None):
        definition.description = description or ""
    else:
        reader.error("description must be a string", parts["description"].span)
    return definition


def _output(name: str, node: YamlNode, dialect: Dialect, reader: Reader, compiler: Compiler) -> OutputDefinition:
    parts = reader.keys(node, dialect.output_keys, f"output {name}", lenient=True)
    if "value" not in parts and isinstance(node.value, dict | None):
        reader.error(f"output {name} needs a value", node.span)
    return OutputDefinition(
        compiler.compile(parts["value"]) if "value" in parts else NOTHING,
        compiler.condition(parts["condition"]) if "condition" in parts else NOTHING,
        str(parts["description"].plain() or "") if "description" in parts else "",
        node.span,
    )


def _check_groups(groups: YamlNode, parameters: dict[str, Parameter], reader: Reader) -> None:
    grouped = set()
    for group in reader.items(groups, "parameter_groups"):
        members = reader.entries(group, "a parameter group").get("parameters")
        if members is None or members.value is None:
            reader.error("a parameter group needs a list of parameters", group.span)
        for member in reader.items(members, "a group's parameters"):
            name = str(member.plain())
            if name not in parameters:
                reader.error(f"there is no parameter {name!r}", member.span, did_you_mean(name, parameters))
            elif name in grouped:
                reader.error(f"parameter {name} is in more than one group", member.span)
            grouped.add(name)
