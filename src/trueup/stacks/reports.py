"""The use cases that only read the state: list, show, outputs, events and history. None reaches the cloud."""

from collections import defaultdict

from msgspec import Struct, structs

from trueup.kinds import KINDS
from trueup.model.locations import Location, shown
from trueup.model.records import Event, Record, ResourceRecord, Revision, StackRecord, StoredOutput
from trueup.stacks.session import Session, existing_stack, opened

NOT_STARTED = "not started"
"""The reason of a resource in progress whose first step has yet to start."""


class ObjectSummary(Struct):
    """One recorded object, without its fields."""

    key: str
    resource: str
    kind: str
    id: str
    unfinished: str
    """The action that was begun on the object and has not ended, if any."""
    location: Location | None


class StackDetails(Struct):
    """What `show` returns. `stack.outputs` holds secrets in the clear, each flagged, and the caller must hide them."""

    stack: StackRecord
    resources: list[ResourceRecord]
    objects: list[ObjectSummary]


def list_stacks(session: Session) -> list[StackRecord]:
    """Return every stack in the state. The stacks that a server holds are named PROJECT_ID/NAME."""
    with opened(session) as store:
        return [structs.replace(stack, name=name) for name, stack in store.every_stack().items()]


def _as_it_stands(resource: ResourceRecord, records: list[Record], events: list[Event]) -> ResourceRecord:
    """Return an unfinished resource as its records and this round's events show it.

    The resource itself is stored only when a round starts and ends.
    """
    main = next((each for each in records if each.key == resource.address and not each.retired), None)
    if main and main.id and (KINDS[main.kind].collection or not resource.physical_id):
        resource = structs.replace(resource, physical_id=main.id)
    latest = {each.step: each for each in events}.values()
    failure = next((each for each in latest if each.phase == "failed"), None)
    is_running = any(each.phase == "started" for each in latest)
    if resource.status == "failed":
        return (
            structs.replace(resource, reason="it was stopped before it ended")
            if is_running and not failure
            else resource
        )
    if failure:
        return structs.replace(resource, status="failed", reason=failure.message)
    if not events:
        return structs.replace(resource, reason=NOT_STARTED)
    is_made = any(each.key == resource.address and each.action in ("create", "update") for each in latest)
    is_settled = not is_running and not any(each.intent or each.retired for each in records)
    is_gone = resource.action == "delete" and not records
    return structs.replace(resource, status="complete") if is_gone or (is_made and is_settled) else resource


def show(session: Session, name: str) -> StackDetails:
    with opened(session) as store:
        stack = existing_stack(store, name)
        stored = store.records(stack.id)
        records = defaultdict(list)
        events: dict[str, list[Event]] = defaultdict(list)
        for record in stored:
            records[record.resource].append(record)
        for event in store.events(stack.id) if stack.status != "complete" else ():
            events[event.resource] += [event] * (event.time >= stack.updated_at)
        resources = [
            each if each.status == "complete" else _as_it_stands(each, records[each.address], events[each.address])
            for each in store.resources(stack.id)
            if each.address
        ]
        return StackDetails(
            stack,
            resources,
            [
                ObjectSummary(r.key, r.resource, r.kind, r.id, r.intent, shown(r.location, stack.secret_locations))
                for r in stored
            ],
        )


def outputs(session: Session, name: str) -> dict[str, StoredOutput]:
    with opened(session) as store:
        return existing_stack(store, name).outputs


def events(session: Session, name: str) -> list[Event]:
    with opened(session) as store:
        return store.events(existing_stack(store, name).id)


def history(session: Session, name: str) -> list[Revision]:
    with opened(session) as store:
        return store.revisions(existing_stack(store, name).id)
