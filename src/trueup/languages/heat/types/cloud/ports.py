"""Ports, on their own or inline in a server."""

from trueup.kinds.network.port import PORT
from trueup.languages.heat.types.cloud.common import body_of, entries, item
from trueup.languages.heat.types.cloud.overlay import overlay, plain_objects
from trueup.languages.heat.types.resource_type import Context, stated
from trueup.languages.heat.types.schema import Properties, boolean, list_of, map_of, string
from trueup.languages.ports import vnic_policies
from trueup.model.objects import Object
from trueup.model.remedies import replacing
from trueup.model.values import Json, Unknown, Value, reveal

_VNIC_TYPES = ("normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder", "smart-nic")
_ADDRESS_PAIR = {"ip_address": string(required=True, format="ip_or_cidr"), "mac_address": string(format="mac_addr")}
_REPLACEMENT_HINT = (
    "Remove it. A port is replaced when a change needs that.",
    replacing("{} replaces one on request.", "ADDRESS"),
)

FIXED_IP = {"subnet": string(aliases=("subnet_id",)), "ip_address": string(format="ip_addr")}


def address_fields(context: Context, options: Properties, fixed_ips: Value) -> Json:
    """Return a port's address fields. An empty `fixed_ips` lets Neutron choose; only `no_fixed_ips` asks for none."""
    fixed_ips, has_none = entries(fixed_ips) or None, reveal(options["no_fixed_ips"])
    if isinstance(fixed_ips, list):
        fixed_ips = [each for each in fixed_ips if each] or None
    if has_none is True and isinstance(fixed_ips, list):
        context.error("a port with no_fixed_ips cannot be given an address or a subnet", options.span("no_fixed_ips"))
    return {
        "fixed_ips": has_none if isinstance(has_none, Unknown) else [] if has_none else fixed_ips,
        "allowed_address_pairs": entries(options["allowed_address_pairs"]),
    }


def _port(context: Context) -> list[Object]:
    properties = context.properties
    objects = plain_objects(context, "port", address_fields(context, properties, properties["fixed_ips"]))
    for port in objects:
        port.policies = vnic_policies(context.address, port.fields.get("vnic_type"), context.engine)
        # A port that is in use keeps a vnic_type that is taken out, since only its replacement could change that.
        port.defaults = {"device_id": "", "device_owner": ""} | dict.fromkeys(port.policies, "normal")
    return objects


def subnets_of(context: Context, fixed_ips: Value) -> Value:
    """Return the cloud's body of the subnet of each fixed IP."""
    if not isinstance(fixed_ips, list):
        return fixed_ips
    return [body_of(context, "subnet", item(each, "subnet_id")) for each in fixed_ips]


_PORT = overlay(
    PORT,
    {
        "network": {"aliases": ("network_id",)},
        "fixed_ips": list_of(map_of(FIXED_IP), field="fixed_ips"),
        "no_fixed_ips": boolean(default=False),
        "mac_address": {"format": "mac_addr"},
        "allowed_address_pairs": list_of(map_of(_ADDRESS_PAIR), field="allowed_address_pairs"),
        "binding:vnic_type": {"default": "normal", "allowed": _VNIC_TYPES},
        "port_security_enabled": {"default": None},
        "device_id": {"default": ""},
        "device_owner": {"default": ""},
        "dns_name": {"format": "dns_name"},
        "propagate_uplink_status": boolean(),
        "replacement_policy": string(default="AUTO", unsupported=_REPLACEMENT_HINT),
    },
    names={"vnic_type": "binding:vnic_type"},
    without=("description", "extra_dhcp_opts"),
    shows="name network_id admin_state_up port_security_enabled device_id device_owner fixed_ips mac_address status "
    "security_groups allowed_address_pairs qos_policy_id dns_assignment propagate_uplink_status tenant_id",
    attributes={
        "subnets": lambda context: subnets_of(context, context.live("fixed_ips")),
        "network": lambda context: body_of(context, "network", stated("network", "network_id")(context)),
    },
    lower=_port,
)
_OPTIONS = ("admin_state_up", "mac_address", "allowed_address_pairs", "binding:vnic_type", "port_security_enabled")
_MORE_OPTIONS = ("qos_policy", "propagate_uplink_status", "no_fixed_ips", "value_specs")
PORT_OPTIONS = {name: _PORT.properties[name] for name in _OPTIONS + _MORE_OPTIONS}
"""The port properties that a server's `port_extra_properties` may state too."""

TYPES = {"OS::Neutron::Port": _PORT}
