"""What Neutron would refuse of a floating IP's binding."""

from collections.abc import Iterator

from msgspec import structs

from trueup.kinds.collections import FLOATING_IPS, NETWORKS, PORTS
from trueup.kinds.network import default_policy, forwarding_conflicts
from trueup.kinds.network.ip_addresses import is_host
from trueup.kinds.network.port_checks import maps_in
from trueup.kinds.network.topology import (
    INTERFACE_OWNERS,
    expected,
    external_network_of,
    is_id,
    label,
    ports_on,
    routers_on,
    subnets_of,
)
from trueup.model.kind import Draft, Finding, OrderKey
from trueup.model.values import Json, Unknown, Value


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


def check_path(draft: Draft) -> Iterator[Finding]:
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


def _check_rivals(draft: Draft) -> Iterator[Finding]:
    """Report another floating IP of the same network that will be bound to the same address."""
    own, port, wanted = (draft.fields.get(name) for name in ("floating_ip", "port", "fixed_ip"))
    addresses = expected(draft, PORTS, port).get("fixed_ips") or []
    is_only = isinstance(addresses, list) and len(addresses) <= 1
    bound = [(each["floating_ip"], each.get("fixed_ip")) for each in draft.outlook.having("binding", "port", port)]
    bound += [
        (each["id"], each["fixed_ip_address"])
        for each in (draft.cloud_view.list(FLOATING_IPS, port_id=port) if isinstance(port, str) else None) or []
        if not draft.is_deleted(each["id"]) and not draft.is_released(("binding", each["id"]))
    ]
    network = expected(draft, FLOATING_IPS, own).get("network")
    for id in dict.fromkeys(id for id, fixed in bound if is_only or (isinstance(wanted, str) and fixed == wanted)):
        if id != own and is_id(network) and (rival := expected(draft, FLOATING_IPS, id)).get("network") == network:
            hint = "An address takes one floating IP from each external network."
            yield Finding(f"{label(draft, 'floating IP', rival)} is bound to the same address", "port", hint)


def _check_unknown_port(draft: Draft) -> Iterator[Finding]:
    """Warn if none of the stack's ports would do, for a port that an attribute or a data source will give."""
    if expected(draft, PORTS, draft.fields["port"]):  # It is a load balancer's, whose path is checked already.
        return
    found: list[Finding] = []
    for port in draft.outlook.every("port"):
        supposed = structs.replace(draft, fields=draft.fields | {"port": port["id"]})
        if not (found := list(check_path(supposed))):
            return
    for finding in found:
        yield Finding(f"if its port is one of this stack's, {finding.message}", "port", finding.hint, "warning")


def check(draft: Draft) -> Iterator[Finding]:
    """Report a binding whose port has no path to the floating IP's network, or has such a floating IP already."""
    yield from check_path(draft)
    if draft.action == "create":
        own = draft.cloud_view.get(FLOATING_IPS, draft.fields["floating_ip"])
        yield from forwarding_conflicts.in_the_way(draft, own, "so it cannot also be bound")
    if draft.action == "create" and not draft.is_replacing and draft.outlook.is_whole:
        if is_id(port := draft.fields.get("port")):
            yield from _check_rivals(draft)
        elif isinstance(port, Unknown) and not draft.outlook.having("server", "auto_network", True):
            yield from _check_unknown_port(draft)
