"""The kind for a DNS record set: all the records of one name and type."""

from collections.abc import Iterator

from trueup.kinds.common import reference, same_set
from trueup.kinds.dns.collections import RECORDSETS, ZONES
from trueup.kinds.dns.designate import TTL, dns_kind
from trueup.kinds.dns.formats import is_within, name_fault, record_fault
from trueup.kinds.dns.zone import subzones
from trueup.model.field_types import STRING, choice, list_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, OrderKey
from trueup.model.objects import Change
from trueup.model.values import Json, is_known

_TYPES = "A AAAA CAA CERT CNAME HTTPS MX NAPTR NS PTR SOA SPF SRV SSHFP SVCB TLSA TXT"
_ALONE = "a CNAME record set must have its name to itself"


def _validate(fields: Json) -> Iterator[Finding]:
    type, records = fields["type"], fields["records"] if isinstance(fields["records"], list) else []
    for number, data in enumerate(records, 1):
        if data is None:
            yield Finding(f"record {number} is null", "records")
        elif isinstance(data, str) and is_known(type) and (wanted := record_fault(type, data)):
            yield Finding(f"record {number} is not {wanted}", "records")
    if type == "CNAME" and len({each for each in records if isinstance(each, str)}) > 1:
        yield Finding("a CNAME record set can have only one record", "records")
    if type == "SOA":
        yield Finding("Designate writes a zone's SOA record itself", "type", "Set the zone's email and ttl instead.")


def _has_same_name(one: Json, other: Json) -> bool:
    names = one.get("name"), other.get("name")
    return all(isinstance(name, str) for name in names) and str(names[0]).lower() == str(names[1]).lower()


def _clashes(new: Json, old: Json) -> bool:
    """Return whether one of the two is a CNAME that leaves no room for the other."""
    return new["zone"] == old.get("zone") and _has_same_name(new, old) and "CNAME" in (new["type"], old.get("type"))


def _holds(fields: Json) -> list[OrderKey]:
    name = fields.get("name")
    return [
        ("zone, name and type", fields.get("zone"), name.lower() if isinstance(name, str) else name, fields.get("type"))
    ]


def _check_place(draft: Draft, zone: Json, name: str, type: str) -> Iterator[Finding]:
    """Report a new record set that its zone cannot have."""
    if zone.get("type") == "SECONDARY":
        yield Finding("a SECONDARY zone takes its record sets from its primary", "zone")
    elif not isinstance(zone.get("name"), str):
        return
    elif not is_within(name, zone["name"]):
        yield Finding("its name is not in its zone", "name", f"End it with {zone['name']}, in the same case.")
    elif name == zone["name"] and type in ("CNAME", "NS"):
        yield Finding(f"a zone's own name cannot have {type} records of yours", "name")
    for child in subzones(draft, zone) if "pool_id" in zone else ():
        if is_within(name, child["name"]):
            yield Finding(f"its name belongs in the subzone {child['name']}", "zone")


def _check_neighbours(draft: Draft, listed: list[Json]) -> Iterator[Finding]:
    """Report the record sets, in the cloud or in the template, that leave no room for a new one."""
    fields = draft.fields
    for other in listed:
        if _has_same_name(fields, other) and other["type"] == fields["type"]:
            yield Finding(f"record set {other['id']} has this name and type", "name", "Import it, or delete it.")
        elif _clashes(fields, other | {"zone": other["zone_id"]}) and not draft.peer(other["id"]):
            yield Finding(f"{_ALONE}, and the zone has this name with the type {other['type']}", "name")
    for other in draft.outlook.having(RECORDSETS.name, "name", fields["name"]):
        if is_known(other["type"]) and other["type"] != fields["type"] and _clashes(fields, other):
            yield Finding(f"{_ALONE}, and {draft.outlook.key_of(other['id'])} has the same", "name")


def _check_quotas(draft: Draft, listed: list[Json]) -> Iterator[Finding]:
    """Report the quotas that hold for each zone and for each record set."""
    limits = draft.cloud_view.read("dns", f"/quotas/{draft.cloud_view.project_id}") or {}
    own = draft.outlook.having(RECORDSETS.name, "zone", draft.fields["zone"])
    others = [each for each in listed if not draft.peer(each["id"])]
    users = [each for each in others if each["type"] not in ("SOA", "NS")]

    def count(recordset: Json) -> int:
        return len(set(records)) if isinstance(records := recordset.get("records"), list) else 0

    amounts = {"recordset_records": count(draft.fields)}
    if draft.action == "create":
        amounts["zone_recordsets"] = len(own) + max(len(others), 2)  # A new zone will have an SOA and an NS set.
    if count(draft.fields) > count(draft.live):
        amounts["zone_records"] = sum(map(count, [*own, *users]))
    for name, amount in amounts.items():
        if 0 <= limits.get(name, -1) < amount:
            # Records that Neutron manages do not count, and the API does not tell them apart.
            is_sure = name != "zone_records" or not users
            message = f"the dns quota of {limits[name]} for {name} is {amount - limits[name]} short"
            hint = "Free some, or ask the cloud's operator for more."
            yield Finding(message, "records", hint, "error" if is_sure else "warning", "quota")


def _check(draft: Draft) -> Iterator[Finding]:
    if "records" not in draft.changed:
        return
    fields, cloud_view = draft.fields, draft.cloud_view
    zone = cloud_view.get(ZONES, fields["zone"]) or draft.outlook.of(fields["zone"])
    listed = [
        each for each in cloud_view.list(RECORDSETS, zone_id=fields["zone"]) or [] if not draft.is_deleted(each["id"])
    ]
    if draft.action == "create" and isinstance(fields["name"], str) and is_known(fields["type"]):
        misplaced = list(_check_place(draft, zone, fields["name"], fields["type"]))
        yield from misplaced or _check_neighbours(draft, listed)
    if zone.get("project_id", cloud_view.project_id) == cloud_view.project_id:  # A shared zone has its owner's quotas.
        yield from _check_quotas(draft, listed)


RECORDSET = dns_kind(
    RECORDSETS,
    {
        "zone": reference(ZONES.name, Change.REPLACE, required=True, wire="zone_id"),
        "name": Field(
            Change.REPLACE, type=STRING, required=True, fault=lambda name: name_fault(name.removeprefix("*."))
        ),
        "type": Field(Change.REPLACE, type=choice(*_TYPES.split()), required=True),
        "records": Field(type=list_of(STRING), same=same_set, required=True),
        "ttl": Field(default=None, type=TTL),
    },
    identified_by=("name", "type", "zone"),
    holds=_holds,
    clashes=_clashes,
    validate=_validate,
    check=_check,
)
