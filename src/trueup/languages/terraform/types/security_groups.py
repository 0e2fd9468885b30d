"""The resource types for security groups and their rules, in Neutron's form and in Nova's old form."""

from trueup.kinds.network.security_group import RULE, SECURITY_GROUP, has_ports
from trueup.languages.terraform.resource_type import ResourceContext, if_known, require_known
from trueup.languages.terraform.schema import Values, blocks, boolean, integer, string, string_set
from trueup.languages.terraform.types.common import TENANT, live_set, openstack
from trueup.languages.terraform.types.overlay import argument_of, overlay
from trueup.languages.terraform.types.unset_arguments import applied_fields
from trueup.model.diagnostics import in_template
from trueup.model.fields import KEEP
from trueup.model.objects import Object
from trueup.model.values import Json, Value, id_of, reveal

_NOVA_RULE = {
    "from_port": integer(required=True, minimum=-1),
    "to_port": integer(required=True, minimum=-1),
    "ip_protocol": string(required=True),
    "cidr": string(),
    "from_group_id": string(),
    "self": boolean(),
}
_REMOTES = ("remote_prefix", "remote_group", "remote_address_group")
_TRAFFIC = ("direction", "ethertype", "protocol", "port_min", "port_max")


def _rule(context: ResourceContext) -> list[Object]:
    """Lower a rule. As under the provider, it keeps a remote that is removed, and so is not opened to every address."""
    fields = context.fields()
    applied = applied_fields(context) if fields.keys().isdisjoint(_REMOTES) else {}
    remote = {name: applied[name] for name in _REMOTES if name in applied}
    if remote and all(reveal(fields.get(name)) == reveal(applied.get(name)) for name in _TRAFFIC):
        message = "it keeps its remote, although the template no longer states one"
        context.note(message, "State the remote that it should have.")
        fields |= remote
    return [context.main(fields)]


def _group(context: ResourceContext) -> list[Object]:
    wanted = reveal(context.values.get("delete_default_rules"))
    drop = if_known(wanted, lambda on: ["ingress", "egress"] if on else None)
    return [context.main(context.fields() | {"drop_default_rules": drop})]


def _nova_rule(context: ResourceContext, rule: Values) -> Json:
    """Return the Neutron fields for a rule block of Nova's form, in which -1 means any port, type or code."""
    protocol = require_known(rule.get("ip_protocol", "-1")).lower()
    own = id_of(context.address) if require_known(rule.get("self")) else None
    if "cidr" in rule and own is not None:
        context.fail("a rule takes cidr or self, not both", "self", inside=rule)

    def port(name: str) -> Value:
        lowest = 1 if protocol in ("tcp", "udp", "6", "17") else 0
        return if_known(
            reveal(rule.get(name, -1)), lambda port: None if port < 0 or protocol == "-1" else max(port, lowest)
        )

    low = port("from_port")
    if not has_ports(protocol) and (low, port("to_port")) in ((0, 0), (0, 65535), (1, 65535)):
        low = None  # The block must state ports, and these restrict nothing.
    return {
        "group": id_of(context.address),
        "direction": "ingress",
        "protocol": None if protocol == "-1" else protocol,
        "port_min": low,
        "port_max": None if low is None else port("to_port"),
        "remote_prefix": rule.get("cidr"),
        "remote_group": own or rule.get("from_group_id"),
    }


def _nova_group(context: ResourceContext) -> list[Object]:
    rules = enumerate(context.values.get("rule", []))
    parts = [context.part(f"rule{index}", "rule", _nova_rule(context, rule), rule.span) for index, rule in rules]
    for part in parts:
        if part.fields["remote_prefix"] is None and part.fields["remote_group"] is None:
            hint = 'Give it cidr, from_group_id or self. To admit everyone, write cidr = "0.0.0.0/0".'
            part.hazard = in_template("this rule does not say whom it admits", part.span, hint)
    records = context.eval_context.recorded(context.address) if context.ignores("rule") else []
    if records and not any(each.intent for each in records):
        kept = (each.fields | {"group": id_of(context.address)} for each in records if each.kind == "rule")
        parts = [context.part(f"rule{index}", "rule", fields) for index, fields in enumerate(kept)]
    group = context.main(context.fields())
    if "rule" not in context.values and "rule" not in context.values.emptied:
        group.lasting_links = {"rule": "The provider keeps rules once the last block goes. `rule = []` removes them."}
    return [group, *parts]


def _port_groups(context: ResourceContext) -> list[Object]:
    field = "only_groups" if require_known(context.values.get("enforce")) else "groups"
    link = context.main(context.fields() | {field: context.values.get("security_group_ids", [])})
    link.defaults = {"groups": KEEP}  # Turning enforce on does not take the stated groups off the port.
    return [link]


TYPES = {
    "openstack_networking_secgroup_v2": overlay(
        SECURITY_GROUP,
        {
            **TENANT,
            "name": string("name", required=True),
            "delete_default_rules": boolean(affects=("security_group.drop_default_rules",)),
        },
        without=["drop_default_rules"],
        lower=_group,
        computed=("description", "stateful"),
    ),
    "openstack_networking_secgroup_rule_v2": overlay(
        RULE,
        TENANT | {key: argument_of(RULE.fields[key].type, key, required=True) for key in ("direction", "ethertype")},
        names={name: field.wire for name, field in RULE.fields.items()},
        lower=_rule,
        exclusive=(("remote_ip_prefix", "remote_group_id", "remote_address_group_id"),),
    ),
    "openstack_compute_secgroup_v2": openstack(
        {"name": string("name", required=True), "description": string("description"), "rule": blocks(_NOVA_RULE)},
        kind="security_group",
        lower=_nova_group,
    ),
    "openstack_networking_port_secgroup_associate_v2": openstack(
        {
            "port_id": string("port", required=True),
            "security_group_ids": string_set(required=True, affects=("port_groups.groups", "port_groups.only_groups")),
            "enforce": boolean(),
        },
        {"all_security_group_ids": live_set("security_groups")},
        kind="port_groups",
        lower=_port_groups,
    ),
}
