"""Stand-ins for the Unknowns in the arguments of intrinsic functions. See `on_plain_values`.

Each function returns arguments that hold no Unknown, and that are faulty only if the real ones will be.
"""

from trueup.model.values import Json, Unknown, Value, map_leaves


def filled(value: Value, filler: Value = "-") -> Value:
    """Return the value with `filler` in place of each Unknown, at any depth."""
    return map_leaves(value, lambda leaf: filler if isinstance(leaf, Unknown) else leaf)


def nulls(arguments: Value) -> Value:
    return filled(arguments, None)


def _or(value: Value, other: Value) -> Value:
    return other if isinstance(value, Unknown) else filled(value)


def for_replace(arguments: list[Value]) -> list[Value]:
    """Return params and a template. An unknown template stands for one that uses every param once."""
    params = _or(arguments[0], {})
    return [params, _or(arguments[1], "\0".join(params) if isinstance(params, dict) else "")]


def for_join(arguments: list[Value]) -> list[Value]:
    return [filled(arguments[0]), *(_or(each, []) for each in arguments[1:])]


def for_split(arguments: list[Value]) -> list[Value]:
    """Return the arguments with index 0 for any integer, since the number of parts is not known."""
    indexes = (0 if str(each).strip().lstrip("+-").isdecimal() else _or(each, 0) for each in arguments[2:])
    return [*filled(arguments[:2]), *indexes]


def for_digest(arguments: Value) -> Value:
    return filled(arguments, "sha256")


def for_contains(arguments: list[Value]) -> list[Value]:
    return [filled(arguments[0]), _or(arguments[1], [])]


def for_url(parts: Json) -> Json:
    return {name: _or(value, {"port": 80, "query": {}}.get(name, "-")) for name, value in parts.items()}
