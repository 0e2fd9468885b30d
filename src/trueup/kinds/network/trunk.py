"""The `trunk` kind, and the `subport` kind: the link that carries another port over a trunk, on a VLAN."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from trueup.kinds.collections import NETWORKS, PORTS, TRUNKS
from trueup.kinds.common import NAME, current, delete_from, flag, reference, stated, unless_gone
from trueup.kinds.extensions import needs_extension
from trueup.kinds.network.neutron import STANDARD_FIELDS
from trueup.kinds.network.topology import expected, label
from trueup.kinds.rest import put, rest_kind
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import choice, integer
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link, OrderKey
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json, Value

_SEGMENTATION = ("segmentation_type", "segmentation_id")


def _trunked(port: Value) -> OrderKey:
    """Return what a trunk holds of its parent port, and a subport of its own. A port has one such role."""
    return ("trunked port", port)


def _subport_in(trunk: Json | None, port: str) -> Json | None:
    return next((each for each in (trunk or {}).get("sub_ports", ()) if each["port_id"] == port), None)


def _trunk_with(draft: Draft, port: Value) -> Json | None:
    """Return the live trunk that has a port as its parent or as a subport, unless the plan frees the port."""
    trunks = draft.cloud_view.list(TRUNKS) if isinstance(port, str) and not draft.is_released(_trunked(port)) else None
    having = (each for each in trunks or [] if each["port_id"] == port or _subport_in(each, port))
    return next((each for each in having if not draft.is_deleted(each["id"])), None)


def trunks_in_the_way(draft: Draft) -> Iterator[Finding]:
    """Report the trunk that keeps a port from being deleted. A subport shows itself as one only while it is bound."""
    is_trunked = draft.live.get("trunk_details") or draft.live.get("device_owner") == "trunk:subport"
    if is_trunked and (trunk := _trunk_with(draft, draft.live["id"])):
        yield Finding(f"{label(draft, 'trunk', trunk)} has it", hint="Take it out of the trunk, or delete the trunk.")


def _why_locked(draft: Draft, trunk: Json | None) -> str:
    """Return why a disabled trunk stops a step, if it is not the template that sets its state."""
    if not trunk or trunk["admin_state_up"]:
        return ""
    id = trunk["id"]
    is_by_us = any(fields(id).get("admin_state_up") is False for fields in (draft.recorded, draft.unfinished))
    if is_by_us or (draft.outlook.of(id) and "admin_state_up" in draft.recorded(id) | draft.peer(id)):
        return ""
    return f"someone has disabled trunk {id}, which `openstack network trunk set --enable {id}` undoes"


async def _enable(job: Job, trunk: Json) -> None:
    """Enable a trunk. A disabled one still carries traffic, but refuses its delete and any change of subports."""
    if not trunk["admin_state_up"]:
        await put(job, TRUNKS, trunk, {"admin_state_up": True})


@asynccontextmanager
async def _enabled(job: Job, trunk: Json) -> AsyncIterator[None]:
    """Enable a trunk for a while. The record tells a later attempt that it was disabled."""
    await _enable(job, trunk)
    try:
        yield
    finally:
        if not trunk["admin_state_up"] or (job.applied("trunk", trunk["id"]) or {}).get("admin_state_up") is False:
            await put(job, TRUNKS, {"id": trunk["id"]}, {"admin_state_up": False})


async def _delete_trunk(job: Job) -> None:
    if live := await job.fresh(TRUNKS, job.id):
        await _enable(job, live)
        await delete_from(TRUNKS)(job)


def _check_trunk(draft: Draft) -> Iterator[Finding]:
    if draft.action == "update":
        return
    port = draft.fields["port"]
    if draft.action == "create":
        yield from needs_extension(draft, "trunk", "a trunk")
        if other := _trunk_with(draft, port):
            yield Finding(f"its port is in {label(draft, 'trunk', other)} already", "port")
    live = draft.cloud_view.get(PORTS, port) or {}
    if live.get("device_owner", "").startswith("compute:") and not draft.is_deleted(live["device_id"]):
        if not draft.is_released(("port", port)):
            message = f"its port is plugged into server {live['device_id']}, and only some clouds allow that"
            hint = "Clouds with OVN do. On others, the port must be unplugged while it gains or loses a trunk."
            yield Finding(message, "port", hint, "warning")


def _subports(live: Json, record: Record) -> Iterator[tuple[OrderKey, str]]:
    for each in live["sub_ports"]:
        yield _trunked(each["port_id"]), f"the subport {each['port_id']} on VLAN {each['segmentation_id']}"


def _added_subport(live: Json, sign: OrderKey) -> tuple[str, Json, Json]:
    subport = next(each for each in live["sub_ports"] if _trunked(each["port_id"]) == sign)
    return "subport", {"trunk": live["id"], "port": subport["port_id"]}, _as_link(live["id"], subport)


TRUNK = rest_kind(
    TRUNKS,
    {
        "port": reference("port", Change.REPLACE, required=True),
        "name": NAME,
        "admin_state_up": flag(True),
        **STANDARD_FIELDS,
    },
    marked_in="description",
    delete=_delete_trunk,
    holds=lambda fields: [_trunked(fields["port"])],
    provides=lambda id, fields, peer: [("trunk on", fields["port"])],
    is_unused=lambda live: not live["sub_ports"],
    additions=_subports,
    added_link=_added_subport,
    status_warning=lambda live: f"is in status {live['status']}" if live["status"] in ("ERROR", "DEGRADED") else "",
    lock=lambda fields, live: live.get("id"),
    check=_check_trunk,
    blocked_reason=lambda draft: _why_locked(draft, draft.live) if draft.action == "delete" else "",
)


def _as_link(trunk: str, subport: Json) -> Json:
    return subport | {"id": subport["port_id"], "trunk_id": trunk}


def _extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    subport = _subport_in(cloud_view.get(TRUNKS, fields["trunk"]), fields["port"])
    return subport and _as_link(fields["trunk"], subport)


async def _send(job: Job, verb: str, **segmentation: Value) -> None:
    path = f"{TRUNKS.item_path(job.fields['trunk'])}/{verb}_subports"
    body = {"sub_ports": [stated(port_id=job.fields["port"], **segmentation)]}
    job.cache(TRUNKS, await job.cloud.call("network", "PUT", path, body))


async def _add(job: Job) -> str:
    trunk = await current(job, TRUNKS, job.fields["trunk"])
    have, wanted = _subport_in(trunk, job.fields["port"]), {name: job.fields.get(name) for name in _SEGMENTATION}
    is_met = have and wanted["segmentation_id"] in (None, have["segmentation_id"])
    async with _enabled(job, trunk):
        if have and not is_met:
            await _send(job, "remove")
        if not is_met:
            await _send(job, "add", **wanted)
    return str(job.fields["port"])


async def _remove(job: Job) -> None:
    with unless_gone():
        if trunk := await job.fresh(TRUNKS, job.fields["trunk"]):
            async with _enabled(job, trunk):
                if _subport_in(trunk, job.fields["port"]):
                    await _send(job, "remove")


def _vlan(trunk: Value, fields: Json) -> list[OrderKey]:
    return [("segmentation id", trunk, fields["segmentation_id"])] if "segmentation_id" in fields else []


def _why_blocked(draft: Draft) -> str:
    """Return what keeps a subport from being added or removed: the trunk's state, or another use of port or VLAN."""
    id, port = draft.fields["trunk"], draft.fields["port"]
    trunk = draft.cloud_view.get(TRUNKS, id)
    if (locked := _why_locked(draft, trunk)) or draft.action == "delete":
        return locked
    if other := _trunk_with(draft, port):
        is_in_place = other["id"] == id and other["port_id"] != port
        return "" if is_in_place else f"its port is in {label(draft, 'trunk', other)} already"
    device = (draft.cloud_view.get(PORTS, port) or {}).get("device_id")
    if device and not (draft.is_released(("port", port)) or draft.is_deleted(device)):
        return f"its port is in use by {device}"
    for each in (trunk or {}).get("sub_ports", ()):
        if each["segmentation_id"] == draft.fields.get("segmentation_id") and not draft.is_released(*_vlan(id, each)):
            return f"port {each['port_id']} has VLAN {each['segmentation_id']} on that trunk"
    return ""


def _mtu_of(draft: Draft, port: Value) -> Value:
    return expected(draft, NETWORKS, expected(draft, PORTS, port).get("network")).get("mtu")


def _check_subport(draft: Draft) -> Iterator[Finding]:
    if draft.action == "create":
        trunk = expected(draft, TRUNKS, draft.fields["trunk"])
        own, limit = _mtu_of(draft, draft.fields["port"]), _mtu_of(draft, trunk.get("port") or trunk.get("port_id"))
        if isinstance(own, int) and isinstance(limit, int) and own > limit:
            yield Finding(f"its network's MTU of {own} is more than the {limit} of the trunk's own port", "port")


def _validate_subport(fields: Json) -> Iterator[Finding]:
    if fields["segmentation_type"] == "vlan" and "segmentation_id" not in fields:
        yield Finding("a subport on a VLAN needs a segmentation id", "segmentation_type")


SUBPORT = Kind(
    name="subport",
    fields={
        "trunk": Field(Change.REPLACE, refers="trunk", required=True),
        "port": reference("port", Change.REPLACE, required=True),
        # With `inherit`, Neutron takes both from the port's network.
        "segmentation_type": Field(
            Change.REPLACE,
            type=choice("vlan", "inherit"),
            same=lambda wanted, live: wanted == "inherit",
            required=True,
        ),
        "segmentation_id": Field(Change.REPLACE, type=integer(1, 4094)),
    },
    link=Link(
        ends=("trunk", "port"),
        parents={"trunk": TRUNKS},
        extract=_extract,
        signs=lambda fields, live: [_trunked(live["port_id"])],
        occupies=lambda live: _vlan(live["trunk_id"], live),
    ),
    create=_add,
    delete=_remove,
    holds=lambda fields: [_trunked(fields["port"]), ("port", fields["port"]), *_vlan(fields["trunk"], fields)],
    lock=lambda fields, live: fields["trunk"],
    validate=_validate_subport,
    check=_check_subport,
    blocked_reason=_why_blocked,
)
