"""Helpers that several cloud types use to check properties, lower them and read attributes."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from trueup.languages.heat.operands import on_plain_values
from trueup.languages.heat.types.resource_type import Attribute, Context
from trueup.languages.heat.types.schema import Properties
from trueup.languages.nulls import without_idle_nulls
from trueup.model.objects import Object
from trueup.model.values import UNKNOWN, Json, Unknown, Value, is_known, reveal, unknown_from

_MAY_BE_NAMELESS = ("network", "subnet", "port", "router", "security_group", "address_scope", "qos_policy")


def filled(value: Value) -> Value:
    """Return the value, or None for empty text, which is how a template leaves a parameter out."""
    return None if reveal(value) == "" else value


def compact(values: Mapping[str, Value]) -> Json:
    """Return a map without its null and empty-text values."""
    return {name: value for name, value in values.items() if filled(value) is not None}


def entries(items: Value) -> Value:
    """Apply `compact` to each map in a list. Return any other value unchanged."""
    return [compact(each) if isinstance(each, dict) else each for each in items] if isinstance(items, list) else items


def has_shape(items: Value, *deciding: str) -> bool:
    """Return whether a list, its items and their `deciding` keys are known, which tells what objects it lowers to."""
    return not isinstance(items, Unknown) and all(
        not isinstance(each, Unknown) and not any(isinstance(each[name], Unknown) for name in deciding)
        for each in items or []
    )


def stated_fields(context: Context, properties: Properties, part: str = "") -> Json:
    """Return the fields that the properties state for the main object, or for the inline object `part`."""
    records = context.engine.recorded(context.address) if properties.nulled else []
    return without_idle_nulls(properties.fields(), properties.nulled, context.key(part), records)


def from_properties(
    context: Context, kind: str, fields: Json | None = None, *, named: bool = False, **more: Any
) -> Object:
    """Make the main object from the stated properties that name a field, overridden by `fields`.

    Defaults are left to the cloud. With `named`, an object that is given no name gets a generated one. As in Heat, an
    empty name stays empty for those of Neutron's objects that allow it.
    """
    properties = context.properties
    more["spans"] = properties.field_spans() | more.get("spans", {})
    if named:
        is_nameless = "name" in properties.blank and kind in _MAY_BE_NAMELESS
        more["initial"] = {"name": "" if is_nameless else context.physical_name()} | more.get("initial", {})
    values = compact(stated_fields(context, properties)) | (fields or {})
    values = {name: value for name, value in values.items() if value is not None}
    return context.object(kind, values, nulled=frozenset(properties.nulled), **more)


def present(properties: Properties, *names: str) -> list[str]:
    """Return those of `names` that are stated, and are neither null nor empty text."""
    return [name for name in names if filled(properties.given(name)) is not None]


def at_most_one(context: Context, properties: Properties, *names: str) -> None:
    """Report an error if several of the properties are given. An Unknown may turn out empty, so it does not count."""
    given = [name for name in present(properties, *names) if is_known(properties[name]) and properties[name] != []]
    if len(given) > 1:
        context.error(f"{' and '.join(given)} cannot be given together", properties.span(given[1]), "Keep one of them.")


def at_least_one(context: Context, properties: Properties, *names: str) -> None:
    """Report an error if none of the properties is given."""
    if not present(properties, *names):
        context.error(f"one of {', '.join(names)} is required", properties.span())


def without_effect(context: Context, properties: Properties, name: str, reason: str, hint: str = "") -> None:
    """Warn if a property is given that Heat accepts and ignores. `reason` completes "NAME has no effect"."""
    if present(properties, name):
        context.report("warning", f"{name} has no effect {reason}", properties.span(name), hint)


@on_plain_values
def _as_text(value: Value) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def text_map(values: Value) -> Value:
    """Return a map with its other values written as JSON, since metadata holds only text."""
    return {str(name): _as_text(value) for name, value in values.items()} if isinstance(values, dict) else values


def body_of(context: Context, collection: str, id: Value) -> Json | Unknown | None:
    """Return the cloud's body of an object, or None if there is none. An object of this stack needs no lookup."""
    id = reveal(id)
    if view := context.engine.owner(id):
        return view.live
    found = unknown_from(id) if isinstance(id, Unknown) else context.engine.named(collection, id)
    return found if isinstance(found, Unknown) else next(iter(found), None)


def item(body: Value, name: str) -> Value:
    """Return a key of a body. A body that is Unknown or None is returned as it is."""
    return body.get(name) if isinstance(body, dict) else body


def field_of(context: Context, name: str, part: str = "") -> Value:
    """Return a field of one of the resource's objects, with names resolved to ids."""
    view = context.view(part)
    return view.fields.get(name) if view else UNKNOWN


def converted(attribute: Attribute, convert: Callable[[Value], Value]) -> Attribute:
    """Return an attribute that applies `convert` to another attribute's value, once that is known."""
    on_values = on_plain_values(convert)
    return lambda context: on_values(attribute(context))


def formatted(template: str, *values: Value) -> Value:
    """Fill in a format string. The result is Unknown or secret if any value is."""
    return on_plain_values(lambda plain: template.format(*plain))(list(values))
