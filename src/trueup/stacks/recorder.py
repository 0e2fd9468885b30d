"""`Recorder`, which runs each round's plan and stores the stack's status, resource tree, outputs and revision."""

import time
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Literal

from msgspec import Struct, structs

from trueup.executor import Journal, Result, RunContext, execute
from trueup.kinds import KINDS
from trueup.kinds.guests.mailbox import drop_unused_mailboxes
from trueup.kinds.volume.reservations import undo_interrupted_boots
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.guests import purge
from trueup.model.objects import Output
from trueup.model.records import Record, ResourceRecord, Revision, StoredOutput
from trueup.model.steps import Step
from trueup.model.values import Unknown, has_secret, map_leaves, reveal
from trueup.model.work import Work
from trueup.planner import ApplyEvaluator
from trueup.stacks.approval import Approval, Outcome
from trueup.stacks.observer import Observer
from trueup.stacks.plans import Round, StackContext
from trueup.stacks.signallers import Signallers


class _RoundEvaluator:
    """Implements `model.work.StepEvaluator` with the planner's `ApplyEvaluator`, and answers its cloud questions."""

    def __init__(self, apply_evaluator: ApplyEvaluator, round: Round, context: StackContext) -> None:
        self._apply_evaluator, self._observer, self._context = apply_evaluator, round.observer, context
        self.conceal = round.result.conceal

    async def prepare(self, step: Step, bundled_links: list[Step]) -> Work:
        work = await self._observer.settle(lambda: self._apply_evaluator.prepare(step, bundled_links))
        if triggered := self._apply_evaluator.triggered_by(step, work):
            self._context.stack.triggered |= triggered
            self._context.store.save_stack(self._context.stack)
        return work

    async def check(self, barrier: Step) -> bool:
        return await self._observer.settle(lambda: self._apply_evaluator.check(barrier))

    async def unmet(self, step: Step, record: Record, asked: frozenset[str]) -> list[Diagnostic]:
        return await self._observer.settle(lambda: self._apply_evaluator.unmet(step, record, asked))

    def finished(self, step: Step, record: Record) -> None:
        self._apply_evaluator.finished(step, record)


class _Progress(Struct, frozen=True):
    """The status of a resource that has a step in this round."""

    status: Literal["in_progress", "complete", "failed"]
    reason: str = ""


def _resource_tree(
    apply_evaluator: ApplyEvaluator,
    round: Round,
    records: list[Record],
    progress: dict[str, _Progress],
) -> list[ResourceRecord]:
    """Return the resource tree to store. A resource that has left the template stays while it has objects."""
    current, old = apply_evaluator.tree(), round.result.tree.recorded
    leaving = {record.resource for record in records} - {resource.address for resource in current}
    for resource in old.values():
        if resource.address in leaving and resource.parent:
            leaving.add(resource.parent)
    leaving -= {resource.address for resource in current}
    had_server = {each.key for each in round.stored if KINDS[each.kind].runs_guests and each.intent != "create"}
    had_server |= {address for address, each in old.items() if each.had_server}
    had_server &= {key for key, entry in round.result.objects.items() if entry.kind.runs_guests}

    def updated(resource: ResourceRecord) -> ResourceRecord:
        address = resource.address
        action = old[address].action if address in old else "create"
        if address in progress:
            action = "delete" if address in leaving else "update" if address in old else "create"
        reached = progress.get(address, _Progress("complete"))
        resource = structs.replace(resource, had_server=reached.status != "complete" and address in had_server)
        return structs.replace(resource, action=action, status=reached.status, reason=reached.reason)

    return [updated(each) for each in (*current, *(each for each in old.values() if each.address in leaving))]


def _progress_of(result: Result) -> dict[str, _Progress]:
    reasons = {error.address: error.message for error in result.errors}
    progress = {step.resource: _Progress("complete") for step in result.done}
    progress |= {step.resource: _Progress("in_progress") for step in result.postponed if step.action != "gate"}
    progress |= {step.resource: _Progress("failed", "it was not reached") for step in result.skipped}
    return progress | {step.resource: _Progress("failed", reasons.get(step.key, "")) for step in result.failed}


def _summary(steps: list[Step]) -> str:
    """Return a revision's summary, such as "2 create, 1 replace". A replacement counts once."""
    counts = Counter(
        "replace" if step.replacing else step.action for step in steps if not step.replacing or step.action == "create"
    )
    return ", ".join(f"{count} {action}" for action, count in sorted(counts.items())) or "no changes"


def stored_outputs(outputs: dict[str, Output]) -> dict[str, StoredOutput]:
    """Return the outputs in their stored form: secrets are unwrapped and flagged, and unknowns become None."""
    return {
        name: StoredOutput(
            map_leaves(reveal(output.value), lambda leaf: None if isinstance(leaf, Unknown) else leaf),
            output.description,
            has_secret(output.value),
            output.error,
        )
        for name, output in outputs.items()
    }


class Recorder:
    """Runs the rounds of one apply or destroy, and records them. Call `run` for each round, and then `close`."""

    def __init__(self, context: StackContext, has_changes: bool) -> None:
        self.context, self.outcome = context, Outcome()
        self.has_postponed = False
        """Whether the last round left steps to another, as it does when a replacement turns out needless."""
        self.settled: list[str] = []
        """For `Options.settled`: the keys that this run created or updated."""
        self.unchanged: dict[str, list[str]] = {}
        """For `Options.unchanged`: the fields for which this run found a replacement needless."""
        self.reshaped: list[str] = []
        """For `Options.reshaped`: the keys whose creates a round left to another for their shape."""
        store, stack, inputs = context.store, context.stack, context.inputs
        latest = store.latest_revision(stack.id)
        is_repeat = bool(latest) and store.inputs(stack.id, latest) == inputs
        self.must_record = has_changes or not is_repeat or stack.status != "complete"
        """False if the run repeats a complete apply and changes nothing. Such a run adds no revision."""
        revision = Revision(number=latest + 1, time=time.time(), path=inputs.path) if inputs else None
        self.revision = revision if self.must_record else None
        if self.must_record:
            was_created = bool(latest) and (stack.action != "create" or stack.status == "complete")
            stack.action = "delete" if inputs is None else "update" if was_created else "create"

    def _save(self, tree: list[ResourceRecord] | None = None, records: Iterable[Record] = ()) -> None:
        context = self.context
        revision = (self.revision, context.inputs) if self.revision and context.inputs else None
        context.store.save_stack(context.stack, tree, revision, records)

    def _save_unavailable(self, approval: Approval, servers: list[str]) -> None:
        self.context.stack.unavailable = servers
        self.context.store.save_stack(self.context.stack)
        approval.on_unavailable(servers)

    async def run(self, round: Round, approval: Approval) -> None:
        """Execute one round's steps, add their results to `outcome`, and store the resource tree."""
        context, plan = self.context, round.result.plan
        apply_evaluator, old = round.result.start_apply(), round.result.tree.recorded
        journal = Journal(context.store, context.stack.id, round.stored, approval.on_event)
        adjusted, dropped = apply_evaluator.adjustments()
        if self.must_record:
            context.stack.status, context.stack.reason, context.stack.updated_at = "in_progress", "", time.time()
            context.stack.replacing = apply_evaluator.requested_replacements() | context.stack.replacing
            started = {step.resource: _Progress("in_progress") for step in plan.work}
            # Store the adjusted records with the revision, so that it is never stored without its protection and moves.
            changed = [record for record in adjusted if record != journal.records.get(record.create_id)]
            self._save(_resource_tree(apply_evaluator, round, round.stored, started), changed)
        journal.write(adjusted, dropped)
        evaluator = _RoundEvaluator(apply_evaluator, round, context)
        run = RunContext(
            reach=context.clouds.reach,
            stack=context.info,
            documents=context.store.documents,
            journal=journal,
            cloud_view=round.observer.cloud_view,
            evaluator=evaluator,
            stack_mark=round.observer.stack_mark,
            unavailable=context.stack.unavailable,
            on_unavailable=partial(self._save_unavailable, approval),
            down=dict(plan.down),
            is_down=apply_evaluator.is_down,
            check=evaluator.check,
            pause=approval.pause,
            why_hopeless=Signallers(round.result, journal, context.store.documents).why_hopeless,
            give_up=approval.give_up,
        )
        approval.on_round(round.result, apply_evaluator)
        readable = {
            location: cloud
            for location, cloud in context.clouds.clients.items()
            if location not in round.observer.outages
        }
        await undo_interrupted_boots(readable, context.store.documents, context.stack.id)
        result = await execute(run, [*plan.steps], approval.max_unavailable if context.program else None, approval.stop)
        drop_unused_mailboxes(context.store.documents, context.stack.id, journal.records.values())
        outcome = self.outcome
        outcome.done += result.done
        outcome.failed, outcome.skipped, outcome.errors = result.failed, result.skipped, result.errors
        self.has_postponed, self.reshaped = bool(result.postponed), sorted({*self.reshaped, *result.reshaped})
        self.settled += [step.key for step in result.done if step.action in ("create", "update")]
        for barrier in result.needless:
            fields = {*self.unchanged.get(barrier.key, ()), *(change.field for change in barrier.changes)}
            self.unchanged[barrier.key] = sorted(fields)
        is_unfinished = bool(plan.deferred or result.postponed)
        outcome.stopped = approval.stop.is_set() and bool(result.skipped or is_unfinished)
        if outcome.succeeded and not is_unfinished:
            if result.done:
                round.observer.forget()
            await self._evaluate_outputs(apply_evaluator, round.observer)
        tree = _resource_tree(apply_evaluator, round, list(journal.records.values()), _progress_of(result))
        self._save(None if tree == list(old.values()) and not self.must_record else tree)

    async def _evaluate_outputs(self, apply_evaluator: ApplyEvaluator, observer: Observer) -> None:
        try:
            outputs = await observer.settle(apply_evaluator.outputs)
        except TrueupError as error:
            self.outcome.errors += error.diagnostics
            return
        self.context.stack.outputs = stored_outputs(outputs)

    def close(self, reason: str = "") -> None:
        """Store the final status, or delete the stack after a successful destroy. A `reason` means a failed run."""
        stack, outcome = self.context.stack, self.outcome
        is_complete = outcome.succeeded and not reason
        if is_complete and self.context.inputs is None:
            purge(self.context.store.documents, stack.id)
            self.context.store.delete_stack(stack.id)
            return
        stack.status = "complete" if is_complete else "failed"
        stack.reason = (
            "" if is_complete else reason or (outcome.errors[0].message if outcome.errors else "it was stopped")
        )
        outcome.outputs = stack.outputs
        if is_complete:
            stack.unavailable, stack.replacing, stack.triggered, stack.releasing = [], {}, {}, []
        outcome.unavailable = stack.unavailable
        if self.revision:
            self.revision.status, self.revision.summary = stack.status, _summary(outcome.done)
        self._save()
