"""The `nic` kind: the link that plugs a port into a server, however the template spells it."""

from trueup.kinds.collections import PORTS, SERVERS
from trueup.kinds.common import current, delete_path, stated
from trueup.kinds.compute.nova import (
    IN_USE_HINT,
    fail,
    is_building,
    is_stable,
    last_logged,
    refusal_reason,
    unfinished_rebuild,
    unfinished_resize,
    wait_until_stable,
)
from trueup.kinds.network.port_checks import check_boot
from trueup.model.cloud_view import CloudView
from trueup.model.fields import Field
from trueup.model.kind import Draft, Job, Kind, Link
from trueup.model.objects import Change
from trueup.model.values import Json


def _extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    port = cloud_view.get(PORTS, fields["port"])
    return port if port and port["device_id"] == fields["server"] else None


def _pending(fields: Json, cloud_view: CloudView) -> Json | None:
    return cloud_view.get(PORTS, fields["port"]) if is_building(cloud_view.get(SERVERS, fields["server"])) else None


def _holder(fields: Json, cloud_view: CloudView) -> str:
    device = (cloud_view.get(PORTS, fields["port"]) or {}).get("device_id") or ""
    return "" if device == fields["server"] else device


async def unplug(job: Job, server_id: str, port_id: str) -> None:
    """Detach a port from a server if it is attached there, and wait until the port is free."""

    def is_free(port: Json | None) -> bool:
        return port is None or port["device_id"] != server_id

    async def check_log(port: Json) -> None:
        has_failed = (await last_logged(job, server_id, "detach_interface")).get("message") == "Error"
        if has_failed and not is_free(await job.fresh(PORTS, port_id)):
            await fail(job, {"id": server_id}, "the server did not let go of the port", "detach_interface", IN_USE_HINT)

    if not is_free(await job.fresh(PORTS, port_id)):
        await job.wait(SERVERS, server_id, lambda server: server is None or is_stable(server))
        await delete_path(job.cloud, "compute", f"/servers/{server_id}/os-interface/{port_id}")
        await job.wait(PORTS, port_id, is_free, "the server has yet to let go of it", is_brief=True, inspect=check_log)
    await job.fresh(SERVERS, server_id)


async def _delete(job: Job) -> None:
    if job.is_bundled:  # Nova releases a server's ports before the server is gone.
        return
    if job.record.intent == "create":
        await job.wait(SERVERS, job.fields["server"], lambda server: not is_building(server))
    await unplug(job, job.fields["server"], job.fields["port"])


async def _create(job: Job) -> str:
    server_id, port_id = job.fields["server"], job.fields["port"]
    holder = (await current(job, PORTS, port_id))["device_id"]
    if holder != server_id:
        if holder and job.is_forced:
            await unplug(job, holder, port_id)
        await wait_until_stable(job, server_id)
        body = {"interfaceAttachment": stated(port_id=port_id, tag=job.fields.get("tag"))}
        await job.cloud.call("compute", "POST", f"/servers/{server_id}/os-interface", body)
        await job.fresh(PORTS, port_id)
        await job.fresh(SERVERS, server_id)
    return str(port_id)


def _blocked_reason(draft: Draft) -> str:
    if draft.is_bundled:
        return ""
    server = draft.fields["server"]
    tolerated = unfinished_resize(draft, server) + unfinished_rebuild(draft, server)
    # A port is plugged in after the server's own step, so the power state that the plan leaves it in counts.
    power = draft.outlook.of(server).get("power") if draft.action == "create" else None
    if power not in (None, "shelved"):
        tolerated += ("SHELVED", "SHELVED_OFFLOADED")
    reason = refusal_reason(draft.cloud_view.get(SERVERS, server), "plug or unplug a port", ("PAUSED", *tolerated))
    if power == "shelved" and not reason:
        return "this plan shelves the server, and Nova will then plug no port into it. Shelve it in a later apply"
    return reason


NIC = Kind(
    name="nic",
    fields={
        "server": Field(Change.REPLACE, refers="server", required=True),
        "port": Field(Change.REPLACE, refers="port", required=True),
        "tag": Field(Change.AT_CREATION, readable=False),
    },
    link=Link(
        ends=("server", "port"),
        parents={"port": PORTS},
        extract=_extract,
        holder=_holder,
        signs=lambda fields, live: [("MAC on", fields["server"], live["mac_address"])],
        bundled_into="server",
        pending=_pending,
    ),
    create=_create,
    delete=_delete,
    holds=lambda fields: [("port", fields["port"])],
    provides=lambda id, fields, peer: [("NIC of", fields["server"])],
    requires=lambda fields, peer: [("trunk on", fields["port"])],  # Few drivers give a trunk to a port that is in use.
    lock=lambda fields, live: fields["server"],
    check=check_boot,
    blocked_reason=_blocked_reason,
)
