"""Cinder's statuses, and the calls that volumes, attachments and servers share."""

import time
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from trueup.kinds.collections import SERVERS, VOLUMES
from trueup.kinds.common import existing
from trueup.model.cloud import CloudError
from trueup.model.kind import Job, StepError
from trueup.model.values import Json

READY = ("available", "in-use")
OPERATOR_HINT = "Only the cloud's operator can reset this status."


def has_failed(volume: Json) -> bool:
    return bool(volume["status"].startswith("error"))


def holders(volume: Json) -> list[str]:
    return [attachment["server_id"] for attachment in volume.get("attachments", [])]


async def fail(job: Job, volume: Json, what: str = "") -> NoReturn:
    """Raise with Cinder's own explanation, where it has one."""
    try:
        reply = await job.cloud.call("volume", "GET", "/messages", query={"resource_uuid": volume["id"]})
    except CloudError:
        reply = {}
    latest = max(reply.get("messages", []), key=lambda message: message["created_at"], default=None)
    reason = f"{latest['user_message']} (request {latest['request_id']})" if latest else "Cinder gives no reason"
    hint = OPERATOR_HINT if volume["status"].startswith("error_") else ""
    what = what or f"is in status {volume['status']}"
    raise StepError(f"volume {volume['id']} {what}: {reason}", hint=hint)


async def wait_unreserved(job: Job, id: str, done: Callable[[Json], bool]) -> Json | None:
    """`reserved` passes by itself, unless it is a leak or the volume's server is shelved."""
    while True:
        patience = time.monotonic() + job.grace
        volume = await job.wait(VOLUMES, id, partial(_ends_wait, done, patience))
        if volume is None or done(volume):
            return volume
        for server in await free_if_leaked(job, id):
            if server["status"].startswith("SHELVED"):
                raise StepError(f"volume {id} is reserved for server {server['name']}, which is shelved")
        job.check_deadline("the volume is reserved")


def _ends_wait(done: Callable[[Json], bool], patience: float, volume: Json | None) -> bool:
    return volume is None or done(volume) or (volume["status"] == "reserved" and time.monotonic() > patience)


async def wait_ready(job: Job, id: str) -> Json:
    volume = existing(VOLUMES, id, await wait_unreserved(job, id, lambda v: has_failed(v) or v["status"] in READY))
    if has_failed(volume):
        await fail(job, volume)
    return volume


async def free_if_leaked(job: Job, id: str) -> list[Json]:
    """Nova reserves volumes while it validates a server, and a refusal does not undo that.

    Returns the servers that do exist, and have it reserved.
    """
    volume = await job.fresh(VOLUMES, id)
    if not volume or volume["status"] != "reserved":
        return []
    servers = []
    for attachment in (await job.cloud.call("volume", "GET", "/attachments", query={"volume_id": id}))["attachments"]:
        if server := await job.cloud.get(SERVERS, attachment["instance"]):
            servers.append(server)
        elif attachment["status"] == "reserved":
            await job.cloud.call("volume", "DELETE", f"/attachments/{attachment['id']}")
    await job.fresh(VOLUMES, id)
    return servers
