"""The kinds of a load balancer's listeners, pools and health monitors."""

import re
from collections.abc import Iterator

from trueup.kinds.common import TEXT, flag, reference, same_members, same_set, same_text, stated
from trueup.kinds.load_balancer.collections import LISTENERS, MONITORS, POLICIES, POOLS, children_of, ids_in
from trueup.kinds.load_balancer.common import DESCRIBED, NAMED, change, octavia_kind
from trueup.kinds.load_balancer.member import PORT_NUMBER
from trueup.kinds.network.ip_addresses import parsed_network
from trueup.kinds.network.topology import expected, label
from trueup.kinds.rest import put
from trueup.model.field_types import CIDR, REFERENCE, STRING, choice, integer, list_of, map_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, OrderKey
from trueup.model.objects import Change
from trueup.model.values import Json, Value, is_known

_PROXIES = ("PROXY", "PROXYV2")
_POOL_PROTOCOLS = {
    "TCP": ("TCP", "HTTP", "HTTPS", *_PROXIES),
    "HTTP": ("HTTP", *_PROXIES),
    "HTTPS": ("HTTPS", "TCP", *_PROXIES),
    "TERMINATED_HTTPS": ("HTTP", *_PROXIES),
    "UDP": ("UDP",),
    "SCTP": ("SCTP",),
    "PROMETHEUS": (),
}
"""By a listener's protocol: those of the pools that it can send to."""
_DATAGRAMS = ("UDP", "SCTP")
_CERTIFICATES = ("default_tls_container_ref", "sni_container_refs")

_SECRET = Field(default=None, type=TEXT, same=same_text)
"""The URL of a secret or a container in Barbican."""
_TLS = {
    "tls_ciphers": Field(type=STRING),
    "tls_versions": Field(type=list_of(STRING), same=same_members),
    "alpn_protocols": Field(type=list_of(STRING), same=same_members),
}


def needs(fields: Json, name: str, *others: str) -> Iterator[Finding]:
    """Report a field that is stated without any of the others."""
    if fields.get(name) not in (None, False, "NONE", "", []) and is_known(fields[name]):
        if all(fields.get(other) in (None, "", []) for other in others):
            yield Finding(f"{name} needs {' or '.join(others)}", name)


def only_with(fields: Json, name: str, key: str, *allowed: str) -> Iterator[Finding]:
    """Report a field that is stated although the field `key` has none of the allowed values."""
    if fields.get(name) and is_known(fields[name]) and isinstance(fields[key], str) and fields[key] not in allowed:
        yield Finding(f"{name} is only for the {key} {' or '.join(allowed)}", name)


def check_protocols(draft: Draft, listener: Json, pool: Json, field: str) -> Iterator[Finding]:
    """Report a pool that the listener cannot send to."""
    theirs = _POOL_PROTOCOLS.get(listener.get("protocol", ""))
    if field in draft.changed and theirs is not None and isinstance(ours := pool.get("protocol"), str):
        if ours not in theirs:
            hint = f"It takes {', '.join(theirs) or 'no pool'}."
            yield Finding(f"a listener for {listener['protocol']} cannot send to a pool for {ours}", field, hint)


def _validate_listener(fields: Json) -> Iterator[Finding]:
    for name in _CERTIFICATES:
        yield from only_with(fields, name, "protocol", "TERMINATED_HTTPS", "PROMETHEUS")
    if fields["protocol"] == "TERMINATED_HTTPS" and not any(map(fields.get, _CERTIFICATES)):
        yield Finding(f"a listener for TERMINATED_HTTPS needs {' or '.join(_CERTIFICATES)}", "protocol")
    yield from only_with(fields, "insert_headers", "protocol", "HTTP", "TERMINATED_HTTPS")
    yield from only_with(fields, "hsts_max_age", "protocol", "TERMINATED_HTTPS")
    yield from needs(fields, "client_ca_tls_container_ref", *_CERTIFICATES)
    for name in ("client_authentication", "client_crl_container_ref"):
        yield from needs(fields, name, "client_ca_tls_container_ref")
    for name in ("hsts_include_subdomains", "hsts_preload"):
        yield from needs(fields, name, "hsts_max_age")


def _listener_holds(fields: Json) -> Iterator[OrderKey]:
    transport = fields["protocol"] if fields["protocol"] in _DATAGRAMS or not is_known(fields["protocol"]) else "TCP"
    yield ("port", fields["load_balancer"], transport, fields["protocol_port"])


def _same_networks(wanted: list[str], live: list[str] | None) -> bool:
    return same_set(map(parsed_network, wanted), [*map(parsed_network, live or [])])


LISTENER = octavia_kind(
    LISTENERS,
    {
        "load_balancer": reference("load_balancer", Change.REPLACE, required=True, wire="loadbalancer_id"),
        "protocol": Field(Change.REPLACE, type=choice(*_POOL_PROTOCOLS), required=True),
        "protocol_port": Field(Change.REPLACE, type=PORT_NUMBER, required=True),
        "default_pool": reference("lb_pool", wire="default_pool_id"),
        "connection_limit": Field(default=-1, type=integer(-1)),
        "allowed_cidrs": Field(default=[], type=list_of(CIDR), same=_same_networks),
        "insert_headers": Field(default={}, type=map_of()),
        **dict.fromkeys(
            ("timeout_client_data", "timeout_member_connect", "timeout_member_data", "timeout_tcp_inspect"),
            Field(type=integer(0)),
        ),
        "default_tls_container_ref": _SECRET,
        "sni_container_refs": Field(default=[], type=list_of(TEXT), same=same_set),
        "client_authentication": Field(default="NONE", type=choice("NONE", "OPTIONAL", "MANDATORY")),
        "client_ca_tls_container_ref": _SECRET,
        "client_crl_container_ref": _SECRET,
        "hsts_max_age": Field(default=None, type=integer(0)),
        "hsts_include_subdomains": flag(False),
        "hsts_preload": flag(False),
        **_TLS,
        **DESCRIBED,
    },
    holds=_listener_holds,
    validate=_validate_listener,
    check=lambda draft: check_protocols(
        draft, draft.fields, expected(draft, POOLS, draft.fields.get("default_pool")), "default_pool"
    ),
)


def _read_pool(live: Json) -> Json:
    listeners, persistence = ids_in(live, "listeners"), live.get("session_persistence")
    return {
        "listener": listeners if listeners[1:] else next(iter(listeners), None),
        "session_persistence": persistence and stated(type=persistence["type"], cookie_name=persistence["cookie_name"]),
    }


def _is_among(wanted: Value, listeners: Value) -> bool:
    """Return whether a pool has a listener. It also shows those that send to it through a policy."""
    return wanted in listeners if isinstance(listeners, list) else bool(wanted == listeners)


def _validate_pool(fields: Json) -> Iterator[Finding]:
    if not fields.keys() & {"load_balancer", "listener"}:
        yield Finding("a pool needs a listener or a load balancer")
    yield from needs(fields, "crl_container_ref", "ca_tls_container_ref")
    persistence = fields.get("session_persistence")
    if isinstance(persistence, dict) and is_known(persistence):
        if bool(persistence.get("cookie_name")) != (persistence.get("type") == "APP_COOKIE"):
            yield Finding(
                "persistence by APP_COOKIE needs a cookie_name, and no other takes one", "session_persistence"
            )


def _check_pool(draft: Draft) -> Iterator[Finding]:
    if draft.action == "create":
        listener = draft.fields.get("listener")
        yield from check_protocols(draft, expected(draft, LISTENERS, listener), draft.fields, "listener")
        other = (draft.cloud_view.get(LISTENERS, listener) or {}).get("default_pool_id")
        if other and not draft.recorded(other) and "default_pool" not in draft.recorded(listener):
            message = f"its listener has a default pool already, {other}, which is not the stack's"
            yield Finding(message, "listener", "Import that pool, or take it off the listener.")
    for id in ids_in(draft.live, "listeners") if draft.action == "delete" and not draft.is_bundled else ():
        for _, policy_id in children_of(LISTENERS, draft.cloud_view.get(LISTENERS, id) or {}):
            policy = draft.cloud_view.get(POLICIES, policy_id) or {}
            if policy.get("redirect_pool_id") == draft.live["id"] and not draft.recorded(policy_id):
                yield Finding(f"{label(draft, 'L7 policy', policy)} sends to it", hint="Delete that policy first.")


async def _name_pool(job: Job) -> None:
    """Take away the name that a balancer's create call had to give the pool. See `graph.py`."""
    if (live := job.cached(POOLS, job.id)) and live["name"] == job.mark.create_id:
        await change(job, POOLS, lambda job: put(job, POOLS, live, {"name": job.fields.get("name", "")}))


POOL = octavia_kind(
    POOLS,
    {
        "load_balancer": reference("load_balancer", Change.REPLACE, wire="loadbalancer_id"),
        "listener": Field(Change.REPLACE, type=REFERENCE, wire="listener_id", refers="lb_listener", same=_is_among),
        "protocol": Field(Change.REPLACE, type=choice(*_POOL_PROTOCOLS["TCP"], *_DATAGRAMS), required=True),
        "lb_algorithm": Field(
            type=choice("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"), required=True
        ),
        "session_persistence": Field(
            default=None, type=map_of("type", type=choice("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"), cookie_name=TEXT)
        ),
        "tls_enabled": flag(False),
        **dict.fromkeys(("tls_container_ref", "ca_tls_container_ref", "crl_container_ref"), _SECRET),
        **_TLS,
        **DESCRIBED,
    },
    read=_read_pool,
    after_create=_name_pool,
    part_of=("load_balancer", "listener"),
    holds=lambda fields: [] if isinstance(id := fields.get("listener") or [], list) else [("listener", id)],
    validate=_validate_pool,
    check=_check_pool,
)


def _validate_monitor(fields: Json) -> Iterator[Finding]:
    for name in ("http_method", "url_path", "expected_codes"):
        yield from only_with(fields, name, "type", "HTTP", "HTTPS")
    if fields.get("domain_name") and fields.get("http_version") in (None, "1.0"):
        yield Finding("domain_name needs the http_version 1.1", "domain_name")


def _check_monitor(draft: Draft) -> Iterator[Finding]:
    protocol = expected(draft, POOLS, draft.fields["pool"]).get("protocol") if draft.action == "create" else None
    unfit = ("HTTPS", "PING", "TLS-HELLO") if protocol in _DATAGRAMS else ("UDP-CONNECT", "SCTP")
    if isinstance(protocol, str) and draft.fields["type"] in unfit:
        yield Finding(f"a pool for {protocol} cannot have a monitor of the type {draft.fields['type']}", "type")


def _codes_fault(codes: str) -> str:
    is_valid = re.fullmatch(r"\d{3}(\s*,\s*\d{3})*|\d{3}-\d{3}", codes)
    return "" if is_valid else "is not a status, a list such as 200,202, or a range such as 200-204"


_HTTP_METHODS = choice("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH")
MONITOR = octavia_kind(
    MONITORS,
    {
        "pool": reference("lb_pool", Change.REPLACE, required=True, wire="pool_id"),
        "type": Field(
            Change.REPLACE,
            type=choice("HTTP", "HTTPS", "PING", "TCP", "TLS-HELLO", "UDP-CONNECT", "SCTP"),
            required=True,
        ),
        "delay": Field(type=integer(0), required=True),
        "timeout": Field(type=integer(0), required=True),
        "max_retries": Field(type=integer(1, 10), required=True),
        "max_retries_down": Field(default=3, type=integer(1, 10)),
        "http_method": Field(default="GET", type=_HTTP_METHODS),
        "url_path": Field(
            default="/",
            type=STRING,
            fault=lambda path: "" if re.fullmatch(r"/\S*", path) else "must start with a slash, and have no space",
        ),
        "expected_codes": Field(default="200", type=STRING, fault=_codes_fault),
        "http_version": Field(default=None, type=choice("1.0", "1.1")),
        "domain_name": Field(default=None, type=TEXT),
        **NAMED,
    },
    read=lambda live: {"http_version": live.get("http_version") and str(live["http_version"])},
    holds=lambda fields: [("pool", fields["pool"])],
    validate=_validate_monitor,
    check=_check_monitor,
)
