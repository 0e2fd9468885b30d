"""Neutron's floating IPs."""

from .. import schema
from ..cloud_state import CloudState
from ..errors import Refusal
from ..routes import Call, pick
from ..table import Row
from .ports import add_service_port, remove_port
from .qos import BINDING
from .resources import NAMED, REQUIRED, Attribute, Resource, address, find, fixed, serve

PORT_DETAILS = ("name", "network_id", "mac_address", "admin_state_up", "status", "device_id", "device_owner")
FORWARDING = ("id", "protocol", "external_port", "internal_port", "internal_port_id", "internal_ip_address")


def _bad(message: str) -> Refusal:
    return Refusal(400, f"Bad floatingip request: {message}.", "BadRequest")


def router_between(cloud: CloudState, subnet_id: str, external_id: str) -> str | None:
    for port in cloud.ports.having("_routed", subnet_id):
        gateway = cloud.routers[port["_router"]]["external_gateway_info"]
        if gateway and gateway["network_id"] == external_id:
            return str(port["_router"])
    return None


def _associate(call: Call, floating: Row, ip: str | None) -> None:
    """Bind a floating IP to the fixed IP `ip` of its `port_id`, or to the port's only IPv4 address, or unbind it."""
    cloud, external = call.cloud, floating["floating_network_id"]
    if not floating["port_id"]:
        if ip:
            raise _bad("fixed_ip_address cannot be specified without a port_id")
        cloud.floatingips.update(floating, fixed_ip_address=None, router_id=None)
        return
    port = find(call, "port", floating["port_id"])
    choices = [each for each in port["fixed_ips"] if "." in each["ip_address"] and ip in (None, each["ip_address"])]
    if not choices:
        raise _bad(
            f"Port {port['id']} does not have fixed ip {ip}"
            if ip
            else f"Cannot add floating IP to port {port['id']} that has no fixed IPv4 addresses"
        )
    if len(choices) > 1:
        raise _bad(
            f"Port {port['id']} has multiple fixed IPv4 addresses. Must provide a specific IPv4 address when "
            f"assigning a floating IP"
        )
    subnet_id, ip = choices[0]["subnet_id"], choices[0]["ip_address"]
    if not (router_id := router_between(cloud, subnet_id, external)):
        raise Refusal(
            404,
            f"External network {external} is not reachable from subnet {subnet_id}.  "
            f"Therefore, cannot associate Port {port['id']} with a Floating IP.",
            "ExternalGatewayForFloatingIPNotFound",
        )
    for other in cloud.floatingips.having("port_id", port["id"]):
        if other is not floating and (other["fixed_ip_address"], other["floating_network_id"]) == (ip, external):
            raise Refusal(
                409,
                f"Cannot associate floating IP {floating['floating_ip_address']} ({floating['id']}) with port "
                f"{port['id']} "
                f"using fixed IP {ip}, as that fixed IP already has a floating IP on external network {external}.",
                "FloatingIPPortAlreadyAssociated",
            )
    cloud.floatingips.update(floating, fixed_ip_address=ip, router_id=router_id)


def _created(call: Call, floating: Row) -> None:
    network = find(call, "network", floating["floating_network_id"])
    if not network["router:external"]:
        raise _bad(f"Network {network['id']} is not a valid external network")
    wanted = {"subnet_id": floating["_subnet_id"], "ip_address": floating["floating_ip_address"]}
    wanted = {key: value for key, value in wanted.items() if value}
    port = add_service_port(
        call.cloud, "", network["id"], "network:floatingip", floating["id"], [wanted] if wanted else None
    )
    if not (ip := next((each for each in port["_ips"] if "." in each), None)):
        raise _bad(f"Network {network['id']} does not contain any IPv4 subnet")
    call.cloud.floatingips.update(floating, floating_ip_address=ip, _own_port=port["id"])
    _associate(call, floating, floating["fixed_ip_address"])


def _check_not_forwarding(call: Call, floating: Row) -> None:
    if call.cloud.port_forwardings.first("_floating", floating["id"]):
        message = f"Floating IP {floating['id']} in use by Port Forwarding resources."
        raise Refusal(409, message, "FipInUseByPortForwarding")


def _deleting(call: Call, floating: Row) -> None:
    _check_not_forwarding(call, floating)
    remove_port(call.cloud, call.cloud.ports[floating["_own_port"]])


def _updated(call: Call, floating: Row, before: Row) -> None:
    given = call.body["floatingip"]
    if floating["port_id"]:
        _check_not_forwarding(call, floating)
    if floating["port_id"] or "port_id" in given or "fixed_ip_address" in given:  # Any update binds it anew.
        _associate(call, floating, floating["fixed_ip_address"] if "fixed_ip_address" in given else None)


def _computed(call: Call, floating: Row) -> Row:
    port = call.cloud.ports.get(floating["port_id"])
    forwardings = [pick(each, FORWARDING) for each in call.cloud.port_forwardings.where("_floating", floating["id"])]
    return {"port_details": port and pick(port, PORT_DETAILS), "port_forwardings": forwardings}


FLOATING_IPS = Resource(
    "floatingip",
    {
        "description": NAMED["description"],
        "floating_network_id": fixed(schema.uuid, REQUIRED),
        "subnet_id": fixed(schema.nullable(schema.uuid)),
        "floating_ip_address": Attribute(schema.nullable(address), None, updatable=False, operator_only=True),
        **BINDING,
        "port_id": Attribute(schema.nullable(schema.uuid), None),
        "fixed_ip_address": Attribute(schema.nullable(address), None),
    },
    created=_created,
    updated=_updated,
    deleting=_deleting,
    computed=_computed,
    initial={"status": "DOWN", "router_id": None, "revision_number": 0},
    input_only=("subnet_id",),
    bulk=False,
)
serve(FLOATING_IPS)
