"""The use cases `apply`, `rollback` and `destroy`.

Each plans a round, passes the data guard and runs the steps. It repeats this while some work was deferred.
"""

from msgspec import structs

from trueup.model.addresses import is_covered, preferring_names
from trueup.model.diagnostics import ArgumentError, TrueupError, errors_in
from trueup.model.remedies import Run
from trueup.planner import Options, PlanResult
from trueup.stacks import approved_changes
from trueup.stacks.approval import Approval, DataLossRefused, Outcome
from trueup.stacks.checkouts import in_latest_checkout, same_but_for_checkout
from trueup.stacks.duplicates import late_arrivals, wait_for_late_creates
from trueup.stacks.moves import imported_since, undo_moves
from trueup.stacks.plans import (
    Round,
    StackContext,
    draft_round,
    open_stack,
    open_stack_without_template,
    plan_again,
    plan_round,
    saved_plan,
)
from trueup.stacks.recorder import Recorder
from trueup.stacks.saved_plans import SavedPlan
from trueup.stacks.session import Session, check_name, locked, opened
from trueup.stacks.sources import TemplateSource, inputs_for, with_excerpts
from trueup.stacks.waits import cloud_work, handles_to_renew
from trueup.state import StateError

_NEVER_KNOWN = "what it depends on never becomes known"


def _unconsented_losses(result: PlanResult, approval: Approval, given: dict[str, str]) -> dict[str, str]:
    """Return, by key, the plan's data losses that lack consent. `given` holds the losses of the approved rounds."""
    if approval.guard:
        return approval.guard(result)
    globs = preferring_names(approval.allow_data_loss, {*result.tree.recorded, *result.plan.losses})
    return {key: loss for key, loss in result.plan.losses.items() if key not in given and not is_covered(key, globs)}


def _is_approved(result: PlanResult, approval: Approval) -> bool:
    """Return whether the user approves the first round. Raises DataLossRefused if a loss lacks consent."""
    plan, losses = result.plan, _unconsented_losses(result, approval, {})
    if losses and approval.consent is None:
        raise DataLossRefused(losses, result)
    if plan.has_changes and not approval.confirm(plan):
        return False
    if losses and not (approval.consent and approval.consent(losses)):
        raise DataLossRefused(losses, result)
    return True


def _approve_later_round(result: PlanResult, approved: list[PlanResult], approval: Approval) -> None:
    """Raise unless the round does no more than the approved plans showed, or the user agrees to the rest."""
    losses = _unconsented_losses(
        result, approval, {key: loss for each in approved for key, loss in each.plan.losses.items()}
    )
    if losses and approval.consent is None:
        raise DataLossRefused(losses, result)
    unapproved = approved_changes.unannounced(result, approved)
    if unapproved and not (approval.confirm_more and approval.confirm_more(result.plan)):
        raise approved_changes.unapproved_error(unapproved)
    if losses and not (approval.consent and approval.consent(losses)):
        raise DataLossRefused(losses, result)


async def _first_round(context: StackContext, options: Options) -> Round:
    """Plan the first round. Wait conditions wait again for new servers, if that gives nothing else a step."""
    round = await plan_round(context, options)
    if not (handles := handles_to_renew(round.result, context.info.listener)):
        return round
    renewed = await draft_round(context, structs.replace(options, unhealthy=[*options.unhealthy, *handles]))
    if cloud_work(renewed.result) == cloud_work(round.result) and not errors_in(renewed.result.plan.diagnostics):
        return renewed
    return await plan_round(context, options)  # The program follows only its latest plan.


async def run_rounds(
    context: StackContext, round: Round, options: Options, approval: Approval, *, once: bool = False
) -> Outcome:
    """Get approval for a planned round and run it, then plan and run further rounds until no work is left.

    With `once`, as for a saved plan, deferred resources are an error after the first round.
    """
    plan = round.result.plan
    approval.show(plan)
    interrupted = [*context.stack.unavailable, *(record.key for record in round.stored if record.intent == "delete")]
    approved_changes.check_availability(plan, approval.max_unavailable, interrupted)
    if not _is_approved(round.result, approval):
        return Outcome(declined=True)
    approved, recorder = [round.result], Recorder(context, plan.has_changes)
    try:
        await recorder.run(round, approval)
        while (plan.deferred or recorder.has_postponed) and recorder.outcome.succeeded:
            if plan.outages and (once or not plan.work):
                break
            if plan.deferred and (once or not plan.work):
                why = "a saved plan covers one round" if once else _NEVER_KNOWN
                hint = "Plan and apply again." if once else ""
                raise TrueupError(f"{', '.join(plan.deferred)} is still to do: {why}", hint=hint, code="unknown-value")
            unchanged = dict(recorder.unchanged)
            learnt = structs.replace(options, settled=recorder.settled, unchanged=unchanged, reshaped=recorder.reshaped)
            round = await plan_round(context, learnt)
            approval.show(plan := round.result.plan)
            _approve_later_round(round.result, approved, approval)
            approved.append(round.result)
            progress = len(recorder.outcome.done), unchanged, recorder.reshaped
            await recorder.run(round, approval)
            is_stuck = progress == (len(recorder.outcome.done), recorder.unchanged, recorder.reshaped)
            if is_stuck and recorder.has_postponed and recorder.outcome.succeeded:
                left = ", ".join(dict.fromkeys(step.resource for step in plan.work))
                raise TrueupError(f"{left} is still to do: {_NEVER_KNOWN}", code="unknown-value")
        recorder.outcome.errors += plan.outages
        if context.inputs is None and recorder.outcome.succeeded:
            await wait_for_late_creates(context.stack)
            recorder.outcome.errors += await late_arrivals(context.clouds, context.stack, plan)
    except TrueupError as error:
        if not isinstance(error, StateError):
            recorder.close(str(error))
        raise
    recorder.close()
    recorder.outcome.errors = with_excerpts(recorder.outcome.errors, context.inputs, round.result.conceal)
    return recorder.outcome


async def apply(
    session: Session,
    name: str,
    source: TemplateSource | None = None,
    options: Options | None = None,
    approval: Approval | None = None,
) -> Outcome:
    """Bring the cloud into line with the template. Raises DataLossRefused if the guard stops it."""
    check_name(name)
    options = options or Options()
    with opened(session, create=True) as store, store.lock(name):
        async with open_stack(session, store, name, inputs_for(store, name, source or TemplateSource())) as context:
            return await run_rounds(context, await _first_round(context, options), options, approval or Approval())


async def apply_saved(session: Session, name: str, saved: SavedPlan | str, approval: Approval | None = None) -> Outcome:
    """Run `Planned.saved`, or the file that `Planned.save` wrote. Raises if the state or the cloud has changed."""
    plan = saved_plan(name, saved) if isinstance(saved, str) else saved
    with opened(session, create=True) as store, store.lock(name):
        async with open_stack(session, store, name, plan.inputs, id=plan.stack_id) as context:
            round = await plan_again(context, plan)
            return await run_rounds(context, round, plan.options, approval or Approval(), once=True)


async def rollback(
    session: Session,
    name: str,
    revision: int | None = None,
    options: Options | None = None,
    approval: Approval | None = None,
) -> Outcome:
    """Apply an earlier revision. The default is the last complete revision whose inputs differ from the latest."""
    options = structs.replace(options or Options(), is_rollback=True)
    with locked(session, name) as (store, stack):
        latest = store.inputs(stack.id)
        complete = [each.number for each in reversed(store.revisions(stack.id)) if each.status == "complete"]
        for number in complete if revision is None else [revision]:
            inputs = store.inputs(stack.id, number)
            if inputs and latest and (revision is not None or not same_but_for_checkout(inputs, latest)):
                break
        else:
            which = "earlier revision that was applied in full" if revision is None else f"revision {revision}"
            raise ArgumentError(f"stack {name} has no {which}", hint=Run("{} lists its revisions.", "history", (name,)))
        async with open_stack(session, store, name, in_latest_checkout(inputs, latest)) as context:
            undo_moves(store, context.stack, number)
            context.stack.releasing = sorted({*context.stack.releasing, *imported_since(store, context.stack, number)})
            return await run_rounds(context, await _first_round(context, options), options, approval or Approval())


async def destroy(
    session: Session, name: str, options: Options | None = None, approval: Approval | None = None
) -> Outcome:
    """Delete every object that the stack made, and then the stack. With `options.keep_data`, its volumes stay."""
    options = options or Options()
    with locked(session, name) as (store, _):
        async with open_stack_without_template(session, store, name) as context:
            return await run_rounds(context, await plan_round(context, options), options, approval or Approval())
