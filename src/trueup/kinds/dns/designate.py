"""`dns_kind`, with what zones and record sets share: a mark in a short description, and the wait for name servers."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import structs

from trueup.kinds.common import current, delete_from, same_text, setting
from trueup.kinds.rest import put, rest_kind
from trueup.model.cloud import Cloud, Collection
from trueup.model.field_types import BOOLEAN, integer, map_of, string
from trueup.model.fields import Field
from trueup.model.kind import Job, Kind, StepError
from trueup.model.marks import ROOM_BESIDE_MARK, Mark, marked_text, unmarked_text
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json

TTL = integer(0, 2**31 - 1)
_LONGEST_DESCRIPTION = 160
_ROOM = ROOM_BESIDE_MARK - (255 - _LONGEST_DESCRIPTION)
_FIELDS = {
    "description": Field(default="", type=string(_LONGEST_DESCRIPTION), same=same_text),
    "disable_status_check": structs.replace(setting(False), type=BOOLEAN, wire="-"),
    "extra": Field(Change.REPLACE, type=map_of(), readable=False),
}


def has_room(values: Json) -> bool:
    """Return whether the description among these fields, or in this body, leaves room for the mark."""
    return not isinstance(text := values.get("description"), str) or len(unmarked_text(text)) <= _ROOM


def is_deleting(live: Json) -> bool:
    return bool(live["action"] == "DELETE")


def _status_warning(live: Json) -> str:
    return "is in status ERROR" if live["status"] == "ERROR" else ""


def _fitted(body: Json) -> Json:
    """Return a request whose description is whole. If that has no room for the mark, the object does without."""
    return body if has_room(body) else body | {"description": unmarked_text(body["description"])}


async def _with_room(job: Job) -> Json:
    """Return the values of a create, with a description that is cut for now: a lost reply needs the mark."""
    return job.fields | {"description": job.fields.get("description", "")[:_ROOM]}


def dns_kind(
    collection: Collection,
    fields: dict[str, Field],
    before_delete: Callable[[Job], Awaitable[None]] | None = None,
    **hooks: Any,
) -> Kind:
    """Return the kind for one of Designate's collections. `hooks` are passed on to `rest_kind`."""

    async def propagate(job: Job, is_done: Callable[[Json], bool]) -> Json | None:
        """Wait for the name servers, and return the body, or None if the object is gone."""
        live = await job.wait(collection, job.id, lambda body: not body or is_done(body) or body["status"] == "ERROR")
        if live and (warning := _status_warning(live)):
            hint = (
                "The cloud's name servers have not taken the change. Designate keeps trying, so run this again later."
            )
            raise StepError(f"{kind.noun} {job.id} {warning}", hint=hint)
        return live

    async def settle(job: Job) -> None:
        if not has_room(job.fields) and job.record.intent == "create":
            live = await current(job, collection, job.id)
            if live["description"] != job.fields["description"]:
                await put(job, collection, live, {"description": job.fields["description"]})
        if not job.fields.get("disable_status_check"):
            await propagate(job, lambda body: body["status"] == "ACTIVE")

    async def delete(job: Job) -> None:
        if before_delete:
            await before_delete(job)
        await delete_from(collection)(job)
        if not job.fields.get("disable_status_check"):
            await propagate(job, lambda body: False)

    async def set_mark(job: Job, mark: Mark | None) -> None:
        if (live := await job.fresh(collection, job.id)) and has_room(live):
            await put(job, collection, live, {"description": marked_text(live["description"], mark)})

    async def find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
        listed = await cloud.find(collection, {"description": f"*[{mark}]"})
        return [body for body in listed if str(mark) in (body["description"] or "")]

    kind = rest_kind(
        collection,
        fields | _FIELDS,
        marked_in="description",
        encode=_fitted,
        prepare_create=_with_room,
        settle=settle,
        delete=delete,
        set_mark=set_mark,
        find=find,
        is_ours=lambda record, live: not has_room(live),
        is_deleting=is_deleting,
        status_warning=_status_warning,
        **hooks,
    )
    return kind
