"""Keystone's directory and credentials, as an operator writes them."""

from dataclasses import replace

from histories.blocks import Ref, block, plain_name
from histories.sort import Sort


def starting_with(prefix, service, path, key):
    """Return a `read` for the objects of one sort, in a list that also has the cloud's own."""
    return lambda api: [each for each in api(service, "GET", path)[key] if each["name"].startswith(prefix)]


def _described(it):
    return {"name": plain_name(it), "description": it["description"]}


def _entity(sort, noun, is_described=True):
    stated = _described if is_described else lambda it: {"name": plain_name(it)}
    return Sort(
        heat=lambda it: block(f"OS::Keystone::{noun.title()}", **stated(it)),
        terraform=lambda it: block(f"openstack_identity_{noun}_v3", **stated(it)),
        values={"description": ["one", "two"]} if is_described else {},
        read=starting_with(sort, "identity", f"/{noun}s", f"{noun}s"),
        facts=stated,
        is_marked=False,
        create=f"POST /{noun}s",
        by_hand=(
            lambda api, body: api("identity", "PATCH", f"/{noun}s/{body['id']}", {noun: {"description": "x"}}) and None,
        )
        * is_described,
        needs_operator=True,
    )


def _ec2_credentials(api):
    listed = api("identity", "GET", f"/users/{api.user_id}/credentials/OS-EC2")["credentials"]
    return [each | {"id": each["access"]} for each in listed]


def _memberships(api):
    pairs = (
        (user["id"], group["id"])
        for group in api("identity", "GET", "/groups")["groups"]
        for user in api("identity", "GET", f"/groups/{group['id']}/users")["users"]
    )
    return [{"id": f"{user}/{group}", "user": user, "group": group} for user, group in pairs]


def _assignments(api):
    listed = api("identity", "GET", "/role_assignments")["role_assignments"]
    pairs = ((each["group"]["id"], each["role"]["id"]) for each in listed)
    return [{"id": f"default//{group}//{role}", "group": group, "role": role} for group, role in pairs]


SORTS = {
    # The cloud has services that no plan looks into, so a delete needs consent, and Heat's API keeps the project.
    "tenant": replace(
        _entity("tenant", "project"), holds_data=lambda body: True, is_valid=lambda it, design: not design.is_served
    ),
    "bucketkey": Sort(
        terraform=lambda it: block("openstack_identity_ec2_credential_v3", project_id=Ref(it["tenant"])),
        parents={"tenant": "tenant"},
        unique=("tenant",),
        read=_ec2_credentials,
        facts=lambda it: {"tenant_id": it["tenant"]},
        known_by=("tenant_id",),
        holds_data=lambda body: True,
        is_marked=False,
        is_importable=False,
        create="POST /credentials",
        needs_operator=True,
    ),
    "login": Sort(
        terraform=lambda it: block(
            "openstack_identity_application_credential_v3", name=plain_name(it), unrestricted=it["free"]
        ),
        values={"free": [False, True]},
        replacing=("name", "free"),
        read=lambda api: api("identity", "GET", f"/users/{api.user_id}/application_credentials")[
            "application_credentials"
        ],
        facts=lambda it: {"name": plain_name(it), "unrestricted": it["free"]},
        holds_data=lambda body: True,
        is_importable=False,
        create="POST /users/[^/]+/application_credentials",
        needs_operator=True,
    ),
    "person": _entity("person", "user"),
    "team": _entity("team", "group"),
    "duty": _entity("duty", "role", is_described=False),
    "seat": Sort(
        terraform=lambda it: block(
            "openstack_identity_user_membership_v3", user_id=Ref(it["person"]), group_id=Ref(it["team"])
        ),
        parents={"person": "person", "team": "team"},
        unique=("person", "team"),
        read=_memberships,
        facts=lambda it: {"user": it["person"], "group": it["team"]},
        known_by=("user", "group"),
        is_marked=False,
        create="PUT /groups/[^/]+/users/[^/]+",
        needs_operator=True,
    ),
    "mandate": Sort(
        terraform=lambda it: block(
            "openstack_identity_role_assignment_v3",
            group_id=Ref(it["team"]),
            role_id=Ref(it["duty"]),
            domain_id="default",
        ),
        parents={"team": "team", "duty": "duty"},
        unique=("team", "duty"),
        read=_assignments,
        facts=lambda it: {"group": it["team"], "role": it["duty"]},
        known_by=("group", "role"),
        is_marked=False,
        create="PUT /domains/.+",
        needs_operator=True,
    ),
}
