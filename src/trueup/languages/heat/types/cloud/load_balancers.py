"""Octavia's types. Those of Neutron's former LBaaS v2 have the same properties, and make the same objects."""

from collections.abc import Mapping
from typing import Any

from trueup.kinds.load_balancer.balancer import BALANCER
from trueup.kinds.load_balancer.children import LISTENER, MONITOR, POOL
from trueup.kinds.load_balancer.l7 import POLICY, RULE
from trueup.kinds.load_balancer.member import MEMBER
from trueup.languages.heat.types.cloud.common import compact, from_properties
from trueup.languages.heat.types.cloud.overlay import TENANT, overlay
from trueup.languages.heat.types.resource_type import Context, ResourceType
from trueup.model.kind import Kind
from trueup.model.objects import Object

_NAMES = {"load_balancer": "loadbalancer", "policy": "l7policy", "project": "tenant_id"}


def _lower(kind: Kind, context: Context) -> list[Object]:
    persistence = context.properties.get("session_persistence")
    fields = {"session_persistence": compact(persistence) or None} if isinstance(persistence, dict) else {}
    return [from_properties(context, kind.name, fields, named="name" in context.properties.schema)]


def _type(kind: Kind, fields: str, differences: Mapping[str, Any] = {}, **more: Any) -> ResourceType:
    """Return the type that has a property for each of these fields, which have spaces between them."""
    without = kind.fields.keys() - {"admin_state_up", *fields.split()}
    return overlay(kind, differences, names=_NAMES, without=without, lower=lambda each: _lower(kind, each), **more)


# Octavia puts a child in its balancer's project, whatever its tenant_id says.
_TYPES = {
    "LoadBalancer": _type(
        BALANCER,
        "name description vip_subnet vip_address provider flavor availability_zone project",
        {"vip_subnet": {"required": True}},
        shows="vip_address vip_port_id vip_subnet_id pools flavor_id",
    ),
    "Listener": _type(
        LISTENER,
        "name description load_balancer protocol protocol_port default_pool connection_limit allowed_cidrs "
        "default_tls_container_ref sni_container_refs",
        TENANT,
        shows="loadbalancers default_pool_id",
    ),
    "Pool": _type(
        POOL,
        "name description load_balancer listener protocol lb_algorithm session_persistence tls_enabled",
        shows="healthmonitor_id listeners members",
    ),
    "PoolMember": _type(
        MEMBER, "pool address protocol_port subnet weight monitor_address monitor_port tags", shows="address pool_id"
    ),
    "HealthMonitor": _type(
        MONITOR,
        "pool type delay timeout max_retries http_method url_path expected_codes",
        {**TENANT, **{name: {"default": None} for name in ("http_method", "url_path", "expected_codes")}},
        shows="pools",
    ),
    "L7Policy": _type(POLICY, "name description listener action redirect_pool redirect_url position", shows="rules"),
    "L7Rule": _type(RULE, "policy type compare_type key value invert"),
}
TYPES = {f"OS::{service}::{name}": type for service in ("Octavia", "Neutron::LBaaS") for name, type in _TYPES.items()}
