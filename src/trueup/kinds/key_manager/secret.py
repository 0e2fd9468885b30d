"""The kind for a secret.

It is created empty. It then gets its mark, its ACL, and last of all its payload, so a payload never reaches a secret
that is open to the wrong users, or that a lost reply has left behind.
"""

import base64
import re
from collections.abc import Iterator

from msgspec import structs

from trueup.kinds.common import METADATA, current, delete_from, map_edits
from trueup.kinds.key_manager.barbican import (
    ACL_FIELDS,
    KEY_FIELDS,
    TEXT_TYPE,
    blind_create,
    check_expiration,
    media_type,
    set_acl,
    set_metadatum,
)
from trueup.kinds.key_manager.collections import PAYLOADS, SECRETS, SERVICE
from trueup.model.field_types import STRING, choice
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, StepError
from trueup.model.marks import MARK_PROPERTY, Mark
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json, Value, is_known

_USUAL_LIMIT = 20_000
_RESERVED = "trueup_"
_SENT = ("name", "algorithm", "bit_length", "mode", "secret_type", "expiration")


def is_empty(live: Json) -> bool:
    """Return whether the secret has no payload yet."""
    return "content_types" not in live


def _own_metadata(live: Json) -> Json:
    """Return the metadata without the marks."""
    return {key: value for key, value in live.get("metadata", {}).items() if not key.startswith(_RESERVED)}


def _is_text(fields: Json) -> bool:
    return isinstance(type := fields.get("payload_content_type"), str) and media_type(type) == TEXT_TYPE


def content_of(fields: Json) -> bytes:
    """Return the payload's bytes. Raise ValueError if it is not in the encoding that the fields state."""
    is_encoded = fields.get("payload_content_encoding") == "base64" and not _is_text(fields)
    return base64.b64decode(fields["payload"]) if is_encoded else str(fields["payload"]).encode()


def _validate(fields: Json) -> Iterator[Finding]:
    if "payload" in fields and "payload_content_type" not in fields:
        yield Finding("a payload needs a payload_content_type, such as text/plain", "payload")
    if isinstance(fields.get("payload"), str) and is_known(fields):
        try:
            if not content_of(fields):
                yield Finding("its payload is empty", "payload")
        except ValueError:
            yield Finding("its payload is not in Base64", "payload")
    if fields.get("payload_content_encoding") == "base64" and _is_text(fields):
        message = "text is stored as it is, so Base64 is not decoded"
        yield Finding(message, "payload_content_encoding", "Use application/octet-stream.", "warning")
    for key in fields["user_metadata"] if isinstance(fields.get("user_metadata"), dict) else ():
        if not re.fullmatch("[a-z0-9_-]+", key) or key.startswith(_RESERVED):
            hint = "Use ASCII letters, digits, `_` and `-`, and do not start it with `trueup_`."
            yield Finding(f"a secret cannot have the metadata key {key!r}", "user_metadata", hint)


def _check(draft: Draft) -> Iterator[Finding]:
    yield from check_expiration(draft)
    payload = draft.fields.get("payload")
    if draft.action != "create" or payload is None:
        return
    if isinstance(type := draft.fields.get("payload_content_type"), str) and media_type(type) == "application/pkcs8":
        message = "Barbican takes application/pkcs8 only in a create call, which carries no payload here"
        yield Finding(message, "payload_content_type", "Use application/octet-stream, which stores the same bytes.")
    if isinstance(payload, str) and len(payload.encode()) > _USUAL_LIMIT:
        message = f"its payload may be too large, since Barbican takes {_USUAL_LIMIT} bytes by default"
        yield Finding(message, "payload", severity="warning")


async def _request(job: Job) -> Json:
    return {name: job.fields[name] for name in _SENT if job.fields.get(name) is not None}


def _likeness(body: Json) -> Value:
    usual = {"secret_type": "opaque"} | body | {"name": (body.get("name") or "").strip()}
    return [usual.get(name) or None for name in _SENT if name != "expiration"]


async def _set_mark(job: Job, mark: Mark | None) -> None:
    if live := await job.fresh(SECRETS, job.id):
        await set_metadatum(
            job, SECRETS.item_path(job.id), live["metadata"], MARK_PROPERTY, str(mark) if mark else None
        )


async def _set_access(job: Job, live: Json) -> None:
    await set_acl(job, SECRETS, live)
    if "user_metadata" in job.fields:
        changed, removed = map_edits(job, "user_metadata", _own_metadata(live))
        for key, value in (changed | dict.fromkeys(removed)).items():
            await set_metadatum(job, SECRETS.item_path(job.id), live["metadata"], key, value)


async def _finish(job: Job) -> None:
    live, path = await current(job, SECRETS, job.id), SECRETS.item_path(job.id)
    if MARK_PROPERTY not in live["metadata"]:  # Of two who post the same key, Barbican refuses the second.
        await set_metadatum(job, path, {}, MARK_PROPERTY, str(job.mark))
    elif not live["metadata"][MARK_PROPERTY].endswith(job.mark.create_id):
        raise StepError(f"secret {job.id} has the mark of another create", hint="Forget it, and apply again.")
    await _set_access(job, live)
    if "payload" in job.fields and is_empty(live):
        headers = {"Content-Type": media_type(job.fields["payload_content_type"])}
        await job.cloud.call(SERVICE, "PUT", path, content_of(job.fields), headers=headers)
    elif "payload" in job.fields and (await job.cloud.get(PAYLOADS, job.id) or {}).get("payload") != content_of(
        job.fields
    ):
        raise StepError(f"someone else has given secret {job.id} a payload", hint="Replace it, or forget it.")
    await job.fresh(SECRETS, job.id)


async def _update(job: Job) -> None:
    await _set_access(job, await current(job, SECRETS, job.id))
    await job.fresh(SECRETS, job.id)


async def _delete(job: Job) -> None:
    if not job.may_lose_data and not is_empty(await job.cloud.get(SECRETS, job.id) or {}):
        hint = "Nothing was done to it. A new plan asks for consent."
        raise StepError(f"someone has given secret {job.id} a payload since the plan was made", hint=hint)
    await delete_from(SECRETS)(job)


def _obscured(live: Json, record: Record) -> Json:
    """Return the content type that was stated for a secret with no payload, which shows none."""
    stated = record.fields.get("payload_content_type")
    return {"payload_content_type": stated} if stated and is_empty(live) else {}


SECRET = Kind(
    name=SECRETS.name,
    collection=SECRETS,
    fields={
        **KEY_FIELDS,
        "secret_type": Field(
            Change.REPLACE, "opaque", choice("symmetric", "public", "private", "passphrase", "certificate", "opaque")
        ),
        "payload": Field(
            Change.REPLACE,
            None,
            STRING,
            readable=False,
            secret=True,
            same=lambda wanted, applied: wanted.strip() == (applied or "").strip(),
        ),
        "payload_content_encoding": Field(Change.REPLACE, None, choice("base64", "binary"), readable=False),
        "user_metadata": structs.replace(METADATA, wire="metadata"),
        **ACL_FIELDS,
    },
    **blind_create(SECRETS, _request, _likeness, lambda body: is_empty(body) or MARK_PROPERTY in body["metadata"]),
    finish=_finish,
    update=_update,
    delete=_delete,
    set_mark=_set_mark,
    is_ours=lambda record, live: is_empty(live),
    is_unused=lambda live: is_empty(live) and not live["metadata"],
    present=lambda live, private: live | {"metadata": _own_metadata(live)},
    read=lambda shown: {"payload_content_type": shown.get("content_types", {}).get("default")},
    obscured=_obscured,
    data=lambda live: "" if is_empty(live) else "its payload",
    irreplaceable=True,
    validate=_validate,
    check=_check,
    usage=lambda fields: {(SERVICE, "secrets"): 1},
)
