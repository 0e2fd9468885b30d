"""A volume's backups: taking one before a delete, and making a volume from one.

A restore replaces the new volume's metadata, and so its mark, with those of the backup's volume. It spares the name and
the description of a volume that has a name. So until its create has ended, such a volume also has its mark in its
description, and that one counts.
"""

import re
from collections.abc import Iterator

from trueup.kinds.collections import BACKUPS, VOLUMES
from trueup.kinds.common import needs_version, wait_for
from trueup.kinds.volume.cinder import has_failed, wait_ready
from trueup.model.kind import Draft, Finding, Job, StepError
from trueup.model.marks import marked_text, unmarked_text
from trueup.model.values import Json

_INTERIM_NAME = "being restored"


def interim_mark(volume: Json) -> str:
    """Return the mark in the description of a volume whose restore no run has seen to its end, or ""."""
    text = volume.get("description") or ""
    return text.removeprefix(unmarked_text(text)).strip(" []")


async def _settled(job: Job, id: str) -> Json:
    return await wait_for(job, BACKUPS, id, lambda backup: backup["status"] == "available" or has_failed(backup))


async def begin_restore(job: Job) -> Json:
    """Wait for the backup, which serves one restore at a time. Return the texts that the create is to send."""
    await _settled(job, job.fields["backup"])
    name = (job.fields.get("name") or "").strip()
    is_spared = name and not name.startswith("restore_backup_")
    description = marked_text(job.fields.get("description"), job.mark)
    return {"name": name if is_spared else _INTERIM_NAME, "description": description}


async def end_restore(job: Job, live: Json) -> None:
    """Give a restored volume its own name and description. Its metadata must have the mark by now."""
    name = job.fields.get("name", "" if live["name"] == _INTERIM_NAME else live["name"])
    texts = {"name": name, "description": job.fields.get("description", unmarked_text(live["description"]))}
    await job.cloud.call("volume", "PUT", VOLUMES.item_path(job.id), {"volume": texts})
    await job.fresh(VOLUMES, job.id)


def check_restore(draft: Draft) -> Iterator[Finding]:
    """Report what would keep a new volume from being made from its backup."""
    yield from needs_version(draft, "volume", (3, 47), "making a volume from a backup", "backup")
    if (backup := draft.cloud_view.get(BACKUPS, draft.fields["backup"])) and has_failed(backup):
        yield Finding(f"backup {backup['id']} is in status {backup['status']}", "backup")


async def back_up(job: Job, name: str) -> None:
    """Back the job's volume up under this name, and wait for the backup."""
    made = [backup for backup in await job.cloud.find(BACKUPS, {"name": name}) if not has_failed(backup)]
    if not made:
        await wait_ready(job, job.id)
        made = [await job.cloud.create(BACKUPS, {"volume_id": job.id, "name": name})]
    backup = await _settled(job, made[0]["id"])
    if has_failed(backup):
        raise StepError(f"the backup failed, so the volume was not deleted: {backup.get('fail_reason')}")
    await job.fresh(VOLUMES, job.id)


def check_backup_service(draft: Draft) -> Iterator[Finding]:
    """Report a cloud with no backup service.

    Only an operator may list services. For a member, the way in which the project's last backup failed is the sign.
    """
    message = "it is to be backed up before it is deleted, and this cloud has no backup service"
    if (services := draft.cloud_view.read("volume", "/os-services", binary="cinder-backup")) is not None:
        if not any(each["state"] == "up" for each in services["services"]):
            yield Finding(message)
    elif last := max(draft.cloud_view.list(BACKUPS) or [], key=lambda backup: backup["created_at"], default=None):
        if re.search(r"service.*not.*found", last.get("fail_reason") or "", re.IGNORECASE):
            hint = f"Backup {last['id']} failed for that reason. If that has changed, make one by hand."
            yield Finding(message, hint=hint)
