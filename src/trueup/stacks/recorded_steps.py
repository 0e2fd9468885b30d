"""Steps that need only the stored records and no template: mark, release, suspend and wake."""

from collections import defaultdict
from collections.abc import Callable

from msgspec import structs

from trueup.executor import Journal, RunContext, execute
from trueup.kinds import KINDS
from trueup.model.cloud_cache import CloudCache
from trueup.model.diagnostics import Diagnostic
from trueup.model.marks import stack_mark
from trueup.model.records import Record
from trueup.model.steps import Action, Step
from trueup.model.work import Work
from trueup.stacks.approval import Approval
from trueup.stacks.plans import StackContext


class _RecordEvaluator:
    """Implements `model.work.StepEvaluator` from the records alone."""

    def __init__(self, records: list[Record]) -> None:
        self._records = {record.create_id: record for record in records}

    async def prepare(self, step: Step, bundled_links: list[Step]) -> Work:
        record = self._records[step.id]
        outcome = structs.replace(record, marked_as="") if step.action == "mark" else record
        return Work(record=record, outcome=None if step.action == "release" else outcome, leaves_origin=False)

    async def unmet(self, step: Step, record: Record, asked: frozenset[str]) -> list[Diagnostic]:
        return []  # These steps set no field.

    def finished(self, step: Step, record: Record) -> None:
        self._records[step.id] = record

    def conceal(self, text: str) -> str:
        return text


def step_on(record: Record, action: Action) -> Step:
    """Return a step that performs the action on a recorded object, for `run_as_recorded`."""
    return Step(
        id=record.create_id,
        action=action,
        key=record.key,
        resource=record.resource,
        kind=record.kind,
        physical_id=record.id,
        location=record.location,
    )


async def run_as_recorded(
    context: StackContext, records: list[Record], steps: list[Step], approval: Approval
) -> list[Diagnostic]:
    """Run steps that `step_on` made for these records, and return the errors."""
    run = RunContext(
        reach=context.clouds.reach,
        stack=context.info,
        documents=context.store.documents,
        journal=Journal(context.store, context.stack.id, context.store.records(context.stack.id), approval.on_event),
        cloud_view=CloudCache(context.cloud.project_id),
        evaluator=_RecordEvaluator(records),
        stack_mark=stack_mark(context.stack.name),
    )
    return (await execute(run, steps, None, approval.stop)).errors


async def switch_power(
    context: StackContext, approval: Approval, announce: Callable[[list[str]], None], *, awake: bool
) -> list[Diagnostic]:
    """Wake or suspend the stack's servers, and return the errors.

    A server wakes after the servers that it depends on, and is suspended before them. `announce` is called with the
    resource address of every step, before any step runs.
    """
    records = [r for r in context.store.records(context.stack.id) if KINDS[r.kind].power and r.id and not r.retired]
    tree = context.store.resources(context.stack.id)
    waits_for, step_ids = defaultdict(list), defaultdict(list)
    known = {resource.address for resource in tree}
    for resource in tree:
        for other in known.intersection(resource.depends_on):
            first, second = (other, resource.address) if awake else (resource.address, other)
            waits_for[second].append(f"done {first}")
    steps = [step_on(record, "wake" if awake else "suspend") for record in records]
    for step in steps:
        step.after = waits_for[step.resource]
        step_ids[step.resource].append(step.id)
    announce([step.resource for step in steps])
    barriers = [
        Step(id=f"done {a}", action="gate", key=a, resource=a, after=step_ids[a] or waits_for[a]) for a in sorted(known)
    ]
    return await run_as_recorded(context, records, steps + barriers, approval)
