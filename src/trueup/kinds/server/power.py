"""Suspending a server, and waking it."""

from trueup.kinds.server_calls import act, fail, wait_calm
from trueup.model.kind import Job


async def switch(job: Job, awake: bool) -> None:
    """A server that someone has stopped, paused or shelved stays so."""
    action, before, after = ("resume", "SUSPENDED", "ACTIVE") if awake else ("suspend", "ACTIVE", "SUSPENDED")
    server = await wait_calm(job, job.id)
    if server["status"] == before:
        await act(job, job.id, action)
        server = await wait_calm(job, job.id)
    if server["status"] in (before, "ERROR"):
        await fail(job, server, f"it is {server['status']}, not {after}", action)
