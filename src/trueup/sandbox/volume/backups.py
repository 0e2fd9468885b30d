"""Cinder's backups. Without `Settings.backup_service`, a backup is accepted and then fails."""

from .. import quotas, schema
from ..cloud_state import CloudState, step
from ..errors import Refusal, invalid_volume
from ..lists import brief
from ..routes import Call, cinder, pick, public
from ..table import Row
from .attachments import stable_status
from .common import LABELS, change, list_rows, new_row
from .volumes import add_volume, contents, fill, find_volume, set_status

FIELDS: schema.Fields = {
    **LABELS,
    **dict.fromkeys(("container", "snapshot_id", "availability_zone"), schema.nullable(schema.text)),
    "volume_id": schema.uuid,
    "force": schema.boolean,
    "incremental": schema.boolean,
}
NO_SERVICE = "Service not found for creating backup."


def _find(call: Call, backup_id: str) -> Row:
    return call.find(call.cloud.backups, backup_id, "Backup")


@cinder("POST", "/backups", 202)
def create_backup(call: Call) -> Row:
    cloud = call.cloud
    fields = {key: check for key, check in FIELDS.items() if key != "metadata" or call.minor >= 43}
    given = schema.payload(call, "backup", fields, ["volume_id"])
    volume = find_volume(call, given["volume_id"])
    if volume["status"] not in ("available", "in-use"):
        raise invalid_volume(
            f"Volume to be backed up must be available or in-use, but the current status is {volume['status']}."
        )
    if volume["status"] == "in-use" and not given.get("force"):
        raise invalid_volume("Backing up an in-use volume must use the force flag.")
    quotas.claim_storage(cloud, call.project, None, backups=1, backup_gigabytes=volume["size"])
    backup = {
        **new_row(cloud, call.project, given),
        **pick(volume, ("size", "_type_id", "_image")),
        **{key: given.get(key) for key in ("volume_id", "container", "snapshot_id", "availability_zone")},
        "object_count": 0,
        "fail_reason": None,
        "is_incremental": False,
        "has_dependent_backups": False,
        "data_timestamp": cloud.micro_stamp(),
        "_bootable": volume["bootable"],
        "_labels": pick(volume, ("name", "description", "metadata")),
    }
    set_status(cloud, volume, "backing-up")
    cloud.schedule(finish_backup, backup["id"], watch=[volume["id"]])
    return {"backup": brief(call, cloud.backups.add(backup))}


@step
def finish_backup(cloud: CloudState, backup_id: str) -> None:
    backup = cloud.backups[backup_id]
    if cloud.settings.backup_service:
        change(cloud, cloud.backups, backup, status="available")
    else:
        change(cloud, cloud.backups, backup, status="error", fail_reason=NO_SERVICE)
    if (volume := cloud.volumes.get(backup["volume_id"])) and volume["status"] == "backing-up":
        set_status(cloud, volume, stable_status(cloud, volume))


def _view(call: Call, backup: Row) -> Row:
    fields = {key: value for key, value in public(backup).items() if key != "metadata" or call.minor >= 43}
    return fields | brief(call, backup)


@cinder("GET", "/backups")
@cinder("GET", "/backups/detail")
def list_backups(call: Call) -> Row:
    return list_rows(
        call, call.cloud.backups, _view if call.path.endswith("/detail") else brief, "name", "status", "volume_id"
    )


@cinder("GET", "/backups/*")
def show_backup(call: Call, backup_id: str) -> Row:
    return {"backup": _view(call, _find(call, backup_id))}


@cinder("PUT", "/backups/*")
def update_backup(call: Call, backup_id: str) -> Row:
    backup = _find(call, backup_id)
    change(call.cloud, call.cloud.backups, backup, **schema.payload(call, "backup", LABELS))
    return {"backup": brief(call, backup)}


@cinder("DELETE", "/backups/*", 202)
def delete_backup(call: Call, backup_id: str) -> None:
    backup = _find(call, backup_id)
    if backup["status"] not in ("available", "error"):
        raise Refusal(400, "Invalid backup: Backup status must be available or error")
    if not call.cloud.settings.backup_service:
        raise Refusal(404, "Service cinder-backup could not be found.")
    change(call.cloud, call.cloud.backups, backup, status="deleting")
    call.cloud.schedule(finish_deleting_backup, backup_id)


@step
def finish_deleting_backup(cloud: CloudState, backup_id: str) -> None:
    cloud.backups.remove(cloud.backups[backup_id])


@cinder("POST", "/backups/*/restore", 202)
def restore_backup(call: Call, backup_id: str) -> Row:
    backup = _find(call, backup_id)
    given = schema.payload(call, "restore", dict.fromkeys(("name", "volume_id"), schema.nullable(schema.text)))
    if backup["status"] != "available":
        raise Refusal(400, "Invalid backup: Backup status must be available")
    if given.get("volume_id"):
        volume = find_volume(call, given["volume_id"])
        if volume["status"] != "available" or volume["size"] < backup["size"]:
            raise invalid_volume("Volume to be restored to must be available, and as large as the backup")
    else:
        volume, _ = add_volume(
            call, {"name": given.get("name") or f"restore_backup_{backup_id}", "backup_id": backup_id}
        )
    set_status(call.cloud, volume, "restoring-backup")
    change(call.cloud, call.cloud.backups, backup, status="restoring")
    call.cloud.schedule(finish_restoring, volume["id"], contents(backup) | {"backup_id": backup_id}, watch=[backup_id])
    return {"restore": {"backup_id": backup_id, "volume_id": volume["id"], "volume_name": volume["name"]}}


@step
def finish_restoring(cloud: CloudState, volume_id: str, source: Row) -> None:
    fill(cloud, cloud.volumes[volume_id], source)
