"""Undoing the volume reservations that a refused server create leaves behind.

Nova reserves volumes while it validates a create, and a refusal does not undo that. A reservation is a Cinder
attachment that does not say who caused it, so each boot first records which attachments were there before.
"""

import asyncio
from collections.abc import Mapping
from typing import ClassVar

from trueup.kinds.collections import SERVERS, VOLUMES
from trueup.kinds.common import delete_path
from trueup.model.cloud import Cloud
from trueup.model.documents import Document, Documents
from trueup.model.kind import Job
from trueup.model.locations import Location
from trueup.model.values import Json


class PendingBoot(Document, kw_only=True):
    """A server's create that was sent, and not seen to be accepted. Its id is the create id, its parent the stack."""

    family: ClassVar[str] = "pending_boot"
    earlier: dict[str, list[str]]
    """By the id of each volume in the request: the attachments that it had before."""
    location: Location | None = None


async def attachments_of(cloud: Cloud, volume: str) -> list[Json]:
    """Return the volume's attachments from Cinder, reservations included."""
    listed: list[Json] = (await cloud.call("volume", "GET", "/attachments", query={"volume_id": volume}))["attachments"]
    return [each for each in listed if each["volume_id"] == volume]


async def delete_attachment(cloud: Cloud, id: str) -> None:
    await delete_path(cloud, "volume", f"/attachments/{id}")


async def begin_boot(job: Job, volumes: list[str]) -> None:
    """Record the attachments that these volumes have. Call it just before sending a create that names them."""

    async def earlier(id: str) -> list[str]:
        volume = await job.fresh(VOLUMES, id)
        if not volume or volume["status"] == "available":
            return []
        return [each["id"] for each in await attachments_of(job.cloud, id)]

    if volumes:
        found = dict(zip(volumes, await asyncio.gather(*map(earlier, volumes)), strict=True))
        project = job.cloud.project_id
        job.documents.put(
            PendingBoot(
                id=job.record.create_id,
                project=project,
                parent=job.stack.id,
                earlier=found,
                location=job.record.location,
            )
        )


def end_boot(job: Job) -> None:
    """Drop the pending boot. Call it once Nova has accepted the server: the reservations are then Nova's to undo."""
    if boot := job.documents.get(PendingBoot, job.record.create_id):
        job.documents.drop(boot)


async def undo_boot(job: Job, refusal: str = "") -> None:
    """Free what this server's last create reserved. A volume that Nova's `refusal` names is someone else's."""
    if boot := job.documents.get(PendingBoot, job.record.create_id):
        boot.earlier = {volume: ids for volume, ids in boot.earlier.items() if volume not in refusal}
        job.documents.put(boot)
        await _delete_reservations(job.cloud, job.documents, boot)
        await asyncio.gather(*(job.fresh(VOLUMES, volume) for volume in boot.earlier))


async def undo_interrupted_boots(clouds: Mapping[Location | None, Cloud], documents: Documents, stack_id: str) -> None:
    """Free what the creates of an earlier run reserved in these locations, before any step runs."""
    for boot in documents.find(PendingBoot, parent=stack_id):
        if boot.location in clouds:
            await _delete_reservations(clouds[boot.location], documents, boot)


async def _delete_reservations(cloud: Cloud, documents: Documents, boot: PendingBoot) -> None:
    """Delete the reservations that are newer than the boot and have no server, then drop the pending boot."""
    for volume, earlier in boot.earlier.items():
        for each in await attachments_of(cloud, volume):
            is_new = each["status"] == "reserved" and each["id"] not in earlier and each["instance"]
            if is_new and not await cloud.get(SERVERS, each["instance"]):
                await delete_attachment(cloud, each["id"])
    documents.drop(boot)
