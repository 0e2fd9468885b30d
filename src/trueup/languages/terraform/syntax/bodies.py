"""A block's body, checked once against a table of arguments and then evaluated for each instance."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from msgspec import Struct

from trueup.languages import budget
from trueup.languages.terraform import hcl
from trueup.languages.terraform.hcl import Attribute, Block, Body, EvaluationError, Expression, Scope, unwrap
from trueup.languages.terraform.hcl.ephemeral import storable
from trueup.languages.terraform.hcl.values import entries, mark
from trueup.languages.terraform.schema import Argument, Values
from trueup.languages.terraform.syntax.references import ReferenceResolver, Use
from trueup.model.diagnostics import Diagnostic, Span, TrueupError, did_you_mean, in_template
from trueup.model.values import UNKNOWN, Unknown, Value, is_known

_EMPTY = object()


class Setting(Struct, frozen=True, eq=False):
    """One argument that a body sets."""

    name: str
    argument: Argument
    expression: Expression
    varies: bool
    """Whether the value can differ between instances, or between iterations of a dynamic block."""


class NestedBlock(Struct, frozen=True):
    """A nested block or a dynamic block."""

    name: str
    content: CheckedBody
    collection: Expression | None = None
    """The for_each of a dynamic block."""
    iterator: str = ""
    errors: list[Diagnostic] = []
    """The errors in a dynamic block's content. As in Terraform, they count only if its for_each has an element."""


class CheckedBody(Struct, frozen=True):
    """A body whose argument names are checked and whose references are resolved."""

    span: Span
    arguments: dict[str, Argument]
    settings: list[Setting]
    nested: list[NestedBlock]
    spans: dict[str, Span]
    missing: list[str]
    """The required arguments that the body lacks."""


class BodyChecker:
    """Checks bodies, and collects their references in `uses`."""

    def __init__(self, resolver: ReferenceResolver, names: Collection[str] = ()) -> None:
        self.resolver, self.names = resolver, names
        self.uses: list[Use] = []

    def content(
        self, owner: str, span: Span, body: Body, arguments: dict[str, Argument], bound: tuple[str, ...] = ()
    ) -> CheckedBody:
        """Check a body against a table of arguments.

        `owner` names the block in errors. `bound` names the iterators of the enclosing dynamic blocks.
        """
        content = CheckedBody(span, arguments, [], [], {}, [])
        maps = hcl.as_attributes(
            block for block in body.blocks if block.type in arguments and arguments[block.type].block is None
        )
        blocks = [block for block in body.blocks if block.type not in maps]
        for attribute in (*body.attributes.values(), *maps.values()):
            if not self._is_argument(owner, attribute.name, attribute.span, arguments):
                continue
            argument = arguments[attribute.name]
            if argument.block is not None and (written := hcl.as_blocks(attribute)):
                blocks += written
            elif attribute.name in content.spans:
                self.resolver.error(f"{attribute.name} is set twice", attribute.span)
            else:
                content.spans[attribute.name] = attribute.span
                content.settings.append(self._setting(attribute, argument, bound))
        for block in blocks:
            self._nest(owner, block, content, bound)
        for name, argument in arguments.items():
            if argument.required and name not in content.spans:
                content.missing.append(name)
                self.resolver.error(f"{owner} needs {name}", span)
        return content

    def _is_argument(self, owner: str, name: str, span: Span, arguments: dict[str, Argument]) -> bool:
        if name not in arguments:
            self.resolver.error(f"{owner} has no argument {name!r}", span, did_you_mean(name, arguments))
        return name in arguments

    def _setting(self, attribute: Attribute, argument: Argument, bound: tuple[str, ...]) -> Setting:
        expression = attribute.expression
        self.uses += self.resolver.uses_in(expression, self.names, bound)
        varies = any(each.parts[0] in ("count", "each", *bound) for each in hcl.references(expression))
        return Setting(attribute.name, argument, expression, varies)

    def _nest(self, owner: str, block: Block, parent: CheckedBody, bound: tuple[str, ...]) -> None:
        is_dynamic = block.type == "dynamic"
        if len(block.labels) != is_dynamic:
            self.resolver.error(f"a {block.type} block takes {'one label' if is_dynamic else 'no label'}", block.span)
            return
        name = block.labels[0] if is_dynamic else block.type
        if not self._is_argument(owner, name, block.span, parent.arguments):
            return
        if (arguments := parent.arguments[name].block) is None:
            self.resolver.error(f"{name} is an argument, not a block", block.span, f"Write {name} = ...")
            return
        parent.spans.setdefault(name, block.span)
        if not is_dynamic:
            parent.nested.append(NestedBlock(name, self.content(name, block.span, block.body, arguments, bound)))
            return
        settings, inner = block.body.attributes, block.body.blocks
        for attribute in settings.values():
            if attribute.name not in ("for_each", "iterator"):
                self.resolver.error(f"a dynamic block has no argument {attribute.name!r}", attribute.span)
        iterator = hcl.as_reference(settings["iterator"].expression) if "iterator" in settings else None
        if "for_each" not in settings or [each.type for each in inner] != ["content"]:
            self.resolver.error("a dynamic block needs for_each and one content block", block.span)
        elif "iterator" in settings and (iterator is None or len(iterator.parts) != 1):
            self.resolver.error("an iterator is a single name", settings["iterator"].span)
        else:
            label, collection = str(iterator or name), settings["for_each"].expression
            self.uses += self.resolver.uses_in(collection, self.names, bound)
            problems, count = self.resolver.problems, len(self.resolver.problems)
            content = self.content(name, block.span, inner[0].body, arguments, (*bound, label))
            parent.nested.append(NestedBlock(name, content, collection, label, problems[count:]))
            del problems[count:]


class BodyEvaluation(Struct):
    """One evaluation of a body."""

    report: Callable[[Diagnostic], None]
    blank_is_unset: bool
    """Whether an empty string, list or map counts as not set, as it does in the OpenStack provider."""
    shared: dict[Setting, Value]
    """A cache of the known values that are the same for every instance of the block."""
    may_share: bool = True
    """Whether this evaluation may add values to `shared`."""
    is_complete: bool = True
    """False after an error, or if the number of nested blocks is unknown."""

    def values(self, content: CheckedBody, scope: Scope) -> Values:
        """Return the values of a body's arguments, with defaults. Errors are reported, not raised."""
        values = Values(content.span, content.spans)
        self.is_complete &= not content.missing
        for setting in content.settings:
            try:
                _store(values, setting.name, self._value(setting, scope))
            except TrueupError as error:
                self._fail(*error.diagnostics)
        for nested in content.nested:
            for inner in self._iterations(nested, scope):
                values.setdefault(nested.name, []).append(self.values(nested.content, inner))
            if content.arguments[nested.name].single and len(values.get(nested.name, ())) > 1:
                self._fail(in_template(f"there can be only one {nested.name} block", nested.content.span))
        return _with_defaults(values, content.arguments)

    def _fail(self, *problems: Diagnostic) -> None:
        self.is_complete = False
        for problem in problems:
            self.report(problem)

    def _value(self, setting: Setting, scope: Scope) -> Value:
        if setting in self.shared:
            return self.shared[setting]
        expression = setting.expression
        value = storable(hcl.evaluate(expression, scope), setting.name, expression.span)
        value = self._accepted(setting.name, setting.argument, value, expression.span)
        if self.may_share and self.is_complete and not setting.varies and is_known(value):
            self.shared[setting] = value
        return value

    def _iterations(self, nested: NestedBlock, scope: Scope) -> Iterator[Scope]:
        if nested.collection is None:
            yield scope
            return
        try:
            collection, secret = unwrap(hcl.evaluate(nested.collection, scope))
            if isinstance(collection, Unknown):
                storable(collection, "for_each", nested.collection.span)
                self.is_complete = False
            pairs = [(UNKNOWN, UNKNOWN)] if isinstance(collection, Unknown) else entries(collection)
        except TrueupError as error:
            placed = error.at(nested.collection.span, "for_each: ") if isinstance(error, EvaluationError) else error
            self._fail(*placed.diagnostics)
            return
        if pairs and nested.errors:
            self._fail(*nested.errors)
        for key, item in pairs:
            budget.spend(20 + 10 * len(nested.content.settings))
            yield scope.child({nested.iterator: {"key": mark(key, secret), "value": mark(item, secret)}})

    def _accepted(self, name: str, argument: Argument, value: Value, span: Span) -> Value:
        """Check an argument's value and return the engine's form of it.

        Return None if the argument is not set, and _EMPTY if it is an empty collection.
        """
        bare, secret = unwrap(value)
        if bare is None and argument.required:
            raise EvaluationError(f"{name} is required, and this is null", span)
        if bare is None or (self.blank_is_unset and bare == "" and not (argument.required and argument.allowed)):
            return None
        if argument.type.kind == "any":
            return value
        if argument.block is not None:
            return self._computed_blocks(name, argument.block, bare, secret, span)
        try:
            value = hcl.convert(mark(_modernised(bare, argument), secret), argument.type)
            bare, secret = unwrap(hcl.to_plain(value))
            if not isinstance(bare, Unknown):
                if (bare := self._tidied(bare, argument)) is _EMPTY:
                    return _EMPTY
                _check(bare, argument)
        except EvaluationError as error:
            raise error.at(span, f"{name}: ") from None
        return None if bare is None else mark(bare, secret or argument.sensitive)

    def _tidied(self, value: Value, argument: Argument) -> Value:
        if argument.type.kind == "map":
            value = {key: item for key, item in value.items() if item is not None}
        elif self.blank_is_unset and isinstance(value, list):
            value = [item for item in value if item not in (None, "")]
        if self.blank_is_unset and isinstance(value, list | dict) and not value:
            return _EMPTY
        return None if argument.zero_is_unset and value == 0 else value

    def _computed_blocks(
        self, name: str, arguments: dict[str, Argument], value: Value, secret: bool, span: Span
    ) -> Value:
        """Return the nested blocks that a value gives, as in `network = ["${var.networks}"]` before dynamic blocks."""
        blocks = []
        for item in flattened(value if isinstance(value, list) else [value]):
            item, is_secret = unwrap(item)
            if isinstance(item, Unknown):
                self.is_complete = False
                continue
            if not isinstance(item, dict):
                raise EvaluationError(f"{name} is a block, not {hcl.describe(item)}", span, f"Write {name} {{ ... }}.")
            for key in item.keys() - arguments.keys():
                if secret or is_secret:
                    raise EvaluationError(f"{name} has no argument by one of these sensitive names", span)
                raise EvaluationError(f"{name} has no argument {key!r}", span, did_you_mean(key, arguments))
            values = Values(span, {})
            for key, argument in arguments.items():
                _store(values, key, self._accepted(key, argument, mark(item.get(key), secret or is_secret), span))
            blocks.append(_with_defaults(values, arguments))
        return blocks or _EMPTY


def _store(values: Values, name: str, value: Value) -> None:
    if value is _EMPTY:
        values.emptied.add(name)
    elif value is not None:
        values[name] = value


def flattened(items: list[Value]) -> list[Value]:
    """Return the items with nested lists flattened. The items of a secret list stay secret."""
    flat = []
    for item in items:
        inner, secret = unwrap(item)
        flat += [mark(each, secret) for each in flattened(inner)] if isinstance(inner, list) else [item]
    return flat


def _with_defaults(values: Values, arguments: dict[str, Argument]) -> Values:
    for name, argument in arguments.items():
        if argument.default is not None:
            values.setdefault(name, argument.default)
    return values


def _modernised(value: Value, argument: Argument) -> Value:
    """Convert what Terraform accepted before 0.12: nested lists, a list of maps for a map, and 0 or 1 for a bool."""
    wanted = argument.type
    if isinstance(value, list):
        if wanted.kind in ("list", "set") and wanted.element.is_primitive:
            return flattened(value)
        if wanted.kind == "map" and all(isinstance(item, dict) for item in value):
            return {key: entry for item in value for key, entry in item.items()}
    return bool(value) if wanted.kind == "bool" and type(value) is int and value in (0, 1) else value


def _check(value: Value, argument: Argument) -> None:
    if value is None:
        return
    if argument.refusal and value is not False:
        raise EvaluationError("this argument is not supported", hint=argument.refusal)
    if argument.type.kind == "number" and not isinstance(value, int):
        raise EvaluationError("a whole number is required")
    if argument.minimum is not None and value < argument.minimum:
        raise EvaluationError(f"it must be at least {argument.minimum}")
    for item in (value if isinstance(value, list) else [value]) if argument.allowed else ():
        if is_known(item) and unwrap(item)[0] not in argument.allowed:
            raise EvaluationError(f"it must be one of {', '.join(map(str, argument.allowed))}")
