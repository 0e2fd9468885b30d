"""The cidr functions, which compute IP addresses and prefixes."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network

from trueup.languages import budget
from trueup.languages.terraform.hcl.errors import EvaluationError
from trueup.languages.terraform.hcl.functions.registry import function, require_integer, strings
from trueup.languages.terraform.hcl.numbers import Number
from trueup.languages.terraform.hcl.types import NUMBER, STRING
from trueup.languages.terraform.hcl.values import ListValue

Network = IPv4Network | IPv6Network


def _network(prefix: str, is_address_allowed: bool = False) -> Network:
    """Parse a CIDR prefix. Host bits are ignored, and leading zeros do not make an octet octal."""
    budget.spend(15)
    well_formed = re.fullmatch(r"[0-9a-fA-F:.]+(/[0-9]+)" + "?" * is_address_allowed, prefix)
    try:
        return ip_network(re.sub(r"\b0+(?=[0-9])", "", prefix) if well_formed else "", strict=False)
    except ValueError:
        raise EvaluationError(f"{prefix!r} is not an address prefix", hint='Write it like "10.0.0.0/24".') from None


def _subnet_size(network: Network, new_bits: Number, fewest: int) -> int:
    """Return the number of addresses in a subnet whose prefix is `new_bits` longer, which must be `fewest` or more."""
    spare = network.max_prefixlen - network.prefixlen
    if not fewest <= require_integer(new_bits, "the number of new bits") <= spare:
        raise EvaluationError(f"{network} cannot be extended by {new_bits} bits")
    return 1 << (spare - int(new_bits))


@function("cidrhost", STRING, NUMBER, checks={0: _network})
def _cidrhost(prefix: str, number: Number) -> str:
    network = _network(prefix)
    if not -network.num_addresses <= require_integer(number, "the host number") < network.num_addresses:
        raise EvaluationError(f"{network} has no host number {number}")
    return str(network[int(number)])


@function("cidrnetmask", STRING)
def _cidrnetmask(prefix: str) -> str:
    network = _network(prefix)
    if network.version == 6:
        raise EvaluationError("an IPv6 prefix has no netmask")
    return str(network.netmask)


@function("cidrsubnet", STRING, NUMBER, NUMBER, checks={0: _network})
def _cidrsubnet(prefix: str, new_bits: Number, number: Number) -> str:
    network = _network(prefix)
    offset = _subnet_size(network, new_bits, 0) * require_integer(number, "the subnet number")
    if not 0 <= offset < network.num_addresses:
        raise EvaluationError(f"{new_bits} new bits leave no room for subnet number {number}")
    return f"{network[offset]}/{network.prefixlen + new_bits}"


@function("cidrsubnets", STRING, rest=NUMBER, checks={0: _network})
def _cidrsubnets(prefix: str, *all_new_bits: Number) -> ListValue:
    network, offset = _network(prefix), 0
    subnets: list[str] = []
    for new_bits in all_new_bits:
        size = _subnet_size(network, new_bits, 1)
        offset += -offset % size
        if offset >= network.num_addresses:
            raise EvaluationError(f"{network} has no room left for subnet {len(subnets) + 1}")
        subnets.append(f"{network[offset]}/{network.prefixlen + new_bits}")
        offset += size
    return strings(subnets)


@function("cidrcontains", STRING, STRING, checks={0: _network})
def _cidrcontains(prefix: str, address_or_prefix: str) -> bool:
    outer, inner = _network(prefix), _network(address_or_prefix, is_address_allowed=True)
    if outer.version != inner.version:
        raise EvaluationError("one argument is IPv4 and the other IPv6")
    return inner[0] in outer and inner[-1] in outer
