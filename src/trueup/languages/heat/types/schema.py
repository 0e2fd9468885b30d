"""Property schemas, and the check that turns a template's properties into typed values."""

import math
import re
from collections.abc import Callable, Mapping, Sized
from typing import Any, Literal, Protocol, TypedDict, Unpack

from msgspec import Struct

from trueup.languages.heat.operands import hidden
from trueup.languages.heat.syntax.formats import FORMATS
from trueup.languages.secrecy import unwrap
from trueup.model.diagnostics import Span, did_you_mean
from trueup.model.remedies import Hint
from trueup.model.values import UNKNOWN, Json, Unknown, Value, has_secret, is_known, reveal

Path = tuple[str | int, ...]
Bounds = tuple[float | None, float | None]
TypeName = Literal["string", "integer", "number", "boolean", "list", "map", "any"]


class Property(Struct, frozen=True, kw_only=True):
    """The schema of one property. Write it with `string()`, `integer()`, `list_of()` and so on."""

    type: TypeName
    required: bool = False
    default: Value = None
    allowed: tuple[Value, ...] = ()
    range: Bounds | None = None
    length: Bounds | None = None
    pattern: str = ""
    format: str = ""
    """A name in `formats.FORMATS`, such as `ip_addr`. Empty text passes."""
    aliases: tuple[str, ...] = ()
    """Legacy names, whose value arrives under this property's own name."""
    field: str = ""
    """The kind's field that takes the value as it is. See `Properties.fields`."""
    fixed: bool = False
    """Whether an existing resource cannot take a change to this property, though no `field` says so."""
    null_is_empty: bool = False
    """Whether a null stands for the type's empty value, as it does in Heat for a property with no default."""
    secret: bool = False
    """Whether the value is a secret wherever it comes from."""
    is_secret_key: Callable[[str], bool] = lambda key: False
    """For a map: returns whether the value under a key is such a secret."""
    unsupported: Hint = ""
    """For a property that Heat has and trueup lacks: the hint of the error that any value but the default gets."""
    properties: "Mapping[str, Property] | None" = None
    item: "Property | None" = None


Schema = Mapping[str, Property]


class PropertyOptions(TypedDict, total=False):
    """The members of `Property` that `string()` and the other constructors take."""

    required: bool
    default: Value
    allowed: tuple[Value, ...]
    range: Bounds
    length: Bounds
    pattern: str
    format: str
    aliases: tuple[str, ...]
    field: str
    fixed: bool
    null_is_empty: bool
    secret: bool
    is_secret_key: Callable[[str], bool]
    unsupported: Hint


def string(**options: Unpack[PropertyOptions]) -> Property:
    return Property(type="string", **options)


def integer(**options: Unpack[PropertyOptions]) -> Property:
    return Property(type="integer", **options)


def number(**options: Unpack[PropertyOptions]) -> Property:
    return Property(type="number", **options)


def boolean(**options: Unpack[PropertyOptions]) -> Property:
    return Property(type="boolean", **options)


def anything(**options: Unpack[PropertyOptions]) -> Property:
    return Property(type="any", **options)


def list_of(item: Property | None = None, **options: Unpack[PropertyOptions]) -> Property:
    return Property(type="list", item=item, **options)


def map_of(properties: Schema | None = None, **options: Unpack[PropertyOptions]) -> Property:
    return Property(type="map", properties=properties, **options)


class PropertySource(Protocol):
    """The place where a resource's properties are written, and where their faults are reported."""

    def locate(self, path: Path) -> Span:
        """Return the position of the deepest part of `path` that is written out, for a diagnostic or a field's span."""

    def add_diagnostic(self, message: str, span: Span, hint: Hint = "") -> None:
        """Report an error in the resource. `check` calls this for each faulty property, and then carries on."""


class Properties(dict[str, Any]):
    """Checked values, with an entry for every name in the schema: what was stated, else the default, else None.

    A nested map that has a schema is a Properties too. Any value at any depth may be Unknown, and any scalar may be
    a Secret; a list or a map is never itself wrapped in one. A null counts as not stated, unless the property has
    `null_is_empty`.
    """

    def __init__(self, schema: Schema, source: PropertySource, path: Path) -> None:
        super().__init__()
        self.schema, self.source, self.path = schema, source, path
        self.stated: dict[str, str] = {}
        """The names that the template gave a value, each with the spelling that it used."""
        self.blank: set[str] = set()
        """The names that the template gave null or empty text."""
        self.nulled: set[str] = set()
        """The fields whose empty values stand for a null."""

    def span(self, *path: str | int) -> Span:
        """Return the position of this map, or of the value at `path` in it."""
        if path and path[0] in self.stated:
            path = (self.stated[str(path[0])], *path[1:])
        return self.source.locate(self.path + path)

    def given(self, name: str) -> Value:
        """Return the stated value, or None if only the default applies."""
        return self[name] if name in self.stated else None

    def fields(self) -> Json:
        """Return the stated values of the properties that name a `field`, by field name."""
        return {field: self[name] for name in self.stated if (field := self.schema[name].field)}

    def field_spans(self) -> dict[str, Span]:
        """Return the position of each value that `fields` gives."""
        return {field: self.span(name) for name in self.stated if (field := self.schema[name].field)}


def shown(value: Value) -> str:
    """Return a value as an error message may show it: short, and with no secret."""
    if has_secret(value):
        return "a hidden value"
    for kind, noun in ((dict, "a map"), (list, "a list"), (Unknown, "a computed value"), (type(None), "null")):
        if isinstance(value, kind):
            return noun
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def no_unique_match(collection: str, name: Value, found: Sized) -> str:
    """Return the message for a name that matches no object in the cloud, or several."""
    return f"the cloud has {'more than one' if found else 'no'} {collection.replace('_', ' ')} {shown(name)}"


def dotted(path: Path) -> str:
    """Return a path as text, such as `networks[0].port`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")


def to_number(value: Value) -> int | float:
    """Convert a value to an int or a finite float. Raise ValueError or TypeError if it is neither."""
    try:
        number = value if isinstance(value, int | float) else int(value)
    except ValueError:
        number = float(value)
    if isinstance(number, float) and not math.isfinite(number):
        raise ValueError
    return number


def bounds_text(bounds: Bounds) -> str:
    low, high = bounds
    if low is None or high is None:
        return f"at most {high}" if low is None else f"at least {low}"
    return f"exactly {low}" if low == high else f"from {low} to {high}"


def is_within(amount: float, bounds: Bounds) -> bool:
    low, high = bounds
    return (low is None or amount >= low) and (high is None or amount <= high)


def _to_string(value: Value) -> str:
    if not isinstance(value, str | int):
        raise TypeError
    return value if isinstance(value, str) else str(value)


def _to_boolean(value: Value) -> bool:
    return value if isinstance(value, bool) else {"true": True, "false": False}[str.lower(value)]


_SCALARS: dict[str, tuple[Callable[[Value], Value], str]] = {
    "string": (_to_string, "a string"),
    "integer": (int, "an integer"),
    "number": (to_number, "a number"),
    "boolean": (_to_boolean, "true or false"),
}


def check(schema: Schema, values: Mapping[str, Value], source: PropertySource, path: Path = ()) -> Properties:
    """Check values against a schema, and report every fault to `source`. A faulty value becomes Unknown."""
    checked = Properties(schema, source, path)
    for spelling, value in values.items():
        name = spelling if spelling in schema else next((n for n in schema if spelling in schema[n].aliases), "")
        where = (*path, spelling)
        if name and unwrap(value)[0] in (None, ""):
            checked.blank.add(name)
            if value is None and schema[name].null_is_empty:
                value = _EMPTY[schema[name].type]
                checked.nulled.add(schema[name].field)
        if not name:
            hint = did_you_mean(spelling, schema) or f"The properties here are: {', '.join(schema) or 'none'}."
            source.add_diagnostic(f"there is no property {dotted((*path, str(spelling)))}", source.locate(where), hint)
        elif value is None and schema[name].type != "any":
            continue
        elif name in checked.stated and value != "" and checked[name] != "":
            message = f"{checked.stated[name]} and {spelling} are two names of one property"
            source.add_diagnostic(message, source.locate(where), f"Keep only {name}.")
        elif name not in checked.stated or value != "":
            checked[name] = _check_value(schema[name], value, source, where)
            checked.stated[name] = spelling
    for name, prop in schema.items():
        if name not in checked:
            checked[name] = prop.default
            if prop.required:
                source.add_diagnostic(f"the property {dotted((*path, name))} is required", source.locate(path))
                checked[name] = UNKNOWN
    return checked


def _check_value(prop: Property, value: Value, source: PropertySource, path: Path) -> Value:
    bare, secret = unwrap(value := hidden(value) if prop.secret else value)
    if isinstance(bare, Unknown):
        return bare
    hide: Callable[[Value], Value] = hidden if secret else lambda item: item

    def fault(wanted: str, hint: str = "") -> Unknown:
        source.add_diagnostic(f"{dotted(path)} must {wanted}", source.locate(path), hint)
        return UNKNOWN

    if prop.type in _SCALARS:
        convert, noun = _SCALARS[prop.type]
        try:
            bare = convert(bare)
        except (TypeError, ValueError, KeyError, OverflowError):
            return fault(f"be {noun}, not {shown(value)}", "Put it in quotes." * isinstance(bare, float))
        result = hide(bare)
    elif prop.type == "any":
        result = value
    elif not isinstance(bare, dict if prop.type == "map" else list):
        return fault(f"be a {prop.type}, not {shown(value)}")
    elif isinstance(bare, dict):
        result = {name: hidden(item) if prop.is_secret_key(str(name)) else hide(item) for name, item in bare.items()}
        if prop.properties is not None:
            result = check(prop.properties, result, source, path)
    else:
        result = [hide(item) for item in bare]
        if item := prop.item:
            result = [
                _check_value(item, _EMPTY[item.type] if each is None else each, source, (*path, index))
                for index, each in enumerate(result)
            ]
    if prop.unsupported and is_known(bare) and reveal(bare) not in (prop.default, "", [], {}):
        source.add_diagnostic(f"the property {dotted(path)} is not supported", source.locate(path), prop.unsupported)
        return UNKNOWN
    if wanted := _broken_rule(prop, bare):
        hint = did_you_mean(bare, map(str, prop.allowed)) if prop.allowed and not has_secret(value) else ""
        return fault(wanted if isinstance(bare, dict | list) else f"{wanted}, not {shown(value)}", hint)
    return result


_EMPTY: Json = {"string": "", "integer": 0, "number": 0, "boolean": False, "list": [], "map": {}, "any": None}


def _broken_rule(prop: Property, value: Value) -> str:
    """Return the first constraint that a value breaks, worded to follow "must", or "" if it breaks none."""
    if prop.allowed:
        items = reveal(value) if isinstance(value, list) else [value]
        if any(item not in prop.allowed and not isinstance(item, Unknown) for item in items):
            return f"be one of {', '.join(map(str, prop.allowed))}"
    if prop.range and not is_within(value, prop.range):
        return f"be {bounds_text(prop.range)}"
    if prop.length and not is_within(len(value), prop.length):
        return f"have a length of {bounds_text(prop.length)}"
    if prop.pattern and not re.fullmatch(prop.pattern, value):
        return f"match {prop.pattern}"
    if prop.format and value != "" and not FORMATS[prop.format].accepts(value):
        return f"be {FORMATS[prop.format].noun}"
    return ""


def describe(schema: Schema) -> Json:
    """Return a schema as `trueup types` shows it."""
    described: Json = {}
    for name, prop in schema.items():
        if not prop.unsupported:
            inner = prop.item or prop
            described[name] = {
                "type": prop.type,
                "required": prop.required,
                "default": prop.default,
                "allowed": list(prop.allowed or inner.allowed),
                "properties": describe(inner.properties or {}),
            }
    return described
