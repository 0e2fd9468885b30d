"""Swift's objects. Each version is a row, and a container without versioning has one for each name."""

import base64
import hashlib
import mimetypes
from email.utils import formatdate
from urllib.parse import unquote

from ..cloud_state import new_id
from ..errors import Refusal
from ..routes import Call, Reply, is_true
from ..table import Row
from .containers import ENABLED, Handlers, container_named, versions_in
from .headers import given, merged, not_found

_MANIFEST = "x-object-manifest"
_STORED = ("content-type", "content-disposition", "content-encoding", "cache-control", "x-delete-at", _MANIFEST)


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def _current(call: Call, container: str, name: str) -> Row | None:
    versions = versions_in(call, container_named(call, container))
    return next((row for row in versions if row["name"] == name and row["is_current"]), None)


def _headers(call: Call) -> Row:
    headers = given(call, "object", *_STORED, "x-delete-after")
    if after := headers.pop("x-delete-after", ""):
        headers["x-delete-at"] = str(int(call.cloud.now) + int(after)) if after.isdecimal() else after
    if (moment := headers.get("x-delete-at")) and not (moment.isdecimal() and int(moment) > call.cloud.now):
        raise Refusal(400, "X-Delete-At in past")
    return merged({}, headers)


def _read(call: Call, container: str, name: str) -> Reply:
    if not (row := _current(call, container, name)):
        raise not_found()
    parts, etag = [row], row["hash"]
    if manifest := row["headers"].get(_MANIFEST):
        where, _, prefix = unquote(manifest).partition("/")
        holder = call.cloud.swift_containers.get(f"{call.project}/{where}")
        rows = sorted(versions_in(call, holder) if holder else [], key=lambda each: each["name"])
        parts = [each for each in rows if each["is_current"] and each["name"].startswith(prefix)]
        etag = '"{}"'.format(_md5("".join(each["hash"] for each in parts).encode()))
    content = b"".join(base64.b64decode(each["content"]) for each in parts)
    facts = {"etag": etag, "last-modified": formatdate(row["time"], usegmt=True), "content-length": str(len(content))}
    return Reply(200, content, row["headers"] | facts)


def _supersede(call: Call, container: str, name: str, content: bytes | None, headers: Row) -> None:
    """Store an object's new content, or None for its deletion. With versioning, the old content stays."""
    table, holder = call.cloud.swift_objects, container_named(call, container)
    is_versioned, old = is_true(holder["headers"].get(ENABLED)), _current(call, container, name)
    if old and (is_versioned or old["version_id"] != "null"):
        table.update(old, is_current=False, version_id=old["id"])
    elif old:
        table.remove(old)
    if is_versioned or content is not None:
        id, data = new_id(), content or b""
        row = {"id": id, "container": holder["id"], "name": name, "version_id": id if is_versioned else "null"}
        row |= {"content": base64.b64encode(data).decode(), "bytes": len(data), "hash": _md5(data)}
        table.add(row | {"headers": headers, "is_current": content is not None, "time": call.cloud.now})


def _put(call: Call, container: str, name: str) -> Reply:
    exists, headers, content = _current(call, container, name), _headers(call), call.body or b""
    is_conditional = call.headers.get("If-None-Match") == "*"
    if (length := len(name.encode())) > 1024:
        raise Refusal(400, f"Object name length of {length} longer than 1024")
    if source := call.headers.get("X-Copy-From"):
        where, _, original = unquote(source).lstrip("/").partition("/")
        _, content, shown = _read(call, where, original)
        if is_conditional:  # The condition is applied to the source.
            return Reply(304)
        kept = ("content-",) if is_true(call.headers.get("X-Fresh-Metadata")) else ("content-", "x-object-meta-")
        headers = {k: v for k, v in (shown or {}).items() if k.startswith(kept) and k != "content-length"} | headers
    if exists and is_conditional:
        raise Refusal(412, "A precondition for this request was not met.")
    if call.headers.get("Etag", _md5(content)).strip('"') != _md5(content):
        raise Refusal(422, "Unable to process the contained instructions")
    if "content-type" not in headers or is_true(call.headers.get("X-Detect-Content-Type")):
        headers["content-type"] = mimetypes.guess_type(name)[0] or "application/octet-stream"
    _supersede(call, container, name, content, headers)
    return Reply(201, None, {"etag": _md5(content)})


def _update(call: Call, container: str, name: str) -> Reply:
    """Replace all of an object's headers. Only its type stays if the request has none."""
    if not (row := _current(call, container, name)):
        raise not_found()
    call.cloud.swift_objects.update(row, headers={"content-type": row["headers"]["content-type"]} | _headers(call))
    return Reply(202, "<html><h1>Accepted</h1><p>The request is accepted for processing.</p></html>")


def _delete(call: Call, container: str, name: str) -> Reply:
    if version := call.param("version-id"):
        rows = versions_in(call, container_named(call, container))
        if found := next((row for row in rows if (row["name"], row["version_id"]) == (name, version)), None):
            call.cloud.swift_objects.remove(found)
    else:
        found = _current(call, container, name)
        _supersede(call, container, name, None, {})
    return Reply(204) if found else Reply(404, not_found().body(call.service))


HANDLERS: Handlers = {"GET": _read, "HEAD": _read, "PUT": _put, "POST": _update, "DELETE": _delete}
