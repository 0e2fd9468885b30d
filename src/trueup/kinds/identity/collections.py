"""Keystone's collections."""

import re
from typing import Any

from trueup.model.cloud import OWN_USER, Collection, view


def _directory(name: str, **more: Any) -> Collection:
    """Return a collection in which names are looked up. A user or a group from LDAP has an id of 64 digits."""
    lookup: dict[str, Any] = {
        "name_filter": lambda text: {"name": text},
        "is_id": re.compile("([0-9a-f]{32}){1,2}").fullmatch,
    }
    return Collection(
        name=name, service="identity", path=f"/{name}s", plural=f"{name}s", singular=name, **lookup | more
    )


DOMAINS = _directory("domain", small=True, is_id=lambda text: text == "default")
PROJECTS, USERS, GROUPS, ROLES = map(_directory, ("project", "user", "group", "role"))
OWN_PROJECTS = Collection(name="own_project", service="identity", path="/auth/projects", plural="projects")
APPLICATION_CREDENTIALS = Collection(
    name="application_credential",
    service="identity",
    path=f"/users/{OWN_USER}/application_credentials",
    plural="application_credentials",
    singular="application_credential",
    small=True,
    absent_reasons=("identity:get_application_credential",),  # It is another user's.
)
EC2_CREDENTIALS = Collection(
    name="ec2_credential",
    service="identity",
    path=f"/users/{OWN_USER}/credentials/OS-EC2",
    plural="credentials",
    singular="credential",
    small=True,
    unwrap=lambda item: item | {"id": item["access"]},
    absent_reasons=("identity:ec2_get_credential",),
)
TOKEN = view("token", "identity", "/auth/tokens", singular="token")
"""The login's own token, under any id."""
USER_GROUPS = view("user_groups", "identity", "/users/{}/groups")
USER_ROLES = view("user_roles", "identity", "/role_assignments?user.id={}")
GROUP_ROLES = view("group_roles", "identity", "/role_assignments?group.id={}")
