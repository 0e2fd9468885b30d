"""Nova's calls that show, list, update and delete servers, and that read their action logs."""

import hashlib
import re

from .. import schema
from ..action_log import log_action
from ..cloud_state import CloudState, step
from ..errors import Refusal
from ..lists import Selection, brief, paged, refuse_unknown_params
from ..routes import Call, nova, pick, public
from ..settings import ZONE
from ..table import Row, Table
from .disks import release_disks
from .flavors import EPHEMERAL
from .nics import addresses, ports_of, release_ports
from .states import STATES, attached_ids, change, find_server, reordered, require_unlocked, status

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
    """Return the validators of the fields that an update may change at the call's microversion."""
    return {**SETTINGS, **call.added((19, {"description": schema.nullable(schema.text)}), (90, {"hostname": HOSTNAME}))}


def _flavor_view(call: Call, flavor: Row) -> Row:
    if call.minor < 47:
        return {"id": flavor["id"], "links": call.links("flavors", flavor["id"])[1:]}
    sizes = pick(flavor, ("vcpus", "ram", "disk", "swap", "extra_specs"))
    return {**sizes, "ephemeral": flavor[EPHEMERAL], "original_name": flavor["name"]}


def _zone(server: Row) -> str:
    if server["state"] == "shelved_offloaded":
        return ""
    return ZONE if server["launched_at"] else server["zone"] or ""


def view(call: Call, server: Row) -> Row:
    cloud, server_id, image = call.cloud, server["id"], server["image"]
    cloud.note_read(server_id)
    ports = ports_of(cloud, server)
    volumes = [
        {"id": disk["volume_id"], **call.added((3, pick(disk, ["delete_on_termination"])))}
        for disk in reordered(cloud, server["disks"])
    ]
    hints = {key: value if isinstance(value, list) else [value] for key, value in server["hints"].items()}
    guest_state = server["resized_from"]["state"] if server["state"] == "resized" else server["state"]
    body = {
        **pick(server, ("id", *SETTINGS, "metadata", "user_id", "created", "updated", "key_name", "config_drive")),
        "status": status(server),
        "tenant_id": server["_project"],
        "hostId": HOST_ID if server["launched_at"] and server["state"] != "shelved_offloaded" else "",
        "image": image and {"id": image, "links": call.links("images", image)[1:]},
        "flavor": _flavor_view(call, server["flavor"]),
        "addresses": {} if server["state"] == "building" else addresses(cloud, ports),
        "links": call.links("servers", server_id),
        "OS-EXT-AZ:availability_zone": _zone(server),
        "OS-SRV-USG:launched_at": server["launched_at"],
        "OS-SRV-USG:terminated_at": server.get("terminated_at"),
        "OS-EXT-STS:task_state": server["task"],
        "OS-EXT-STS:vm_state": server["state"],
        "OS-EXT-STS:power_state": STATES[guest_state][1],
        "os-extended-volumes:volumes_attached": volumes,
        **call.added(
            (9, {"locked": server["locked"]}),
            (19, {"description": server["description"]}),
            (26, {"tags": server["tags"]}),
            (63, {"trusted_image_certificates": None}),
            (73, {"locked_reason": server["locked_reason"]}),
            (90, {"OS-EXT-SRV-ATTR:hostname": server["hostname"]}),
            (96, {"pinned_availability_zone": server["zone"]}),
            (100, {"scheduler_hints": hints}),
        ),
    }
    if call.is_operator and call.minor >= 3:
        body["OS-EXT-SRV-ATTR:user_data"] = server["user_data"]
    if call.minor >= 71 and call.path != "/servers/detail":
        body["server_groups"] = [server["group"]] if cloud.server_groups.get(server["group"]) else []
    if groups := [{"name": cloud.security_groups[each]["name"]} for port in ports for each in port["security_groups"]]:
        body["security_groups"] = groups
    if body["status"] in ("ACTIVE", "BUILD", "REBUILD", "RESIZE", "VERIFY_RESIZE"):
        body["progress"] = 0
    if body["status"] in ("ERROR", "DELETED") and "fault" in server:
        body["fault"] = server["fault"]
    return body


def _select(call: Call, table: Table) -> list[Row]:
    selection = Selection(call, table, all_projects=call.flag("all_tenants")).of_asked_project()
    selection.equal_to_params("image", "reservation_id")
    if call.minor >= 26:
        selection.by_tags()
    if call.minor >= 83:
        selection.equal_to_params("key_name")
    if name := call.param("name"):
        try:
            pattern = re.compile(name, re.IGNORECASE)
        except re.error:
            raise Refusal(400, f"Invalid input for query parameters name. Value: {name}. It is not a 'regex'") from None
        selection.filter(lambda server: pattern.search(server["name"]))
    if wanted := {each.upper() for each in call.query.get("status", ())}:
        selection.filter(lambda server: status(server) in wanted)
    if flavor := call.param("flavor"):
        selection.filter(lambda server: server["flavor"]["id"] == flavor)
    if ip := call.param("ip"):
        selection.filter(
            lambda server: any(ip in each for port in ports_of(call.cloud, server) for each in port["_ips"])
        )
    for key, operator in (("changes-since", "gte"), ("changes-before", "lte")):
        if moment := call.param(key):
            selection.compare_time("updated", operator, moment)
    return selection.rows()


@nova("GET", "/servers")
@nova("GET", "/servers/detail")
def list_servers(call: Call) -> Row:
    refuse_unknown_params(call, set(LIST_PARAMS.split()))
    rows = _select(call, call.cloud.servers)
    if "changes-since" in call.query or "changes-before" in call.query:
        rows += _select(call, call.cloud.deleted_servers)
    return paged(call, "servers", rows, call.cloud.servers, view if call.path.endswith("/detail") else brief)


@nova("GET", "/servers/*")
def show_server(call: Call, server_id: str) -> Row:
    return {"server": view(call, find_server(call, server_id))}


@nova("GET", "/servers/*/ips")
def show_addresses(call: Call, server_id: str) -> Row:
    found = addresses(call.cloud, ports_of(call.cloud, find_server(call, server_id)))
    return {
        "addresses": {name: [pick(each, ("version", "addr")) for each in entries] for name, entries in found.items()}
    }


@nova("PUT", "/servers/*")
def update_server(call: Call, server_id: str) -> Row:
    given = schema.payload(call, "server", editable(call))
    server = find_server(call, server_id)
    if server["task"] == "scheduling":
        # The update is lost: Nova's scheduler is working from its own copy of the server.
        return {"server": view(call, server | given)}
    change(call.cloud, server, **given)
    return {"server": view(call, server)}


@nova("DELETE", "/servers/*", 204)
def delete_server(call: Call, server_id: str) -> None:
    cloud, server = call.cloud, find_server(call, server_id)
    require_unlocked(call, server)
    if server["state"] == "deleted":
        raise Refusal(404, f"Instance {server_id} could not be found.")
    if server["task"] != "deleting":
        cloud.cancel(server_id)
        log_action(cloud, server, "delete", call.request_id)
        change(cloud, server, task="deleting")
        cloud.schedule(tear_down, server_id, watch=attached_ids(cloud, server))


@step
def tear_down(cloud: CloudState, server_id: str) -> None:
    """Run the first step of a delete: release the ports and volumes, and show the server as DELETED."""
    server = cloud.servers[server_id]
    release_ports(cloud, server)
    release_disks(cloud, server, delete=True)
    change(cloud, server, state="deleted", task=None, disks=[], terminated_at=cloud.micro_stamp())
    cloud.schedule(forget_server, server_id)


@step
def forget_server(cloud: CloudState, server_id: str) -> None:
    """Run the last step of a delete: move the server to `deleted_servers`, which `changes-since` lists."""
    server = cloud.servers[server_id]
    cloud.servers.remove(server)
    remains = cloud.deleted_servers.add({**server, "tags": [], "metadata": {}, "updated": cloud.stamp()})
    cloud.deleted_servers.update(remains, _order=server["_order"])


def _action_view(call: Call, entry: Row) -> Row:
    hidden = ("id", "updated_at" if call.minor < 58 else "id")
    return {"request_id": entry["id"], **{key: value for key, value in public(entry).items() if key not in hidden}}


def _logged_actions(call: Call, server_id: str) -> list[Row]:
    gone = call.cloud.deleted_servers.get(server_id)
    if not (gone and call.minor >= 21 and call.owns(gone)):
        find_server(call, server_id)
    return call.cloud.server_actions.where("instance_uuid", server_id)


@nova("GET", "/servers/*/os-instance-actions")
def list_actions(call: Call, server_id: str) -> Row:
    entries = _logged_actions(call, server_id)
    body = paged(call, "instanceActions", entries, call.cloud.server_actions, _action_view)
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
            return {"instanceAction": _action_view(call, entry) | call.added((51, {"events": [event]}))}
    raise Refusal(404, f"Action {request_id} on instance {server_id} not found")
