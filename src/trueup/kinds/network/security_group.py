"""The `security_group` kind, and the `rule` kind: a link that is identified by its group and the traffic it allows."""

import operator
from collections.abc import Iterator

from trueup.kinds.collections import PORTS, RULES, SECURITY_GROUPS
from trueup.kinds.common import NAME, TEXT, current, delete_path, reference, same_text, stated
from trueup.kinds.network.ip_addresses import canonical_network
from trueup.kinds.network.neutron import STANDARD_FIELDS
from trueup.kinds.network.topology import is_port_removed, label
from trueup.kinds.rest import rest_kind
from trueup.model.cloud import CloudError
from trueup.model.cloud_view import CloudView
from trueup.model.diagnostics import did_you_mean
from trueup.model.field_types import BOOLEAN, CIDR, choice, integer, list_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link, OrderKey
from trueup.model.marks import has_mark, is_crowded, marked_text, unmarked_text
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json, Value, is_known

PROTOCOL_NUMBERS = {
    "icmp": 1,
    "igmp": 2,
    "ipip": 4,
    "tcp": 6,
    "egp": 8,
    "udp": 17,
    "dccp": 33,
    "ipv6-encap": 41,
    "ipv6-route": 43,
    "ipv6-frag": 44,
    "rsvp": 46,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "ipv6-icmp": 58,
    "icmpv6": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ospf": 89,
    "vrrp": 112,
    "pgm": 113,
    "sctp": 132,
    "udplite": 136,
    "hopopt": 0,
}
_PROTOCOLS_WITH_PORTS = ("6", "17", "33", "132", "136")
_ICMP = ("1", "58")
_IPV6_PROTOCOLS = ("41", "43", "44", "58", "59", "60")
DIRECTION = choice("ingress", "egress")

_RULE_FIELDS = {
    "group": reference("security_group", Change.REPLACE, required=True),
    "direction": Field(Change.REPLACE, type=DIRECTION),
    "ethertype": Field(Change.REPLACE, type=choice("IPv4", "IPv6")),
    "protocol": Field(Change.REPLACE),
    "port_min": Field(Change.REPLACE, type=integer(), wire="port_range_min"),
    "port_max": Field(Change.REPLACE, type=integer(), wire="port_range_max"),
    "remote_prefix": Field(Change.REPLACE, wire="remote_ip_prefix", type=CIDR),
    "remote_group": Field(Change.REPLACE, wire="remote_group_id", refers="security_group"),
    "remote_address_group": Field(Change.REPLACE, wire="remote_address_group_id"),
    # Neutron's default rules have a null description, and such a rule can stand for a rule of ours.
    "description": Field(Change.REPLACE, "", TEXT, same=lambda wanted, live: live is None or same_text(wanted, live)),
}
_ENDS = tuple(name for name in _RULE_FIELDS if name != "description")


def _ethertype(fields: Json) -> Value:
    return fields.get("ethertype") or ("IPv6" if ":" in str(fields.get("remote_prefix")) else "IPv4")


def _protocol(fields: Json) -> Value:
    """Return the rule's protocol as a number in text where it has one, or None for any protocol."""
    protocol = fields.get("protocol")
    if not isinstance(protocol, str | int):
        return protocol
    number = str(PROTOCOL_NUMBERS.get(str(protocol).lower(), protocol)).lower()
    return None if number in ("", "any") else "58" if (number, _ethertype(fields)) == ("1", "IPv6") else number


def _identity(fields: Json) -> OrderKey:
    """Return a key that is equal for two spellings of one rule, such as "tcp" and 6, or 0.0.0.0/0 and no prefix."""
    protocol, ports = _protocol(fields), (fields.get("port_min"), fields.get("port_max"))
    prefix = canonical_network(fields.get("remote_prefix"))
    return (
        fields["group"],
        fields.get("direction", "ingress"),
        _ethertype(fields),
        protocol,
        *((None, None) if ports == (1, 65535) and protocol in _PROTOCOLS_WITH_PORTS else ports),
        None if prefix in ("0.0.0.0/0", "::/0") else prefix,
        fields.get("remote_group"),
        fields.get("remote_address_group"),
    )


def _rule_fields(live: Json) -> Json:
    return {name: live.get(_RULE_FIELDS[name].wire or name) for name in _ENDS}


def _find_rule(group: Json | None, fields: Json) -> Json | None:
    identity, rules = _identity(fields), (group or {}).get("security_group_rules", [])
    near = (rule for rule in rules if rule["port_range_min"] in (None, 1, fields.get("port_min")))
    return next((rule for rule in near if _identity(_rule_fields(rule)) == identity), None)


def _extract_rule(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    return _find_rule(cloud_view.get(SECURITY_GROUPS, fields["group"]), fields)


def _is_default(rule: Json) -> bool:
    """Return whether Neutron made this rule along with its group. Only such rules have a null description."""
    return rule.get("description") is None


def _cache_rules(job: Job, group: str, *, added: Json | None = None, removed: str = "") -> None:
    """Add or remove a rule in the group's cached body, from which rules are read. That saves reading it again."""
    if live := job.cached(SECURITY_GROUPS, group):
        rules = [rule for rule in live["security_group_rules"] if rule["id"] != removed]
        job.cache(SECURITY_GROUPS, live | {"security_group_rules": [*rules, added] if added else rules})


def _is_of_another_stack(job: Job, group: str) -> bool:
    return job.applied("security_group", group) is None and has_mark(job.cached(SECURITY_GROUPS, group) or {})


async def _ensure_rule(job: Job, fields: Json) -> str:
    """Return the id of the rule with these fields, and create the rule if the group lacks it."""
    group = fields["group"]
    if rule := _find_rule(job.cached(SECURITY_GROUPS, group), fields):
        return str(rule["id"])
    values = {"direction": "ingress"} | fields | {"ethertype": _ethertype(fields)}
    body = {_RULE_FIELDS[name].wire or name: value for name, value in values.items()}
    if _is_of_another_stack(job, group) and not is_crowded(body.get("description")):
        body["description"] = marked_text(body.get("description"), job.mark)  # That stack's repair then leaves it.
    if _protocol(fields) is None:
        body.pop("protocol", None)
    try:
        rule = await job.cloud.create(RULES, body, batch=group)
    except CloudError as error:
        if error.status != 409 or not (rule := _find_rule(await job.fresh(SECURITY_GROUPS, group), fields)):
            raise
    else:
        _cache_rules(job, group, added=rule)
    return str(rule["id"])


async def _remove_rule(job: Job, rule: Json) -> None:
    await delete_path(job.cloud, "network", f"{RULES.path}/{rule['id']}")
    _cache_rules(job, rule["security_group_id"], removed=rule["id"])


async def _delete_rule(job: Job) -> None:
    """Delete the rule, unless its group is deleted too, or it is one of the default rules that the group keeps."""
    group = job.fields["group"]
    rule = _find_rule(job.cached(SECURITY_GROUPS, group), job.fields)
    if rule is None or job.is_deleted(group):
        return
    dropped = (job.applied("security_group", group) or {}).get("drop_default_rules", [])
    if not _is_default(rule) or rule["direction"] in dropped:
        await _remove_rule(job, rule)


def _validate_rule(fields: Json) -> Iterator[Finding]:
    if not is_known({name: value for name, value in fields.items() if "group" not in name}):
        return
    low, high, protocol = fields.get("port_min"), fields.get("port_max"), _protocol(fields)
    if (low, high) != (None, None) and protocol is None:
        yield Finding("a rule with ports needs a protocol", "port_min")
    elif protocol in _PROTOCOLS_WITH_PORTS and (low, high) != (None, None):
        if low is None or high is None or not 1 <= low <= high <= 65535:
            yield Finding("a port range needs both ends, in order, from 1 to 65535", "port_min")
    elif protocol in _ICMP and (low, high) != (None, None):
        if low is None or not all(isinstance(each, int) and 0 <= each <= 255 for each in (low, high or 0)):
            yield Finding("an ICMP rule takes a type, and perhaps a code, from 0 to 255 in place of ports", "port_min")
    if "remote_prefix" in fields and (":" in fields["remote_prefix"]) != (_ethertype(fields) == "IPv6"):
        yield Finding(f"the remote prefix is not an {_ethertype(fields)} network", "remote_prefix")
    if "remote_prefix" in fields and "remote_group" in fields:
        yield Finding("a rule takes a remote prefix or a remote group, not both", "remote_prefix")


def has_ports(protocol: str) -> bool:
    """Return whether Neutron takes ports, or an ICMP type and code, with this protocol."""
    return _protocol({"protocol": protocol}) in _PROTOCOLS_WITH_PORTS + _ICMP


def _check_rule(draft: Draft) -> Iterator[Finding]:
    """Report a new rule whose protocol Neutron refuses. Old releases took more, so an existing rule is left alone."""
    fields, protocol = draft.fields, _protocol(draft.fields)
    if draft.action != "create" or not isinstance(protocol, str):
        return
    if protocol != "ip" and not (protocol.isdecimal() and int(protocol) <= 255):
        hint = did_you_mean(protocol, PROTOCOL_NUMBERS) or "Give its name, or its number from 0 to 255."
        yield Finding(f"there is no protocol {fields['protocol']!r}", "protocol", hint)
    elif not has_ports(protocol) and any(isinstance(fields.get(name), int) for name in ("port_min", "port_max")):
        yield Finding(f"protocol {fields['protocol']} has no ports", "port_min", "Leave the ports out.")
    elif protocol in _IPV6_PROTOCOLS and _ethertype(fields) == "IPv4" and is_known(fields.get("remote_prefix")):
        yield Finding(f"protocol {fields['protocol']} needs the ethertype IPv6", "protocol")


RULE = Kind(
    name="rule",
    fields=_RULE_FIELDS,
    link=Link(
        ends=_ENDS,
        parents={"group": SECURITY_GROUPS},
        extract=_extract_rule,
        identity=_identity,
        signs=lambda fields, live: [("rule", live["id"])],
    ),
    create=lambda job: _ensure_rule(job, job.fields),
    delete=_delete_rule,
    present=lambda body, private: (
        body | {"description": body.get("description") and unmarked_text(body["description"])}
    ),
    requires=lambda fields, peer: [("rules of", fields["group"])],
    validate=_validate_rule,
    check=_check_rule,
    usage=lambda _: {("network", "security_group_rule"): 1},
)


async def _settle_default_rules(job: Job) -> None:
    """Delete or restore the rules that Neutron made with the group, as `drop_default_rules` says of each direction."""
    is_new = job.record.intent == "create"
    if not is_new and "drop_default_rules" not in job.changed:
        return
    live = (is_new and job.cached(SECURITY_GROUPS, job.id)) or await current(job, SECURITY_GROUPS, job.id)
    if "born_with" not in job.record.private:
        born_with = [rule for rule in live["security_group_rules"] if is_new or _is_default(rule)]
        job.save_private(born_with=[_rule_fields(rule) for rule in born_with])
    for fields in job.record.private["born_with"]:
        if fields["direction"] not in job.fields.get("drop_default_rules", []):
            await _ensure_rule(job, stated(**fields))
        elif (rule := _find_rule(live, fields)) and job.applied("rule", rule["id"]) is None:
            await _remove_rule(job, rule)


def _what_it_opens(rule: Json) -> str:
    """Describe a live rule, as in "opens tcp port 23 to 0.0.0.0/0"."""
    number, low, high = _protocol(_rule_fields(rule)), rule.get("port_range_min"), rule.get("port_range_max")
    name = next((name for name, each in PROTOCOL_NUMBERS.items() if str(each) == number), f"protocol {number}")
    if low is None:
        traffic = "all traffic" if number is None else f"all {name} traffic"
    elif number in _PROTOCOLS_WITH_PORTS:
        traffic = f"{name} port {low}" if low == high else f"{name} ports {low}-{high}"
    else:
        traffic = f"{name} type {low}" + f" code {high}" * (high is not None)
    peer = rule.get("remote_ip_prefix") or ("::/0" if rule.get("ethertype") == "IPv6" else "0.0.0.0/0")
    if group := rule.get("remote_group_id") or rule.get("remote_address_group_id"):
        peer = f"the members of group {group}"
    return f"opens {traffic} to {peer}" if rule["direction"] == "ingress" else f"lets {traffic} out to {peer}"


def _added_rules(live: Json, record: Record) -> Iterator[tuple[OrderKey, str]]:
    born_with = record.private.get("born_with", [])
    expected = [each for each in born_with if each["direction"] not in record.fields.get("drop_default_rules", [])]
    for rule in live.get("security_group_rules", []):
        if not _is_default(rule) and _rule_fields(rule) not in expected:
            yield ("rule", rule["id"]), f"a rule that {_what_it_opens(rule)} (id {rule['id']})"


def _added_rule(live: Json, sign: OrderKey) -> tuple[str, Json, Json] | None:
    rule = next(each for each in live["security_group_rules"] if ("rule", each["id"]) == sign)
    return None if has_mark(rule) else ("rule", stated(**_rule_fields(rule)), rule)


def _keeps_group(draft: Draft, port: Json, group: str) -> bool:
    """Return whether a port that has the group will still have it when the plan has run."""
    if is_port_removed(draft, port) or draft.is_released(("port_groups", port["id"])):
        return False
    owner = draft.outlook.of(port["id"])
    if not owner and group in draft.recorded(port["device_id"]).get("security_groups", ()):
        owner = draft.outlook.of(port["device_id"])  # A port that Nova made follows its server's groups.
    groups = (owner or port).get("security_groups")
    return isinstance(groups, list) and group in groups


def _check_group(draft: Draft) -> Iterator[Finding]:
    """Refuse the name `default`, and the delete of a group that ports use or that other groups' rules name.

    Neutron would delete those rules.
    """
    if "name" in draft.changed and str(draft.fields.get("name")).lower() == "default":
        hint = "Give it another name. A rule can be added to the project's own group without declaring that group."
        yield Finding("Neutron keeps the name 'default' for the group that every project has", "name", hint)
    if draft.action == "delete" and draft.outlook.is_whole:
        for port in draft.cloud_view.list(PORTS, security_groups=draft.live["id"]) or []:
            if _keeps_group(draft, port, draft.live["id"]):
                command = f"openstack port unset --security-group {draft.live['id']} {port['id']}"
                yield Finding(f"{label(draft, 'port', port)} uses it", hint=f"Take it off first: `{command}`.")
    rules = draft.cloud_view.list(RULES, remote_group_id=draft.live["id"]) if draft.action == "delete" else None
    for rule in rules or []:
        if not draft.is_deleted(rule["security_group_id"]) and not draft.is_released(RULE.identity(_rule_fields(rule))):
            message = f"rule {rule['id']} of group {rule['security_group_id']} names it"
            yield Finding(message, hint="Remove that rule first.")


SECURITY_GROUP = rest_kind(
    SECURITY_GROUPS,
    {
        "name": NAME,
        "stateful": Field(
            default=True, type=BOOLEAN, readable=False, echoes=operator.eq, extension="stateful-security-group"
        ),
        "drop_default_rules": Field(default=[], type=list_of(DIRECTION), wire="-", readable=False),
        **STANDARD_FIELDS,
    },
    marked_in="description",
    settle=_settle_default_rules,
    provides=lambda id, fields, peer: [("rules of", id)],
    usage=lambda _: {("network", "security_group"): 1, ("network", "security_group_rule"): 2},
    additions=_added_rules,
    added_link=_added_rule,
    check=_check_group,
)
