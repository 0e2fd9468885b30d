"""The `router` kind, and the kinds of its links: `gateway`, `router_interface` and `route`."""

from collections.abc import Callable, Iterator
from functools import partial

from trueup.kinds.collections import FLOATING_IPS, PORTS, ROUTERS, SUBNETS
from trueup.kinds.common import NAME, current, flag, stated, unless_gone
from trueup.kinds.network import forwarding_conflicts, interface_conflicts, routing_checks
from trueup.kinds.network.ip_addresses import (
    FIXED_IPS,
    canonical_address,
    canonical_network,
    decode_fixed_ips,
    dropped_addresses,
    encode_fixed_ips,
    is_on,
    same_fixed_ips,
)
from trueup.kinds.network.neutron import STANDARD_FIELDS, ZONE_HINTS
from trueup.kinds.network.topology import INTERFACE_OWNERS, is_beyond_gateway
from trueup.kinds.rest import put, rest_kind
from trueup.model.cloud import CloudError
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import BOOLEAN, CIDR, IP_ADDRESS
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link, LinkChanges, OrderKey, Peer
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json, Unknown, Value

ANY_NETWORK = "*"
"""In a "path from" order key: every interface provides it, for a binding whose network the plan cannot tell."""
OTHER_NETWORK = "?"
"""In a "path from" order key: every binding requires it, for an interface whose network the plan cannot tell."""
_ROUTER = Field(Change.REPLACE, refers="router", required=True)


def _route_identity(fields: Json) -> OrderKey:
    return (fields["router"], canonical_network(fields["destination"]), canonical_address(fields["nexthop"]))


def _routes(live: Json, record: Record) -> Iterator[tuple[OrderKey, str]]:
    for route in live.get("routes") or []:
        yield _route_identity(route | {"router": live["id"]}), f"a route to {route['destination']}"


def _router_lock(fields: Json, live: Json) -> Value:
    return fields["router"]


def _mode(name: str, extension: str) -> Field:
    """Return the field for `distributed` or `ha`, which only operators see. A hidden value counts as off."""
    return Field(
        Change.REPLACE,
        type=BOOLEAN,
        extension=extension,
        readable=False,
        is_met=lambda on, live, view: on == bool(live.get(name)),
    )


ROUTER = rest_kind(
    ROUTERS,
    {
        "name": NAME,
        "admin_state_up": flag(True),
        "distributed": _mode("distributed", "dvr"),
        "ha": _mode("ha", "l3-ha"),
        "availability_zone_hints": ZONE_HINTS,
        **STANDARD_FIELDS,
    },
    marked_in="description",
    additions=_routes,
    check=routing_checks.check_router,
    lock=lambda fields, live: live.get("id"),
)


def _extract_gateway(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    gateway = (cloud_view.get(ROUTERS, fields["router"]) or {}).get("external_gateway_info")
    return gateway | {"id": fields["router"]} if gateway else None


async def _set_gateway(job: Job) -> str:
    fields = job.fields
    addresses = encode_fixed_ips(fields["fixed_ips"]) if fields.get("fixed_ips") else None
    # Only an operator may state SNAT, so its default goes unsaid.
    was_off = job.record.intent == "update" and "enable_snat" in job.changed
    snat = False if fields.get("enable_snat") is False else was_off or None
    gateway = stated(network_id=fields["network"], enable_snat=snat, external_fixed_ips=addresses)
    router = await put(job, ROUTERS, {"id": fields["router"]}, {"external_gateway_info": gateway})
    if fields.get("enable_snat") and router["external_gateway_info"].get("enable_snat") is False:
        # This cloud's default is off.
        await put(job, ROUTERS, {"id": router["id"]}, {"external_gateway_info": gateway | {"enable_snat": True}})
    return str(fields["router"])


async def _clear_gateway(job: Job) -> None:
    with unless_gone():
        await put(job, ROUTERS, {"id": job.fields["router"]}, {"external_gateway_info": {}})


def _floating_ips_in_the_way(draft: Draft, cidr: str = "") -> Iterator[Finding]:
    """Report the floating IPs that stay bound or forward through the router; with `cidr`, only to an address in it."""

    def is_behind(forwarding: Json) -> bool:
        return not cidr or is_on(forwarding["internal_ip_address"], cidr)

    for ip in draft.cloud_view.list(FLOATING_IPS, router_id=draft.fields["router"]) or []:
        yield from forwarding_conflicts.in_the_way(draft, ip, "which needs it", is_behind)
        goes = draft.is_released(("binding", ip["id"])) or draft.is_deleted(ip["id"]) or draft.is_deleted(ip["port_id"])
        if ip["port_id"] and not goes and (not cidr or is_on(ip["fixed_ip_address"], cidr)):
            address = ip["floating_ip_address"]
            hint = (
                "Give its subnet another path to the external network, or unbind it, which keeps the address: take its "
                f"association out of the template, or run `openstack floating ip unset --port {address}` "
                "if the template has none."
            )
            yield Finding(f"floating IP {address} needs it", hint=hint)


def _routes_in_the_way(draft: Draft, is_cut_off: Callable[[str], bool]) -> Iterator[Finding]:
    """Report the router's routes that stay, and whose next hop the step cuts off."""
    router = draft.fields["router"]
    for route in (draft.cloud_view.get(ROUTERS, router) or {}).get("routes") or []:
        goes = draft.is_released(("route", *_route_identity(route | {"router": router})))
        if not goes and is_cut_off(route["nexthop"]):
            yield Finding(f"the route to {route['destination']} needs it", hint="Remove the route first.")


def _check_gateway(draft: Draft) -> Iterator[Finding]:
    """Report the floating IPs that keep a gateway from being removed, or moved to another network.

    A network that is not known yet may turn out the same. If it does not, Neutron refuses, and nothing is lost.
    """
    network = draft.fields["network"]
    is_other_network = "network" in draft.changed and (not isinstance(network, Unknown) or network.id_of)
    if draft.action == "delete" or (draft.action == "update" and is_other_network):
        yield from _floating_ips_in_the_way(draft)
        yield from _routes_in_the_way(draft, partial(is_beyond_gateway, draft.cloud_view, draft.fields["router"]))
    yield from routing_checks.check_gateway_request(draft)


def _released_by_gateway(live: Json, new_values: Json | None, cloud_view: CloudView) -> list[str]:
    is_leaving = new_values is None or "network" in new_values
    return dropped_addresses(live.get("external_fixed_ips"), [] if is_leaving else (new_values or {}).get("fixed_ips"))


GATEWAY = Kind(
    name="gateway",
    fields={
        "router": _ROUTER,
        "network": Field(wire="network_id", refers="network", required=True),
        "enable_snat": Field(default=True, type=BOOLEAN, same=lambda wanted, live: live in (None, wanted)),
        "fixed_ips": Field(type=FIXED_IPS, wire="external_fixed_ips", refers={"subnet": "subnet"}, same=same_fixed_ips),
    },
    link=Link(ends=("router",), parents={"router": ROUTERS}, extract=_extract_gateway),
    create=_set_gateway,
    update=_set_gateway,
    delete=_clear_gateway,
    read=lambda live: {"fixed_ips": decode_fixed_ips(live.get("external_fixed_ips"))},
    provides=lambda id, fields, peer: [("gateway",), ("leg of", fields["router"])],
    requires=lambda fields, peer: [("subnet on", fields["network"])],
    check=_check_gateway,
    released_addresses=_released_by_gateway,
    lock=_router_lock,
)


def _is_interface(port: Json | None, fields: Json) -> bool:
    if not port or port["device_id"] != fields["router"] or not port["device_owner"].startswith(INTERFACE_OWNERS):
        return False
    return port["id"] == fields.get("port") or any(ip["subnet_id"] == fields.get("subnet") for ip in port["fixed_ips"])


def _extract_interface(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    if id or "port" in fields:
        port = cloud_view.get(PORTS, id or fields["port"])
        if _is_interface(port, fields):
            return port
    ports = cloud_view.list(PORTS, device_id=fields["router"]) or []
    return next((port for port in ports if _is_interface(port, fields)), None)


def _interface_request(fields: Json) -> Json:
    return stated(subnet_id=fields.get("subnet"), port_id=fields.get("port"))


async def _add_interface(job: Job) -> str:
    router = job.fields["router"]
    try:
        path = f"/routers/{router}/add_router_interface"
        id = (await job.cloud.call("network", "PUT", path, _interface_request(job.fields)))["port_id"]
    except CloudError as error:
        # The call is refused when an earlier one, whose reply was lost, has done the work.
        ports = await job.cloud.find(PORTS, {"device_id": router}) if error.is_refusal else []
        if not (id := next((port["id"] for port in ports if _is_interface(port, job.fields)), "")):
            raise
    await job.fresh(PORTS, id)
    return str(id)


async def _remove_interface(job: Job) -> None:
    with unless_gone():
        path = f"/routers/{job.fields['router']}/remove_router_interface"
        await job.cloud.call("network", "PUT", path, _interface_request(job.fields))


def _interface_provides(id: Value, fields: Json, peer: Peer) -> list[OrderKey]:
    """Return the keys that bindings require ("path from" a network) and that routes require ("leg of" a router)."""
    network = peer(fields.get("subnet") or fields.get("port")).get("network", OTHER_NETWORK)
    return [("path from", network), ("path from", ANY_NETWORK), ("leg of", fields["router"])]


def _validate_interface(fields: Json) -> Iterator[Finding]:
    if ("subnet" in fields) == ("port" in fields):
        yield Finding("a router interface needs either a subnet or a port")


def _check_interface(draft: Draft) -> Iterator[Finding]:
    if draft.action == "create":
        yield from routing_checks.check_new_interface(draft)
    for address in draft.live["fixed_ips"] if draft.action == "delete" else ():
        if subnet := draft.cloud_view.get(SUBNETS, address["subnet_id"]):
            yield from _floating_ips_in_the_way(draft, subnet["cidr"])
            yield from _routes_in_the_way(draft, partial(is_on, network=subnet["cidr"]))


ROUTER_INTERFACE = Kind(
    name="router_interface",
    fields={
        "router": _ROUTER,
        "subnet": Field(Change.REPLACE, refers="subnet"),
        "port": Field(Change.REPLACE, refers="port"),
    },
    link=Link(
        ends=("router", "subnet", "port"),
        parents={"": PORTS},
        extract=_extract_interface,
        rests_on={"subnet": "gateway_ip", "port": "fixed_ips"},
        outlasts=interface_conflicts.outlasts,
        occupies=interface_conflicts.occupies,
        awaits=interface_conflicts.awaits,
        consumes="port",
    ),
    read=interface_conflicts.subnet_of,
    create=_add_interface,
    delete=_remove_interface,
    holds=lambda fields: [
        ("gateway address of", fields["subnet"]) if "subnet" in fields else ("port", fields.get("port"))
    ],
    provides=_interface_provides,
    validate=_validate_interface,
    check=_check_interface,
    usage=lambda fields: {("network", "port"): int("subnet" in fields)},
    lock=_router_lock,
)


def _find_route(router: Json | None, fields: Json) -> Json | None:
    routes = (router or {}).get("routes") or []
    return next((each for each in routes if _route_identity(fields | each) == _route_identity(fields)), None)


def _extract_route(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    route = _find_route(cloud_view.get(ROUTERS, fields["router"]), fields)
    return route | {"id": fields["router"]} if route else None


def _why_route_is_displaced(route: Json, changes: LinkChanges) -> str:
    """Return why a route must be taken out for a while, if the plan removes the way to its next hop."""
    ports = (live for fields, live in changes.leaving["router_interface"] if fields["router"] == route["id"])
    subnets = (changes.cloud_view.get(SUBNETS, each["subnet_id"]) for port in ports for each in port["fixed_ips"])
    is_cut_off = any(subnet and is_on(route["nexthop"], subnet["cidr"]) for subnet in subnets)
    if any(fields["router"] == route["id"] for fields, _ in changes.leaving["gateway"]):
        is_cut_off = is_cut_off or is_beyond_gateway(changes.cloud_view, route["id"], route["nexthop"])
    return "it is taken out while the router's way to its next hop is replaced" if is_cut_off else ""


async def _add_route(job: Job) -> str:
    router = await current(job, ROUTERS, job.fields["router"])
    if not _find_route(router, job.fields):
        _, destination, nexthop = _route_identity(job.fields)
        route = {"destination": destination, "nexthop": nexthop}
        await put(job, ROUTERS, router, {"routes": [*router["routes"], route]})
    return str(router["id"])


async def _remove_route(job: Job) -> None:
    router = await job.fresh(ROUTERS, job.fields["router"])
    if router and (route := _find_route(router, job.fields)):
        await put(job, ROUTERS, router, {"routes": [each for each in router["routes"] if each != route]})


ROUTE = Kind(
    name="route",
    fields={
        "router": _ROUTER,
        "destination": Field(Change.REPLACE, required=True, type=CIDR),
        "nexthop": Field(Change.REPLACE, required=True, type=IP_ADDRESS),
    },
    link=Link(
        ends=("router", "destination", "nexthop"),
        parents={"router": ROUTERS},
        extract=_extract_route,
        identity=_route_identity,
        displacement=_why_route_is_displaced,
        signs=lambda fields, live: [_route_identity(fields)],
    ),
    create=_add_route,
    delete=_remove_route,
    requires=lambda fields, peer: [("leg of", fields["router"])],
    check=routing_checks.check_route,
    lock=_router_lock,
)
