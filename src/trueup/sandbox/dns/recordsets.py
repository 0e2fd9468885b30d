"""Designate's record sets."""

import re
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address

from .. import schema
from ..cloud_state import new_id
from ..errors import Refusal
from ..routes import Call
from ..table import Row
from .common import DESCRIPTION, NAME, TTL, begin, checked, claim, designate, found, invalid, listed, new_row, view
from .zones import changeable, is_below, subzones

_CHANGEABLE: schema.Fields = {
    "records": lambda records: list(dict.fromkeys(schema.list_of(schema.string)(records))),
    "ttl": schema.nullable(TTL),
    "description": DESCRIPTION,
}
_FILTERS = {name: name for name in ("name", "type", "ttl", "status", "description")} | {"data": "records"}


def _is_text(data: str) -> bool:
    if len(data) <= 255:
        return bool(re.fullmatch(r'"([^"\n]|(?<=\\)")*"|(?!")\S*(?<!["\\])', data))
    is_split = '" "' in data or data[0] == data[-1] == '"'
    return is_split and all(len(part) < 254 and _is_text(f'"{part}"') for part in data.strip('"').split('" "'))


_PATTERNS = {
    **dict.fromkeys(("CNAME", "NS", "PTR"), NAME),
    "MX": r"\d+ \S*\.",
    "SRV": rf"\d+ \d+ \d+ {NAME}",
    "SPF": r'".*"|\S*',
    "SSHFP": "[0-4] [0-2] ([0-9A-Fa-f]{10,40}|[0-9A-Fa-f]{64})",
    "CAA": r"[01] (issue|issuewild|iodef) [^\"]+",
    **dict.fromkeys(("SOA", "NAPTR", "CERT", "TLSA", "SVCB", "HTTPS"), ".+"),
}
_FORMATS: dict[str, Callable[[str], object]] = {"A": IPv4Address, "AAAA": IPv6Address, "TXT": _is_text}
_FORMATS |= {type: re.compile(pattern).fullmatch for type, pattern in _PATTERNS.items()}


def _is_record(type: str, data: str) -> bool:
    with suppress(ValueError):
        return bool(_FORMATS[type](data))
    return False


def _check_records(call: Call, recordset: Row, others: list[Row]) -> None:
    records, type = recordset["records"], recordset["type"]
    if wrong := [data for data in records if not _is_record(type, data)]:
        raise invalid(f"'{wrong[0]}' is not a '{type}' Record")
    if type == "CNAME" and len(records) > 1:
        raise Refusal(400, "CNAME recordsets may not have more than 1 record", "bad_request")
    own = (each["records"] for each in others if "_managed" not in each)
    claim(call.cloud, "zone_records", sum(map(len, own)) + len(records))
    claim(call.cloud, "recordset_records", len(records))


def _check_place(call: Call, zone: Row, name: str, type: str, others: list[Row]) -> None:
    beside = {each["type"] for each in others if each["name"].lower() == name.lower()}
    children = [each["name"] for each in subzones(call.cloud, zone) if is_below(f".{name}", each["name"])]
    for is_broken, rule in (
        (not f".{name}".endswith(f".{zone['name']}"), "RecordSet is not contained within it's parent zone"),
        (type == "CNAME" and name == zone["name"], "CNAME recordsets may not be created at the zone apex"),
        (beside and "CNAME" in (type, *beside), "CNAME recordsets may not share a name with any other records"),
        (children, f"RecordSet belongs in a child zone: {' '.join(children[:1])}"),
    ):
        if is_broken:
            raise Refusal(400, rule, "invalid_recordset_location")
    if type in beside:
        raise Refusal(409, "Duplicate RecordSet", "duplicate_recordset")


def _in_zone(call: Call, zone_id: str, recordset_id: str) -> Row:
    found(call, call.cloud.zones, zone_id, "Zone")
    recordset = found(call, call.cloud.recordsets, recordset_id, "RecordSet")
    if recordset["zone_id"] != zone_id:
        raise Refusal(404, "Could not find RecordSet", "recordset_not_found")
    return recordset


def _prepare_write(call: Call, zone_id: str, recordset: Row) -> list[Row]:
    """Refuse a write that the zone does not allow, count its serial up, and return its other record sets."""
    zone = changeable(call, zone_id)
    if zone["type"] == "SECONDARY":
        raise Refusal(403, "Policy doesn't allow a change to a record set of a secondary zone.", "forbidden")
    if "_managed" in recordset or recordset["type"] == "SOA":
        raise Refusal(400, "Managed records may not be changed", "bad_request")
    call.cloud.zones.update(zone, serial=zone["serial"] + 1)
    return [each for each in call.cloud.recordsets.having("zone_id", zone_id) if each is not recordset]


@designate("POST", "/zones/*/recordsets", 202)
def create_recordset(call: Call, zone_id: str) -> Row:
    fixed = {"name": schema.matching(rf"(\*\.)?{NAME}"), "type": schema.one_of(*_FORMATS)}
    recordset: Row = new_row(call) | {"id": new_id(), "zone_id": zone_id, "ttl": None, "records": []}
    recordset |= checked(call, {**_CHANGEABLE, **fixed}, "name", "type")
    others, zone = _prepare_write(call, zone_id, recordset), call.cloud.zones[zone_id]
    claim(call.cloud, "zone_recordsets", len(others) + 1)
    _check_records(call, recordset, others)
    _check_place(call, zone, recordset["name"], recordset["type"], others)
    added = call.cloud.recordsets.add(recordset | {"zone_name": zone["name"]})
    return view(call, begin(call.cloud, "recordsets", added, "CREATE"))


@designate("GET", "/recordsets")
@designate("GET", "/zones/*/recordsets")
def list_recordsets(call: Call, zone_id: str = "") -> Row:
    table = call.cloud.recordsets
    where = ("zone_id", found(call, call.cloud.zones, zone_id, "Zone")["id"]) if zone_id else ("_project", call.project)
    return listed(call, "recordsets", table, table.where(*where), _FILTERS)


@designate("GET", "/zones/*/recordsets/*")
def show_recordset(call: Call, zone_id: str, recordset_id: str) -> Row:
    return view(call, _in_zone(call, zone_id, recordset_id))


@designate("PUT", "/zones/*/recordsets/*", 202)
def update_recordset(call: Call, zone_id: str, recordset_id: str) -> Row:
    recordset, given = _in_zone(call, zone_id, recordset_id), checked(call, _CHANGEABLE)
    _check_records(call, recordset | given, _prepare_write(call, zone_id, recordset))
    return view(call, begin(call.cloud, "recordsets", recordset, "UPDATE", **given))


@designate("DELETE", "/zones/*/recordsets/*", 202)
def delete_recordset(call: Call, zone_id: str, recordset_id: str) -> Row:
    """Remove the record set at once. Only the reply shows it as `PENDING`."""
    recordset = _in_zone(call, zone_id, recordset_id)
    _prepare_write(call, zone_id, recordset)
    call.cloud.recordsets.remove(recordset)
    return view(call, recordset | {"status": "PENDING", "action": "DELETE"})
