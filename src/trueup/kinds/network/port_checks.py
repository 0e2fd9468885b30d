"""What Neutron, or Nova at boot, would refuse of a port's addresses and security."""

from collections.abc import Iterator

from trueup.kinds.collections import NETWORKS, PORTS, SECURITY_GROUPS, SUBNETS
from trueup.kinds.network import default_policy
from trueup.kinds.network.ip_addresses import canonical_address, canonical_mac, is_from_mac, is_host, same_address
from trueup.kinds.network.topology import (
    expected,
    gateway_of,
    is_automatic,
    is_id,
    keeps_address,
    label,
    subnets_on,
)
from trueup.model.kind import Draft, Finding
from trueup.model.values import Json, Value

_FOR_OWNER = {
    "mac_address": "choose a MAC address on it",
    "port_security_enabled": "set port security on it",
    "allowed_address_pairs": "allow address pairs on it",
}


def maps_in(value: Value) -> list[Json]:
    """Return the maps in a list. The list, or any item of it, may be Unknown."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _stated_addresses(fields: Json) -> list[str]:
    addresses = (each.get("ip_address") for each in maps_in(fields.get("fixed_ips")))
    return [canonical_address(each) for each in addresses if isinstance(each, str) and each]


def validate(fields: Json) -> Iterator[Finding]:
    """Report the faults that a port's own fields show."""
    if fields.get("port_security_enabled") is False and isinstance(fields.get("security_groups"), list):
        if fields["security_groups"]:
            yield Finding("a port without port security cannot have security groups", "security_groups")
    addresses = _stated_addresses(fields)
    for address in sorted({each for each in addresses if addresses.count(each) > 1}):
        yield Finding(f"the address {address} is listed twice", "fixed_ips")
    pairs = [("allowed_address_pairs", each) for each in maps_in(fields.get("allowed_address_pairs"))]
    for field, holder in [("mac_address", fields), *pairs]:
        if isinstance(mac := holder.get("mac_address"), str) and not canonical_mac(mac):
            yield Finding(f"{mac!r} is not a MAC address such as fa:16:3e:00:00:01", field)


def check_addresses(draft: Draft, entries: Value, field: str) -> Iterator[Finding]:
    """Report the entries of a list of fixed IPs that do not fit the subnets of the draft's network."""
    network = draft.fields["network"]
    for entry in maps_in(entries):
        address, named = entry.get("ip_address"), expected(draft, SUBNETS, entry.get("subnet"))
        if named and is_id(network) and is_id(named["network"]) and named["network"] != network:
            yield Finding(f"{label(draft, 'subnet', named)} is on another network", field)
            continue
        subnets = ([named] if named else subnets_on(draft, network)) if isinstance(address, str) and address else None
        if subnets is not None and all(is_host(address, each.get("cidr")) is False for each in subnets):
            where = label(draft, "subnet", named) if named else "any subnet of its network"
            hint = f"It must be in {' or '.join(each['cidr'] for each in subnets)}." if subnets else "Add a subnet."
            yield Finding(f"{address} is not a host address of {where}", field, hint)


def hidden_group(draft: Draft) -> str:
    """Return why the port's security groups cannot change: it keeps one that Neutron lets no member name."""
    if draft.action == "update" and "security_groups" in draft.changed and "security_groups" in draft.applied:
        for id in draft.live["security_groups"]:
            if id not in draft.applied["security_groups"] and draft.cloud_view.get(SECURITY_GROUPS, id) is None:
                return f"it has another project's security group, {id}, as a load balancer's VIP port does"
    return ""


def _reserved_addresses(draft: Draft, addresses: list[str]) -> Iterator[Finding]:
    """Report the addresses that a router is to have, or that only Neutron may choose."""
    for subnet in subnets_on(draft, draft.fields["network"]) or []:
        name = label(draft, "subnet", subnet)
        for address in (each for each in addresses if is_host(each, subnet.get("cidr"))):
            if is_automatic(subnet) and not is_from_mac(address) and not draft.fields.get("device_owner"):
                hint = "Leave the address out, or make the subnet dhcpv6-stateful."
                yield Finding(f"{address} cannot be chosen: {name} makes addresses from MACs", "fixed_ips", hint)
            elif same_address(address, gateway_of(subnet)):
                if draft.outlook.having("router_interface", "subnet", subnet["id"]):
                    yield Finding(f"{address} is the gateway of {name}, which its router takes", "fixed_ips")


def _taken_addresses(draft: Draft, addresses: list[str]) -> Iterator[Finding]:
    """Report the addresses that another port keeps. The planner reports those that the template states twice."""
    for port in draft.cloud_view.list(PORTS, network_id=draft.fields["network"]) or []:
        for address in (each["ip_address"] for each in port["fixed_ips"] if each["ip_address"] in addresses):
            if address not in _stated_addresses(draft.peer(port["id"])) and keeps_address(draft, port, address):
                hint = "State another address for that port." if draft.peer(port["id"]) else ""
                yield Finding(f"{address} is taken by {label(draft, 'port', port)}", "fixed_ips", hint)


def _check_security(draft: Draft) -> Iterator[Finding]:
    """Report the groups and address pairs of a port that has no port security, since its network has none."""
    fields = draft.fields
    wanted = [name for name in ("security_groups", "allowed_address_pairs") if name in draft.changed]
    for name in (each for each in wanted if isinstance(fields.get(each), list) and fields[each]):
        inherited = draft.live or expected(draft, NETWORKS, fields["network"])
        if (inherited | fields).get("port_security_enabled") is not False or "extra" in fields:
            continue
        if name == "allowed_address_pairs":
            yield Finding("a port without port security cannot have address pairs", name)
        elif "port_security_enabled" not in fields and not _may_be_default_alone(draft, fields[name]):
            hint = "Turn port security on for the network or the port, or give the groups only to other ports."
            yield Finding("it has no port security, like its network, so it cannot have security groups", name, hint)


def _may_be_default_alone(draft: Draft, groups: list[Value]) -> bool:
    group = expected(draft, SECURITY_GROUPS, groups[0])
    return len(groups) == 1 and (not group or group.get("name") == "default")


def _check_policy(draft: Draft, addresses: list[str]) -> Iterator[Finding]:
    extra = draft.fields.get("extra")
    if isinstance(extra, dict) and (extra.get("binding:host_id") or extra.get("binding:profile")):
        yield from default_policy.warn(draft, "only an operator may set a port's binding", "extra")
    if network := default_policy.foreign_network(draft, draft.fields["network"]):
        actions = [each for each in _FOR_OWNER.items() if each[0] in draft.changed and draft.fields.get(each[0]) != []]
        if addresses or (draft.action == "update" and "fixed_ips" in draft.changed):
            actions.append(("fixed_ips", "choose or change a port's addresses on it"))
        if draft.action == "create" and not network["shared"]:
            actions = [("network", "put a port on it")]
        yield from default_policy.for_owner(draft, network, actions)


def _check_stranded(draft: Draft) -> Iterator[Finding]:
    """Report a server's port that an unfinished run has left without an address, if it can get none."""
    live = draft.live
    if live["fixed_ips"] or not live["device_owner"].startswith("compute:") or draft.is_released(("port", live["id"])):
        return
    if "fixed_ips" not in draft.peer(live["id"]) and subnets_on(draft, live["network_id"]) == []:
        message = "an earlier run left it without an address, and its network has no subnet"
        yield Finding(message, hint="Add a subnet, or take the port out of its server.")


def _check_dns_name(draft: Draft) -> Iterator[Finding]:
    """Report a DNS name on a cloud that drops it. Ports show that such a cloud has no domain, or the default one."""
    if "dns_name" not in draft.changed or not isinstance(name := draft.fields.get("dns_name"), str) or not name:
        return
    ports = draft.cloud_view.list(PORTS, project_id=draft.cloud_view.project_id) or []
    domains = {each["fqdn"].partition(".")[2] for port in ports for each in port.get("dns_assignment") or []}
    if domains and domains <= {"", "openstacklocal."} and not any(port.get("dns_name") for port in ports):
        message = "Neutron would drop its DNS name, since this cloud has no DNS domain of its own"
        yield Finding(message, "dns_name", "Leave it out.")


def check_request(draft: Draft) -> Iterator[Finding]:
    """Report what Neutron would refuse of a port's create or update."""
    addresses = []
    if "fixed_ips" in draft.changed:
        have = [
            each["ip_address"] for each in draft.live.get("fixed_ips", []) if not draft.is_deleted(each["subnet_id"])
        ]
        addresses = [each for each in _stated_addresses(draft.fields) if each not in have]
        yield from check_addresses(draft, draft.fields.get("fixed_ips"), "fixed_ips")
        yield from _check_stranded(draft) if draft.action == "update" else ()
    if addresses:
        yield from _reserved_addresses(draft, addresses)
        yield from _taken_addresses(draft, addresses)
    yield from _check_dns_name(draft)
    yield from _check_security(draft)
    yield from _check_policy(draft, addresses)


def check_boot(draft: Draft) -> Iterator[Finding]:
    """Report a NIC whose port has no address when its server is created."""
    port = expected(draft, PORTS, draft.fields["port"]) if draft.action == "create" and draft.is_bundled else {}
    if not port or port.get("fixed_ips") or "extra" in port:
        return
    subnets = subnets_on(draft, port["network"])
    if subnets is None or any(map(is_automatic, subnets)):
        return
    if "fixed_ips" not in port and not subnets:
        yield Finding("a server cannot boot with a port on a network that has no subnet", "port", "Add a subnet.")
    elif "fixed_ips" in port and (reply := draft.cloud_view.read("network", "/extensions")):
        # With this extension Nova can tell that the port is meant to have no address, or is to get one later.
        if all(each["alias"] != "ip_allocation" for each in reply["extensions"]):
            yield Finding("a server cannot boot with a port that has no address", "port", "Give the port an address.")
