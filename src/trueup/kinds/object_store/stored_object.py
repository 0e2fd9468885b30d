"""The `storage_object` kind. Its id is `CONTAINER/NAME`.

Whoever uploads other content under that name also takes the mark away, so that content is under the data guard.
"""

import hashlib
import os
import time
from collections.abc import Iterator
from urllib.parse import quote

from trueup.kinds.common import current, delete_path, reference
from trueup.kinds.object_store import headers
from trueup.kinds.object_store.collections import (
    CONTAINERS,
    MARK,
    OBJECT_HEADERS,
    OBJECTS,
    SEAL,
    SWIFT,
    object_path,
    seal,
)
from trueup.kinds.object_store.headers import as_headers, header
from trueup.model.cloud import Cloud, CloudError
from trueup.model.field_types import STRING, integer
from trueup.model.fields import KEEP, Field
from trueup.model.kind import Draft, Finding, Job, Kind
from trueup.model.marks import Mark
from trueup.model.objects import Change, ObjectId
from trueup.model.records import Record
from trueup.model.values import Json, Value

_ORIGINS = ("content", "source", "copy_from", "manifest")
_LOST_BY_POST = (
    *OBJECT_HEADERS.values(),
    "x-delete-at",
    "cache-control",
    "content-language",
    "expires",
    "x-robots-tag",
)
"""An update replaces all of an object's headers, so it repeats these."""


def id_of_object(fields: Json) -> str:
    """Return the id that an object with these fields has, or "" if that is not known yet."""
    parts = fields.get("container"), fields.get("name")
    return "{}/{}".format(*parts) if all(isinstance(each, str) and each for each in parts) else ""


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def _headers(job: Job, live: Json, names: frozenset[str]) -> Json:
    """Return the headers that the object is to have, but for its mark, once these fields have their values."""
    found = {name: value for name, value in live.get("headers", {}).items() if name in _LOST_BY_POST}
    found |= {header: job.fields[name] for name, header in OBJECT_HEADERS.items() if name in names}
    if not names.isdisjoint(("delete_at", "delete_after")):
        found["x-delete-at"] = ""
    for name in ("delete_at", "delete_after"):
        if job.fields.get(name) and not found.get("x-delete-at"):
            found[f"x-{headers.stored_key(name)}"] = str(job.fields[name])
    metadata = headers.wanted_metadata(job, live) if "metadata" in names else live.get("metadata", {})
    return {name: value for name, value in found.items() if value} | as_headers("object", metadata)


def _mark_headers(mark: Mark | None, id: str, fields: Json, etag: str) -> Json:
    """Return the mark with its seal. The content of a copy or of a manifest is not ours, so the seal leaves it out."""
    is_uploaded = not (fields.get("copy_from") or fields.get("manifest"))
    return as_headers("object", {MARK: str(mark), SEAL: seal(id, etag * is_uploaded)} if mark else {})


async def _put(job: Job, id: str, fields: Json, request: Json) -> None:
    """Write the object's content, with these headers and the mark."""
    path, content, source = object_path(id), fields.get("content") or "", fields.get("source")
    etag = (await job.cloud.digests(source))["md5"] if source else _md5(content)
    request = request | _mark_headers(job.mark, id, fields, etag)
    if original := fields.get("copy_from"):
        request |= {"x-copy-from": quote(original, safe="/%"), "x-fresh-metadata": "true"}
    else:
        request |= {"etag": fields.get("etag") or etag}
        request |= {} if "content-type" in request else {"x-detect-content-type": "true"}
    if source:
        await job.cloud.upload(SWIFT, path, source, request)
    else:
        await job.cloud.request(SWIFT, "PUT", path, content.encode(), headers=request)


async def _create(job: Job) -> str:
    """Write the object only if there is none. Swift would test a copy's source instead, so a copy starts out empty."""
    id = id_of_object(job.fields)
    job.save_private(container=job.fields["container"], name=job.fields["name"])
    request = _headers(job, {}, frozenset(job.fields)) | {"if-none-match": "*"}
    # In a versioned container, even a PUT that is refused leaves a version behind.
    if (live := await job.cloud.get(OBJECTS, id)) is None:
        try:
            await _put(job, id, {} if job.fields.get("copy_from") else job.fields, request)
            return id
        except CloudError as error:
            if error.status != 412 or (live := await job.cloud.get(OBJECTS, id)) is None:
                raise
    if live["marks"] != [str(job.mark)]:
        raise headers.name_was_taken("object", id)
    return id


async def _note_content(job: Job) -> None:
    """Remember what was written, since a plan does not read a file or a copy's source again."""
    job.save_private(etag=(await current(job, OBJECTS, job.id))["etag"])


async def _finish(job: Job) -> None:
    if job.fields.get("copy_from"):
        await _put(job, job.id, job.fields, _headers(job, {}, frozenset(job.fields)))
    await _note_content(job)


async def _find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    live = await cloud.get(OBJECTS, id_of_object(record.private))
    return [live] if live else []


async def _post(job: Job, live: Json, names: frozenset[str], mark: Mark | None) -> None:
    request = _headers(job, live, names) | _mark_headers(mark, job.id, job.record.fields | job.fields, live["etag"])
    await job.cloud.request(SWIFT, "POST", object_path(job.id), headers=request)


async def _update(job: Job) -> None:
    live = await current(job, OBJECTS, job.id)
    if job.changed.isdisjoint((*_ORIGINS, "etag")):
        await _post(job, live, job.changed, job.mark)
        await job.fresh(OBJECTS, job.id)
    else:
        await _put(job, job.id, job.fields, _headers(job, live, job.changed))
        await _note_content(job)


async def _set_mark(job: Job, mark: Mark | None) -> None:
    if live := await job.fresh(OBJECTS, job.id):
        await _post(job, live, frozenset(), mark)
        await job.fresh(OBJECTS, job.id)


async def _delete(job: Job) -> None:
    """Delete the object. With a versions_location, the version before comes back, and goes too if it is ours."""
    live = await job.fresh(OBJECTS, job.id)
    while live:
        job.check_deadline("the object is still there")
        await delete_path(job.cloud, SWIFT, object_path(job.id))
        if (live := await job.fresh(OBJECTS, job.id)) and live["marks"] != [str(job.mark)]:
            return


def _obscured(live: Json, record: Record) -> Json:
    """Return the metadata as it is spelt, and a stand-in for content that is not what was last applied."""
    content = record.fields.get("content")
    written = _md5(content) if isinstance(content, str) else record.private.get("etag", live["etag"])
    origins = [name for name in _ORIGINS[:3] if name in record.fields and written != live["etag"]]
    return headers.spelt_as_stated(live, record) | dict.fromkeys(origins, "(other content)")


def _erases(new: Value, live: Json) -> str:
    return "" if live["marks"] else "content that the stack may not have written"


def _validate(fields: Json) -> Iterator[Finding]:
    content, etag = fields.get("content"), fields.get("etag")
    if isinstance(content, str) and isinstance(etag, str) and not _same_etag(etag, _md5(content)):
        yield Finding("its etag is not the MD5 of its content", "etag")
    for name in ("copy_from", "manifest"):
        if isinstance(path := fields.get(name), str) and path and "/" not in path.lstrip("/"):
            yield Finding(f"{name} must begin with a container's name and a slash", name)


def _check(draft: Draft) -> Iterator[Finding]:
    id, source, expiry = id_of_object(draft.fields), draft.fields.get("source"), draft.fields.get("delete_at")
    yield from headers.check_sizes(draft, 1024)
    if "delete_at" in draft.changed and isinstance(expiry, int) and 0 < expiry < time.time():
        yield Finding("the time at which it is to be deleted has passed", "delete_at")
    is_uploaded = not draft.changed.isdisjoint(("source", "etag")) and isinstance(source, str)
    if is_uploaded and not os.path.isfile(str(source)) and not draft.made_before("local_file"):
        yield Finding(f"there is no file {source}", "source", code="file")
    itself_and_container = ObjectId(OBJECTS.name, id), ObjectId(CONTAINERS.name, draft.fields["container"])
    if (
        draft.action == "create"
        and not any(map(draft.is_deleted, itself_and_container))
        and draft.cloud_view.get(OBJECTS, id)
    ):
        yield headers.name_is_taken("object", id)


def _same_etag(wanted: str, other: Value) -> bool:
    return wanted.strip('"').lower() == str(other).strip('"').lower()


def _same_type(wanted: str, other: Value) -> bool:
    """Compare media types. Some clouds add a charset to a type that has none."""
    return wanted.replace(" ", "") in (text := str(other).replace(" ", ""), text.partition(";charset=")[0])


_ORIGIN = Field(default=None, type=STRING, readable=False, erases=_erases)
OBJECT = Kind(
    name=OBJECTS.name,
    fields={
        "container": reference(CONTAINERS.name, Change.REPLACE, required=True, wire="container"),
        "name": Field(
            Change.REPLACE,
            type=STRING,
            required=True,
            fault=lambda name: "" if name and "\0" not in name else "is empty, or has a null character",
        ),
        "content": _ORIGIN,
        "source": Field(default=None, type=STRING, readable=False, is_path=True, erases=_erases),
        "copy_from": _ORIGIN,
        "manifest": header(erases=_erases),
        "etag": header(default=KEEP, same=_same_etag, erases=_erases),
        "content_type": header(default=KEEP, same=_same_type),
        "content_disposition": header(),
        "content_encoding": header(),
        "metadata": headers.METADATA,
        "delete_at": Field(default=0, type=integer(0), readable=False),  # A versioned object does not show it.
        "delete_after": Field(default=0, type=integer(0), readable=False),
    },
    collection=OBJECTS,
    identified_by=("container", "name"),
    create=_create,
    finish=_finish,
    update=_update,
    delete=_delete,
    find=_find,
    set_mark=_set_mark,
    is_unused=lambda live: True,
    present=headers.with_keys_hidden,
    obscured=_obscured,
    is_data=True,
    holds=lambda fields: [("container and name", fields["container"], fields["name"])],
    validate=_validate,
    check=_check,
)
