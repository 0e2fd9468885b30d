"""The networks, subnets and routers as they will be once a plan has run, for the checks of its steps.

An object is given as its kind's fields with its "id", whether it is the stack's own or not. None always means that the
plan cannot tell, and a check then reports nothing.
"""

from trueup.kinds.collections import NETWORKS, PORTS, ROUTERS, SUBNETS
from trueup.kinds.network.ip_addresses import decode_fixed_ips, dropped_addresses, is_host, is_on, parsed_network
from trueup.kinds.share.server_ports import SHARE_SERVER, is_share_port_removed
from trueup.model.cloud import Collection
from trueup.model.cloud_view import CloudView
from trueup.model.kind import Draft
from trueup.model.values import Json, Unknown, Value, id_of

INTERFACE_OWNERS = ("network:router_interface", "network:ha_router_replicated_interface")
_OCTAVIA_PORTS = ("octavia-lb-vrrp-", "octavia-lb-member-")
"""The names of the ports that Octavia plugs into a balancer's appliances start with these."""


def is_id(value: Value) -> bool:
    """Return whether a reference names one object, which may not exist yet."""
    return isinstance(value, str) or (isinstance(value, Unknown) and bool(value.id_of))


def expected(draft: Draft, collection: Collection, id: Value) -> Json:
    """Return the fields that an object will have, or {} if the plan cannot tell."""
    if own := draft.outlook.of(id):
        return own
    if collection is PORTS and isinstance(id, Unknown) and len(id.sources) == 1:
        return _vip_port(draft, draft.outlook.of(id_of(*id.sources)))
    if (body := draft.cloud_view.get(collection, id)) is None:
        return {}
    network = body.get("network_id") or body.get("floating_network_id")
    addresses = decode_fixed_ips(body.get("fixed_ips"))
    return body | {"network": network, "external": body.get("router:external"), "fixed_ips": addresses}


def _vip_port(draft: Draft, source: Json) -> Json:
    """Return the fields of a port whose id will come from this object, if that is a new load balancer."""
    if source.get("vip_port"):
        return expected(draft, PORTS, source["vip_port"])
    subnet = expected(draft, SUBNETS, source.get("vip_subnet"))
    return {"id": Unknown(), "network": subnet["network"], "fixed_ips": [{"subnet": subnet["id"]}]} if subnet else {}


def label(draft: Draft, noun: str, found: Json) -> str:
    """Return how a message names an object: by its key in the stack, or else by its name or id."""
    return f"{noun} {draft.outlook.key_of(found['id']) or found.get('name') or found['id']}"


def is_automatic(subnet: Json) -> bool:
    """Return whether Neutron gives every port of the network an address on this subnet, made from the port's MAC."""
    return any(subnet.get(mode) in ("slaac", "dhcpv6-stateless") for mode in ("ipv6_address_mode", "ipv6_ra_mode"))


def version_of(subnet: Json) -> Value:
    """Return a subnet's IP version."""
    return subnet.get("ip_version", 6 if ":" in str(subnet.get("cidr")) else 4)


def gateway_of(subnet: Json) -> Value:
    """Return a subnet's gateway address, which is empty if it has none, and Unknown if the plan cannot tell."""
    if "gateway_ip" in subnet:
        return subnet["gateway_ip"] or ""
    block = parsed_network(subnet.get("cidr"))
    if block is None or "extra" in subnet or block.num_addresses < 4:
        return Unknown()
    return str(block[1 if block.version == 4 else 0])


def known_subnets_on(draft: Draft, network: Value) -> list[Json]:
    """Return the subnets that a network will have, with {} for each that the plan cannot read."""
    ids = (draft.cloud_view.get(NETWORKS, network) or {}).get("subnets", [])
    others = [expected(draft, SUBNETS, id) for id in ids if not draft.is_deleted(id) and not draft.outlook.of(id)]
    return [*draft.outlook.having("subnet", "network", network), *others]


def subnets_on(draft: Draft, network: Value) -> list[Json] | None:
    """Return all the subnets that a network will have."""
    if not expected(draft, NETWORKS, network) or not draft.outlook.knows("subnet", "network"):
        return None
    subnets = known_subnets_on(draft, network)
    return subnets if all(subnets) else None


def ports_on(draft: Draft, subnet: Json) -> list[Json]:
    """Return the live ports that have an address on a subnet."""
    ports = draft.cloud_view.list(PORTS, network_id=subnet["network"]) if isinstance(subnet["id"], str) else None
    return [port for port in ports or [] if any(each["subnet_id"] == subnet["id"] for each in port["fixed_ips"])]


def subnets_of(draft: Draft, port: Json) -> list[Json] | None:
    """Return the subnets on which a port may have an address."""
    subnets, entries = subnets_on(draft, port.get("network")), port.get("fixed_ips")
    if subnets is None or not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        return subnets
    return [subnet for subnet in subnets if is_automatic(subnet) or any(_may_be_on(each, subnet) for each in entries)]


def _may_be_on(entry: Json, subnet: Json) -> bool:
    if is_id(entry.get("subnet")):
        return bool(entry["subnet"] == subnet["id"])
    return is_host(entry.get("ip_address"), subnet.get("cidr")) is not False


def is_interface_removed(draft: Draft, port: Json, subnet: str) -> bool:
    """Return whether the plan takes a router's port off this subnet."""
    ends = ((subnet, None), (None, port["id"]))
    return any(draft.is_released(("router_interface", port["device_id"], *each)) for each in ends)


def is_port_removed(draft: Draft, port: Json) -> bool:
    """Return whether a live port goes in this plan, or is one that Neutron removes by itself."""
    owner, device = port["device_owner"], port["device_id"]
    if draft.is_deleted(port["id"]) or draft.is_deleted(device.removeprefix("lb-")):
        return True
    # Nothing tells a member whose these are. A balancer that stays still shows by its VIP port.
    if port["name"].startswith(_OCTAVIA_PORTS) and port.get("project_id") != draft.cloud_view.project_id:
        return True
    if port["name"].startswith("ovn-lb-"):
        return draft.is_deleted(port["name"].removeprefix("ovn-lb-vip-")) or port["name"].startswith("ovn-lb-hm-")
    if draft.recorded(device).get("auto_network") and not draft.outlook.of(device).get("auto_network"):
        return True
    if owner.startswith(INTERFACE_OWNERS):
        return any(is_interface_removed(draft, port, each["subnet_id"]) for each in port["fixed_ips"])
    if owner == SHARE_SERVER:
        return is_share_port_removed(draft, port)
    if owner == "network:router_gateway":
        return draft.is_released(("gateway", device))
    return bool(owner.startswith("network:") and owner != "network:floatingip")


def keeps_address(draft: Draft, port: Json, address: str) -> bool:
    """Return whether a live port still has one of its addresses once the plan has run."""
    if own := draft.outlook.of(port["id"]):
        return address not in dropped_addresses(port["fixed_ips"], own["fixed_ips"])
    is_ours = draft.recorded(port["id"]) and not draft.is_retained(port["id"])  # It leaves, or a later round decides.
    return not is_ours and not is_port_removed(draft, port)


def external_network_of(draft: Draft, router: Value) -> Value:
    """Return the network of a router's gateway, which is empty if it has none, and Unknown if the plan cannot tell."""
    live = draft.cloud_view.get(ROUTERS, router)
    if live and len(live.get("external_gateways") or []) > 1:
        return Unknown()
    for gateway in draft.outlook.having("gateway", "router", router):
        return gateway["network"]
    if not is_id(router) or not draft.outlook.knows("gateway", "router"):
        return Unknown()
    if isinstance(router, Unknown) or draft.is_released(("gateway", router)):
        return Unknown() if "extra" in draft.outlook.of(router) else ""
    return Unknown() if live is None else (live.get("external_gateway_info") or {}).get("network_id", "")


def is_beyond_gateway(cloud_view: CloudView, router: str, address: str) -> bool:
    """Return whether a live router has an interface on no subnet with this address, so only its gateway leads there."""
    ports = cloud_view.list(PORTS, device_id=router)
    legs = (port for port in ports or [] if port["device_owner"].startswith(INTERFACE_OWNERS))
    subnets = [cloud_view.get(SUBNETS, each["subnet_id"]) for port in legs for each in port["fixed_ips"]]
    return ports is not None and all(subnet and not is_on(address, subnet["cidr"]) for subnet in subnets)


def interface_subnets(draft: Draft, interface: Json) -> list[Json] | None:
    """Return the subnets that a router interface of the template may be on."""
    if "subnet" not in interface:
        return subnets_of(draft, expected(draft, PORTS, interface.get("port")))
    return [subnet] if (subnet := expected(draft, SUBNETS, interface["subnet"])) else None


def lasting_interfaces(draft: Draft, **filters: Value) -> list[tuple[str, str]] | None:
    """Return the router and the subnet of each live interface, among the ports with these values, that stays."""
    if any(isinstance(value, Unknown) for value in filters.values()):
        return []
    if (ports := draft.cloud_view.list(PORTS, **filters)) is None:
        return None
    return [
        (port["device_id"], each["subnet_id"])
        for port in ports
        for each in port["fixed_ips"]
        if port["device_owner"].startswith(INTERFACE_OWNERS)
        and not is_interface_removed(draft, port, each["subnet_id"])
    ]


def routers_on(draft: Draft, subnet: Json) -> list[Value] | None:
    """Return the routers that may have an interface on a subnet."""
    outlook, live = draft.outlook, lasting_interfaces(draft, network_id=subnet["network"])
    if live is None or not outlook.knows("router_interface", "subnet"):
        return None
    routers = [router for router, id in live if id == subnet["id"]]
    for interface in (each for id in (subnet["id"], None) for each in outlook.having("router_interface", "subnet", id)):
        subnets = interface_subnets(draft, interface)
        if subnets is None or any(each["id"] == subnet["id"] for each in subnets):
            routers.append(interface["router"])
    return routers
