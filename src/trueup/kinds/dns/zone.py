"""The kind for a DNS zone. Designate deletes a zone with all its record sets, whoever made them."""

from collections.abc import Iterator

from trueup.kinds.common import same_set, unless_gone
from trueup.kinds.dns.collections import RECORDSETS, ZONES
from trueup.kinds.dns.designate import TTL, dns_kind, is_deleting
from trueup.kinds.dns.formats import is_within, name_fault
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import STRING, choice, list_of, map_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, OrderKey, StepError
from trueup.model.objects import Change, ObjectId
from trueup.model.values import Json, Value, is_known


def _name_fault(name: str) -> str:
    return name_fault(name) or ("needs at least two labels, as in `example.org.`" if name.count(".") < 2 else "")


def _email_fault(email: str) -> str:
    return "is not an address that fits in an SOA record" * (
        email.count("@") != 1 or bool(name_fault(f"{email.replace('@', '.')}."))
    )


def _same_servers(wanted: list[str], live: list[str] | None) -> bool:
    """Compare lists of primary servers. Designate leaves out the port 53."""
    return same_set(*([each.removesuffix(":53") for each in servers or ()] for servers in (wanted, live)))


def _validate(fields: Json) -> Iterator[Finding]:
    if not is_known(type := fields.get("type", "PRIMARY")):
        return
    needed, refused = ("masters", ["email", "ttl"]) if type == "SECONDARY" else ("email", ["masters"])
    if not fields.get(needed):
        yield Finding(f"a {type} zone needs {needed}")
    yield from (Finding(f"a {type} zone cannot have {name}", name) for name in refused if fields.get(name))


def _keys(name: Value) -> list[OrderKey]:
    """Return an order key for a zone's name, and then one for each name above it."""
    labels = name.lower().split(".") if isinstance(name, str) else []
    return [("DNS name", ".".join(labels[start:])) for start in range(len(labels) - 1)]


def staying_zones(draft: Draft) -> list[Json]:
    """Return the zones that the project can see, without those that the plan deletes."""
    return [zone for zone in draft.cloud_view.list(ZONES) or [] if not draft.is_deleted(zone["id"])]


def subzones(draft: Draft, zone: Json) -> list[Json]:
    """Return the zones below this one that stay. Those of another pool do not count."""
    others = (each for each in staying_zones(draft) if each["id"] != zone["id"] and each["pool_id"] == zone["pool_id"])
    return [each for each in others if is_within(each["name"].lower(), zone["name"].lower())]


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "delete":
        for child in subzones(draft, draft.live):
            yield Finding(f"it has the subzone {child['name']}", hint="Delete that zone first.")
        if draft.live.get("shared"):
            yield Finding("it is shared with other projects", hint="Delete its shares first.")
    elif draft.action == "update" and "attributes" in draft.changed:
        yield Finding("attributes choose a zone's pool only when it is created", "attributes", severity="note")
    elif draft.action == "create" and isinstance(name := draft.fields["name"], str):
        for other in (each for each in staying_zones(draft) if each["name"].lower() == name.lower()):
            hint = "It is being deleted, so wait for that." if is_deleting(other) else "Import it, or use another name."
            # A name is unique only within a pool, and attributes may choose another.
            may_work = draft.fields.get("attributes") or draft.fields.get("extra")
            yield Finding(f"zone {other['id']} has this name", "name", hint, "warning" if may_work else "error")


def _made_by_users(recordsets: list[Json]) -> list[Json]:
    """Return the record sets without the SOA and NS sets that Designate makes for each zone."""
    staying = (each for each in recordsets if not is_deleting(each))
    return [each for each in staying if each["type"] not in ("SOA", "NS") or each["name"] != each["zone_name"]]


def _has_own_contents(live: Json | None) -> bool:
    """Return whether a delete could lose record sets. Those of a secondary zone are only copies."""
    return not live or (live["type"] == "PRIMARY" and not is_deleting(live))


def recordsets_in(live: Json, cloud_view: CloudView) -> dict[ObjectId, str]:
    """Return the record sets that a zone's delete would lose, each with its name and type."""
    listed = cloud_view.list(RECORDSETS, zone_id=live["id"]) if _has_own_contents(live) else []
    return {
        ObjectId(RECORDSETS.name, each["id"]): f"{each['name']} {each['type']}" for each in _made_by_users(listed or [])
    }


async def _refuse_new_contents(job: Job) -> None:
    """Raise if the zone has a record set that the plan did not see, and whose loss therefore has no consent."""
    with unless_gone():
        is_at_risk = _has_own_contents(job.cached(ZONES, job.id))
        listed = await job.cloud.find(RECORDSETS, {"zone_id": job.id}) if is_at_risk else []
        if new := [each for each in _made_by_users(listed) if not job.cached(RECORDSETS, each["id"])]:
            message = f"someone has added the record set {new[0]['name']} {new[0]['type']} since the plan was made"
            raise StepError(message, hint="The zone was not deleted. A new plan asks for consent to lose that.")


ZONE = dns_kind(
    ZONES,
    {
        "name": Field(Change.REPLACE, type=STRING, required=True, fault=_name_fault),
        "type": Field(Change.REPLACE, "PRIMARY", choice("PRIMARY", "SECONDARY")),
        "email": Field(type=STRING, fault=_email_fault),
        "ttl": Field(type=TTL),
        "masters": Field(type=list_of(STRING), same=_same_servers),
        "attributes": Field(default={}, type=map_of(), shared="always"),
    },
    _refuse_new_contents,
    contents=recordsets_in,
    holds=lambda fields: _keys(fields.get("name"))[:1],
    provides=lambda id, fields, peer: _keys(fields.get("name"))[:1],
    requires=lambda fields, peer: _keys(fields.get("name"))[1:],
    usage=lambda fields: {("dns", "zones"): 1},
    validate=_validate,
    check=_check,
)
