"""Keystone's kinds. The directory is the whole cloud's, so only the user's own credentials are searched for leaks."""

import re

from support.conformance import Case
from support.services import Service


def of_a_stack(service, path, key):
    """Return a function that lists those objects of the whole cloud whose names a test's stack has generated."""
    return lambda api: [each for each in api(service, "GET", path)[key] if re.match(r"t[0-9a-f]{6,8}-", each["name"])]


def _own(path, key, id):
    return lambda api: [each[id] for each in api("identity", "GET", f"/users/{api.user_id}/{path}")[key]]


def _with_roles(noun):
    def bodies(api):
        found = of_a_stack("identity", f"/{noun}s", f"{noun}s")(api)
        for each in found:
            listed = api("identity", "GET", f"/role_assignments?{noun}.id={each['id']}")["role_assignments"]
            each["roles"] = [[one["role"]["id"], one["scope"]] for one in listed]
            groups = api("identity", "GET", f"/users/{each['id']}/groups")["groups"] if noun == "user" else []
            each["groups"] = [group["id"] for group in groups]
        return found

    return bodies


def named(kind, *keys):
    return {key: (kind, {"name": f"NAME-{key}"}) for key in keys}


OPERATORS = {"is_for_operators": True, "is_unmarked": True}
_ONE_DOMAIN = {"no kind makes a second one": "domain"}
_RENAMED = {"name": "NAME-2", "description": "said"}

SERVICE = Service(
    "identity",
    lists={
        "application_credentials": _own("application_credentials", "application_credentials", "id"),
        "ec2_credentials": _own("credentials/OS-EC2", "credentials", "access"),
    },
    cases={
        "application_credential": Case(
            {"name": "NAME"},
            _RENAMED
            | {
                "secret": "chosen",
                "unrestricted": True,
                "roles": ["reader"],
                "access_rules": [{"service": "compute", "method": "GET", "path": "/v2.1/servers"}],
                "expires_at": "2099-01-01T01:00:00+01:00",
            },
            is_unmarked=True,
        ),
        "ec2_credential": Case(
            {"project": "@one"},
            together=[{"project": "@two", "user": "@user"}],
            needs=named("project", "one", "two") | named("user", "user"),
            **OPERATORS,
        ),
        "project": Case(
            {"name": "NAME"},
            {"parent": "@parent"},
            [_RENAMED | {"enabled": False, "tags": ["a", "b.c"]}],
            named("project", "parent"),
            untried=_ONE_DOMAIN,
            **OPERATORS,
        ),
        "user": Case(
            {"name": "NAME"},
            {},
            [
                _RENAMED | {"enabled": False, "options": {"ignore_password_expiry": True}},
                {"email": "a@example.com", "password": "chosen", "default_project": "@home", "extra": {"room": "12"}},
            ],
            named("project", "home"),
            untried=_ONE_DOMAIN,
            **OPERATORS,
        ),
        "group": Case({"name": "NAME"}, {}, [_RENAMED], untried=_ONE_DOMAIN, **OPERATORS),
        "role": Case({"name": "NAME"}, {"name": "NAME-2", "domain": "default"}, **OPERATORS),
        "group_membership": Case(
            {"user": "@ann", "group": "@one"},
            together=[{"user": "@bob", "group": "@two"}],
            needs=named("user", "ann", "bob") | named("group", "one", "two"),
            is_for_operators=True,
        ),
        "role_assignment": Case(
            {"user": "@ann", "role": "@role", "project": "@home"},
            {"inherited": True},
            [{"user": None, "group": "@team", "project": None, "domain": "default", "role": "@other"}],
            named("user", "ann") | named("group", "team") | named("role", "role", "other") | named("project", "home"),
            is_for_operators=True,
        ),
    },
    holdings={
        "project": (of_a_stack("identity", "/projects", "projects"), "description enabled domain_id parent_id tags"),
        "user": (_with_roles("user"), "enabled domain_id email default_project_id roles groups"),
        "group": (_with_roles("group"), "description domain_id roles"),
        "role": (of_a_stack("identity", "/roles", "roles"), "domain_id"),
    },
)
