"""The search for objects made by unconfirmed creates: creates that got no reply, or that were sent twice.

Such a create can arrive after its record has got another object, or has left the stack. The command line and the
service both find duplicates here, and both ask `kinds.duplicates` whether a duplicate is untouched.
"""

import asyncio
import time
from collections.abc import Collection, Sequence

from msgspec import structs

from trueup.executor import PACING, look_for
from trueup.kinds import KINDS
from trueup.kinds.duplicates import creation_time
from trueup.model.addresses import part_key
from trueup.model.cloud import Cloud
from trueup.model.cloud_cache import CloudCache
from trueup.model.diagnostics import Diagnostic
from trueup.model.kind import Kind
from trueup.model.marks import stack_mark
from trueup.model.objects import ObjectId
from trueup.model.owners import OWNERS
from trueup.model.records import Record, StackRecord
from trueup.model.steps import Plan
from trueup.model.values import Json
from trueup.planner import PlannedRemoval
from trueup.stacks.absence import confirm_listable
from trueup.stacks.clouds import Clouds

WINDOW_SECONDS = 600.0
"""How long after it was sent a create may still arrive."""
_FIND_FIELDS = ("name", "description", "size", "metadata", "tags", "id", "image", "snapshot", "source_volume", "backup")
_FIND_PRIVATE = ("namesakes", "sought", "public_key", "key_digest", OWNERS)
"""With `Kind.identified_by`, what the search for an object with no mark reads from `Record.private`."""


def is_unconfirmed(record: Record) -> bool:
    """Return whether the record's create may have made an object that the state does not have."""
    return bool(KINDS[record.kind].find) and not record.is_duplicate and (record.resent or not record.id)


def _name_of(kind: Kind, original: Json | None) -> Json:
    """Return the original's name as a field. It stands in for a generated name, which no record holds."""
    return {"name": original["name"] or ""} if original and "name" in original and "name" in kind.fields else {}


def _as_duplicate(record: Record, body: Json, original: Json | None) -> Record:
    """Return a record for a duplicate. It has its own key, so that consent to lose it does not cover the original."""
    kind = KINDS[record.kind]
    # The record of an abandoned create has few fields, and a kind's hooks rely on the references that it requires.
    shown = kind.live_fields(body)
    needed = {key: shown[key] for key, each in kind.fields.items() if each.required and each.refers and key in shown}
    return Record(
        create_id=f"{record.create_id}-{body['id']}",
        key=part_key(record.resource, f"duplicate_{body['id'][:8]}"),
        resource=record.resource,
        kind=record.kind,
        id=body["id"],
        location=record.location,
        fields=needed | _name_of(kind, original) | record.fields,
        secret=record.secret,
        on_remove=record.on_remove,
        timeouts=record.timeouts,
        retired=True,
        is_duplicate=True,
    )


def _duplicates_among(found: list[Json], record: Record, recorded: Collection[ObjectId]) -> list[Record]:
    """Return a record for each unrecorded object in `found` that was made at about the same time as the original.

    The mark alone is no proof, since a mark can be copied. An object with no creation time counts.
    """
    original = next((body for body in found if body["id"] == record.id), None)
    sent_at = creation_time(original) if original else record.intended_at
    return [
        _as_duplicate(record, body, original)
        for body in found
        if body["id"] not in (record.id, *record.private.get("namesakes", ()))
        if ObjectId(record.kind, body["id"], record.location) not in recorded
        if abs((creation_time(body) or sent_at) - sent_at) < WINDOW_SECONDS
    ]


async def find_duplicates(cloud: Cloud, mark: str, record: Record, recorded: Collection[ObjectId] = ()) -> list[Record]:
    """Return a record for each object that this create has made, except the record's own and those in `recorded`."""
    found = await look_for(cloud, mark, KINDS[record.kind], structs.replace(record, intended_at=0))
    return _duplicates_among(found, record, recorded)


async def duplicates_of(clouds: Clouds, stack: str, records: Sequence[Record]) -> list[list[Record]]:
    """Return what `find_duplicates` gives for each record, in its own location."""
    clients = [await clouds.reach(each.location) for each in records]
    searches = (find_duplicates(cloud, stack_mark(stack), each) for cloud, each in zip(clients, records, strict=True))
    return await asyncio.gather(*searches)


def _as_sent(record: Record, unconfirmed: Sequence[Record]) -> Record:
    """Return the record with the fields and the mark that its create had. Later runs may have changed both."""
    if not (sent := next((each for each in unconfirmed if record.id and each.create_id == record.create_id), None)):
        return record
    others = {name: value for name, value in record.fields.items() if name not in _FIND_FIELDS or name in record.secret}
    return structs.replace(record, fields=others | sent.fields, marked_as=sent.marked_as or sent.key)


async def confirm_create(
    cloud: Cloud, mark: str, record: Record, recorded: Collection[ObjectId], unconfirmed: Sequence[Record]
) -> list[Record]:
    """Look for what a create made. Return its record, with an id if one was found, its bundled links and duplicates."""
    kind, sent = KINDS[record.kind], _as_sent(record, unconfirmed)
    found = await look_for(cloud, mark, kind, structs.replace(sent, intended_at=0) if record.id else record)
    if not found and not record.id and kind.collection:
        await confirm_listable(cloud, kind.collection)
    oldest = next(
        (body["id"] for body in found if ObjectId(record.kind, body["id"], record.location) not in recorded), ""
    )
    own, *links = record.with_id(oldest) if oldest and not record.id else [record]
    duplicates = _duplicates_among(found, structs.replace(sent, id=own.id), recorded)
    if own.id and not duplicates and time.time() > own.intended_at + WINDOW_SECONDS:
        own = structs.replace(own, resent=False)
    bundled = [structs.replace(link, intent="create") for link in links]
    parts = await asyncio.gather(*(confirm_create(cloud, mark, r, recorded, ()) for r in bundled if is_unconfirmed(r)))
    # A duplicate's parts go with it, so they need no records.
    return [own, *(each for each in bundled if not is_unconfirmed(each)), *(each[0] for each in parts), *duplicates]


def _lookup_record(record: Record, cloud_view: CloudCache) -> Record:
    """Return a copy of the record with only what is needed to find its objects. Secrets must not outlast the record."""
    fields = {name: record.fields[name] for name in _FIND_FIELDS if name in record.fields and name not in record.secret}
    kind = KINDS[record.kind]
    kept = (*kind.identified_by, *_FIND_PRIVATE) if set(kind.identified_by).isdisjoint(record.secret) else ()
    if "name" not in record.fields and kind.collection:
        fields |= _name_of(kind, cloud_view.at(record.location).bodies.get((kind.collection.name, record.id)))
    private = {name: record.private[name] for name in kept if name in record.private and name not in record.secret}
    return structs.replace(record, fields=fields, pins={}, private=private, intended={}, secret=[], bundled_links=[])


def _excluding_others(lookup: Record, records: list[Record]) -> Record:
    """Return the lookup record such that, for a kind with no mark, it never finds what other creates have made."""
    if KINDS[lookup.kind].set_mark or not lookup.private:
        return lookup
    others = (each for each in records if each.kind == lookup.kind and each.create_id != lookup.create_id)
    namesakes = {*lookup.private.get("namesakes", ()), *(each.id for each in others if not each.is_duplicate)}
    return structs.replace(lookup, private=lookup.private | {"namesakes": sorted(namesakes)})


def still_unconfirmed(stack: StackRecord, records: list[Record], cloud_view: CloudCache) -> list[Record]:
    """Return the new `stack.unconfirmed`, given the records that `Observer.observe` returned."""
    present = {record.create_id for record in records}
    with_duplicates = {record.create_id.partition("-")[0] for record in records if record.is_duplicate}
    abandoned = [
        record
        for record in stack.unconfirmed
        if record.create_id not in present
        if record.create_id in with_duplicates
        or cloud_view.at(record.location).is_cut_off
        or time.time() < record.intended_at + WINDOW_SECONDS
    ]
    sent = [_as_sent(record, stack.unconfirmed) for record in records if is_unconfirmed(record)]
    lookups = abandoned + [_lookup_record(each, cloud_view) for each in sent]
    return [_excluding_others(each, records) for each in lookups]


def after_deletes(unconfirmed: list[Record], removed: Sequence[PlannedRemoval]) -> list[Record]:
    """Return the lookup records without the ids that a plan frees. A late key pair takes the id of its original."""
    freed = {each.record.create_id for each in removed if each.kind.id_field and not each.is_released}
    return [structs.replace(each, id="") if each.create_id in freed else each for each in unconfirmed]


async def wait_for_late_creates(stack: StackRecord) -> None:
    """Wait a second grace period for creates that never showed up, since nothing looks for them after a destroy."""
    sent = [each.intended_at for each in stack.unconfirmed if not each.id]
    await asyncio.sleep(min(max(sent, default=0) + 2 * PACING.grace - time.time(), 2 * PACING.grace))


async def late_arrivals(clouds: Clouds, stack: StackRecord, plan: Plan) -> list[Diagnostic]:
    """Return an error for each object that an unconfirmed create made during a destroy, and that its plan lacks."""
    found = await duplicates_of(clouds, stack.name, stack.unconfirmed)
    return [
        Diagnostic(
            f"a create arrived late: found {KINDS[each.kind].noun} {each.id}", address=each.key, code="duplicate"
        )
        for duplicates in found
        for each in duplicates
        if all(drift.key != each.key for drift in plan.drift)
    ]
