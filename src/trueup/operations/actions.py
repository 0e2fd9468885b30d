"""The function that carries out each of Heat's actions on a locked stack."""

from collections.abc import Awaitable, Callable

from msgspec import Struct

from trueup.model.records import Event
from trueup.operations import consent
from trueup.operations.progress.tracker import Tracker
from trueup.operations.records import Action, ApiResource, ApiStack, Operation, Submission
from trueup.planner import Options, PlannedObject, PlanResult
from trueup.stacks import Approval, DataLossRefused, Session
from trueup.stacks.moves import undo_moves_since
from trueup.stacks.plans import draft_round, open_stack, plan_round
from trueup.stacks.recorded_steps import switch_power
from trueup.stacks.rounds import run_rounds
from trueup.state import Store

UNAVAILABLE_TAG = "max-unavailable="


class Task(Struct, kw_only=True):
    """One attempt at an operation, with all that its action needs."""

    store: Store
    session: Session
    stack: ApiStack
    operation: Operation
    tracker: Tracker
    approval: Approval
    is_in_outage: Callable[[], bool] = lambda: False
    """Whether the run has interrupted a server and not yet brought it back."""


def options_for(store: Store, stack: ApiStack, *, allows_data_loss: bool) -> Options:
    """Return the planner's options for an update."""
    return Options(
        unhealthy=[each.address for each in store.documents.find(ApiResource, parent=stack.id) if each.is_unhealthy],
        keep_member_data=not allows_data_loss,
    )


def allows_data_loss(stack: ApiStack, operation: Operation) -> bool:
    """Return whether the operation was sent with the consent tag."""
    return consent.CONSENT_TAG in stack.tags if operation.allows_data_loss is None else operation.allows_data_loss


def max_unavailable(tags: list[str]) -> int:
    """Return how many of a stack's servers may be down at once, or 0 if its tag for that has no valid number."""
    texts = [tag.removeprefix(UNAVAILABLE_TAG) for tag in tags if tag.startswith(UNAVAILABLE_TAG)]
    return min((int(text) if text.isascii() and text.isdecimal() else 0 for text in texts), default=1)


def _losses(task: Task, result: PlanResult) -> dict[str, str]:
    """Return, by key, the data losses of a round that the operation has no consent for."""
    action = task.operation.action
    if action in ("CREATE", "UPDATE"):
        consent.refuse_swaps(result)
    if action == "DELETE" or allows_data_loss(task.stack, task.operation):
        return {}
    if action == "ROLLBACK":
        return consent.losses_of_rollback(result, task.operation.older)
    return consent.losses_of_update(result)


async def _converge(task: Task) -> str:
    """Apply the operation's template. A delete, or the rollback of a create, has none, and removes everything."""
    store, stack, operation, tracker, approval = task.store, task.stack, task.operation, task.tracker, task.approval
    submission = store.documents.get(Submission, stack.id)
    assert submission
    inputs = {"DELETE": None, "ROLLBACK": operation.undo}.get(operation.action, submission.inputs)

    def on_event(event: Event) -> None:
        tracker.on_event(event)
        if event.phase == "failed":  # A guest that will now never call must not keep the stack waiting.
            approval.give_up.set()

    approval.on_round, approval.on_event, approval.pause = tracker.on_round, on_event, tracker.pause
    approval.max_unavailable = max_unavailable(stack.tags) or 1
    approval.guard = lambda result: _losses(task, result)
    options = Options(is_rollback=operation.action == "ROLLBACK", keep_contents=True)
    if operation.action == "UPDATE":
        options = options_for(store, stack, allows_data_loss=allows_data_loss(stack, operation))
    try:
        async with open_stack(task.session, store, stack.name, inputs, id=stack.id) as context:
            task.is_in_outage = lambda: bool(context.stack.unavailable)
            if operation.action == "ROLLBACK" and inputs:
                undo_moves_since(store, context.stack, inputs)
            outcome = await run_rounds(context, await plan_round(context, options), options, approval)
    except DataLossRefused as refused:
        return consent.refusal_of(refused.losses)
    if not outcome.succeeded or approval.give_up.is_set():
        return tracker.first_failure or "; ".join(error.message for error in outcome.errors) or "It was stopped"
    tracker.complete()
    return ""


async def _switch_power(task: Task) -> str:
    store, stack, tracker = task.store, task.stack, task.tracker
    task.approval.on_event = tracker.on_event
    async with open_stack(task.session, store, stack.name, None, id=stack.id) as context:
        await switch_power(context, task.approval, tracker.expect, awake=task.operation.action == "RESUME")
    if not tracker.first_failure and not task.approval.stop.is_set():
        tracker.report({})
    return tracker.first_failure


def _health_problem(entry: PlannedObject) -> str:
    """Return why an object fails a stack check, or "" if it passes."""
    if entry.record and entry.live is None:
        return f"its {entry.kind.noun} is gone"
    reasons = (ask(entry.live) for ask in (entry.kind.absent_reason, entry.kind.status_warning) if ask and entry.live)
    return next((f"its {entry.kind.noun} {reason}" for reason in reasons if reason), "")


async def _check(task: Task) -> str:
    submission = task.store.documents.get(Submission, task.stack.id)
    assert submission
    async with open_stack(task.session, task.store, task.stack.name, submission.inputs, id=task.stack.id) as context:
        result = (await draft_round(context, Options())).result
    if result.plan.outages:
        return "; ".join(each.message for each in result.plan.outages)
    entries = result.objects.values()
    not_created = [address for address, each in task.tracker.resources.items() if not (each.is_made or each.stack_name)]
    problems = {entry.address: problem for entry in entries if (problem := _health_problem(entry))}
    task.tracker.report(dict.fromkeys(not_created, "it has not been created") | problems)
    return task.tracker.first_failure


ACTIONS: dict[Action, Callable[[Task], Awaitable[str]]] = {
    "CREATE": _converge,
    "UPDATE": _converge,
    "DELETE": _converge,
    "ROLLBACK": _converge,
    "SUSPEND": _switch_power,
    "RESUME": _switch_power,
    "CHECK": _check,
}
"""Each function returns "" on success. On failure it returns the reason, or raises TrueupError."""
