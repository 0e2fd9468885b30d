"""What a plan's steps will wait for and how long, and the wait conditions that will not wait for a new server."""

from collections.abc import Iterator
from typing import NamedTuple

from trueup.executor.pacing import PACING
from trueup.model.diagnostics import Diagnostic
from trueup.model.objects import Change
from trueup.model.remedies import replacing
from trueup.model.values import Unknown
from trueup.planner import PlanResult
from trueup.planner.result import PlannedObject


class Wait(NamedTuple):
    """How long a step waits before it gives up."""

    seconds: float
    subject: str = ""
    """What the step waits for from its start. It is empty if the step waits for the cloud, as its events then say."""


def _wait_of(entry: PlannedObject) -> Wait | None:
    fields, seconds = entry.resolved.fields, entry.object.timeouts.get("create" if entry.is_new else "update")
    if entry.kind.name != "wait_condition":
        return Wait(seconds or PACING.deadline, "the server to run it" * (entry.kind.name == "deployment"))
    count, timeout = fields.get("count", 1), fields["timeout"]
    if not isinstance(timeout, int | float) or [each.field for each in entry.changes] == ["timeout"]:
        return None
    return Wait(timeout, "a signal" if count == 1 else f"{count} signals" if isinstance(count, int) else "signals")


def waits_of(result: PlanResult) -> dict[str, Wait]:
    """Return, by step id, each step's wait. A step whose limit is not known yet is left out."""
    waits = {each.step_id: wait for each in result.objects.values() if each.step_id and (wait := _wait_of(each))}
    return waits | {each.step_id: Wait(each.record.timeouts.get("delete", PACING.deadline)) for each in result.removed}


def _boots_afresh(entry: PlannedObject) -> bool:
    is_rebuilt = any(change.effect is Change.REBUILD for change in entry.changes)
    return entry.kind.runs_guests and bool(entry.record) and (entry.is_new or is_rebuilt)


def _is_told(server: PlannedObject, handle: PlannedObject) -> bool:
    """Return whether the server's user data is known to hold the handle's credential."""
    private, user_data = handle.record.private if handle.record else {}, str(server.resolved.fields.get("user_data"))
    return any(private[name] in user_data for name in ("token", "url") if private.get(name))


def _is_awaited(result: PlanResult, server: PlannedObject, condition: PlannedObject, handle: PlannedObject) -> bool:
    """Return whether the condition follows the server, or the server is told how to signal the condition's handle."""
    declared = result.tree.declared
    return (
        server.address in declared[condition.address].depends_on
        or handle.address in declared[server.address].depends_on
        or _is_told(server, handle)
    )


def _unawaited(result: PlanResult) -> Iterator[tuple[PlannedObject, PlannedObject, list[PlannedObject]]]:
    """Yield each wait condition that is met already, with its handle and those of its servers that boot afresh."""
    objects = result.objects.values()
    servers = [each for each in objects if _boots_afresh(each)]
    handles = {each.id: each for each in objects if each.kind.name == "wait_handle"}
    for condition in (each for each in objects if each.kind.name == "wait_condition" and not each.action):
        if handle := handles.get(condition.resolved.fields["handle"]):
            if awaited := [each for each in servers if _is_awaited(result, each, condition, handle)]:
                yield condition, handle, awaited


def unawaited_warnings(result: PlanResult) -> Iterator[Diagnostic]:
    """Warn of each wait condition that is met already, although the plan replaces or rebuilds its server."""
    for condition, handle, servers in _unawaited(result):
        keys = ", ".join(each.key for each in servers)
        message = f"it was met before, so the run does not wait for a signal from the new {keys}"
        hint = (
            replacing("{} makes it wait again.", handle.key),
            "So does an apply that listens, if new servers send all the signals, unless its plan is saved.",
        )
        span = result.tree.declared[condition.address].span
        yield Diagnostic(message, span, hint, "warning", condition.key, code="preflight")


def handles_to_renew(result: PlanResult, listener: str | Unknown) -> list[str]:
    """Return the keys of the handles whose signals are all to come again, from servers that surely boot afresh."""
    tentative = {step.key for step in result.plan.steps if step.check}
    keys = []
    for condition, handle, servers in _unawaited(result):
        told = [each for each in servers if _is_told(each, handle) and each.key not in tentative]
        is_heard = handle.record and handle.record.private.get("listener") == listener
        if is_heard and len(told) >= condition.resolved.fields["count"]:
            keys.append(handle.key)
    return keys


def cloud_work(result: PlanResult) -> set[tuple[str, str, str]]:
    """Return the plan's steps with what they interrupt and lose, without those of waits and of values in the state."""
    steps = (step for step in result.plan.work if step.kind not in ("wait_handle", "wait_condition", "value"))
    return {(step.id, step.interrupts, step.loses_data) for step in steps}
