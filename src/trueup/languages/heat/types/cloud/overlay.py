"""`overlay`, which derives a Heat type from a kind. A type's table then lists only where Heat differs from the kind."""

import operator
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import structs

from trueup.kinds import KINDS
from trueup.kinds.common import same_text
from trueup.languages.heat.types.cloud.common import converted, filled, from_properties
from trueup.languages.heat.types.resource_type import Attribute, Context, ResourceType, live, stated
from trueup.languages.heat.types.schema import Properties, Property, PropertyOptions, map_of, string
from trueup.model.field_types import FieldType
from trueup.model.fields import Field
from trueup.model.kind import Kind
from trueup.model.objects import Change, Object
from trueup.model.values import Json, Unknown, Value, reveal

Differences = Mapping[str, Property | PropertyOptions]
"""By property: the options that differ from those derived, or a whole `Property` that is not derived."""

TENANT: Differences = {"tenant_id": string(fixed=True)}
_FORMATS = {"ip_address": "ip_addr", "cidr": "net_cidr"}
_PASSED_ON = ("tenant_id", "propagate_uplink_status")


def property_of(type: FieldType, **options: Any) -> Property:
    """Return the property that takes the values of a field's type. `options` are members of `Property`."""
    derived: Json = {
        "type": type.name if type.name in ("integer", "boolean", "list", "map") else "string",
        "allowed": type.allowed,
        "range": None if type.least is None else (type.least, type.most),
        "format": _FORMATS.get(type.name, ""),
        "item": type.item and property_of(type.item),
        "properties": {k: property_of(each, required=k in type.required) for k, each in type.members.items()} or None,
    }
    return Property(**derived | options)


def _is_emptied_by_null(field: Field, prop: Property) -> bool:
    """Return whether a null empties a property. It is never the cause of a replacement, or of an invalid value."""
    is_optional = prop.default is None and not (prop.required or prop.allowed or prop.length)
    return is_optional and field.change is Change.UPDATE and prop.type in ("string", "boolean", "list")


def schema_of(
    kind: Kind, differences: Differences, names: Mapping[str, str] = {}, without: Iterable[str] = ()
) -> dict[str, Property]:
    """Return a property for each of the kind's fields but those in `without`. `names` has Heat's name, by field.

    The field `extra` is `value_specs`, and a name is optional because one is generated. So is a required field with a
    default, which is then always sent.
    """
    schema: dict[str, Property] = {}
    for name, field in kind.fields.items():
        if name == "extra" and name not in without:
            schema["value_specs"] = map_of(default={})
        elif name not in without:
            default = field.default if isinstance(field.default, int | str) and field.default != "" else None
            is_required = field.required and name != "name" and default is None
            options = {"field": name, "default": default, "required": is_required, "secret": field.secret}
            other = differences.get(spelling := names.get(name, name), {})
            prop = other if isinstance(other, Property) else property_of(field.type, **{**options, **other})
            schema[spelling] = structs.replace(prop, null_is_empty=True) if _is_emptied_by_null(field, prop) else prop
    return schema | {name: each for name, each in differences.items() if isinstance(each, Property)}


def overlay(
    kind: Kind,
    differences: Differences,
    *,
    names: Mapping[str, str] = {},
    without: Iterable[str] = (),
    shows: str = "",
    attributes: Mapping[str, Attribute] = {},
    lower: Callable[[Context], list[Object]] | None = None,
    reference: Attribute = Context.id,
) -> ResourceType:
    """Return the type whose properties are `schema_of` the kind. By default it lowers to one object of that kind.

    `shows` lists, with spaces between, the attributes that are keys of the cloud's body. `attributes` has the others.
    """
    if kind.collection and kind.collection.parents:  # Heat's id of a nested object leaves out those of its parents.
        reference = converted(reference, lambda id: id.rpartition("/")[2])
    return ResourceType(
        properties=schema_of(kind, differences, names, without),
        lower=lower or (lambda context: plain_objects(context, kind.name)),
        attributes={**{key: _attribute(kind, key) for key in shows.split()}, **attributes},
        reference=reference,
        collection=kind.collection.name if kind.collection else "",
        kind=kind.name,
    )


def _attribute(kind: Kind, key: str) -> Attribute:
    """Return the attribute for a key of the body. If the cloud shows a field as it is stated, the plan knows it."""
    if key == "tenant_id":  # Newer clouds show only project_id.
        return lambda context: context.live("project_id") or context.live("tenant_id")
    for name, field in kind.fields.items():
        if (field.wire or name) == key and field.same in (operator.eq, same_text) and not field.contested:
            return stated(name, key)
    return live(key)


def as_typed(kind: str, name: str, value: Value) -> Value:
    """Convert text to a field's type. Neutron takes "1400" but shows 1400, which would not compare equal."""
    type = KINDS[kind].fields[name].type.name if isinstance(value, str) else ""
    with suppress(ValueError, KeyError):
        if type in ("boolean", "integer"):
            return int(value) if type == "integer" else {"true": True, "false": False}[value.lower()]
    return value


def _as_field(kind: str, name: str, value: Value) -> Value:
    """Convert a value of `value_specs`, which is in Neutron's own form, to its field's."""
    if name == "fixed_ips" and isinstance(value, list):
        return [
            {k.removesuffix("_id"): v for k, v in each.items()} if isinstance(each, dict) else each for each in value
        ]
    return "" if name == "gateway_ip" and value is None else as_typed(kind, name, value)


def _may_override(kind: str, key: str) -> bool:
    """Return whether a key of `value_specs` may take the place of a property. Heat lets it on only these kinds."""
    is_field = any((field.wire or name) == key for name, field in KINDS[kind].fields.items())
    return is_field and kind in ("port", "subnet", "router", "floating_ip")


def extension_fields(context: Context, kind: str, properties: Properties) -> Json:
    """Return the fields that `value_specs` states. Keys and properties with no field of their own go in `extra`."""
    by_wire = {field.wire or name: name for name, field in KINDS[kind].fields.items() if name != "extra"}
    fields: Json = {}
    extra = {name: properties[name] for name in _PASSED_ON if filled(properties.get(name)) is not None}
    if isinstance(extra.get("tenant_id"), str) and extra["tenant_id"] == context.engine.stack.project_id:
        del extra["tenant_id"]
    for key, value in (properties.get("value_specs") or {}).items():
        if name := by_wire.get(key):
            fields[name] = _as_field(kind, name, value)
        else:
            extra[key] = value
    return fields | ({"extra": extra} if extra else {})


def plain_objects(context: Context, kind: str, fields: Json | None = None) -> list[Object]:
    """Return a list of just the main object, or defer the resource while `value_specs` is Unknown.

    `fields` override the properties. A property's default is sent only if the kind requires the field. As in Heat, what
    only `value_specs` can state stays once it is taken out.
    """
    properties, schema = context.properties, context.properties.schema
    specs = properties.get("value_specs") or {}
    if isinstance(specs, Unknown):
        return context.defer()
    for key in reveal(specs):
        if (key in schema or key in ("shared", "tenant_id")) and not _may_override(kind, key):
            hint = "State it as a property." if key in schema else ""
            context.error(f"{key} is not allowed in value_specs", properties.span("value_specs", key), hint)
    defaults = {each.field: properties[name] for name, each in schema.items() if each.field and each.default}
    needed = {name: value for name, value in defaults.items() if KINDS[kind].fields[name].required}
    extensions, named = extension_fields(context, kind, properties), "name" in schema and not schema["name"].required
    made = from_properties(context, kind, needed | (fields or {}) | extensions, named=named)
    made.spans |= dict.fromkeys(extensions, properties.span("value_specs"))
    if "value_specs" in schema and kind != "floating_ip":  # Heat replaces a floating IP, which so loses the value.
        made.lasting = frozenset(KINDS[kind].fields.keys() - {each.field for each in schema.values()})
    return [made]
