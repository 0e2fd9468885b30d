"""The `attachment` kind: the link that attaches a volume to a server, however the template spells it."""

import re
from collections.abc import Iterator

from trueup.kinds.collections import SERVERS, VOLUME_TYPES, VOLUMES
from trueup.kinds.common import current, existing, needs_version, stated
from trueup.kinds.compute.nova import (
    FLAG_HINT,
    FLAG_STAYS,
    IN_USE_HINT,
    fail,
    is_building,
    is_stable,
    listed_volumes,
    refusal_reason,
    set_delete_flag,
    unfinished_rebuild,
    wait_until_stable,
)
from trueup.kinds.volume.cinder import IN_TRANSFER, READY, has_failed, holders, send_delete, wait_for_nova, wait_ready
from trueup.model.cloud import CloudError
from trueup.model.cloud_view import CloudView
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link, Peer, StepError
from trueup.model.objects import Change
from trueup.model.records import CAVEAT, Record
from trueup.model.values import Json

_DEVICE = re.compile(r"((/dev/)?[a-z]+[0-9]*)?")
_AT_BOOT = Field(Change.AT_CREATION, readable=False)
_FLAG_REFUSED = (
    "the cloud's policy does not let you set delete_on_termination, so the volume stays if someone deletes the server "
    "outside trueup"
)
_ALSO_ALLOWED_IN = ("VERIFY_RESIZE", "PAUSED", "SHELVED", "SHELVED_OFFLOADED")


def _extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    server, volume = cloud_view.get(SERVERS, fields["server"]), cloud_view.get(VOLUMES, fields["volume"]) or {}
    if not server or not (entry := listed_volumes(server).get(fields["volume"])):
        return None
    devices = {each["server_id"]: each["device"] for each in volume.get("attachments", [])}
    return entry | {"server_id": server["id"], "device": devices.get(server["id"])}


def _pending(fields: Json, cloud_view: CloudView) -> Json | None:
    is_coming = is_building(cloud_view.get(SERVERS, fields["server"])) and cloud_view.get(VOLUMES, fields["volume"])
    return {"id": fields["volume"], "server_id": fields["server"], "device": None} if is_coming else None


def _holder(fields: Json, cloud_view: CloudView) -> str:
    volume = cloud_view.get(VOLUMES, fields["volume"]) or {}
    return "" if volume.get("multiattach") else next((s for s in holders(volume) if s != fields["server"]), "")


def _may_share(fields: Json, peer: Peer, cloud_view: CloudView) -> bool:
    """Return whether the volume is multiattach or, if it does not exist yet, whether its type may be."""
    if volume := cloud_view.get(VOLUMES, fields["volume"]):
        return bool(volume.get("multiattach"))
    if (name := peer(fields["volume"]).get("type")) is None:
        return False
    # Older clouds hide a type's extra specs from members.
    specs = [each.get("extra_specs") for each in cloud_view.list(VOLUME_TYPES) or [] if each["name"] == name]
    return all(each is None or "True" in each.get("multiattach", "") for each in specs)


async def _wait_until_unlisted(job: Job, server_id: str, volume_id: str) -> None:
    def is_unlisted(server: Json | None) -> bool:
        return server is None or volume_id not in listed_volumes(server)

    await job.wait(SERVERS, server_id, is_unlisted, f"still lists volume {volume_id}", is_brief=True)


async def detach(job: Job, server_id: str, volume_id: str) -> None:
    """Detach a volume from a server if it is attached there, and wait until both show that."""

    def is_steady(volume: Json) -> bool:
        return volume["status"] in (*READY, "reserved") or has_failed(volume)

    def is_leaving(volume: Json) -> bool:
        return volume["status"] == "detaching" or server_id not in holders(volume)

    server = None if job.is_bundled else await job.wait(SERVERS, server_id, lambda s: s is None or is_stable(s))
    if server and volume_id in listed_volumes(server):
        volume = await wait_for_nova(job, volume_id, is_steady)
        if volume is None or volume["status"] != "available":
            path = f"/servers/{server_id}/os-volume_attachments/{volume_id}"
            await send_delete(job, "compute", path, volume_id, is_leaving)
        volume = await wait_for_nova(job, volume_id, is_steady)
        if volume and server_id in holders(volume):
            await fail(job, server, "the server did not let go of the volume", "detach_volume", IN_USE_HINT)
        await _wait_until_unlisted(job, server_id, volume_id)
    else:
        pending = f"Nova has yet to free it from server {server_id}"
        await wait_for_nova(job, volume_id, lambda each: is_steady(each) and server_id not in holders(each), pending)


async def _attach(job: Job, server: Json, volume_id: str) -> None:
    volume = await wait_ready(job, volume_id)
    if job.is_forced and not volume.get("multiattach"):
        for other in holders(volume):
            await detach(job, other, volume_id)
    path, device = f"/servers/{server['id']}/os-volume_attachments", job.fields.get("device")
    # This call could set delete_on_termination, but then policy might never let the user clear it.
    body = stated(volumeId=volume_id, tag=job.fields.get("tag"))
    if device:
        try:
            named = body | {"device": "/dev/" + device.removeprefix("/dev/")}
            await job.cloud.call("compute", "POST", path, {"volumeAttachment": named})
            return
        except CloudError as error:
            if error.status != 409:  # The hypervisor may have given that name to another disk.
                raise
    await job.cloud.call("compute", "POST", path, {"volumeAttachment": body})


async def _create(job: Job) -> str:
    server_id, volume_id = job.fields["server"], job.fields["volume"]
    server = (job.is_bundled and job.cached(SERVERS, server_id)) or await wait_until_stable(job, server_id)
    is_listed = volume_id in listed_volumes(server)
    if not is_listed:
        await _attach(job, server, volume_id)
    if not server["status"].startswith("SHELVED"):
        volume = await wait_for_nova(job, volume_id, lambda each: each["status"] in READY or has_failed(each))
        if server_id not in holders(existing(VOLUMES, volume_id, volume)):
            await _wait_until_unlisted(job, server_id, volume_id)
            await fail(job, server, "the volume could not be attached", "attach_volume")
    if not is_listed:
        server = await current(job, SERVERS, server_id)
    await _ensure_delete_flag(job, server)
    return str(volume_id)


async def _ensure_delete_flag(job: Job, server: Json) -> None:
    """Set `delete_on_termination` as the template has it. Raise StepError if the volume is not attached."""
    wanted, volume_id = job.fields.get("delete_on_termination"), job.fields["volume"]
    if (entry := listed_volumes(server).get(volume_id)) is None:
        raise StepError(f"volume {volume_id} is not attached to server {server['id']}")
    caveat = ""
    if wanted is not None and bool(entry.get("delete_on_termination")) != wanted:
        if await set_delete_flag(job, server["id"], volume_id, wanted):
            await job.fresh(SERVERS, server["id"])
        elif not wanted:
            raise StepError(FLAG_STAYS.format(volume_id), hint=FLAG_HINT, code="forbidden")
        elif await set_delete_flag(job, server["id"], volume_id, False):  # Policy would refuse this call too.
            raise StepError("Nova refused to set delete_on_termination, with status 403", code="forbidden")
        else:
            caveat = _FLAG_REFUSED
    if caveat != job.record.private.get(CAVEAT, ""):
        job.save_private(**{CAVEAT: caveat})


def _obscured(live: Json, record: Record) -> Json:
    """Return `delete_on_termination` as on, if the cloud's policy has refused to set it."""
    is_waived = record.private.get(CAVEAT) and not live.get("delete_on_termination")
    return {"delete_on_termination": True} if is_waived else {}


async def _update(job: Job) -> None:
    await _ensure_delete_flag(job, await wait_until_stable(job, job.fields["server"]))


def _blocked_reason(draft: Draft) -> str:
    volume = draft.cloud_view.get(VOLUMES, draft.fields["volume"])
    if draft.action == "update" or (draft.action == "delete" and draft.is_bundled):
        return ""
    if volume and has_failed(volume):
        return f"volume {volume['name'] or volume['id']} is in status {volume['status']}"
    if volume and volume["status"] == "awaiting-transfer":
        return f"volume {volume['name'] or volume['id']} is {IN_TRANSFER}"
    what = "attach a volume" if draft.action == "create" else "detach a volume"
    server = draft.fields["server"]
    tolerated = _ALSO_ALLOWED_IN + unfinished_rebuild(draft, server)
    return refusal_reason(draft.cloud_view.get(SERVERS, server), what, tolerated)


def _check(draft: Draft) -> Iterator[Finding]:
    fields = draft.fields
    if "delete_on_termination" in draft.changed and (draft.action == "update" or fields["delete_on_termination"]):
        yield from needs_version(draft, "compute", (2, 85), "setting delete_on_termination", "delete_on_termination")
    if draft.action == "create" and not draft.is_bundled and isinstance(index := fields.get("boot_index"), int):
        if index > 0:
            yield Finding("a boot index applies only when a server is created", "boot_index", severity="note")
    if draft.action == "create" and not draft.is_bundled:
        if isinstance(device := fields.get("device"), str) and not _DEVICE.fullmatch(device):
            hint = "Nova attaches a disk, and the guest mounts it."
            yield Finding(f"{device!r} is not the name of a device, such as /dev/vdb", "device", hint)
        for name in ("device_type", "disk_bus"):
            if isinstance(fields.get(name), str) and fields[name] != "disk":
                message = f"its {name.replace('_', ' ')} applies only when a server is created"
                hint = "Until the server is replaced, Nova attaches the volume as a plain disk on the usual bus."
                yield Finding(message, name, hint, "note")
    if draft.action == "delete" and not draft.is_bundled:
        if draft.peer(fields["server"]).get("root_volume") == fields["volume"]:
            yield Finding("a server's root volume cannot be detached")


ATTACHMENT = Kind(
    name="attachment",
    fields={
        "server": Field(Change.REPLACE, refers="server", required=True),
        "volume": Field(Change.REPLACE, refers="volume", required=True),
        "delete_on_termination": Field(default=False),
        "device": Field(Change.AT_CREATION, readable=False, quiet=True),  # The hypervisor has the last word.
        "tag": _AT_BOOT,
        "boot_index": _AT_BOOT,
        "disk_bus": _AT_BOOT,
        "device_type": _AT_BOOT,
    },
    link=Link(
        ends=("server", "volume"),
        parents={"server": SERVERS, "volume": VOLUMES},
        extract=_extract,
        holder=_holder,
        signs=lambda fields, live: [("volume on", fields["server"], fields["volume"])],
        bundled_into="server",
        bundling="always",
        pending=_pending,
        rests_on={"volume": "read_only"},
    ),
    create=_create,
    update=_update,
    obscured=_obscured,
    delete=lambda job: detach(job, job.fields["server"], job.fields["volume"]),
    holds=lambda fields: [("volume", fields["volume"])],
    may_share=_may_share,
    lock=lambda fields, live: fields["server"],
    blocked_reason=_blocked_reason,
    check=_check,
)
