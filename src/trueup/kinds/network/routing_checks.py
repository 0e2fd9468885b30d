"""What Neutron would refuse of a new gateway, router interface, route or floating IP, and of a router's delete."""

from collections.abc import Iterator

from trueup.kinds.collections import FLOATING_IPS, NETWORKS, PORTS, SUBNETS
from trueup.kinds.network import default_policy
from trueup.kinds.network.ip_addresses import is_host, parsed_network, same_address
from trueup.kinds.network.neutron import check_zone_hints
from trueup.kinds.network.port_checks import check_addresses, maps_in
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
    routers_on,
    subnets_of,
    subnets_on,
)
from trueup.model.kind import Draft, Finding, OrderKey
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
        if any(port["device_owner"].startswith("compute:") for port in ports):
            message = f"the servers on {label(draft, 'subnet', subnet)} have no router while its interface is replaced"
            yield Finding(message, severity="warning")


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


def _bindable_ports(draft: Draft) -> list[Json]:
    """Return the ports that a binding may choose from, with {} for any that the plan cannot tell."""
    server = draft.fields.get("server")
    if server is None:
        return [expected(draft, PORTS, draft.fields.get("port"))]
    ids = [nic["port"] for nic in draft.outlook.having("nic", "server", server)]
    ids += [port["id"] for port in draft.cloud_view.list(PORTS, device_id=server) or []]
    is_told = ids and draft.outlook.knows("nic", "server") and not draft.peer(server).get("auto_network")
    return [expected(draft, PORTS, id) for id in ids] if is_told else [{}]


def paths_for_binding(draft: Draft) -> Iterator[OrderKey]:
    """Return the live interfaces and gateways that Neutron might route a binding through. Some may be leaving."""
    for subnet in (each for port in _bindable_ports(draft) for each in subnets_of(draft, port) or []):
        for port in ports_on(draft, subnet):
            if port["device_owner"].startswith(INTERFACE_OWNERS):
                yield from (("router on", subnet["id"], port["device_id"]), ("gateway", port["device_id"]))


def _may_reach(draft: Draft, subnet: Json, external: Value) -> bool:
    routers = routers_on(draft, subnet)
    networks = (external_network_of(draft, router) for router in routers or [])
    return routers is None or any(each == external or not is_id(each) for each in networks)


def check_binding(draft: Draft) -> Iterator[Finding]:
    """Report a floating IP that is bound to an address which the port lacks, or which no router joins to it."""
    if draft.action == "delete":
        return
    ports, wanted = _bindable_ports(draft), draft.fields.get("fixed_ip")
    choices = [subnets_of(draft, port) for port in ports]
    if None in choices:
        return
    subnets = [each for choice in choices for each in choice or [] if ":" not in str(each.get("cidr"))]
    subnets = [each for each in subnets if is_host(wanted, each.get("cidr")) is not False]
    addresses = [each.get("ip_address") for port in ports for each in maps_in(port.get("fixed_ips")) or [{}]]
    is_missing = isinstance(wanted, str) and wanted and all(isinstance(a, str) and a != wanted for a in addresses)
    if not subnets or is_missing:
        what = f"the address {wanted}" if isinstance(wanted, str) else "an IPv4 address"
        yield Finding(f"the floating IP cannot be bound to a port that lacks {what}", "fixed_ip")
        return
    network = expected(draft, FLOATING_IPS, draft.fields["floating_ip"]).get("network")
    external = expected(draft, NETWORKS, network)
    if external and not any(_may_reach(draft, subnet, network) for subnet in subnets):
        ends = f"{label(draft, 'subnet', subnets[0])} to {label(draft, 'network', external)}"
        if any(default_policy.foreign_network(draft, subnet["network"]) for subnet in subnets):
            hint = "The apply fails there, unless the network's owner has such a router."
            yield Finding(f"no router that this project can see joins {ends}", "port", hint, "warning")
        else:
            hint = "Add a router with a gateway on that network and an interface on that subnet."
            yield Finding(f"no router joins {ends}, so the floating IP cannot be bound", "port", hint)
