"""A server's ports."""

from typing import Any

from .. import schema
from ..errors import Refusal
from ..history import log_action
from ..network.ports import PORTS, remove_port
from ..network.resources import address, create, revise
from ..routing import Call, nova, pick
from ..settings import ZONE
from ..table import Row
from ..world import World, step
from .states import arranged, change, find_server, require

PLUGGABLE = ("active", "paused", "stopped")


def ports_of(world: World, server: Row) -> list[Row]:
    ports = world.ports.having("device_id", server["id"])
    return arranged(world, sorted(ports, key=lambda port: port.get("_slot", 0)))


def addresses(world: World, ports: list[Row]) -> Row:
    found: Row = {}
    for port in ports:
        floating = [(row["floating_ip_address"], "floating") for row in world.floatingips.having("port_id", port["id"])]
        for ip, kind in [*((ip, "fixed") for ip in port["_ips"]), *floating]:
            entry = {
                "version": 6 if ":" in ip else 4,
                "addr": ip,
                "OS-EXT-IPS:type": kind,
                "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
            }
            found.setdefault(world.networks[port["network_id"]]["name"], []).append(entry)
    return found


def usable_port(call: Call, port_id: str, missing: int) -> Row:
    port = call.find(call.world.ports, port_id, "Port id", missing)
    if port["device_id"]:
        raise Refusal(409, f"Port {port_id} is still in use.")
    if not port["fixed_ips"]:
        raise Refusal(400, f"Port {port_id} requires a FixedIP in order to be used.")
    return port


def usable_network(call: Call, network_id: Any, ip: str | None, missing: int) -> Row:
    world = call.world
    network = call.find(world.networks, network_id, "Network", missing)
    if not world.subnets.first("network_id", network_id):
        raise Refusal(400, f"Network {network_id} requires a subnet in order to boot instances on.")
    if ip and any(port["network_id"] == network_id for port in world.ports.having("_ips", ip)):
        raise Refusal(400, f"Fixed IP address {ip} is already in use.")
    return network


def choose_network(call: Call) -> list[Row]:
    """The one network that a request without any gets."""
    networks = call.world.networks
    found = {row["id"] for row in (*networks.having("_project", call.project), *networks.having("shared", True))}
    if len(found) > 1:
        raise Refusal(409, "Multiple possible networks found, use a Network ID to be more specific.")
    return [{"uuid": each} for each in found]


def plug(call: Call, server: Row, request: Row, groups: list[str]) -> Row:
    """Bind the requested port, or make one that goes when the server lets go of it."""
    world = call.world
    if request.get("port"):
        port = usable_port(call, request["port"], 404)
    else:
        fields: Row = {"network_id": request["uuid"]}
        if request.get("fixed_ip"):
            fields["fixed_ips"] = [{"ip_address": request["fixed_ip"]}]
        port = create(call, PORTS, fields | ({"security_groups": groups} if groups else {}))
    slot = 1 + max((each.get("_slot", 0) for each in world.ports.having("device_id", server["id"])), default=0)
    binding = {"device_id": server["id"], "device_owner": f"compute:{ZONE}", "status": "ACTIVE"}
    revise(world, world.ports, port, **binding, _slot=slot, _novas=not request.get("port"), _tag=request.get("tag"))
    return port


def _unplug(world: World, port: Row) -> None:
    if port.get("_novas"):
        remove_port(world, port)
    else:
        revise(world, world.ports, port, device_id="", device_owner="", status="DOWN")


def release_ports(world: World, server: Row) -> None:
    for port in ports_of(world, server):
        _unplug(world, port)


def _view(call: Call, port: Row) -> Row:
    call.world.shown(port["id"])
    body = {
        "net_id": port["network_id"],
        "port_id": port["id"],
        "mac_addr": port["mac_address"],
        "port_state": port["status"],
    }
    return body | pick(port, ["fixed_ips"]) | call.newer((70, {"tag": port.get("_tag")}))


def _attached(call: Call, server: Row, port_id: str) -> Row:
    port = call.world.ports.get(port_id)
    if not port or port["device_id"] != server["id"]:
        raise Refusal(404, f"Port {port_id} is not attached")
    return port


@nova("GET", "/servers/*/os-interface")
def list_interfaces(call: Call, server_id: str) -> Row:
    return {"interfaceAttachments": [_view(call, port) for port in ports_of(call.world, find_server(call, server_id))]}


@nova("GET", "/servers/*/os-interface/*")
def show_interface(call: Call, server_id: str, port_id: str) -> Row:
    return {"interfaceAttachment": _view(call, _attached(call, find_server(call, server_id), port_id))}


@nova("POST", "/servers/*/os-interface")
def attach_interface(call: Call, server_id: str) -> Row:
    fixed_ips = schema.list_of(schema.record({"ip_address": address}, ["ip_address"]), 1)
    fields = {
        "port_id": schema.uuid,
        "net_id": schema.uuid,
        "fixed_ips": fixed_ips,
        **call.newer((49, {"tag": schema.text})),
    }
    given = schema.payload(call, "interfaceAttachment", fields)
    server = find_server(call, server_id)
    if "port_id" in given and given.keys() & {"net_id", "fixed_ips"}:
        raise Refusal(400, "Must not input both network_id and port_id")
    require(call, server, "attach_interface", PLUGGABLE)
    ip = next((each["ip_address"] for each in given.get("fixed_ips", ())), None)
    request = {"port": given.get("port_id"), "uuid": given.get("net_id"), "fixed_ip": ip, "tag": given.get("tag")}
    if not request["port"]:
        request["uuid"] = request["uuid"] or next((each["uuid"] for each in choose_network(call)), None)
        usable_network(call, request["uuid"], ip, 404)
    port = plug(call, server, request, [])
    log_action(call.world, server, "attach_interface", call.request_id)
    change(call.world, server)
    return {"interfaceAttachment": _view(call, port)}


@nova("DELETE", "/servers/*/os-interface/*", 202)
def detach_interface(call: Call, server_id: str, port_id: str) -> None:
    server = find_server(call, server_id)
    require(call, server, "detach_interface", PLUGGABLE)
    _attached(call, server, port_id)
    log_action(call.world, server, "detach_interface", call.request_id)
    call.world.later(finish_unplugging, server_id, port_id, watch=[port_id])


@step
def finish_unplugging(world: World, server_id: str, port_id: str) -> None:
    if (port := world.ports.get(port_id)) and port["device_id"] == server_id:
        _unplug(world, port)
