"""Neutron's port forwardings, each of which sends one port of a floating IP to a fixed address. Ranges are left out."""

from .. import schema
from ..errors import Refusal
from ..routes import Call, neutron, pick
from ..table import Row
from .floating_ips import router_between
from .ports import remove_forwardings
from .resources import NAMED, REQUIRED, Attribute, Resource, address, create, find, find_own, update

_PATH = "/floatingips/*/port_forwardings"
_NUMBER = Attribute(schema.integer(1, 65535), REQUIRED)
_UNIQUE = (("_floating", "external_port"), ("internal_port_id", "internal_ip_address", "internal_port"))
FORWARDINGS = Resource(
    "port_forwarding",
    {
        "description": NAMED["description"],
        "protocol": Attribute(schema.one_of("tcp", "udp", "icmp", "ipv6-icmp", "sctp", "dccp"), REQUIRED),
        "external_port": _NUMBER,
        "internal_port": _NUMBER,
        "internal_port_id": Attribute(schema.uuid, REQUIRED),
        "internal_ip_address": Attribute(address, REQUIRED),
    },
)


def _bad(message: str) -> Refusal:
    return Refusal(400, f"Bad port_forwarding request: {message}.", "BadRequest")


def _all(call: Call, floating_id: str) -> list[Row]:
    return call.cloud.port_forwardings.where("_floating", find(call, "floatingip", floating_id)["id"])


def _one(call: Call, floating_id: str, row_id: str) -> Row:
    if row := next((each for each in _all(call, floating_id) if each["id"] == row_id), None):
        return row
    raise Refusal(404, f"Port Forwarding {row_id} could not be found.", "PortForwardingNotFound")


def _view(row: Row) -> Row:
    return pick(row, ("id", *FORWARDINGS.attributes))


def _written(call: Call, floating_id: str, row: Row) -> Row:
    """Check a new or changed forwarding, give its floating IP the router, and return the reply."""
    cloud, floating = call.cloud, find_own(call, "floatingip", floating_id)
    port, ip = find(call, "port", row["internal_port_id"]), row["internal_ip_address"]
    cloud.port_forwardings.update(row, _floating=floating_id)
    for other in cloud.port_forwardings.having("protocol", row["protocol"]):
        if other is not row and any(pick(other, keys) == pick(row, keys) for keys in _UNIQUE):
            raise _bad("There is a port collision")
    if "internal_port_id" in call.body[FORWARDINGS.name] and cloud.floatingips.first("port_id", port["id"]):
        raise Refusal(409, f"Port {port['id']} has a floating IP bound to it.", "PortHasBindingFloatingIP")
    if floating["port_id"]:
        raise Refusal(409, f"Floating IP {floating_id} is bound to a port.", "FloatingIPPortAlreadyAssociated")
    if not (subnet_id := next((each["subnet_id"] for each in port["fixed_ips"] if each["ip_address"] == ip), None)):
        raise _bad(f"Requested internal IP address {ip} is not suitable for internal neutron port {port['id']}")
    if not (router_id := router_between(cloud, subnet_id, floating["floating_network_id"])):
        raise _bad(f"External network {floating['floating_network_id']} is not reachable from subnet {subnet_id}")
    if floating["router_id"] not in (None, router_id):
        raise _bad(f"The Floating IP {floating_id} had been set on router {floating['router_id']}")
    cloud.floatingips.update(floating, router_id=router_id)
    return {FORWARDINGS.name: _view(row)}


@neutron("GET", _PATH)
def list_forwardings(call: Call, floating_id: str) -> Row:
    return {FORWARDINGS.plural: [_view(each) for each in _all(call, floating_id)]}


@neutron("GET", f"{_PATH}/*")
def show_forwarding(call: Call, floating_id: str, row_id: str) -> Row:
    return {FORWARDINGS.name: _view(_one(call, floating_id, row_id))}


@neutron("POST", _PATH, 201)
def create_forwarding(call: Call, floating_id: str) -> Row:
    given = schema.body_value(call, FORWARDINGS.name, schema.anything)
    return _written(call, floating_id, create(call, FORWARDINGS, given))


@neutron("PUT", f"{_PATH}/*")
def update_forwarding(call: Call, floating_id: str, row_id: str) -> Row:
    row = _one(call, floating_id, row_id)
    update(call, FORWARDINGS, row, schema.body_value(call, FORWARDINGS.name, schema.anything))
    return _written(call, floating_id, row)


@neutron("DELETE", f"{_PATH}/*", 204)
def delete_forwarding(call: Call, floating_id: str, row_id: str) -> None:
    remove_forwardings(call.cloud, [_one(call, floating_id, row_id)])
