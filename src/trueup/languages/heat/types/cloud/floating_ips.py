"""Floating IPs with their associations and port forwardings, in Neutron's spelling and in Nova's old one."""

from trueup.kinds.network.floating_ip import BINDING, FLOATING_IP
from trueup.kinds.network.port_forwarding import PORT_FORWARDING
from trueup.languages.heat.types.cloud.common import converted, filled, from_properties, present
from trueup.languages.heat.types.cloud.overlay import overlay, plain_objects
from trueup.languages.heat.types.resource_type import Attribute, Context, ResourceType, stated
from trueup.languages.heat.types.schema import string
from trueup.model.objects import Object
from trueup.model.values import UNKNOWN, Json, Unknown, Value, id_of

address = stated("address", "floating_ip_address")


def only_external_network(context: Context, hint: str) -> Value:
    """Return the id of the cloud's only external network, or report an error with `hint`.

    The choice is remembered, so that a second external network does not disturb an existing address.
    """
    network = context.engine.memory(context.address).get("network")
    if network is None:
        found = context.engine.find("network", **{"router:external": True})
        if isinstance(found, Unknown):
            return found
        if len(found) != 1:
            context.error(f"this needs exactly one external network, and the cloud has {len(found)}", hint=hint)
            return UNKNOWN
        network = found[0]["id"]
    context.memory = {"network": network}
    return network


def inline_binding(context: Context, name: str, fields: Json) -> list[Object]:
    """Return the inline binding that the property `name` asks for, or [] if the property is not given."""
    if not present(context.properties, name):
        return []
    fields = fields | {"floating_ip": id_of(context.address)}
    return [context.object("binding", fields, part="binding", span=context.properties.span(name))]


def _floating_ip(context: Context) -> list[Object]:
    properties = context.properties
    if present(properties, "fixed_ip_address", "port_id") == ["fixed_ip_address"]:
        context.error("fixed_ip_address needs port_id", properties.span("fixed_ip_address"))
    binding = {"port": properties["port_id"], "fixed_ip": filled(properties["fixed_ip_address"])}
    return plain_objects(context, "floating_ip") + inline_binding(context, "port_id", binding)


def _of_binding(field: str, name: str) -> Attribute:
    def read(context: Context) -> Value:
        binding = context.view("binding")
        return (binding.fields.get(field) or context.live(name, part="binding")) if binding else context.live(name)

    return read


def _nova_floating_ip(context: Context) -> list[Object]:
    network = filled(context.properties["pool"]) or only_external_network(context, "Name one as the pool.")
    return [from_properties(context, "floating_ip", {"network": network})]


TYPES = {
    "OS::Neutron::FloatingIP": overlay(
        FLOATING_IP,
        {
            "floating_network": {"aliases": ("floating_network_id",)},
            "port_id": string(),
            "fixed_ip_address": string(format="ip_addr"),
            "dns_name": {"format": "rel_dns_name"},
            "dns_domain": {"format": "dns_domain"},
        },
        names={"network": "floating_network", "subnet": "floating_subnet", "address": "floating_ip_address"},
        without=("description", "tags"),
        shows="floating_network_id tenant_id",
        attributes={
            "floating_ip_address": address,
            "port_id": _of_binding("port", "port_id"),
            "fixed_ip_address": _of_binding("fixed_ip", "fixed_ip_address"),
            "router_id": _of_binding("", "router_id"),
        },
        lower=_floating_ip,
    ),
    "OS::Neutron::FloatingIPAssociation": overlay(
        BINDING,
        {"port_id": {"required": True}},
        names={"floating_ip": "floatingip_id", "port": "port_id", "fixed_ip": "fixed_ip_address"},
        without=["server"],
    ),
    "OS::Neutron::FloatingIPPortForward": overlay(
        PORT_FORWARDING,
        {},
        names={"port": "internal_port", "internal_port": "internal_port_number", "fixed_ip": "internal_ip_address"},
        without=["description"],
        reference=converted(Context.id, lambda id: id.rpartition("/")[2]),
    ),
    "OS::Nova::FloatingIP": ResourceType(
        properties={"pool": string(field="network")},
        lower=_nova_floating_ip,
        attributes={"ip": address, "pool": stated("network", "floating_network_id")},
        collection="floating_ip",
    ),
    "OS::Nova::FloatingIPAssociation": overlay(
        BINDING, {"server_id": {"required": True}}, names={"server": "server_id"}, without=("port", "fixed_ip")
    ),
}
