"""`octavia_kind`: a `rest_kind` whose every change waits for its turn on the load balancer."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from msgspec import structs

from trueup.kinds.common import NAME, TAGS, TEXT, current, delete_from, flag
from trueup.kinds.load_balancer import checks
from trueup.kinds.load_balancer.collections import PARENTS, STATUS, parent_of
from trueup.kinds.load_balancer.contents import check_children, contents
from trueup.kinds.load_balancer.turns import queue_of
from trueup.kinds.rest import on_wire, rest_kind
from trueup.model.cloud import Collection
from trueup.model.field_types import list_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Operation, StepError
from trueup.model.marks import Mark
from trueup.model.values import Json

COMMON = {"admin_state_up": flag(True), "tags": structs.replace(TAGS, type=list_of(TEXT))}
NAMED = {"name": NAME, **COMMON}
DESCRIBED = {**NAMED, "description": NAME}


def request_for(kind: Kind, fields: Json, mark: Mark) -> Json:
    """Return the body that creates an object, with its mark."""
    body = {key: value for key, value in on_wire(kind, fields).items() if key != "-"}
    return body | {"tags": [*fields.get("tags", []), *mark.tags]}


async def await_change(job: Job, collection: Collection) -> None:
    """Wait until the balancer has carried out a change of the job's object. Raise StepError if that has failed."""
    await (await queue_of(job)).settled(job)
    if collection.name in PARENTS and (await current(job, collection, job.id))[STATUS] == "ERROR":
        raise StepError(f"{collection.name.replace('_', ' ')} {job.id} is in status ERROR")


async def change(job: Job, collection: Collection, send: Operation) -> None:
    """Send a change of the job's object in its turn, and wait until it is carried out."""
    await (await queue_of(job)).in_turn(job, lambda: send(job))
    await await_change(job, collection)


async def _delete_child(collection: Collection, job: Job) -> None:
    async def send() -> None:
        if live := await job.fresh(collection, job.id):
            await check_children(job, collection, live)
            await delete_from(collection)(job)

    if not job.is_bundled and await job.fresh(collection, job.id):
        queue = await queue_of(job)
        await queue.in_turn(job, send)
        await queue.settled(job)
        if live := await job.fresh(collection, job.id):
            raise StepError(f"it is still there, in status {live[STATUS]}")


def octavia_kind(
    collection: Collection,
    fields: dict[str, Field],
    *,
    read: Callable[[Json], Json] = lambda live: {},
    check: Callable[[Draft], Iterable[Finding]] = lambda draft: (),
    after_create: Operation | None = None,
    **hooks: Any,
) -> Kind:
    """Return a kind of Octavia. `hooks` are as for `rest_kind`.

    `after_create` sets what the create call could not, once the object is ready.
    """
    parent = PARENTS[collection.name][0] if collection.name in PARENTS else ""

    async def create(job: Job) -> str:
        assert plain.find
        for body in await plain.find(job.cloud, job.record, job.mark) if job.is_bundled else ():
            found = kind.live_fields(body)  # A duplicate balancer has children with the same marks.
            if all(fields[name].same(job.fields[name], found[name]) for name in kind.part_of if name in job.fields):
                return str(job.cache(collection, body)["id"])
        return str(await (await queue_of(job)).in_turn(job, lambda: plain.create(job)))

    async def finish(job: Job) -> None:
        if (job.cached(collection, job.id) or {}).get(STATUS) != "ACTIVE":
            await await_change(job, collection)
        if after_create:
            await after_create(job)

    async def set_mark(job: Job, mark: Mark | None) -> None:
        if await job.fresh(collection, job.id):
            await change(job, collection, lambda job: mark_plainly(job, mark))

    def status_warning(live: Json) -> str:
        return "is in status ERROR, until it is replaced" if live[STATUS] == "ERROR" else ""

    members: Json = {
        "read": lambda live: ({parent: parent_of(collection, live)[1]} if parent else {}) | read(live),
        "part_of": (parent,) if parent else (),
        "delete": partial(_delete_child, collection),
        "is_deleting": lambda live: live[STATUS] == "PENDING_DELETE",
        "has_create_failed": lambda live: live[STATUS] == "ERROR",
        "status_warning": status_warning,
        "blocked_reason": partial(checks.repair_blocked, collection),
        "contents": partial(contents, collection),
        "usage": None,
    }
    plain = rest_kind(
        collection,
        fields,
        marked_in="tags",
        check=lambda draft: [*checks.check(kind, draft), *check(draft)],
        **members | hooks,
    )
    assert plain.update and plain.set_mark
    mark_plainly, update = plain.set_mark, partial(change, collection=collection, send=plain.update)
    kind: Kind = structs.replace(
        plain, create=create if parent else plain.create, finish=finish, update=update, set_mark=set_mark
    )
    return kind
