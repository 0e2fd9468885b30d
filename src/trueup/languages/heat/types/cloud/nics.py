"""The lowering of a server's `networks` property to NICs."""

from trueup.languages.heat.types.cloud.common import (
    at_least_one,
    at_most_one,
    compact,
    filled,
    has_shape,
    present,
    without_effect,
)
from trueup.languages.heat.types.cloud.overlay import extension_fields
from trueup.languages.heat.types.cloud.ports import PORT_OPTIONS, address_fields
from trueup.languages.heat.types.resource_type import Context
from trueup.languages.heat.types.schema import Properties, map_of, no_unique_match, string
from trueup.languages.servers import Nic
from trueup.model.diagnostics import Span
from trueup.model.values import UNKNOWN, Unknown, Value, reveal, unknown_from

NETWORK = {
    "network": string(aliases=("uuid",)),
    "subnet": string(),
    "port": string(),
    "fixed_ip": string(format="ip_addr"),
    "floating_ip": string(),
    "tag": string(),
    "port_extra_properties": map_of(PORT_OPTIONS),
    "allocate_network": string(allowed=("none", "auto")),
}


def has_known_ports(networks: Value) -> bool:
    """Return whether `networks` is known well enough to tell which ports it lowers to."""
    if not has_shape(networks, "allocate_network", "port_extra_properties"):
        return False
    return has_shape([options for each in networks or [] if (options := each["port_extra_properties"])], "value_specs")


def network_of(context: Context, subnet: Value, at: Span) -> Value:
    """Return the id of a subnet's network, which a port needs even if the template gives only the subnet."""
    text = reveal(subnet)
    if view := context.engine.owner(text):
        return view.fields.get("network")
    found = unknown_from(text) if isinstance(text, Unknown) else context.engine.named("subnet", text)
    if isinstance(found, Unknown):
        return found
    if len(found) == 1:
        return found[0]["network_id"]
    hint = "Give its id, or use get_resource for a subnet of this stack."
    context.error(no_unique_match("subnet", subnet, found), at, hint)
    return UNKNOWN


def _nic(context: Context, entry: Properties) -> Nic:
    at_least_one(context, entry, "network", "port", "subnet", "allocate_network")
    at_most_one(context, entry, "port", "fixed_ip")
    nic = Nic(
        port=filled(entry["port"]),
        tag=filled(entry["tag"]),
        floating_ip=filled(entry["floating_ip"]),
        span=entry.span(),
    )
    if nic.port is not None:
        for name in ("subnet", "port_extra_properties"):
            without_effect(context, entry, name, "beside port", "State it on the port itself.")
        return nic
    network, subnet = filled(entry["network"]), filled(entry["subnet"])
    if network is None and subnet is not None:
        network = network_of(context, subnet, entry.span("subnet"))
    address = compact({"subnet": subnet, "ip_address": entry["fixed_ip"]})
    fields = {"network": network, "fixed_ips": [address] if address else None}
    if options := entry["port_extra_properties"]:
        fields |= options.fields() | address_fields(context, options, fields["fixed_ips"])
        fields |= (extensions := extension_fields(context, "port", options))
        nic.nulled = frozenset(options.nulled - extensions.keys())
    nic.definition = compact(fields)
    return nic


def from_networks(context: Context, networks: list[Properties]) -> tuple[list[Nic], bool]:
    """Return the NICs, and whether Nova is to choose a network instead."""
    for entry in networks:
        if present(entry, "allocate_network"):
            if len(networks) > 1 or len(present(entry, *NETWORK)) > 1:
                context.error("allocate_network must be all that networks holds", entry.span("allocate_network"))
            return [], reveal(entry["allocate_network"]) == "auto"
    return [_nic(context, entry) for entry in networks], not networks


def check_groups(context: Context, nics: list[Nic], name: str) -> None:
    """Refuse the security groups in `name` if a NIC names a port: they reach only the ports made for the server."""
    properties = context.properties
    if isinstance(properties[name], list) and properties[name] and any(nic.port is not None for nic in nics):
        hint = "State the groups on the port."
        context.error(f"{name} cannot be given together with a port", properties.span(name), hint)
