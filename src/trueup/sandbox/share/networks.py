"""Manila's share networks, the ports of their share servers, and security services."""

from ..cloud_state import CloudState, new_id, step
from ..errors import Refusal
from ..network.ports import PORTS
from ..network.resources import create
from ..routes import Call, pick
from ..table import Row
from .common import claim, list_of, manila, new_row, request_for, view

_WHERE = ("neutron_net_id", "neutron_subnet_id")


def _network(call: Call, id: str) -> Row:
    return call.find(call.cloud.share_networks, id, "Share network")


def start_server(cloud: CloudState, network: Row, account: Row) -> bool:
    """Give a share network a server with a port, unless it has one. Return whether that worked."""
    (place,) = network["share_network_subnets"]
    if network["_server"]:
        return True
    if not (subnet := cloud.subnets.get(place["neutron_subnet_id"])) or subnet["network_id"] != place["neutron_net_id"]:
        return False
    call, server = Call.internal(cloud, "network", network["_project"], account), new_id()
    try:
        with cloud.savepoint():
            port = create(call, PORTS, {"network_id": subnet["network_id"], "fixed_ips": [{"subnet_id": subnet["id"]}]})
    except Refusal:
        return False
    cloud.ports.update(port, name=f"{server}_0", device_id=server, device_owner="manila:share")
    cloud.share_networks.update(
        network, _server=server, share_network_subnets=[place | pick(subnet, ("cidr", "ip_version"))]
    )
    return True


def stop_server(cloud: CloudState, network: Row) -> None:
    """Delete a share network's server. Its port stays for a while."""
    for port in cloud.ports.where("device_id", network["_server"]) if network["_server"] else ():
        cloud.schedule(_share_port_deleted, port["id"], delay=0.2)
    cloud.share_networks.update(network, _server=None)


@step
def _share_port_deleted(cloud: CloudState, id: str) -> None:
    if port := cloud.ports.get(id):
        cloud.ports.remove(port)


@manila("POST", "/share-networks")
def create_network(call: Call) -> Row:
    given = request_for(call, "share_network")
    if len([name for name in _WHERE if given.get(name)]) == 1:
        raise Refusal(
            400,
            "You need to specify both neutron_net_id and neutron_subnet_id or none of them.",
        )
    claim(call, share_networks=1)
    place = dict.fromkeys((*_WHERE, "availability_zone", "segmentation_id", "ip_version", "cidr", "network_type"))
    subnets = [{"id": new_id(), **place, **pick(given, _WHERE)}]
    row = new_row(call, given, share_network_subnets=subnets, _server=None)
    return {"share_network": view(call, call.cloud.share_networks.add(row))}


@manila("GET", "/share-networks/detail")
def list_networks(call: Call) -> Row:
    return list_of(call, "share_networks", call.cloud.share_networks)


@manila("GET", "/share-networks/*")
def show_network(call: Call, id: str) -> Row:
    return {"share_network": view(call, _network(call, id))}


@manila("PUT", "/share-networks/*")
def update_network(call: Call, id: str) -> Row:
    row, given = _network(call, id), request_for(call, "share_network")
    if row["_server"] and pick(given, _WHERE):
        raise Refusal(403, f"Cannot update share network {id}. It is used by share servers.")
    subnets = [each | pick(given, _WHERE) for each in row["share_network_subnets"]]
    call.cloud.share_networks.update(row, share_network_subnets=subnets, **pick(given, ("name", "description")))
    return {"share_network": view(call, row)}


@manila("DELETE", "/share-networks/*", 202)
def delete_network(call: Call, id: str) -> None:
    row = _network(call, id)
    if shares := call.cloud.shares.where("share_network_id", id):
        raise Refusal(409, f"Can not delete share network {id}, it has {len(shares)} share(s).")
    call.cloud.share_networks.remove(row)


@manila("POST", "/share-networks/*/action")
def act_on_network(call: Call, id: str) -> Row:
    row, table, is_added = _network(call, id), call.cloud.security_services, "add_security_service" in call.body
    given = request_for(call, "add_security_service" if is_added else "remove_security_service")
    service = call.find(table, given.get("security_service_id"), "Security service")
    if row["_server"]:
        raise Refusal(403, "Cannot change security services. Share network is used.")
    if is_added and any(each["type"] == service["type"] for each in table.where("_networks", id)):
        raise Refusal(409, f"Security service with '{service['type']}' type already added to '{id}' share network.")
    table.update(service, _networks=[each for each in service["_networks"] if each != id] + [id] * is_added)
    return {"share_network": view(call, row)}


@manila("POST", "/security-services")
def create_security_service(call: Call) -> Row:
    given = request_for(call, "security_service")
    row = new_row(call, given, type=given.get("type"), status="new", _networks=[])
    return {"security_service": view(call, call.cloud.security_services.add(row))}


@manila("GET", "/security-services")
def list_security_services(call: Call) -> Row:
    if id := call.param("share_network_id"):
        rows = call.cloud.security_services.where("_networks", _network(call, id)["id"])
        return {"security_services": [view(call, row) for row in rows]}
    return list_of(call, "security_services", call.cloud.security_services)


@manila("GET", "/security-services/*")
def show_security_service(call: Call, id: str) -> Row:
    return {"security_service": view(call, call.find(call.cloud.security_services, id, "Security service"))}


@manila("DELETE", "/security-services/*", 202)
def delete_security_service(call: Call, id: str) -> None:
    row = call.find(call.cloud.security_services, id, "Security service")
    if any(map(call.cloud.share_networks.get, row["_networks"])):
        raise Refusal(403, "Cannot delete security service. It is assigned to share network(s)")
    call.cloud.security_services.remove(row)
