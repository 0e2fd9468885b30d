"""The table of built-in functions, and `call`, which handles arity, conversion, nulls, unknowns and secrets for all."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from msgspec import Struct

from trueup.languages import budget
from trueup.languages.secrecy import unwrap
from trueup.languages.terraform.hcl.conversion import convert, require
from trueup.languages.terraform.hcl.errors import EvaluationError
from trueup.languages.terraform.hcl.lexer import canonical
from trueup.languages.terraform.hcl.numbers import Number
from trueup.languages.terraform.hcl.scope import Host
from trueup.languages.terraform.hcl.syntax import MAX_DEPTH
from trueup.languages.terraform.hcl.types import STRING, Type, list_of
from trueup.languages.terraform.hcl.values import ListValue, mark, unknown_like, unmark
from trueup.model.diagnostics import Span, TrueupError, did_you_mean
from trueup.model.values import Secret, Unknown, Value, has_secret, is_known

Callback = TypeVar("Callback", bound=Callable[..., Value])
Depth = Literal["all", "outer", "none"]
"""How much of an argument an option covers: every nested part, only the outermost value, or nothing."""

STRINGS = list_of(STRING)
MAX_LENGTH = 2**24
"""The longest string that a function may build from small arguments."""
_PICKING = frozenset({"element", "length", "lookup", "slice"})
"""The functions that do not go through their arguments."""
_COPYING = frozenset({"concat", "keys", "merge", "reverse", "values"})
"""The functions whose cost is that of their result."""
_PARSING = frozenset({"csvdecode", "formatdate", "jsondecode", "title", "yamldecode"})
"""The functions that take a step for each character of their text."""


class Builtin(Struct, frozen=True):
    """A registered function, whose required arguments are `parameters`."""

    body: Callable[..., Value]
    parameters: tuple[Type, ...]
    rest: Type | None = None
    """The type of further arguments, if it takes any."""
    most: int | None = None
    """With `rest`, the most arguments in all. None means no limit."""
    known: Depth = "all"
    """How much of each argument must be known for the body to run. Otherwise the result is unknown."""
    unmarked: Depth = "all"
    """Which Secrets are unwrapped before the body runs, which makes the result secret."""
    nullable: bool = False
    """Whether an argument may be null."""
    needs_host: bool = False
    """Whether the body's first argument is the Host."""
    impure: bool = False
    """Whether the result comes from `Host.impure`."""
    checks: dict[int, Callable[[Value], object]] = {}
    """By position, what to call on a known argument while another is unknown, so that its fault shows in the plan."""


FUNCTIONS: dict[str, Builtin] = {}


def function(name: str, *parameters: Type, **options: Any) -> Callable[[Callback], Callback]:
    """Return a decorator that registers the built-in function `name`. The options are the other fields of `Builtin`."""

    def register(body: Callback) -> Callback:
        FUNCTIONS[name] = Builtin(body, parameters, **options)
        return body

    return register


def call(name: str, arguments: list[Value], spans: list[Span], span: Span, host: Host) -> Value:
    """Call a built-in function. `spans` locates each argument for errors, and `span` locates the whole call."""
    if name not in FUNCTIONS:
        hint = "The functions of providers are not supported." if "::" in name else did_you_mean(name, FUNCTIONS)
        raise EvaluationError(f"there is no function {name}()", span, hint)
    spec = FUNCTIONS[name]
    _charge(name, arguments)
    arguments = _convert_arguments(name, spec, arguments, spans)
    if spec.known != "none":
        outer_unknown = any(isinstance(unwrap(each)[0], Unknown) for each in arguments)
        if outer_unknown or (spec.known == "all" and not is_known(arguments)):
            for position, check in spec.checks.items():
                if is_known(arguments[position]):
                    _run(name, Builtin(check, ()), [arguments[position]], host)
            return unknown_like(arguments)
    if spec.impure:
        result = host.impure(name, span, lambda: _run(name, spec, arguments, host))
        return mark(result, has_secret(arguments))
    return _run(name, spec, arguments, host)


def _charge(name: str, arguments: list[Value]) -> None:
    """Charge the budget for a call. The arguments count as one value, which bounds what most functions can return."""
    if name in _PARSING:
        budget.spend(30 + sum(len(text) for each in arguments if isinstance(text := unwrap(each)[0], str)))
    elif name in _COPYING:
        budget.made(arguments)
    elif name in ("contains", "index") and len(arguments) == 2 and is_text_search(*arguments):
        budget.spend(len(arguments[0]) * (1 + len(arguments[1]) // 1000) // 2)
    elif name not in _PICKING:
        budget.read(arguments, times=8 if name == "yamlencode" else 2)


def is_text_search(items: Value, wanted: Value) -> bool:
    """Return whether a plain string is sought among plain strings, which Python's own search does quickly."""
    return type(wanted) is str and isinstance(items, list) and set(map(type, items)) == {str}


def require_integer(number: Number, what: str) -> int:
    """Return the number, or raise if it is not whole. `what` names it in the error."""
    if not isinstance(number, int):
        raise EvaluationError(f"{what} must be a whole number")
    return number


def strings(items: list[Value]) -> ListValue:
    """Return the items as a `list(string)`."""
    return ListValue(items, STRING)


def reject_nulls(items: list[Value]) -> list[Value]:
    if any(item is None for item in items):
        raise EvaluationError("the list must not hold null")
    return items


def check_length(length: int) -> int:
    """Return the length of a text that is being built, or raise if it exceeds `MAX_LENGTH`."""
    if length > MAX_LENGTH:
        raise budget.Exhausted(f"the result would pass the limit of {MAX_LENGTH:,} characters")
    budget.spend(length // budget.CHARACTERS_PER_STEP)
    return length


def descend(depth: int) -> int:
    """Return `depth + 1`, or raise if that exceeds `MAX_DEPTH`."""
    if depth >= MAX_DEPTH:
        raise EvaluationError(f"the data is nested more than {MAX_DEPTH} deep")
    return depth + 1


def _convert_arguments(name: str, spec: Builtin, arguments: list[Value], spans: list[Span]) -> list[Value]:
    least, given = len(spec.parameters), len(arguments)
    most = spec.most if spec.rest else least
    if given < least or (most is not None and given > most):
        count = f"at least {least}" if most is None else least if most == least else f"{least} to {most}"
        raise EvaluationError(f"{name}() takes {count} argument{'s' * ((most or least) != 1)}, not {given}")
    accept = convert if spec.nullable else require
    converted = []
    for position, argument in enumerate(arguments):
        wanted = spec.rest if spec.rest and position >= least else spec.parameters[position]
        converted.append(accept(argument, wanted, spans[position], f"argument {position + 1} of {name}(): "))
    return converted


def _run(name: str, spec: Builtin, arguments: list[Value], host: Host) -> Value:
    given, secret = arguments, False
    if spec.unmarked == "all":
        given, secret = unmark(arguments), has_secret(arguments)
    elif spec.unmarked == "outer":
        given, secret = [unwrap(each)[0] for each in arguments], any(isinstance(each, Secret) for each in arguments)
    try:
        result = spec.body(host, *given) if spec.needs_host else spec.body(*given)
    except TrueupError as error:
        if secret:
            raise EvaluationError(f"{name}() fails; the reason is not shown, since an argument is sensitive") from None
        problem = error.diagnostics[0]
        raise EvaluationError(problem.message, problem.span, problem.hint).at(None, f"{name}(): ") from None
    return mark(canonical(result) if isinstance(result, str) else result, secret)
