"""Octavia's seven resources: the attributes of each, and how its rows are made, found and shown."""

from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Any

from .. import schema
from ..cloud_state import CloudState, new_id
from ..errors import Refusal
from ..routes import Call, public
from ..schema import Check, boolean, integer, list_of, nullable, one_of, text, uuid
from ..table import Row, Table

REQUIRED = object()
Attributes = dict[str, tuple[Check, Any]]
"""By name: the validator and the default."""


@dataclass(frozen=True)
class Resource:
    """One resource. Each row has `_balancer`, and `_parent` for the row that it is deleted with."""

    name: str
    plural: str
    label: str
    """Its name in messages."""
    fixed: Attributes
    changeable: Attributes

    def table(self, cloud: CloudState) -> Table:
        return cloud.tables[f"lb_{self.plural}"]

    def under(self, cloud: CloudState, parent: Row) -> list[Row]:
        return self.table(cloud).where("_parent", parent["id"])

    def find(self, call: Call, row_id: Any) -> Row:
        if not (row := self.table(call.cloud).get(row_id)):
            raise Refusal(404, f"{self.label} {row_id} not found.")
        if not call.owns(row):
            raise Refusal(403, "Policy does not allow this request to be performed.")
        return row

    def created(self, given: Any) -> Row:
        """Return the attributes of a create request, checked and with their defaults."""
        attributes = self.fixed | self.changeable
        required = [name for name, (_, default) in attributes.items() if default is REQUIRED]
        checks = {name: check for name, (check, _) in attributes.items()} | {"project_id": text, "tenant_id": text}
        stated = {name: value for name, value in schema.mapping(given).items() if value is not None}
        values: Row = schema.record(checks, required)(stated)
        return {name: values.get(name, default) for name, (_, default) in attributes.items()}

    def changed(self, given: Any) -> Row:
        """Return the attributes of an update request, checked. A null stands for the default."""
        values = schema.record({name: nullable(check) for name, (check, _) in self.changeable.items()})(given)
        values = {name: self.changeable[name][1] if value is None else value for name, value in values.items()}
        if nulled := [name for name, value in values.items() if value is REQUIRED]:
            raise Refusal(400, f"None is not a valid option for {nulled[0]}")
        return dict(values)

    def add(self, call: Call, values: Row, parent: Row | None) -> Row:
        row_id, project = new_id(), parent["_project"] if parent else call.project
        if (
            0
            <= call.cloud.settings.quotas.get(self.name, -1)
            <= len(self.table(call.cloud).having("_project", project))
        ):
            raise Refusal(403, f"Quota has been met for resources: {self.label}")
        return self.table(call.cloud).add(
            {"id": row_id, **values, "project_id": project, "tenant_id": project, "_project": project}
            | {"provisioning_status": "PENDING_CREATE", "operating_status": "OFFLINE"}
            | {"created_at": call.cloud.stamp()[:-1], "updated_at": None}
            | {"_parent": parent and parent["id"], "_balancer": parent["_balancer"] if parent else row_id}
        )


def _address(value: Any) -> str:
    ip_address(schema.string(value))
    return str(value)


def _cidr(value: Any) -> str:
    return str(ip_network(schema.string(value), strict=False))


def _persistence(value: Any) -> Row:
    known = {"type": one_of("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"), "cookie_name": nullable(text)}
    unset: Row = dict.fromkeys(("cookie_name", "persistence_timeout", "persistence_granularity"))
    return unset | dict(schema.record(known, ["type"])(value))


def _choice(words: str) -> tuple[Check, Any]:
    return one_of(*words.split()), REQUIRED


def _unset(check: Check, names: str) -> Attributes:
    return dict.fromkeys(names.split(), (check, None))


_COMMON: Attributes = {"admin_state_up": (boolean, True), "tags": (list_of(text), [])}
_NAMED: Attributes = _COMMON | {"name": (text, "")}
_DESCRIBED: Attributes = _NAMED | {"description": (text, "")}
_TLS = _unset(schema.string, "tls_ciphers") | _unset(list_of(text), "tls_versions alpn_protocols")
_PORT = integer(1, 65535)
_URL = schema.matching(r"https?://[^\s/]+\S*")
_TIMEOUTS = {"client_data": 50000, "member_connect": 5000, "member_data": 50000, "tcp_inspect": 0}

BALANCER = Resource(
    "loadbalancer",
    "loadbalancers",
    "Load Balancer",
    _unset(uuid, "vip_subnet_id vip_network_id vip_port_id flavor_id")
    | {"vip_address": (_address, None), "availability_zone": (text, None)}
    | {"provider": (one_of("amphora", "octavia"), "amphora")},
    _DESCRIBED | _unset(uuid, "vip_qos_policy_id"),
)
LISTENER = Resource(
    "listener",
    "listeners",
    "Listener",
    {"protocol": _choice("TCP UDP SCTP HTTP HTTPS TERMINATED_HTTPS PROMETHEUS"), "protocol_port": (_PORT, REQUIRED)},
    _DESCRIBED
    | _TLS
    | _unset(text, "default_tls_container_ref client_ca_tls_container_ref client_crl_container_ref")
    | {f"timeout_{name}": (integer(0), default) for name, default in _TIMEOUTS.items()}
    | {
        "default_pool_id": (uuid, None),
        "connection_limit": (integer(-1), -1),
        "sni_container_refs": (list_of(text), []),
        "client_authentication": (one_of("NONE", "OPTIONAL", "MANDATORY"), "NONE"),
        "insert_headers": (schema.metadata, {}),
        "allowed_cidrs": (lambda value: list_of(_cidr)(value) or None, None),
        "hsts_max_age": (integer(0), None),
        "hsts_include_subdomains": (boolean, False),
        "hsts_preload": (boolean, False),
    },
)
POOL = Resource(
    "pool",
    "pools",
    "Pool",
    {"protocol": _choice("TCP UDP SCTP HTTP HTTPS PROXY PROXYV2")},
    _DESCRIBED
    | _TLS
    | _unset(text, "tls_container_ref ca_tls_container_ref crl_container_ref")
    | {
        "lb_algorithm": _choice("ROUND_ROBIN LEAST_CONNECTIONS SOURCE_IP SOURCE_IP_PORT"),
        "session_persistence": (_persistence, None),
        "tls_enabled": (boolean, False),
    },
)
MEMBER = Resource(
    "member",
    "members",
    "Member",
    {"address": (_address, REQUIRED), "protocol_port": (_PORT, REQUIRED), "subnet_id": (uuid, None)},
    _NAMED
    | {"weight": (integer(0, 256), 1), "backup": (boolean, False)}
    | {"monitor_address": (_address, None), "monitor_port": (_PORT, None)},
)
MONITOR = Resource(
    "healthmonitor",
    "healthmonitors",
    "Health Monitor",
    {"type": _choice("HTTP HTTPS PING TCP TLS-HELLO UDP-CONNECT SCTP")},
    _NAMED
    | {
        "delay": (integer(0), REQUIRED),
        "timeout": (integer(0), REQUIRED),
        "max_retries": (integer(1, 10), REQUIRED),
        "max_retries_down": (integer(1, 10), 3),
        "http_method": (_choice("GET HEAD POST PUT DELETE TRACE OPTIONS CONNECT PATCH")[0], None),
        "url_path": (schema.matching(r"/\S*"), None),
        "expected_codes": (schema.matching(r"\d{3}(\s*,\s*\d{3})*|\d{3}-\d{3}"), None),
        "http_version": (lambda value: one_of(1.0, 1.1)(float(value)), None),
        "domain_name": (schema.name, None),
    },
)
POLICY = Resource(
    "l7policy",
    "l7policies",
    "L7Policy",
    {},
    _DESCRIBED
    | _unset(_URL, "redirect_url redirect_prefix")
    | {
        "action": _choice("REJECT REDIRECT_TO_POOL REDIRECT_TO_URL REDIRECT_PREFIX"),
        "redirect_pool_id": (uuid, None),
        "redirect_http_code": (one_of(301, 302, 303, 307, 308), None),
        "position": (integer(1), 2**31 - 1),
    },
)
RULE = Resource(
    "rule",
    "rules",
    "L7Rule",
    {},
    _COMMON
    | {
        "type": _choice("COOKIE FILE_TYPE HEADER HOST_NAME PATH SSL_CONN_HAS_CERT SSL_VERIFY_RESULT SSL_DN_FIELD"),
        "compare_type": _choice("REGEX STARTS_WITH ENDS_WITH CONTAINS EQUAL_TO"),
        "key": (text, None),
        "value": (text, REQUIRED),
        "invert": (boolean, False),
    },
)
RESOURCES = (BALANCER, LISTENER, POOL, MEMBER, MONITOR, POLICY, RULE)


def listeners_of(cloud: CloudState, pool: Row) -> list[Row]:
    """Return the listeners that send to a pool, by default or through a policy."""
    policies = cloud.lb_l7policies.where("redirect_pool_id", pool["id"])
    ids = [each["id"] for each in cloud.lb_listeners.where("default_pool_id", pool["id"])]
    return [cloud.lb_listeners[each] for each in dict.fromkeys([*ids, *(policy["_parent"] for policy in policies)])]


def view(call: Call, resource: Resource, row: Row) -> Row:
    """Return a row as the API shows it, with the ids of its parents and children."""
    cloud, body = call.cloud, public(row)
    cloud.note_read(row["_balancer"])

    def ids(rows: list[Row]) -> list[Row]:
        return [{"id": each["id"]} for each in rows]

    if resource is BALANCER:
        body |= {"listeners": ids(LISTENER.under(cloud, row)), "pools": ids(POOL.under(cloud, row))}
        body |= {"additional_vips": [], "vip_sg_ids": [], "vip_vnic_type": "normal"}
    elif resource is LISTENER:
        body |= {"loadbalancers": [{"id": row["_parent"]}], "l7policies": ids(POLICY.under(cloud, row))}
    elif resource is POOL:
        body |= {"loadbalancers": [{"id": row["_parent"]}], "listeners": ids(listeners_of(cloud, row))}
        body["members"] = ids(MEMBER.under(cloud, row))
        body["healthmonitor_id"] = next((each["id"] for each in MONITOR.under(cloud, row)), None)
    elif resource is MONITOR:
        body["pools"] = [{"id": row["_parent"]}]
    elif resource is POLICY:
        body |= {"listener_id": row["_parent"], "rules": ids(RULE.under(cloud, row))}
    return body
