"""Keystone's tokens and roles. A token encodes its own fields, so it needs no row and survives a restart."""

import base64
import json
import secrets
from typing import NamedTuple, Self

from .cloud_state import CloudState
from .errors import Refusal
from .settings import OPERATOR, SHARED_ROLES
from .table import Row


class Token(NamedTuple):
    account: str
    """The id of the account that the token acts as. Under a trust with impersonation, that is the trustor."""
    project: str
    expiry: float
    methods: list[str]
    audit_ids: list[str]
    """The token's own audit id and, if it was obtained with another token, that of the first token in the chain."""
    trust: str | None = None
    credential: str | None = None

    def text(self, cloud: CloudState) -> str:
        """Return the encoded token, as `X-Auth-Token` carries it."""
        fields = json.dumps([cloud.cloud["cloud"]["token_key"], *self], separators=(",", ":"))
        return base64.urlsafe_b64encode(fields.encode()).decode().rstrip("=")

    @classmethod
    def read(cls, cloud: CloudState, text: str) -> Self | None:
        """Decode a token. Return None if the text is not a token, or the token has expired or been revoked."""
        try:
            key, *fields = json.loads(base64.urlsafe_b64decode(text + "=="))
            token = cls(*fields)
            return token if key == cloud.cloud["cloud"]["token_key"] and token._is_valid(cloud) else None
        except (ValueError, TypeError, LookupError):
            return None

    def _is_valid(self, cloud: CloudState) -> bool:
        return (
            self.expiry > cloud.now
            and {self.account, self.project} <= cloud.projects.rows.keys()
            and cloud.revocations.rows.keys().isdisjoint(self.audit_ids)
        )

    def is_orphaned(self, cloud: CloudState) -> bool:
        """Return whether the trust or application credential that the token came from is gone."""
        if self.trust:
            return live_trust(cloud, self.trust) is None
        return self.credential is not None and self.credential not in cloud.credentials.rows

    def roles(self, cloud: CloudState) -> list[str]:
        if self.trust:
            return with_implied(cloud.trusts[self.trust]["_roles"])
        held = roles_of(cloud, cloud.projects[self.account], self.project)
        given = (cloud.credentials.get(self.credential) or {}).get("roles")
        return [role for role in held if any(each.get("name") == role for each in given)] if given else held


DOMAIN = {"id": "default", "name": "Default"}
ROLES = ("admin", "manager", "member", "reader")
"""Each role implies the roles after it."""


def with_implied(roles: list[str]) -> list[str]:
    ranks = [ROLES.index(role) for role in roles if role in ROLES]
    return list(dict.fromkeys([*ROLES[min(ranks, default=len(ROLES)) :], *roles]))


def own_project(account: Row) -> str:
    """Return the id of the user's project. For a user in `SHARED_ROLES`, that is the member's project."""
    return str(account.get("reads", account["id"]))


def roles_of(cloud: CloudState, account: Row, project: str) -> list[str]:
    """Return the names of the user's roles in a project: those of an account, and those that are assigned."""
    if account["name"] == OPERATOR:
        return list(ROLES)
    is_own = project == own_project(account) and "_only" not in account
    names = [SHARED_ROLES[account["name"]] if "reads" in account else "member"] if is_own else []
    above, row = [DOMAIN["id"]], cloud.projects.get(project)
    while row := cloud.projects.get((row or {}).get("parent_id")):
        above.append(row["id"])
    for actor in (account["user_id"], *(group["id"] for group in cloud.groups.having("_users", account["user_id"]))):
        for each in cloud.assignments.where("actor", actor):
            if each["target"] in (above if each["is_inherited"] else [project]):
                names.append((cloud.roles.get(each["role"]) or {"name": each["role"]})["name"])
    return with_implied(names)


def live_trust(cloud: CloudState, trust_id: str) -> Row | None:
    """Return the trust, or None if it does not exist or has expired."""
    trust = cloud.trusts.get(trust_id)
    return trust if trust and (trust["_expiry"] is None or trust["_expiry"] > cloud.now) else None


def unauthorized() -> Refusal:
    return Refusal(401, "The request you have made requires authentication.")


def forbidden(action: str) -> Refusal:
    return Refusal(403, f"You are not authorized to perform the requested action: {action}.")


def expire_tokens(cloud: CloudState) -> None:
    """Invalidate every token, by changing the key that each must carry."""
    cloud.cloud.update(cloud.cloud["cloud"], token_key=secrets.token_hex(8))


def revoke(cloud: CloudState, text: str) -> None:
    if token := Token.read(cloud, text):
        cloud.revocations.add({"id": token.audit_ids[0]})
