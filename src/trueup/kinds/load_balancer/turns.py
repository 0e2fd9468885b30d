"""Taking turns on a load balancer, which refuses every change, also of its children, while another is under way."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from trueup.kinds.common import current, wait_for
from trueup.kinds.load_balancer.collections import BALANCERS, LISTENERS, OCTAVIA, PARENTS, STATUS, parent_of
from trueup.model.cloud import CloudError
from trueup.model.kind import Job, StepError
from trueup.model.values import Json, Value

IN_ERROR = "is in status ERROR, and takes no change until it is replaced"


def is_pending(body: Json) -> bool:
    return bool(body[STATUS].startswith("PENDING_"))


def is_busy(error: CloudError) -> bool:
    return error.status == 409 and error.is_refusal and not error.is_lasting


@dataclass
class Queue:
    """The steps of one run that change one balancer."""

    balancer: str
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: list[Job] = field(default_factory=list)
    """The steps whose changes another step's call may make too."""
    outcomes: dict[Job, str | CloudError] = field(default_factory=dict)
    """For a step whose change has been sent: its object's id, or the error of that call."""

    async def settled(self, job: Job) -> None:
        """Wait until the balancer takes changes. Raise StepError if it never will."""
        body = await wait_for(job, BALANCERS, self.balancer, lambda body: not is_pending(body))
        if body[STATUS] == "ERROR":
            raise StepError(f"load balancer {self.balancer} {IN_ERROR}", hint="The next plan says how to go on.")

    async def in_turn(self, job: Job, send: Callable[[], Awaitable[Value]]) -> Value:
        """Call `send` once the balancer is free, and again whenever someone else's change has come first."""
        async with self.lock:
            while job not in self.outcomes:
                await self.settled(job)
                try:
                    return await send()
                except CloudError as error:
                    if not is_busy(error) or not is_pending(await current(job, BALANCERS, self.balancer)):
                        raise
        if isinstance(outcome := self.outcomes.pop(job), CloudError):
            raise outcome
        return outcome


_QUEUES: WeakValueDictionary[tuple[int, str], Queue] = WeakValueDictionary()
"""By the client, which belongs to one run, and by the balancer. A queue goes with the last step that uses it."""


async def queue_of(job: Job) -> Queue:
    """Return the queue of the balancer that the job's object is, or belongs to."""
    collection, item = OCTAVIA[job.record.kind], job.id
    if not item:
        name, collection, _ = PARENTS[collection.name]
        collection, item = (collection, job.fields[name]) if name in job.fields else (LISTENERS, job.fields["listener"])
    while collection is not BALANCERS:
        collection, item = parent_of(collection, job.cached(collection, item) or await current(job, collection, item))
    return _QUEUES.setdefault((id(job.cloud), item), Queue(item))
