"""Cinder's calls that create, show, list, update and delete volumes."""

import json
import math
from contextlib import suppress

from .. import quotas, schema
from ..cloud_state import CloudState, asked_delay, asks_to_fail, step
from ..errors import Refusal, invalid_input, invalid_volume
from ..image import gigabytes_needed
from ..lists import brief
from ..routes import Call, cinder, pick, public
from ..table import Row
from .common import LABELS, add_message, change, list_rows, new_row, serve_metadata
from .types import DEFAULT_TYPE, find_type, is_multiattach

SOURCES = ("imageRef", "image_id", "snapshot_id", "source_volid", "backup_id")
FIELDS: schema.Fields = {
    **LABELS,
    **dict.fromkeys((*SOURCES, "volume_type", "availability_zone"), schema.nullable(schema.text)),
    **dict.fromkeys(("consistencygroup_id", "group_id"), schema.one_of(None)),
    "size": schema.nullable(schema.integer(1)),
    "multiattach": schema.nullable(schema.boolean),
    "display_name": LABELS["name"],
    "display_description": LABELS["description"],
}
FILTERS = (
    "name",
    "status",
    "metadata",
    "bootable",
    "availability_zone",
    "group_id",
    "size",
    "created_at",
    "updated_at",
)
DELETABLE = ("available", "error", "error_restoring", "error_extending", "error_managing")

serve_metadata("volumes", "Volume")


def find_volume(call: Call, volume_id: str) -> Row:
    return call.find(call.cloud.volumes, volume_id, "Volume")


def set_status(cloud: CloudState, volume: Row, status: str) -> None:
    change(cloud, cloud.volumes, volume, status=status)


def rounded(cloud: CloudState, size: int) -> int:
    unit = max(cloud.settings.round_sizes_to, 1)
    return math.ceil(size / unit) * unit


def type_fields(project: str, volume_type: Row) -> Row:
    return {
        "volume_type": volume_type["name"],
        "multiattach": is_multiattach(volume_type),
        "_type_id": volume_type["id"],
        "_project_type": f"{project}/{volume_type['name']}",
    }


def image_fields(image: Row) -> Row:
    """Return the fields that a volume gets when an image is written to it."""
    facts = pick(image, ("checksum", "container_format", "disk_format", "min_disk", "min_ram", "size"))
    facts |= {"signature_verified": False, "image_id": image["id"], "image_name": image["name"]}
    return {"bootable": True, "_image": image["_properties"] | {key: str(value) for key, value in facts.items()}}


def check_size_limit(cloud: CloudState, project: str, size: int) -> None:
    if 0 <= (most := quotas.limit(cloud, "per_volume_gigabytes", project)) < size:
        raise Refusal(
            413, f"VolumeSizeExceedsLimit: Requested volume size {size}G is larger than maximum allowed limit {most}G."
        )


def _root_snapshot(image: Row) -> str | None:
    """Return the id of the snapshot that holds the root disk, if this is the image of a volume-backed server."""
    with suppress(ValueError, TypeError, AttributeError):
        mappings = json.loads(image["_properties"].get("block_device_mapping", "[]"))
        return next((each.get("snapshot_id") for each in mappings if each.get("boot_index") == 0), None)
    return None


def _source(call: Call, given: Row) -> Row:
    """Check a new volume's source, and return what it implies: minimum and default size, type, and contents."""
    cloud = call.cloud
    if sum(bool(given.get(key)) for key in SOURCES) > 1:
        raise invalid_input("May specify only one of snapshot, imageRef, source volume or backup")
    if reference := given.get("imageRef") or given.get("image_id"):
        named = [row for row in cloud.images.having("name", reference) if call.sees(row)]
        if len(named) > 1:
            raise Refusal(409, f"Multiple matches found for '{reference}', use an ID to be more specific.")
        if not (image := named[0] if named else call.visible(cloud.images, reference)):
            raise Refusal(400, "Invalid image identifier or unable to access requested image.")
        if image["status"] != "active":
            raise invalid_input(f"Image {image['id']} is not active.")
        if call.minor >= 46 and (snapshot := _root_snapshot(image)):
            return _source(call, {"snapshot_id": snapshot})
        return {"least": gigabytes_needed(image), "downloads": True, **image_fields(image)}
    for key, table, label, usable in (
        ("snapshot_id", cloud.snapshots, "Snapshot", ("available",)),
        ("source_volid", cloud.volumes, "Volume", ("available", "in-use")),
        ("backup_id", cloud.backups, "Backup", ("available",)),
    ):
        if given.get(key):
            source = call.find(table, given[key], label)
            if source["status"] not in usable:
                raise Refusal(
                    400, f"Invalid {label.lower()}: its status must be one of {usable}, not {source['status']}."
                )
            size = source["size"]
            original = cloud.volumes.get(source["volume_id"]) if key == "snapshot_id" else source
            zone = {"zone": original["availability_zone"]} if original and key != "backup_id" else {}
            return {
                "least": size,
                "size": size,
                "type": source["_type_id"],
                key: given[key],
                **zone,
                **contents(source),
            }
    return {"least": 1}


def contents(row: Row) -> Row:
    """Return the fields that a volume inherits from a snapshot, a backup or another volume."""
    return {"bootable": row.get("bootable", row.get("_bootable")), "_image": row["_image"]}


def add_volume(call: Call, given: Row) -> tuple[Row, Row]:
    """Check a request and add a volume in the status `creating`. Return the volume and its source, for `fill`."""
    cloud = call.cloud
    source = _source(call, given)
    size = given.get("size") or source.get("size")
    if not size:
        raise invalid_input("Volume size 'None' must be an integer and greater than 0")
    if size < source["least"]:
        raise invalid_input(f"Volume size '{size}'GB cannot be smaller than its source's size {source['least']}GB.")
    volume_type = find_type(cloud, given.get("volume_type") or source.get("type") or DEFAULT_TYPE)
    if not call.sees(volume_type):
        raise Refusal(404, f"Volume type with name {volume_type['name']} could not be found.")
    zone = given.get("availability_zone") or source.get("zone") or cloud.settings.volume_zones[0]
    if zone not in cloud.settings.volume_zones:
        raise Refusal(400, f"Availability zone '{zone}' is invalid.")
    if source.get("zone", zone) != zone:
        raise invalid_input("Volume must be in the same availability zone as its source")
    if given.get("multiattach"):
        raise Refusal(
            400,
            "multiattach parameter has been removed. The default behavior is to use multiattach enabled volume types.",
        )
    check_size_limit(cloud, call.project, size)
    quotas.claim_storage(cloud, call.project, volume_type["name"], gigabytes=size, volumes=1)
    volume = {
        **new_row(cloud, call.project, given),
        **type_fields(call.project, volume_type),
        "size": size,
        "availability_zone": zone,
        "snapshot_id": source.get("snapshot_id"),
        "source_volid": given.get("source_volid"),
        "user_id": call.user,
        "bootable": False,
        "encrypted": False,
        "replication_status": None,
        "consistencygroup_id": None,
        "_image": None,
    }
    return cloud.volumes.add(volume), source


def _end_restore(cloud: CloudState, volume: Row, source: Row) -> Row:
    """Free the backup that a volume is made from, if any. Return the labels that it gives the volume."""
    if not (backup := cloud.backups.get(source.get("backup_id"))):
        return {}
    change(cloud, cloud.backups, backup, status="available")
    saved = backup.get("_labels", {})
    takes_name = saved.get("name") and (volume["name"] or "restore_backup_").startswith("restore_backup_")
    origin = {"src_backup_id": backup["id"]} if backup["volume_id"] != volume["id"] else {}
    return (saved if takes_name else {}) | {"metadata": (saved.get("metadata") or volume["metadata"]) | origin}


def fill(cloud: CloudState, volume: Row, source: Row) -> None:
    """Finish a create or restore: make the volume available, with the contents of `source`."""
    fields = pick(source, ("bootable", "_image")) | _end_restore(cloud, volume, source)
    change(cloud, cloud.volumes, volume, status="available", size=rounded(cloud, volume["size"]), **fields)


@cinder("POST", "/volumes", 202)
def create_volume(call: Call) -> Row:
    fields = FIELDS if call.minor >= 47 else {key: check for key, check in FIELDS.items() if key != "backup_id"}
    if call.minor < 53 and isinstance(call.body, dict) and isinstance(call.body.get("volume"), dict):
        call.body = {"volume": pick(call.body["volume"], fields)}
    given = schema.payload(call, "volume", fields)
    given = {"name": given.get("display_name"), "description": given.get("display_description"), **given}
    volume, source = add_volume(call, given)
    extra = call.cloud.settings.extra_volume_status
    statuses = [*["downloading"] * ("downloads" in source), *([extra] if extra else [])]
    if backup := call.cloud.backups.get(source.get("backup_id")):
        change(call.cloud, call.cloud.backups, backup, status="restoring")
    call.cloud.schedule(advance_creation, volume["id"], statuses, source, delay=asked_delay(volume))
    return {"volume": _summary(call, volume)}


@step
def advance_creation(cloud: CloudState, volume_id: str, statuses: list[str], source: Row) -> None:
    """Move a new volume to the next of `statuses`, or after the last, to available."""
    volume = cloud.volumes[volume_id]
    if asks_to_fail(volume, "create"):
        _end_restore(cloud, volume, source)
        set_status(cloud, volume, "error")
        add_message(cloud, volume, "008_012", "create volume from backend storage:Driver failed to create the volume.")
    elif volume["status"] == "downloading" and asks_to_fail(volume, "download"):
        set_status(cloud, volume, "error")
    elif statuses:
        set_status(cloud, volume, statuses[0])
        delay = asked_delay(volume) if statuses[0] == "downloading" else 0
        cloud.schedule(advance_creation, volume_id, statuses[1:], source, delay=delay)
    else:
        fill(cloud, volume, source)


def _summary(call: Call, volume: Row) -> Row:
    attachments = [
        {
            "id": volume["id"],
            "attachment_id": each["id"],
            "volume_id": volume["id"],
            "server_id": each["instance"],
            "host_name": None,
            "device": each["_device"],
            "attached_at": each["attached_at"],
        }
        for each in call.cloud.attachments.where("volume_id", volume["id"])
        if each["status"] == "attached"
    ]
    return {
        **public(volume),
        "bootable": str(volume["bootable"]).lower(),
        "metadata": volume["metadata"] | ({"readonly": str(volume["_readonly"])} if "_readonly" in volume else {}),
        "links": call.links("volumes", volume["id"]),
        "attachments": attachments,
        **call.added(
            (13, {"group_id": None}),
            (48, {"shared_targets": True, "service_uuid": None}),
            (63, {"volume_type_id": volume["_type_id"]}),
            (65, {"consumes_quota": True}),
        ),
    }


def _view(call: Call, volume: Row) -> Row:
    call.cloud.note_read(volume["id"])
    image = {"volume_image_metadata": volume["_image"]} if volume["_image"] else {}
    return {**_summary(call, volume), "os-vol-tenant-attr:tenant_id": volume["_project"], **image}


@cinder("GET", "/volumes")
@cinder("GET", "/volumes/detail")
def list_volumes(call: Call) -> Row:
    filters = (*FILTERS, *["volume_type_id"] * call.is_operator)
    return list_rows(call, call.cloud.volumes, _view if call.path.endswith("/detail") else brief, *filters)


@cinder("GET", "/volumes/*")
def show_volume(call: Call, volume_id: str) -> Row:
    return {"volume": _view(call, find_volume(call, volume_id))}


@cinder("PUT", "/volumes/*")
def update_volume(call: Call, volume_id: str) -> Row:
    given = schema.payload(call, "volume", LABELS)
    if not given and call.minor >= 53:
        raise Refusal(
            400, "Invalid input for field/attribute volume. Value: {}. {} is not valid under any of the given schemas"
        )
    volume = find_volume(call, volume_id)
    if given.keys() - {"metadata"}:
        change(call.cloud, call.cloud.volumes, volume)
    return {"volume": _summary(call, call.cloud.volumes.update(volume, **given))}


@cinder("DELETE", "/volumes/*", 202)
def delete_volume(call: Call, volume_id: str) -> None:
    volume = find_volume(call, volume_id)
    if call.flag("force") and call.minor >= 23:
        call.operator_only("volume_extension:volume_admin_actions:force_delete")
    elif not can_delete(call.cloud, volume, cascade=call.flag("cascade")):
        raise invalid_volume(
            f"Volume status must be {' or '.join(DELETABLE)} and must not be migrating, attached, "
            "belong to a group, have snapshots, awaiting a transfer, or be disassociated from snapshots after "
            "volume transfer."
        )
    start_deleting(call.cloud, volume)


def can_delete(cloud: CloudState, volume: Row, cascade: bool = False) -> bool:
    return (
        volume["status"] in DELETABLE
        and not cloud.attachments.having("volume_id", volume["id"])
        and (cascade or not cloud.snapshots.having("volume_id", volume["id"]))
    )


def start_deleting(cloud: CloudState, volume: Row) -> None:
    cloud.cancel(volume["id"])
    set_status(cloud, volume, "deleting")
    cloud.schedule(finish_deleting_volume, volume["id"], delay=asked_delay(volume))


@step
def finish_deleting_volume(cloud: CloudState, volume_id: str) -> None:
    volume = cloud.volumes[volume_id]
    if asks_to_fail(volume, "delete"):
        set_status(cloud, volume, "error_deleting")
        return
    if asks_to_fail(volume, "busy"):
        set_status(cloud, volume, "available")
        return
    for table in (cloud.snapshots, cloud.attachments):
        for row in table.where("volume_id", volume_id):
            cloud.cancel(row["id"])
            table.remove(row)
    cloud.volumes.remove(volume)
