"""Routers, and their gateways, interfaces and routes."""

from trueup.kinds.network.router import GATEWAY, ROUTE, ROUTER, ROUTER_INTERFACE
from trueup.kinds.network.subnet import HOST_ROUTE
from trueup.languages.heat.types.cloud.common import (
    at_least_one,
    at_most_one,
    entries,
    field_of,
    filled,
    formatted,
    has_shape,
    stated_fields,
)
from trueup.languages.heat.types.cloud.networks import AGENT_HINT
from trueup.languages.heat.types.cloud.overlay import TENANT, overlay, plain_objects, property_of
from trueup.languages.heat.types.cloud.ports import FIXED_IP
from trueup.languages.heat.types.resource_type import Attribute, Context, ResourceType
from trueup.languages.heat.types.schema import boolean, list_of, map_of, string
from trueup.model.objects import Object
from trueup.model.values import Unknown, Value, id_of

_GATEWAY = {
    "network": string(required=True, field="network"),
    "enable_snat": boolean(field="enable_snat", null_is_empty=True),
    "external_fixed_ips": list_of(map_of(FIXED_IP), field="fixed_ips"),
}


def _router(context: Context) -> list[Object]:
    gateway = context.properties["external_gateway_info"]
    if isinstance(gateway, Unknown):
        return context.defer()
    objects = plain_objects(context, "router")
    if gateway:
        fields = stated_fields(context, gateway, "gateway") | {"router": id_of(context.address)}
        fields["fixed_ips"] = entries(fields.get("fixed_ips")) or None
        link = context.object("gateway", fields, part="gateway", span=gateway.span(), spans=gateway.field_spans())
        link.nulled = frozenset(gateway.nulled)
        objects.append(link)
    return objects


def _gateway_info(context: Context) -> Value:
    if not (gateway := context.view("gateway")):
        return context.live("external_gateway_info")
    if isinstance(gateway.live, Unknown):
        return gateway.live
    return {name: value for name, value in gateway.live.items() if name != "id"}


def _interface(context: Context) -> list[Object]:
    at_least_one(context, context.properties, "subnet", "port")
    at_most_one(context, context.properties, "subnet", "port")
    return plain_objects(context, "router_interface")


def _interface_id(context: Context) -> Value:
    end = "subnet" if filled(context.properties["subnet"]) else "port"
    return formatted("{}:{}_id={}", field_of(context, "router"), end, field_of(context, end))


def _joined_id(*names: str) -> Attribute:
    return lambda context: formatted(":".join(["{}"] * len(names)), *(field_of(context, name) for name in names))


def _routes(context: Context) -> list[Object]:
    properties = context.properties
    if not has_shape(properties["routes"]):
        return context.defer()
    router, spans = {"router": properties["router"]}, {"router": properties.span("router")}
    return [
        context.object("route", router | route, part=f"route{index}", span=route.span(), spans=spans)
        for index, route in enumerate(properties["routes"])
    ]


def _route_set_id(context: Context) -> Value:
    return field_of(context, "router", "route0") if context.view("route0") else context.properties["router"]


TYPES = {
    "OS::Neutron::Router": overlay(
        ROUTER,
        {
            **TENANT,
            "external_gateway_info": map_of(_GATEWAY),
            "l3_agent_id": string(unsupported=AGENT_HINT),
            "l3_agent_ids": list_of(string(), unsupported=AGENT_HINT),
        },
        without=["description"],
        shows="name admin_state_up status tenant_id",
        attributes={"external_gateway_info": _gateway_info},
        lower=_router,
    ),
    "OS::Neutron::RouterInterface": overlay(
        ROUTER_INTERFACE,
        {name: {"aliases": (f"{name}_id",)} for name in ROUTER_INTERFACE.fields},
        lower=_interface,
        reference=_interface_id,
    ),
    "OS::Neutron::RouterGateway": overlay(
        GATEWAY,
        {"network": {"aliases": ("network_id",)}},
        names={"router": "router_id"},
        without=("enable_snat", "fixed_ips"),
        reference=_joined_id("router", "network"),
    ),
    "OS::Neutron::ExtraRoute": overlay(
        ROUTE,
        {"destination": {"format": ""}, "nexthop": {"format": ""}},
        names={"router": "router_id"},
        reference=_joined_id("router", "destination", "nexthop"),
    ),
    "OS::Neutron::ExtraRouteSet": ResourceType(
        properties={
            "router": string(required=True, fixed=True),
            "routes": list_of(property_of(HOST_ROUTE), default=[]),
        },
        lower=_routes,
        reference=_route_set_id,
    ),
}
