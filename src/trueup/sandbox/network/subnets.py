"""Neutron's subnets, and the allocation of their addresses."""

from ipaddress import ip_address, ip_network
from itertools import chain, pairwise
from typing import Any

from .. import schema
from ..cloud_state import CloudState
from ..errors import Refusal
from ..routes import Call
from ..table import Row
from .pools import allocate_prefix, check_affinity
from .resources import (
    NAMED,
    REQUIRED,
    ROUTES,
    Attribute,
    Resource,
    address,
    bad_request,
    cidr,
    find,
    find_own,
    fixed,
    ip_version,
    many,
    revise,
    serve,
)

INTERFACE = "network:router_interface"
IPV6_MODE = fixed(schema.one_of("dhcpv6-stateful", "dhcpv6-stateless", "slaac"), None)


def _ip_text(subnet: Row, number: int) -> str:
    return str(type(ip_network(subnet["cidr"]).network_address)(number))


def _ranges(subnet: Row) -> list[range]:
    return [
        range(int(ip_address(pool["start"])), int(ip_address(pool["end"])) + 1) for pool in subnet["allocation_pools"]
    ]


def _hosts(subnet: Row) -> range:
    network = ip_network(subnet["cidr"])
    return range(int(network.network_address) + 1, int(network.broadcast_address) + (network.version == 6))


def has_ip(subnet: Row, ip: str) -> bool:
    """Return whether `ip` is a host address in the subnet's CIDR."""
    return ip_address(ip).version == subnet["ip_version"] and int(ip_address(ip)) in _hosts(subnet)


def port_at(cloud: CloudState, subnet: Row, ip: str) -> Row | None:
    """Return the port that has this address in the subnet, if any."""
    return cloud.ports.first("_addresses", f"{subnet['id']} {ip}")


def is_automatic(subnet: Row) -> bool:
    """Return whether every port of the network but a router's gets an address here that is made from its MAC."""
    return not {"slaac", "dhcpv6-stateless"}.isdisjoint((subnet["ipv6_address_mode"], subnet["ipv6_ra_mode"]))


def mac_address_on(subnet: Row, port: Row) -> str:
    """Return the port's EUI-64 address on the subnet."""
    mac = bytes.fromhex(port["mac_address"].replace(":", ""))
    return str(ip_network(subnet["cidr"])[int.from_bytes(bytes([mac[0] ^ 2, *mac[1:3], 0xFF, 0xFE, *mac[3:]]))])


def set_addresses(cloud: CloudState, port: Row, fixed_ips: list[Row]) -> None:
    """Store a port's fixed IPs, and the keys by which it is found."""
    cloud.ports.update(
        port,
        fixed_ips=sorted(fixed_ips, key=lambda each: each["ip_address"]),  # As text, like Neutron.
        _addresses=[f"{each['subnet_id']} {each['ip_address']}" for each in fixed_ips],
        _subnets=[each["subnet_id"] for each in fixed_ips],
        _ips=[each["ip_address"] for each in fixed_ips],
    )


def add_automatic_address(cloud: CloudState, subnet: Row, port: Row) -> None:
    """Give the port its address on a subnet that makes them from MACs, unless it has one or is a router's."""
    if is_automatic(subnet) and subnet["id"] not in port["_subnets"] and port["device_owner"] != INTERFACE:
        added = {"subnet_id": subnet["id"], "ip_address": mac_address_on(subnet, port)}
        set_addresses(cloud, port, [*port["fixed_ips"], added])


def free_address(cloud: CloudState, subnet: Row) -> str | None:
    """Return the next free address, or None. The search resumes after the last one, so reuse is not immediate."""
    pools, last = _ranges(subnet), subnet.get("_last", 0)
    onward = (range(max(pool.start, last + 1), pool.stop) for pool in pools)
    for number in chain(*onward, *pools):
        if not port_at(cloud, subnet, ip := _ip_text(subnet, number)):
            cloud.subnets.update(subnet, _last=number)
            return ip
    return None


def _created(call: Call, subnet: Row) -> None:
    cloud = call.cloud
    network = find_own(call, "network", subnet["network_id"], "create_subnet_on")
    is_allocated = "cidr" not in subnet
    if subnet["subnetpool_id"]:
        pool = find(call, "subnetpool", subnet["subnetpool_id"])
        cloud.subnets.update(subnet, cidr=allocate_prefix(cloud, pool, subnet.get("cidr"), subnet["_prefixlen"]))
    elif is_allocated:
        raise Refusal(
            400, "Bad subnets request: a subnetpool must be specified in the absence of a cidr.", "BadRequest"
        )
    check_affinity(cloud, subnet)
    block, hosts = ip_network(subnet["cidr"]), _hosts(subnet)
    if block.version != subnet["ip_version"]:
        raise bad_request(f"cidr '{block}' does not match the ip_version '{subnet['ip_version']}'")
    if block.version == 4 and (subnet["ipv6_ra_mode"] or subnet["ipv6_address_mode"]):
        raise bad_request("ipv6_ra_mode and ipv6_address_mode are not valid when ip_version is 4")
    if not block.prefixlen:
        raise bad_request("0 is not allowed as CIDR prefix length")
    if subnet["enable_dhcp"] and (block.is_multicast or block.is_loopback or str(block[0]) == "0.0.0.0"):
        raise bad_request(f"{block} is not supported if enable_dhcp is True")
    if subnet["enable_dhcp"] and block.num_addresses < 4:
        raise bad_request("Subnet has a prefix length that is incompatible with DHCP service enabled")
    for other in cloud.subnets.having("network_id", network["id"]):
        if other is not subnet and other["ip_version"] == block.version and block.overlaps(ip_network(other["cidr"])):
            raise bad_request(
                f"Requested subnet with cidr: {block} for network: {network['id']} overlaps with another subnet"
            )
    starts_at_zero = (block.version == 6 and not is_allocated) or not hosts
    gateway = subnet.get("gateway_ip", _ip_text(subnet, hosts.start - starts_at_zero))
    spans = [hosts]
    if gateway and has_ip(subnet, gateway):
        spans = [range(hosts.start, int(ip_address(gateway))), range(int(ip_address(gateway)) + 1, hosts.stop)]
    pools = [{"start": _ip_text(subnet, span.start), "end": _ip_text(subnet, span.stop - 1)} for span in spans if span]
    cloud.subnets.update(
        subnet,
        gateway_ip=gateway,
        allocation_pools=subnet.get("allocation_pools", pools),
        _public=network["_public"],
        _seen_by=network.get("_seen_by", []),
        _placed=True,
        **{"router:external": network["router:external"]},
    )
    _check_pools(subnet)
    if is_automatic(subnet) and block.prefixlen != 64:
        raise bad_request(f"Invalid CIDR {block} for IPv6 address mode, which requires the prefix to be /64")
    for port in cloud.ports.where("network_id", network["id"]) if is_automatic(subnet) else ():
        add_automatic_address(cloud, subnet, port)
    revise(cloud, cloud.networks, network)


def _check_pools(subnet: Row) -> None:
    gateway = subnet["gateway_ip"]
    if gateway and ip_address(gateway).version != subnet["ip_version"]:
        raise bad_request(f"gateway_ip '{gateway}' does not match the ip_version '{subnet['ip_version']}'")
    for pool, span in zip(subnet["allocation_pools"], _ranges(subnet), strict=True):
        label = f"{pool['start']}-{pool['end']}"
        if not span:
            raise Refusal(400, f"The allocation pool {label} is not valid.", "InvalidAllocationPool")
        if not has_ip(subnet, pool["start"]) or not has_ip(subnet, pool["end"]):
            raise Refusal(
                400,
                f"The allocation pool {label} spans beyond the subnet cidr {subnet['cidr']}.",
                "OutOfBoundsAllocationPool",
            )
        if gateway and int(ip_address(gateway)) in span:
            raise Refusal(
                409,
                f"Gateway ip {gateway} conflicts with allocation pool {label}.",
                "GatewayConflictWithAllocationPools",
            )
    if any(
        first.stop > second.start for first, second in pairwise(sorted(_ranges(subnet), key=lambda span: span.start))
    ):
        raise Refusal(
            409, f"Found overlapping allocation pools for subnet {subnet['cidr']}.", "OverlappingAllocationPools"
        )


def _updated(call: Call, subnet: Row, before: Row) -> None:
    old = before["gateway_ip"]
    if old and old != subnet["gateway_ip"] and (port := port_at(call.cloud, subnet, old)) and port["_router"]:
        raise Refusal(
            409, f"Current gateway ip {old} already in use by port {port['id']}. Unable to update.", "GatewayIpInUse"
        )
    _check_pools(subnet)


def _deleting(call: Call, subnet: Row) -> None:
    for port in call.cloud.ports.where("_subnets", subnet["id"]) if is_automatic(subnet) else ():
        if port["device_owner"] != INTERFACE:
            set_addresses(call.cloud, port, [each for each in port["fixed_ips"] if each["subnet_id"] != subnet["id"]])
    if call.cloud.ports.first("_subnets", subnet["id"]):
        raise Refusal(
            409,
            f"Unable to complete operation on subnet {subnet['id']}: One or more ports have an IP allocation "
            f"from this subnet.",
            "SubnetInUse",
        )
    revise(call.cloud, call.cloud.networks, call.cloud.networks[subnet["network_id"]])


def _name_server(value: Any) -> str:
    """Check an address, and return it as it was spelt."""
    address(value)
    return str(value)


SUBNETS = Resource(
    "subnet",
    {
        **NAMED,
        "network_id": fixed(schema.uuid, REQUIRED),
        "ip_version": fixed(ip_version, REQUIRED),
        "cidr": fixed(cidr),
        "subnetpool_id": fixed(schema.nullable(schema.uuid), None),
        "prefixlen": fixed(schema.integer(0, 128)),
        "gateway_ip": Attribute(schema.nullable(address)),
        "allocation_pools": Attribute(many(schema.record({"start": address, "end": address}, ["start", "end"]))),
        "enable_dhcp": Attribute(schema.boolean, True),
        "dns_nameservers": Attribute(many(_name_server), []),
        "host_routes": Attribute(ROUTES, []),
        "service_types": Attribute(many(schema.text), []),
        "ipv6_ra_mode": IPV6_MODE,
        "ipv6_address_mode": IPV6_MODE,
    },
    created=_created,
    updated=_updated,
    deleting=_deleting,
    input_only=("prefixlen",),
    initial={"revision_number": 0, "router:external": False},
)
serve(SUBNETS)
