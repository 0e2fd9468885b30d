"""Security groups and their rules."""

from trueup.kinds.network.security_group import PROTOCOL_NUMBERS, SECURITY_GROUP
from trueup.languages.heat.types.cloud.common import (
    compact,
    filled,
    from_properties,
    has_shape,
    present,
    without_effect,
)
from trueup.languages.heat.types.cloud.overlay import overlay
from trueup.languages.heat.types.resource_type import Context, ResourceType
from trueup.languages.heat.types.schema import Properties, integer, list_of, map_of, shown, string
from trueup.model.diagnostics import Diagnostic, did_you_mean, in_template
from trueup.model.objects import Object
from trueup.model.values import Json, Value, has_secret, id_of, is_known, reveal

_RULE = {
    "direction": string(default="ingress", allowed=("ingress", "egress"), field="direction"),
    "ethertype": string(default="IPv4", allowed=("IPv4", "IPv6"), field="ethertype"),
    "port_range_min": integer(range=(0, 65535), field="port_min"),
    "port_range_max": integer(range=(0, 65535), field="port_max"),
    "remote_ip_prefix": string(format="net_cidr", field="remote_prefix"),
    "description": string(field="description"),
}
_INLINE_RULE = {
    **_RULE,
    "protocol": string(field="protocol"),
    "remote_mode": string(default="remote_ip_prefix", allowed=("remote_ip_prefix", "remote_group_id")),
    "remote_group_id": string(field="remote_group"),
}


def check_protocol(context: Context, rule: Properties, name: str) -> None:
    """Report an error if the property `name` is neither a protocol's name nor its number."""
    text = reveal(rule[name])
    if isinstance(text, str) and text.lower() not in ("", "any", *PROTOCOL_NUMBERS, *map(str, range(256))):
        hint = "" if has_secret(rule[name]) else did_you_mean(text, PROTOCOL_NUMBERS)
        message = f"{name} must be a protocol's name or a number up to 255, not {shown(rule[name])}"
        context.error(message, rule.span(name), hint)


def _missing_mode(rule: Properties) -> Diagnostic | None:
    """Return an error for a remote_group_id without its remote_mode. Heat ignores it, and the rule admits anyone."""
    if not present(rule, "remote_group_id") or reveal(rule["remote_mode"]) == "remote_group_id":
        return None
    message = "remote_group_id has no effect unless remote_mode is remote_group_id"
    hint = "Add `remote_mode: remote_group_id`. Without it, the rule is not limited to that group."
    return in_template(message, rule.span("remote_group_id"), hint)


def _blank_limit(rule: Properties, fields: Json) -> Diagnostic | None:
    """Return an error for a null or empty property that would leave a rule wider than meant. Heat refuses it too."""
    has_ports = str(reveal(fields.get("protocol"))).lower() in ("tcp", "udp", "6", "17")
    has_remote = "remote_prefix" in fields or "remote_group" in fields
    unlimited = {
        "protocol": "protocol" not in fields and "protocol IpProtocol",
        "port": has_ports and "port_min" not in fields and "port_range_min FromPort",
        "address": not has_remote and "remote_ip_prefix remote_group",
    }
    for noun, names in unlimited.items():
        for name in (each for each in (names or "").split() if each in rule.blank):
            hint = f"Give it a value. To admit every {noun}, leave the property out."
            return in_template(f"{name} is empty, so the rule would admit every {noun}", rule.span(name), hint)
    return None


def group_with_rules(context: Context, rules: list[tuple[Properties, Json]]) -> list[Object]:
    """Return a security group and its distinct rules. Stating any egress rule drops the default egress rules."""
    has_egress = any(reveal(fields.get("direction")) == "egress" for _, fields in rules)
    dropped = {"drop_default_rules": ["egress"] if has_egress else None}
    objects = [from_properties(context, "security_group", dropped, named=True)]
    seen: set[str] = set()
    for rule, fields in rules:
        fields = compact(fields)
        spelling = repr(sorted(reveal(fields).items()))
        if is_known(fields) and spelling in seen:
            continue
        seen.add(spelling)
        fields["group"] = id_of(context.address)
        part = f"rule{len(objects) - 1}"
        made = context.object("rule", fields, part=part, span=rule.span(), spans=rule.field_spans())
        made.hazard = (_missing_mode(rule) if "remote_mode" in rule.schema else None) or _blank_limit(rule, fields)
        objects.append(made)
    return objects


def _inline_rule(context: Context, rule: Properties) -> Json:
    check_protocol(context, rule, "protocol")
    if reveal(rule["remote_mode"]) == "remote_group_id":
        without_effect(context, rule, "remote_ip_prefix", "when remote_mode is remote_group_id")
        remote: Value = filled(rule["remote_group_id"]) or id_of(context.address)
        return rule.fields() | {"remote_group": remote, "remote_prefix": None}
    return rule.fields() | {"remote_group": None}


def _group(context: Context) -> list[Object]:
    properties = context.properties
    if reveal(properties["name"]) == "default":
        context.error("only the project's own security group can be named 'default'", properties.span("name"))
    if not has_shape(properties["rules"], "direction", "remote_mode"):
        return context.defer()
    return group_with_rules(context, [(rule, _inline_rule(context, rule)) for rule in properties["rules"]])


def _rule(context: Context) -> list[Object]:
    check_protocol(context, context.properties, "protocol")
    made = from_properties(context, "rule", {"protocol": filled(context.properties["protocol"])})
    made.hazard = _blank_limit(context.properties, made.fields)
    return [made]


TYPES = {
    "OS::Neutron::SecurityGroup": overlay(
        SECURITY_GROUP,
        {"stateful": {"default": None}, "rules": list_of(map_of(_INLINE_RULE), default=[])},
        without=("tags", "extra", "drop_default_rules"),
        lower=_group,
    ),
    "OS::Neutron::SecurityGroupRule": ResourceType(
        properties={
            "security_group": string(required=True, field="group"),
            **_RULE,
            "protocol": string(default="tcp", field="protocol"),
            "remote_group": string(field="remote_group"),
        },
        lower=_rule,
        collection="rule",
    ),
}
