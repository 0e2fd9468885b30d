"""What Neutron would refuse of a new gateway, router interface, route or floating IP, and of a router's delete."""

from collections.abc import Iterator

from trueup.kinds.collections import NETWORKS, PORTS, SUBNETS
from trueup.kinds.network import default_policy
from trueup.kinds.network.ip_addresses import is_host, parsed_network, same_address
from trueup.kinds.network.neutron import check_zone_hints
from trueup.kinds.network.port_checks import check_addresses
from trueup.kinds.network.topology import (
    INTERFACE_OWNERS,
    expected,
    external_network_of,
    gateway_of,
    interface_subnets,
    is_id,
    is_port_removed,
    keeps_address,
    label,
    lasting_interfaces,
    ports_on,
    subnets_on,
)
from trueup.model.kind import Draft, Finding
from trueup.model.values import Json, Value, is_known


def check_external(draft: Draft) -> Iterator[Finding]:
    """Report a `network` field that names a network which is not external, and which no RBAC policy makes so."""
    network, outlook = expected(draft, NETWORKS, draft.fields["network"]), draft.outlook
    if not network or network.get("external") or "extra" in network or not outlook.is_whole:
        return
    if outlook.knows("rbac_policy", "action") and not outlook.having("rbac_policy", "action", "access_as_external"):
        listed = draft.cloud_view.list(NETWORKS, **{"router:external": True}) or []
        hint = f"These are: {', '.join(each['name'] or each['id'] for each in listed)}." if listed else ""
        yield Finding(f"{label(draft, 'network', network)} is not an external network", "network", hint)


def check_floating_ip(draft: Draft) -> Iterator[Finding]:
    """Report a new floating IP that its network cannot give."""
    if draft.action == "create":
        yield from check_external(draft)
        yield from check_addresses(draft, [{"ip_address": draft.fields.get("address")}], "address")
        yield from default_policy.for_operators(draft, "address")


def check_gateway_request(draft: Draft) -> Iterator[Finding]:
    """Report what Neutron would refuse of a gateway's create or update."""
    if "network" in draft.changed:
        yield from check_external(draft)
    if "fixed_ips" in draft.changed:
        yield from check_addresses(draft, draft.fields.get("fixed_ips"), "fixed_ips")
    yield from default_policy.for_operators(draft, "fixed_ips", unless=[])
    yield from default_policy.for_operators(draft, "enable_snat", unless=True)
    if draft.action == "create" and draft.is_replacing:
        yield from _warn_of_gateway_gap(draft)


def _warn_of_gateway_gap(draft: Draft) -> Iterator[Finding]:
    """Warn that the servers behind a router are cut off between the removal of its gateway and this create."""
    for subnet in filter(None, _live_subnets(draft, draft.fields["router"]) or []):
        if _has_servers(draft, subnet):
            whose = f"the servers on {label(draft, 'subnet', subnet)}"
            message = f"{whose} cannot reach the external network while the gateway is replaced"
            yield Finding(message, severity="warning", code="interruption")


def _has_servers(draft: Draft, subnet: Json) -> bool:
    return any(port["device_owner"].startswith("compute:") for port in ports_on(draft, subnet))


def check_router(draft: Draft) -> Iterator[Finding]:
    """Report what Neutron would refuse of a router's create, and the interfaces that block its delete."""
    yield from check_zone_hints(draft)
    yield from default_policy.for_operators(draft, "distributed", "ha")
    if draft.action == "delete" and draft.outlook.is_whole:
        for router, id in lasting_interfaces(draft, device_id=draft.live["id"]) or []:
            name = label(draft, "subnet", expected(draft, SUBNETS, id) or {"id": id})
            hint = f"Remove it first: `openstack router remove subnet {router} {id}`."
            yield Finding(f"it has an interface on {name}, which this plan does not remove", hint=hint)


def _certain_subnets(draft: Draft, interface: Json) -> list[Json]:
    """Return the subnet that a router interface of the template is sure to be on, if there is just one."""
    subnets = interface_subnets(draft, interface) or []
    return subnets if len(subnets) == 1 else []


def _live_subnets(draft: Draft, router: Value) -> list[Json] | None:
    live = lasting_interfaces(draft, device_id=router)
    return None if live is None else [expected(draft, SUBNETS, id) for _, id in live]


def _check_overlap(draft: Draft, subnet: Json) -> Iterator[Finding]:
    router, block = draft.fields["router"], parsed_network(subnet.get("cidr"))
    if block is None or not int(block.network_address) or not is_id(router):
        return
    planned = draft.outlook.having("router_interface", "router", router)
    others = [each for interface in planned for each in _certain_subnets(draft, interface)]
    others += _live_subnets(draft, router) or []
    others += subnets_on(draft, external_network_of(draft, router)) or []
    for other in others:
        if (theirs := parsed_network(other.get("cidr"))) and other["id"] != subnet["id"] and block.overlaps(theirs):
            yield Finding(f"{block} overlaps {theirs}, of {label(draft, 'subnet', other)} on the same router", "subnet")


def _check_gateway_address(draft: Draft, subnet: Json) -> Iterator[Finding]:
    """Report a subnet whose gateway address the router cannot take."""
    gateway, name = gateway_of(subnet), label(draft, "subnet", subnet)
    if gateway == "":
        yield Finding(f"{name} has no gateway address for the router to take", "subnet", "Give it one, or use a port.")
    elif is_host(gateway, subnet.get("cidr")) is False:
        yield Finding(
            f"the router cannot take {gateway}, the gateway of {name}: it is not in {subnet['cidr']}", "subnet"
        )
    for port in ports_on(draft, subnet):
        has_it = {"subnet_id": subnet["id"], "ip_address": gateway} in port["fixed_ips"]
        if has_it and port["device_id"] != draft.fields["router"] and draft.outlook.is_whole:
            if keeps_address(draft, port, gateway):
                yield Finding(f"{gateway}, the gateway of {name}, is taken by {label(draft, 'port', port)}", "subnet")


def _warn_of_gap(draft: Draft, subnet: Json) -> Iterator[Finding]:
    """Warn that the servers on a subnet have no router between the removal of its interface and this create."""
    ports = ports_on(draft, subnet)
    if any(port["device_owner"].startswith(INTERFACE_OWNERS) and is_port_removed(draft, port) for port in ports):
        if _has_servers(draft, subnet):
            message = f"the servers on {label(draft, 'subnet', subnet)} have no router while its interface is replaced"
            yield Finding(message, severity="warning", code="interruption")


def check_new_interface(draft: Draft) -> Iterator[Finding]:
    """Report what Neutron would refuse of a new router interface."""
    if interface_subnets(draft, draft.fields) == []:
        yield Finding("a router's port needs an address", "port")
    port = None if draft.outlook.of(draft.fields.get("port")) else draft.cloud_view.get(PORTS, draft.fields.get("port"))
    if port and port["device_owner"].startswith(INTERFACE_OWNERS) and is_port_removed(draft, port):
        message = f"Neutron deletes {label(draft, 'port', port)} with the interface that it has now"
        yield Finding(message, "port", "Make the port a part of this stack, which then makes it again, or use another.")
    for subnet in _certain_subnets(draft, draft.fields):
        yield from _warn_of_gap(draft, subnet)
        yield from _check_overlap(draft, subnet)
        if "subnet" in draft.fields:
            yield from _check_gateway_address(draft, subnet)
            if network := default_policy.foreign_network(draft, subnet["network"]):
                yield from default_policy.for_owner(draft, network, [("subnet", "join its subnets to a router")])


def check_route(draft: Draft) -> Iterator[Finding]:
    """Report a new route whose next hop is the router itself, or is on none of the router's subnets."""
    router, nexthop = draft.fields["router"], draft.fields["nexthop"]
    if draft.action != "create" or not is_id(router) or not draft.outlook.knows("router_interface", "router"):
        return
    planned = draft.outlook.having("router_interface", "router", router)
    for subnet in (expected(draft, SUBNETS, each.get("subnet")) for each in planned):
        if is_known(nexthop) and same_address(nexthop, gateway_of(subnet)):
            yield Finding(f"the next hop {nexthop} is the router's own address", "nexthop")
    external = external_network_of(draft, router)
    legs = [interface_subnets(draft, each) for each in planned]
    legs += [_live_subnets(draft, router), subnets_on(draft, external) if external else []]
    blocks = [parsed_network(subnet.get("cidr")) for leg in legs for subnet in ([{}] if leg is None else leg)]
    if (hop := parsed_network(nexthop)) and all(block and not block.overlaps(hop) for block in blocks):
        hint = f"It is on {', '.join(dict.fromkeys(map(str, blocks)))}." if blocks else "Give the router an interface."
        yield Finding(f"the next hop {nexthop} is on none of the router's subnets", "nexthop", hint)
