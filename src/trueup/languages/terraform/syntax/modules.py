"""`ModuleLoader`, which reads a module, and the modules that it calls, into declarations."""

import posixpath

from trueup.languages.files import Files
from trueup.languages.terraform import hcl
from trueup.languages.terraform.hcl import ANY, BOOL, STRING, Attribute, Block, Body, syntax
from trueup.languages.terraform.limits import check_depth
from trueup.languages.terraform.syntax.bodies import BodyChecker
from trueup.languages.terraform.syntax.declarations import (
    Check,
    Declaration,
    ImportBlock,
    InputVariable,
    Module,
    ModuleCall,
    MovedBlock,
    NamedValue,
)
from trueup.languages.terraform.syntax.encryption import asks_for_encryption, credentials_in
from trueup.languages.terraform.syntax.provider_versions import constraints_in
from trueup.languages.terraform.syntax.references import Symbol, Use
from trueup.languages.terraform.syntax.resource_blocks import name_of, provider_name, read_resource, type_name_of
from trueup.languages.terraform.syntax.sources import attributes_of, configuration_files, read_source
from trueup.languages.terraform.syntax.statics import StaticReader, names_in, repeat_of
from trueup.languages.terraform.types import TYPES
from trueup.languages.terraform.types.login import SETTINGS
from trueup.model.diagnostics import Diagnostic, TrueupError, did_you_mean, in_template
from trueup.model.remedies import Repeat

_CALL_SETTINGS = {"source", "version", "count", "for_each", "depends_on", "providers"}
_PREFIXES = {"variable": "var", "local": "local"}
_OWN_STATE = Repeat("trueup keeps its own state: see {}.", "state")


class ModuleLoader:
    """Reads each folder once. A syntax error is raised, and every other problem is added to `problems`."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.problems: list[Diagnostic] = []
        self.open_folders: list[str] = []
        self.modules: dict[str, Module] = {}
        self.provider_versions: list[str] = []
        """The version constraints that any module has for the OpenStack provider."""

    def read(self, folder: str, paths: list[str]) -> Module:
        """Return the module that these files define, with the modules that it calls."""
        source = read_source(self.files, paths, self.problems)
        scoped = [inner for block in source.blocks if block.type == "check" for inner in _data_blocks(block)]
        statics = StaticReader(dict(filter(None, map(_symbol, [*source.blocks, *scoped]))), self.problems)
        module = Module(folder=folder, is_legacy=source.is_legacy, uses=statics.uses)
        reader = _BlockReader(self, module, statics)
        self.open_folders.append(folder)
        for block in source.blocks:
            if block.type == "module":
                reader.find_module(block)
        for block in source.blocks:
            getattr(reader, f"read_{block.type}")(block)
        self.open_folders.pop()
        return module


def _data_blocks(check: Block) -> list[Block]:
    return [block for block in check.body.blocks if block.type == "data" and len(block.labels) == 2]


def _symbol(block: Block) -> tuple[str, Symbol] | None:
    if block.type in ("resource", "data"):
        type = TYPES.get(type_name_of(block))
        return name_of(block), Symbol(repeat_of(block.body), type.attribute_names if type else None)
    if block.type in _PREFIXES:
        return f"{_PREFIXES[block.type]}.{block.labels[0]}", Symbol()
    return None


class _BlockReader:
    """Adds top-level blocks to a module. The method `read_TYPE` is called for each block of that type."""

    def __init__(self, loader: ModuleLoader, module: Module, statics: StaticReader) -> None:
        self.loader, self.module, self.statics = loader, module, statics
        self._calls: dict[str, tuple[Module | None, Body]] = {}

    def add(self, declaration: Declaration) -> None:
        earlier = self.module.declared.setdefault(declaration.name, declaration)
        if earlier is not declaration:
            hint = f"The first is at {earlier.span}."
            self.statics.error(f"{declaration.name} is declared twice", declaration.span, hint)

    def read_resource(self, block: Block, is_scoped: bool = False) -> None:
        skip = self.loader.files.inputs.skip_provisioners
        resource = read_resource(block, self.statics, is_legacy=self.module.is_legacy, skip_provisioners=skip)
        resource.is_scoped = is_scoped
        self.add(resource)

    read_data = read_resource

    def read_variable(self, block: Block) -> None:
        statics, settings, name = self.statics, attributes_of(block.body, ("validation",)), block.labels[0]
        allowed = ("type", "default", "description", "sensitive", "nullable", "ephemeral", "deprecated")
        statics.allow_only(block, allowed, ("validation", "default"))
        variable = InputVariable(name=f"var.{name}", span=block.span, has_default="default" in settings)
        try:
            variable.type = hcl.parse_type(settings["type"].expression) if "type" in settings else ANY
        except TrueupError as error:
            statics.problems += error.diagnostics
        variable.default = statics.constant(settings.get("default"), variable.type)
        is_collection = self.module.is_legacy and isinstance(variable.default, list | dict)
        variable.is_text = variable.type.is_primitive if "type" in settings else not is_collection
        variable.ephemeral = statics.constant(settings.get("ephemeral"), BOOL, False)
        variable.sensitive = statics.constant(settings.get("sensitive"), BOOL, False) or variable.ephemeral
        variable.nullable = statics.constant(settings.get("nullable"), BOOL, True)
        self.add(variable)
        uses: list[Use] = []
        if conditions := statics.conditions(block.body, "validation", uses):
            check = Check(name=f"validation.{name}", span=block.span, conditions=conditions, severity="error")
            check.uses, check.failure = uses, f"var.{name} is not valid"
            self.add(check)

    def read_local(self, block: Block) -> None:
        name, value = f"local.{block.labels[0]}", block.body.attributes["value"].expression
        self.add(NamedValue(name=name, span=block.span, expression=value, uses=self.statics.uses_in(value)))

    def read_output(self, block: Block) -> None:
        statics, settings, name = self.statics, attributes_of(block.body, ("precondition",)), block.labels[0]
        allowed = ("value", "description", "sensitive", "depends_on", "ephemeral", "deprecated")
        statics.allow_only(block, allowed, ("precondition", "value"))
        if "value" not in settings:
            statics.require(block, "value")
        value = settings["value"].expression if "value" in settings else syntax.Literal(block.span, None)
        output = NamedValue(name=f"output.{name}", span=block.span, expression=value, uses=statics.uses_in(value))
        output.ephemeral = statics.constant(settings.get("ephemeral"), BOOL, False)
        output.sensitive = statics.constant(settings.get("sensitive"), BOOL, False) or output.ephemeral
        output.description = statics.constant(settings.get("description"), STRING, "")
        output.depends_on = statics.targets(settings.get("depends_on"))
        output.preconditions = statics.conditions(block.body, "precondition", output.uses)
        self.add(output)

    def read_check(self, block: Block) -> None:
        self.statics.allow_only(block, (), ("assert", "data"))
        for inner in _data_blocks(block):
            self.read_resource(inner, is_scoped=True)
        name, failure = f"check.{block.labels[0]}", f"the check {block.labels[0]} fails"
        check = Check(name=name, span=block.span, conditions=[], severity="warning", failure=failure)
        check.conditions = self.statics.conditions(block.body, "assert", check.uses)
        self.add(check)

    def find_module(self, block: Block) -> None:
        """Load the module that a block calls, and separate the meta-arguments from the module's variables.

        Old modules have variables named count or depends_on, so the meaning of a call depends on its module.
        """
        name, settings = f"module.{block.labels[0]}", attributes_of(block.body)
        child = self._called(settings["source"]) if self.statics.require(block, "source") else None
        own = settings.keys() & _CALL_SETTINGS - {*(child.names("var.") if child else ())}
        self._calls[name] = child, Body(block.span, {key: settings[key] for key in own}, [])
        self.statics.symbols[name] = Symbol(repeat_of(self._calls[name][1]))

    def read_module(self, block: Block) -> None:
        statics, call = self.statics, ModuleCall(name=f"module.{block.labels[0]}", span=block.span)
        child, own = self._calls[call.name]
        call.module = child
        statics.repetition(call, own)
        self.add(call)
        if child is None:
            return
        if "providers" in own.attributes:
            call.providers = self._passed_providers(own.attributes["providers"])
        for name, attribute in attributes_of(block.body).items():
            if name in own.attributes:
                continue
            if f"var.{name}" not in child.declared:
                hint = did_you_mean(name, child.names("var."))
                statics.error(f"the module in {child.folder} has no variable {name!r}", attribute.span, hint)
            uses = statics.uses_in(attribute.expression, names_in(call.repeat))
            call.arguments[f"var.{name}"] = attribute.expression, uses
        for name, each in child.declared.items():
            if isinstance(each, InputVariable) and not each.has_default and name not in call.arguments:
                statics.error(f"{call.name} needs {name.removeprefix('var.')}", block.span)

    def _called(self, attribute: Attribute) -> Module | None:
        loader, span = self.loader, attribute.expression.span
        if (source := self.statics.constant(attribute, STRING, "")) == "":
            self.statics.error("a module's source is the path of a folder", span)
            return None
        folder = posixpath.normpath(posixpath.join(self.module.folder, source.replace("\\", "/")))
        check_depth(len(loader.open_folders), span)
        if folder in loader.open_folders:
            self.statics.error(f"the module in {folder} calls itself", span)
        elif folder in loader.modules:
            return loader.modules[folder]
        elif paths := configuration_files(loader.files, folder):
            loader.modules[folder] = loader.read(folder, paths)
            return loader.modules[folder]
        elif source.startswith((".", "/")):
            self.statics.error(f"there is no folder {folder} with .tf files in it", span)
        else:
            hint = 'Copy the module into a folder, and write source = "./FOLDER".'
            self.statics.error("this module is not in a local folder, and remote modules are not supported", span, hint)
        return None

    def _passed_providers(self, attribute: Attribute) -> dict[str, str]:
        if not isinstance(attribute.expression, syntax.ObjectOf):
            self.statics.error("providers is a map, such as { openstack = openstack.ALIAS }", attribute.span)
            return {}
        pairs = ([Attribute(each.span, "", each) for each in pair] for pair in attribute.expression.items)
        return {provider_name(inner, self.statics): provider_name(outer, self.statics) for inner, outer in pairs}

    def read_provider(self, block: Block) -> None:
        if block.labels[0] != "openstack":
            self.module.credentials += credentials_in(block)
            return
        self.loader.provider_versions += constraints_in(block)
        alias = self.statics.constant(block.body.attributes.get("alias"), STRING)
        own = {name: each for name, each in block.body.attributes.items() if name not in ("alias", "version")}
        body = Body(block.span, own, block.body.blocks)
        content = BodyChecker(self.statics).content("the openstack provider", block.span, body, SETTINGS)
        self.module.providers[f"openstack.{alias}" if alias else "openstack"] = content

    def read_terraform(self, block: Block) -> None:
        unused = ("backend", "cloud")
        allowed = ("required_version", "required_providers", "experiments")
        self.statics.allow_only(block, allowed, ("required_providers", "provider_meta", "encryption", *unused))
        for inner in block.body.blocks:
            if inner.type in unused:
                self._note_unused(inner)
            elif inner.type == "required_providers":
                self.loader.provider_versions += constraints_in(inner)
            elif inner.type == "encryption" and asks_for_encryption(inner):
                self.module.encryption = inner.span

    def _note_unused(self, block: Block) -> None:
        self.module.credentials += credentials_in(block)
        message = f"the {' '.join([*block.labels, block.type])} block is not used"
        self.statics.problems.append(in_template(message, block.span, _OWN_STATE, "note"))

    read_atlas = _note_unused

    def read_import(self, block: Block) -> None:
        statics = self.statics
        statics.allow_only(block, ("to", "id", "for_each", "provider"))
        if not block.body.attributes.keys() >= {"to", "id"}:
            statics.error("an import block needs to and id", block.span)
            return
        settings = {name: each.expression for name, each in attributes_of(block.body).items()}
        to, over = settings["to"], settings.get("for_each")
        is_path = isinstance(to, syntax.Traversal) and not any(isinstance(step, syntax.Splat) for step in to.steps)
        if not (isinstance(to, syntax.Traversal) and is_path and isinstance(to.source, syntax.Variable)):
            statics.error("to is the address of a resource", to.span)
            return
        for expression in (settings["id"], *(step.key for step in to.steps if isinstance(step, syntax.GetIndex))):
            statics.uses_in(expression, ("each",) if over else ())
        if over:
            statics.uses_in(over)
        self.module.imports.append(ImportBlock(block.span, to, settings["id"], over))

    def read_ephemeral(self, block: Block) -> None:
        hint = "Pass the value in as an ephemeral variable."
        self.statics.error("ephemeral resources are not supported", block.span, hint)

    def read_moved(self, block: Block) -> None:
        self.statics.allow_only(block, ("from", "to"))
        if self.statics.require(block, "from", "to"):
            old, new = self._address(block, "from"), self._address(block, "to")
            if old and new:
                self.module.moves.append(MovedBlock(block.span, old, new))

    def read_removed(self, block: Block) -> None:
        statics = self.statics
        statics.allow_only(block, ("from",), ("lifecycle",))
        if not statics.require(block, "from") or not (old := self._address(block, "from")):
            return
        if str(old) in statics.symbols:
            statics.error(f"{old} is still declared", old.span, "Take out its block, or this one.")
        for lifecycle in (inner for inner in block.body.blocks if inner.type == "lifecycle"):
            statics.allow_only(lifecycle, ("destroy",))
            if not statics.constant(lifecycle.body.attributes.get("destroy"), BOOL, True):
                self.module.moves.append(MovedBlock(block.span, old, None))

    def _address(self, block: Block, name: str) -> hcl.Reference | None:
        expression = block.body.attributes[name].expression
        reference = hcl.as_reference(expression)
        if reference is None or len(reference.parts) < 2:
            self.statics.error(f"{name} is the address of a resource or a module", expression.span)
            return None
        return reference
