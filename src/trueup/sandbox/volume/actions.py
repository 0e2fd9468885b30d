"""POST /volumes/ID/action: extend, retype and the flags."""

from collections.abc import Callable

from .. import quotas, schema
from ..errors import Refusal
from ..history import log_action
from ..routing import Call, Reply, cinder
from ..table import Row
from ..world import World, asked_delay, asks_to_fail, step
from .attachments import resting_status
from .common import change, leave_message
from .types import find_type, is_multiattach
from .volumes import check_size_limit, find_volume, rounded, set_status, type_fields


def _extend(call: Call, volume: Row) -> int:
    world = call.world
    size = schema.payload(call, "os-extend", {"new_size": schema.integer(1)}, ["new_size"])["new_size"]
    if volume["status"] not in ("available", "in-use" if call.minor >= 42 else "available"):
        raise Refusal(
            400,
            f"Invalid volume: Volume {volume['id']} status must be 'available' to extend, currently "
            f"{volume['status']}.",
        )
    if size <= volume["size"]:
        raise Refusal(
            400,
            "Invalid input received: New size for extend must be greater than current size. "
            f"(current: {volume['size']}, extended: {size}).",
        )
    check_size_limit(world, size)
    quotas.claim_storage(world, volume["_project"], volume["volume_type"], gigabytes=size - volume["size"])
    set_status(world, volume, "extending")
    world.later(finish_extending, volume["id"], size, delay=asked_delay(volume))
    return 202


@step
def finish_extending(world: World, volume_id: str, size: int) -> None:
    volume = world.volumes[volume_id]
    if asks_to_fail(volume, "extend"):
        set_status(world, volume, "error_extending")
        leave_message(world, volume, "007_010", "extend volume:Volume Driver failed to extend volume.")
        return
    change(world, world.volumes, volume, size=rounded(world, size), status=resting_status(world, volume))
    for attachment in world.attachments.where("volume_id", volume_id):
        if server := world.servers.get(attachment["instance"]):
            log_action(world, server, "extend_volume")


def _retype(call: Call, volume: Row) -> int:
    world = call.world
    fields = {"new_type": schema.string, "migration_policy": schema.one_of("on-demand", "never", None)}
    wanted = find_type(world, schema.payload(call, "os-retype", fields, ["new_type"])["new_type"], 400)
    if volume["status"] != "available" and is_multiattach(wanted) != volume["multiattach"]:
        raise Refusal(
            400,
            "Invalid input received: Invalid volume_type passed, retypes affecting multiattach are only allowed "
            "on available volumes.",
        )
    if wanted["id"] == volume["_type_id"] or volume["status"] not in ("available", "in-use"):
        raise Refusal(
            400,
            "Invalid volume: Retype needs volume to be in available or in-use state, not be part of an active "
            "migration or a consistency group, requested type has to be different that the one from the volume.",
        )
    claim = {f"gigabytes_{wanted['name']}": volume["size"], f"volumes_{wanted['name']}": 1}
    quotas.claim_storage(world, volume["_project"], None, **claim)
    set_status(world, volume, "retyping")
    world.later(finish_retyping, volume["id"], type_fields(volume["_project"], wanted), delay=asked_delay(volume))
    return 202


@step
def finish_retyping(world: World, volume_id: str, fields: Row) -> None:
    volume = world.volumes[volume_id]
    changed = {} if asks_to_fail(volume, "retype") else fields
    change(world, world.volumes, volume, status=resting_status(world, volume), **changed)


def _set_readonly(call: Call, volume: Row) -> int:
    flag = schema.payload(call, "os-update_readonly_flag", {"readonly": schema.boolean}, ["readonly"])["readonly"]
    if volume["status"] != "available":
        raise Refusal(
            400,
            f"Invalid volume: Volume {volume['id']} status must be available to update readonly flag, "
            f"but current status is: {volume['status']}.",
        )
    call.world.volumes.update(volume, _readonly=flag)
    return 202


def _set_bootable(call: Call, volume: Row) -> int:
    given = schema.payload(call, "os-set_bootable", {"bootable": schema.boolean}, ["bootable"])
    change(call.world, call.world.volumes, volume, **given)
    return 200


def _reset_status(call: Call, volume: Row) -> int:
    call.operator_only("volume_extension:volume_admin_actions:reset_status")
    fields = {"status": schema.string, "attach_status": schema.string}
    call.world.cancel(volume["id"])
    set_status(call.world, volume, schema.payload(call, "os-reset_status", fields, ["status"])["status"])
    return 202


ACTIONS: dict[str, Callable[[Call, Row], int]] = {
    "os-extend": _extend,
    "os-retype": _retype,
    "os-update_readonly_flag": _set_readonly,
    "os-set_bootable": _set_bootable,
    "os-reset_status": _reset_status,
}


@cinder("POST", "/volumes/*/action")
def act(call: Call, volume_id: str) -> Reply:
    return Reply(ACTIONS[schema.action_name(call, ACTIONS)](call, find_volume(call, volume_id)))
