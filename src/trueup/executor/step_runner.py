"""Runs one step: it commits the intent, makes the kind's calls, and then commits the outcome."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

from msgspec import structs

from trueup.executor.job import RunContext, RunningJob
from trueup.executor.journal import event_of
from trueup.executor.ownership import check_ownership
from trueup.executor.pacing import PACING
from trueup.executor.verification import verify
from trueup.kinds import KINDS
from trueup.kinds.duplicates import creation_time, is_made_by
from trueup.kinds.ownership import Verdict
from trueup.model.cloud import Cloud, CloudError
from trueup.model.kind import Kind
from trueup.model.marks import new_create_id
from trueup.model.objects import Removal
from trueup.model.records import CAVEAT, CREATE_FAILED, REBUILD_SENT, UNMARKED, Record
from trueup.model.relocation import VACATED
from trueup.model.steps import Step
from trueup.model.values import Json
from trueup.model.work import Work

_BUSY = (409, 412)


def _is_transient(error: CloudError) -> bool:
    """Return whether another attempt may succeed: the reply was lost, or the object is busy."""
    return not error.is_refusal or (error.status in _BUSY and not error.is_lasting)


async def _with_retries(attempt: Callable[[], Awaitable[None]]) -> None:
    for pause in PACING.retries:
        try:
            return await attempt()
        except CloudError as error:
            if not _is_transient(error):
                raise
        await asyncio.sleep(pause * random.uniform(0.5, 1))
    return await attempt()


async def look_for(cloud: Cloud, stack_mark: str, kind: Kind, record: Record) -> list[Json]:
    """Return the objects that an unconfirmed create has made, oldest first. Wait for a recent create to show up."""
    assert kind.find
    mark = record.mark(stack_mark)
    # The clock may have gone back since the create was sent.
    deadline = time.monotonic() + min(record.intended_at + PACING.grace - time.time(), PACING.grace)
    while True:
        left = deadline - time.monotonic()
        found = [body for body in await kind.find(cloud, record, mark) if is_made_by(record, mark, body)]
        if found or left <= 0:
            return sorted(found, key=creation_time)
        await asyncio.sleep(min(left, PACING.grace / 4))


async def _send_create(job: RunningJob, kind: Kind) -> None:
    """Send the create, and record the id. After a lost reply, look for the object before sending it again."""
    is_open = False

    async def attempt() -> None:
        nonlocal is_open
        if is_open and kind.find:
            if found := await look_for(job.cloud, job.run.stack_mark, kind, job.record):
                assert kind.collection
                return created(job.cache(kind.collection, found[0])["id"])
            job.note(resent=True, intended_at=time.time())
        try:
            return created(await kind.create(job))
        except CloudError as error:
            if not error.is_refusal or (job.record.resent and error.status == 409):
                is_open = True
                job.note(intended_at=time.time())
            raise

    def created(id: str) -> None:
        job.record, *bundled_links = job.record.with_id(id)
        job.run.journal.write([job.record, *(structs.replace(link, intent="create") for link in bundled_links)])

    try:
        await _with_retries(attempt)
    except CloudError:
        if not is_open and not job.record.resent and not kind.link:
            job.run.journal.write(drop=[job.record.create_id])
        raise


async def _create(job: RunningJob, kind: Kind, work: Work) -> None:
    journal, old = job.run.journal, work.predecessor and job.run.journal.records.get(work.predecessor.create_id)
    job.record = structs.replace(work.record, intent="create", intended_at=time.time())
    retired = [structs.replace(old, retired=True)] if old and job.step.replacing else []
    lost = [old.create_id] if old and not job.step.replacing else []
    journal.write([job.record, *retired], lost, event_of(job.step, "started"))
    try:
        await _send_create(job, kind)
    except CloudError:
        if old and job.record.create_id not in journal.records and (lost or old.create_id in journal.records):
            journal.write([old])  # Nothing was made, so the predecessor keeps its place.
        raise
    if finish := kind.finish:
        await _with_retries(lambda: finish(job))


async def _update(job: RunningJob, kind: Kind, work: Work) -> None:
    was_open, fields = work.record.intent, job.fields
    if was_open == "create" and (finish := kind.finish):
        job.run.journal.write(event=event_of(job.step, "started"))
        # What the create left undone is finished as the template now has it, unless the update is about to change it.
        job.fields = work.record.fields | {name: value for name, value in fields.items() if name not in job.changed}
        await _with_retries(lambda: finish(job))
        job.fields = fields
    intended = job.record.intended | {name: fields[name] for name in job.changed}
    job.record = structs.replace(job.record, intent="update", intended=intended)
    job.run.journal.write(
        [job.record], event=None if was_open == "create" and kind.finish else event_of(job.step, "started")
    )
    if was_open in ("update", "delete") and (resume := kind.resume):
        await _with_retries(lambda: resume(job))
    if (job.changed or kind.for_user) and (update := kind.update):
        await _with_retries(lambda: update(job))


async def _delete(job: RunningJob, kind: Kind, work: Work) -> None:
    # A create that is still open is what proves that a failed object holds no data.
    job.record = structs.replace(job.record, intent=job.record.intent if job.record.intent == "create" else "delete")
    live = job.cached(kind.collection, job.id) if kind.collection else None
    if live and job.record.intent == "create" and kind.has_create_failed and kind.has_create_failed(live):
        job.record.private = job.record.private | {CREATE_FAILED: True}
    job.run.journal.write([job.record], event=event_of(job.step, "started"))
    if job.record.on_remove is Removal.SNAPSHOT and (snapshot := kind.snapshot):
        # A copy that an earlier run took may be stale, so each run names its own.
        name = f"{job.record.key}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{new_create_id()[:4]}"
        if not (live and kind.absent_reason and kind.absent_reason(live)):
            await _with_retries(lambda: snapshot(job, name))
    await _with_retries(lambda: kind.delete(job))
    if kind.link and job.record.intended:  # An unfinished update may have given the link its new values.
        job.fields = job.fields | job.record.intended
        await _with_retries(lambda: kind.delete(job))
    if kind.collection:
        job.cloud_view.bodies[kind.collection.name, job.id] = None


async def _mark(job: RunningJob, kind: Kind, work: Work) -> None:
    job.run.journal.write(event=event_of(job.step, "started"))
    if set_mark := kind.set_mark:
        await _with_retries(lambda: set_mark(job, job.mark))


async def _release(job: RunningJob, kind: Kind, work: Work) -> None:
    job.run.journal.write(event=event_of(job.step, "started"))
    if set_mark := kind.set_mark:
        job.note(marked_as=UNMARKED)  # If the release is called off half way, the next run marks it again.
        if work.leaves_origin and (set_origin := kind.set_origin):
            await _with_retries(lambda: set_origin(job))
        await _with_retries(lambda: set_mark(job, None))


async def _power(job: RunningJob, kind: Kind, work: Work) -> None:
    job.run.journal.write(event=event_of(job.step, "started"))
    if power := kind.power:
        await _with_retries(lambda: power(job, job.step.action == "wake"))


_OPERATIONS = {
    "create": _create,
    "update": _update,
    "delete": _delete,
    "release": _release,
    "mark": _mark,
    "suspend": _power,
    "wake": _power,
}


async def _run_if_ours(job: RunningJob, kind: Kind, work: Work) -> None:
    """Check ownership, and then run the step's operation. Every step of every use case passes through here."""
    step, verdict = job.step, await check_ownership(job)
    if verdict is not Verdict.OURS and step.action in ("mark", "release"):
        job.run.journal.write(event=event_of(step, "started"))  # Only its record changes.
        return
    await _OPERATIONS[step.action](job, kind, work)
    if verdict is Verdict.MARK_LOST and step.action == "update" and step.loses_data and (set_mark := kind.set_mark):
        await _with_retries(lambda: set_mark(job, job.mark))  # The user's consent has said that it is the stack's.


async def perform(run: RunContext, step: Step, bundled_links: list[Step]) -> None:
    """Run one step, with the links that are bundled into it. Raise TrueupError if it fails."""
    work = await run.evaluator.prepare(step, bundled_links)
    if work.outcome is None and (stored := run.journal.records.get(work.record.create_id)):
        work.record = structs.replace(work.record, retired=stored.retired)
    job = RunningJob(run, step, work, await run.reach(work.record.location))
    await _run_if_ours(job, KINDS[step.kind], work)
    if work.outcome is None:
        run.journal.write(drop=[job.record.create_id], event=event_of(step, "done", id=job.id))
        return
    if step.action in ("create", "update") and not step.is_interim:
        await verify(job, KINDS[step.kind])
    sent = {"resent": job.record.resent, "intended_at": job.record.intended_at}
    spent = (REBUILD_SENT,) if step.is_interim or step.action == "mark" else (REBUILD_SENT, VACATED)
    private = {name: value for name, value in job.record.private.items() if name not in spent}
    outcome = structs.replace(work.outcome, id=job.id, private=private, **sent)
    run.journal.write([outcome], event=event_of(step, "done", private.get(CAVEAT, ""), job.id))
    run.evaluator.finished(step, outcome)
