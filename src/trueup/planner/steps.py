"""Writes the planner's decisions out as steps, which hold no secret and so are safe to show."""

from msgspec import structs

from trueup.kinds import KINDS
from trueup.model.credentials import masked
from trueup.model.generated_secrets import secret_loss
from trueup.model.kind import Kind
from trueup.model.objects import Change, ObjectId, Removal, Resource
from trueup.model.records import UNMARKED
from trueup.model.steps import FieldChange, Step
from trueup.model.values import Json, Secret, Unknown, Value
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Removed, references

_SERVER_KINDS = [name for name, kind in KINDS.items() if kind.runs_guests]


def step_id(entry: Entry) -> str:
    """Return the id of an entry's create or update step."""
    return f"{'create' if entry.is_new else 'update'} {entry.key}"


def interim_step_id(entry: Entry) -> str:
    """Return the id of the step in which an entry gives up what others need, before its update."""
    return f"vacate {entry.key}"


def name_of(context: PlanContext, reference: Value) -> str:
    """Return one name for an object and its successor: its key if the stack has it, and else its id."""
    id = reference.id if isinstance(reference, ObjectId) else reference
    if isinstance(id, Unknown):
        return id.id_of or ""
    own = context.entry_of(reference) or context.with_id(context.record_index.by_id, reference)
    return own.key if own else id or ""


def _lock(context: PlanContext, kind: Kind, fields: Json, live: Json | None) -> str:
    name = name_of(context, kind.lock(fields, live or {})) if kind.lock else ""
    return f"{name} in {context.location}" if name and context.location and name not in context.entries else name


def _shown(context: PlanContext, kind: Kind, change: FieldChange, secret: list[str]) -> FieldChange:
    def show(value: Value) -> Value:
        if value is not None and (change.field in secret or kind.fields[change.field].secret):
            return Secret(None)
        is_resolved = isinstance(value, dict) and isinstance(kind.fields[change.field].refers, str)
        return value["name"] if is_resolved and kind.fields[change.field].refers else value

    values = show(change.before), show(change.after)
    shown = FieldChange(change.field, masked(values[0]), masked(values[1]), change.effect, change.drift)
    if decode := kind.fields[change.field].decode:
        before, after = (masked(context.conceal(decode(v))) if isinstance(v, str) else v for v in values)
        shown.readable = before, after
    return shown


def _reason(context: PlanContext, entry: Entry) -> str:
    """Return why an entry has a step. An update that only follows other objects to their successors says so."""
    if entry.action == "update" and (relocation := context.relocations.get(entry.key)) and relocation.reason:
        return relocation.reason
    followed: list[str] = []
    for change in entry.changes if entry.action == "update" else ():
        old, new = ([id for _, id in references(entry, {change.field: v})] for v in (change.before, change.after))
        keys = [name_of(context, id) for id in new if id not in old]
        if change.drift or not keys or {*keys} != {name_of(context, id) for id in old if id not in new}:
            return entry.reason
        followed += keys
    return ", and ".join(f"{key} is replaced" for key in dict.fromkeys(followed)) or entry.reason


def bundle_of(context: PlanContext, entry: Entry) -> Entry | None:
    """Return the new object whose create call can make this link too, if there is one."""
    link = entry.kind.link
    if not link or not link.bundled_into or not entry.is_new:
        return None
    server = context.entry_of(entry.resolved.fields.get(link.bundled_into))
    # A successor that boots beside the old server cannot take what is declared apart until that server has gone.
    is_allowed = server and ((link.bundling == "always" and not server.overlaps) or server.resource is entry.resource)
    return server if server and server.is_new and is_allowed else None


def entry_step(context: PlanContext, entry: Entry) -> Step:
    """Return the create or update step of an entry, with what it interrupts, loses and gives up."""
    context = context.at(entry.location)
    kind, record, fields = entry.kind, entry.record, entry.resolved.fields
    changes, ends = entry.changes, []
    if entry.action == "create":
        changes = [FieldChange(name, None, value) for name, value in fields.items()]
    elif kind.link:
        ends = [FieldChange(end, fields[end], fields[end]) for end in kind.link.ends if end in fields]
    secret = [*entry.resolved.secret, *(record.secret if record else ())]
    step = Step(
        id=step_id(entry),
        action="create" if entry.is_new else "update",
        key=entry.key,
        resource=entry.resource.address,
        kind=kind.name,
        reason=_reason(context, entry),
        changes=[_shown(context, kind, change, secret) for change in changes],
        ends=[_shown(context, kind, end, secret) for end in ends],
        span=entry.object.span or entry.resource.span,
        location=entry.location,
        physical_id=record.id if record and not entry.is_new else "",
        replacing=entry.action == "replace",
        lock=_lock(context, kind, fields, None if entry.is_new else entry.live),
    )
    step.outage = _server_of(context, kind, entry.key, fields, None if entry.is_new else entry.live)
    if entry.action == "replace" and entry.live:
        step.outage = _served(context, kind, entry.live) or step.outage
    if entry.action == "update" and entry.live:
        _note_effects(step, entry, entry.live)
        step.releases_address = _released(context, kind, entry.live, {each.field: each.after for each in entry.changes})
    elif entry.is_new and entry.is_forced and kind.link and kind.link.holder:
        step.interrupts = name_of(context, kind.link.holder(fields, context.cloud_view))
    elif entry.is_new and (loss := overwritten_by(context, entry)):
        step.loses_data = loss
    return step


def interim_step(context: PlanContext, entry: Entry) -> Step:
    """Return the step in which an entry gives up what others need, before its update."""
    update, name = entry_step(context, entry), entry.kind.relocatable
    staying = context.relocations[entry.key].staying
    return structs.replace(
        update,
        id=interim_step_id(entry),
        is_interim=True,
        reason="what it gives up must be free first, so it does without until its second update",
        changes=[
            structs.replace(each, after=each.after if isinstance(each.after, Secret) else staying)
            for each in update.changes
            if each.field == name
        ],
    )


def overwritten_by(context: PlanContext, entry: Entry) -> str:
    """Describe the data that the entry's create would write over, or return ""."""
    kind, fields = entry.kind, entry.resolved.fields
    if not kind.id_field or not (overwrites := kind.fields[kind.id_field].overwrites):
        return ""
    same_id = context.record_index.by_id.get(ObjectId(kind.name, fields.get(kind.id_field), entry.location))
    earlier = filter(None, (entry.record, same_id))
    return overwrites(fields, [values for each in earlier for values in (each.fields, each.intended)])


def _server_of(context: PlanContext, kind: Kind, key: str, fields: Json, live: Json | None) -> str:
    """Return the server that a step concerns: the object itself, the one that it links to, or its first user."""
    if kind.runs_guests:
        return key
    if kind.link:
        servers = (value for name, value in fields.items() if kind.fields[name].refers in _SERVER_KINDS)
        return name_of(context, next(servers, None))
    return name_of(context, next(iter(kind.users(live)), None)) if kind.users and live else ""


def _served(context: PlanContext, kind: Kind, live: Json) -> str:
    """Return the server that stays, and that is cut off while this link is removed and made again, or ""."""
    id = kind.link.serves(live) if kind.link and kind.link.serves else ""
    server = name_of(context, id)
    return server if server == id or server in context.entries else ""


def _released(context: PlanContext, kind: Kind, live: Json, new_values: Json | None) -> str:
    return ", ".join(kind.released_addresses(live, new_values, context.cloud_view)) if kind.released_addresses else ""


def _note_effects(step: Step, entry: Entry, live: Json) -> None:
    for change in entry.changes:
        erases = entry.kind.fields[change.field].erases
        if change.effect in (Change.INTERRUPT, Change.REBUILD):
            step.interrupts = step.outage
        if change.effect is Change.REBUILD and entry.kind.data:
            step.loses_data = entry.kind.data(live)
        elif erases:
            step.loses_data = step.loses_data or erases(change.after, live)


def postcondition_barrier(resource: Resource, own_steps: list[Step]) -> Step:
    """Return the barrier that checks a resource's postcondition.

    It is a part of the server's outage, so a rolling change goes on only once the condition holds.
    """
    main = next((step for step in own_steps if step.key == resource.address), own_steps[-1])
    return Step(
        id=f"verify {resource.address}",
        action="gate",
        check="postcondition",
        key=resource.address,
        resource=resource.address,
        kind=main.kind,
        span=resource.span,
        outage=next((step.outage for step in (main, *own_steps) if step.outage), ""),
    )


def mark_step(entry: Entry) -> Step:
    """Return the step that writes a new ownership mark on an object that was moved or adopted."""
    assert entry.record
    old_key = entry.record.marked_as
    return Step(
        id=f"mark {entry.key}",
        action="mark",
        key=entry.key,
        resource=entry.resource.address,
        kind=entry.kind.name,
        reason="it is taken over" if old_key == UNMARKED else f"it was moved from {old_key}",
        span=entry.object.span,
        location=entry.location,
        physical_id=entry.record.id,
        lock=entry.key,
    )


def on_remove(removed: Removed) -> Removal:
    """Return what becomes of a leaving object. The template's policy for a successor outranks the recorded one."""
    if removed.is_empty:
        return Removal.DELETE
    return removed.successor.object.on_remove if removed.successor else removed.record.on_remove


def removal_step(context: PlanContext, removed: Removed) -> Step:
    """Return the delete or release step of a leaving object, with what it interrupts, loses and gives up."""
    context = context.at(removed.location)
    kind, record, successor = removed.kind, removed.record, removed.successor
    identifying = [name for name in (kind.link.ends if kind.link else ("name", "size")) if name in record.fields]
    step = Step(
        id=removed.step_id,
        action="release" if removed.is_released else "delete",
        key=record.key,
        resource=record.resource,
        kind=kind.name,
        reason=removed.reason,
        changes=[
            _shown(context, kind, FieldChange(name, record.fields[name], None), record.secret) for name in identifying
        ],
        span=successor.object.span if successor else None,
        location=record.location,
        physical_id=record.id,
        replacing=successor is not None,
        outage=_server_of(context, kind, record.key, record.fields, None),
        bundled_into=removed.bundled_into.step_id if removed.bundled_into else "",
        lock="" if removed.bundled_into else _lock(context, kind, record.fields, removed.live),
    )
    if successor and (served := _served(context, kind, removed.live)):
        step.interrupts = step.outage = served
    if not removed.is_released:
        step.releases_address = _released(context, kind, removed.live, None)
    step.loses_data = secret_loss(record)  # A release drops the record too.
    if removed.is_released or removed.is_empty or (successor and successor.is_tentative and successor.object.protected):
        return step  # The barrier of a tentative replacement never lets a protected object go.
    if kind.data and (loss := kind.data(removed.live)):
        is_copied = on_remove(removed) is Removal.SNAPSHOT and kind.snapshot
        step.loses_data = loss + ", once a copy has been taken" * bool(is_copied)
    if removed.is_unmanaged:
        step.loses_data = f"this {kind.noun}, which may belong to a stack in another state or to another tool"
    if kind.unfinished_work and (work := kind.unfinished_work(removed.live, record.private)):
        step.loses_data = ", and ".join(filter(None, (step.loses_data, work)))
    if (kind.runs_guests and successor) or (kind.link and kind.link.bundled_into and not removed.bundled_into):
        step.interrupts = step.outage
    return step
