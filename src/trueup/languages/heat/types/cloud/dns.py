"""Designate's zones and record sets."""

from trueup.kinds.dns.collections import ZONES
from trueup.kinds.dns.recordset import RECORDSET
from trueup.kinds.dns.zone import ZONE
from trueup.languages.heat.types.cloud.common import (
    body_of,
    converted,
    filled,
    formatted,
    from_properties,
    item,
    text_map,
    without_effect,
)
from trueup.languages.heat.types.cloud.overlay import Differences, overlay
from trueup.languages.heat.types.resource_type import Context
from trueup.model.objects import Object
from trueup.model.values import UNKNOWN, Json, Value, is_known, reveal

_WITHOUT = ("disable_status_check", "extra")
_TTL: Differences = {"ttl": {"range": (1, 2**31 - 1)}}
_IGNORED = {"PRIMARY": {"primaries": "masters"}, "SECONDARY": {"email": "email", "ttl": "ttl"}}
"""By the zone's type, the properties that Heat ignores, with their fields."""
_LONGEST_LABEL = 63


def _zone(context: Context) -> list[Object]:
    properties = context.properties
    if not is_known(type := reveal(properties["type"])):
        return context.defer()
    fields: Json = {"attributes": text_map(properties["attributes"])}
    for name, field in _IGNORED[type].items():
        fields[field] = None
        if properties[name] != []:
            without_effect(context, properties, name, f"on a {type} zone")
    return [from_properties(context, ZONE.name, fields)]


def _zone_name(context: Context, zone: Value) -> Value:
    """Return the name of the zone that a property gives by its id or its name."""
    if isinstance(text := reveal(zone), str) and text.endswith("."):
        return zone
    own = context.engine.owner(zone)
    return own.fields["name"] if own else item(body_of(context, ZONES.name, zone), "name") or UNKNOWN


def _recordset(context: Context) -> list[Object]:
    """Lower a record set. A name without its final dot is relative to the zone, and so is a generated one."""
    name = filled(context.properties["name"])
    if name is not None and (not is_known(name) or reveal(name).endswith(".")):
        return [from_properties(context, RECORDSET.name)]
    label = name or context.physical_name(_LONGEST_LABEL)
    absolute = {"name": formatted("{}.{}", label, _zone_name(context, context.properties["zone"]))}
    return [from_properties(context, RECORDSET.name, absolute if name else {}, initial={} if name else absolute)]


TYPES = {
    "OS::Designate::Zone": overlay(
        ZONE,
        {**_TTL, "name": {"required": True}, "primaries": {"aliases": ("masters",)}},
        names={"masters": "primaries"},
        without=_WITHOUT,
        shows="serial",
        lower=_zone,
    ),
    "OS::Designate::RecordSet": overlay(
        RECORDSET,
        _TTL,
        without=_WITHOUT,
        attributes={"show": converted(Context.live, lambda body: body | {"id": body["id"].rpartition("/")[2]})},
        lower=_recordset,
    ),
}
