"""What Neutron would refuse of a subnet's create, update or delete."""

from collections.abc import Iterator
from itertools import pairwise

from trueup.kinds.collections import PORTS
from trueup.kinds.network import default_policy
from trueup.kinds.network.ip_addresses import Block, is_host, parsed_address, parsed_network
from trueup.kinds.network.port_checks import maps_in
from trueup.kinds.network.subnetpool import check_allocation
from trueup.kinds.network.topology import (
    INTERFACE_OWNERS,
    gateway_of,
    is_automatic,
    is_id,
    is_port_removed,
    known_subnets_on,
    label,
)
from trueup.model.kind import Draft, Finding
from trueup.model.values import Json, Unknown, is_known

_MODES = ("ipv6_address_mode", "ipv6_ra_mode")


def validate(fields: Json) -> Iterator[Finding]:
    """Report the faults that a subnet's own fields show."""
    if not fields.keys() & {"cidr", "subnetpool", "extra"}:
        yield Finding("a subnet needs a CIDR or a subnet pool")
    listed = fields.get("dns_nameservers")
    servers = [each for each in listed if is_known(each)] if isinstance(listed, list) else []
    for index, server in enumerate(servers):
        if parsed_address(server) is None:
            yield Finding(f"the name server {server!r} is not an IP address", "dns_nameservers")
        elif server in servers[:index]:
            yield Finding(f"the name server {server} is listed twice", "dns_nameservers")
    if (block := parsed_network(fields.get("cidr"))) and int(block.network_address):  # Prefix delegation has ::/64.
        yield from _version_faults(fields, block, servers)
        yield from _pool_faults(fields, block)
        yield from _mode_faults(fields, block)


def _version_faults(fields: Json, block: Block, servers: list[str]) -> Iterator[Finding]:
    if fields.get("ip_version") in (4, 6) and fields["ip_version"] != block.version:
        yield Finding(f"{block} is not an IPv{fields['ip_version']} network", "cidr", "Make ip_version agree with it.")
    routes = [value for route in maps_in(fields.get("host_routes")) for value in route.values()]
    stated: Json = {"gateway_ip": [fields.get("gateway_ip")], "dns_nameservers": servers, "host_routes": routes}
    for field, values in stated.items():
        for value in values:
            if (other := parsed_network(value)) and other.version != block.version:
                yield Finding(f"{value} is not IPv{block.version}, as the subnet is", field)
    gateway = parsed_address(fields.get("gateway_ip"))
    if gateway and gateway in block and not is_host(str(gateway), str(block)):
        yield Finding(f"the gateway {gateway} is not a host address of {block}", "gateway_ip")


def _pools(fields: Json) -> list[tuple[int, int, str]]:
    """Return the known allocation pools, in order: each one's first and last address as numbers, and its name."""
    ends = [
        [parsed_address(pool.get(end)) for end in ("start", "end")] for pool in maps_in(fields.get("allocation_pools"))
    ]
    return sorted((int(start), int(end), f"{start} to {end}") for start, end in ends if start and end)


def _host_range(block: Block) -> tuple[int, int]:
    """Return the first and the last address that a pool may have, as numbers."""
    margin = block.version == 4 and block.prefixlen <= 30
    return int(block[0]) + (margin or block.version == 6), int(block[-1]) - margin


def _pool_faults(fields: Json, block: Block) -> Iterator[Finding]:
    pools, (first, last) = _pools(fields), _host_range(block)
    for start, end, name in pools:
        if start > end:
            yield Finding(f"the pool {name} ends before it starts", "allocation_pools")
        elif start < first or end > last:
            yield Finding(f"the pool {name} reaches beyond the host addresses of {block}", "allocation_pools")
    for one, other in pairwise(pools):
        if one[1] >= other[0]:
            yield Finding(f"the pools {one[2]} and {other[2]} overlap", "allocation_pools")


def _mode_faults(fields: Json, block: Block) -> Iterator[Finding]:
    modes = [name for name in _MODES if isinstance(fields.get(name), str)]
    if modes and block.version == 4:
        yield Finding(f"an IPv4 subnet has no {modes[0]}", modes[0])
    elif modes and fields.get("enable_dhcp") is False:
        yield Finding(f"{modes[0]} needs DHCP", modes[0])
    elif len({fields[name] for name in modes}) > 1:
        yield Finding("ipv6_ra_mode and ipv6_address_mode must be equal", modes[1])
    elif is_automatic(fields) and block.prefixlen != 64:
        yield Finding(f"{fields[modes[0]]} needs a /64", "cidr")


def _check_room(draft: Draft, subnet: Json, block: Block) -> Iterator[Finding]:
    """Report a new subnet whose pools are too small for the ports that are to have an address on it."""
    if is_automatic(subnet) or "extra" in subnet or not is_known(subnet.get("allocation_pools")):
        return
    ports = draft.outlook.having("port", "network", subnet["network"])
    entries = [each for port in ports for each in maps_in(port.get("fixed_ips")) if each.get("subnet") == subnet["id"]]
    needed = sum("ip_address" not in each for each in entries)
    stated = {parsed_address(each) for each in (gateway_of(subnet), *(entry.get("ip_address") for entry in entries))}
    pools = [pool[:2] for pool in _pools(subnet)] or [_host_range(block)]
    free = sum(end - start + 1 - sum(start <= int(each) <= end for each in stated if each) for start, end in pools)
    message, hint = f"its ports need {needed} of its addresses, and its pools have {free} free", "Make it larger."
    if needed > max(free, 0):
        yield Finding(message, "cidr", hint)
    elif needed and needed == free and subnet.get("enable_dhcp", True) is True:
        yield Finding(f"{message}, of which most clouds take one for DHCP", "cidr", hint, "warning")


def _check_create(draft: Draft) -> Iterator[Finding]:
    fields, block = draft.fields, parsed_network(draft.fields.get("cidr"))
    if "subnetpool" in fields:
        yield from check_allocation(draft)
    if network := default_policy.foreign_network(draft, fields["network"]):
        yield from default_policy.for_owner(draft, network, [("network", "add a subnet to it")])
    if block is None:
        return
    if not block.prefixlen:
        yield Finding(f"{block} has a prefix length of 0, which no subnet can have", "cidr")
    elif fields.get("enable_dhcp", True) is True and "extra" not in fields:
        if block.num_addresses < 4:
            yield Finding(f"{block} is too small for DHCP", "cidr", "Make it larger, or turn DHCP off.")
        elif block.is_multicast or block.is_loopback or str(block.network_address) == "0.0.0.0":
            yield Finding(f"DHCP cannot serve the reserved addresses of {block}", "cidr")
    if not int(block.network_address):
        return
    subnets = known_subnets_on(draft, fields["network"]) if is_id(fields["network"]) else []
    for other in subnets:
        if isinstance(other.get("id"), Unknown) and other.get("cidr") == fields["cidr"]:
            yield from _check_room(draft, other, block)
        # Two of the template's subnets with the same range are reported as two holders of it.
        if (theirs := parsed_network(other.get("cidr"))) and block.overlaps(theirs):
            if block != theirs or not draft.outlook.of(other["id"]):
                yield Finding(f"{block} overlaps {theirs}, of {label(draft, 'subnet', other)}", "cidr")


def _check_gateway(draft: Draft) -> Iterator[Finding]:
    """Report a gateway inside one of the stated pools. The gateway may be the one that Neutron chooses."""
    gateway = parsed_address(gateway_of(draft.live | draft.fields))
    for start, end, name in _pools(draft.fields):
        if gateway and start <= int(gateway) <= end:
            hint = "Leave that address out of the pool, or choose another gateway."
            yield Finding(f"the pool {name} contains the gateway, {gateway}", "allocation_pools", hint)


def _check_delete(draft: Draft) -> Iterator[Finding]:
    """Report the ports that keep an address on the subnet. Neutron takes back those that it made from MACs."""
    id = draft.live["id"]
    for port in draft.cloud_view.list(PORTS, network_id=draft.live["network_id"]) or []:
        if all(entry["subnet_id"] != id for entry in port["fixed_ips"]) or is_port_removed(draft, port):
            continue
        own = draft.outlook.of(port["id"])
        moves = own and all(entry.get("subnet") != id for entry in maps_in(own["fixed_ips"]))
        if port["device_owner"].startswith(INTERFACE_OWNERS):
            if draft.outlook.is_whole:
                hint = f"Remove it first: `openstack router remove subnet {port['device_id']} {id}`."
                yield Finding(f"router {port['device_id']} has an interface on it", hint=hint)
        elif not moves and not is_automatic(draft.live):
            hint = "Give its network another subnet." if own else "Give the port an address on another subnet."
            if draft.recorded(port["device_id"]).get("auto_network"):
                hint = "Nova chose that port. State its server's network, and the server gets a port that follows."
            yield Finding(f"port {port['name'] or port['id']} has an address on it", hint=hint)
        elif not moves and port["device_owner"].startswith("compute:"):
            yield Finding("servers lose the addresses that it gave them", severity="warning", code="interruption")


def check(draft: Draft) -> Iterator[Finding]:
    """Report what Neutron would refuse of a subnet's step."""
    if draft.action == "create":
        yield from _check_create(draft)
    if draft.action == "delete":
        yield from _check_delete(draft)
    elif draft.changed & {"gateway_ip", "allocation_pools"}:
        yield from _check_gateway(draft)
