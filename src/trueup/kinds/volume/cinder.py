"""Cinder's statuses, and the calls that volumes, attachments and servers share."""

from collections.abc import Callable
from typing import NoReturn

from trueup.kinds.collections import SERVERS, VOLUMES
from trueup.kinds.common import existing
from trueup.kinds.volume.reservations import attachments_of, delete_attachment
from trueup.model.cloud import CloudError, NotFoundError, Service
from trueup.model.kind import Job, StepError
from trueup.model.values import Json

READY = ("available", "in-use")
_MOVED_BY_NOVA = ("reserved", "attaching", "in-use", "detaching")
IN_TRANSFER = "offered to another project, until `openstack volume transfer request delete` withdraws the offer"
OPERATOR_HINT = "Only the cloud's operator can reset this status."


def has_failed(volume: Json) -> bool:
    return bool(volume["status"].startswith("error"))


def holders(volume: Json) -> list[str]:
    """Return the ids of the servers that the volume is attached to."""
    return [attachment["server_id"] for attachment in volume.get("attachments", [])]


async def fail(job: Job, volume: Json, what: str = "") -> NoReturn:
    """Raise StepError with Cinder's own explanation, where it has one."""
    try:
        reply = await job.cloud.call("volume", "GET", "/messages", query={"resource_uuid": volume["id"]})
    except CloudError:
        reply = {}
    latest = max(reply.get("messages", []), key=lambda message: message["created_at"], default=None)
    reason = f"{latest['user_message']} (request {latest['request_id']})" if latest else "Cinder gives no reason"
    hint = OPERATOR_HINT if volume["status"].startswith("error_") else ""
    what = what or f"is in status {volume['status']}"
    raise StepError(f"volume {volume['id']} {what}: {reason}", hint=hint)


async def send_delete(job: Job, service: Service, path: str, id: str, has_begun: Callable[[Json], bool]) -> None:
    """Send a DELETE that changes the status of the volume `id`.

    A DELETE whose reply is lost is sent again, and that one is refused. It is no failure if the work `has_begun`.
    """
    try:
        await job.cloud.call(service, "DELETE", path)
    except NotFoundError:
        return
    except CloudError as error:
        if error.status != 400 or ((volume := await job.fresh(VOLUMES, id)) and not has_begun(volume)):
            raise


async def wait_unreserved(job: Job, id: str, done: Callable[[Json], bool]) -> Json | None:
    """Wait until `done` accepts the volume's body, and return the body, or None if the volume is gone.

    The status `reserved` passes by itself, unless the reservation has no server or its server is shelved. So the
    reservations are checked while that status lasts.
    """

    def ends_wait(volume: Json | None) -> bool:
        if volume and volume["status"] == "awaiting-transfer":
            raise StepError(f"volume {id} is {IN_TRANSFER}")
        return volume is None or done(volume)

    async def inspect(volume: Json) -> None:
        if volume["status"] == "reserved":
            await _check_reservations(job, id)

    return await job.wait(VOLUMES, id, ends_wait, inspect=inspect)


async def wait_for_nova(job: Job, id: str, done: Callable[[Json], bool], pending: str = "") -> Json | None:
    """Wait until `done` accepts the body of a volume that Nova attaches or detaches. Return None if it is gone.

    Nova's part is brief. Cinder's own work, such as a backup, may hold it up for long.
    """

    def is_novas_turn(volume: Json | None) -> bool:
        return volume is not None and not done(volume) and volume["status"] in _MOVED_BY_NOVA

    while True:
        volume = await job.wait(VOLUMES, id, lambda each: not is_novas_turn(each), pending, is_brief=True)
        if volume and not done(volume):
            volume = await job.wait(VOLUMES, id, lambda each: each is None or done(each) or is_novas_turn(each))
        if volume is None or done(volume):
            return volume


async def wait_ready(job: Job, id: str) -> Json:
    """Wait until the volume is available or in use, and return its body. Raise StepError if it fails or is gone."""
    volume = existing(VOLUMES, id, await wait_unreserved(job, id, lambda v: has_failed(v) or v["status"] in READY))
    if has_failed(volume):
        await fail(job, volume)
    return volume


async def _check_reservations(job: Job, id: str) -> None:
    """Raise StepError for a reservation that will not pass. Delete any that is for a server which this run deleted."""
    for attachment in await attachments_of(job.cloud, id):
        server = await job.cloud.get(SERVERS, attachment["instance"])
        if server and server["status"].startswith("SHELVED"):
            raise StepError(f"volume {id} is reserved for server {server['name']}, which is shelved")
        if server or attachment["status"] != "reserved":
            continue
        if not job.is_deleted(attachment["instance"]):
            command = f"openstack --os-volume-api-version 3.27 volume attachment delete {attachment['id']}"
            raise StepError(
                f"volume {id} is reserved by attachment {attachment['id']}, which this stack did not make",
                hint=f"Something other than Nova may be about to use it. If nothing is, `{command}` frees the volume.",
            )
        await delete_attachment(job.cloud, attachment["id"])
