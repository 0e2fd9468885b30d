"""The `local_file` kind: a file on the machine that runs trueup. Its id is its absolute path."""

import base64
import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, StepError
from trueup.model.objects import Change, ObjectId
from trueup.model.values import Json, Value, reveal

_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----")
_KEY_FILE_BYTES = 2**20
_EMPTY_DIGEST = hashlib.sha256().hexdigest()
_OTHER_KEY = "the file holds another private key, and may be its only copy"


def _mode_fault(mode: Value) -> str:
    return "" if re.fullmatch("[0-7]{3,4}", str(mode)) else 'is not an octal mode such as "0644"'


def _digest(path: str) -> str:
    """Return the SHA-256 of a file, or "" if there is no such file or it cannot be read."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def _holds_another_key(path: Value, *own_digests: Value) -> bool:
    """Return whether the file holds a private key, and is none of the versions that the stack wrote or is to write."""
    with suppress(OSError, ValueError):
        if isinstance(path, str) and os.path.isfile(path) and _digest(path) not in reveal(list(own_digests)):
            with open(path, "rb") as file:
                return bool(_PRIVATE_KEY.search(file.read(_KEY_FILE_BYTES)))
    return False


def _overwritten(fields: Json, earlier: list[Json]) -> str:
    """Describe a file at the path whose content the stack never wrote. A private key is refused, and so not lost."""
    path, own = fields.get("path"), [each.get("sha256") for each in (fields, *earlier)]
    is_foreign = isinstance(path, str) and _digest(path) not in ("", _EMPTY_DIGEST, *own)
    return (
        "the file that is there, which the stack did not write" if is_foreign and not _holds_another_key(path) else ""
    )


def _obstacle(path: str) -> str:
    """Return why no file can be written at the path, or ""."""
    if os.path.exists(path) and not os.path.isfile(path):
        return "it is not a plain file"
    return next((f"{each} is not a folder" for each in Path(path).parents if os.path.isfile(each)), "")


def _check(draft: Draft) -> Iterator[Finding]:
    path = reveal(draft.fields["path"])
    if draft.action != "delete" and isinstance(path, str) and (obstacle := _obstacle(path)):
        yield Finding(f"cannot write {path}: {obstacle}", "path")
    if draft.action != "delete" and not draft.is_deleted(file := ObjectId("local_file", path)):
        versions = (draft.fields, draft.applied, draft.unfinished(file) or {})
        if _holds_another_key(path, *(each.get("sha256") for each in versions)):
            yield Finding(_OTHER_KEY, "path", "Move the file away, or give another filename.")


@contextmanager
def _as_step_error(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise StepError(f"cannot {verb} {path}: {getattr(error, 'strerror', None) or error}") from None


def _write_atomically(path: Path, fields: Json) -> None:
    """Write the file so that it is never seen half written, nor with a wider mode than was asked for."""
    for folder in reversed(path.parents):
        if not folder.is_dir():
            folder.mkdir(int(fields.get("folder_mode", "0777"), 8), exist_ok=True)
    is_text = fields.get("content") is not None
    content = fields["content"].encode() if is_text else base64.b64decode(fields["content_base64"])
    temporary = path.with_name(f".{uuid.uuid4().hex}")
    try:
        mode = int(fields.get("mode", "0666"), 8)
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


async def _write(job: Job) -> None:
    with _as_step_error("write", path := job.fields["path"]):
        if obstacle := _obstacle(path):
            raise ValueError(obstacle)
        _write_atomically(Path(path).resolve(), job.fields)


async def _create(job: Job) -> str:
    """Write the file, unless it holds another private key.

    The plan checks that too, but cannot for a path that it does not know, or whose old file is to be deleted first.
    """
    if _holds_another_key(job.fields["path"], job.fields["sha256"]):
        raise StepError(f"cannot write {job.fields['path']}: {_OTHER_KEY}")
    await _write(job)
    return str(job.fields["path"])


async def _delete(job: Job) -> None:
    """Delete the file, unless someone has edited it."""
    with _as_step_error("delete", job.id):
        if _digest(job.id) == job.fields["sha256"]:
            os.remove(job.id)


LOCAL_FILE = Kind(
    name="local_file",
    fields={
        "path": Field(Change.REPLACE, wire="id", required=True, is_path=True, overwrites=_overwritten),
        "content": Field(default=None, readable=False),
        "content_base64": Field(default=None, readable=False),  # for content that is not text
        "sha256": Field(required=True),  # of the content, so that a plan sees an edit without showing the file
        "mode": Field(readable=False, fault=_mode_fault),
        "folder_mode": Field(Change.AT_CREATION, readable=False, quiet=True, fault=_mode_fault),
    },
    create=_create,
    update=_write,
    delete=_delete,
    present=lambda body, private: body | {"sha256": _digest(body["id"])},
    id_field="path",
    check=_check,
    holds=lambda fields: [("file", fields["path"])],
)
