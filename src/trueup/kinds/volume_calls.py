"""Cinder's statuses, and the calls that volumes, attachments and servers share."""

from collections.abc import Callable
from typing import NoReturn

from trueup.kinds.collections import SERVERS, VOLUMES
from trueup.kinds.common import wait_for
from trueup.model.cloud import CloudError
from trueup.model.kind import Job, StepError
from trueup.model.values import Json

READY = ("available", "in-use")
OPERATOR_HINT = "Only the cloud's operator can reset this status."


def has_failed(volume: Json) -> bool:
    return bool(volume["status"].startswith("error"))


def holders(volume: Json) -> list[str]:
    return [attachment["server_id"] for attachment in volume.get("attachments", [])]


async def fail(job: Job, volume: Json) -> NoReturn:
    """Raise with Cinder's own explanation, where it has one."""
    try:
        reply = await job.cloud.call("volume", "GET", "/messages", query={"resource_uuid": volume["id"]})
    except CloudError:
        reply = {}
    latest = max(reply.get("messages", []), key=lambda message: message["created_at"], default=None)
    reason = f"{latest['user_message']} (request {latest['request_id']})" if latest else "Cinder gives no reason"
    hint = "" if volume["status"] == "error" else OPERATOR_HINT
    raise StepError(f"volume {volume['id']} is in status {volume['status']}: {reason}", hint=hint)


async def wait_ready(job: Job, id: str, also: Callable[[Json], bool] = lambda volume: True) -> Json:
    volume = await wait_for(job, VOLUMES, id, lambda v: has_failed(v) or (v["status"] in READY and also(v)))
    if has_failed(volume):
        await fail(job, volume)
    return volume


async def free_if_leaked(job: Job, id: str) -> None:
    """Nova reserves volumes while it validates a server, and a refusal does not undo that."""
    volume = await job.fresh(VOLUMES, id)
    if not volume or volume["status"] != "reserved":
        return
    reply = await job.cloud.call("volume", "GET", "/attachments", query={"volume_id": id})
    for attachment in reply["attachments"]:
        if attachment["status"] == "reserved" and await job.cloud.get(SERVERS, attachment["instance"]) is None:
            await job.cloud.call("volume", "DELETE", f"/attachments/{attachment['id']}")
    await job.fresh(VOLUMES, id)
