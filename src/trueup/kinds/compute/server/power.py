"""Starting, stopping and suspending a server."""

from trueup.kinds.compute.nova import act, fail, wait_until_stable
from trueup.kinds.compute.server.fields import POWER_STATES
from trueup.model.kind import Job, StepError
from trueup.model.values import Json

_TO_RUNNING = {"stopped": "os-start", "paused": "unpause", "suspended": "resume", "shelved": "unshelve"}
_FROM_RUNNING = {"stopped": "os-stop", "paused": "pause", "suspended": "suspend", "shelved": "shelve"}
_SLOW = ("suspend", "shelve", "unshelve")
"""The actions that copy memory or disks. The others end within minutes, unless the hypervisor is down."""


async def _placement(job: Job, server: Json) -> Json | None:
    """Return the arguments that bring a server which has left its host back into the stated zone."""
    zone = job.fields.get("zone", "").split(":")[0]
    if zone and server["status"] == "SHELVED_OFFLOADED" and await job.cloud.highest("compute") >= (2, 77):
        return {"availability_zone": zone}
    return None


async def _transition(job: Job, action: str, wanted: str, arguments: Json | None = None) -> Json:
    await act(job, job.id, action, arguments)
    server = await wait_until_stable(job, job.id, is_brief=action not in _SLOW)
    if POWER_STATES.get(server["status"]) != wanted:
        await fail(job, server, f"the server is {server['status']}, not {wanted}", action.removeprefix("os-"))
    return server


async def set_power(job: Job, server: Json, wanted: str) -> Json:
    """Bring the server to a power state, by way of "running" if need be, and return its body."""
    now = POWER_STATES.get(server["status"])
    if now is None:
        raise StepError(f"the server is in status {server['status']}, and cannot be made {wanted} from there")
    if now not in (wanted, "running"):
        server = await _transition(job, _TO_RUNNING[now], "running", await _placement(job, server))
    if wanted not in (now, "running"):
        server = await _transition(job, _FROM_RUNNING[wanted], wanted)
    return server


async def switch(job: Job, awake: bool) -> None:
    """Suspend an active server, or resume a suspended one. A server that is stopped, paused or shelved stays so."""
    action, before, after = ("resume", "SUSPENDED", "ACTIVE") if awake else ("suspend", "ACTIVE", "SUSPENDED")
    server = await wait_until_stable(job, job.id)
    if server["status"] == before:
        await act(job, job.id, action)
        server = await wait_until_stable(job, job.id)
    if server["status"] in (before, "ERROR"):
        await fail(job, server, f"it is {server['status']}, not {after}", action)
