"""What Octavia refuses of a balancer's children, and the values that it fills in. Each rule sees the row as written."""

from collections.abc import Callable

from ..errors import Refusal
from ..routes import Call
from ..table import Row
from .resources import LISTENER, MEMBER, MONITOR, POLICY, POOL, RULE

_POOLS_FOR = {
    "TCP": "HTTP HTTPS PROXY PROXYV2 TCP",
    "HTTP": "HTTP PROXY PROXYV2",
    "HTTPS": "HTTPS PROXY PROXYV2 TCP",
    "TERMINATED_HTTPS": "HTTP PROXY PROXYV2",
    "UDP": "UDP",
    "SCTP": "SCTP",
    "PROMETHEUS": "",
}
_DATAGRAMS = ("UDP", "SCTP")
_TARGETS = {
    "REDIRECT_TO_POOL": "redirect_pool_id",
    "REDIRECT_TO_URL": "redirect_url",
    "REDIRECT_PREFIX": "redirect_prefix",
}


def invalid(detail: str) -> Refusal:
    return Refusal(400, f"Validation failure: {detail}")


def _check_pool_of(call: Call, listener: Row, pool_id: str) -> None:
    pool = POOL.find(call, pool_id)
    if pool["_balancer"] != listener["_balancer"]:
        raise Refusal(404, f"Pool {pool_id} not found.")
    if pool["protocol"] not in _POOLS_FOR[listener["protocol"]].split():
        raise invalid(
            f"The pool protocol {pool['protocol']} is invalid while the listener protocol is {listener['protocol']}."
        )


def _listener(call: Call, row: Row) -> None:
    protocol, has_certificate = row["protocol"], row["default_tls_container_ref"] or row["sni_container_refs"]
    for other in call.cloud.lb_listeners.where("_parent", row["_parent"]):
        is_alike = other["protocol"] == protocol or not {other["protocol"], protocol} & {*_DATAGRAMS}
        if other is not row and other["protocol_port"] == row["protocol_port"] and is_alike:
            used = f"protocol {other['protocol']} and protocol_port {row['protocol_port']}"
            raise Refusal(409, f"Another Listener on this Load Balancer is already using {used}")
    if row["default_pool_id"]:
        _check_pool_of(call, row, row["default_pool_id"])
    if row["insert_headers"] and protocol not in ("HTTP", "TERMINATED_HTTPS"):
        raise Refusal(400, f"insert-headers is not a valid option for a {protocol} protocol listener.")
    if has_certificate and protocol not in ("TERMINATED_HTTPS", "PROMETHEUS"):
        raise invalid(f"Certificate container references are not allowed on {protocol} protocol listeners.")
    if protocol == "TERMINATED_HTTPS" and not has_certificate:
        raise invalid(f"An SNI or default certificate container reference must be provided for {protocol} listeners.")
    if row["client_authentication"] != "NONE" and not row["client_ca_tls_container_ref"]:
        raise invalid(f"Client authentication setting {row['client_authentication']} requires a client CA reference.")
    if row["hsts_max_age"] is not None and protocol != "TERMINATED_HTTPS":
        raise invalid("The HSTS feature can only be used for listeners using the TERMINATED_HTTPS protocol.")


def _pool(call: Call, row: Row) -> None:
    persistence = row["session_persistence"]
    if persistence and bool(persistence["cookie_name"]) != (persistence["type"] == "APP_COOKIE"):
        raise invalid('Field "cookie_name" goes with session persistence of type "APP_COOKIE", and only with that.')


def _member(call: Call, row: Row) -> None:
    if row["subnet_id"] and not call.visible(call.cloud.subnets, row["subnet_id"]):
        raise Refusal(400, f"Subnet {row['subnet_id']} not found.")
    for other in call.cloud.lb_members.having("address", row["address"]):
        if other is not row and (other["_parent"], other["protocol_port"]) == (row["_parent"], row["protocol_port"]):
            used = f"ip {row['address']} on protocol_port {row['protocol_port']}"
            raise Refusal(409, f"Another member on this pool is already using {used}")


def _monitor(call: Call, row: Row) -> None:
    if len(call.cloud.lb_healthmonitors.having("_parent", row["_parent"])) > 1:
        raise Refusal(409, "This pool already has a health monitor")
    is_datagram = call.cloud.lb_pools[row["_parent"]]["protocol"] in _DATAGRAMS
    if row["type"] in (("HTTPS", "PING", "TLS-HELLO") if is_datagram else ("UDP-CONNECT", "SCTP")):
        raise invalid(f"The {row['type']} type is not supported for the pool's protocol.")
    for name, default in {"http_method": "GET", "url_path": "/", "expected_codes": "200"}.items():
        if row["type"] in ("HTTP", "HTTPS"):
            call.cloud.lb_healthmonitors.update(row, **{name: row[name] or default})
        elif row[name]:
            raise Refusal(400, f"{name} is not a valid option for health monitors of type {row['type']}")
    if row["domain_name"] and row["http_version"] != 1.1:
        raise invalid("'http_version' 1.1 must be specified when 'domain_name' is provided.")


def _policy(call: Call, row: Row) -> None:
    table, target = call.cloud.lb_l7policies, _TARGETS.get(row["action"])
    if target and not row[target]:
        raise Refusal(400, f"Invalid L7 Policy arguments: {target} must not be None")
    code = row["redirect_http_code"] or 302 if target in ("redirect_url", "redirect_prefix") else None
    table.update(row, redirect_http_code=code, **{name: None for name in _TARGETS.values() if name != target})
    if row["redirect_pool_id"]:
        _check_pool_of(call, call.cloud.lb_listeners[row["_parent"]], row["redirect_pool_id"])
    others = sorted((each for each in table.having("_parent", row["_parent"]) if each is not row), key=_position)
    others.insert(row["position"] - 1, row)
    for position, each in enumerate(others, 1):
        table.update(each, position=position)


def _position(policy: Row) -> int:
    return int(policy["position"])


def _rule(call: Call, row: Row) -> None:
    if row["type"] in ("HEADER", "COOKIE", "SSL_DN_FIELD") and not row["key"]:
        raise Refusal(400, "Invalid L7 Rule: L7 rule type requires a key")
    if row["type"] == "FILE_TYPE" and row["compare_type"] not in ("REGEX", "EQUAL_TO"):
        raise Refusal(400, "Invalid L7 Rule: invalid comparison type for rule type")


RULES: dict[str, Callable[[Call, Row], None]] = {
    LISTENER.name: _listener,
    POOL.name: _pool,
    MEMBER.name: _member,
    MONITOR.name: _monitor,
    POLICY.name: _policy,
    RULE.name: _rule,
}
