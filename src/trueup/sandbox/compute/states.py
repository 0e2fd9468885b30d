"""A server's state and task, the status that they add up to, and the calls that they refuse."""

from collections.abc import Collection
from typing import Any

from ..errors import Refusal
from ..history import fail_action
from ..routing import Call
from ..table import Row
from ..world import World

# vm_state: (status, power_state)
STATES = {
    "building": ("BUILD", 0),
    "active": ("ACTIVE", 1),
    "stopped": ("SHUTOFF", 4),
    "resized": ("VERIFY_RESIZE", 1),
    "paused": ("PAUSED", 3),
    "suspended": ("SUSPENDED", 7),
    "rescued": ("RESCUE", 1),
    "shelved_offloaded": ("SHELVED_OFFLOADED", 4),
    "error": ("ERROR", 0),
    "deleted": ("DELETED", 0),
}
TASK_STATUSES = {
    "rebooting": "REBOOT",
    "rebooting_hard": "HARD_REBOOT",
    "rebuilding": "REBUILD",
    "resize_prep": "RESIZE",
    "resize_reverting": "REVERT_RESIZE",
}


def status(server: Row) -> str:
    return TASK_STATUSES.get(server["task"]) or STATES[server["state"]][0]


def find_server(call: Call, server_id: str) -> Row:
    server = call.find(call.world.servers, server_id, "Instance")
    call.world.shown(server_id)
    return server


def change(world: World, server: Row, /, **fields: Any) -> None:
    world.servers.update(server, updated=world.stamp(), **fields)


def fall_into_error(world: World, server: Row, request_id: str, reason: str) -> None:
    fail_action(world, request_id)
    change(world, server, state="error", task=None, fault={"code": 500, "created": world.stamp(), "message": reason})


def flavor_fields(flavor: Row) -> Row:
    """A server keeps a copy of its flavor, which outlives the original."""
    return {"flavor": dict(flavor), "vcpus": flavor["vcpus"], "ram": flavor["ram"]}


def is_volume_backed(server: Row) -> bool:
    """Not the same as having no image: a create that names both keeps showing the image."""
    return not server["image"] or any(disk["is_root"] for disk in server["disks"])


def require_unlocked(call: Call, server: Row) -> None:
    if server["locked"] and not call.is_operator:
        raise Refusal(409, f"Instance {server['id']} is locked")


def require(
    call: Call, server: Row, action: str, states: Collection[str], idle: bool = True, unlocked: bool = True
) -> None:
    if unlocked:
        require_unlocked(call, server)
    cannot = f"Cannot '{action}' instance {server['id']} while it is in"
    if server["state"] not in states:
        raise Refusal(409, f"{cannot} vm_state {server['state']}")
    if idle and server["task"]:
        raise Refusal(409, f"{cannot} task_state {server['task']}")


def arranged(world: World, items: list[Row]) -> list[Row]:
    """NICs and disks come in no promised order."""
    return items[::-1] if world.settings.shuffle_lists else items


def holdings(world: World, server: Row) -> list[str]:
    """The ids of the volumes and ports whose status follows the server's."""
    ports = world.ports.having("device_id", server["id"])
    return [*(disk["volume_id"] for disk in server["disks"]), *(port["id"] for port in ports)]
