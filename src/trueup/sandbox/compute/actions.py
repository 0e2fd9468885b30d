"""Nova's server actions (`POST /servers/ID/action`): power, resize, rebuild, snapshot, lock and security groups."""

import json
import secrets
from collections.abc import Callable
from typing import NamedTuple

from .. import quotas, schema
from ..action_log import fail_action, log_action
from ..cloud_state import CloudState, asked_delay, asks_to_fail, step
from ..errors import Refusal, invalid_volume
from ..image import add_image, store
from ..image_data import save_server_image
from ..network.resources import revise
from ..routes import Call, Reply, nova, pick
from ..settings import ZONE
from ..table import Row
from ..volume import attachments
from ..volume.snapshots import add_snapshot
from ..volume.volumes import image_fields
from .build import check_fit, find_group, usable_image, user_data
from .disks import connect_disks
from .flavors import find_flavor
from .keypairs import find_keypair
from .metadata import check_metadata_quota, server_metadata
from .network_proxies import change_floating_ip
from .nics import ports_of
from .servers import editable, view
from .states import attached_ids, change, find_server, flavor_fields, is_volume_backed, require, set_error

ACCEPTED = Reply(202)
STABLE = ("active", "stopped", "paused", "suspended")


class StateChange(NamedTuple):
    """An action that takes a server from a vm_state in `sources`, through the task_state `task`, to `target`."""

    logged_as: str
    sources: tuple[str, ...]
    task: str
    target: str


STATE_CHANGES = {
    "os-stop": StateChange("stop", ("active", "error", "rescued"), "powering-off", "stopped"),
    "os-start": StateChange("start", ("stopped",), "powering-on", "active"),
    "pause": StateChange("pause", ("active",), "pausing", "paused"),
    "unpause": StateChange("unpause", ("paused",), "unpausing", "active"),
    "suspend": StateChange("suspend", ("active",), "suspending", "suspended"),
    "resume": StateChange("resume", ("suspended",), "resuming", "active"),
    "rescue": StateChange("rescue", ("active", "stopped", "error"), "rescuing", "rescued"),
    "unrescue": StateChange("unrescue", ("rescued",), "unrescuing", "active"),
    "shelve": StateChange("shelve", STABLE, "shelving", "shelved_offloaded"),
    "unshelve": StateChange("unshelve", ("shelved_offloaded",), "unshelving", "active"),
}
REBOOTS = {
    "SOFT": StateChange("reboot", ("active",), "rebooting", "active"),
    "HARD": StateChange("reboot", (*STABLE, "error"), "rebooting_hard", "active"),
}


def _begin(call: Call, server: Row, action: str, states: tuple[str, ...], task: str | None) -> None:
    """Check that the server's state allows the action, log the action, and set the server's task_state."""
    require(call, server, action, states)
    if not server["launched_at"]:
        raise Refusal(409, f"Cannot '{action}' instance {server['id']} while it is in launched_at None")
    log_action(call.cloud, server, action, call.request_id)
    change(call.cloud, server, task=task)


def _change_state(call: Call, server: Row, transition: StateChange) -> Reply:
    _begin(call, server, transition.logged_as, transition.sources, transition.task)
    call.cloud.schedule(
        settle_server, server["id"], {"state": transition.target}, watch=attached_ids(call.cloud, server)
    )
    return ACCEPTED


@step
def settle_server(cloud: CloudState, server_id: str, fields: Row) -> None:
    """End the server's task, and apply `fields`. Shelving disconnects its volumes, and unshelving reconnects them."""
    server = cloud.servers[server_id]
    if server["state"] == "shelved_offloaded":
        connect_disks(cloud, server)
    change(cloud, server, task=None, **fields)
    if server["state"] == "shelved_offloaded":
        for disk in server["disks"]:
            attachments.move(cloud, disk["attachment_id"], "reserved")


def _reboot(call: Call, server: Row) -> Reply:
    fields = {"type": lambda value: schema.one_of(*REBOOTS)(str(value).upper())}
    return _change_state(call, server, REBOOTS[schema.payload(call, "reboot", fields, ["type"])["type"]])


def _rescue(call: Call, server: Row) -> Reply:
    if is_volume_backed(server) and call.minor < 87:
        raise Refusal(400, f"Instance {server['id']} cannot be rescued: Cannot rescue a volume-backed instance")
    _change_state(call, server, STATE_CHANGES["rescue"])
    return Reply(200, {"adminPass": secrets.token_urlsafe(9)})


def _unshelve(call: Call, server: Row) -> Reply:
    details = call.body["unshelve"]
    zone = details.get("availability_zone") if isinstance(details, dict) and call.minor >= 77 else None
    if zone not in (None, ZONE):
        raise Refusal(400, "The requested availability zone is not available")
    _change_state(call, server, STATE_CHANGES["unshelve"])
    call.cloud.servers.update(server, zone=zone or server["zone"])
    return ACCEPTED


def _lock(call: Call, server: Row) -> Reply:
    ((action, details),) = call.body.items()
    reason = details.get("locked_reason") if isinstance(details, dict) and action == "lock" else None
    log_action(call.cloud, server, action, call.request_id)
    change(call.cloud, server, locked=action == "lock", locked_reason=reason)
    return ACCEPTED


def _resize(call: Call, server: Row) -> Reply:
    given = schema.payload(call, "resize", {"flavorRef": str, "OS-DCF:diskConfig": schema.string}, ["flavorRef"])
    require(call, server, "resize", ("active", "stopped"))
    flavor, old = find_flavor(call, given["flavorRef"], 400), server["flavor"]
    if all(flavor[key] == old[key] for key in ("id", "name", "ram", "vcpus", "disk")):  # An id can be used again.
        raise Refusal(400, "When resizing, instances must change flavor!")
    if not is_volume_backed(server):
        check_fit(flavor, {"min_ram": 0, "min_disk": server["least_disk"], "virtual_size": 0, "size": 0})
    quotas.claim_compute(call, cores=flavor["vcpus"] - old["vcpus"], ram=flavor["ram"] - old["ram"])
    _begin(call, server, "resize", ("active", "stopped"), "resize_prep")
    call.cloud.schedule(finish_resizing, server["id"], flavor_fields(flavor), call.request_id)
    return ACCEPTED


@step
def finish_resizing(cloud: CloudState, server_id: str, flavor: Row, request_id: str) -> None:
    server = cloud.servers[server_id]
    if server["image"] and flavor["flavor"]["disk"] < server["flavor"]["disk"]:
        # The hypervisor cannot shrink a disk, and rolls back without a fault.
        fail_action(cloud, request_id)
        change(cloud, server, task=None)
        return
    before = {"state": server["state"], **flavor_fields(server["flavor"])}
    change(cloud, server, state="resized", task=None, resized_from=before, confirming=False, **flavor)
    if cloud.settings.auto_confirm_resize:
        _start_confirming(cloud, server)


def _start_confirming(cloud: CloudState, server: Row) -> None:
    """Confirm a resize. Until the step runs, the server still shows VERIFY_RESIZE, with no task."""
    cloud.servers.update(server, confirming=True)
    cloud.schedule(settle_server, server["id"], {"state": server["resized_from"]["state"]})


def _end_resize(call: Call, server: Row) -> Reply:
    (action,) = call.body
    _begin(call, server, action, ("resized",), None if action == "confirmResize" else "resize_reverting")
    if server["confirming"]:
        raise Refusal(400, "Instance has not been resized.")
    if action == "confirmResize":
        _start_confirming(call.cloud, server)
        return Reply(204)
    call.cloud.schedule(settle_server, server["id"], server["resized_from"])
    return ACCEPTED


def _rebuild(call: Call, server: Row) -> Reply:
    cloud = call.cloud
    fields = {
        **editable(call),
        "imageRef": schema.uuid,
        "metadata": server_metadata,
        "adminPass": schema.string,
        "preserve_ephemeral": schema.boolean,
        **({"personality": schema.array} if call.minor < 57 else {}),
        **call.added((54, {"key_name": schema.nullable(schema.name)}), (57, {"user_data": schema.nullable(user_data)})),
    }
    given = schema.payload(call, "rebuild", fields, ["imageRef"])
    _begin(call, server, "rebuild", ("active", "stopped", "error"), "rebuilding")
    if not cloud.images.get(given["imageRef"]):
        raise Refusal(400, "Cannot find image for rebuild")
    image = usable_image(call, given["imageRef"])
    check_metadata_quota(call, given.get("metadata", {}))
    if given.get("key_name") and not find_keypair(call, given["key_name"]):
        raise Refusal(400, "Invalid key_name provided.")
    root = None
    for disk in server["disks"]:
        volume = cloud.volumes.get(disk["volume_id"])
        if not volume or volume["status"] != "in-use":
            raise invalid_volume(f"volume '{disk['volume_id']}' status must be 'in-use'.")
        root = volume if disk["is_root"] else root
    if root is None:
        check_fit(server["flavor"], image)
        change(cloud, server, image=image["id"], least_disk=max(image["min_disk"], server["flavor"]["disk"]))
    elif call.minor >= 93:
        cloud.volumes.update(root, **image_fields(image))
    elif (root["_image"] or {}).get("image_id") != image["id"]:
        raise Refusal(400, "Unable to rebuild with a different image for a volume-backed server.")
    change(cloud, server, **pick(given, (*editable(call), "metadata", "key_name", "user_data")))
    cloud.schedule(finish_rebuilding, server["id"], call.request_id, delay=asked_delay(server))
    body = view(call, server) | {"adminPass": given.get("adminPass") or secrets.token_urlsafe(9)}
    return Reply(202, {"server": body | call.added((57, pick(server, ["user_data"])))})


@step
def finish_rebuilding(cloud: CloudState, server_id: str, request_id: str) -> None:
    server = cloud.servers[server_id]
    if asks_to_fail(server, "create"):
        set_error(cloud, server, request_id, "RuntimeError")
    else:
        state = "stopped" if server["state"] == "stopped" else "active"
        change(cloud, server, state=state, task=None, launched_at=cloud.micro_stamp())


def _create_image(call: Call, server: Row) -> Reply:
    cloud = call.cloud
    given = schema.payload(call, "createImage", {"name": schema.name, "metadata": server_metadata}, ["name"])
    require(call, server, "createImage", STABLE, unlocked=False)
    log_action(cloud, server, "createImage", call.request_id)
    fields = {
        **given.get("metadata", {}),
        "name": given["name"],
        "visibility": "private",
        "container_format": "bare",
        "disk_format": "qcow2",
    }
    if not is_volume_backed(server):
        origin = {"image_type": "snapshot", "instance_uuid": server["id"], "base_image_ref": server["image"]}
        image = add_image(call, {**fields, **origin, "min_disk": server["flavor"]["disk"]})
        change(cloud, server, task="image_uploading")
        cloud.schedule(save_server_image, image["id"])
        cloud.schedule(settle_server, server["id"], {}, watch=[image["id"]])
    else:
        snapshots = [_snapshot_mapping(call, disk, given["name"]) for disk in server["disks"]]
        image = add_image(
            call,
            {**fields, "bdm_v2": "True", "root_device_name": "/dev/vda", "block_device_mapping": json.dumps(snapshots)},
        )
        store(cloud, image, b"")
    if call.minor >= 45:
        return Reply(202, {"image_id": image["id"]})
    return Reply(202, None, {"Location": f"{call.origin}/image/v2/images/{image['id']}"})


def _snapshot_mapping(call: Call, disk: Row, name: str) -> Row:
    volume = call.find(call.cloud.volumes, disk["volume_id"], "Volume", 400)
    return {
        "source_type": "snapshot",
        "destination_type": "volume",
        "snapshot_id": add_snapshot(call, volume, {"name": f"snapshot for {name}"})["id"],
        "volume_size": volume["size"],
        "boot_index": 0 if disk["is_root"] else None,
        "device_name": disk["device"],
        **pick(disk, ("delete_on_termination", "tag")),
    }


def _change_groups(call: Call, server: Row) -> Reply:
    cloud, (action,) = call.cloud, call.body
    name = schema.payload(call, action, {"name": schema.name}, ["name"])["name"]
    group, ports = find_group(call, name, 404), ports_of(cloud, server)
    if action == "removeSecurityGroup" and not any(group in port["security_groups"] for port in ports):
        raise Refusal(404, f"Security group {name} not associated with the instance {server['id']}")
    for port in ports:
        groups = [each for each in port["security_groups"] if each != group]
        if action == "addSecurityGroup":
            if not port["port_security_enabled"]:
                raise Refusal(
                    400,
                    "Network requires port_security_enabled and subnet associated in order to apply security groups.",
                )
            if group in port["security_groups"]:
                raise Refusal(
                    400, f"Invalid input for security_groups. Reason: Duplicate items in the list: '{group}'."
                )
            groups.append(group)
        revise(cloud, cloud.ports, port, security_groups=sorted(groups))
    return ACCEPTED


def _change_password(call: Call, server: Row) -> Reply:
    schema.payload(call, "changePassword", {"adminPass": schema.string}, ["adminPass"])
    _begin(call, server, "changePassword", ("active",), None)
    return ACCEPTED


def _reset_state(call: Call, server: Row) -> Reply:
    call.operator_only("os_compute_api:os-admin-actions:reset_state")
    given = schema.payload(call, "os-resetState", {"state": schema.one_of("active", "error")}, ["state"])
    call.cloud.cancel(server["id"])
    change(call.cloud, server, task=None, **given)
    return ACCEPTED


ACTIONS: dict[str, Callable[[Call, Row], Reply]] = {
    "reboot": _reboot,
    "rescue": _rescue,
    "unshelve": _unshelve,
    "lock": _lock,
    "unlock": _lock,
    "resize": _resize,
    "confirmResize": _end_resize,
    "revertResize": _end_resize,
    "rebuild": _rebuild,
    "createImage": _create_image,
    "addSecurityGroup": _change_groups,
    "removeSecurityGroup": _change_groups,
    "changePassword": _change_password,
    "addFloatingIp": change_floating_ip,
    "removeFloatingIp": change_floating_ip,
    "os-resetState": _reset_state,
    "os-getConsoleOutput": lambda call, server: Reply(200, {"output": ""}),
}


@nova("POST", "/servers/*/action")
def act(call: Call, server_id: str) -> Reply:
    action, server = schema.action_name(call, [*ACTIONS, *STATE_CHANGES]), find_server(call, server_id)
    return ACTIONS[action](call, server) if action in ACTIONS else _change_state(call, server, STATE_CHANGES[action])
