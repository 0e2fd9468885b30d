"""Applies the ownership check of `kinds.ownership` to a plan, so that the user sees its verdicts before the apply."""

from msgspec import structs

from trueup.kinds import KINDS
from trueup.kinds.ownership import Verdict, touched_by, verdict_on
from trueup.model.addresses import is_covered
from trueup.model.diagnostics import Diagnostic
from trueup.model.marks import stack_mark
from trueup.model.records import UNMARKED, Record
from trueup.model.remedies import Hint, Run, repairing
from trueup.model.steps import Drift, Step
from trueup.planner.context import PlanContext
from trueup.planner.removals import Removals


def _verdict(context: PlanContext, record: Record) -> Verdict:
    live = context.body_of(record)
    return verdict_on(record, live, stack_mark(context.stack.name)) if live else Verdict.OURS


_FORGET = "{} drops it from this stack, and leaves it as it is."


def _named(record: Record) -> str:
    return f"{KINDS[record.kind].noun} {record.id}"


def _forget_hint(context: PlanContext, record: Record, sentence: str = _FORGET) -> Run:
    return Run(sentence, "forget", (context.stack.name, record.key))


def _is_repaired(context: PlanContext, record: Record) -> bool:
    return record.key in context.entries and is_covered(record.key, context.options.repair)


def report_marks(context: PlanContext) -> None:
    """Report as drift each object that stays in the stack without the stack's mark. Call it before ordering."""
    for entry in context.entries.values():
        record = entry.record
        if not (record and entry.live and entry.kind.collection) or entry.is_new:
            continue
        if (verdict := _verdict(context, record)) is Verdict.OURS or not (verdict.is_refusal or entry.is_forced):
            continue
        is_repaired = verdict is Verdict.MARK_LOST and _is_repaired(context, record)
        hint: Hint = _forget_hint(context, record)
        if is_repaired:
            entry.record, hint = structs.replace(record, marked_as=UNMARKED), ""
        elif verdict is Verdict.MARK_LOST:
            repair = repairing("If it is still the stack's, {} marks it again.", entry.key)
            hint = repair, _forget_hint(context, record, f"If not, {_FORGET}")
        context.drift.append(
            Drift(key=entry.key, kind=entry.kind.name, message=verdict.value, repaired=is_repaired, hint=hint)
        )


def _changed_record(context: PlanContext, leaving: dict[str, Record], step: Step) -> Record | None:
    """Return the record of what a step changes, or None if the step makes a new object or changes nothing."""
    if step.action in ("gate", "release"):
        return None
    if step.id in leaving:
        return leaving[step.id]
    entry = context.entries[step.key]
    if entry.kind.link:
        fields = entry.resolved.fields
        return Record(
            create_id="", key=entry.key, resource=step.resource, kind=step.kind, fields=fields, location=step.location
        )
    return None if entry.is_new else entry.record


def _only_restores_the_mark(step: Step) -> bool:
    """Return whether a step only restores a description, whose mark was lost in an edit by hand."""
    return step.action == "update" and all(each.drift and each.field == "description" for each in step.changes)


def _ask_for_consent(context: PlanContext, step: Step, record: Record) -> None:
    step.is_unmarked = True
    is_harmless = step.action in ("create", "mark") or _only_restores_the_mark(step)
    if is_harmless or ((step.action != "delete" or KINDS[step.kind].link) and _is_repaired(context, record)):
        return
    whose = f"{_named(record)}, which has lost the stack's mark and may be someone else's"
    if step.loses_data:
        step.loses_data += f": {whose}"
    elif KINDS[step.kind].link:
        step.loses_data = f"this {KINDS[step.kind].noun} of {whose}"
    else:
        step.loses_data = whose if step.action == "delete" else f"the current settings of {whose}"


def check_steps(context: PlanContext, removals: Removals, steps: list[Step]) -> None:
    """Refuse each step on another stack's object, and put each step on an unmarked object under the data guard."""
    leaving = {each.step_id: each.record for each in removals.removed}
    refused: dict[str, Diagnostic] = {}
    for step in steps:
        subject = _changed_record(context, leaving, step)
        for record in touched_by(subject, context.record_index.by_id.get) if subject else ():
            verdict = _verdict(context, record)
            if verdict.is_refusal:
                message = f"{_named(record)} {verdict.value}, so this stack will not change or delete it"
                refused[step.key] = Diagnostic(
                    message, None, _forget_hint(context, record), address=record.key, code="ownership"
                )
            elif verdict is Verdict.MARK_LOST and not step.is_unmarked:
                _ask_for_consent(context, step, record)
    # Any other hint about such an object would tell the user to change what is someone else's.
    context.diagnostics = {each: None for each in context.diagnostics if each.address not in refused}
    context.diagnostics |= dict.fromkeys(refused.values())
