"""Fails a create or an update unless the cloud shows what it asked for."""

import asyncio

from msgspec import structs

from trueup.executor.job import RunningJob
from trueup.executor.pacing import PACING
from trueup.kinds.object_ids import read_from
from trueup.model.diagnostics import TrueupError
from trueup.model.kind import Kind
from trueup.model.records import REBUILD_SENT


async def verify(job: RunningJob, kind: Kind) -> None:
    """Raise TrueupError, with a diagnostic for each field, if the object is not as the step asked.

    The replies that the step has cached usually prove it, at no call. If they do not, the object is read again, several
    times, since a service may answer from a replica or a cache that lags.
    """
    parents = read_from(kind)
    if not parents:
        return
    private = {name: value for name, value in job.record.private.items() if name != REBUILD_SENT}
    record = structs.replace(job.record, private=private)
    faults = await job.run.evaluator.unmet(job.step, record, job.changed)
    for pause in (0, *PACING.rereads):
        if not faults:
            return
        await asyncio.sleep(pause)
        for field, collection in parents.items():
            if id := job.fields.get(field) if field else job.id:
                await job.fresh(collection, id)
        faults = await job.run.evaluator.unmet(job.step, record, job.changed)
    if faults:
        raise TrueupError(*faults)
