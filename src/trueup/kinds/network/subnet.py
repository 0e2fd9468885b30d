"""The `subnet` kind."""

import ipaddress
from collections.abc import Iterator

from trueup.kinds.collections import NETWORKS, SUBNETS
from trueup.kinds.common import NAME, flag, reference
from trueup.kinds.network import subnet_checks
from trueup.kinds.network.ip_addresses import same_address, same_entries, same_network
from trueup.kinds.network.neutron import IP_VERSION, STANDARD_FIELDS
from trueup.kinds.network.topology import version_of
from trueup.kinds.rest import rest_kind
from trueup.kinds.share.server_ports import delete_subnet
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import CIDR, IP_ADDRESS, REFERENCE, choice, integer, list_of, map_of
from trueup.model.fields import Field
from trueup.model.kind import Job, OrderKey
from trueup.model.objects import Change
from trueup.model.values import Json, Unknown, Value

HOST_ROUTE = map_of("destination", "nexthop", destination=CIDR, nexthop=IP_ADDRESS)
_POOL = map_of("start", "end", start=IP_ADDRESS, end=IP_ADDRESS)
_IPV6_MODE = Field(Change.REPLACE, type=choice("dhcpv6-stateful", "dhcpv6-stateless", "slaac"))


def _default_gateway(live: Json) -> str:
    network = ipaddress.ip_network(live["cidr"])
    return str(network[1 if network.version == 4 else 0])


def _is_address(value: Value) -> bool:
    return isinstance(value, str) and bool(value) and not IP_ADDRESS.fault(value)


def _without_gateway(pools: list[Json], gateway: Value) -> list[Json]:
    """Return the pools, with the one that contains the gateway split around it."""
    number, result = int(ipaddress.ip_address(gateway)) if _is_address(gateway) else -1, []
    for pool in pools:
        address = type(ipaddress.ip_address(pool["start"]))
        first, last = int(address(pool["start"])), int(address(pool["end"]))
        ranges = [(first, number - 1), (number + 1, last)] if first <= number <= last else [(first, last)]
        result += [{"start": str(address(start)), "end": str(address(end))} for start, end in ranges if start <= end]
    return result


def _default_pools(live: Json) -> list[Json]:
    """Return the allocation pools that Neutron would choose: every host address but the gateway's."""
    network = ipaddress.ip_network(live["cidr"])
    hosts = {"start": str(network[1]), "end": str(network[-2 if network.version == 4 else -1])}
    return _without_gateway([hosts], live.get("gateway_ip"))


async def _make_room_for_gateway(job: Job, live: Json, values: Json) -> Json:
    """Return an update's values, with a new gateway taken out of the pools. Neutron refuses one inside them."""
    pools = _without_gateway(live["allocation_pools"], values.get("gateway_ip"))
    return values if same_entries(pools, live["allocation_pools"]) else {"allocation_pools": pools} | values


def _has_prefix_length(length: Value, live: Json, cloud_view: CloudView) -> bool:
    return bool(live["cidr"].endswith(f"/{length}"))


def _encode(body: Json) -> Json:
    if "network_id" in body:
        body["ip_version"] = version_of(body)
    return body | {"gateway_ip": None} if body.get("gateway_ip") == "" else body


async def _add_to_cached_network(job: Job) -> None:
    """Add the subnet to its network's cached body, since later steps may read the network's list of subnets."""
    network = job.cached(NETWORKS, job.fields["network"])
    if network and job.id not in network["subnets"]:
        job.cache(NETWORKS, network | {"subnets": [*network["subnets"], job.id]})


def _holds(fields: Json) -> Iterator[OrderKey]:
    if isinstance(fields.get("cidr"), str) and not CIDR.fault(fields["cidr"]):
        yield ("range", fields["network"], str(ipaddress.ip_network(fields["cidr"], strict=False)))


def _clashes(new: Json, old: Json) -> bool:
    """Return whether two subnets conflict. On a network, ranges cannot overlap, and each IP version has one pool or
    none. A range that is not known yet may overlap.
    """
    ranges = [ipaddress.ip_network(str(key[2])) for fields in (new, old) for key in _holds(fields)]
    is_other_pool = new.get("subnetpool") != old.get("subnetpool") and version_of(new) == version_of(old)
    may_overlap = isinstance(new.get("cidr"), Unknown) or (len(ranges) == 2 and ranges[0].overlaps(ranges[1]))
    return new["network"] == old["network"] and (is_other_pool or may_overlap)


SUBNET = rest_kind(
    SUBNETS,
    {
        "network": reference("network", Change.REPLACE, required=True),
        "name": NAME,
        "cidr": Field(Change.REPLACE, same=same_network, type=CIDR),
        "ip_version": Field(Change.REPLACE, type=IP_VERSION),
        "gateway_ip": Field(default=_default_gateway, same=same_address, type=IP_ADDRESS),  # "" is no gateway
        "enable_dhcp": flag(True),
        "dns_nameservers": Field(default=[], type=list_of()),
        "allocation_pools": Field(default=_default_pools, type=list_of(_POOL), same=same_entries),
        "host_routes": Field(default=[], type=list_of(HOST_ROUTE), same=same_entries, shared="always"),
        "ipv6_address_mode": _IPV6_MODE,
        "ipv6_ra_mode": _IPV6_MODE,
        "subnetpool": reference("subnetpool", Change.REPLACE),
        "prefixlen": Field(Change.REPLACE, type=integer(0), readable=False, is_met=_has_prefix_length),
        "segment": Field(type=REFERENCE, wire="segment_id", readable=False),
        **STANDARD_FIELDS,
    },
    marked_in="description",
    encode=_encode,
    prepare=_make_room_for_gateway,
    settle=_add_to_cached_network,
    delete=delete_subnet,
    holds=_holds,
    clashes=_clashes,
    validate=subnet_checks.validate,
    check=subnet_checks.check,
    attracts=lambda fields: [("whichever subnet on", fields["network"])],
    provides=lambda id, fields, peer: [("subnet on", fields["network"]), ("any subnet",)],
)
