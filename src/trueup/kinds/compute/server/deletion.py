"""Deleting a server so that no volume is deleted with it, and none is cut off in mid-write."""

from contextlib import suppress

from trueup.kinds.collections import IMAGES, PORTS, SERVERS, VOLUMES, by_image_name
from trueup.kinds.common import delete_path, wait_for
from trueup.kinds.compute.nova import (
    FLAG_HINT,
    FLAG_STAYS,
    act,
    fail,
    is_first_device,
    is_stable,
    listed_volumes,
    set_delete_flag,
    task,
    wait_until_stable,
)
from trueup.kinds.compute.server.power import set_power
from trueup.kinds.compute.volume_attachment import detach
from trueup.model.addresses import literal
from trueup.model.kind import Job, StepError, StepTimeoutError
from trueup.model.remedies import Repeat
from trueup.model.values import Json

RESTORE_FIRST = "it is soft-deleted, and volumes would go with it. Restore it first"
STUCK_TASK = "stuck_task"
"""In `Record.private`: the task that a delete gave up waiting for. The next one does not wait, and needs consent."""


def has_flagged_volumes(server: Json) -> bool:
    """Return whether any of the server's volumes has `delete_on_termination` set."""
    return any(entry.get("delete_on_termination") for entry in listed_volumes(server).values())


def is_deleting(server: Json) -> bool:
    return server["status"] == "DELETED" or task(server) in ("deleting", "soft-deleting")


def _is_going(server: Json) -> bool:
    return is_deleting(server) or server["status"] == "SOFT_DELETED"


def _is_stuck(server: Json, private: Json) -> bool:
    return bool(task(server)) and task(server) == private.get(STUCK_TASK)


def unfinished_work(server: Json, private: Json) -> str:
    """Describe what is lost if the server is deleted in the middle of a task that an earlier run gave up on."""
    return f"what task {task(server)} and the guest have yet to write" if _is_stuck(server, private) else ""


async def _stop_cleanly(job: Job, server: Json) -> bool:
    """Shut the guest down if it has anything in memory, and return whether it had."""
    if is_up := server["status"] in ("ACTIVE", "PAUSED", "SUSPENDED"):
        job.save_private(stopped_by_us=server["status"] == "ACTIVE")
        await set_power(job, server, "stopped")
    return is_up


async def _is_root(job: Job, volume: str) -> bool:
    """Return whether the server boots from the volume, which Nova may have made from the server's image."""
    if root := job.fields.get("root_volume"):
        return bool(volume == root)
    attachments = (await job.fresh(VOLUMES, volume) or {}).get("attachments", ())
    return any(each["server_id"] == job.id and is_first_device(each["device"]) for each in attachments)


async def _clear_flags(job: Job, server: Json) -> list[str]:
    """Clear `delete_on_termination` on the server's volumes.

    Where policy forbids that, return the volumes that must be detached first. Raise StepError if one cannot be.
    """
    flagged = [id for id, entry in listed_volumes(server).items() if entry.get("delete_on_termination")]
    refused = [id for id in flagged if not await set_delete_flag(job, job.id, id, False) and not job.is_discarded(id)]
    for id in refused:
        if _is_stuck(server, job.record.private) or await _is_root(job, id):
            raise StepError(FLAG_STAYS.format(id), hint=FLAG_HINT, code="forbidden")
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


async def _prepare(job: Job) -> Json | None:
    """Wait for the server's task, and stop the server if a volume outlives it or if asked to. Return its body."""

    def may_go(server: Json | None) -> bool:
        if server is None or _is_stuck(server, job.record.private):
            return True
        # A build can be stuck for good, and until it ends no volume is flagged or written to.
        return is_stable(server) or is_deleting(server) or server["status"] == "BUILD"

    server = await job.wait(SERVERS, job.id, may_go, is_brief=True)
    if server and job.record.private.get(STUCK_TASK) and not _is_stuck(server, job.record.private):
        job.save_private(**{STUCK_TASK: None})  # The stop below is a new task, even if it has the same name.
    if server and not _is_going(server):
        flagged = await _clear_flags(job, server)
        is_outlived = flagged or not all(map(job.is_deleted, listed_volumes(server)))
        is_wanted = job.fields.get("stop_before_delete") or is_outlived
        if is_wanted and not _is_stuck(server, job.record.private) and await _stop_cleanly(job, server):
            flagged = await _clear_flags(job, job.cached(SERVERS, job.id) or server)
        for volume in flagged:
            await detach(job, job.id, volume)
    return server


def _offer_to_cut_short(job: Job, error: StepTimeoutError) -> None:
    """If the step gave up on a task, record it, and raise with the advice to delete the server in spite of it."""
    if stuck := task(job.cached(SERVERS, job.id) or {}):
        job.save_private(**{STUCK_TASK: stuck})
        sentence = "To delete it in the middle of that task, with no clean shutdown, add {}."
        offer = Repeat(sentence, "allow_data_loss", (literal(job.record.key),))
        hint = "Its hypervisor may be down. Once the task has ended, another try goes on as usual.", offer
        raise StepTimeoutError(error.diagnostics[0].message, hint=hint) from error


async def _wait_until_deleted(job: Job) -> Json | None:
    """Wait until the delete has ended, and return the body if the server is soft-deleted or has failed."""

    def has_ended(server: Json | None) -> bool:
        return server is None or (server["status"] in ("SOFT_DELETED", "ERROR") and not task(server))

    with suppress(StepTimeoutError):
        return await job.wait(SERVERS, job.id, has_ended, is_brief=True)
    # If the hypervisor has gone down meanwhile, Nova does without it when it is asked again.
    if task(server := job.cached(SERVERS, job.id) or {}) == "deleting" and not has_flagged_volumes(server):
        await delete_path(job.cloud, "compute", f"/servers/{job.id}")
    return await job.wait(SERVERS, job.id, has_ended)


async def delete(job: Job) -> None:
    """Delete the server, softly if the cloud can."""
    try:
        server = await _prepare(job)
    except StepTimeoutError as error:
        _offer_to_cut_short(job, error)
        raise
    if server and not _is_going(server):
        await delete_path(job.cloud, "compute", f"/servers/{job.id}")
    if server and (server := await _wait_until_deleted(job)) and server["status"] == "SOFT_DELETED":
        if has_flagged_volumes(server):
            raise StepError(RESTORE_FIRST)
        if not await _must_be_purged(job, server):
            return
        await act(job, job.id, "forceDelete")
        server = await job.wait(SERVERS, job.id, lambda s: s is None or (s["status"] == "ERROR" and not task(s)))
    if server:
        await fail(job, server, "Nova could not delete the server", "delete")


async def take_image(job: Job, name: str) -> None:
    """Stop the server and save it as an image with this name. An image from an earlier attempt is reused."""
    is_saving = (task(job.cached(SERVERS, job.id) or {}) or "").startswith("image_")
    server = await wait_until_stable(job, job.id, is_brief=not is_saving)
    if made := await job.cloud.find(IMAGES, by_image_name(name)):
        id = made[0]["id"]
    else:
        await _stop_cleanly(job, server)
        id = (await act(job, job.id, "createImage", {"name": name}))["image_id"]
    image = await wait_for(job, IMAGES, id, lambda image: image["status"] in ("active", "killed", "deleted"))
    if image["status"] != "active":
        raise StepError("the server's image could not be saved, so the server was not deleted")
