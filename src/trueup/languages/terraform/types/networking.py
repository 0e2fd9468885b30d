"""The resource types for networks, subnets, ports, routers and floating IPs."""

import json

from trueup.kinds.network.floating_ip import BINDING, FLOATING_IP
from trueup.kinds.network.ip_addresses import (
    by_age,
    canonical_address,
    decode_fixed_ips,
    encode_fixed_ips,
    pair_fixed_ips,
)
from trueup.kinds.network.network import NETWORK
from trueup.kinds.network.neutron import IP_VERSION
from trueup.kinds.network.port import PORT
from trueup.kinds.network.port_forwarding import PORT_FORWARDING
from trueup.kinds.network.router import ROUTE, ROUTER, ROUTER_INTERFACE
from trueup.kinds.network.subnet import SUBNET
from trueup.languages.ports import vnic_policies
from trueup.languages.terraform.resource_type import Getter, ResourceContext, if_known, live, require_known
from trueup.languages.terraform.schema import (
    blocks,
    boolean,
    fields_of,
    positive_integer,
    string,
    string_list,
    string_set,
)
from trueup.languages.terraform.types.common import (
    TENANT,
    first,
    floating_fields,
    joined,
    live_list,
    live_set,
    lower_binding,
    ordered_ips,
    stated,
)
from trueup.languages.terraform.types.overlay import argument_of, overlay
from trueup.languages.terraform.types.unset_arguments import applied_fields, cleared_extras, with_applied
from trueup.model.addresses import part_key
from trueup.model.objects import Change, Object
from trueup.model.values import Json, Unknown, Value, id_of, is_known, reveal

_FIXED_IP = {"subnet_id": string("subnet"), "ip_address": string("ip_address")}
_SEGMENT = {
    "network_type": string("network_type"),
    "physical_network": string("physical_network"),
    "segmentation_id": positive_integer("segmentation_id"),
}
_POOL_NAMES = ("allocation_pool", "allocation_pools")
_POOLS = argument_of(SUBNET.fields["allocation_pools"].type, "allocation_pools")
_BINDING = {"host_id": string(), "profile": string(), "vnic_type": string()}
_DHCP_OPTION = {"name": string("opt_name", required=True), "value": string("opt_value", required=True)}
_SORTED = ("sorted addresses",)
"""As a port's traits: its all_fixed_ips are in Neutron's order."""
_FORCE_HINT = "The stack's own routes are deleted before the interface, and nobody else's. Take it out."

_IS_TRANSPARENT = live("vlan_transparent", False)
POOLS = live_list("allocation_pools", start="start", end="end")


def routes(key: str) -> Getter:
    return live_list(key, destination_cidr="destination", next_hop="nexthop")


def _with_extra(fields: Json, extra: Json) -> Json:
    return fields | {"extra": require_known(fields.get("extra", {})) | extra} if extra else fields


def _network(context: ResourceContext) -> list[Object]:
    fields, segments = context.fields(), [fields_of(_SEGMENT, each) for each in context.values.get("segments", [])]
    if len(segments) == 1:
        return [context.main(fields | segments[0])]
    several = [{f"provider:{name}": value for name, value in each.items()} for each in segments]
    return [context.main(_with_extra(fields, {"segments": several} if several else {}))]


def _subnet(context: ResourceContext) -> list[Object]:
    fields = context.fields() | ({"gateway_ip": ""} if require_known(context.values.get("no_gateway")) else {})
    if "subnetpool" not in fields:
        fields = with_applied(context, fields, "cidr")
    zeros: Json = {"dns_publish_fixed_ip": False} | (
        {"service_types": []} if "service_types" in context.values.emptied else {}
    )
    subnet = context.main(_with_extra(fields, cleared_extras(context, fields, zeros)))
    if applied_fields(context).get("gateway_ip"):  # Taking no_gateway out brings the usual gateway back.
        subnet.lasting = frozenset(["gateway_ip"])
    return [subnet]


def _port(context: ResourceContext) -> list[Object]:
    values, fields = context.values, context.fields()
    if "fixed_ips" in fields:  # The provider skips a block that states nothing.
        fields["fixed_ips"] = [each for each in fields["fixed_ips"] if each]
    # A new port gets the group `default`, and one that stops naming groups gets none.
    defaults: Json = {"security_groups": []}
    for name, field in (("no_security_groups", "security_groups"), ("no_fixed_ip", "fixed_ips")):
        if require_known(values.get(name)):
            fields[field] = []
    for binding in values.get("binding", []):
        extra = {"binding:host_id": binding["host_id"]} if "host_id" in binding else {}
        if "profile" in binding:
            try:
                extra["binding:profile"] = if_known(reveal(binding["profile"]), json.loads)
            except ValueError:
                context.fail("profile is not JSON", "profile", inside=binding)
            if extra["binding:profile"] in ({}, None):  # A member may not send even an empty one.
                del extra["binding:profile"]
        fields = _with_extra(fields, extra) | {"vnic_type": binding.get("vnic_type")}
        fields = _with_extra(fields, cleared_extras(context, fields, {"binding:profile": {}}))
        defaults["vnic_type"] = "normal"
    port = context.main(fields)
    port.defaults, port.traits = defaults, _SORTED if _is_sorted(context) else ()
    if "binding" in values:
        port.policies = vnic_policies(context.address, fields["vnic_type"], context.eval_context)
    return [port]


def _is_sorted(context: ResourceContext) -> bool:
    """Return whether a port lists its addresses in Neutron's order, and not in that of its blocks.

    That is decided when the port is made, since another order would change whatever was made from `all_fixed_ips[0]`.
    A port that starts with one block keeps that address first.
    """
    records = context.eval_context.recorded(context.address)
    return records[0].traits == _SORTED if records else len(_fixed_ip_blocks(context)) != 1


def _all_fixed_ips(context: ResourceContext) -> Value:
    entries = _port_ips(context)
    if isinstance(entries, Unknown):
        return entries
    addresses = [each["ip_address"] for each in entries]
    if not _is_sorted(context):
        return addresses
    if not is_known(addresses):
        return [context.unknown] * len(addresses)
    # Stated addresses have their places before the port exists, so one that Neutron adds to them must come last.
    stated = _fixed_ip_blocks(context)
    count = len(stated) if stated and all("ip_address" in each for each in stated) else len(addresses)
    return [*sorted(addresses[:count], key=lambda each: canonical_address(reveal(each))), *addresses[count:]]


def _port_ips(context: ResourceContext) -> Value:
    """Return a port's addresses in the order of its fixed_ip blocks. A stated one is known before the port exists."""
    wanted, entries = _fixed_ip_blocks(context), context.live("fixed_ips", [])
    if not isinstance(entries, Unknown):
        paired, others = _paired_ips(context, entries)
        return encode_fixed_ips([*filter(None, paired), *others])
    paired, others = _paired_ips(context, _ips_before_update(context))
    if others:  # The update decides which addresses stay.
        paired = [None] * len(wanted)
    unknown = {"subnet_id": entries, "ip_address": entries}
    ips = [encode_fixed_ips([met])[0] if met else unknown | each for each, met in zip(wanted, paired, strict=True)]
    return ips or entries


def _fixed_ip_blocks(context: ResourceContext) -> list[Json]:
    return [each for each in context.values.get("fixed_ip", []) if each]


def _paired_ips(context: ResourceContext, entries: list[Json]) -> tuple[list[Json | None], list[Json]]:
    """Return the port's address for each fixed_ip block (None if it has none), and the port's other addresses."""
    oldest_first = by_age(ordered_ips(entries), context.view.private if context.view else {})
    have = decode_fixed_ips(sorted(oldest_first, key=lambda entry: ":" in entry["ip_address"]))
    paired = pair_fixed_ips([reveal(fields_of(_FIXED_IP, each)) for each in _fixed_ip_blocks(context)], have)
    return paired, [entry for entry in have if entry not in paired]


def _ips_before_update(context: ResourceContext) -> list[Json]:
    found = context.eval_context.named("port", context.id) if context.view and context.view.pending == "update" else []
    return found[0]["fixed_ips"] if found and isinstance(found, list) else []


def _port_binding(context: ResourceContext) -> Value:
    binding = {name: context.live(f"binding:{name}") for name in ("host_id", "vif_type", "vnic_type")}
    profile = if_known(context.live("binding:profile", {}), lambda profile: json.dumps(profile) if profile else "")
    return [binding | {"profile": profile, "vif_details": context.live("binding:vif_details", {})}]


PORT_ATTRIBUTES: dict[str, Getter] = {
    "all_security_group_ids": live_set("security_groups"),
    "dns_assignment": live("dns_assignment", []),
    "binding": _port_binding,
}


def _router(context: ResourceContext) -> list[Object]:
    values, router = context.values, context.main(context.fields())
    network = context.either("external_network_id", "external_gateway")
    if network is None:
        for name in values.keys() & {"enable_snat", "external_fixed_ip", "external_subnet_ids"}:
            context.fail(f"{name} needs external_network_id", name)
        router.lasting_links = {"gateway": "The provider keeps it too. State external_network_id to manage it again."}
        return [router]
    addresses = [fields_of(_FIXED_IP, each) for each in values.get("external_fixed_ip", [])]
    fields = {"network": network, "enable_snat": values.get("enable_snat"), "fixed_ips": addresses or None}
    gateway = context.part("gateway", "gateway", {"router": id_of(router.key), **fields})
    if "external_subnet_ids" in values:
        gateway.initial = {"fixed_ips": [{"subnet": first(values["external_subnet_ids"])}]}
    return [router, gateway]


def _unstated_gateway(context: ResourceContext) -> Json:
    """Return the router's gateway in the cloud, which it may have without stating one. A new router has none."""
    gateway = context.live("external_gateway_info", {})
    return gateway if isinstance(gateway, dict) else {}


def _of_gateway(field: str, key: str, default: Value = "") -> Getter:
    return lambda context: context.field(field, _unstated_gateway(context).get(key, default), part="gateway")


def _gateway_ips(context: ResourceContext) -> Value:
    gateway = context.eval_context.view(part_key(context.address, "gateway"))
    found = gateway.live if gateway else _unstated_gateway(context)
    return if_known(found, lambda body: ordered_ips(body.get("external_fixed_ips", [])))


def _floating_ip(context: ResourceContext) -> list[Object]:
    values = context.values
    floating = context.main(
        floating_fields(context), {"subnet": first(values["subnet_ids"])} if "subnet_ids" in values else {}
    )
    floating.policies = {"subnet": Change.AT_CREATION}  # The provider keeps the address too.
    if "port_id" not in values:
        if "fixed_ip" in values:
            context.fail("fixed_ip needs port_id", "fixed_ip")
        hint = "The provider keeps it too. `openstack floating ip unset --port` unbinds it, and keeps the address."
        floating.lasting_links = {"binding": hint}
        return [floating]
    fields = {"floating_ip": id_of(floating.key), "port": values["port_id"], "fixed_ip": values.get("fixed_ip")}
    return [floating, context.part("binding", "binding", fields)]


def _bound(field: str, key: str) -> Getter:
    return lambda context: context.field(field, part="binding") if "port_id" in context.values else context.live(key)


def _interface(context: ResourceContext) -> list[Object]:
    fields = with_applied(context, context.fields(), "subnet", "port")
    return [context.main(fields | ({"subnet": None} if "port_id" in context.values else {}))]


def _interface_subnet(context: ResourceContext) -> Value:
    entries = context.live("fixed_ips", [])
    return context.values.get("subnet_id") or if_known(entries, lambda ips: ips[0]["subnet_id"] if ips else "")


def _route_id(context: ResourceContext) -> Value:
    return joined("-", context.id, "route", context.field("destination"), context.field("nexthop"))


TYPES = {
    "openstack_networking_network_v2": overlay(
        NETWORK,
        {
            **TENANT,
            "availability_zone_hints": string_set("availability_zone_hints"),
            "segments": blocks(_SEGMENT, affects=tuple(f"network.{name}" for name in (*_SEGMENT, "extra.segments"))),
        },
        {"transparent_vlan": lambda context: context.values.get("transparent_vlan", _IS_TRANSPARENT(context))},
        without=_SEGMENT,
        lower=_network,
        computed=("admin_state_up", "shared", "external", "port_security_enabled", "dns_domain", "qos_policy_id"),
    ),
    "openstack_networking_subnet_v2": overlay(
        SUBNET,
        {
            **TENANT,
            **dict.fromkeys(_POOL_NAMES, _POOLS),
            "no_gateway": boolean(affects=("subnet.gateway_ip",)),
            "dns_publish_fixed_ip": boolean("extra.dns_publish_fixed_ip", zero_is_unset=True),  # It needs an extension.
            "service_types": string_list("extra.service_types"),
        },
        dict.fromkeys(_POOL_NAMES, lambda context: context.field("allocation_pools", [])),
        names={"prefixlen": "prefix_length"},
        lower=_subnet,
        computed=_POOL_NAMES,
        exclusive=(("gateway_ip", "no_gateway"), _POOL_NAMES),
    ),
    "openstack_networking_port_v2": overlay(
        PORT,
        {
            **TENANT,
            "no_fixed_ip": boolean(affects=("port.fixed_ips",)),
            "no_security_groups": boolean(affects=("port.security_groups",)),
            "extra_dhcp_option": blocks(
                _DHCP_OPTION | {"ip_version": argument_of(IP_VERSION, "ip_version")}, "extra_dhcp_opts"
            ),
            "binding": blocks(_BINDING, single=True, affects=("port.vnic_type", "port.extra")),
        },
        {
            **PORT_ATTRIBUTES,
            "fixed_ip": _port_ips,
            "all_fixed_ips": _all_fixed_ips,
        },
        names={"fixed_ips": "fixed_ip"},
        without=["vnic_type"],
        lower=_port,
        computed=("admin_state_up", "port_security_enabled", "dns_name", "qos_policy_id"),
        exclusive=(("security_group_ids", "no_security_groups"), ("fixed_ip", "no_fixed_ip")),
    ),
    "openstack_networking_router_v2": overlay(
        ROUTER,
        {
            **TENANT,
            **{name: string(affects=("gateway.network",)) for name in ("external_network_id", "external_gateway")},
            "flavor_id": string("extra.flavor_id"),
            "enable_snat": boolean(affects=("gateway.enable_snat",)),
            "external_fixed_ip": blocks(_FIXED_IP, affects=("gateway.fixed_ips",)),
            "external_subnet_ids": string_list(),
            "external_qos_policy_id": string(refusal="Set the policy with the openstack command."),
            "vendor_options": blocks({"set_router_gateway_after_create": boolean()}),  # trueup always does so.
        },
        {
            **dict.fromkeys(("external_network_id", "external_gateway"), _of_gateway("network", "network_id")),
            "enable_snat": _of_gateway("enable_snat", "enable_snat", False),
            "external_fixed_ip": _gateway_ips,
        },
        without=["ha"],
        lower=_router,
        computed=("admin_state_up", "enable_snat"),
        exclusive=(("external_fixed_ip", "external_subnet_ids"),),
    ),
    "openstack_networking_router_interface_v2": overlay(
        ROUTER_INTERFACE,
        {"force_destroy": boolean(refusal=_FORCE_HINT)},
        {"port_id": lambda context: context.values.get("port_id") or context.id, "subnet_id": _interface_subnet},
        lower=_interface,
    ),
    "openstack_networking_router_route_v2": overlay(ROUTE, attributes={"id": _route_id}),
    "openstack_networking_floatingip_v2": overlay(
        FLOATING_IP,
        {
            **TENANT,
            "pool": string("network"),
            "subnet_ids": string_list(),
            "port_id": string(affects=("binding.port",)),
            "fixed_ip": string(affects=("binding.fixed_ip",)),
        },
        {
            "pool": stated("pool"),
            "port_id": _bound("port", "port_id"),
            "fixed_ip": _bound("fixed_ip", "fixed_ip_address"),
        },
        lower=_floating_ip,
        exclusive=(("subnet_id", "subnet_ids"),),
    ),
    "openstack_networking_floatingip_associate_v2": overlay(
        BINDING,
        {"port_id": string("port", required=True)},
        {"floating_ip": stated("floating_ip")},
        without=["server"],
        lower=lower_binding,
    ),
    "openstack_networking_portforwarding_v2": overlay(
        PORT_FORWARDING,
        attributes={"id": lambda context: if_known(context.id, lambda id: id.rpartition("/")[2])},
        names={name: field.wire for name, field in PORT_FORWARDING.fields.items()},
    ),
}
