"""Decides the action for one object of the template: create, update, replace, hold, defer or nothing."""

from msgspec import structs

from trueup.kinds import KINDS
from trueup.model.addresses import is_covered, names_exactly
from trueup.model.kind import Kind
from trueup.model.objects import Change, Object, Resource
from trueup.model.records import ASSUMED, CREATE_FAILED, Record
from trueup.model.remedies import Hint, repairing, replacing
from trueup.model.steps import Drift, FieldChange
from trueup.model.values import Unknown, id_of, is_known
from trueup.planner.borrowed_links import is_borrowed
from trueup.planner.context import PlanContext, live_of
from trueup.planner.diff import compare, compare_for_step, is_disruptive, keep_applied
from trueup.planner.drafts import draft_of
from trueup.planner.entry import Entry, Options, references
from trueup.planner.joint_lists import joint_fields
from trueup.planner.lost_objects import held_among, held_needs, way_to_remake
from trueup.planner.references import resolve, validate
from trueup.planner.unknowns import is_tentative, may_be_unchanged


def decide(context: PlanContext, resource: Resource, object: Object, record: Record | None = None) -> Entry:
    """Return the entry for an object. Give `record` to decide it again, with a predecessor that takes its key back."""
    entry = Entry(object=object, kind=KINDS[object.kind], resource=resource, id=id_of(object.key), record=record)
    context = context.at(entry.location)
    entry.is_forced = is_covered(object.key, context.options.repair)
    if resource.address in context.deferred:
        entry.action, entry.resolved = "defer", resolve(context, entry, context.record_index.pins[entry.location])
        validate(context, entry)
    elif entry.kind.link:
        _decide_link(context, entry)
    else:
        _decide_object(context, entry)
    if entry.is_new:
        name = entry.resolved.fields.get(entry.kind.id_field, entry.object.initial.get(entry.kind.id_field))
        entry.id = name if isinstance(name, str) else id_of(entry.key)
        entry.wanted = entry.recorded = entry.resolved.fields
    elif entry.record:
        entry.id = entry.record.id or entry.id
    return entry


def is_named_for_replacement(options: Options, key: str) -> bool:
    """Return whether `--replace` names this key, or the API has marked it unhealthy."""
    return key in options.unhealthy or names_exactly(options.replace, key)


def _is_replacement_requested(context: PlanContext, entry: Entry) -> bool:
    return is_named_for_replacement(context.options, entry.key) and entry.key not in context.options.replaced


def has_outdated_shape(context: PlanContext, entry: Entry) -> bool:
    """Return whether an object is made anew, although its resource was lowered to fit the old object."""
    differs = entry.object.differs_if_new
    return bool(differs and entry.is_new and entry.record and not context.is_reshaped(entry.key) and differs())


def _resolve(context: PlanContext, entry: Entry, record: Record | None) -> None:
    entry.resolved = resolve(context, entry, record.pins if record and record.location == entry.location else {})
    validate(context, entry)


def _plan_create(context: PlanContext, entry: Entry, reason: str, *, replacing: bool = False) -> None:
    """Decide on a new object. Its names are resolved afresh, without the old object's pins."""
    entry.action, entry.reason = "replace" if replacing else "create", reason
    if entry.resolved.pins and entry.record:
        _resolve(context, entry, None)


def _drift(context: PlanContext, entry: Entry, message: str, *, repaired: bool, hint: Hint = "") -> None:
    context.drift.append(Drift(key=entry.key, kind=entry.kind.name, message=message, repaired=repaired, hint=hint))


def _hold(context: PlanContext, entry: Entry, record: Record, message: str, hint: Hint) -> None:
    """Leave an object as it is, with no step, and report why as drift."""
    entry.action, entry.recorded, entry.reason, entry.hint = "hold", record.fields, message, hint
    _drift(context, entry, message, repaired=False, hint=hint)


def _decide_object(context: PlanContext, entry: Entry) -> None:
    kind = entry.kind
    record = entry.record = entry.record or context.record_index.take(entry.resource.address, entry.key, kind.name)
    if record is None and context.adopter:
        record = entry.record = context.adopter.take(entry)
        if record and context.adopter.only_adopts:
            entry.live = context.body_of(record)
            return None
    if old := _wanted_predecessor(context, entry, record):
        record = entry.record = context.record_index.reinstate(old, record)
    _resolve(context, entry, record)
    if record is None:
        return _plan_create(context, entry, "it is new")
    live = entry.live = context.body_of(record)
    is_asked = _is_replacement_requested(context, entry)
    if live is None:
        return _decide_missing(context, entry, record, is_asked)
    if kind.absent_reason and (absent_reason := kind.absent_reason(live)):
        if not is_asked and record.intent != "delete":
            return _hold(context, entry, record, absent_reason, "")
        entry.delete_first = True
        return _plan_create(context, entry, f"it {absent_reason}", replacing=True)
    has_failed = record.intent == "create" and kind.has_create_failed and kind.has_create_failed(live)
    if has_failed or CREATE_FAILED in record.private:
        entry.delete_first = True
        return _plan_create(context, entry, "it failed to be created", replacing=True)
    if kind.is_deleting and kind.is_deleting(live):
        if kind.irreplaceable and record.intent != "delete" and not is_asked:
            return _decide_missing(context, entry, record, is_asked)
        entry.delete_first = True
        return _plan_create(context, entry, "it is being deleted", replacing=True)
    if record.location != entry.location:
        old_place, new_place = map(context.location_name, (record.location, entry.location))
        return _plan_create(context, entry, f"it cannot move from {old_place} to {new_place}", replacing=True)
    if entry.key in context.displaced:
        entry.delete_first = True
        return _plan_create(context, entry, context.displaced[entry.key], replacing=True)
    if kind.status_warning and record.intent != "create" and (status_warning := kind.status_warning(live)):
        _drift(context, entry, status_warning, repaired=False)
    _decide_existing(
        context, entry, record, "its replacement was requested" if is_asked else _why_triggered(context, entry, record)
    )
    return None


def _why_triggered(context: PlanContext, entry: Entry, record: Record) -> str:
    """Return why another resource's change replaces this object, or "".

    A trigger that an unfinished run has applied no longer shows as a change, so the stack remembers it.
    """
    owed = context.options.triggered.get(record.create_id, "") if entry.object.has_triggers else ""
    return owed or entry.object.replace_because


def _wanted_predecessor(context: PlanContext, entry: Entry, record: Record | None) -> Record | None:
    """Return the old object, if the template has gone back to it in the middle of a replacement."""
    candidates = context.record_index.predecessors(entry.key, entry.kind.name)
    if not candidates or entry.key in context.options.replaced or _is_replacement_requested(context, entry):
        return None
    if record and record.intent != "create" and can_be_updated(context, entry, record):
        return None
    return next((old for old in candidates if can_be_updated(context, entry, old)), None)


def can_be_updated(context: PlanContext, entry: Entry, record: Record) -> bool:
    """Return whether the recorded object can become what the entry asks for, without being replaced."""
    live = context.body_of(record)
    if live is None or record.location != entry.location or _why_triggered(context, entry, record):
        return False
    diagnostics = dict(context.diagnostics)
    trial = structs.replace(entry, resolved=resolve(context, entry, record.pins))
    comparison = compare(context, trial, record, live)
    context.diagnostics = diagnostics  # A name that only another record has pinned is no fault of the template.
    return not comparison.refusals and all(change.effect is not Change.REPLACE for change in comparison.changes)


def _decide_missing(context: PlanContext, entry: Entry, record: Record, is_asked: bool) -> None:
    """Decide for a recorded object that the cloud no longer has.

    A lost volume is made again only on request, and what cannot be made without that volume waits for it.
    """
    if record.intent in ("create", "delete"):
        _plan_create(context, entry, "an earlier run did not finish")
    elif entry.kind.irreplaceable and not is_asked:
        _hold(context, entry, record, f"is lost: someone deleted {record.id}", way_to_remake(entry))
    elif not is_asked and (held := held_needs(context, entry)):
        keys = [each.key for each in held]
        message = f"was deleted outside trueup ({record.id}), and cannot be made again without {' and '.join(keys)}"
        _hold(context, entry, record, message, replacing("{} makes all of that anew, without the data.", *keys))
    else:
        _drift(context, entry, f"was deleted outside trueup ({record.id})", repaired=True)
        _plan_create(context, entry, "it was deleted outside trueup")


def _decide_link(context: PlanContext, entry: Entry) -> None:
    kind = entry.kind
    assert kind.link
    entry.resolved = resolve(context, entry, context.record_index.pins[entry.location])
    validate(context, entry)
    fields = entry.resolved.fields
    ends = [fields.get(end) for end in kind.link.ends]
    identity = kind.identity(fields, context.location)
    if all(not isinstance(end, Unknown) or end.id_of for end in ends):
        if (first := context.links.get(identity)) and _is_same_link(context, first, entry):
            entry.alias_of = first
            return
        context.links.setdefault(identity, entry)
    fellows = context.joint_lists.fellows(entry)
    record = entry.record = context.record_index.take_link(identity, entry.key, fellows) if is_known(ends) else None
    live = entry.live = live_of(kind, fields, record.id if record else "", context.cloud_view)
    entry.is_borrowed = is_borrowed(context, entry)
    if record is None and context.adopter:
        record = entry.record = context.adopter.take_link(entry)
        if record and context.adopter.only_adopts:
            return
    lost = [other for end in ends if (other := context.entry_of(end)) and other.action == "hold"]
    if record and lost:
        entry.action, entry.recorded = "hold", record.fields
    elif record and live and ((why := why_in_the_way(context, entry, record)) or record.intent in ("", "update")):
        is_asked = _is_replacement_requested(context, entry)
        _decide_existing(context, entry, record, "its replacement was requested" if is_asked else why)
    elif record and not record.intent:
        _decide_broken_link(context, entry, record)
    elif record:
        _plan_create(context, entry, "an earlier run did not finish")
    else:
        _plan_create(context, entry, "it is in the cloud already" if entry.is_borrowed else "it is new")
        _check_not_taken(context, entry)


def why_in_the_way(context: PlanContext, entry: Entry, record: Record) -> str:
    """Return why another change needs this link to be removed and made again, or ""."""
    if entry.key in context.displaced:
        return context.displaced[entry.key]
    return next((f"{base.key} changes under it" for base in changing_ends(context, entry.kind, record)), "")


def changing_ends(context: PlanContext, kind: Kind, record: Record) -> list[Entry]:
    """Return the objects at this link's ends whose update has to wait until the link is removed.

    A link that takes an object with it stays for a value that may turn out the same. If not, the update is refused.
    """
    link, bases, context = kind.link, [], context.at(record.location)
    if link and link.rests_on and (live := context.body_of(record)):
        ends = kind.live_fields(live) | record.fields
        for end, field in link.rests_on.items():
            base = context.entry_of(ends.get(end))
            if base and base.live and base.record and base.action == "update" and field in base.changed:
                moved = context.relocations.get(base.key)
                values = {field: moved.staying if moved and moved.reason else base.wanted[field]}
                if record.fields.get(link.consumes) and may_be_unchanged(values):
                    continue
                if not (link.outlasts and link.outlasts(live, values, base.live, base.record, context.cloud_view)):
                    bases.append(base)
    return bases


def _is_same_link(context: PlanContext, first: Entry, second: Entry) -> bool:
    """Return whether a second declaration with the same ends asks for the same thing, and needs no record."""
    kind, fields = second.kind, second.resolved.fields
    if joint_fields(kind.name):
        has_record = context.record_index.has_link(kind.identity(fields, context.location), second.key)
        return is_known(fields) and fields == first.resolved.fields and not has_record
    return all(first.resolved.fields.get(name) == fields.get(name) for name, f in kind.fields.items() if f.contested)


def _check_not_taken(context: PlanContext, entry: Entry) -> None:
    """Report an error if a new link would overwrite a value that someone else has set."""
    if entry.live is None or entry.is_forced:
        return
    found = entry.kind.live_fields(entry.live)
    for name, wanted in entry.resolved.fields.items():
        if entry.kind.fields[name].contested and found.get(name) not in (None, wanted):
            theirs = "another secret" if name in entry.resolved.secret else found[name]
            message = f"someone else has set its {name.replace('_', ' ')} to {theirs}"
            context.add_diagnostic(entry, message, name, repairing("{} takes it from them.", entry.key))


def _blocked_reason(context: PlanContext, entry: Entry, changed: frozenset[str]) -> str:
    """Return why drift in these fields cannot be repaired, or "". No fields stand for a whole link."""
    needed = {name: value for name, value in entry.resolved.fields.items() if name in changed or not changed}
    if held := held_among(context, entry, needed):
        return f"{held[0].key} {held[0].reason}"
    return entry.kind.blocked_reason(draft_of(context, entry, changed)) if entry.kind.blocked_reason else ""


def _decide_broken_link(context: PlanContext, entry: Entry, record: Record) -> None:
    """Decide for a recorded link that someone removed, or moved to another object."""
    assert entry.kind.link
    holder = entry.kind.link.holder(record.fields, context.cloud_view) if entry.kind.link.holder else ""
    if holder and not entry.is_forced:
        _hold(context, entry, record, f"was moved to {holder}", repairing("{} takes it back.", entry.key))
    elif blocked_reason := _blocked_reason(context, entry, frozenset()):
        _hold(context, entry, record, "was removed outside trueup", f"It stays so while {blocked_reason}.")
    else:
        _drift(context, entry, "was removed outside trueup", repaired=True)
        _plan_create(context, entry, "it was removed outside trueup")


def _decide_existing(context: PlanContext, entry: Entry, record: Record, replace_because: str) -> None:
    assert entry.live is not None
    comparison = compare_for_step(context, entry, record, entry.live)
    if stale := frozenset(
        c.field for c in comparison.changes if entry.kind.fields[c.field].refers and entry.resolved.pins
    ):
        # Only a value that a step needs has to exist still.
        needed = frozenset(c.field for c in comparison.changes if not (c.drift and is_disruptive(entry, c)))
        entry.resolved = resolve(context, entry, record.pins, stale if entry.is_forced else stale & needed)
        comparison = compare_for_step(context, entry, record, entry.live)
    entry.wanted, entry.recorded = comparison.wanted, comparison.recorded
    if entry.kind.unasked_state and not record.intent and "*" not in entry.object.ignored:
        if state := entry.kind.unasked_state(entry.live, {*entry.wanted, *entry.recorded, *entry.object.ignored}):
            _drift(context, entry, f"{state}, which the template does not ask for", repaired=False)
    for name, extras in comparison.additions.items():
        _drift(context, entry, f"someone added to its {name.replace('_', ' ')}: {', '.join(extras)}", repaired=False)
    entry.changes = [change for change in comparison.changes if _is_acted_on(context, entry, record, change)]
    forcing = [change for change in entry.changes if _forces_replacement(context, entry, record, change)]
    for change in forcing:
        change.effect = Change.REPLACE
    if replace_because or forcing:
        names = " and ".join(change.field.replace("_", " ") for change in forcing)
        is_certain = (
            entry.kind.link
            or _is_replacement_requested(context, entry)
            or record.create_id in context.options.triggered
        )
        entry.is_tentative = not is_certain and is_tentative(context, entry, forcing)
        condition = "; it stays if that turns out unchanged" if entry.is_tentative else ""
        _plan_create(
            context, entry, (replace_because or f"its {names} cannot change in place") + condition, replacing=True
        )
        entry.delete_first = _must_go_first(entry, record) or _stands_on_one_that_goes_first(context, entry, record)
        return
    for name in comparison.notes.keys() - entry.changed:
        context.add_diagnostic(entry, comparison.notes[name], name, severity="note")
    for name, why in comparison.refusals.items():
        context.add_diagnostic(entry, why, name, replacing("{} makes a new one, without the data.", entry.key))
    if entry.changes:
        is_repair = all(change.drift for change in entry.changes)
        entry.action, entry.reason = "update", "it was changed outside trueup" if is_repair else "the template changed"
    elif record.intent == "create" or (record.intent and entry.kind.resume):
        entry.action, entry.reason = "update", "an earlier run did not finish"
    elif ASSUMED in entry.recorded.values():
        entry.action, entry.reason = "update", "only its record changes, once what was taken as matching is known"


def _is_acted_on(context: PlanContext, entry: Entry, record: Record, change: FieldChange) -> bool:
    """Return whether the plan makes this change. Drift is reported here, whether or not it is repaired."""
    name, noun = change.field, change.field.replace("_", " ")
    if change.effect is Change.AT_CREATION:
        keep_applied(entry.recorded, record, name)
        if (
            not entry.kind.fields[name].quiet
            and not change.drift
            and change.after is not None
            and is_known(change.after)
        ):
            message = f"its {noun} has changed, which applies only when the {entry.kind.noun} is created"
            context.add_diagnostic(entry, message, name, severity="note")
        return False
    is_settled = entry.key in context.options.settled or name in context.options.unchanged.get(entry.key, ())
    if is_settled and may_be_unchanged(change.after):
        keep_applied(entry.recorded, record, name)
        return False
    if not change.drift or record.intent == "create":
        change.drift = False
        return True
    message = f"its {noun} was changed outside trueup"
    if is_disruptive(entry, change) and not entry.is_forced:
        keep_applied(entry.recorded, record, name)
        _drift(context, entry, message, repaired=False, hint=repairing("{} changes it back.", entry.key))
        return False
    if blocked_reason := _blocked_reason(context, entry, frozenset([name])):
        _drift(context, entry, message, repaired=False, hint=f"It stays so while {blocked_reason}.")
        return False
    _drift(context, entry, message, repaired=True)
    return True


def _forces_replacement(context: PlanContext, entry: Entry, record: Record, change: FieldChange) -> bool:
    """Return whether a change needs a new object.

    It does if the field refers to an object that is deleted before its successor exists: only a relocatable field can
    bridge that gap.
    """
    if change.effect is Change.REPLACE or change.field == entry.kind.relocatable:
        return change.effect is Change.REPLACE
    successors = (context.entry_of(id) for _, id in references(entry, {change.field: change.after}))
    old_ids = {id for _, id in references(entry, {change.field: change.before})}
    return any(
        other and other.delete_first and other.record and other.record.object_id in old_ids for other in successors
    )


def _stands_on_one_that_goes_first(context: PlanContext, entry: Entry, record: Record) -> bool:
    """Return whether the old object refers to one that is deleted before its successor exists."""
    bases = (
        context.entries.get(old.key)
        for _, id in references(record, record.fields)
        if (old := context.record_index.by_id.get(id))
    )
    return any(base and base.delete_first and not isinstance(base.id, str) for base in bases)


def _must_go_first(entry: Entry, record: Record) -> bool:
    """Return whether the old object and its successor cannot exist side by side."""
    kind, fields = entry.kind, entry.object.initial | entry.resolved.fields
    if kind.link or (kind.delete_first and not entry.object.create_first):
        return True
    if kind.clashes and kind.clashes(fields, record.fields):
        return True
    held = kind.live_fields(entry.live or {}) | record.fields
    return bool(kind.holds and set(kind.holds(fields)) & set(kind.holds(held)))
