"""The `storage_container` kind.

A container's id is its name, and Swift takes the PUT of one that exists as an update. So the PUT carries nothing but
the mark, under a key that no other create has, and the settings follow once the container is known to be new.
"""

import asyncio
import re
from collections.abc import Iterator
from urllib.parse import quote

from trueup.kinds.common import current, delete_path, flag, setting, stated, unless_gone
from trueup.kinds.object_store import headers
from trueup.kinds.object_store.collections import (
    CONTAINER_HEADERS,
    CONTAINERS,
    MARK,
    NEWEST,
    OURS,
    SWIFT,
    URL_KEYS,
    metadata_in,
    object_path,
)
from trueup.kinds.object_store.headers import as_headers, header
from trueup.model.cloud import BARE_LIST, Cloud
from trueup.model.field_types import STRING
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, StepError
from trueup.model.marks import Mark, origin_properties
from trueup.model.objects import Change, ObjectId
from trueup.model.records import Record
from trueup.model.values import Json, Value

_REFERRER = re.compile(r"^\.r(?:ef|eferr?er)?\s*:\s*(-?)\s*(?:\*\s*(?=.))?")
_COPYING = ("versions_location", "history_location", "sync_to")
"""The fields that make a write or a delete reach another container."""
_PURGED_AT_ONCE = 1000
_KEPT = "It is deleted only if it is empty. Empty it first, or set PurgeOnDelete."


def _acl_entries(text: Value) -> list[str]:
    """Return the entries of an access list as Swift spells them."""
    return [_REFERRER.sub(r".r:\1", each.strip()) for each in str(text or "").split(",") if each.strip()]


def _name_fault(name: str) -> str:
    return "is empty, or has a slash or a null character" if not name or re.search("[/\0]", name) else ""


async def _post(job: Job, id: str, changes: Json) -> None:
    if changes:
        await job.cloud.request(SWIFT, "POST", CONTAINERS.item_path(id), headers=changes)


def _mark_headers(mark: Mark | None) -> Json:
    return as_headers("container", {f"{MARK}-{mark.create_id}": str(mark)} if mark else {})


async def _create(job: Job) -> str:
    name: str = job.fields["name"]
    own, live = _mark_headers(job.mark), await job.cloud.get(CONTAINERS, name)
    may_be_ours = True
    if live is None:
        job.save_private(name=name)
        placement = stated(
            x_storage_policy=job.fields.get("storage_policy"), x_object_storage_class=job.fields.get("storage_class")
        )
        request = own | {headers.stored_key(key): value for key, value in placement.items()}
        reply = await job.cloud.request(SWIFT, "PUT", CONTAINERS.item_path(name), headers=request)
        if reply.status == 201:
            return name
        live = await current(job, CONTAINERS, name)
        # After a repeated PUT, only the container itself can tell whether the first one made it.
        is_blank = live["is_empty"] and not (live["metadata"] or any(live[field] for field in CONTAINER_HEADERS))
        may_be_ours = (reply.is_repeated or job.record.resent) and is_blank
    if may_be_ours and live["marks"] == [str(job.mark)]:
        return name
    if str(job.mark) in live["marks"]:
        await _post(job, name, dict.fromkeys(own, ""))
    raise headers.name_was_taken("container", name)


async def _find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    live = await cloud.get(CONTAINERS, record.private.get("name", ""))
    return [live] if live and live["marks"] == [str(mark)] else []


async def _configure(job: Job, names: frozenset[str]) -> None:
    """Give these fields their values. Swift has one way of versioning at a time, so what is turned off goes first."""
    live = await current(job, CONTAINERS, job.id)
    differing = {name: job.fields[name] for name in names if name in live and job.fields[name] != live[name]}
    changes = {CONTAINER_HEADERS[name]: value for name, value in differing.items() if name in CONTAINER_HEADERS}
    if "metadata" in names:
        wanted = dict.fromkeys(live["metadata"], "") | headers.wanted_metadata(job, live)
        changes |= as_headers("container", {k: v for k, v in wanted.items() if v != live["metadata"].get(k)})
    if differing.get("versioning") is False:
        await _post(job, job.id, {"x-versions-enabled": "false"})
    await _post(job, job.id, changes)
    if differing.get("versioning"):
        await _post(job, job.id, {"x-versions-enabled": "true"})
    if changes or "versioning" in differing:
        await job.fresh(CONTAINERS, job.id)


async def _set_mark(job: Job, mark: Mark | None) -> None:
    if live := await job.fresh(CONTAINERS, job.id):
        old = {key: "" for key in metadata_in(live["headers"], "container") if key.startswith(OURS if mark else MARK)}
        await _post(job, job.id, as_headers("container", old) | _mark_headers(mark))
        await job.fresh(CONTAINERS, job.id)


async def _set_origin(job: Job) -> None:
    origin = origin_properties(job.stack.name, job.record.key)
    with unless_gone():
        await _post(
            job, job.id, as_headers("container", {headers.stored_key(k): quote(v)[:255] for k, v in origin.items()})
        )


async def _purge(job: Job, live: Json) -> None:
    """Delete every object and every version, once no delete can reach another container."""
    await _post(job, job.id, {CONTAINER_HEADERS[name]: "" for name in _COPYING if live[name]})
    path = f"{CONTAINERS.item_path(job.id)}?versions&limit={_PURGED_AT_ONCE}"
    previous = None
    while listed := (await job.cloud.call(SWIFT, "GET", path, headers=NEWEST)).get(BARE_LIST):
        job.check_deadline("the container still has objects")
        await asyncio.sleep(job.grace / 10 if listed == previous else 0)  # A list may lag behind the deletes.
        previous = listed
        paths = [
            object_path(f"{job.id}/{each['name']}") + (f"?version-id={id}" if (id := each.get("version_id")) else "")
            for each in listed
        ]
        await asyncio.gather(*(delete_path(job.cloud, SWIFT, each) for each in paths))


async def _delete(job: Job) -> None:
    """Delete the container. Without consent nothing in it is deleted, and Swift refuses if anything has arrived."""
    if (live := await job.fresh(CONTAINERS, job.id)) is None:
        return
    if not live["is_empty"]:
        if job.fields.get("keeps_objects"):
            raise StepError(f"container {job.id!r} has objects", hint=_KEPT)
        if not job.may_lose_data:
            hint = "Nothing was done to it. The next plan shows this, and asks for consent."
            raise StepError(f"container {job.id!r} has got objects since the plan was made", hint=hint)
        with unless_gone():
            await _purge(job, live)
    await delete_path(job.cloud, SWIFT, CONTAINERS.item_path(job.id))


def _validate(fields: Json) -> Iterator[Finding]:
    ways = [name for name in ("versioning", *_COPYING[:2]) if isinstance(fields.get(name), bool | str) and fields[name]]
    if ways[1:]:
        yield Finding("a container has only one way of versioning", ways[1])
    if isinstance(acl := fields.get("write_acl"), str) and any(each.startswith(".r:") for each in _acl_entries(acl)):
        yield Finding("Swift refuses a referrer, such as .r:*, in a write ACL", "write_acl", severity="warning")


def _check(draft: Draft) -> Iterator[Finding]:
    name = draft.fields.get("name")
    yield from headers.check_sizes(draft, 256)
    if draft.action == "delete" and draft.fields.get("keeps_objects") and not draft.live["is_empty"]:
        yield Finding("it has objects", hint=_KEPT)
    if draft.action == "create" and isinstance(name, str) and not _name_fault(name):
        if not draft.is_deleted(ObjectId(CONTAINERS.name, name)) and draft.cloud_view.get(CONTAINERS, name):
            yield headers.name_is_taken("container", name)


def _placement(name: str) -> Field:
    """Return a field that says where the data is stored. Swift takes aliases, and shows only the main name."""

    def is_met(wanted: str, live: Json, cloud_view: object) -> bool:
        return wanted.lower() == (live[name] or "").lower()

    return Field(Change.REPLACE, type=STRING, readable=False, fault=headers.text_fault, is_met=is_met)


_ACL = header(same=lambda wanted, other: _acl_entries(wanted) == _acl_entries(other))
CONTAINER = Kind(
    name=CONTAINERS.name,
    fields={
        "name": Field(Change.REPLACE, type=STRING, required=True, fault=_name_fault),
        "read_acl": _ACL,
        "write_acl": _ACL,
        "metadata": headers.METADATA,
        **{name: header(secret=True) for name in (*URL_KEYS, "sync_key")},
        **{name: header() for name in _COPYING},
        "versioning": flag(False),
        "storage_policy": _placement("storage_policy"),
        "storage_class": _placement("storage_class"),
        "keeps_objects": setting(False),  # It forbids a delete that would lose objects, even with consent.
    },
    collection=CONTAINERS,
    id_field="name",
    create=_create,
    finish=lambda job: _configure(job, frozenset(job.fields)),
    update=lambda job: _configure(job, job.changed),
    delete=_delete,
    find=_find,
    set_mark=_set_mark,
    set_origin=_set_origin,
    is_unused=lambda live: bool(live["is_empty"]),
    present=headers.with_keys_hidden,
    obscured=headers.spelt_as_stated,
    data=lambda live: (
        "" if live["is_empty"] else "its objects" if live["object_count"] else "old versions of its objects"
    ),
    irreplaceable=True,
    holds=lambda fields: [("container name", fields["name"])] if "name" in fields else [],
    provides=lambda id, fields, peer: [("container", id)],
    validate=_validate,
    check=_check,
)
