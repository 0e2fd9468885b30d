"""Proofs that an object is safe to delete without consent: a duplicate from a retried create, or a failed create."""

from collections.abc import Callable
from datetime import UTC, datetime

from trueup.kinds import KINDS, adoption
from trueup.kinds.collections import PORTS, SERVERS, SNAPSHOTS, SUBNETS
from trueup.kinds.compute.nova import listed_volumes
from trueup.kinds.dns.zone import recordsets_in
from trueup.kinds.load_balancer.contents import has_others_children
from trueup.model.cloud_view import CloudView
from trueup.model.marks import ROOM_BESIDE_MARK, Mark
from trueup.model.records import Record
from trueup.model.values import Json

_COMPARED = ("name", "description", "size", "metadata")
"""The fields in which a duplicate must still match its create request."""
_DEFAULTS: Json = {"description": "", "metadata": {}}
_CREATE_ACTIONS = ("001", "005", "008")
"""In the `event_id` of Cinder's messages: scheduling a volume, copying an image to it, and making it on a back end."""
_SECONDS_TO_FAIL = 5
"""How long Cinder may take between its failure message and setting the volume's status."""
_MOST_SERVERS = 100
"""With more servers, no volume is proven blank: asking whether a server has used a volume costs a call."""


def _timestamp(text: str | None) -> float:
    """Return a time as seconds since the epoch. Cinder and Nova leave the zone out of some times, which are UTC."""
    moment = datetime.fromisoformat(text or "1970-01-01")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def creation_time(body: Json) -> float:
    """Return when the object was made, by the cloud's clock; 0 where the cloud does not say."""
    return _timestamp(body.get("created_at") or body.get("created"))


def is_made_by(record: Record, mark: Mark, body: Json) -> bool:
    """Return whether the record's create may have made this object, which `Kind.find` has listed.

    A gateway may drop the list's filter, and a copy of an object may have its mark.
    """
    kind = KINDS[record.kind]
    if not kind.set_mark or (kind.is_ours and not adoption.marks_on(kind, body)):
        return True
    return str(mark) in adoption.marks_on(kind, body) and not adoption.is_copy(kind, body, record.fields)


def is_resend(record: Record, fields: Json) -> bool:
    """Return whether a create with these fields repeats the record's unanswered one, and so keeps its create id.

    A changed request needs an id of its own, since a late duplicate is compared with the request that made it.
    """
    is_same = all(record.fields.get(name) == fields.get(name) for name in (*_COMPARED, "tags"))
    return record.intent == "create" and not record.id and (is_same or not KINDS[record.kind].find)


def is_as_requested(record: Record, live: Json) -> bool:
    """Return whether the body shows no sign that anyone has used or changed this duplicate."""
    kind = KINDS[record.kind]
    found = kind.live_fields(live)
    wanted = _DEFAULTS | record.fields
    if kind.marked_in == "description":  # The create request has only what fits beside the mark.
        wanted["description"] = (wanted["description"] or "")[:ROOM_BESIDE_MARK]
    is_same = all(
        (wanted[name] or None) == (found[name] or None) for name in _COMPARED if name in wanted and name in found
    )
    has_own_tags = set(found.get("tags") or ()) <= set(record.fields.get("tags") or ())
    return is_same and has_own_tags and bool(kind.is_unused and kind.is_unused(live))


def _tenant_ports(cloud_view: CloudView) -> list[Json] | None:
    """Return the project's ports without those of DHCP and metadata agents, or None if they cannot be listed."""
    ports = cloud_view.list(PORTS, project_id=cloud_view.project_id)
    return ports and [port for port in ports if port["device_owner"] not in ("network:dhcp", "network:distributed")]


def _any_port(uses: Callable[[Json, str], bool]) -> Callable[[Json, CloudView], bool]:
    """Return a test of whether any port `uses` an object, given its id. Ports that cannot be listed count as users."""
    return lambda live, cloud_view: (
        (ports := _tenant_ports(cloud_view)) is None or any(uses(port, live["id"]) for port in ports)
    )


def _group_is_used(live: Json, cloud_view: CloudView) -> bool:
    has_rules = any(rule.get("description") is not None for rule in live["security_group_rules"])
    return has_rules or _any_port(lambda port, id: id in (port.get("security_groups") or ()))(live, cloud_view)


def _router_is_used(live: Json, cloud_view: CloudView) -> bool:
    return bool(live.get("external_gateway_info")) or cloud_view.list(PORTS, device_id=live["id"]) != []


_HAS_DEPENDENTS: dict[str, Callable[[Json, CloudView], bool]] = {
    "volume": lambda live, cloud_view: cloud_view.list(SNAPSHOTS, volume_id=live["id"]) != [],
    "network": lambda live, cloud_view: (
        bool(live.get("subnets")) or cloud_view.list(PORTS, network_id=live["id"]) != []
    ),
    "subnet": _any_port(lambda port, id: any(each["subnet_id"] == id for each in port["fixed_ips"])),
    "router": _router_is_used,
    "dns_zone": lambda live, cloud_view: bool(recordsets_in(live, cloud_view)),
    "load_balancer": has_others_children,
    "security_group": _group_is_used,
    "subnetpool": lambda live, cloud_view: cloud_view.list(SUBNETS, subnetpool_id=live["id"]) != [],
}
"""By kind: whether other objects are built on this one. A list that may not be read counts as showing some."""


def is_in_use(record: Record, live: Json, cloud_view: CloudView) -> bool:
    """Return whether something is attached to this duplicate, or is built on it."""
    kind, has_dependents = KINDS[record.kind], _HAS_DEPENDENTS.get(record.kind)
    return not (kind.is_unused and kind.is_unused(live)) or bool(has_dependents and has_dependents(live, cloud_view))


def _actions(server: Json, cloud_view: CloudView) -> list[Json] | None:
    reply = cloud_view.read("compute", f"/servers/{server['id']}/os-instance-actions")
    return None if reply is None else reply["instanceActions"]


def _server_is_blank(live: Json, cloud_view: CloudView) -> bool:
    """Return whether the server never ran, or has had no address, no volume and no action since its create.

    A guest that has run on a network may have been written to, and Nova would not know.
    """
    if not live.get("OS-SRV-USG:launched_at"):
        return True
    is_reachable = live.get("addresses") or listed_volumes(live)
    return not is_reachable and [each["action"] for each in _actions(live, cloud_view) or []] == ["create"]


def _may_have_used(server: Json, since: float, cloud_view: CloudView) -> bool:
    """Return whether a server may have had a volume after `since` that it has no more. Nova does not log which."""
    is_deleted = server["status"] == "DELETED"
    if (is_deleted and creation_time(server) >= since) or (actions := _actions(server, cloud_view)) is None:
        return True
    suspect = ("detach_volume", "attach_volume") if is_deleted else ("detach_volume",)
    return any(each["action"] in suspect and _timestamp(each["start_time"]) >= since for each in actions)


def _volume_is_blank(live: Json, cloud_view: CloudView) -> bool:
    """Return whether no server can have written to the volume.

    Cinder keeps no trace of an attachment that has ended, so this asks Nova about the project's servers.
    """
    if live["status"] in ("creating", "downloading"):
        return True
    since = creation_time(live)
    query = {"changes-since": datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
    changed = cloud_view.list(SERVERS, **query)
    if (running := cloud_view.list(SERVERS)) is None or changed is None:
        return False
    servers = [*running, *(each for each in changed if each["status"] == "DELETED")]
    return len(servers) <= _MOST_SERVERS and not [each for each in servers if _may_have_used(each, since, cloud_view)]


def _volume_failed_at_once(record: Record, live: Json, cloud_view: CloudView) -> bool:
    """Return whether the volume's `error` status comes from its create. An operator can set it at any time."""
    if "image" in record.fields and live.get("bootable") == "false" and not live.get("volume_image_metadata"):
        return True
    messages = (cloud_view.read("volume", "/messages", resource_uuid=live["id"]) or {}).get("messages", [])
    failures = [each["created_at"] for each in messages if each["event_id"].split("_")[-2] in _CREATE_ACTIONS]
    return any(_timestamp(live.get("updated_at")) <= _timestamp(time) + _SECONDS_TO_FAIL for time in failures)


_IS_BLANK = {"server": _server_is_blank, "volume": _volume_is_blank}
_FAILED_AT_ONCE = {"volume": _volume_failed_at_once}


def has_failed_empty(record: Record, live: Json, cloud_view: CloudView) -> bool:
    """Return whether the cloud proves that the object's create failed, so that it has never held data."""
    kind, proof = KINDS[record.kind], _FAILED_AT_ONCE.get(record.kind)
    has_failed = bool(kind.has_create_failed and kind.has_create_failed(live))
    return has_failed and (not proof or proof(record, live, cloud_view))


def is_untouched(record: Record, live: Json, cloud_view: CloudView) -> bool:
    """Return whether the cloud proves that nobody has used this duplicate, so that deleting it needs no consent."""
    kind = KINDS[record.kind]
    if not is_as_requested(record, live) or is_in_use(record, live, cloud_view):
        return False
    if not (kind.data and kind.data(live)) and kind.name not in _IS_BLANK:
        return True
    if has_failed_empty(record, live, cloud_view):
        return True
    return kind.name in _IS_BLANK and _IS_BLANK[kind.name](live, cloud_view)
