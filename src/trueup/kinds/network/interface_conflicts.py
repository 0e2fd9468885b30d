"""What a router interface cannot exist beside: a new gateway or address under it, or another one on the same range."""

from collections.abc import Iterator

from trueup.kinds.collections import PORTS, SUBNETS
from trueup.kinds.network.ip_addresses import canonical_address, dropped_addresses, parsed_network, same_address
from trueup.kinds.network.topology import expected, gateway_of, interface_subnets
from trueup.model.cloud_view import CloudView
from trueup.model.kind import Draft, OrderKey
from trueup.model.records import Record
from trueup.model.values import Json


def subnet_of(port: Json) -> Json:
    """Return the subnet of an interface, even one that was added by its port. IPv4 comes first."""
    addresses = sorted(port["fixed_ips"], key=lambda each: ":" in each["ip_address"])
    return {"subnet": addresses[0]["subnet_id"] if addresses else None}


def outlasts(port: Json, new_values: Json, base: Json, record: Record, cloud_view: CloudView) -> bool:
    """Return whether an interface can stay while its subnet's gateway, or its port's addresses, change."""
    addresses = [each["ip_address"] for each in port["fixed_ips"]]
    if "gateway_ip" in new_values:
        return not any(same_address(base["gateway_ip"], each) for each in addresses)
    fixed = [each for each in addresses if "." in each] or addresses
    return set(fixed).isdisjoint(dropped_addresses(port["fixed_ips"], new_values["fixed_ips"]))


def occupies(port: Json) -> Iterator[OrderKey]:
    """Return the addresses that an interface has, and its router's place on their subnets."""
    for each in port["fixed_ips"]:
        yield ("address", port["network_id"], canonical_address(each["ip_address"]))
        yield ("router on", each["subnet_id"], port["device_id"])


def awaits(draft: Draft) -> Iterator[OrderKey]:
    """Return what a new interface needs free: the gateway address, and any range of its router that may overlap."""
    router, subnets = draft.fields["router"], interface_subnets(draft, draft.fields)
    for subnet in subnets if subnets and "subnet" in draft.fields else ():
        yield ("address", subnet["network"], canonical_address(gateway_of(subnet)))
    blocks = [parsed_network(subnet.get("cidr")) for subnet in subnets or [{}]]
    for port in draft.cloud_view.list(PORTS, device_id=router) or []:
        for id in (each["subnet_id"] for each in port["fixed_ips"]):
            theirs = parsed_network(expected(draft, SUBNETS, id).get("cidr"))
            if any(not block or not theirs or block.overlaps(theirs) for block in blocks):
                yield ("router on", id, router)
