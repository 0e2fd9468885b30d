"""Reference resolution: which declaration a reference names, and which instances and attributes of it are read.

The less of its target a reference reads, the fewer resources it depends on.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from msgspec import Struct, structs

from trueup.languages.terraform.hcl import Expression, Reference, references, syntax
from trueup.languages.terraform.hcl.structure import constant_path, leading_reference, subexpressions
from trueup.languages.terraform.resource_type import Path
from trueup.model.diagnostics import Diagnostic, Span, did_you_mean, in_template

Repeat = Literal["", "count", "for_each"]
BUILT_IN = {"path": ("module", "root", "cwd"), "terraform": ("workspace", "env"), "tofu": ("workspace",)}
_NOUNS = {"var": "variable", "local": "local value", "module": "module", "data": "data source"}
_VALID_IN = {"count": "a block that has count", "each": "a block that has for_each", "self": "a postcondition"}


class Symbol(Struct, frozen=True):
    """A declaration, as far as it must be known to resolve references to it."""

    repeat: Repeat = ""
    attributes: Collection[str] | None = None
    """The attribute names, or None if they are not known without evaluation."""


class Use(Struct, frozen=True):
    """A resolved reference."""

    span: Span
    target: str
    """The declaration's name, such as `var.a`, `module.b` or `data.c.d`. Empty if the reference is invalid."""
    length: int
    """How many leading parts and steps of the traversal this use covers. The HCL evaluator applies the rest."""
    form: Literal["whole", "one", "splat", "element"] = "whole"
    """Which instances of a block are read: all ("whole"), one ("one"), or `path` of each ("splat").

    "element" is a splat that is the first argument of element(), which reads only one instance.
    """
    index: Expression | None = None
    """The expression that picks the instance. It uses no name that a `for` or a dynamic block binds."""
    path: Path = ()
    """The constant steps into each instance. For "whole", this is empty or the only attribute that is read."""
    only: Path = ()
    """For "whole" with no path: the attributes that a `for` over the block reads, if it reads nothing else."""


class ReferenceResolver:
    """Resolves the references of one module, and keeps the results in `uses`."""

    def __init__(self, symbols: dict[str, Symbol], problems: list[Diagnostic]) -> None:
        self.symbols, self.problems = symbols, problems
        self.uses: dict[Reference, Use] = {}

    def uses_in(self, expression: Expression, names: Collection[str] = (), bound: Collection[str] = ()) -> list[Use]:
        """Resolve and return the references in an expression.

        `names` says which of `count`, `each` and `self` are valid here. `bound` names the iterators of the enclosing
        dynamic blocks.
        """
        free = references(expression, bound)
        if not free:
            return []
        found, wanted = [], set(free)
        for node, consumer in _nodes(expression):
            reference = leading_reference(node)
            if reference is None or reference not in wanted:
                continue
            steps = node.steps if isinstance(node, syntax.Traversal) else []
            if use := self._use(reference, steps, consumer, wanted, names):
                if self.uses.setdefault(reference, use) != use:
                    # References inside one JSON string can share a position.
                    use = self.uses[reference] = Use(use.span, use.target, _name_length(reference))
                found.append(use)
        return found

    def error(self, message: str, span: Span, hint: str = "") -> Use:
        """Add an error to `problems`, and return the use that stands for an invalid reference."""
        self.problems.append(in_template(message, span, hint))
        return Use(span, "", 1)

    def _use(
        self,
        reference: Reference,
        steps: Sequence[syntax.Step],
        consumer: Expression | None,
        free: set[Reference],
        names: Collection[str],
    ) -> Use | None:
        span, parts = reference.span, reference.parts
        first = str(parts[0])
        if first in _VALID_IN:
            if first not in names:
                return self.error(f"{first} exists only in {_VALID_IN[first]}", span)
            path = constant_path(steps)
            return Use(span, "self", 1 + len(path), path=path) if first == "self" else None
        length = _name_length(reference)
        target = ".".join(map(str, parts[:length])).removeprefix("resource.")
        if len(parts) < length:
            return self.error(f"{target} names nothing", span, f'If it is meant as text, write "{target}".')
        if first in BUILT_IN:
            if parts[1] not in BUILT_IN[first]:
                return self.error(f"there is no {target}", span, did_you_mean(parts[1], BUILT_IN[first]))
            return Use(span, target, 2)
        if target not in self.symbols:
            message = f"no {_NOUNS.get(first, 'resource')} {target} is declared in this module"
            return self.error(message, span, did_you_mean(target, self.symbols))
        if first in ("var", "local"):
            return Use(span, target, 2)
        symbol = self.symbols[target]
        if isinstance(consumer, syntax.For) and symbol.repeat and len(steps) == length - 1:
            return Use(span, target, length, only=_attributes_read(consumer, symbol))
        position = consumer.arguments[1] if isinstance(consumer, syntax.Call) else None
        use = _narrowed(Use(span, target, length), symbol, steps[length - 1 :], position, free)
        if use.path and symbol.attributes is not None and use.path[0] not in (*symbol.attributes, "count"):
            hint = did_you_mean(use.path[0], symbol.attributes)
            return self.error(f"{target} has no attribute {use.path[0]!r}", span, hint)
        return use


def _name_length(reference: Reference) -> int:
    """Return how many of a reference's parts name the declaration. `resource.TYPE.NAME` means `TYPE.NAME`."""
    return 3 if reference.parts[0] in ("data", "resource") else 2


def _narrowed(
    use: Use, symbol: Symbol, steps: Sequence[syntax.Step], position: Expression | None, free: set[Reference]
) -> Use:
    """Return the use, limited to the instance and path that `steps` select. `position` is element()'s index."""

    def is_plain(index: Expression) -> bool:
        return free.issuperset(references(index))

    def one(index: Expression | None, skipped: int) -> Use:
        path = constant_path(steps[skipped:])
        return Use(use.span, use.target, use.length + skipped + len(path), "one", index, path)

    match symbol.repeat, steps:
        case "", [syntax.GetIndex(_, syntax.Literal(_, 0)), *_]:
            return one(None, 1)  # Before 0.12, every resource had an instance 0.
        case "", [syntax.Splat(_, each), *_]:
            return structs.replace(use, path=constant_path(each)[:1])
        case "", _:
            return one(None, 0)
        case "count", [syntax.GetAttribute(_, "count")]:
            return Use(use.span, use.target, use.length + 1, "splat", path=("count",))
        case "count", [syntax.GetAttribute(), *_]:
            return one(None, 0)  # Before 0.12, a lone instance needed no index.
        case "for_each", [syntax.GetAttribute(span, name), *_]:
            return one(syntax.Literal(span, name), 1)
        case _, [syntax.GetIndex(_, index), *rest]:
            return one(index, 1) if is_plain(index) else structs.replace(use, path=constant_path(rest)[:1])
        case "count", [syntax.Splat(_, each), *rest] if len(path := constant_path(each)) == len(each):
            if rest and isinstance(rest[0], syntax.GetIndex) and is_plain(rest[0].key):
                return Use(use.span, use.target, use.length + 2, "one", rest[0].key, path)
            if not rest and position and is_plain(position):
                return Use(use.span, use.target, use.length + 1, "element", position, path)
            return Use(use.span, use.target, use.length + 1, "splat", None, path)
    return use


def _attributes_read(loop: syntax.For, symbol: Symbol) -> Path:
    """Return the attributes that a `for` reads of each instance, or () if it needs whole instances."""
    inside = (each for part in (loop.key, loop.value, loop.condition) if part for each in references(part))
    read = {each.parts[1:2] for each in inside if each.parts[0] == loop.value_name}
    is_narrow = all(step and step[0] in (symbol.attributes or ()) for step in read)
    return tuple(sorted(str(step[0]) for step in read)) if is_narrow else ()


def _nodes(expression: Expression) -> Iterator[tuple[Expression, Expression | None]]:
    """Yield every node. A traversal comes with the element() call or the `for` whose collection it is, if any."""
    pending: list[tuple[Expression, Expression | None]] = [(expression, None)]
    while pending:
        node, consumer = pending.pop()
        yield node, consumer
        pending += [(child, node if _is_collection(child, node) else None) for child in reversed(subexpressions(node))]


def _is_collection(child: Expression, parent: Expression) -> bool:
    match parent:
        case syntax.Call(_, "element", [collection, _], False) | syntax.For(collection=collection):
            return child is collection and isinstance(child, syntax.Traversal)
    return False
