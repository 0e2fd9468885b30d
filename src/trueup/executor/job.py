"""What a kind's operations are handed while their step runs."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Set

from msgspec import Struct, field, structs

from trueup.executor.journal import Journal, event_of
from trueup.executor.pacing import PACING
from trueup.kinds.object_ids import id_in, with_id
from trueup.model.cloud import Cloud, Collection
from trueup.model.cloud_cache import CloudCache
from trueup.model.documents import Documents
from trueup.model.job import Part
from trueup.model.kind import StepTimeoutError
from trueup.model.locations import Location
from trueup.model.objects import ObjectId, Removal
from trueup.model.program import StackInfo
from trueup.model.steps import Step
from trueup.model.values import Json, Value
from trueup.model.work import StepEvaluator, Work


class RunContext(Struct, kw_only=True):
    """What all the steps of one run share."""

    reach: Callable[[Location | None], Awaitable[Cloud]]
    """Returns the client for a location, and logs in if that has yet to be done."""
    stack: StackInfo
    documents: Documents
    journal: Journal
    cloud_view: CloudCache
    evaluator: StepEvaluator
    stack_mark: str
    steps: dict[str, Step] = {}
    """The steps of this run, by id."""
    deletions: dict[ObjectId, Step] = {}
    """The steps of this run that delete an object."""
    unavailable: list[str] = []
    """The servers that an unfinished run has interrupted and not brought back."""
    on_unavailable: Callable[[list[str]], None] = lambda servers: None
    """Called with the servers that are unavailable, before one is interrupted and after it is back."""
    down: dict[str, str] = {}
    """As `Plan.down`."""
    is_down: Callable[[str], bool] = lambda server: True
    """Called for a server in `down` once its steps have ended. Returns whether it is still down."""
    check: Callable[[Step], Awaitable[bool]] | None = None
    """Called at a barrier that has a `check`. False leaves the steps behind it to the next round."""
    pause: Callable[[Step], Awaitable[None]] | None = None
    """Called at a barrier that has a `pause`. The steps behind the barrier wait until it returns."""
    why_hopeless: Callable[[Step, Set[str]], str] = lambda step, unsuccessful: ""
    """Called now and then for a running step that only waits, with the keys whose steps have failed or were skipped.
    Returns why the wait cannot end well any more, which ends it as skipped, or "".
    """
    give_up: asyncio.Event = field(default_factory=asyncio.Event)
    """Once it is set, the steps that only wait, with nothing under way in the cloud, end as skipped."""


class RunningJob:
    """Implements `model.job.Job`, which documents its members."""

    def __init__(self, run: RunContext, step: Step, work: Work, cloud: Cloud) -> None:
        self.run, self.step = run, step
        self.cloud, self.stack, self.documents = cloud, run.stack, run.documents
        self.cloud_view = run.cloud_view.at(work.record.location)
        self._locations = dict.fromkeys([work.record.location, *run.cloud_view.views])
        self.record, self.fields, self.changed = work.record, work.fields, work.changed
        self.mark = structs.replace(work.record, marked_as="").mark(run.stack_mark)
        self.bundled_links = [(link.kind, link.fields) for link in work.record.bundled_links]
        parts = (each for each in work.record.bundled_links if each.create_id in work.parts)
        self.parts = [
            Part(each.kind, each.key, work.parts[each.create_id], each.mark(run.stack_mark)) for each in parts
        ]
        self.is_replacing = step.replacing
        self.is_bundled, self.is_forced, self.make = bool(step.bundled_into), work.is_forced, work.make
        self.stated_by_others, self.grace = work.stated_by_others, PACING.grace
        self.may_lose_data = bool(step.loses_data)
        timeouts = (work.outcome or work.record).timeouts
        self._allowed, self._has_own_limit = timeouts.get(step.action, PACING.deadline), step.action in timeouts
        self._deadline = time.monotonic() + self._allowed

    @property
    def id(self) -> str:
        return self.record.id

    def note(self, **changes: Value) -> None:
        """Change members of the step's record, and write it to the journal."""
        self.record = structs.replace(self.record, **changes)
        self.run.journal.write([self.record])

    def save_private(self, **values: Value) -> None:
        self.note(private=self.record.private | values)

    def applied(self, kind: str, id: str) -> Json | None:
        record = self.run.journal.by_id.get(id_in(kind, id, self.record.location))
        return record.fields if record else None

    def is_deleted(self, id: str) -> bool:
        return bool(with_id(self.run.deletions, id, self._locations))

    def is_discarded(self, id: str) -> bool:
        step, record = (
            with_id(self.run.deletions, id, self._locations),
            with_id(self.run.journal.by_id, id, self._locations),
        )
        if step is None or record is None or record.on_remove is Removal.SNAPSHOT:
            return False
        awaited = (self.run.steps[each] for each in self._needed_by(step) - self._needed_by(self.step))
        return not any(each.action in ("create", "update") or each.check for each in awaited)

    def _needed_by(self, step: Step) -> set[str]:
        """Return the ids of the steps that must succeed before this one, at any distance."""
        found: set[str] = set()
        waiting = [step]
        while waiting:
            ids = set(waiting.pop().after) - found
            found |= ids
            waiting += (self.run.steps[id] for id in ids)
        return found

    def cache(self, collection: Collection, body: Json) -> Json:
        self.cloud_view.bodies[collection.name, body["id"]] = body
        return body

    def cached(self, collection: Collection, id: str) -> Json | None:
        return self.cloud_view.bodies.get((collection.name, id))

    def check_deadline(self, waiting_for: str) -> None:
        if time.monotonic() > self._deadline:
            raise StepTimeoutError(f"gave up after {self._allowed:g} s: {waiting_for}", hint="Another try waits again.")

    async def fresh(self, collection: Collection, id: str) -> Json | None:
        return await self.wait(collection, id, lambda body: True)

    async def wait(
        self,
        collection: Collection,
        id: str,
        done: Callable[[Json | None], bool],
        pending: str = "",
        *,
        is_brief: bool = False,
        inspect: Callable[[Json], Awaitable[None]] | None = None,
    ) -> Json | None:
        started = inspected = time.monotonic()
        is_brief = is_brief and not self._has_own_limit and started + PACING.patience < self._deadline
        until, last = time.time() + PACING.patience if is_brief else 0, ""
        while True:
            body = await self.cloud.poll(collection, id, self.run.stack_mark, time.monotonic() - started)
            self.cloud_view.bodies[collection.name, id] = body
            if done(body):
                return body
            if inspect and body and time.monotonic() > inspected + self.grace:
                await inspect(body)
                inspected = time.monotonic()
            waited, status = time.monotonic() - started, _status(collection, body, pending)
            self.check_deadline(f"the {status}")
            if is_brief and waited > PACING.patience:
                hint = "That usually takes seconds, so ask the cloud's operator what is stuck. Another try waits again."
                raise StepTimeoutError(f"gave up after {PACING.patience:g} s: the {status}", hint=hint)
            if waited < self.grace and body:  # Tasks that pass quickly are not worth a line each.
                status = _status(collection, body | {collection.task_field: None}, pending)
            if status != last:
                event = event_of(self.step, "waiting", last := status, self.id)
                self.run.journal.tell(structs.replace(event, until=until))


def _status(collection: Collection, body: Json | None, pending: str) -> str:
    """Return an object's status in words, as in "server is ACTIVE, in task powering-off"."""
    status, task = (body or {}).get(collection.status_field, "gone"), (body or {}).get(collection.task_field)
    clauses = (
        f"{collection.name.replace('_', ' ')} is {status}",
        task and f"in task {task}",
        pending and f"and {pending}",
    )
    return ", ".join(filter(None, clauses))
