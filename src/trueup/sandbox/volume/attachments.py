"""Cinder's record of who holds a volume. Nova drives it."""

from .. import schema
from ..errors import Refusal
from ..routing import Call, cinder, pick, public
from ..table import Row
from ..world import World, new_id
from .common import list_rows, stamp
from .volumes import find_volume, set_status

BUSY_ON_ITS_OWN = ("extending", "retyping", "backing-up", "deleting")


def resting_status(world: World, volume: Row) -> str:
    held = {each["status"] for each in world.attachments.having("volume_id", volume["id"])}
    return "in-use" if "attached" in held else "reserved" if held else "available"


def is_reservable(world: World, volume: Row, server_id: str) -> bool:
    if any(each["instance"] == server_id for each in world.attachments.having("volume_id", volume["id"])):
        return volume["status"] in ("reserved", "in-use")
    return bool(volume["status"] == "available" or (volume["multiattach"] and volume["status"] == "in-use"))


def check_reservable(world: World, volume: Row, server_id: str) -> None:
    if not is_reservable(world, volume, server_id):
        raise Refusal(
            400,
            f"Invalid volume: Volume {volume['id']} status must be available{' or in-use' * volume['multiattach']} "
            f"or downloading to reserve, but the current status is {volume['status']}.",
        )


def reserve(world: World, volume: Row, server_id: str) -> Row:
    check_reservable(world, volume, server_id)
    set_status(world, volume, "reserved")
    attachment = {
        "id": new_id(),
        "status": "reserved",
        "instance": server_id,
        "volume_id": volume["id"],
        "attached_at": "",
        "detached_at": "",
        "attach_mode": "null",
        "connection_info": None,
        "_device": None,
        "_project": volume["_project"],
    }
    return world.attachments.add(attachment)


def move(world: World, attachment_id: str | None, status: str, device: str | None = None) -> None:
    """Take an attachment, if it still exists, to reserved, attaching or attached."""
    if not (attachment := world.attachments.get(attachment_id)):
        return
    volume = world.volumes[attachment["volume_id"]]
    connected = status != "reserved"
    world.attachments.update(
        attachment,
        status=status,
        attached_at=stamp(world) if status == "attached" else "",
        attach_mode=("ro" if volume.get("_readonly") else "rw") if connected else "null",
        connection_info={"driver_volume_type": "iscsi", "attachment_id": attachment_id} if connected else None,
        _device=device,
    )
    if volume["status"] not in BUSY_ON_ITS_OWN:
        set_status(world, volume, status if status == "attaching" else resting_status(world, volume))


def release(world: World, attachment_id: str | None) -> None:
    if attachment := world.attachments.get(attachment_id):
        world.attachments.remove(attachment)
        volume = world.volumes[attachment["volume_id"]]
        if volume["status"] not in BUSY_ON_ITS_OWN:
            set_status(world, volume, resting_status(world, volume))


def _brief(call: Call, attachment: Row) -> Row:
    call.world.shown(attachment["volume_id"])
    return pick(attachment, ("id", "status", "instance", "volume_id"))


@cinder("GET", "/attachments")
@cinder("GET", "/attachments/detail")
def list_attachments(call: Call) -> Row:
    call.since(27)
    view = (lambda call, row: _brief(call, row) | public(row)) if call.path.endswith("/detail") else _brief
    return list_rows(call, call.world.attachments, view, "volume_id", "status", "instance_id")


def _find(call: Call, attachment_id: str) -> Row:
    call.since(27)
    return call.find(call.world.attachments, attachment_id, "Volume attachment")


@cinder("GET", "/attachments/*")
def show_attachment(call: Call, attachment_id: str) -> Row:
    attachment = _find(call, attachment_id)
    return {"attachment": _brief(call, attachment) | public(attachment)}


@cinder("POST", "/attachments")
def create_attachment(call: Call) -> Row:
    call.since(27)
    fields = {
        "volume_uuid": schema.uuid,
        "instance_uuid": schema.uuid,
        "connector": schema.anything,
        "mode": schema.anything,
    }
    given = schema.payload(call, "attachment", fields, ["volume_uuid"])
    return {
        "attachment": public(
            reserve(call.world, find_volume(call, given["volume_uuid"]), given.get("instance_uuid", ""))
        )
    }


@cinder("DELETE", "/attachments/*")
def delete_attachment(call: Call, attachment_id: str) -> Row:
    world, attachment = call.world, _find(call, attachment_id)
    if attachment["connection_info"] and world.servers.get(attachment["instance"]):
        raise Refusal(
            409,
            f"ConflictNovaUsingAttachment: Detach volume from instance {attachment['instance']} using the Compute API",
        )
    release(world, attachment_id)
    return {"attachments": [_brief(call, row) for row in world.attachments.where("volume_id", attachment["volume_id"])]}
