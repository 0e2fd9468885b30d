"""`rest_kind`, which declares a plain kind: one whose objects are items of a REST collection, in any service."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from trueup.kinds.common import current, delete_from, merged_value, set_tags, unless_gone, wait_for
from trueup.model.cloud import Cloud, Collection
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Operation, StepError
from trueup.model.marks import Mark, is_crowded, is_mark_tag, marked_text
from trueup.model.records import Record
from trueup.model.services import SERVICES
from trueup.model.values import Json, Value

CROWDED_NOTE = Finding(
    "its description has no room for the ownership mark, so a tag has the mark", "description", "Keep that tag.", "note"
)


class Statuses(Struct, frozen=True):
    """The statuses of an object that takes time to change. A step waits through all others, until its deadline."""

    ready: tuple[str, ...]
    failed: tuple[str, ...]
    key: str = "status"


async def put(job: Job, collection: Collection, live: Json, changes: Json) -> Json:
    """Update an object and return its new body. If `live` has a revision number, the cloud refuses a stale one."""
    guard = {"If-Match": f"revision_number={live['revision_number']}"} if "revision_number" in live else {}
    id, key = live["id"], collection.singular
    verb = collection.update_verb or SERVICES[collection.service].update_verb
    request = {key: changes} if key else changes
    reply = await job.cloud.call(collection.service, verb, collection.item_path(id), request, headers=guard)
    if collection.read:  # The reply is not the whole item.
        return await current(job, collection, id)
    return job.cache(collection, (reply[key] if key else reply) | collection.parents_of(id) | {"id": id})


def on_wire(kind: Kind, values: Json) -> Json:
    """Return the values under the names that the API has for their fields."""
    return {kind.fields[name].wire or name: value for name, value in values.items()}


def _with_mark(key: str, value: Value, mark: Mark | None) -> Value:
    """Return a description or a list of tags with this mark, or with none, in place of any that it had."""
    if key == "tags":
        return [tag for tag in value or [] if not is_mark_tag(tag)] + (mark.tags if mark else [])
    return marked_text(value, mark)


async def _mark_description(job: Job, collection: Collection, live: Json, changes: Json, mark: Mark | None) -> None:
    """Update an object with this mark, or with none, in the description that `changes` has.

    A description without room stays whole, and a tag takes the mark. The object is never without one in between.
    If it has no tags, it does without the mark, and its kind needs `is_ours`.
    """
    old = [tag for tag in live.get("tags", []) if is_mark_tag(tag)]
    has_room = not is_crowded(changes["description"])
    new = [str(mark)] if mark and not has_room and "tags" in live else []
    if new:
        await set_tags(job, collection, old, new)
        live = await current(job, collection, job.id)
    text = marked_text(changes["description"], mark if has_room else None)
    await put(job, collection, live, changes | {"description": text})
    if old and not new:
        await set_tags(job, collection, old, [])
        await job.fresh(collection, job.id)


def rest_kind(
    collection: Collection,
    fields: dict[str, Field],
    *,
    marked_in: Literal["description", "tags", ""],
    unique: tuple[str, ...] = (),
    statuses: Statuses | None = None,
    encode: Callable[[Json], Json] = lambda body: body,
    bulk: Callable[[Json], str] | None = None,
    prepare_create: Callable[[Job], Awaitable[Json]] | None = None,
    prepare: Callable[[Job, Json, Json], Awaitable[Json]] | None = None,
    restate: Callable[[Json], Json] = lambda live: {},
    settle: Operation | None = None,
    present: Callable[[Json, Json], Json] = lambda body, private: body,
    check: Callable[[Draft], Iterable[Finding]] = lambda draft: (),
    **hooks: Any,
) -> Kind:
    """Return the kind that is named after `collection`, with its create, update, delete, search and adoption.

    `marked_in` names the field that carries the ownership mark, or is "" if the API has no room for one. The create
    then first records which objects have the same `Kind.identified_by` fields. After a lost reply, ours is one that is
    not among them. `unique` has the keys of the body whose values no two objects may share all at once.

    A request has each field under its `wire` name, and the entries of a field `extra` as they are. A field `tags` is
    set by calls of its own, unless it carries the mark. The rest is for an API that needs more:

    - `encode(body)` returns the final body of a create or update request.
    - `bulk(body)` returns a key. Creates with the same key may be sent as one bulk create.
    - `prepare_create(job)` returns the values that a create is to send.
    - `prepare(job, live, values)` returns the values that an update is to send, given the new ones.
    - `restate(live)` returns what every update request must repeat.
    - `settle(job)` runs after a create or an update, and must apply any field whose `wire` is "-".
    - `present` and `check` are as in `Kind`, but need not deal with the mark.
    - `hooks` are further members of `Kind`. Give `is_unused` if others can attach something to such an object.
    """
    unsent = ("extra", "-") if marked_in == "tags" else ("extra", "-", "tags")

    def request(values: Json, mark: Mark | None) -> Json:
        body = {key: value for key, value in on_wire(kind, values).items() if key not in unsent}
        if mark and marked_in:
            body[marked_in] = _with_mark(marked_in, values.get(marked_in), mark)
        return encode(body) | (values.get("extra") or {})

    async def list_by(cloud: Cloud, values: Json, query: Json) -> list[Json]:
        parents = {key: value for key, value in on_wire(kind, values).items() if key in collection.parents}
        with unless_gone():  # A parent that is gone has no items.
            return await cloud.find(collection, query | parents)
        return []

    async def lookalikes(cloud: Cloud, identity: Json) -> list[Json]:
        wanted = on_wire(kind, identity)
        listed = await list_by(cloud, identity, {} if collection.small else dict([*wanted.items()][:1]))
        return [body for body in listed if wanted.items() <= body.items()]

    async def create(job: Job) -> str:
        identity = kind.identifying(job.fields)
        if not marked_in and not identity.items() <= job.record.private.items():
            job.save_private(**identity, namesakes=[each["id"] for each in await lookalikes(job.cloud, identity)])
        body = request(await prepare_create(job) if prepare_create else job.fields, job.mark)
        made = await job.cloud.create(collection, body, batch=bulk(body) if bulk else None)
        return str(job.cache(collection, made)["id"])

    async def find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
        if marked_in:
            text = str(mark) if marked_in == "tags" else marked_text(record.fields.get(marked_in), mark)
            return await list_by(cloud, record.fields, {marked_in: text})
        if "namesakes" not in record.private:
            return []
        found = await lookalikes(cloud, kind.identifying(record.fields | record.private))
        return [body for body in found if body["id"] not in record.private["namesakes"]]

    async def replace_tags(job: Job) -> None:
        """Send all tags in one body. In a path, Neutron splits a tag at a slash, and takes `.json` for a format."""
        wanted = merged_value(job, fields, "tags", (await current(job, collection, job.id))["tags"])
        path = f"{collection.item_path(job.id)}/tags"
        await job.cloud.call(collection.service, "PUT", path, {"tags": list(dict.fromkeys(wanted))})

    async def complete(job: Job, has_tags: bool, description: str | None) -> None:
        """Wait until the object is ready, and apply what its create or update request could not hold."""
        if statuses:
            live = await wait_for(job, collection, job.id, lambda body: body[statuses.key] in settled)
            if warning := status_warning(live):
                raise StepError(f"{kind.noun} {job.id} {warning}")
        if description is not None and marked_in == "description":
            if is_crowded(description) or any(map(is_mark_tag, (job.cached(collection, job.id) or {}).get("tags", []))):
                live = await current(job, collection, job.id)
                await _mark_description(job, collection, live, restate(live) | {"description": description}, job.mark)
        if has_tags and marked_in != "tags":
            have = (job.cached(collection, job.id) or {}).get("tags", [])
            wanted = merged_value(job, fields, "tags", have)
            if any("/" in tag or "." in tag for tag in {*have} ^ {*wanted}):
                await replace_tags(job)
            else:
                await set_tags(job, collection, have, wanted)
            await job.fresh(collection, job.id)
        if settle:
            await settle(job)

    async def update(job: Job) -> None:
        live = await current(job, collection, job.id)
        have = kind.live_fields(live)
        values = {name: merged_value(job, fields, name, have.get(name)) for name in job.changed}
        if prepare:
            values = await prepare(job, live, values)
        if changes := request(values, job.mark if marked_in in values else None):
            await put(job, collection, live, restate(live) | changes)
        await complete(job, "tags" in values, values.get("description"))

    async def set_mark(job: Job, mark: Mark | None) -> None:
        live = await job.fresh(collection, job.id)
        if live and marked_in == "tags":
            await put(job, collection, live, restate(live) | {"tags": _with_mark("tags", live["tags"], mark)})
        elif live:
            await _mark_description(job, collection, live, restate(live) | {"description": live["description"]}, mark)

    def unmarked(body: Json, private: Json) -> Json:
        places = {marked_in, *(["tags"] if "tags" in body else [])}
        return present(body | {key: _with_mark(key, body.get(key), None) for key in places}, private)

    def check_with_mark(draft: Draft) -> Iterator[Finding]:
        text = draft.fields.get("description") if "description" in draft.changed else None
        if marked_in == "description" and "is_ours" not in hooks and isinstance(text, str) and is_crowded(text):
            yield CROWDED_NOTE
        yield from check(draft)

    async def delete(job: Job) -> None:
        await delete_from(collection)(job)
        if statuses:
            await job.wait(collection, job.id, lambda body: body is None)

    def status_warning(live: Json) -> str:
        return f"is in status {live[statuses.key]}" if statuses and live[statuses.key] in statuses.failed else ""

    settled = statuses.ready + statuses.failed if statuses else ()
    members: Json = {"usage": lambda _: {(collection.service, collection.singular): 1}}
    if marked_in:
        members |= {"marked_in": marked_in, "set_mark": set_mark, "is_unused": lambda live: True}
    if unique:
        members["holds"] = lambda values: [(" and ".join(unique), *map(on_wire(kind, values).get, unique))]
    if statuses:
        members |= {"status_warning": status_warning, "has_create_failed": lambda live: bool(status_warning(live))}
    members |= {"present": unmarked if marked_in else present, "check": check_with_mark}
    members |= {"create": create, "update": update, "delete": delete, "find": find}
    members["finish"] = lambda job: complete(job, bool(job.fields.get("tags")), job.fields.get("description"))
    kind: Kind = Kind(name=collection.name, fields=fields, collection=collection, **members | hooks)
    return kind
