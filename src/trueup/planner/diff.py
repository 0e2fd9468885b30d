"""Compares three values for each field: the desired one, the last applied one and the live one."""

from msgspec import Struct

from trueup.kinds.collections import COLLECTIONS
from trueup.model.fields import KEEP, Field, target
from trueup.model.objects import Change, ObjectId
from trueup.model.records import ASSUMED, CAVEAT, REBUILD_SENT, Record
from trueup.model.steps import FieldChange
from trueup.model.values import Json, Value, is_known
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Resolved
from trueup.planner.references import resolve_field


class Comparison(Struct):
    changes: list[FieldChange] = []
    wanted: Json = {}
    """As `Entry.wanted`."""
    recorded: Json = {}
    """As `Entry.recorded`."""
    additions: dict[str, list[str]] = {}
    """By field, the keys and members that others have put into a shared field."""
    refusals: dict[str, str] = {}
    """By field, why the change cannot be made, as when a volume would shrink."""
    notes: dict[str, str] = {}
    """By field, why the object may not have the wanted value, although no change is planned."""


def last_applied(entry: Entry, record: Record) -> Json:
    """Return the record's fields, with what an unfinished update may have added to them."""
    applied = dict(record.fields)
    for name, value in record.intended.items():
        field = entry.kind.fields[name]
        if field.shared and name in applied:
            applied[name] = applied[name] | value if isinstance(value, dict) else [*applied[name], *value]
        elif field.readable and not (field.shared == "once stated" and name in entry.resolved.fields):
            applied.setdefault(name, value)  # A first statement that may not have landed still takes the whole field.
    return applied


def _is_uncertain(entry: Entry, record: Record, name: str) -> bool:
    """Return whether an unfinished update may have left a field otherwise than the cloud shows or the state says."""
    field, status_warning = entry.kind.fields[name], entry.kind.status_warning
    if name not in record.intended:
        return False
    if entry.object.policies.get(name, field.change) is not Change.REBUILD:
        return not field.readable
    # After a failed rebuild, Nova shows the new image on a server that is in ERROR.
    has_failed = bool(status_warning and entry.live and status_warning(entry.live))
    return bool(record.private.get(REBUILD_SENT)) and (has_failed or not field.readable)


def unstated_defaults(context: PlanContext, entry: Entry, record: Record) -> Json:
    """Return the defaults of the fields that were applied, or about to be, and that the template no longer states."""
    names = last_applied(entry, record).keys() - entry.resolved.fields.keys()
    defaults = {name: _unstated(context, entry, name, entry.live or {}) for name in sorted(names)}
    return {name: value for name, value in defaults.items() if value is not KEEP and value is not None}


def was_not_taken(field: Field, sent: Value, shown: Value) -> bool:
    """Return whether the cloud shows that it did not take the value of a field that is not readable."""
    return bool(field.echoes and shown is not None and not field.echoes(sent, shown))


def _satisfies(field: Field, wanted: Value, have: Value) -> bool:
    if wanted == have:
        return is_known(wanted)
    if not is_known(wanted) or (have is None and field.default is KEEP):
        return False
    return wanted is not None and field.same(wanted, have)


def _unstated(context: PlanContext, entry: Entry, name: str, live: Json) -> Value:
    """Return the value that a field returns to once the template no longer states it, or KEEP."""
    field = entry.kind.fields[name]
    if name in entry.object.lasting or name in entry.object.defaults:
        return KEEP if name in entry.object.lasting else entry.object.defaults[name]
    if entry.object.initial.get(name) is not None and field.readable:
        return entry.object.initial[name]
    default = field.default(live) if callable(field.default) else field.default
    if field.refers and default not in (KEEP, None):
        return resolve_field(context, entry, name, default, {}, entry.resolved)
    return default


def _without_ignored_keys(entry: Entry, name: str, wanted: Value, have: Value) -> Value:
    keys = {path.partition(".")[2] for path in entry.object.ignored if path.startswith(f"{name}.")}
    if not keys or not isinstance(wanted, dict):
        return wanted
    return {k: v for k, v in wanted.items() if k not in keys} | {k: v for k, v in (have or {}).items() if k in keys}


def _is_remade(context: PlanContext, wanted: ObjectId, applied: Value) -> bool:
    """Return whether a field still refers to the same object of the template, which someone deleted."""
    other = context.entry_of(wanted)
    if not other or not other.record or not isinstance(applied, str):
        return False
    is_missing = other.action == "create" and not other.is_done
    return applied in other.record.former_ids or (is_missing and applied == other.record.id)


def compare(context: PlanContext, entry: Entry, record: Record, live: Json) -> Comparison:
    """Compare each field that the template states or once stated. Any other field is not ours, and is left alone."""
    context = context.at(entry.location)
    kind, stated, ignored = entry.kind, entry.resolved.fields, entry.object.ignored
    applied, found = last_applied(entry, record), kind.live_fields(live)
    obscured = kind.obscured(live, record) if kind.obscured else {}
    if record.private.get(CAVEAT) and entry.is_forced and not record.intent:
        obscured = {}  # A repair asks again for what the cloud refused.
    result = Comparison(recorded=dict(stated))
    for name, field in kind.fields.items():
        is_ours = name in stated or name in applied or name in record.intended
        if not is_ours or (kind.link and name in kind.link.ends):
            continue
        if applied.get(name) == ASSUMED:
            if not is_known(stated.get(name)):
                keep_applied(result.recorded, record, name)
            continue
        if name in ignored or "*" in ignored:
            keep_applied(result.recorded, record, name)
            continue
        wanted = stated[name] if name in stated else _unstated(context, entry, name, live | result.wanted)
        if wanted is KEEP:
            if not field.readable or name in entry.object.lasting:
                keep_applied(result.recorded, record, name)
            continue
        default = None if field.default is KEEP else field.default
        have = found.get(name) if field.readable else applied.get(name, default)
        have = obscured.get(name, have)
        if record.intent == "create" and name in applied and was_not_taken(field, have, live.get(field.wire or name)):
            have = live[field.wire or name]  # The record holds what the create asked for, which was never verified.
            if field.change is Change.AT_CREATION and states(entry, name) and is_known(wanted):
                if was_not_taken(field, wanted, have):
                    result.refusals[name] = f"the cloud did not take its {name}, and cannot add one: leave that out"
        wanted = result.wanted[name] = _without_ignored_keys(entry, name, wanted, have)
        if name in obscured and have is None:
            keep_applied(result.recorded, record, name)
            result.notes[name] = f"the cloud shows no {name.replace('_', ' ')} for it now, so that is compared later"
            continue
        if name in obscured and record.private.get(CAVEAT):
            result.notes[name] = record.private[CAVEAT]
        if field.forbids and name in applied and is_known(wanted) and (why := field.forbids(wanted, applied[name])):
            if context.options.is_rollback:
                message = f"{why}, so the rollback leaves its {name} as it is"
                context.add_diagnostic(entry, message, name, severity="note")
            else:
                result.refusals[name] = why
        of_others = context.joint_lists.stated_by_others(entry, name) if field.joint_on else set()
        whole = target(field, wanted, applied.get(name), have, of_others) if is_known(wanted) else wanted
        if whole is not wanted and name in stated and not kind.link:  # A link claims nothing but its own members.
            if added := [each for each in whole if each not in wanted and not (of_others and each in of_others)]:
                result.additions[name] = [_as_text(each) for each in added]
        if of_others and is_known(wanted):
            # A member that passes to another object stays on this record until that object's record has it.
            passing = of_others.intersection(applied.get(name, ())) - {
                *wanted,
                *context.joint_lists.recorded_by_others(entry, name),
            }
            result.recorded |= {name: [*wanted, *sorted(passing)]} if passing and field.shared else {}
        is_doubted = have is True and is_known(wanted)
        if is_doubted and field.is_explained and field.is_explained(wanted, live, context.cloud_view, context.old_peer):
            is_drift = bool(entry.record) and record.fields.get(name) is True
            result.changes += [FieldChange(name, False, True, Change.UPDATE, drift=is_drift)] if wanted else []
            continue
        if _satisfies(field, whole, have) and not _is_uncertain(entry, record, name):
            continue
        if field.is_met and name not in applied and is_known(wanted) and field.is_met(wanted, live, context.cloud_view):
            continue
        effect = entry.object.policies.get(name, field.change)
        is_remade = bool(field.refers) and _is_remade(
            context, ObjectId(str(field.refers), wanted, entry.location), applied.get(name)
        )
        if is_remade and isinstance(field.refers, str) and COLLECTIONS[field.refers].pinned:
            keep_applied(result.recorded, record, name)
            continue
        is_unedited = name in applied and name not in record.intended and _is_same(field, wanted, applied[name])
        is_taken = field.contested and bool(have) and have not in (applied.get(name, have), record.intended.get(name))
        result.changes.append(FieldChange(name, have, whole, effect, drift=is_unedited or is_taken))
    return result


def states(entry: Entry, name: str) -> bool:
    """Return whether the template gives a field a value that counts for an existing object."""
    return name in entry.resolved.fields and entry.object.ignored.isdisjoint([name, "*"])


def compare_for_step(context: PlanContext, entry: Entry, record: Record, live: Json) -> Comparison:
    """Compare as `compare` does, and add the change of a field that has to move off what the plan takes away."""
    result, relocation = compare(context, entry, record, live), context.relocations.get(entry.key)
    if relocation and relocation.reason:
        name = entry.kind.relocatable
        if states(entry, name):
            wanted = result.recorded[name] = entry.resolved.fields[name]
        else:
            wanted = resolve_field(context, entry, name, relocation.implied, {}, Resolved())
            result.recorded.pop(name, None)
        change = FieldChange(name, entry.kind.live_fields(live)[name], wanted, entry.kind.fields[name].change)
        result.wanted[name], result.changes = wanted, [*(each for each in result.changes if each.field != name), change]
    return result


def _as_text(member: Value) -> str:
    return " ".join(f"{name}={value}" for name, value in member.items()) if isinstance(member, dict) else str(member)


def _is_same(field: Field, wanted: Value, applied: Value) -> bool:
    return _satisfies(field, wanted, applied) and _satisfies(field, applied, wanted)


def keep_applied(recorded: Json, record: Record, name: str) -> None:
    """Record a field's last applied value again, because the plan does not act on that field."""
    if name in record.fields:
        recorded[name] = record.fields[name]
    else:
        recorded.pop(name, None)


def is_disruptive(entry: Entry, change: FieldChange) -> bool:
    """Return whether a change interrupts, erases or replaces something, or takes a value from someone else."""
    return change.effect is not Change.UPDATE or entry.kind.fields[change.field].contested
