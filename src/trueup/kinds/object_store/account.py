"""The `account_metadata` kind: one entry of the metadata of the project's account, which all its stacks share."""

from collections.abc import Iterator

from trueup.kinds.object_store import headers
from trueup.kinds.object_store.collections import ACCOUNTS, SWIFT
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import STRING
from trueup.model.fields import KEEP, Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link
from trueup.model.objects import Change
from trueup.model.values import Json

ACCOUNT_SETTINGS = ("the account's metadata",)


def _extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    value = (cloud_view.get(ACCOUNTS, fields["account"]) or {}).get("metadata", {}).get(fields["key"])
    return {"id": fields["key"], "account": fields["account"], "key": fields["key"], "value": value} if value else None


async def _write(job: Job, value: str) -> None:
    await job.cloud.request(SWIFT, "POST", "", headers=headers.as_headers("account", {job.fields["key"]: value}))
    await job.fresh(ACCOUNTS, job.fields["account"])


async def _set(job: Job) -> str:
    await _write(job, job.fields["value"])
    return str(job.fields["key"])


async def _delete(job: Job) -> None:
    """Remove the entry, unless someone else has given it another value."""
    live = await job.fresh(ACCOUNTS, job.fields["account"])
    if live and live["metadata"].get(job.fields["key"]) == job.fields["value"].strip():
        await _write(job, "")


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "create" and (error := draft.cloud_view.access_error(SWIFT)):
        yield Finding(error.message, hint=error.hint, code=error.code)
    elif draft.action != "delete" and str(draft.fields["key"]).startswith("quota-"):
        yield Finding("by default, only an operator may set an account's quota", "key", severity="warning")


ACCOUNT_METADATA = Kind(
    name="account_metadata",
    fields={
        "account": Field(Change.REPLACE, type=STRING, required=True),
        "key": Field(Change.REPLACE, type=STRING, required=True, fault=headers.key_fault),
        "value": headers.header(default=KEEP, required=True, contested=True),
    },
    link=Link(ends=("account", "key"), parents={"account": ACCOUNTS}, extract=_extract),
    create=_set,
    update=_set,
    delete=_delete,
    provides=lambda id, fields, peer: [ACCOUNT_SETTINGS],
    check=_check,
)
