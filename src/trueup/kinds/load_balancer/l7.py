"""The kinds of a listener's L7 policies, and of their rules."""

import re
from collections.abc import Iterator

from trueup.kinds.common import TEXT, flag, reference, same_text
from trueup.kinds.load_balancer.children import check_protocols, only_with
from trueup.kinds.load_balancer.collections import LISTENERS, POLICIES, POOLS, RULES
from trueup.kinds.load_balancer.common import COMMON, DESCRIBED, octavia_kind
from trueup.kinds.network.topology import expected
from trueup.model.field_types import STRING, choice, integer
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, OrderKey, Peer
from trueup.model.objects import Change
from trueup.model.values import Json

_TARGETS = {
    "REDIRECT_TO_POOL": "redirect_pool",
    "REDIRECT_TO_URL": "redirect_url",
    "REDIRECT_PREFIX": "redirect_prefix",
}
_OUTCOME = {"action", "redirect_http_code", *_TARGETS.values()}
_MOST_ORDERED = 1000
_URL = Field(
    default=None, type=STRING, fault=lambda url: "" if re.fullmatch(r"(?i)https?://\S+", url) else "is not an HTTP URL"
)


def _validate_policy(fields: Json) -> Iterator[Finding]:
    for action, target in _TARGETS.items():
        yield from only_with(fields, target, "action", action)
        if fields["action"] == action and target not in fields:
            yield Finding(f"the action {action} needs {target}", "action")
    yield from only_with(fields, "redirect_http_code", "action", "REDIRECT_TO_URL", "REDIRECT_PREFIX")


def _check_policy(draft: Draft) -> Iterator[Finding]:
    if "redirect_pool" in draft.changed:
        pool = expected(draft, POOLS, draft.fields.get("redirect_pool"))
        yield from check_protocols(draft, expected(draft, LISTENERS, draft.fields["listener"]), pool, "redirect_pool")


async def _with_whole_outcome(job: Job, live: Json, values: Json) -> Json:
    """Return an update's values. Octavia checks an action against the request alone, and resets the code with a URL."""
    is_redirected = values.keys() & _OUTCOME
    return {name: value for name, value in job.fields.items() if is_redirected and name in _OUTCOME} | values


def _positions_before(fields: Json, peer: Peer) -> list[OrderKey]:
    """Return the places that must be filled first, since Octavia moves a policy up to the end of its list."""
    position = fields["position"] if isinstance(fields.get("position"), int) else 0
    return [("position", fields.get("listener"), each) for each in range(1, min(position, _MOST_ORDERED))]


POLICY = octavia_kind(
    POLICIES,
    {
        "listener": reference("lb_listener", Change.REPLACE, required=True, wire="listener_id"),
        "action": Field(type=choice("REJECT", *_TARGETS), required=True),
        "redirect_pool": reference("lb_pool", wire="redirect_pool_id"),
        "redirect_url": _URL,
        "redirect_prefix": _URL,
        "redirect_http_code": Field(type=choice(301, 302, 303, 307, 308)),
        # Octavia numbers a listener's policies anew, from 1, whenever one of them comes, goes or moves.
        "position": Field(type=integer(1), readable=False),
        **DESCRIBED,
    },
    prepare=_with_whole_outcome,
    provides=lambda id, fields, peer: [("position", fields.get("listener"), fields.get("position"))],
    requires=_positions_before,
    validate=_validate_policy,
    check=_check_policy,
)


def _validate_rule(fields: Json) -> Iterator[Finding]:
    if fields["type"] in ("HEADER", "COOKIE", "SSL_DN_FIELD") and not fields.get("key"):
        yield Finding(f"a rule of the type {fields['type']} needs a key", "type")
    if fields["type"] == "FILE_TYPE" and fields["compare_type"] in ("STARTS_WITH", "ENDS_WITH", "CONTAINS"):
        yield Finding("a rule of the type FILE_TYPE compares by EQUAL_TO or REGEX", "compare_type")


_RULE_TYPES = (
    "HOST_NAME",
    "PATH",
    "FILE_TYPE",
    "HEADER",
    "COOKIE",
    "SSL_CONN_HAS_CERT",
    "SSL_VERIFY_RESULT",
    "SSL_DN_FIELD",
)
RULE = octavia_kind(
    RULES,
    {
        "policy": reference("l7_policy", Change.REPLACE, required=True, wire="l7policy_id"),
        "type": Field(type=choice(*_RULE_TYPES), required=True),
        "compare_type": Field(type=choice("EQUAL_TO", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "REGEX"), required=True),
        "key": Field(default=None, type=TEXT, same=same_text),
        "value": Field(type=TEXT, required=True, fault=lambda text: "" if text else "is empty"),
        "invert": flag(False),
        **COMMON,
    },
    validate=_validate_rule,
)
