"""The `server` kind. A server's volumes and ports are objects of their own, joined to it by attachments and NICs."""

from collections.abc import Iterator

from trueup.kinds.collections import SERVERS
from trueup.kinds.compute.nova import is_on_local_disk, is_stable, listed_macs, listed_volumes
from trueup.kinds.compute.server import boot, changes, checks, deletion, fields, power
from trueup.kinds.network.port import released_with_server
from trueup.model.kind import Kind, OrderKey, Usage
from trueup.model.records import Record
from trueup.model.values import Json

_ABSENT_REASONS = {
    "SOFT_DELETED": "was deleted outside trueup, and `openstack server restore` can still bring it back",
    "UNKNOWN": "is in a part of the cloud that does not answer",
}
_DOWN = {*fields.POWER_STATES, *_ABSENT_REASONS, "ERROR", "RESCUE"} - {"ACTIVE"}


def _local_data(live: Json) -> str:
    disks = ["root"] * is_on_local_disk(live) + ["ephemeral"] * bool(live.get("flavor", {}).get("ephemeral"))
    return f"everything on the server's local {' and '.join(disks)} disk" if disks else ""


def _never_launched(live: Json) -> bool:
    return live["status"] == "ERROR" and not live.get("OS-SRV-USG:launched_at")


def _usage(values: Json) -> Usage:
    flavor = values["flavor"] if isinstance(values["flavor"], dict) else {}
    usage: Usage = {("compute", "cores"): flavor.get("vcpus", 0), ("compute", "ram"): flavor.get("ram", 0)}
    return usage | {("compute", "instances"): 1}


def _status_warning(live: Json) -> str:
    return f"is in status {live['status']}" if is_stable(live) and live["status"] not in fields.POWER_STATES else ""


def _unasked_state(live: Json, covered: set[str]) -> str:
    power = fields.POWER_STATES.get(live["status"], "running")
    return "" if power == "running" or "power" in covered else f"is {power}"


def _obscured(live: Json, record: Record) -> Json:
    """Return the zone last applied if Nova shows none, as for a server that is shelved and has left its host."""
    return {} if live.get("OS-EXT-AZ:availability_zone") else {"zone": record.fields.get("zone")}


def _down_reason(live: Json, values: Json) -> str:
    """Return the status in which the server is down unasked, or "". One that reboots or migrates comes back itself."""
    is_asked = isinstance(values.get("power"), str) and values["power"] != "running"
    return f"is {live['status']}" if live["status"] in _DOWN and not is_asked else ""


def _additions(live: Json, record: Record) -> Iterator[tuple[OrderKey, str]]:
    for volume in listed_volumes(live):
        yield ("volume on", live["id"], volume), f"volume {volume}"
    if not record.fields.get("auto_network"):
        for mac in set(listed_macs(live.get("addresses", {}))):
            yield ("MAC on", live["id"], mac), f"a NIC with MAC address {mac}"


SERVER = Kind(
    name="server",
    fields=fields.FIELDS,
    collection=SERVERS,
    create=boot.create,
    finish=boot.finish,
    update=changes.update,
    resume=changes.resume,
    delete=deletion.delete,
    snapshot=deletion.take_image,
    power=power.switch,
    set_mark=changes.set_mark,
    find=boot.find,
    read=fields.read,
    present=fields.present,
    obscured=_obscured,
    data=_local_data,
    unfinished_work=deletion.unfinished_work,
    released_addresses=released_with_server,
    has_create_failed=_never_launched,
    is_deleting=deletion.is_deleting,
    absent_reason=lambda live: _ABSENT_REASONS.get(live["status"], ""),
    is_unused=lambda live: not listed_volumes(live) or not live.get("OS-SRV-USG:launched_at"),
    delete_first=True,
    runs_guests=True,
    down_reason=_down_reason,
    requires=lambda values, peer: [("any subnet",)] if values.get("auto_network") else [],
    lock=lambda values, live: live.get("id"),
    usage=_usage,
    validate=checks.validate,
    blocked_reason=checks.blocked_reason,
    check=checks.check,
    status_warning=_status_warning,
    unasked_state=_unasked_state,
    additions=_additions,
)
