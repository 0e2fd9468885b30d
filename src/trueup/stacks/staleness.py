"""Checks that compare the ownership marks in the cloud with the state, which may be an old copy, or lost."""

import asyncio
from collections.abc import Iterable
from functools import reduce
from itertools import chain, product

from msgspec import structs

from trueup.kinds import KINDS, adoption
from trueup.kinds.ownership import Verdict, touched_by, verdict_on
from trueup.model.addresses import moved, other_spelling
from trueup.model.diagnostics import Diagnostic
from trueup.model.generated_secrets import secret_loss
from trueup.model.locations import Location
from trueup.model.marks import Mark, stack_mark
from trueup.model.records import Record, StackRecord
from trueup.model.remedies import Hint, Run
from trueup.model.steps import Drift, Plan
from trueup.model.values import reveal
from trueup.planner import PlannedObject, PlanResult
from trueup.stacks.marked_objects import (
    MarkedObject,
    distinct,
    kinds_to_search,
    marked_among,
    refuse_lost_state,
    summary_of,
    visibly_marked,
)
from trueup.stacks.observer import Observer
from trueup.state import Store


def _mark_prefix(stack: str, key: str) -> str:
    """Return the mark for this key, without a create id."""
    return str(Mark(stack_mark(stack), key, ""))


def _objects_by_mark_prefix(result: PlanResult) -> dict[str, PlannedObject]:
    """Return the template's objects by each mark prefix that they may have, including those from before a move."""
    found: dict[str, PlannedObject] = {}
    moves = result.program.directives.moves if result.program else []
    for entry in result.objects.values():
        keys = {entry.key, moved(entry.key, entry.address, other_spelling(entry.address))}
        for old, new in reversed(moves):
            keys |= {moved(key, new, old) for key in keys}
        found |= {_mark_prefix(result.plan.stack, key): entry for key in keys if entry.kind.set_mark}
    return found


def _is_copy(marked: MarkedObject, entry: PlannedObject | None) -> bool:
    """Return whether the object's mark was copied from another object.

    With no `entry` to say what the object was made from, only a mark that the cloud itself copies counts.
    """
    if entry is None:
        return adoption.has_inherited_mark(marked.kind, marked.body)
    return adoption.is_copy(marked.kind, marked.body, reveal(entry.object.fields))


async def _list_marked(
    observer: Observer, result: PlanResult, records: list[Record], *, search_all: bool
) -> list[MarkedObject]:
    """Return the objects with the stack's mark. To save calls, list only the kinds that the plan creates or holds.

    With `search_all`, or if the plan defers a resource, so are all kinds that the stack may have.
    """
    plan = result.plan

    async def list_in(location: Location | None) -> list[MarkedObject]:
        kinds = {step.kind for step in plan.work if step.action == "create" and step.location == location}
        # An object that seems lost may have a successor that only a newer state knows.
        kinds |= {each.kind.name for each in result.objects.values() if each.action == "hold"}
        if search_all or plan.deferred:
            kinds = kinds_to_search(
                {each.kind.name for each in result.objects.values()} | {each.kind for each in records}
            )
        unlisted = sorted(kind for kind in kinds if (location, kind) not in observer.listed)
        return await visibly_marked(observer.clouds, plan.stack, [location], unlisted)

    readable = (each for each in observer.clouds.clients if not observer.cloud_view.at(each).is_cut_off)
    found = await asyncio.gather(*map(list_in, readable))
    return distinct(chain(*found, cached_marked(observer, plan.stack)))


def cached_marked(observer: Observer, stack: str) -> list[MarkedObject]:
    """Return the objects with the stack's mark among those that the observer has read already."""
    found: list[MarkedObject] = []
    for kind, view in product(KINDS.values(), observer.cloud_view.views.values()):
        if kind.set_mark and kind.collection and not view.is_cut_off:
            read = (body for (name, _), body in view.bodies.items() if body and name == kind.collection.name)
            found += marked_among(kind, read, stack, view.location)
    return found


def note_copies(stack: StackRecord, found: list[MarkedObject], records: list[Record]) -> None:
    """Add to `stack.copies` each unrecorded object whose mark has the create id of a recorded object."""
    create_ids, ids = {record.create_id for record in records if record.id}, {record.id for record in records}
    stack.copies = sorted({*stack.copies, *(each.id for each in found if each.create_id in create_ids)} - ids)


def _catch_up_hint(stack: str, id: str) -> Hint:
    """Return the hint for an object that has the stack's mark and no record."""
    return (
        Run("{}, with the template and values that were last applied, updates the state.", "recover", (stack,)),
        Run("If the stack should not own the object, {} takes the mark off.", "forget", (stack, id)),
    )


def _with_stale_error(plan: Plan, unrecorded: list[MarkedObject]) -> Plan:
    """Return the plan with one error in place of the diagnostics for its resources.

    The hints in those diagnostics rest on old records, and could do harm.
    """
    message = (
        f"the state is behind the cloud, which holds other objects with the stack's mark: {summary_of(unrecorded)}"
    )
    error = Diagnostic(message, hint=_catch_up_hint(plan.stack, unrecorded[0].id), code="state-behind")
    return structs.replace(plan, diagnostics=[*(each for each in plan.diagnostics if not each.address), error])


def _missing_prefixes(observer: Observer, stack: str, records: Iterable[Record]) -> set[str]:
    """Return the mark prefixes of the recorded objects that are gone."""
    return {
        _mark_prefix(stack, each.key)
        for each in records
        if KINDS[each.kind].set_mark and each.id and (collection := KINDS[each.kind].collection)
        if not (view := observer.cloud_view.at(each.location)).is_cut_off and not view.get(collection, each.id)
    }


def _has_moved(marked: MarkedObject, record: Record, stack: str) -> bool:
    """Return whether the object's mark is for a key that the record does not know."""
    return marked.mark_prefix not in (_mark_prefix(stack, record.key), _mark_prefix(stack, record.marked_as))


async def compare_marks(
    store: Store,
    stack: StackRecord,
    observer: Observer,
    result: PlanResult,
    records: list[Record],
    *,
    search_all: bool,
) -> Plan:
    """Return the plan with drift added for each object that has the stack's mark and no record.

    The plan gets an error if it would create such an object a second time, or would destroy the stack and leave the
    object, or if a recorded object with the same key is gone. Raises if the state lacks the stack altogether.
    """
    plan, is_new, is_destroy = result.plan, store.stack(stack.name) is None, result.program is None
    if is_new and is_destroy:  # The service is repeating a finished delete, or deleting a stack that it refused.
        return plan
    found = await _list_marked(observer, result, records, search_all=search_all or is_new or is_destroy)
    by_id = {record.id: record for record in records if KINDS[record.kind].set_mark}
    found = [each for each in found if each.id not in by_id or _has_moved(each, by_id[each.id], stack.name)]
    if not found:
        return plan
    # Another process may be applying the stack. That process records a create id before it sends the create.
    known = [*records, *store.records(stack.id), *(each for each in stack.unconfirmed if each.id)]
    by_create_id, entries = {record.create_id: record for record in known}, _objects_by_mark_prefix(result)
    note_copies(stack, found, known)
    found = [each for each in found if each.id not in stack.copies or each.create_id in by_create_id]
    found = [each for each in found if not _is_copy(each, entries.get(each.mark_prefix))]
    if is_new:
        refuse_lost_state(stack.name, found, "the service" if store.space else store.label)
        return plan
    missing, blocking, drift = _missing_prefixes(observer, stack.name, records), [], [*plan.drift]
    for marked in found:
        entry, original = entries.get(marked.mark_prefix), by_create_id.get(marked.create_id)
        would_create = bool(entry and (entry.is_new or entry.action == "hold"))
        if marked.id in by_id:
            blocking += [marked] if would_create and entry and not entry.record else []
        elif original and original.id not in ("", marked.id):
            message = f"{marked} has a copy of its mark, and is left alone"
            drift.append(Drift(key=original.key, kind=original.kind, message=message))
        elif not original:
            message = f"{marked} has the stack's mark, and is not in the state"
            key, hint = entry.key if entry else marked.id, _catch_up_hint(stack.name, marked.id)
            drift.append(Drift(key=key, kind=marked.kind.name, message=message, hint=hint))
            blocking += [marked] if would_create or is_destroy or marked.mark_prefix in missing else []
    plan = structs.replace(plan, drift=drift)
    return _with_stale_error(plan, blocking) if blocking else plan


def outdated_records(
    records: list[Record], marked: list[MarkedObject], observer: Observer, stack: str, moves: list[tuple[str, str]]
) -> list[Record]:
    """Return the records that the marks contradict, with their links. `recover` drops them and adopts what exists."""
    recorded = {record.id for record in records if KINDS[record.kind].set_mark}
    by_id = {each.id: each for each in marked}
    with_successor = {each.mark_prefix for each in marked if each.id not in recorded}

    def is_outdated(record: Record) -> bool:
        kind = KINDS[record.kind]
        if not (kind.collection and record.id) or secret_loss(record):
            return False
        if (live := observer.cloud_view.at(record.location).get(kind.collection, record.id)) is None:
            is_part = record.key != record.resource  # An inline object's successor may have another number.
            key = reduce(lambda key, move: moved(key, *move), moves, record.key)
            return not kind.set_mark or _mark_prefix(stack, key) in with_successor or (is_part and bool(with_successor))
        if kind.set_mark and record.id in by_id:
            return _has_moved(by_id[record.id], record, stack) and by_id[record.id].create_id == record.create_id
        return verdict_on(record, live, stack_mark(stack)) is Verdict.FOREIGN_MARK

    return _with_links([record for record in records if not record.is_duplicate and is_outdated(record)], records)


def missing_at(address: str, records: list[Record], observer: Observer) -> list[Record]:
    """Return the records at this address whose objects are gone, with their links. `import` drops them."""

    def is_gone(record: Record) -> bool:
        collection = KINDS[record.kind].collection
        return bool(
            collection
            and not secret_loss(record)
            and not observer.cloud_view.at(record.location).get(collection, record.id)
        )

    return _with_links([each for each in records if address in (each.key, each.resource) and is_gone(each)], records)


def _with_links(objects: list[Record], records: list[Record]) -> list[Record]:
    by_id = {record.object_id: record for record in objects}
    return [*objects, *(each for each in records if KINDS[each.kind].link and touched_by(each, by_id.get))]
