"""Nova's proxies for Neutron's security groups and floating IPs, which Terraform's older `compute` types call.

The collections end at microversion 2.35, and the server's actions at 2.43.
"""

from dataclasses import replace

from .. import schema
from ..errors import Refusal, no_route
from ..network.floating_ips import FLOATING_IPS
from ..network.resources import Resource, create, find, update
from ..network.security_groups import GROUPS, RULES
from ..routes import Call, Reply, dispatch, nova, pick
from ..table import Row
from .nics import ports_of

_GROUP: schema.Fields = {"name": schema.name, "description": schema.text}
_RULE: schema.Fields = {
    **{name: schema.nullable(schema.string) for name in ("parent_group_id", "group_id", "ip_protocol", "cidr")},
    **{name: schema.integer(-1, 65535) for name in ("from_port", "to_port")},
}


def _require_proxy(call: Call, last: int = 35) -> None:
    if call.minor > last:
        raise no_route()


def _find(call: Call, resource: Resource, row_id: str) -> Row:
    _require_proxy(call)
    return find(call, resource.name, row_id)


def _delete(call: Call, resource: Resource, row_id: str) -> None:
    """Have Neutron delete an object. Nova reports an object that is in use as a bad request."""
    _require_proxy(call)
    try:
        dispatch(replace(call, service="network"), "DELETE", [resource.plural.replace("_", "-"), row_id])
    except Refusal as refusal:
        raise Refusal(400 if refusal.status == 409 else refusal.status, refusal.message) from None


def _rule_view(call: Call, rule: Row) -> Row:
    remote, ports = (
        call.cloud.security_groups.get(rule["remote_group_id"]),
        (rule["port_range_min"], rule["port_range_max"]),
    )
    if rule["protocol"] and ports == (None, None):
        ports = (1, 65535) if rule["protocol"] in ("tcp", "udp") else (-1, -1)
    return {
        "id": rule["id"],
        "parent_group_id": rule["security_group_id"],
        "ip_protocol": rule["protocol"],
        "from_port": ports[0],
        "to_port": ports[1],
        "group": pick(remote, ("name", "tenant_id")) if remote else {},
        "ip_range": {} if remote else {"cidr": rule["remote_ip_prefix"] or "0.0.0.0/0"},
    }


def _group_view(call: Call, group: Row) -> Row:
    rules = call.cloud.security_group_rules.where("security_group_id", group["id"])
    shown = [_rule_view(call, rule) for rule in rules if rule["direction"] == "ingress"]
    return pick(group, ("id", "name", "description", "tenant_id")) | {"rules": shown}


@nova("GET", "/os-security-groups")
def list_groups(call: Call) -> Row:
    _require_proxy(call)
    groups = sorted(call.cloud.security_groups.where("_project", call.project), key=lambda group: group["name"])
    return {"security_groups": [_group_view(call, group) for group in groups]}


@nova("GET", "/os-security-groups/*")
def show_group(call: Call, group_id: str) -> Row:
    return {"security_group": _group_view(call, _find(call, GROUPS, group_id))}


@nova("POST", "/os-security-groups")
def create_group(call: Call) -> Row:
    _require_proxy(call)
    return show_group(call, create(call, GROUPS, schema.payload(call, "security_group", _GROUP, _GROUP))["id"])


@nova("PUT", "/os-security-groups/*")
def update_group(call: Call, group_id: str) -> Row:
    update(call, GROUPS, _find(call, GROUPS, group_id), schema.payload(call, "security_group", _GROUP, _GROUP))
    return show_group(call, group_id)


@nova("DELETE", "/os-security-groups/*", 202)
def delete_group(call: Call, group_id: str) -> None:
    _delete(call, GROUPS, group_id)


@nova("POST", "/os-security-group-rules")
def create_rule(call: Call) -> Row:
    _require_proxy(call)
    given = schema.payload(call, "security_group_rule", _RULE, ["parent_group_id"])
    cidr = None if given.get("group_id") else given.get("cidr") or "0.0.0.0/0"
    ports = {"port_range_min": given.get("from_port", -1), "port_range_max": given.get("to_port", -1)}
    fields = {
        "security_group_id": given["parent_group_id"],
        "direction": "ingress",
        "ethertype": "IPv6" if ":" in (cidr or "") else "IPv4",
        "protocol": given.get("ip_protocol"),
        "remote_ip_prefix": cidr,
        "remote_group_id": given.get("group_id"),
        **{name: port for name, port in ports.items() if port != -1},
    }
    return {"security_group_rule": _rule_view(call, create(call, RULES, fields))}


@nova("DELETE", "/os-security-group-rules/*", 202)
def delete_rule(call: Call, rule_id: str) -> None:
    _delete(call, RULES, rule_id)


@nova("GET", "/os-floating-ips/*")
def show_floating_ip(call: Call, floating_id: str) -> Row:
    floating = _find(call, FLOATING_IPS, floating_id)
    network, port = call.cloud.networks[floating["floating_network_id"]], call.cloud.ports.get(floating["port_id"])
    body = {"id": floating["id"], "ip": floating["floating_ip_address"], "pool": network["name"] or network["id"]}
    return {"floating_ip": body | {"fixed_ip": floating["fixed_ip_address"], "instance_id": port and port["device_id"]}}


@nova("POST", "/os-floating-ips")
def create_floating_ip(call: Call) -> Row:
    _require_proxy(call)
    pool = call.body.get("pool") if isinstance(call.body, dict) else None
    for network in call.cloud.networks.having("router:external", True):
        if (pool or "nova") in (network["id"], network["name"]):
            return show_floating_ip(call, create(call, FLOATING_IPS, {"floating_network_id": network["id"]})["id"])
    raise Refusal(404, "Floating IP pool not found.")


@nova("DELETE", "/os-floating-ips/*", 202)
def delete_floating_ip(call: Call, floating_id: str) -> None:
    _delete(call, FLOATING_IPS, floating_id)


def change_floating_ip(call: Call, server: Row) -> Reply:
    """Run the server action `addFloatingIp` or `removeFloatingIp`."""
    _require_proxy(call, 43)
    (action,) = call.body
    given = schema.payload(call, action, {"address": schema.string, "fixed_address": schema.string}, ["address"])
    floating = call.cloud.floatingips.first("floating_ip_address", given["address"])
    if not floating or not call.owns(floating):
        raise Refusal(404, "floating IP not found")
    ports = {ip: port["id"] for port in ports_of(call.cloud, server) for ip in port["_ips"] if "." in ip}
    fields: Row = {"port_id": None}
    if action == "addFloatingIp":
        if (ip := given.get("fixed_address", next(iter(ports), None))) not in ports:
            raise Refusal(400, "Specified fixed address not assigned to instance")
        fields = {"port_id": ports[ip], "fixed_ip_address": ip}
    elif floating["port_id"] not in ports.values():
        raise Refusal(409, f"Floating IP {given['address']} is not associated with instance {server['id']}.")
    update(replace(call, body={"floatingip": fields}), FLOATING_IPS, floating, fields)
    return Reply(202)
