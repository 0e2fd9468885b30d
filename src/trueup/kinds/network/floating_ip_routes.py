"""Finding the floating IPs that must be unbound for a while, because a plan replaces their path through a router."""

from trueup.kinds.collections import PORTS, ROUTERS
from trueup.kinds.network.topology import is_id
from trueup.model.kind import LinkChanges
from trueup.model.values import Json, Unknown, Value


def _will_have_gateway(router: Value, external_network: str, changes: LinkChanges) -> bool:
    """Return whether the router may have a gateway on this network once the plan has run."""
    if not is_id(router):
        return True
    for gateway in changes.planned["gateway"]:
        if gateway["router"] == router:
            return isinstance(gateway["network"], Unknown) or gateway["network"] == external_network
    if any(fields["router"] == router for fields, _ in changes.leaving["gateway"]):
        return False
    gateway = (changes.cloud_view.get(ROUTERS, router) or {}).get("external_gateway_info") or {}
    return gateway.get("network_id") == external_network


def _is_on_subnet(interface: Json, port: Json, subnet: str, changes: LinkChanges) -> bool:
    """Return whether a planned router interface may be on `subnet`, or has a port on the same network as `port`."""
    if "port" not in interface:
        return interface.get("subnet") == subnet or not is_id(interface.get("subnet"))
    live = changes.cloud_view.get(PORTS, interface["port"]) or {}
    return bool(changes.peer(interface["port"]).get("network", live.get("network_id")) == port["network_id"])


def reroute_reason(floating_ip: Json, changes: LinkChanges) -> str:
    """Return why a floating IP must be unbound for a while, if the plan replaces its path with another. Else "".

    With no other path the answer is "", and the check of the interface or gateway that leaves refuses the plan.
    """
    router = floating_ip.get("router_id")
    interfaces = [live for fields, live in changes.leaving["router_interface"] if fields["router"] == router]
    loses_gateway = any(fields["router"] == router for fields, _ in changes.leaving["gateway"])
    port = changes.cloud_view.get(PORTS, floating_ip["port_id"]) if interfaces or loses_gateway else None
    if port is None:
        return ""
    bound = (each for each in port["fixed_ips"] if each["ip_address"] == floating_ip["fixed_ip_address"])
    subnet = next((each["subnet_id"] for each in bound), "")
    loses_interface = any(each["subnet_id"] == subnet for live in interfaces for each in live["fixed_ips"])
    routers = [
        each["router"] for each in changes.planned["router_interface"] if _is_on_subnet(each, port, subnet, changes)
    ]
    if not loses_interface:
        routers = [router] if loses_gateway else []
    if not any(_will_have_gateway(each, floating_ip["floating_network_id"], changes) for each in routers):
        return ""
    what = "router interface" if loses_interface else "gateway"
    return f"it is unbound while the {what} that it needs is replaced, and keeps its address"
