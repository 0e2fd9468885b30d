"""The `image` kind. Its ownership mark is in its properties. Glance fetches its content, or trueup uploads it."""

import json
import math
import os
import uuid
from collections.abc import Iterator

from msgspec import structs

from trueup.kinds.collections import IMAGES
from trueup.kinds.common import (
    MAX_TEXT,
    METADATA,
    NAME,
    TAGS,
    TEXT,
    current,
    delete_from,
    flag,
    map_edits,
    merged_value,
    same_set,
    wait_for,
)
from trueup.kinds.metadata import entries_to_send
from trueup.model.cloud import Cloud, CloudError
from trueup.model.field_types import BOOLEAN, choice, integer, list_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, StepError
from trueup.model.marks import Mark, without_mark_properties
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.urls import without_secrets
from trueup.model.values import Json, Value

_FILLED = ("active", "deactivated")
_FAILED = ("killed", "deleted", "pending_delete")
_CORE = {"id", "status", "owner", "size", "virtual_size", "checksum", "created_at", "updated_at", "self", "file"}
_CORE |= {"schema", "stores", "locations", "direct_url", "os_hidden", "os_hash_algo", "os_hash_value"}
_CORE |= {"name", "disk_format", "container_format", "min_disk", "min_ram", "visibility", "protected", "tags"}
_USUAL_FORMATS = {
    "disk_format": ("aki", "ami", "ari", "iso", "ploop", "qcow2", "raw", "vdi", "vhd", "vhdx", "vmdk"),
    "container_format": ("aki", "ami", "ari", "bare", "compressed", "docker", "ova", "ovf"),
}
_SET_BY_CLIENTS = ("owner_specified.openstack.", "owner_specified.shade.")


def _is_reserved(name: str) -> bool:
    """Return whether the name is that of one of Glance's own attributes, which no property can have."""
    return name in _CORE or name.startswith("os_glance")


_FIELDS = {
    "name": NAME,
    "source": Field(Change.REPLACE, readable=False, is_path=True),  # a URL or a local file
    "id": Field(Change.REPLACE),
    "disk_format": Field(Change.REPLACE, required=True),
    "container_format": Field(Change.REPLACE, required=True),
    "min_disk": Field(default=0, type=integer(0)),
    "min_ram": Field(default=0, type=integer(0)),
    "visibility": Field(default="shared", type=choice("public", "private", "shared", "community")),
    "protected": flag(False),
    "hidden": flag(False, wire="os_hidden"),
    "tags": structs.replace(TAGS, type=list_of(TEXT), same=same_set),
    "properties": structs.replace(METADATA, fault=None),
    "web_download": Field(Change.AT_CREATION, type=BOOLEAN, readable=False, quiet=True),
    "verify_checksum": Field(Change.AT_CREATION, type=BOOLEAN, readable=False, quiet=True),
}
_NOT_IN_BODY = ("source", "properties", "web_download", "verify_checksum")


def _id(record: Record) -> str:
    """Return the id to create the image with. Glance never gives an id out twice, so no duplicate can arise."""
    return str(record.fields.get("id") or uuid.uuid5(uuid.NAMESPACE_OID, record.create_id))


def _properties(live: Json) -> Json:
    """Return the image's custom properties, which Glance shows among its own attributes."""
    return {name: live[name] for name in sorted(live) if not _is_reserved(name)}


def _obscured(live: Json, record: Record) -> Json:
    """Return the properties without the notes that upload clients add, unless the template has stated such a note.

    Glance can be set to convert what it imports, so an imported image's formats are those last applied.
    """
    ours = record.fields.get("properties", {}) | record.intended.get("properties", {})
    shown = _properties(without_mark_properties(live)).items()
    formats = ("disk_format", "container_format") if "os_glance_importing_to_stores" in live else ()
    properties = {name: value for name, value in shown if name in ours or not name.startswith(_SET_BY_CLIENTS)}
    return {"properties": properties} | {name: record.fields.get(name) for name in formats}


async def _create(job: Job) -> str:
    plain = {_FIELDS[name].wire or name: v for name, v in job.fields.items() if name not in _NOT_IN_BODY}
    body = job.fields.get("properties", {}) | plain | job.mark.properties | {"id": _id(job.record)}
    return str(job.cache(IMAGES, await job.cloud.call("image", "POST", IMAGES.path, body))["id"])


async def _find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    live = await cloud.get(IMAGES, _id(record))
    return [live] if live and mark.properties.items() <= live.items() else []


async def _offers_web_download(job: Job) -> bool:
    try:
        return "web-download" in (await job.cloud.call("image", "GET", "/info/import"))["import-methods"]["value"]
    except CloudError as error:
        if error.is_refusal:
            return False
        raise


def _may_glance_fetch(fields: Json) -> bool:
    """Return whether Glance may download the source itself. Only bytes that pass through us can be verified."""
    is_url = fields["source"].startswith(("http://", "https://"))
    return bool(is_url and fields.get("web_download", True) and not fields.get("verify_checksum"))


def _has_failed(live: Json) -> bool:
    """Return whether the image's import or upload has failed.

    A failed import goes back to `queued` and lists the stores that failed. Where Glance has a single store, that list
    is there but empty, and the sign is that the import's task has gone.
    """
    stores = live.get("os_glance_failed_import")
    has_import_ended = bool(stores) or (stores is not None and not live.get("os_glance_import_task"))
    return live["status"] in _FAILED or (live["status"] == "queued" and has_import_ended)


async def _start_import(job: Job, source: str) -> bool:
    """Ask Glance to download the source. Return False if it will not, as when its filter refuses the host or port."""
    if not _may_glance_fetch(job.fields) or not await _offers_web_download(job):
        return False
    request = {"method": {"name": "web-download", "uri": source}}
    try:
        await job.cloud.call("image", "POST", f"/images/{job.id}/import", request)
    except CloudError as error:
        if error.status != 400 or "filtering" not in error.reason:
            raise
        return False
    return True


async def _finish(job: Job) -> None:
    if not (source := job.fields.get("source")):
        return
    # An upload that was cut off stays `saving` until Glance notices, and is then queued again.
    live, digests = await wait_for(job, IMAGES, job.id, lambda live: live["status"] != "saving"), None
    if live["status"] == "queued" and not live.get("os_glance_import_task") and not await _start_import(job, source):
        job.save_private(is_uploaded=True)
        digests = await job.cloud.upload("image", f"/images/{job.id}/file", source)
    live = await wait_for(job, IMAGES, job.id, lambda live: live["status"] in _FILLED or _has_failed(live))
    if _has_failed(live):
        hint = "Check that the cloud can reach it, and its format."
        raise StepError(f"Glance could not import {without_secrets(source)}", hint=hint)
    if job.record.private.get("is_uploaded") and job.fields.get("verify_checksum", True):
        await _verify(job, live, digests or await job.cloud.digests(source))


async def _verify(job: Job, live: Json, digests: dict[str, str]) -> None:
    """Delete the new image and raise, unless Glance holds the bytes that were sent."""
    stored = {"md5": live.get("checksum"), live.get("os_hash_algo"): live.get("os_hash_value")}
    if not (shown := [name for name in digests if stored.get(name)]):
        hint = "Set verify_checksum to false, to accept the image unchecked."
        raise StepError("Glance shows no checksum to compare the upload with", hint=hint)
    if wrong := next((name for name in shown if stored[name] != digests[name]), None):
        if live.get("protected"):
            await _patch(job, {"protected": False}, [])
        await delete_from(IMAGES)(job)
        mismatch = f"the source's {wrong} checksum is {digests[wrong]}, Glance's {stored[wrong]}"
        hint = "The image was deleted. Another try uploads it again."
        raise StepError(f"the upload was corrupted: {mismatch}", hint=hint)


async def _patch(job: Job, added: Json, removed: list[str]) -> None:
    def path(name: str) -> str:
        return "/" + name.replace("~", "~0").replace("/", "~1")

    edits = [{"op": "add", "path": path(name), "value": value} for name, value in added.items()]
    edits += [{"op": "remove", "path": path(name)} for name in removed]
    if edits:
        job.cache(IMAGES, await job.cloud.call("image", "PATCH", f"/images/{job.id}", edits))


async def _update(job: Job) -> None:
    live = await current(job, IMAGES, job.id)
    have = _properties(without_mark_properties(live))
    added, removed = map_edits(job, "properties", have) if "properties" in job.changed else ({}, [])
    for name in job.changed - {"properties"}:
        added[_FIELDS[name].wire or name] = merged_value(job, _FIELDS, name, live.get(name))
    await _patch(job, added, removed)


async def _set_mark(job: Job, mark: Mark | None) -> None:
    if live := await job.fresh(IMAGES, job.id):
        stale = [] if mark else [name for name in job.mark.properties if name in live]
        await _patch(job, mark.properties if mark else {}, stale)


def image_facts(draft: Draft, image: Value) -> Json:
    """Return an image's live body if it exists, overlaid with the numbers that the template states for it."""
    planned = {name: value for name, value in draft.peer(image).items() if isinstance(value, int)}
    return (draft.cloud_view.get(IMAGES, image) or {}) | planned


def check_active(draft: Draft, field: str) -> Iterator[Finding]:
    """Report that the image which `field` names is not active. The stack's own is made active by its own step."""
    image = draft.cloud_view.get(IMAGES, draft.fields.get(field))
    if image and image["status"] != "active" and not draft.peer(image["id"]):
        yield Finding(f"image {image['name']} is {image['status']}, not active", field)


def volume_mappings(image: Json) -> list[Json]:
    """Return the block device mappings for volumes that an image carries, as that of a volume-backed server does."""
    try:
        listed = json.loads(image.get("block_device_mapping") or "[]")
        return [each for each in listed if each.get("snapshot_id") or each.get("destination_type") == "volume"]
    except (ValueError, TypeError, AttributeError):  # Anyone can write that property.
        return []


def smallest_disk(image: Json) -> int:
    """Return the size in GB of the smallest disk that can hold the image."""
    content = max(image.get("virtual_size") or 0, image.get("size") or 0)
    return int(max(image.get("min_disk") or 0, math.ceil(content / 2**30)))


def _check_create(draft: Draft) -> Iterator[Finding]:
    for name, usual in _USUAL_FORMATS.items():
        if isinstance(value := draft.fields[name], str) and value not in usual:
            hint = f"The apply fails there, unless this cloud adds it to: {', '.join(usual)}."
            yield Finding(f"by default, Glance has no {name.replace('_', ' ')} {value!r}", name, hint, "warning")
    source, outlook = draft.fields.get("source"), draft.outlook
    if isinstance(source, str) and os.path.isabs(source) and (os.path.isdir(source) or not os.path.exists(source)):
        if outlook.knows("local_file", "path") and not outlook.having("local_file", "path", source):
            yield Finding(f"there is no file {source}", "source", code="file")


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "create":
        yield from _check_create(draft)
    if draft.action == "delete" and draft.live.get("protected"):
        yield Finding("the image is protected", hint="Apply it with protection off first.")
    for name in entries_to_send(draft, "properties"):
        if _is_reserved(name):
            yield Finding(f"{name!r} is an attribute of Glance's own, and cannot be a property", "properties")
        elif len(name) > MAX_TEXT:
            yield Finding(f"the name of property {name[:40]!r} is longer than {MAX_TEXT} characters", "properties")


IMAGE = Kind(
    name="image",
    fields=_FIELDS,
    collection=IMAGES,
    create=_create,
    finish=_finish,
    update=_update,
    delete=delete_from(IMAGES),
    set_mark=_set_mark,
    find=_find,
    is_unused=lambda live: live["status"] == "queued",
    read=lambda live: {"properties": _properties(live)},
    present=lambda body, _: without_mark_properties(body),
    obscured=_obscured,
    has_create_failed=_has_failed,
    provides=lambda id, fields, peer: [("visibility of", id)],
    check=_check,
)
