"""Networks and subnets."""

from trueup.kinds.network.network import NETWORK
from trueup.kinds.network.subnet import SUBNET
from trueup.languages.heat.types.cloud.common import at_least_one, at_most_one, entries, filled, present
from trueup.languages.heat.types.cloud.overlay import TENANT, Differences, as_typed, overlay, plain_objects
from trueup.languages.heat.types.resource_type import Context, stated
from trueup.languages.heat.types.schema import anything, list_of, shown, string
from trueup.model.objects import Object
from trueup.model.values import Json, Unknown, Value, is_known, reveal

AGENT_HINT = "The cloud chooses the agents. An operator can change them with `openstack network agent`."
_NO_PROPERTY = ("description", "mtu", "transparent_vlan")
_NETWORK: Differences = {**TENANT, "port_security_enabled": {"default": None}, "dns_domain": {"format": "dns_domain"}}


def _segments(context: Context) -> Value:
    id = context.id()
    found = id if isinstance(id, Unknown) else context.engine.find("segment", network_id=id)
    return (
        sorted(found, key=lambda each: each["name"] is not None) if isinstance(found, list) else Unknown(found.sources)
    )


def _provider_network(context: Context) -> list[Object]:
    properties = context.properties
    network_type = reveal(properties["network_type"])
    needless = {"segmentation_id": ("local", "flat"), "physical_network": ("local", "vxlan", "gre", "geneve")}
    for name in present(properties, *needless):
        if network_type in needless[name] and is_known(properties[name]):
            context.error(f"a network of this type has no {name}", properties.span(name))
    segment = as_typed("network", "segmentation_id", filled(properties["segmentation_id"]))
    return plain_objects(context, "network", {"shared": properties["shared"], "segmentation_id": segment})


_EMPTIED: Json = {"allocation_pools": [], "gateway_ip": ""}


def _gateway_ip(context: Context) -> Value:
    """Return the field `gateway_ip`: None to let Neutron choose, or "" for no gateway, which a null asks for too."""
    if "gateway_ip" not in context.properties.stated:
        return None
    value = context.properties["gateway_ip"]
    if not isinstance(reveal(value), str | Unknown | None):
        context.error(f"gateway_ip must be an IP address, not {shown(value)}", context.properties.span("gateway_ip"))
    return None if reveal(value) == "auto" else "" if reveal(value) in (None, "", "~") else value


def _subnet(context: Context) -> list[Object]:
    properties = context.properties
    at_least_one(context, properties, "cidr", "subnetpool")
    at_most_one(context, properties, "cidr", "subnetpool")
    if properties["prefixlen"]:
        at_most_one(context, properties, "cidr", "prefixlen")
    modes = present(properties, "ipv6_ra_mode", "ipv6_address_mode")
    version, cidr = reveal([properties["ip_version"], filled(properties["cidr"])])
    if isinstance(cidr, str) and isinstance(version, int) and (":" in cidr) != (version == 6):
        context.error(f"cidr is not an IPv{version} network", properties.span("cidr"), "Make ip_version agree with it.")
    elif modes and version == 4 and is_known(properties[modes[0]]):
        context.error(f"an IPv4 subnet has no {modes[0]}", properties.span(modes[0]))
    elif len({reveal(properties[name]) for name in modes if is_known(properties[name])}) > 1:
        context.error("ipv6_ra_mode and ipv6_address_mode must be equal", properties.span(modes[1]))
    fields = {name: entries(properties.given(name)) for name in ("allocation_pools", "host_routes")}
    fields["allocation_pools"] = fields["allocation_pools"] or None
    fields["gateway_ip"] = _gateway_ip(context)
    if context.is_served:  # Heat's clients expect these to be emptied, not reset, once they are no longer stated.
        applied = {name for record in context.engine.recorded(context.address) for name in record.fields}
        fields |= {name: empty for name, empty in _EMPTIED.items() if name in applied and fields[name] is None}
    return plain_objects(context, "subnet", fields)


TYPES = {
    "OS::Neutron::Net": overlay(
        NETWORK,
        {**_NETWORK, "dhcp_agent_ids": list_of(unsupported=AGENT_HINT)},
        without=(*_NO_PROPERTY, "external", "network_type", "physical_network", "segmentation_id"),
        shows="name admin_state_up port_security_enabled mtu status subnets qos_policy_id l2_adjacency tenant_id",
        attributes={"segments": _segments},
    ),
    "OS::Neutron::ProviderNet": overlay(
        NETWORK,
        {
            **_NETWORK,
            "network_type": {"required": True, "allowed": ("local", "vlan", "vxlan", "gre", "geneve", "flat")},
            "segmentation_id": string(field="segmentation_id"),
            "shared": {"default": True},
        },
        names={"external": "router_external"},
        without=(*_NO_PROPERTY, "qos_policy", "extra"),
        shows="status subnets",
        attributes={"segments": _segments},
        lower=_provider_network,
    ),
    "OS::Neutron::Subnet": overlay(
        SUBNET,
        {
            **TENANT,
            "network": {"aliases": ("network_id",)},
            "ip_version": {"default": 4},
            "gateway_ip": anything(field="gateway_ip"),
            "dns_nameservers": {"default": []},
        },
        without=["description"],
        shows="name network_id ip_version enable_dhcp dns_nameservers allocation_pools host_routes tenant_id",
        attributes={"cidr": stated("cidr"), "gateway_ip": lambda context: filled(stated("gateway_ip")(context))},
        lower=_subnet,
    ),
}
