"""Parameter constraints: range, length, modulo, allowed values, allowed pattern and custom constraints."""

import json
import re
from collections.abc import Callable

from msgspec import Struct

from trueup.languages import budget
from trueup.languages.heat.isolation import isolated
from trueup.languages.heat.operands import Fault
from trueup.languages.heat.syntax.formats import FORMATS, Format
from trueup.languages.heat.types.schema import bounds_text, is_within, shown, to_number
from trueup.model.diagnostics import did_you_mean
from trueup.model.values import Json, Unknown, Value

COLLECTIONS = {
    "barbican.container": "secret_container",
    "barbican.secret": "secret",
    "cinder.backup": "backup",
    "cinder.snapshot": "snapshot",
    "cinder.volume": "volume",
    "cinder.vtype": "volume_type",
    "designate.zone": "dns_zone",
    "glance.image": "image",
    "manila.share_network": "share_network",
    "manila.share_snapshot": "share_snapshot",
    "manila.share_type": "share_type",
    **{f"keystone.{name}": name for name in ("domain", "group", "project", "role", "user")},
    "neutron.address_scope": "address_scope",
    "neutron.lbaas.listener": "lb_listener",
    "neutron.lbaas.loadbalancer": "load_balancer",
    "neutron.lbaas.pool": "lb_pool",
    "neutron.network": "network",
    "neutron.port": "port",
    "neutron.qos_policy": "qos_policy",
    "neutron.router": "router",
    "neutron.security_group": "security_group",
    "neutron.subnet": "subnet",
    "neutron.subnetpool": "subnetpool",
    "nova.flavor": "flavor",
    "nova.keypair": "keypair",
    "nova.network": "network",
    "nova.server": "server",
    "octavia.flavor": "lb_flavor",
    "octavia.l7policy": "l7_policy",
    "octavia.listener": "lb_listener",
    "octavia.loadbalancer": "load_balancer",
    "octavia.pool": "lb_pool",
}
"""The custom constraints that need a lookup in the cloud, each with the collection to search."""
_FORMATS = {
    **FORMATS,
    "json_string": Format("JSON", lambda text: not text or [json.loads(text)]),
    "test_constr": Format("text", lambda text: True),
}
_UNCHECKED = re.compile(
    r"(blazar|ironic|keystone|magnum|mistral|monasca|sahara|senlin|trove|zaqar)\..+"
    r"|octavia\.(availabilityzone|availabilityzoneprofile|flavorprofile)"
    r"|neutron\.(lb\..+|lbaas\.provider|taas\..+|flow_classifier|port_pair|port_pair_group|segment)"
    r"|cinder\.qos_specs|designate\.domain|nova\.host"
)
_APPLIES_TO = {
    "range": ("number",),
    "length": ("string", "comma_delimited_list", "json"),
    "modulo": ("number",),
    "allowed_values": ("string", "number", "boolean", "comma_delimited_list"),
    "allowed_pattern": ("string",),
    "custom_constraint": ("string", "number", "boolean", "comma_delimited_list"),
}
KINDS = tuple(_APPLIES_TO)
_QUICK_TRIES = 5_000_000


class Constraint(Struct, frozen=True):
    wanted: str
    """Completes "the parameter must ..."."""
    accepts: Callable[[Value], object]
    """Called with a known value of the parameter's type. Returns something true if the value is allowed."""
    description: str = ""
    custom: str = ""
    """The name of the custom constraint, if this is one."""

    @property
    def is_unchecked(self) -> bool:
        """Whether this is a custom constraint that Heat has, and that trueup accepts without checking."""
        return bool(_UNCHECKED.fullmatch(self.custom))


def build(kind: str, rule: Value, description: str, type_name: str, convert: Callable[[Value], Value]) -> Constraint:
    """Return the constraint for a rule, or raise Fault. `convert` turns a value into the parameter's type."""
    if type_name not in _APPLIES_TO[kind]:
        raise Fault(f"{kind} does not apply to a parameter of type {type_name}")
    if kind == "custom_constraint":
        return _custom(rule, description)
    if kind == "allowed_values":
        if not isinstance(rule, list):
            raise Fault("allowed_values must be a list")
        wanted = f"one of {', '.join(map(str, rule))}"
        if type_name == "comma_delimited_list":
            return Constraint(f"have items that are each {wanted}", lambda v: all(x in rule for x in v), description)
        allowed = [convert(each) for each in rule]
        return Constraint(f"be {wanted}", lambda value: value in allowed, description)
    return Constraint(*_BUILDERS[kind](rule), description)


def _numbers(rule: Value, kind: str, *names: str) -> list[Value]:
    if not isinstance(rule, dict) or rule.keys() - set(names):
        raise Fault(f"{kind} must be a map with {' and '.join(names)}")
    try:
        return [None if rule.get(name) is None else to_number(rule[name]) for name in names]
    except (ValueError, TypeError):
        raise Fault(f"{' and '.join(names)} must be numbers") from None


def _range(rule: Json) -> tuple[str, Callable[[Value], object]]:
    low, high = _numbers(rule, "range", "min", "max")
    if low is None and high is None:
        raise Fault("range needs a min or a max")
    return f"be {bounds_text((low, high))}", lambda value: is_within(value, (low, high))


def _length(rule: Json) -> tuple[str, Callable[[Value], object]]:
    low, high = _numbers(rule, "length", "min", "max")
    if (low is None and high is None) or isinstance(low, float) or isinstance(high, float):
        raise Fault("length needs a min or a max, as integers")
    return (
        f"have a length of {bounds_text((low, high))}",
        lambda value: isinstance(value, str | list | dict) and is_within(len(value), (low, high)),
    )


def _modulo(rule: Json) -> tuple[str, Callable[[Value], object]]:
    step, offset = _numbers(rule, "modulo", "step", "offset")
    if step is None or offset is None or step % 1 or offset % 1:
        raise Fault("modulo needs a step and an offset, as integers")
    if abs(offset) >= abs(step) or step * offset < 0:
        raise Fault("modulo needs an offset that is nearer to 0 than its step, and has the same sign")
    return f"be a multiple of {step}" + (f", plus {offset}" if offset else ""), lambda value: value % step == offset


def _pattern(rule: Value) -> tuple[str, Callable[[Value], object]]:
    _match_within_limits(rule, None)
    return f"match {rule}", lambda value: _match_within_limits(rule, value)


def _match_within_limits(rule: Value, text: str | None) -> Value:
    """Match in the worker process, unless the pattern is sure to be quick. The worker is slow to start."""
    if budget.active() and isinstance(rule, str) and len(rule) < 1000 and not re.search(r"\)[*+{]|\(\?", rule):
        # No group repeats, so each quantifier and each alternative multiplies the tries only once.
        tries = (len(text or "") + 2) ** sum(map(rule.count, "*+{")) * 2 ** sum(map(rule.count, "?|"))
        if text is None or (tries <= _QUICK_TRIES and not re.search(r"\\[1-9]", rule)):
            budget.spend(len(rule) + (0 if text is None else tries // 2000))
            return _matches(rule, text)
    return isolated(_matches, rule, text)


def _matches(rule: Value, text: str | None) -> bool:
    try:
        pattern = re.compile(rule)
    except (re.error, TypeError, OverflowError, RecursionError) as error:
        raise Fault("allowed_pattern must be a regular expression", str(error)) from None
    # Not fullmatch: in Heat the first match must reach the end, so "a|ab" refuses "ab".
    found = None if text is None else pattern.match(text)
    return bool(found and found.end() == len(found.string))


_BUILDERS = {"range": _range, "length": _length, "modulo": _modulo, "allowed_pattern": _pattern}


def _custom(name: Value, description: str) -> Constraint:
    if not isinstance(name, str) or not (name in _FORMATS or name in COLLECTIONS or _UNCHECKED.fullmatch(name)):
        raise Fault(f"there is no custom constraint {shown(name)}", hint=did_you_mean(name, [*_FORMATS, *COLLECTIONS]))
    if name not in _FORMATS:
        return Constraint("", lambda value: True, description, name)
    form = _FORMATS[name]
    return Constraint(
        f"be {form.noun}", lambda value: all(form.accepts(each) for each in texts_in(value)), description, name
    )


def texts_in(value: Value) -> list[str]:
    """Return the texts that a custom constraint checks: the value or the items of a list, except for Unknowns."""
    return [str(each) for each in (value if isinstance(value, list) else [value]) if not isinstance(each, Unknown)]
