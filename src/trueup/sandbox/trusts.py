"""Keystone's trusts, by which a trustor lets a trustee act in a project with some of the trustor's roles."""

import uuid
from datetime import UTC, datetime

from . import schema
from .cloud_state import CloudState
from .errors import Refusal
from .routes import Call, keystone, public
from .table import Row
from .tokens import forbidden, live_trust, roles_of, with_implied

FIELDS = {
    "trustor_user_id": schema.string,
    "trustee_user_id": schema.string,
    "impersonation": schema.boolean,
    "project_id": schema.string,
    "roles": schema.anything,
    "expires_at": schema.nullable(schema.string),
    "remaining_uses": schema.nullable(schema.integer(1)),
    "allow_redelegation": schema.nullable(schema.boolean),
    "redelegation_count": schema.nullable(schema.integer(0)),
}
MOST_REDELEGATIONS = 3


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def view(trust: Row) -> Row:
    return {**public(trust), "roles": [{"id": role, "name": role} for role in trust["_roles"]]}


def find_trust(cloud: CloudState, trust_id: str) -> Row:
    if trust := live_trust(cloud, trust_id):
        return trust
    raise Refusal(404, f"Could not find trust: {trust_id}.")


def _authorize(call: Call, rule: str, *users: str | None) -> None:
    """Refuse unless the caller is one of `users` or an admin, and is not using an application credential."""
    if call.user not in users and not call.is_operator:
        raise forbidden(f"identity:{rule}")
    if call.token and call.token.credential:
        raise forbidden("Delegated tokens cannot manage trusts")


def _roles(call: Call, given: Row) -> list[str]:
    try:
        roles = [str(role.get("id") or role["name"]) for role in given.get("roles") or ()]
    except (AttributeError, KeyError, TypeError):
        raise Refusal(400, "Invalid input for field/attribute roles.") from None
    if not roles:
        raise forbidden("At least one role should be specified")
    held = roles_of(call.cloud, call.account, given["project_id"])
    if missing := next((role for role in roles if role not in held), None):
        raise Refusal(404, f"Could not find role: {missing}.")
    return sorted(set(roles), key=held.index)


def _expiry(call: Call, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        expiry = datetime.fromisoformat(text.removesuffix("Z") + "Z").timestamp()
    except ValueError:
        raise Refusal(400, "Timestamp not in expected format.") from None
    if expiry <= call.cloud.now:
        raise Refusal(400, "The 'expires_at' must not be before now.")
    return expiry


def _redelegate(trust: Row, source: Row) -> None:
    """Limit a new trust to what `source`, the trust that its creator is acting under, allows."""
    if not source["redelegation_count"]:
        raise Refusal(403, "Remaining redelegation depth of 0 out of allowed range of [0..3]")
    if not set(trust["_roles"]) <= set(with_implied(source["_roles"])):
        raise Refusal(403, "Some of requested roles are not in redelegated trust")
    if source["_expiry"] is not None:
        if trust["_expiry"] is not None and trust["_expiry"] > source["_expiry"]:
            raise Refusal(403, "Requested expiration time is more than redelegated trust can provide")
        trust["_expiry"] = trust["_expiry"] or source["_expiry"]
    trust["redelegation_count"] = min(trust["redelegation_count"], source["redelegation_count"] - 1)
    trust["redelegated_trust_id"] = source["id"]


@keystone("POST", "/OS-TRUST/trusts", 201)
def create_trust(call: Call) -> Row:
    cloud = call.cloud
    required = ["trustor_user_id", "trustee_user_id", "impersonation", "project_id"]
    given = schema.payload(call, "trust", FIELDS, required)
    if given["trustor_user_id"] != call.user:
        raise forbidden("identity:create_trust")
    _authorize(call, "create_trust", call.user)
    if not cloud.projects.first("user_id", given["trustee_user_id"]):
        raise Refusal(404, f"Could not find user: {given['trustee_user_id']}.")
    trust = {
        "id": uuid.uuid4().hex,
        **{name: given[name] for name in required},
        "remaining_uses": given.get("remaining_uses"),
        "redelegation_count": MOST_REDELEGATIONS if given.get("allow_redelegation") else 0,
        "redelegated_trust_id": None,
        "_roles": _roles(call, given),
        "_expiry": _expiry(call, given.get("expires_at")),
    }
    if call.token and call.token.trust:
        _redelegate(trust, cloud.trusts[call.token.trust])
    trust["expires_at"] = trust["_expiry"] and iso_time(trust["_expiry"])
    for other in cloud.trusts.where("trustor_user_id", call.user) if trust["_expiry"] else ():
        if all(other[name] == trust[name] for name in required) and int(other["_expiry"] or 0) == int(trust["_expiry"]):
            raise Refusal(409, "Conflict occurred attempting to store trust - Duplicate entry.")
    return {"trust": view(cloud.trusts.add(trust))}


@keystone("GET", "/OS-TRUST/trusts")
def list_trusts(call: Call) -> Row:
    side = next((name for name in ("trustor_user_id", "trustee_user_id") if call.param(name)), None)
    _authorize(call, "list_trusts", side and call.param(side))
    trusts = call.cloud.trusts.where(side, call.param(side)) if side else call.cloud.trusts.rows.values()
    return {"trusts": [public(trust) for trust in trusts]}


@keystone("GET", "/OS-TRUST/trusts/*")
def show_trust(call: Call, trust_id: str) -> Row:
    trust = find_trust(call.cloud, trust_id)
    _authorize(call, "get_trust", trust["trustor_user_id"], trust["trustee_user_id"])
    return {"trust": view(trust)}


@keystone("DELETE", "/OS-TRUST/trusts/*", 204)
def delete_trust(call: Call, trust_id: str) -> None:
    trust = find_trust(call.cloud, trust_id)
    _authorize(call, "delete_trust", trust["trustor_user_id"])
    _remove(call.cloud, trust)


def _remove(cloud: CloudState, trust: Row) -> None:
    for passed_on in cloud.trusts.where("redelegated_trust_id", trust["id"]):
        _remove(cloud, passed_on)
    cloud.trusts.remove(trust)
