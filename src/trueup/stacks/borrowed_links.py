"""The check that refuses a link which exists already and belongs to another stack.

If two stacks shared a link, whichever stack dropped the link would cut off the other.
"""

from collections.abc import Iterator

from msgspec import structs

from trueup.kinds import KINDS, adoption
from trueup.model.cloud_cache import CloudCache
from trueup.model.diagnostics import Diagnostic
from trueup.model.kind import OrderKey
from trueup.model.marks import stack_mark
from trueup.model.records import Record, StackRecord
from trueup.model.remedies import Run
from trueup.planner import PlannedObject, PlanResult
from trueup.planner.borrowed_links import anchor_of
from trueup.state import Store


def others_records(store: Store, stack: StackRecord) -> Iterator[tuple[str, Record]]:
    """Yield the records of the state's other stacks, each with its stack's name and as this stack would locate it."""
    for other in (each for each in store.stacks() if each.id != stack.id):
        for record in store.records(other.id):
            yield other.name, structs.replace(record, location=stack.relative(record.location or other.location))


def _others_links(store: Store, stack: StackRecord) -> list[tuple[OrderKey, str, bool]]:
    """Return each link of the other stacks: its identity, the stack's name, and whether it is owned."""
    return [
        (KINDS[record.kind].identity(record.fields, record.location), name, not record.is_borrowed)
        for name, record in others_records(store, stack)
        if KINDS[record.kind].link
    ]


def foreign_links(store: Store, stack: StackRecord) -> set[OrderKey]:
    """Return the identities of the links that the other stacks own or have borrowed."""
    return {identity for identity, _, _ in _others_links(store, stack)}


def _joins_another_stacks_object(result: PlanResult, entry: PlannedObject, cloud_view: CloudCache) -> bool:
    """Return whether the link is not on one of this stack's objects, and joins an object with another stack's mark.

    The other stack may keep its state elsewhere, so the marks are the only evidence.
    """
    assert entry.kind.link
    fields, own_mark = entry.resolved.fields, stack_mark(result.plan.stack)
    if anchor_of(entry.kind.name, fields, entry.location) in result.records_by_id:
        return False
    bodies = (
        (KINDS[collection.name], cloud_view.at(entry.location).get(collection, fields.get(name)))
        for name, collection in entry.kind.link.parents.items()
        if name and not collection.view_path
    )
    marks = (adoption.mark_on(kind, body) for kind, body in bodies if body)
    return any(mark and not mark.startswith(own_mark) for mark in marks)


def shared_link_errors(
    store: Store, stack: StackRecord, result: PlanResult, cloud_view: CloudCache
) -> list[Diagnostic]:
    """Return an error for each newly declared link that exists already and seems to belong to another stack."""
    errors = []
    borrowed = [entry for entry in result.objects.values() if entry.is_borrowed and not entry.record]
    owners = {identity: name for identity, name, owns in _others_links(store, stack) if owns} if borrowed else {}
    for entry in borrowed:
        if owner := owners.get(entry.kind.identity(entry.resolved.fields, entry.location)):
            message = f"this {entry.kind.noun} exists already, and belongs to the stack {owner}"
            remedy = Run("To move it here, run {}.", "forget", (owner, "ADDRESS"))
        elif _joins_another_stacks_object(result, entry, cloud_view):
            arguments = stack.name, entry.key, entry.live["id"] if entry.live else ""
            message = f"this {entry.kind.noun} exists already, on an object of another stack"
            remedy = Run("If no other stack has it, run {}, with the same values.", "import", arguments)
        else:
            continue
        span = entry.object.span or result.tree.declared[entry.address].span
        hint = "Declare it in only one of the stacks.", remedy
        errors.append(Diagnostic(message, span, hint, address=entry.key, code="ownership"))
    return errors
