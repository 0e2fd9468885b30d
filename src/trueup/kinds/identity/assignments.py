"""The links that put a user in a group, and that give a user or a group a role in a project or a domain."""

from collections.abc import Iterator
from urllib.parse import quote

from trueup.kinds.common import delete_path, flag, reference
from trueup.kinds.identity.collections import GROUP_ROLES, GROUPS, ROLES, USER_GROUPS, USER_ROLES
from trueup.model.cloud import Collection
from trueup.model.cloud_view import CloudView
from trueup.model.kind import Draft, Finding, Job, Kind, Link, OrderKey
from trueup.model.objects import Change, ObjectId
from trueup.model.values import Json

_ENDS = ("domain", "project", "group", "user", "role")
"""The ids that a role assignment joins, in the order that its own id has them."""
INHERITED = "/inherited"
"""The end of an inherited assignment's id. The same role can also be assigned directly."""


def check_access(draft: Draft, collection: Collection) -> Iterator[Finding]:
    """Report a login that may not even list the collection, as a plain member may not."""
    if error := draft.cloud_view.access_error("identity", collection.path):
        hint = f"Log in as an operator, or leave the resource out. {error.message}"
        yield Finding(f"only an operator may manage {collection.plural}", hint=hint, code=error.code)


def _path(fields: Json, *names: str) -> str:
    return "".join(f"/{name}s/{quote(fields[name], safe='')}" for name in names if fields.get(name))


# Group memberships


def _extract_membership(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    groups = (cloud_view.get(USER_GROUPS, fields["user"]) or {}).get("groups", [])
    body = {"id": f"{fields['user']}/{fields['group']}", "user_id": fields["user"], "group_id": fields["group"]}
    return body if any(group["id"] == fields["group"] for group in groups) else None


async def _join(job: Job) -> str:
    await job.cloud.call("identity", "PUT", _path(job.fields, "group", "user"))
    return f"{job.fields['user']}/{job.fields['group']}"


def memberships_of(group: Json, cloud_view: CloudView) -> dict[ObjectId, str]:
    """Return the memberships that go with a group, as `Kind.contents` does."""
    users = (cloud_view.read("identity", f"{GROUPS.item_path(group['id'])}/users") or {}).get("users", [])
    return {ObjectId("group_membership", f"{each['id']}/{group['id']}"): f"member {each['name']}" for each in users}


GROUP_MEMBERSHIP = Kind(
    name="group_membership",
    fields={name: reference(name, Change.REPLACE, required=True) for name in ("user", "group")},
    link=Link(ends=("user", "group"), parents={"user": USER_GROUPS}, extract=_extract_membership),
    create=_join,
    delete=lambda job: delete_path(job.cloud, "identity", _path(job.fields, "group", "user")),
    check=lambda draft: check_access(draft, GROUPS),
)


# Role assignments


def _identity(fields: Json) -> OrderKey:
    return *(fields.get(end) for end in _ENDS), fields.get("inherited") or False


def _fields_of(assignment: Json) -> Json:
    """Return the fields that an entry of Keystone's list stands for."""
    parts = assignment | assignment["scope"]
    return {end: parts[end]["id"] for end in _ENDS if end in parts} | {"inherited": "OS-INHERIT:inherited_to" in parts}


def _id(fields: Json) -> str:
    return "/".join(fields.get(end) or "" for end in _ENDS) + INHERITED * bool(fields.get("inherited"))


def _extract_assignment(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    view = cloud_view.get(USER_ROLES, fields.get("user")) or cloud_view.get(GROUP_ROLES, fields.get("group")) or {}
    if not any(_identity(_fields_of(each)) == _identity(fields) for each in view.get("role_assignments", [])):
        return None
    return {"id": _id(fields), "inherited": bool(fields.get("inherited"))} | {f"{e}_id": fields.get(e) for e in _ENDS}


def _assignment_path(fields: Json) -> str:
    path = _path(fields, *_ENDS)
    return f"/OS-INHERIT{path}/inherited_to_projects" if fields.get("inherited") else path


async def _grant(job: Job) -> str:
    await job.cloud.call("identity", "PUT", _assignment_path(job.fields))
    return _id(job.fields)


def _validate(fields: Json) -> Iterator[Finding]:
    for first, second in (("user", "group"), ("project", "domain")):
        if (first in fields) == (second in fields):
            yield Finding(f"a role assignment needs either a {first} or a {second}")


def assignments_of(noun: str, live: Json, cloud_view: CloudView) -> dict[ObjectId, str]:
    """Return the assignments that go with a role, a group or a user, as `Kind.contents` does."""
    reply = cloud_view.read("identity", "/role_assignments", **{f"{noun}.id": live["id"]}) or {}
    ids = (_id(_fields_of(each)) for each in reply.get("role_assignments", []))
    return {ObjectId("role_assignment", id): f"role assignment {id}" for id in ids}


ROLE_ASSIGNMENT = Kind(
    name="role_assignment",
    fields={
        **{end: reference(end, Change.REPLACE, required=end == "role") for end in reversed(_ENDS)},
        "inherited": flag(False, Change.REPLACE),
    },
    link=Link(
        ends=("user", "group", "role", "project", "domain", "inherited"),
        parents={"user": USER_ROLES, "group": GROUP_ROLES},
        extract=_extract_assignment,
        identity=_identity,
    ),
    create=_grant,
    delete=lambda job: delete_path(job.cloud, "identity", _assignment_path(job.fields)),
    validate=_validate,
    check=lambda draft: check_access(draft, ROLES),
)
