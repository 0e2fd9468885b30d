"""The Fault exception, and helpers for values that may hold Unknowns and Secrets."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from typing import Any, NamedTuple

from trueup.languages.heat.limits import MAX_CHARACTERS, MAX_DEPTH, MAX_VALUES, SIZE_LIMITS
from trueup.languages.secrecy import unwrap
from trueup.model.diagnostics import Code
from trueup.model.remedies import Hint
from trueup.model.values import Json, Secret, Unknown, Value, leaves, map_leaves, reveal, unknown_from


class Fault(Exception):
    """A value cannot be computed. The code that catches this adds the position in the template.

    `detail` may quote values, and is dropped if one of them is secret. A `fatal` fault is an error even in an output.
    With any other fault in an output, Heat lets the stack complete and leaves the output empty.
    """

    def __init__(
        self, message: str, detail: str = "", *, hint: Hint = "", fatal: bool = False, code: Code = "expression"
    ) -> None:
        super().__init__(message)
        self.message, self.detail, self.hint, self.fatal, self.code = message, detail, hint, fatal, code
        self.details: tuple[str, ...] = ()
        """As in `Diagnostic`."""


class Circular(Fault):
    """A value is needed to compute itself."""

    def __init__(self) -> None:
        super().__init__("the value depends on itself", fatal=True)


class Contents(NamedTuple):
    unknown: bool
    secret: bool


def too_large() -> Fault:
    return Fault(f"the value passes the limit of {SIZE_LIMITS}", fatal=True)


def inspect(value: Value) -> Contents:
    """Return whether a value holds an Unknown, and whether it holds a Secret. Raise Fault if it is too large."""
    unknown = secret = False
    values = characters = 0
    level = [value]
    for _ in range(MAX_DEPTH + 2):
        below: list[Value] = []
        values += len(level)
        for item in level:
            if isinstance(item, str):
                characters += len(item)
            elif isinstance(item, dict | list):
                below.extend(item.values() if isinstance(item, dict) else item)
                if values + len(below) > MAX_VALUES:
                    raise too_large()
            elif isinstance(item, Unknown):
                unknown = True
            elif isinstance(item, Secret):
                secret = True
                below.append(item.value)
        if characters > MAX_CHARACTERS:
            break
        if not below:
            return Contents(unknown, secret)
        level = below
    raise too_large()


def hidden(value: Value) -> Value:
    """Wrap a value in a Secret, unless it is None, Unknown or a Secret already."""
    return value if value is None or isinstance(value, Secret | Unknown) else Secret(value)


def unwrap_collection(value: Value) -> Value:
    """Turn a secret list or map into a plain one whose items are secret. A secret scalar stays wrapped."""
    inner, secret = unwrap(value)
    if not secret or inner is None or isinstance(inner, Unknown):
        return inner
    if isinstance(inner, dict):
        return {key: hidden(item) for key, item in inner.items()}
    return [hidden(item) for item in inner] if isinstance(inner, list) else value


def select(value: Value, path: Iterable[Value], missing: Value = None, *, digits: bool = False) -> Value:
    """Return the part of a value at a path of keys and indexes, or `missing` if there is no such part.

    With `digits`, text such as "0" indexes a list too.
    """
    secret = False
    for step in path:
        (value, value_secret), (step, step_secret) = unwrap(value), unwrap(step)
        secret = secret or value_secret or step_secret
        if isinstance(value, Unknown) or isinstance(step, Unknown):
            return unknown_from(value, step)
        try:
            if not isinstance(step, str | int):
                return missing
            value = value[int(step) if digits and not isinstance(value, dict) else step]
        except (LookupError, TypeError, ValueError):
            return missing
    return hidden(value) if secret else value


def on_plain_values(
    function: Callable[..., Value],
    *,
    compares_ids: bool = False,
    stand_in: Callable[[Value], Value] | None = None,
    joins: bool = False,
) -> Callable[..., Value]:
    """Wrap a function so that its result is Unknown if any argument is, and secret if any argument is.

    Set `compares_ids` if the function only compares and moves values. It then also runs on the Unknowns that stand for
    ids, since each of those equals nothing but itself.

    `stand_in` returns the arguments with a harmless value for each Unknown. The function is tried on those, so that a
    fault in the known parts is found before anything is made. Set `joins` if the result is text that can only grow
    with its parts, so that `Unknown.shortest` can be told.
    """

    def shortest(arguments: Value, options: Json) -> int:
        emptied = map_leaves(reveal(arguments), lambda leaf: "" if isinstance(leaf, Unknown) else leaf)
        with suppress(Fault):
            return len(function(emptied, **options)) if emptied else 0
        return 0

    @wraps(function)
    def call(arguments: Value, **options: Any) -> Value:
        unknown, secret = inspect(arguments)
        if unknown and not (compares_ids and all(x.id_of for x in leaves(arguments) if isinstance(x, Unknown))):
            if stand_in and not isinstance(bare := reveal(arguments), Unknown):
                call(hidden(stand_in(bare)) if secret else stand_in(bare), **options)
            return unknown_from(arguments, shortest=shortest(arguments, options) if joins else 0)
        if not secret:
            return function(arguments, **options)
        try:
            return hidden(function(reveal(arguments), **options))
        except Fault as fault:
            raise Fault(fault.message, fatal=fault.fatal) from None

    return call


def from_json(text: str) -> Value:
    """Parse JSON. Raise ValueError also for what only Python accepts: infinity, NaN and half a surrogate pair."""
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    return value


def joined(separator: str, pieces: list[str]) -> str:
    """Join text. Raise Fault instead if the result would be too large."""
    if len(separator) * len(pieces) + sum(map(len, pieces)) > MAX_CHARACTERS:
        raise too_large()
    return separator.join(pieces)
