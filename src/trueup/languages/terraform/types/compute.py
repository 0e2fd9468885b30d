"""The resource types for key pairs, server groups, volume and interface attachments, and Nova's floating IPs."""

from trueup.kinds.compute.keypair import KEYPAIR
from trueup.kinds.compute.server_group import POLICY, SERVER_GROUP
from trueup.kinds.network.floating_ip import BINDING
from trueup.languages.terraform.resource_type import ResourceContext, if_known, live, live_keys, require_known
from trueup.languages.terraform.schema import blocks, boolean, positive_integer, string, string_list, string_map
from trueup.languages.terraform.types.common import (
    first,
    floating_fields,
    joined,
    lower_binding,
    openstack,
    ordered_ips,
    stated,
)
from trueup.languages.terraform.types.overlay import overlay
from trueup.model.objects import Change, Object
from trueup.model.values import Value, id_of, reveal

_FOLLOWS_TAG = ("follows its tag",)
"""As an attachment's traits: it had the template's tag when it was last applied, so another tag is an edit."""


def _keypair(context: ResourceContext) -> list[Object]:
    specs = require_known(context.values.get("value_specs", {}))
    if specs.keys() - {"type"}:
        context.fail('value_specs of a key pair can hold only "type"', "value_specs", "Take the other keys out.")
    return [context.main(context.fields() | specs)]


def _server_group(context: ResourceContext) -> list[Object]:
    policies = require_known(context.values.get("policies", []))
    if len(policies) != 1:
        context.fail("a server group needs exactly one policy", "policies", 'Such as policies = ["anti-affinity"].')
    rules = {name: value for each in context.values.get("rules", []) for name, value in each.items()}
    return [context.main(context.fields() | {"policy": first(policies), "rules": rules or None})]


def _volume_attachment(context: ResourceContext) -> list[Object]:
    """Lower an attachment. A new tag needs a new attach, unless an earlier release may have ignored that edit."""
    attachment, records = context.main(context.fields()), context.eval_context.recorded(context.address)
    tag = reveal(attachment.fields.get("tag"))
    if all(each.traits == _FOLLOWS_TAG or reveal(each.fields.get("tag")) == tag for each in records):
        attachment.policies, attachment.defaults = {"tag": Change.REPLACE}, {"tag": None}
        attachment.traits = _FOLLOWS_TAG
    return [attachment]


def _interface(context: ResourceContext) -> list[Object]:
    values, fields = context.values, context.fields()
    if "port_id" in values:
        return [context.main(fields)]
    if "network_id" not in values:
        context.fail("an interface needs port_id or network_id")
    addresses = [{"ip_address": values["fixed_ip"]}] if "fixed_ip" in values else None
    port = context.part("port", "port", {"network": values["network_id"], "fixed_ips": addresses})
    return [port, context.main(fields | {"port": id_of(port.key)})]


def _id_on_server(context: ResourceContext) -> Value:
    return if_known(context.id, lambda id: joined("/", context.field("server"), id))


def _interface_address(context: ResourceContext) -> Value:
    entries = context.live("fixed_ips", [])
    return context.values.get("fixed_ip") or if_known(
        entries, lambda ips: ordered_ips(ips)[0]["ip_address"] if ips else ""
    )


def _bound_server(context: ResourceContext) -> Value:
    ports = if_known(context.live("port_id"), lambda id: context.eval_context.named("port", id) if id else [])
    return if_known(ports, lambda ports: ports[0]["device_id"] if ports else "")


TYPES = {
    "openstack_compute_keypair_v2": overlay(
        KEYPAIR,
        {
            "user_id": string(refusal="A key pair belongs to whoever logs in, so log in as that user."),
            "value_specs": string_map(affects=("keypair.type",)),
        },
        live_keys("fingerprint", "private_key", "user_id"),
        without=["type", "discard_private_key"],
        lower=_keypair,
    ),
    "openstack_compute_servergroup_v2": overlay(
        SERVER_GROUP,
        {
            "policies": string_list(allowed=POLICY.allowed, affects=("server_group.policy",)),
            "rules": blocks({"max_server_per_host": positive_integer()}, single=True, affects=("server_group.rules",)),
            "value_specs": string_map(refusal="Nova takes nothing but a name, a policy and rules."),
        },
        {"members": live("members", [])},
        without=["policy"],
        lower=_server_group,
        computed=["rules"],
    ),
    "openstack_compute_volume_attach_v2": openstack(
        {
            "instance_id": string("server", required=True),
            "volume_id": string("volume", required=True),
            "device": string("device"),
            "tag": string("tag"),
            "multiattach": boolean(),  # In the provider, this only picks a microversion.
            "vendor_options": blocks({"ignore_volume_confirmation": boolean()}),
        },
        {"id": _id_on_server, "device": live("device")},
        kind="attachment",
        lower=_volume_attachment,
    ),
    "openstack_compute_interface_attach_v2": openstack(
        {
            "instance_id": string("server", required=True),
            "port_id": string("port"),
            "network_id": string(affects=("port.network",)),
            "fixed_ip": string(affects=("port.fixed_ips",)),
        },
        {
            "id": _id_on_server,
            "network_id": lambda context: context.values.get("network_id") or context.live("network_id"),
            "fixed_ip": _interface_address,
        },
        kind="nic",
        lower=_interface,
        exclusive=(("port_id", "network_id"), ("port_id", "fixed_ip")),
    ),
    "openstack_compute_floatingip_v2": openstack(
        {"pool": string("network")},
        {
            "pool": stated("pool"),
            "address": live("floating_ip_address"),
            "fixed_ip": live("fixed_ip_address"),
            "instance_id": _bound_server,
        },
        kind="floating_ip",
        lower=lambda context: [context.main(floating_fields(context))],
    ),
    "openstack_compute_floatingip_associate_v2": overlay(
        BINDING,
        {"instance_id": string("server", required=True), "wait_until_associated": boolean()},
        {
            "id": lambda context: joined(
                "/", context.live("floating_ip_address"), context.field("server"), context.values.get("fixed_ip", "")
            ),
            "floating_ip": stated("floating_ip"),
        },
        without=["port"],
        lower=lower_binding,
    ),
}
