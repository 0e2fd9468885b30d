"""Showing, listing, renaming and deleting servers."""

import hashlib
import re

from .. import schema
from ..errors import Refusal
from ..history import log_action
from ..listing import Selection, paged, refuse_unknown_params
from ..routing import Call, nova, pick, public
from ..settings import ZONE
from ..table import Row, Table
from ..world import World, step
from .disks import release_disks
from .flavors import EPHEMERAL
from .nics import addresses, ports_of, release_ports
from .states import STATES, arranged, change, find_server, holdings, require_unlocked, status

HOST_ID = hashlib.sha224(b"sandbox").hexdigest()
LIST_PARAMS = """
    access_ip_v4 access_ip_v6 all_tenants auto_disk_config availability_zone changes-before changes-since config_drive
    created_at deleted description display_description display_name flavor host hostname image image_ref ip ip6
    kernel_id key_name launch_index launched_at limit locked locked_by marker metadata name node not-tags not-tags-any
    power_state progress project_id ramdisk_id reservation_id root_device_name sort_dir sort_key status system_metadata
    tags tags-any task_state tenant_id terminated_at user_id uuid vm_state
"""
HOSTNAME = schema.matching(r"[a-zA-Z0-9]([a-zA-Z0-9.-]{0,253}[a-zA-Z0-9])?")
SETTINGS: schema.Fields = {
    "name": schema.name,
    "accessIPv4": schema.text,
    "accessIPv6": schema.text,
    "OS-DCF:diskConfig": schema.one_of("AUTO", "MANUAL"),
}


def editable(call: Call) -> Row:
    return {**SETTINGS, **call.newer((19, {"description": schema.nullable(schema.text)}), (90, {"hostname": HOSTNAME}))}


def _flavor_view(call: Call, flavor: Row) -> Row:
    if call.minor < 47:
        return {"id": flavor["id"], "links": call.links("flavors", flavor["id"])[1:]}
    sizes = pick(flavor, ("vcpus", "ram", "disk", "swap", "extra_specs"))
    return {**sizes, "ephemeral": flavor[EPHEMERAL], "original_name": flavor["name"]}


def view(call: Call, server: Row) -> Row:
    world, server_id, image = call.world, server["id"], server["image"]
    world.shown(server_id)
    ports = ports_of(world, server)
    volumes = [
        {"id": disk["volume_id"], **call.newer((3, pick(disk, ["delete_on_termination"])))}
        for disk in arranged(world, server["disks"])
    ]
    body = {
        **pick(server, ("id", *SETTINGS, "metadata", "user_id", "created", "updated", "key_name", "config_drive")),
        "status": status(server),
        "tenant_id": server["_project"],
        "hostId": HOST_ID if server["launched_at"] and server["state"] != "shelved_offloaded" else "",
        "image": image and {"id": image, "links": call.links("images", image)[1:]},
        "flavor": _flavor_view(call, server["flavor"]),
        "addresses": {} if server["state"] == "building" else addresses(world, ports),
        "links": call.links("servers", server_id),
        "OS-EXT-AZ:availability_zone": ZONE if server["launched_at"] else server["zone"] or "",
        "OS-SRV-USG:launched_at": server["launched_at"],
        "OS-SRV-USG:terminated_at": server.get("terminated_at"),
        "OS-EXT-STS:task_state": server["task"],
        "OS-EXT-STS:vm_state": server["state"],
        "OS-EXT-STS:power_state": STATES[
            server["resized_from"]["state"] if server["state"] == "resized" else server["state"]
        ][1],
        "os-extended-volumes:volumes_attached": volumes,
        **call.newer(
            (9, {"locked": server["locked"]}),
            (19, {"description": server["description"]}),
            (26, {"tags": server["tags"]}),
            (63, {"trusted_image_certificates": None}),
            (73, {"locked_reason": server["locked_reason"]}),
            (90, {"OS-EXT-SRV-ATTR:hostname": server["hostname"]}),
            (96, {"pinned_availability_zone": server["zone"]}),
            (
                100,
                {
                    "scheduler_hints": {
                        key: value if isinstance(value, list) else [value] for key, value in server["hints"].items()
                    }
                },
            ),
        ),
    }
    if call.minor >= 71 and call.path != "/servers/detail":
        body["server_groups"] = [server["group"]] if world.server_groups.get(server["group"]) else []
    if groups := [{"name": world.security_groups[each]["name"]} for port in ports for each in port["security_groups"]]:
        body["security_groups"] = groups
    if body["status"] in ("ACTIVE", "BUILD", "REBUILD", "RESIZE", "VERIFY_RESIZE"):
        body["progress"] = 0
    if body["status"] in ("ERROR", "DELETED") and "fault" in server:
        body["fault"] = server["fault"]
    return body


def _brief(call: Call, server: Row) -> Row:
    call.world.shown(server["id"])
    return {"id": server["id"], "name": server["name"], "links": call.links("servers", server["id"])}


def _select(call: Call, table: Table) -> list[Row]:
    selection = Selection(call, table, everyones=call.flag("all_tenants")).equal_to_params("image", "reservation_id")
    if call.minor >= 26:
        selection.tagged()
    if call.minor >= 83:
        selection.equal_to_params("key_name")
    if name := call.param("name"):
        try:
            pattern = re.compile(name, re.IGNORECASE)
        except re.error:
            raise Refusal(400, f"Invalid input for query parameters name. Value: {name}. It is not a 'regex'") from None
        selection.passing(lambda server: pattern.search(server["name"]))
    if wanted := {each.upper() for each in call.query.get("status", ())}:
        selection.passing(lambda server: status(server) in wanted)
    if flavor := call.param("flavor"):
        selection.passing(lambda server: server["flavor"]["id"] == flavor)
    if ip := call.param("ip"):
        selection.passing(
            lambda server: any(ip in each for port in ports_of(call.world, server) for each in port["_ips"])
        )
    for key, operator in (("changes-since", "gte"), ("changes-before", "lte")):
        if moment := call.param(key):
            selection.compared("updated", operator, moment)
    return selection.rows()


@nova("GET", "/servers")
@nova("GET", "/servers/detail")
def list_servers(call: Call) -> Row:
    refuse_unknown_params(call, set(LIST_PARAMS.split()))
    rows = _select(call, call.world.servers)
    if "changes-since" in call.query or "changes-before" in call.query:
        rows += _select(call, call.world.deleted_servers)
    return paged(call, "servers", rows, call.world.servers, view if call.path.endswith("/detail") else _brief)


@nova("GET", "/servers/*")
def show_server(call: Call, server_id: str) -> Row:
    return {"server": view(call, find_server(call, server_id))}


@nova("GET", "/servers/*/ips")
def show_addresses(call: Call, server_id: str) -> Row:
    found = addresses(call.world, ports_of(call.world, find_server(call, server_id)))
    return {
        "addresses": {name: [pick(each, ("version", "addr")) for each in entries] for name, entries in found.items()}
    }


@nova("PUT", "/servers/*")
def update_server(call: Call, server_id: str) -> Row:
    given = schema.payload(call, "server", editable(call))
    server = find_server(call, server_id)
    if server["task"] == "scheduling":
        # The scheduler is working from its own copy, which wins.
        return {"server": view(call, server | given)}
    change(call.world, server, **given)
    return {"server": view(call, server)}


@nova("DELETE", "/servers/*", 204)
def delete_server(call: Call, server_id: str) -> None:
    world, server = call.world, find_server(call, server_id)
    require_unlocked(call, server)
    if server["state"] == "deleted":
        raise Refusal(404, f"Instance {server_id} could not be found.")
    if server["task"] != "deleting":
        world.cancel(server_id)
        log_action(world, server, "delete", call.request_id)
        change(world, server, task="deleting")
        world.later(tear_down, server_id, watch=holdings(world, server))


@step
def tear_down(world: World, server_id: str) -> None:
    server = world.servers[server_id]
    release_ports(world, server)
    release_disks(world, server, delete=True)
    change(world, server, state="deleted", task=None, disks=[], terminated_at=world.stamp(".000000"))
    world.later(forget_server, server_id)


@step
def forget_server(world: World, server_id: str) -> None:
    server = world.servers[server_id]
    world.servers.remove(server)
    remains = world.deleted_servers.add({**server, "tags": [], "metadata": {}, "updated": world.stamp()})
    world.deleted_servers.update(remains, _order=server["_order"])


def _action_view(call: Call, entry: Row) -> Row:
    hidden = ("id", "updated_at" if call.minor < 58 else "id")
    return {"request_id": entry["id"], **{key: value for key, value in public(entry).items() if key not in hidden}}


def _logged_actions(call: Call, server_id: str) -> list[Row]:
    gone = call.world.deleted_servers.get(server_id)
    if not (gone and call.minor >= 21 and call.owns(gone)):
        find_server(call, server_id)
    return call.world.server_actions.where("instance_uuid", server_id)


@nova("GET", "/servers/*/os-instance-actions")
def list_actions(call: Call, server_id: str) -> Row:
    entries = _logged_actions(call, server_id)
    body = paged(call, "instanceActions", entries, call.world.server_actions, _action_view)
    return {key.replace("instanceActions_", ""): value for key, value in body.items()}


@nova("GET", "/servers/*/os-instance-actions/*")
def show_action(call: Call, server_id: str, request_id: str) -> Row:
    for entry in _logged_actions(call, server_id):
        if entry["id"] == request_id:
            event = {
                "event": f"compute_{entry['action']}",
                "start_time": entry["start_time"],
                "finish_time": entry["updated_at"],
                "result": entry["message"] or "Success",
            }
            return {"instanceAction": _action_view(call, entry) | call.newer((51, {"events": [event]}))}
    raise Refusal(404, f"Action {request_id} on instance {server_id} not found")
