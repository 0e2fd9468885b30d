"""Designate's zones. All are in one pool, in which a name is unique across projects."""

from .. import schema
from ..cloud_state import CloudState, new_id
from ..errors import Refusal
from ..routes import Call
from ..table import Row
from .common import DESCRIPTION, NAME, TTL, begin, checked, claim, designate, found, invalid, listed, new_row, view

POOL = "794ccc2c-d751-44fe-b57f-8894c9f5c842"
NAME_SERVER = "ns1.example.org."
_CHANGEABLE: schema.Fields = {
    "email": schema.matching(r"[\w.-]+@[\w.-]+"),
    "ttl": TTL,
    "description": DESCRIPTION,
    "attributes": schema.metadata,
    "masters": schema.list_of(lambda master: schema.string(master).removesuffix(":53")),
}
_FIXED: schema.Fields = {
    "name": schema.matching(NAME),
    "type": schema.one_of("PRIMARY", "SECONDARY"),
    "pool_id": schema.uuid,
}


def is_below(name: str, other: str) -> bool:
    return name.lower().endswith(f".{other.lower()}")


def subzones(cloud: CloudState, zone: Row) -> list[Row]:
    return [each for each in cloud.zones.rows.values() if is_below(each["name"], zone["name"])]


def changeable(call: Call, zone_id: str) -> Row:
    """Return the zone, unless it is being deleted."""
    zone = found(call, call.cloud.zones, zone_id, "Zone")
    if zone["action"] == "DELETE":
        raise Refusal(400, "Can not update a deleting zone", "bad_request")
    return zone


def _check_type(zone: Row, given: Row) -> None:
    if zone["type"] == "PRIMARY" and (zone["masters"] or not zone["email"]):
        raise invalid("'masters' has more items than allowed" if zone["masters"] else "'email' is a required property")
    if zone["type"] == "SECONDARY" and not zone["masters"]:
        raise invalid("'masters' is a required property")
    if zone["type"] == "SECONDARY" and (refused := given.keys() & {"email", "ttl"}):
        raise invalid(f"'{min(refused)}' can't be specified when type is SECONDARY")


def _check_name(call: Call, name: str) -> None:
    if name.count(".") < 2:
        raise Refusal(400, "More than one label is required", "invalid_zone_name")
    for other in call.cloud.zones.rows.values():
        if other["name"].lower() == name.lower():
            raise Refusal(409, "Duplicate Zone", "duplicate_zone")
        if other["_project"] != call.project and is_below(name, other["name"]):
            raise Refusal(403, "Unable to create subzone in another tenants zone", "illegal_child")
        if other["_project"] != call.project and is_below(other["name"], name):
            raise Refusal(
                403, "Unable to create zone because another tenant owns a subzone of the zone", "illegal_parent"
            )


@designate("POST", "/zones", 202)
def create_zone(call: Call) -> Row:
    cloud, given = call.cloud, checked(call, {**_CHANGEABLE, **_FIXED}, "name")
    zone: Row = new_row(call) | {"id": new_id(), "pool_id": POOL, "type": "PRIMARY", "email": None, "ttl": 3600}
    zone |= {
        "serial": int(cloud.now),
        "shared": False,
        "attributes": {},
        "masters": [],
        "transferred_at": None,
        **given,
    }
    _check_type(zone, given)
    claim(cloud, "zones", len(cloud.zones.having("_project", call.project)) + 1)
    _check_name(call, zone["name"])
    zone |= {"email": "hostmaster@example.com", "serial": 1} if zone["type"] == "SECONDARY" else {}
    authority = f"{NAME_SERVER} {zone['email'].replace('@', '.')}. {zone['serial']} 3500 600 86400 3600"
    for type, record in (("SOA", authority), ("NS", NAME_SERVER)):
        own = {"id": new_id(), "zone_id": zone["id"], "zone_name": zone["name"], "name": zone["name"], "type": type}
        own |= {"records": [record], "ttl": None, "status": "ACTIVE", "action": "NONE", "_managed": True}
        cloud.recordsets.add(new_row(call) | own)
    return view(call, begin(cloud, "zones", cloud.zones.add(zone), "CREATE"))


@designate("GET", "/zones")
def list_zones(call: Call) -> Row:
    filters = {name: name for name in ("name", "type", "email", "status", "description", "ttl")}
    zones = call.cloud.zones
    is_everywhere = call.is_operator and call.headers.get("X-Auth-All-Projects", "").lower() == "true"
    rows = list(zones.rows.values()) if is_everywhere else zones.where("_project", call.project)
    return listed(call, "zones", zones, rows, filters)


@designate("GET", "/zones/*")
def show_zone(call: Call, zone_id: str) -> Row:
    return view(call, found(call, call.cloud.zones, zone_id, "Zone"))


@designate("PATCH", "/zones/*", 202)
def update_zone(call: Call, zone_id: str) -> Row:
    zone, given = changeable(call, zone_id), checked(call, _CHANGEABLE)
    _check_type(zone | given, given)
    return view(call, begin(call.cloud, "zones", zone, "UPDATE", serial=zone["serial"] + 1, **given))


@designate("DELETE", "/zones/*", 202)
def delete_zone(call: Call, zone_id: str) -> Row:
    zone = found(call, call.cloud.zones, zone_id, "Zone")
    if subzones(call.cloud, zone):
        raise Refusal(400, "Please delete any subzones before deleting this zone", "zone_has_sub_zone")
    return view(call, begin(call.cloud, "zones", zone, "DELETE"))
