"""The `volume` kind. Its ownership mark is in its metadata, and its snapshot before a delete is a Cinder backup."""

import json
from collections.abc import Iterable, Iterator

from msgspec import structs

from trueup.kinds import quotas
from trueup.kinds.collections import BACKUPS, SERVERS, SNAPSHOTS, VOLUMES
from trueup.kinds.common import (
    METADATA,
    NAME,
    check_zone,
    current,
    flag,
    needs_version,
    setting,
    stated,
    unless_gone,
)
from trueup.kinds.image.image import check_active, image_facts, smallest_disk
from trueup.kinds.metadata import check_keys, entries_to_send
from trueup.kinds.volume import backups
from trueup.kinds.volume.cinder import (
    IN_TRANSFER,
    OPERATOR_HINT,
    READY,
    fail,
    has_failed,
    holders,
    send_delete,
    wait_ready,
    wait_unreserved,
)
from trueup.kinds.volume.metadata import obscured, set_metadata, update_metadata, user_metadata
from trueup.kinds.volume.snapshots import check_snapshots, kept_reason
from trueup.model.cloud import Cloud, CloudError
from trueup.model.field_types import integer, map_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, StepError, Usage
from trueup.model.marks import (
    MARK_PROPERTY,
    ORIGIN_PROPERTIES,
    Mark,
    marked_text,
    origin_properties,
    without_mark_properties,
)
from trueup.model.objects import Change, Removal
from trueup.model.records import Record
from trueup.model.values import Json, Value

_STRIPPED = structs.replace(NAME, same=lambda wanted, live: (wanted or "").strip() == (live or "").strip())
"""A name or a description. Cinder strips white space from both ends."""


def _forbid_shrinking(wanted: Value, applied: Value) -> str:
    return f"a volume cannot shrink from {applied} GB to {wanted} GB" if wanted < applied else ""


def _source(wire: str, refers: str) -> Field:
    """Return a field that names what the volume is made from."""
    return Field(Change.REPLACE, wire=wire, refers=refers, readable=False)


_FIELDS = {
    "name": _STRIPPED,
    "description": _STRIPPED,
    "size": Field(
        type=integer(),
        same=lambda wanted, live: live >= wanted,
        fault=lambda size: "" if size > 0 else "must be a whole number of GB, at least 1",
        forbids=_forbid_shrinking,
    ),
    "type": Field(wire="volume_type", refers="volume_type"),
    "zone": Field(Change.REPLACE, wire="availability_zone"),
    "near_zone": Field(Change.AT_CREATION, readable=False, quiet=True),  # its server's; see `_zone_of_server`
    "image": _source("imageRef", "image"),
    "snapshot": _source("snapshot_id", "snapshot"),
    "source_volume": _source("source_volid", "volume"),
    "backup": _source("backup_id", "backup"),
    "metadata": METADATA,
    "read_only": flag(False),
    "scheduler_hints": Field(Change.AT_CREATION, type=map_of(), readable=False),
    "migration_policy": setting("on-demand"),
    "online_resize": setting(True),
}
VOLUME_SOURCES = ("image", "snapshot", "source_volume", "backup")
_NOT_IN_BODY = ("near_zone", "read_only", "scheduler_hints", "migration_policy", "online_resize")


def is_blank(fields: Json) -> bool:
    """Return whether these are the fields of one of the stack's volumes that was made empty."""
    return bool(fields) and fields.keys().isdisjoint(VOLUME_SOURCES)


def _is_read_only(live: Json) -> bool:
    return str((live.get("metadata") or {}).get("readonly")).lower() == "true"


def _present(body: Json, private: Json) -> Json:
    cleaned = [name for name in ("metadata", "volume_image_metadata") if body.get(name)]
    if backups.interim_mark(body):
        body = body | {"description": marked_text(body["description"], None)}
    return body | {name: without_mark_properties(body[name]) for name in cleaned}


async def _act(job: Job, action: str, **arguments: Value) -> None:
    await job.cloud.call("volume", "POST", f"/volumes/{job.id}/action", {action: arguments})


async def _zone_of_server(job: Job) -> str:
    """Return the zone of an inline volume's server, if the volume is to be tried there, or "".

    Some clouds attach a volume only within its zone. A volume from a snapshot can be made only where the snapshot is.
    """
    zone: str = job.fields.get("near_zone", "").split(":")[0]
    if not zone or job.fields.keys() & {"zone", "snapshot"}:
        return ""
    zones = (await job.cloud.call("volume", "GET", "/os-availability-zone"))["availabilityZoneInfo"]
    return zone if any(each["zoneName"] == zone for each in zones) else ""


async def _create(job: Job) -> str:
    fields = job.fields
    body = {_FIELDS[name].wire or name: value for name, value in fields.items() if name not in _NOT_IN_BODY}
    body["metadata"] = fields.get("metadata", {}) | job.mark.properties
    if "backup" in fields:
        body |= await backups.begin_restore(job)
    hints = stated(**{"OS-SCH-HNT:scheduler_hints": fields.get("scheduler_hints")})

    async def send(**placement: str) -> str:
        reply = await job.cloud.call("volume", "POST", VOLUMES.path, {"volume": body | placement} | hints)
        return str(reply["volume"]["id"])

    if zone := await _zone_of_server(job):
        try:
            return await send(availability_zone=zone)
        except CloudError as error:
            if error.status != 400 or "zone" not in error.reason:  # Its type or its image may be bound to another zone.
                raise
    return await send()


async def _find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    query = {"metadata": json.dumps({MARK_PROPERTY: str(mark)})}
    return await cloud.find(VOLUMES, {} if "backup" in record.fields else query)  # No filter matches a description.


def _among(keys: Iterable[str], live: Json) -> list[str]:
    return [key for key in keys if key in live["metadata"]]


async def _finish(job: Job) -> None:
    live = await wait_ready(job, job.id)
    if live["metadata"].get(MARK_PROPERTY) != str(job.mark):  # A restore brings back the backup's metadata.
        await set_metadata(job, job.fields.get("metadata", {}) | job.mark.properties, _among(ORIGIN_PROPERTIES, live))
        await job.fresh(VOLUMES, job.id)
    if "backup" in job.fields:
        await backups.end_restore(job, live)
    if job.fields.get("read_only") and not _is_read_only(live):
        await _act(job, "os-update_readonly_flag", readonly=True)
        await job.fresh(VOLUMES, job.id)


async def _retype(job: Job, wanted: str) -> None:
    policy = job.fields.get("migration_policy", "on-demand")
    await _act(job, "os-retype", new_type=wanted, migration_policy=policy)
    live = await wait_ready(job, job.id)
    if live["volume_type"] != wanted:
        message = f"Cinder could not change the type to {wanted}, and gives no reason. The volume is unharmed"
        hint = 'If that type is on another back end, the volume must move, which the policy "on-demand" allows.'
        raise StepError(message, hint=hint if policy == "never" else "")


async def _update(job: Job) -> None:
    fields, changed = job.fields, job.changed
    live = job.cached(VOLUMES, job.id)
    if not (changed == {"size"} and live and live["status"] in READY):  # Cinder refuses an extend that is out of date.
        live = await (wait_ready(job, job.id) if changed & {"size", "type"} else current(job, VOLUMES, job.id))
    if texts := {name: fields[name] for name in changed & {"name", "description"}}:
        await job.cloud.call("volume", "PUT", f"/volumes/{job.id}", {"volume": texts})
    if "metadata" in changed:
        await update_metadata(job, live)
    if "read_only" in changed:
        await _act(job, "os-update_readonly_flag", readonly=fields["read_only"])
    if "type" in changed and live["volume_type"] != fields["type"]:
        await _retype(job, fields["type"])
    if "size" in changed and live["size"] < fields["size"]:
        job.cache(VOLUMES, live | {"status": "extending"})  # So that a retry reads the volume first.
        await _act(job, "os-extend", new_size=fields["size"])
        if (live := await wait_ready(job, job.id))["size"] < fields["size"]:  # The scheduler found no room.
            await fail(job, live, "was not extended")
    elif changed - {"size", "type"}:
        await job.fresh(VOLUMES, job.id)


def _is_deletable(live: Json) -> bool:
    return live["status"] in (*READY, "deleting") or has_failed(live)


async def _delete(job: Job) -> None:
    live = job.cached(VOLUMES, job.id)
    if not live or live["status"] != "available":
        live = await wait_unreserved(job, job.id, _is_deletable)
    if live and live["status"] not in ("deleting", "error_deleting"):
        job.cache(VOLUMES, live | {"status": "deleting"})  # So that a retry reads the volume first.
        await send_delete(job, "volume", f"/volumes/{job.id}", job.id, lambda volume: volume["status"] == "deleting")
    live = await job.wait(
        VOLUMES, job.id, lambda live: live is None or live["status"] in ("error_deleting", "available")
    )
    if live and live["status"] == "available":
        hint = "Look for volumes or images that were cloned from it, or ask the cloud's operator what holds it."
        raise StepError(f"Cinder kept volume {job.id}, as it does when the storage reports a volume as busy", hint=hint)
    if live:
        await fail(job, live)


async def _set_mark(job: Job, mark: Mark | None) -> None:
    if live := await job.fresh(VOLUMES, job.id):
        stale = _among(ORIGIN_PROPERTIES if mark else job.mark.properties, live)
        with unless_gone():
            await set_metadata(job, mark.properties if mark else {}, stale)
            if backups.interim_mark(live):
                texts = {"description": marked_text(live["description"], mark)}
                await job.cloud.call("volume", "PUT", f"/volumes/{job.id}", {"volume": texts})


async def _set_origin(job: Job) -> None:
    with unless_gone():
        await set_metadata(job, origin_properties(job.stack.name, job.record.key), [])


def _validate(fields: Json) -> Iterator[Finding]:
    sources = [name for name in VOLUME_SOURCES if name in fields]
    if len(sources) > 1:
        yield Finding(f"a volume has one source, not {' and '.join(sources)}", sources[1])
    if "size" not in fields and sources in ([], ["image"]):
        yield Finding("a volume needs a size, unless it copies a snapshot, a backup or another volume")


def _blocked_reason(draft: Draft) -> str:
    status = draft.live.get("status", "")
    must_be_ready = draft.action == "delete" or draft.changed & {"size", "type", "read_only"}
    if status == "awaiting-transfer" and must_be_ready:
        return f"it is {IN_TRANSFER}"
    if status == "reserved" and must_be_ready:
        reply = draft.cloud_view.read("volume", "/attachments", volume_id=draft.live["id"]) or {}
        for each in reply.get("attachments", []):
            server = draft.cloud_view.get(SERVERS, each["instance"])
            stays = not draft.is_deleted(each["instance"]) and not draft.is_released(("volume", draft.live["id"]))
            if server and server["status"].startswith("SHELVED") and stays:
                return f"it is reserved for server {server['name']}, which is shelved"
    if draft.action == "update" and "read_only" in draft.changed:
        for holder in holders(draft.live):
            if not draft.is_released(("attachment", holder, draft.live["id"])):
                return (
                    f"it is attached to server {holder}, and only a detached volume can be made read-only or writable"
                )
    return ""


def _smallest_size(draft: Draft) -> tuple[int, str]:
    """Return the least size in GB that a new volume can have, and a word for what demands that size."""
    fields, cloud_view = draft.fields, draft.cloud_view
    if image := image_facts(draft, fields.get("image")):
        return smallest_disk(image), "image"
    copied = {"snapshot": SNAPSHOTS, "source_volume": VOLUMES, "backup": BACKUPS}
    sources = [cloud_view.get(collection, fields[name]) or {} for name, collection in copied.items() if name in fields]
    sizes = [(source or draft.peer(fields.get("source_volume"))).get("size") for source in sources]
    return max((size for size in sizes if isinstance(size, int)), default=0), "source"


def _check_values(draft: Draft) -> Iterator[Finding]:
    yield from check_keys(draft, "Cinder", " -_:./")
    sent, applied = entries_to_send(draft, "metadata"), draft.applied.get("metadata", {})
    if "readonly" in sent and _is_read_only({"metadata": sent}) != _is_read_only({"metadata": applied}):
        message = "the metadata key 'readonly' is only text, and does not make a volume read-only or writable"
        yield Finding(message, "metadata", severity="warning")
    if "size" in draft.changed and isinstance(size := draft.fields.get("size"), int):
        limit, _ = quotas.limits(draft.cloud_view, "volume").get("per_volume_gigabytes", (size, 0))
        if size > limit:
            yield Finding(f"{size} GB is more than the quota of {limit} GB for one volume", "size", code="quota")


def _check_delete(draft: Draft) -> Iterator[Finding]:
    live = draft.live
    yield from check_snapshots(draft)
    for server in holders(live):
        if not draft.is_deleted(server) and not draft.is_released(("attachment", server, live["id"])):
            yield Finding(f"it is attached to server {server}, and not by this stack", hint="Detach it first.")
    if draft.on_remove is Removal.SNAPSHOT:
        yield from backups.check_backup_service(draft)


def _check(draft: Draft) -> Iterator[Finding]:
    size, status = draft.fields.get("size"), draft.live.get("status", "")
    is_stuck = status == "error_deleting" or (status.startswith("error") and draft.changed & {"size", "type"})
    if is_stuck:  # Its own step will fail, and that is no reason to hold up the rest.
        yield Finding(f"it is in status {status}", hint=OPERATOR_HINT, severity="warning")
    yield from _check_values(draft)
    if draft.action == "delete":
        yield from _check_delete(draft)
    elif draft.action == "create":
        yield from check_active(draft, "image")
        yield from check_zone(draft, "volume")
        smallest, what = _smallest_size(draft)
        if isinstance(size, int) and size < smallest:
            yield Finding(f"{size} GB is too small for its {what}, which needs {smallest} GB", "size")
        if "backup" in draft.fields:
            yield from backups.check_restore(draft)
    elif "size" in draft.changed and holders(draft.live):
        if draft.fields.get("online_resize") is False:
            hint = "Allow online resizing, or detach the volume first."
            yield Finding("it is attached, and the template forbids extending it online", "size", hint)
        yield from needs_version(draft, "volume", (3, 42), "extending an attached volume", "size")


def _is_unused(live: Json) -> bool:
    is_restored = "src_backup_id" in live["metadata"] and not backups.interim_mark(live)
    return live["status"] not in ("in-use", "reserved", "attaching") and not holders(live) and not is_restored


def _usage(fields: Json) -> Usage:
    size = fields["size"] if isinstance(fields.get("size"), int) else 0
    suffixes = ["", f"_{fields['type']}"] if isinstance(fields.get("type"), str) else [""]
    return {("volume", name + end): n for end in suffixes for name, n in [("volumes", 1), ("gigabytes", size)]}


VOLUME = Kind(
    name="volume",
    fields=_FIELDS,
    collection=VOLUMES,
    create=_create,
    finish=_finish,
    update=_update,
    delete=_delete,
    snapshot=backups.back_up,
    set_mark=_set_mark,
    set_origin=_set_origin,
    find=_find,
    read=lambda live: {"metadata": user_metadata(live), "read_only": _is_read_only(live)},
    present=_present,
    obscured=obscured,
    data=lambda live: f"everything on this {live['size']} GB volume",
    irreplaceable=True,
    kept_reason=kept_reason,
    has_create_failed=lambda live: live["status"] == "error" and not holders(live),
    is_deleting=lambda live: live["status"] == "deleting",
    is_unused=_is_unused,
    inlinable=True,
    lock=lambda fields, live: next(iter(holders(live)), None) if live else fields.get("backup"),
    users=holders,
    requires=lambda fields, peer: [("volume type", fields["type"])] if "type" in fields else [],
    usage=_usage,
    validate=_validate,
    blocked_reason=_blocked_reason,
    check=_check,
    status_warning=lambda live: f"is in status {live['status']}" if has_failed(live) else "",
)
