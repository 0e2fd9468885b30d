"""Starts each step as soon as it may run. A failed step stops only the steps that depend on it."""

import asyncio
from collections import defaultdict, deque

from msgspec import Struct, structs

from trueup.executor.availability import Availability
from trueup.executor.commitments import Commitments
from trueup.executor.job import RunContext
from trueup.executor.journal import event_of
from trueup.executor.step_runner import perform
from trueup.kinds import KINDS
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.objects import ObjectId
from trueup.model.steps import Step, limit_reached
from trueup.model.work import ShapeChangedError
from trueup.state import StateError

_WATCH_SECONDS = 0.5


class Result(Struct):
    """How each of a round's steps ended."""

    done: list[Step] = []
    failed: list[Step] = []
    skipped: list[Step] = []
    postponed: list[Step] = []
    """The steps that rested on a needless replacement or on a wrong shape. The next round plans them again."""
    needless: list[Step] = []
    """The barriers of the tentative replacements that turned out to be needless."""
    reshaped: list[str] = []
    """The keys whose creates found a wrong shape."""
    errors: list[Diagnostic] = []


def _only_waits(step: Step) -> bool:
    """Return whether a step has nothing under way in the cloud, and so is safe to cancel."""
    if step.action == "gate":
        return not step.check
    return not (KINDS[step.kind].collection or KINDS[step.kind].link)


class _Scheduler:
    def __init__(self, run: RunContext, steps: list[Step], max_unavailable: int | None, stop: asyncio.Event) -> None:
        self.run, self.stop = run, stop
        self.result = Result()
        self.succeeded: set[str] = set()
        self.postponed: set[str] = set()
        self.unmet = {step.id: len(step.after) + len(step.follows) for step in steps}
        self.followers: dict[str, list[Step]] = defaultdict(list)
        self.bundled_links: dict[str, list[Step]] = defaultdict(list)
        for step in steps:
            for other in (*step.after, *step.follows):
                self.followers[other].append(step)
            if step.bundled_into and step.action == "create":
                self.bundled_links[step.bundled_into].append(step)
        self.ready = deque(step for step in steps if not self.unmet[step.id])
        self.running: dict[asyncio.Task[None], Step] = {}
        self.ended: asyncio.Queue[asyncio.Task[None]] = asyncio.Queue()
        self.locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.availability = Availability(run, steps, max_unavailable)
        self.commitments = Commitments(steps)
        self.queued: deque[Step] = deque()
        self.has_failure = asyncio.Event()
        self.cancelled_because: dict[str, str] = {}

    async def run_all(self) -> Result:
        watchers = [asyncio.create_task(each) for each in (self._abandon_waits(), self._end_hopeless_waits())]
        try:
            while self.ready or self.running or self.queued:
                while self.ready:
                    self._consider(self.ready.popleft())
                if self.running:
                    self._collect(await self.ended.get())
                elif self.queued:
                    self._unblock(self.queued.popleft())
        finally:
            for task in (*watchers, *self.running):
                task.cancel()
            await asyncio.gather(*self.running, return_exceptions=True)
        return self.result

    async def _abandon_waits(self) -> None:
        await self.run.give_up.wait()
        for task, step in self.running.items():
            if _only_waits(step):
                task.cancel()

    async def _end_hopeless_waits(self) -> None:
        await self.has_failure.wait()
        while True:
            unsuccessful = {step.key for step in (*self.result.failed, *self.result.skipped)}
            unsuccessful -= {each.address for each in self.result.errors if each.code == "unverified"}  # It still runs.
            for task, step in self.running.items():
                if _only_waits(step) and (reason := self.run.why_hopeless(step, unsuccessful)):
                    self.cancelled_because[step.id] = reason
                    task.cancel()
            await asyncio.sleep(_WATCH_SECONDS)

    def _consider(self, step: Step, *, must: bool = False) -> None:
        """Start, queue, skip or postpone a step whose predecessors have ended. `must` ignores the outage limit."""
        begins_outage, unmet = self.availability.begins_outage(step), set(step.after) - self.succeeded
        is_stopped = self.stop.is_set() and step.id not in self.commitments
        if unmet and unmet <= self.postponed:
            self._postpone(step)
        elif unmet:
            self._skip(step, "a step that it needs did not succeed")
        elif step.action == "gate" and not step.check and not (step.pause and self.run.pause):
            self._end(step, succeeded=True)
        elif is_stopped or (self.run.give_up.is_set() and _only_waits(step)):
            self._skip(step, "the run was stopped")
        elif begins_outage and self.availability.broken:
            self._skip(step, "another server's change failed, so no more are interrupted")
        elif begins_outage and not must and not self.availability.has_room_for(step):
            self.queued.append(step)
        else:
            if begins_outage:
                self.availability.begin(step)
            self.commitments.start(step, is_in_outage=step.outage in self.availability.outages)
            task = asyncio.create_task(self._perform(step))
            task.add_done_callback(self.ended.put_nowait)
            self.running[task] = step

    def _unblock(self, step: Step) -> None:
        """Deal with a step that waits for a server to come back, when no step is running that could do that."""
        down = self.availability.staying_down
        if self.postponed:
            self._postpone(step)
        elif len(down) >= (self.availability.limit or 1) and not self.stop.is_set():
            self.result.errors.append(limit_reached(step, down))
            self._skip(step, "too many servers are down")
        else:  # An outage waits for another, as when two servers swap a volume. There is no other way on.
            self._consider(step, must=True)

    async def _perform(self, step: Step) -> None:
        if step.check and self.run.check:
            if not await self.run.check(step):
                self.postponed.add(step.id)
                self.result.needless.append(step)
            return None
        if step.pause and self.run.pause:
            return await self.run.pause(step)
        bundled_links = self._bundled_into(step)
        if not step.lock:
            return await perform(self.run, step, bundled_links)
        async with self.locks[step.lock]:
            return await perform(self.run, step, bundled_links)

    def _bundled_into(self, step: Step) -> list[Step]:
        """Return the steps whose work this create's call may do. A part waits for nothing but what that call makes."""
        together = {step.id: step}

        def is_met(id: str) -> bool:
            other = self.run.steps[id]
            is_plain_gate = other.action == "gate" and not (other.check or other.pause)
            return id in self.succeeded or id in together or (is_plain_gate and is_free(other))

        def is_free(other: Step) -> bool:
            return all(map(is_met, (*other.after, *other.follows)))

        for each in self.bundled_links[step.id]:
            if self._can_bundle(each, step) if KINDS[each.kind].link else is_free(each):
                together[each.id] = each
        return [*together.values()][1:]

    def _can_bundle(self, bundled_link: Step, bundled_into: Step) -> bool:
        """Return whether the link's dependencies have succeeded, so that the server's create can make it."""
        return all(other in self.succeeded for other in bundled_link.after if other in bundled_into.follows)

    def _collect(self, task: asyncio.Task[None]) -> None:
        step = self.running.pop(task)
        if task.cancelled():
            return self._skip(step, self.cancelled_because.get(step.id, "the run was stopped"))
        if isinstance(task.exception(), ShapeChangedError):
            self.availability.withdraw(step, [*self.running.values(), *self.result.done, *self.result.failed])
            self.result.reshaped += [step.key] * (step.action == "create")
            return self._postpone(step)
        if step.id in self.postponed:
            return self._postpone(step)
        if (error := task.exception()) is None:
            self.result.done += [step] * (step.action != "gate")
        elif isinstance(error, TrueupError) and not isinstance(error, StateError):
            self._fail(step, error)
        else:
            raise error
        return self._end(step, succeeded=error is None)

    def _fail(self, step: Step, error: TrueupError) -> None:
        conceal = self.run.evaluator.conceal
        for each in error.diagnostics:
            where = f" in {step.location_name}" if step.location_name else ""
            lead = "" if step.check else f"cannot {step.action} the {KINDS[step.kind].noun}{where}: "
            message = conceal(lead + each.message)
            self.result.errors.append(
                structs.replace(each, message=message, span=each.span or step.span, address=step.key)
            )
        self.result.failed.append(step)
        self.has_failure.set()
        self.run.journal.write(event=event_of(step, "failed", conceal(str(error))))

    def _skip(self, step: Step, why: str) -> None:
        if step.action != "gate":
            self.result.skipped.append(step)
            self.run.journal.tell(event_of(step, "skipped", why))
        self._end(step, succeeded=False)

    def _end(self, step: Step, *, succeeded: bool) -> None:
        if succeeded:
            self.succeeded.add(step.id)
        if self.availability.end(step, succeeded=succeeded):
            self.ready += self.queued
            self.queued.clear()
        self._release_followers(step)

    def _postpone(self, step: Step) -> None:
        """Leave a step to the next round, because the plan does not hold for a value that is known now."""
        self.postponed.add(step.id)
        self.result.postponed.append(step)
        if step.action != "gate":
            self.run.journal.tell(event_of(step, "skipped", "a value is known now, so it is planned again"))
        self._release_followers(step)

    def _release_followers(self, step: Step) -> None:
        for follower in self.followers[step.id]:
            self.unmet[follower.id] -= 1
            if not self.unmet[follower.id]:
                self.ready.append(follower)


async def execute(run: RunContext, steps: list[Step], max_unavailable: int | None, stop: asyncio.Event) -> Result:
    """Run the steps until all have ended. Once `stop` is set, only the steps in `Commitments` still start.

    At most `max_unavailable` servers are interrupted at a time. None means no limit.
    """
    run.steps = {step.id: step for step in steps}
    run.deletions = {
        ObjectId(step.kind, step.physical_id, step.location): step for step in steps if step.action == "delete"
    }
    return await _Scheduler(run, steps, max_unavailable, stop).run_all()
