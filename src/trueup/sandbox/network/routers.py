"""Neutron's routers, with their gateways, interfaces and routes."""

from ipaddress import ip_network
from typing import Any

from .. import quotas, schema
from ..cloud_state import CloudState
from ..errors import Refusal
from ..routes import Call, neutron, pick
from ..table import Row
from .extensions import check_zones
from .ports import add_service_port, assign_addresses, remove_port
from .resources import (
    ADMIN_STATE,
    NAMED,
    ROUTES,
    Attribute,
    Resource,
    address,
    bad_request,
    find,
    find_own,
    fixed,
    forbidden,
    many,
    revise,
    serve,
    update,
    view,
)
from .subnets import INTERFACE, has_ip, set_addresses

GATEWAY = schema.record(
    {
        "network_id": schema.uuid,
        "enable_snat": schema.boolean,
        "qos_policy_id": schema.nullable(schema.uuid),
        "external_fixed_ips": many(schema.record({"subnet_id": schema.uuid, "ip_address": address})),
    },
    ["network_id"],
)


def _bad(message: str) -> Refusal:
    return Refusal(400, f"Bad router request: {message}.", "BadRequest")


def _subnets(cloud: CloudState, router: Row) -> list[Row]:
    return [cloud.subnets[each] for port in cloud.ports.having("_router", router["id"]) for each in port["_subnets"]]


def _interfaces(cloud: CloudState, router: Row) -> list[Row]:
    return [port for port in cloud.ports.where("_router", router["id"]) if port["id"] != router["_gateway_port"]]


def _set_gateway(call: Call, router: Row, old: Row | None) -> None:
    cloud, wanted = call.cloud, router["external_gateway_info"]
    for key in ("enable_snat", "external_fixed_ips"):
        if wanted and key in wanted and not call.is_operator:
            raise forbidden(f"update_router:external_gateway_info:{key}")
    port = cloud.ports.get(router["_gateway_port"])
    if old and port and (not wanted or wanted["network_id"] != old["network_id"]):
        if cloud.floatingips.first("router_id", router["id"]):
            raise Refusal(
                409,
                f"Gateway cannot be updated for router {router['id']}, since a gateway to external network "
                f"{old['network_id']} is required by one or more floating IPs.",
                "RouterExternalGatewayInUseByFloatingIp",
            )
        remove_port(cloud, port)
        port = None
    if not wanted:
        cloud.routers.update(router, _gateway_port=None, qos_policy_id=None)
        return
    if not find(call, "network", wanted["network_id"])["router:external"]:
        raise _bad(f"Network {wanted['network_id']} is not an external network")
    if not port:
        port = add_service_port(
            cloud, "", wanted["network_id"], "network:router_gateway", router["id"], wanted.get("external_fixed_ips")
        )
        cloud.ports.update(port, _router=router["id"])
    elif wanted.get("external_fixed_ips"):
        assign_addresses(cloud, port, wanted["external_fixed_ips"])
    binding = pick(router | wanted, ("qos_policy_id",))
    info = {"enable_snat": True, **wanted, "external_fixed_ips": port["fixed_ips"]}
    cloud.routers.update(router, external_gateway_info=info | binding, _gateway_port=port["id"], **binding)


def _created(call: Call, router: Row) -> None:
    if router["routes"] is not ROUTERS.attributes["routes"].default:
        raise Refusal(400, "Attribute 'routes' not allowed in POST")
    check_zones(router)
    _set_gateway(call, router, None)


def _updated(call: Call, router: Row, before: Row) -> None:
    if router["external_gateway_info"] is not before["external_gateway_info"]:
        _set_gateway(call, router, before["external_gateway_info"])
    elif router["routes"] is before["routes"]:
        return
    subnets = _subnets(call.cloud, router)
    for route in router["routes"]:
        if router["routes"].count(route) > 1:
            raise Refusal(400, f"Invalid input for routes. Reason: Duplicate hostroute '{route}'.")
        if not any(has_ip(subnet, route["nexthop"]) for subnet in subnets):
            raise Refusal(
                400,
                f"Invalid format for routes: {router['routes']}, the nexthop is not connected with router",
                "InvalidRoutes",
            )


def _deleting(call: Call, router: Row) -> None:
    if _interfaces(call.cloud, router):
        raise Refusal(409, f"Router {router['id']} still has ports", "RouterInUse")
    if port := call.cloud.ports.get(router["_gateway_port"]):
        remove_port(call.cloud, port)


ROUTERS = Resource(
    "router",
    {
        **NAMED,
        **ADMIN_STATE,
        "external_gateway_info": Attribute(lambda value: GATEWAY(value) if value else None, None),
        "routes": Attribute(ROUTES, []),
        "availability_zone_hints": fixed(many(schema.text), []),
        "distributed": Attribute(schema.boolean, operator_only=True),
        "ha": Attribute(schema.boolean, operator_only=True),
    },
    created=_created,
    updated=_updated,
    deleting=_deleting,
    initial={"status": "ACTIVE", "availability_zones": [], "flavor_id": None, "_gateway_port": None},
    bulk=False,
)
serve(ROUTERS)


def _interface_request(call: Call) -> tuple[Any, Any]:
    body = call.body if isinstance(call.body, dict) else {}
    if not body.get("subnet_id") and not body.get("port_id"):
        raise _bad("Either subnet_id or port_id must be specified")
    return body.get("subnet_id"), body.get("port_id")


def _interface_view(router: Row, port: Row) -> Row:
    return {
        "id": router["id"],
        "tenant_id": router["_project"],
        "project_id": router["_project"],
        "port_id": port["id"],
        "network_id": port["network_id"],
        "subnet_id": port["_subnets"][0],
        "subnet_ids": port["_subnets"],
    }


def _check_new_subnet(cloud: CloudState, router: Row, subnet: Row) -> None:
    for other in _subnets(cloud, router):
        if other is subnet:
            raise _bad(f"Router already has a port on subnet {subnet['id']}")
        if other["ip_version"] == subnet["ip_version"] and ip_network(other["cidr"]).overlaps(
            ip_network(subnet["cidr"])
        ):
            raise _bad(
                f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with cidr {other['cidr']} of subnet "
                f"{other['id']}"
            )


def _ipv6_interface(cloud: CloudState, router: Row, subnet: Row) -> Row | None:
    """Return the router's port that an IPv6 subnet shares with the other IPv6 subnets of its network, if it has one."""
    ports = _interfaces(cloud, router) if subnet["ip_version"] == 6 else []
    return next((p for p in ports if p["network_id"] == subnet["network_id"] and ":" in "".join(p["_ips"])), None)


@neutron("PUT", "/routers/*/add_router_interface")
def add_interface(call: Call, router_id: str) -> Row:
    cloud, router = call.cloud, find_own(call, "router", router_id)
    subnet_id, port_id = _interface_request(call)
    if subnet_id and port_id:
        raise _bad("Cannot specify both subnet-id and port-id")
    if port_id:
        port = find_own(call, "port", port_id)
        if port["device_id"]:
            raise Refusal(
                409,
                f"Unable to complete operation on port {port_id} for network {port['network_id']}. "
                f"Port already has an attached device {port['device_id']}.",
                "PortInUse",
            )
        if not port["fixed_ips"]:
            raise _bad("Router port must have at least one fixed IP")
        for each in port["_subnets"]:
            _check_new_subnet(cloud, router, cloud.subnets[each])
    else:
        subnet = find(call, "subnet", subnet_id)
        if not call.owns(subnet):
            raise _bad(
                f"Cannot add interface to router because subnet {subnet_id} is not owned by project making the request"
            )
        if not subnet["gateway_ip"]:
            raise _bad("Subnet for router interface must have a gateway IP")
        _check_new_subnet(cloud, router, subnet)
        wanted = [{"subnet_id": subnet_id, "ip_address": subnet["gateway_ip"]}]
        if shared := _ipv6_interface(cloud, router, subnet):
            port = shared
            assign_addresses(cloud, port, [*port["fixed_ips"], *wanted])
        else:
            quotas.claim_network(cloud, router["_project"], "port")
            port = add_service_port(cloud, router["_project"], subnet["network_id"], INTERFACE, router_id, wanted)
    revise(
        cloud,
        cloud.ports,
        port,
        device_id=router_id,
        device_owner=INTERFACE,
        _router=router_id,
        _routed=port["_subnets"],
    )
    revise(cloud, cloud.routers, router)
    return _interface_view(router, port)


def _translated_addresses(cloud: CloudState, router_id: str) -> list[str]:
    """Return the fixed addresses that the router's floating IPs are bound or forward to."""
    floating = cloud.floatingips.having("router_id", router_id)
    forwardings = (each for row in floating for each in cloud.port_forwardings.having("_floating", row["id"]))
    bound = [row["fixed_ip_address"] for row in floating if row["port_id"]]
    return bound + [each["internal_ip_address"] for each in forwardings]


@neutron("PUT", "/routers/*/remove_router_interface")
def remove_interface(call: Call, router_id: str) -> Row:
    cloud, router = call.cloud, find_own(call, "router", router_id)
    subnet_id, port_id = _interface_request(call)
    if not port_id:
        find(call, "subnet", subnet_id)
    ports = [
        port
        for port in _interfaces(cloud, router)
        if (port["id"] == port_id if port_id else subnet_id in port["_subnets"])
    ]
    if not ports and port_id:
        raise Refusal(
            404, f"Router {router_id} does not have an interface with id {port_id}", "RouterInterfaceNotFound"
        )
    if not ports:
        raise Refusal(
            404, f"Router {router_id} has no interface on subnet {subnet_id}", "RouterInterfaceNotFoundForSubnet"
        )
    staying = [] if port_id else [each for each in ports[0]["fixed_ips"] if each["subnet_id"] != subnet_id]
    for each in [subnet_id] if staying else ports[0]["_subnets"]:
        subnet = cloud.subnets[each]
        blocked = f"Router interface for subnet {each} on router {router_id} cannot be deleted"
        if any(has_ip(subnet, ip) for ip in _translated_addresses(cloud, router_id)):
            raise Refusal(
                409, f"{blocked}, as it is required by one or more floating IPs.", "RouterInterfaceInUseByFloatingIP"
            )
        if any(has_ip(subnet, route["nexthop"]) for route in router["routes"]):
            raise Refusal(409, f"{blocked}, as it is required by one or more routes.", "RouterInterfaceInUseByRoute")
    if staying:
        set_addresses(cloud, ports[0], staying)
        revise(cloud, cloud.ports, ports[0], _routed=ports[0]["_subnets"])
    else:
        remove_port(cloud, ports[0])
    revise(cloud, cloud.routers, router)
    return _interface_view(router, ports[0])


@neutron("PUT", "/routers/*/add_extraroutes")
@neutron("PUT", "/routers/*/remove_extraroutes")
def change_routes(call: Call, router_id: str) -> Row:
    router = find_own(call, "router", router_id)
    given = schema.payload(call, "router", {"routes": ROUTES}).get("routes")
    if given is None:
        raise bad_request("routes are required")
    routes = [route for route in router["routes"] if route not in given]
    update(call, ROUTERS, router, {"routes": routes + given if call.path.endswith("add_extraroutes") else routes})
    return {"router": view(ROUTERS, call, router)}
