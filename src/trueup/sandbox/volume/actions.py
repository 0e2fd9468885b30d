"""Cinder's volume actions (`POST /volumes/ID/action`): extend, retype, reset status, and set read-only or bootable."""

from collections.abc import Callable

from .. import quotas, schema
from ..action_log import log_action
from ..cloud_state import CloudState, asked_delay, asks_to_fail, step
from ..errors import invalid_input, invalid_volume
from ..routes import Call, Reply, cinder
from ..table import Row
from .attachments import stable_status
from .common import add_message, change
from .types import find_type, is_multiattach
from .volumes import check_size_limit, find_volume, rounded, set_status, type_fields


def _extend(call: Call, volume: Row) -> None:
    cloud = call.cloud
    size = schema.payload(call, "os-extend", {"new_size": schema.integer(1)}, ["new_size"])["new_size"]
    if volume["status"] not in ("available", "in-use" if call.minor >= 42 else "available"):
        raise invalid_volume(
            f"Volume {volume['id']} status must be 'available' to extend, currently {volume['status']}."
        )
    if size <= volume["size"]:
        raise invalid_input(
            f"New size for extend must be greater than current size. (current: {volume['size']}, extended: {size})."
        )
    check_size_limit(cloud, volume["_project"], size)
    quotas.claim_storage(cloud, volume["_project"], volume["volume_type"], gigabytes=size - volume["size"])
    set_status(cloud, volume, "extending")
    cloud.schedule(finish_extending, volume["id"], size, delay=asked_delay(volume))


@step
def finish_extending(cloud: CloudState, volume_id: str, size: int) -> None:
    volume = cloud.volumes[volume_id]
    if asks_to_fail(volume, "extend"):
        set_status(cloud, volume, "error_extending")
        add_message(cloud, volume, "007_010", "extend volume:Volume Driver failed to extend volume.")
        return
    change(cloud, cloud.volumes, volume, size=rounded(cloud, size), status=stable_status(cloud, volume))
    for attachment in cloud.attachments.where("volume_id", volume_id):
        if server := cloud.servers.get(attachment["instance"]):
            log_action(cloud, server, "extend_volume")


def _retype(call: Call, volume: Row) -> None:
    cloud = call.cloud
    fields = {"new_type": schema.string, "migration_policy": schema.one_of("on-demand", "never", None)}
    wanted = find_type(cloud, schema.payload(call, "os-retype", fields, ["new_type"])["new_type"], 400)
    if volume["status"] != "available" and is_multiattach(wanted) != volume["multiattach"]:
        raise invalid_input(
            "Invalid volume_type passed, retypes affecting multiattach are only allowed on available volumes."
        )
    if wanted["id"] == volume["_type_id"] or volume["status"] not in ("available", "in-use"):
        raise invalid_volume(
            "Retype needs volume to be in available or in-use state, not be part of an active "
            "migration or a consistency group, requested type has to be different that the one from the volume."
        )
    claim = {f"gigabytes_{wanted['name']}": volume["size"], f"volumes_{wanted['name']}": 1}
    quotas.claim_storage(cloud, volume["_project"], None, **claim)
    set_status(cloud, volume, "retyping")
    cloud.schedule(finish_retyping, volume["id"], type_fields(volume["_project"], wanted), delay=asked_delay(volume))


@step
def finish_retyping(cloud: CloudState, volume_id: str, fields: Row) -> None:
    volume = cloud.volumes[volume_id]
    changed = {} if asks_to_fail(volume, "retype") else fields
    change(cloud, cloud.volumes, volume, status=stable_status(cloud, volume), **changed)


def _set_readonly(call: Call, volume: Row) -> None:
    flag = schema.payload(call, "os-update_readonly_flag", {"readonly": schema.boolean}, ["readonly"])["readonly"]
    if volume["status"] != "available":
        raise invalid_volume(
            f"Volume {volume['id']} status must be available to update readonly flag, "
            f"but current status is: {volume['status']}."
        )
    call.cloud.volumes.update(volume, _readonly=flag)


def _set_bootable(call: Call, volume: Row) -> None:
    given = schema.payload(call, "os-set_bootable", {"bootable": schema.boolean}, ["bootable"])
    change(call.cloud, call.cloud.volumes, volume, **given)


def _reset_status(call: Call, volume: Row) -> None:
    call.operator_only("volume_extension:volume_admin_actions:reset_status")
    fields = {"status": schema.string, "attach_status": schema.string}
    call.cloud.cancel(volume["id"])
    set_status(call.cloud, volume, schema.payload(call, "os-reset_status", fields, ["status"])["status"])


ACTIONS: dict[str, Callable[[Call, Row], None]] = {
    "os-extend": _extend,
    "os-retype": _retype,
    "os-update_readonly_flag": _set_readonly,
    "os-set_bootable": _set_bootable,
    "os-reset_status": _reset_status,
}


@cinder("POST", "/volumes/*/action")
def act(call: Call, volume_id: str) -> Reply:
    action = schema.action_name(call, ACTIONS)
    ACTIONS[action](call, find_volume(call, volume_id))
    return Reply(200 if action == "os-set_bootable" else 202)
