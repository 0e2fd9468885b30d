"""Deleting a server so that no volume is deleted with it, and none is cut off in mid-write."""

from trueup.kinds.collections import IMAGES, PORTS, SERVERS, by_image_name
from trueup.kinds.common import delete_path, wait_for
from trueup.kinds.compute.nova import (
    FLAG_HINT,
    FLAG_STAYS,
    act,
    fail,
    is_stable,
    listed_volumes,
    set_delete_flag,
    task,
    wait_until_stable,
)
from trueup.kinds.compute.server.power import set_power
from trueup.kinds.compute.volume_attachment import detach
from trueup.model.kind import Job, StepError
from trueup.model.values import Json

RESTORE_FIRST = "it is soft-deleted, and volumes would go with it. Restore it first"


def has_flagged_volumes(server: Json) -> bool:
    """Return whether any of the server's volumes has `delete_on_termination` set."""
    return any(entry.get("delete_on_termination") for entry in listed_volumes(server).values())


def is_deleting(server: Json) -> bool:
    return server["status"] == "DELETED" or task(server) in ("deleting", "soft-deleting")


async def _stop_cleanly(job: Job, server: Json) -> bool:
    """Shut the guest down if it has anything in memory, and return whether it had."""
    if is_up := server["status"] in ("ACTIVE", "PAUSED", "SUSPENDED"):
        job.save_private(stopped_by_us=server["status"] == "ACTIVE")
        await set_power(job, server, "stopped")
    return is_up


async def _clear_flags(job: Job, server: Json) -> list[str]:
    """Clear `delete_on_termination` on the server's volumes.

    Where policy forbids that, return the volumes that only a detach can save. A root volume cannot be detached.
    """
    flagged = [id for id, entry in listed_volumes(server).items() if entry.get("delete_on_termination")]
    refused = [id for id in flagged if not await set_delete_flag(job, job.id, id, False) and not job.is_discarded(id)]
    if (root := job.fields.get("root_volume")) in refused:
        raise StepError(FLAG_STAYS.format(root), hint=FLAG_HINT, code="forbidden")
    return refused


async def _must_be_purged(job: Job, server: Json) -> bool:
    """Return whether a soft-deleted server cannot be left restorable, since it holds something that must be free."""

    def is_in_the_way(port: Json) -> bool:
        if port["id"] not in job.record.private.get("own_ports", ()):
            return True  # A member can neither delete nor reuse a port while a server has it.
        # The stack forgets the server, so no later run could free what the port is on.
        used = [("network", port["network_id"]), *(("subnet", each["subnet_id"]) for each in port["fixed_ips"])]
        used += [("security_group", id) for id in port.get("security_groups", ())]
        return any(job.is_deleted(id) or job.applied(kind, id) is not None for kind, id in used)

    if job.fields.get("force_delete") or listed_volumes(server):
        return True
    return any(map(is_in_the_way, await job.cloud.find(PORTS, {"device_id": job.id})))


async def delete(job: Job) -> None:
    """Delete the server, softly if the cloud can. Stop it first if a volume outlives it, or if asked to."""
    # A build can be stuck for good, and until it ends no volume is flagged or written to.
    server = await job.wait(
        SERVERS, job.id, lambda s: s is None or is_stable(s) or is_deleting(s) or s["status"] == "BUILD"
    )
    if server and not is_deleting(server) and server["status"] != "SOFT_DELETED":
        flagged = await _clear_flags(job, server)
        if job.fields.get("stop_before_delete") or not all(map(job.is_deleted, listed_volumes(server))):
            if await _stop_cleanly(job, server):
                flagged = await _clear_flags(job, job.cached(SERVERS, job.id) or server)
        for volume in flagged:
            await detach(job, job.id, volume)
        await delete_path(job.cloud, "compute", f"/servers/{job.id}")

    def has_ended(server: Json | None) -> bool:
        return server is None or (server["status"] in ("SOFT_DELETED", "ERROR") and not task(server))

    if server and (server := await job.wait(SERVERS, job.id, has_ended)) and server["status"] == "SOFT_DELETED":
        if has_flagged_volumes(server):
            raise StepError(RESTORE_FIRST)
        if not await _must_be_purged(job, server):
            return
        await act(job, job.id, "forceDelete")
        server = await job.wait(SERVERS, job.id, lambda server: server is None)
    if server:
        await fail(job, server, "Nova could not delete the server", "delete")


async def take_image(job: Job, name: str) -> None:
    """Stop the server and save it as an image with this name. An image from an earlier attempt is reused."""
    server = await wait_until_stable(job, job.id)
    if made := await job.cloud.find(IMAGES, by_image_name(name)):
        id = made[0]["id"]
    else:
        await _stop_cleanly(job, server)
        id = (await act(job, job.id, "createImage", {"name": name}))["image_id"]
    image = await wait_for(job, IMAGES, id, lambda image: image["status"] in ("active", "killed", "deleted"))
    if image["status"] != "active":
        raise StepError("the server's image could not be saved, so the server was not deleted")
