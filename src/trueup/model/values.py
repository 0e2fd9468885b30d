"""Values as they pass from a language to the engine: JSON, plus unknowns and secrets at any depth."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

Value = Any
Json = dict[str, Any]
_SCALARS = frozenset({str, int, float, bool, type(None)})


class Unknown(Struct, frozen=True):
    """A value that only the apply can tell. `sources` has the keys of the objects that it depends on.

    If the value is exactly one object's id, `id_of` is that object's key.
    """

    sources: frozenset[str] = frozenset()
    id_of: str | None = None
    shortest: int = 0
    """For text that is joined from parts, the length of the parts that are known."""


class Secret(Struct, frozen=True):
    """A value that no plan, log, event or error may show."""

    value: Value

    def __repr__(self) -> str:
        return "Secret(...)"


class Pinnable(str):
    """The id that a query such as "the most recent image" gives today.

    An existing object keeps the id that it was made with for as long as `query` is unchanged.
    """

    query: str

    def __new__(cls, text: str, query: str) -> "Pinnable":
        made = super().__new__(cls, text)
        made.query = query
        return made


UNKNOWN = Unknown()


def id_of(key: str) -> Unknown:
    """Return the Unknown that stands for the id of the object with this key."""
    return Unknown(frozenset([key]), key)


def leaves(value: Value) -> Iterator[Value]:
    """Yield every scalar and Unknown in a value, those inside secrets too."""
    if isinstance(value, dict):
        for item in value.values():
            yield from leaves(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    elif isinstance(value, Secret):
        yield from leaves(value.value)
    else:
        yield value


def map_leaves(value: Value, change: Callable[[Value], Value]) -> Value:
    """Return a copy of a value, with `change` applied to everything in it that is not a list or a map."""
    if isinstance(value, dict):
        return {name: map_leaves(item, change) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(item, change) for item in value]
    return change(value)


def as_shown(value: Value) -> Value:
    """Return a value as `--json` and the Python API give it. This form is public."""

    def plain(leaf: Value) -> Value:
        if isinstance(leaf, Unknown):
            return {"$unknown": {"id_of": leaf.id_of, "sources": sorted(leaf.sources)}}
        if isinstance(leaf, Secret):
            return {"$secret": True}
        return leaf if leaf is None or isinstance(leaf, str | int | float) else str(leaf)

    return map_leaves(value, plain)


def is_known(value: Value) -> bool:
    return type(value) in _SCALARS or not any(isinstance(leaf, Unknown) for leaf in leaves(value))


def unknown_from(*values: Value, shortest: int = 0) -> Unknown:
    """Return the Unknown for a result that is computed from these values. It has all of their sources."""
    sources = frozenset(key for leaf in leaves(values) if isinstance(leaf, Unknown) for key in leaf.sources)
    return Unknown(sources, shortest=shortest)


def secrets_in(value: Value) -> Iterator[Secret]:
    if isinstance(value, Secret):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from secrets_in(item)


def has_secret(value: Value) -> bool:
    return any(True for _ in secrets_in(value))


def reveal(value: Value) -> Value:
    """Return a copy of a value with every Secret unwrapped."""
    return value if type(value) in _SCALARS else map_leaves(value, _unwrapped)


def _unwrapped(leaf: Value) -> Value:
    return reveal(leaf.value) if isinstance(leaf, Secret) else leaf


def is_uuid(value: Value) -> bool:
    """Return whether this is an id as OpenStack writes them, with or without hyphens."""
    return isinstance(value, str) and bool(re.fullmatch(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", value))
