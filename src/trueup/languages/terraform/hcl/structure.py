"""Static analysis of syntax trees: finding references, and converting between blocks and object expressions."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import structs

from trueup.languages.terraform.hcl import syntax
from trueup.languages.terraform.hcl.errors import static_error
from trueup.languages.terraform.hcl.parser import add_attribute, parse_expression
from trueup.languages.terraform.hcl.syntax import (
    Attribute,
    Block,
    Body,
    Expression,
    Literal,
    ObjectOf,
    Reference,
    Step,
    Traversal,
    TupleOf,
    Variable,
)
from trueup.model.diagnostics import Span, TrueupError

TOP_BLOCKS = {
    **dict.fromkeys(["terraform", "locals", "moved", "removed", "import"], 0),
    **dict.fromkeys(["variable", "output", "module", "provider", "check"], 1),
    **dict.fromkeys(["resource", "data", "ephemeral"], 2),
}
"""The block types that a configuration file may hold, with the number of labels that each takes."""
_IN_RESOURCE = {"lifecycle": 0, "provisioner": 1, "connection": 0, "dynamic": 1}
_CONDITIONS = {"precondition": 0, "postcondition": 0}
_LANGUAGE_BLOCKS: dict[str, dict[str, int]] = {
    "file": TOP_BLOCKS,
    "terraform": {"required_providers": 0, "backend": 1, "cloud": 0, "encryption": 0, "provider_meta": 1},
    "variable": {"validation": 0},
    "output": _CONDITIONS,
    "lifecycle": _CONDITIONS,
    "check": {"data": 2, "assert": 0},
    "dynamic": {"content": 0},
    "provisioner": {"connection": 0},
    **dict.fromkeys(["resource", "data", "ephemeral", "removed"], _IN_RESOURCE),
    **{name: {} for name in ["locals", "module", "required_providers", "values"]},
}
"""For each block type of Terraform's own language, its nested block types and the number of labels that each takes."""


def references(expression: Expression, bound: Collection[str] = ()) -> list[Reference]:
    """Return, in source order, each use of a name that neither `bound` nor an enclosing `for` defines."""
    found = []
    pending = [(expression, frozenset(bound))]
    while pending:
        node, names = pending.pop()
        if (reference := leading_reference(node)) and reference.parts[0] not in names:
            found.append(reference)
        children = [(child, names) for child in subexpressions(node)]
        if isinstance(node, syntax.For | syntax.TemplateFor):
            inner = names | {node.value_name, node.key_name or ""}
            children = [(node.collection, names), *((child, inner) for child, _ in children[1:])]
        pending += reversed(children)
    return found


def leading_reference(node: Expression) -> Reference | None:
    """Return the name and constant steps that a variable or traversal starts with, or None for other expressions."""
    if isinstance(node, Variable):
        return Reference(node.span, (node.name,))
    if not (isinstance(node, Traversal) and isinstance(node.source, Variable)):
        return None
    path, first = constant_path(node.steps), node.source.span
    last = node.steps[len(path) - 1].span if path else first
    span = Span(first.file, first.line, first.column, last.end_line, last.end_column)
    return Reference(span, (node.source.name, *path))


def constant_path(steps: Iterable[Step]) -> tuple[str | int, ...]:
    """Return the names and keys of the steps, up to the first step that needs evaluation."""
    path: list[str | int] = []
    for step in steps:
        key = step.key.value if isinstance(step, syntax.GetIndex) and isinstance(step.key, Literal) else None
        part = step.name if isinstance(step, syntax.GetAttribute) else key
        if not isinstance(part, str | int) or isinstance(part, bool):
            break
        path.append(part)
    return tuple(path)


def as_reference(expression: Expression) -> Reference | None:
    """Return the reference that an expression spells, bare or in quotes, or None if it is anything else."""
    node = unquoted(expression)
    reference = leading_reference(node)
    if reference and isinstance(node, Traversal) and len(reference.parts) <= len(node.steps):
        return None
    return reference


def unquoted(expression: Expression) -> Expression:
    """Return the expression inside a literal string, or else the argument itself.

    JSON files and old configurations write types and references in quotes.
    """
    if isinstance(expression, Literal) and isinstance(expression.value, str):
        try:
            return parse_expression(expression.value, expression.span.file, lambda start, end: expression.span)
        except TrueupError:
            pass
    return expression


def as_items(expression: Expression) -> list[Expression] | None:
    """Return the elements of a `[a, b]` expression, or None for any other expression."""
    return expression.items if isinstance(expression, TupleOf) else None


def as_blocks(attribute: Attribute) -> list[Block] | None:
    """Return `name = {...}` or `name = [{...}]` as blocks, or None if the argument's shape needs evaluation."""
    objects = [each for each in _one_or_many(attribute.expression) if isinstance(each, ObjectOf)]
    if len(objects) < len(_one_or_many(attribute.expression)):
        return None
    if not all(isinstance(key, Literal) for each in objects for key, _ in each.items):
        return None
    return [Block(attribute.span, attribute.name, [], body_of(each, "nested")) for each in objects]


def as_attributes(blocks: Iterable[Block]) -> dict[str, Attribute]:
    """Return blocks as map arguments, by name. Blocks of one type are merged, as they were before Terraform 0.12."""
    merged: dict[str, ObjectOf] = {}
    for block in blocks:
        merged.setdefault(block.type, ObjectOf(block.span, [])).items.extend(_as_object(block).items)
    return {name: Attribute(each.span, name, each) for name, each in merged.items()}


def _as_object(block: Block) -> ObjectOf:
    """Return a block's content as an object expression, wrapped in one more object for each label."""
    members = dict(block.body.attributes)
    for inner in block.body.blocks:
        add_attribute(members, Attribute(inner.span, inner.type, _as_object(inner)))
    result = ObjectOf(block.body.span, [(Literal(each.span, each.name), each.expression) for each in members.values()])
    for label in reversed(block.labels):
        result = ObjectOf(block.body.span, [(Literal(block.span, label), result)])
    return result


def body_of(members: ObjectOf, block_type: str) -> Body:
    """Return an object with constant keys as the body of a block of type `block_type`."""
    label_counts = _LANGUAGE_BLOCKS.get(block_type, {"dynamic": 1})
    attributes: dict[str, Attribute] = {}
    blocks: list[Block] = []
    for key, value in _constant_members(members):
        name = str(key.value)
        if name in label_counts:
            blocks += _blocks(key, [], label_counts[name], value)
        else:
            add_attribute(attributes, Attribute(key.span, name, value))
    return Body(members.span, attributes, blocks)


def _blocks(header: Literal, labels: list[Literal], label_count: int, value: Expression) -> Iterator[Block]:
    block_type = str(header.value)
    for each in _one_or_many(value):
        if isinstance(each, Literal) and each.value is None:
            continue
        if not isinstance(each, ObjectOf):
            raise static_error(f"expected an object here, for a {block_type} block", each.span)
        if len(labels) < label_count:
            for label, inner in _constant_members(each):
                yield from _blocks(header, [*labels, label], label_count, inner)
        else:
            names, spans = [str(label.value) for label in labels], [label.span for label in labels]
            yield Block([header, *labels][-1].span, block_type, names, body_of(each, block_type), spans)


def _constant_members(members: ObjectOf) -> Iterator[tuple[Literal, Expression]]:
    """Yield an object's members, except the `"//"` comments of JSON syntax. A computed key is an error."""
    for key, value in members.items:
        if not isinstance(key, Literal):
            raise static_error("this name cannot be computed", key.span)
        if key.value != "//":
            yield key, value


def _one_or_many(expression: Expression) -> list[Expression]:
    return expression.items if isinstance(expression, TupleOf) else [expression]


def subexpressions(node: Expression) -> list[Expression]:
    """Return a node's direct subexpressions in source order, except a traversal's leading variable."""
    starts_with_name = isinstance(node, Traversal) and isinstance(node.source, Variable)
    return list(_expressions_in(structs.astuple(node)))[1 if starts_with_name else 0 :]


def _expressions_in(members: Iterable[object]) -> Iterator[Expression]:
    for member in members:
        if isinstance(member, Expression):
            yield member
        elif isinstance(member, list | tuple):
            yield from _expressions_in(member)
        elif isinstance(member, Step):
            yield from _expressions_in(structs.astuple(member))
