"""Keystone's group memberships and role assignments."""

from functools import partial
from itertools import product

from .directory import find, operator_only, view
from .errors import Refusal
from .routes import Call, keystone
from .table import Row


@keystone("PUT", "/groups/*/users/*", 204)
def add_member(call: Call, group_id: str, user: str) -> None:
    operator_only(call, "add_user_to_group")
    group, _ = find(call.cloud, "group", group_id), find(call.cloud, "user", user)
    call.cloud.groups.update(group, _users=[*dict.fromkeys([*group.get("_users", []), user])])


@keystone("DELETE", "/groups/*/users/*", 204)
def remove_member(call: Call, group_id: str, user: str) -> None:
    operator_only(call, "remove_user_from_group")
    group, _ = find(call.cloud, "group", group_id), find(call.cloud, "user", user)
    if user not in group.get("_users", []):
        raise Refusal(404, f"User '{user}' not found in group '{group_id}'")
    call.cloud.groups.update(group, _users=[each for each in group["_users"] if each != user])


@keystone("GET", "/groups/*/users")
def list_members(call: Call, group_id: str) -> Row:
    operator_only(call, "list_users_in_group")
    ids = find(call.cloud, "group", group_id).get("_users", [])
    return {"users": [view("user", find(call.cloud, "user", id)) for id in ids]}


@keystone("GET", "/users/*/groups")
def list_groups_of(call: Call, user: str) -> Row:
    if user != call.user:
        operator_only(call, "list_groups_for_user")
    find(call.cloud, "user", user)
    return {"groups": [view("group", each) for each in call.cloud.groups.where("_users", user)]}


def _assignment(call: Call, scope: str, holder: str, is_inherited: bool, target: str, actor: str, role: str) -> Row:
    for noun, id in ((scope, target), (holder, actor), ("role", role)):
        find(call.cloud, noun, id)
    inherited = {"OS-INHERIT:inherited_to": "projects"} if is_inherited else {}
    shown = {"scope": {scope: {"id": target}} | inherited, holder: {"id": actor}, "role": {"id": role}}
    ends = {"target": target, "actor": actor, "role": role, "is_inherited": is_inherited}
    return {"id": "/".join(map(str, ends.values())), **ends, "shown": shown}


def _grant(scope: str, holder: str, is_inherited: bool, call: Call, *ids: str) -> None:
    operator_only(call, "create_grant")
    row = _assignment(call, scope, holder, is_inherited, *ids)
    if not call.cloud.assignments.get(row["id"]):
        call.cloud.assignments.add(row)


def _revoke(scope: str, holder: str, is_inherited: bool, call: Call, *ids: str) -> None:
    operator_only(call, "revoke_grant")
    if not (row := call.cloud.assignments.get(_assignment(call, scope, holder, is_inherited, *ids)["id"])):
        raise Refusal(404, f"Could not find role assignment with role: {ids[-1]}.")
    call.cloud.assignments.remove(row)


def _list_granted(scope: str, holder: str, is_inherited: bool, call: Call, target: str, actor: str) -> Row:
    operator_only(call, "list_grants")
    rows = call.cloud.assignments.where("actor", actor)
    ids = [row["role"] for row in rows if (row["target"], row["is_inherited"]) == (target, is_inherited)]
    return {"roles": [view("role", find(call.cloud, "role", id)) for id in ids], "links": {"next": None}}


for _form in product(("project", "domain"), ("user", "group"), (False, True)):
    _path = f"/{_form[0]}s/*/{_form[1]}s/*/roles/*"
    _path = f"/OS-INHERIT{_path}/inherited_to_projects" if _form[2] else _path
    keystone("GET", _path.replace("/roles/*", "/roles"))(partial(_list_granted, *_form))
    keystone("PUT", _path, 204)(partial(_grant, *_form))
    keystone("DELETE", _path, 204)(partial(_revoke, *_form))

_FILTERS = {"user.id": "actor", "group.id": "actor", "role.id": "role"}
_FILTERS |= {"scope.project.id": "target", "scope.domain.id": "target"}


@keystone("GET", "/role_assignments")
def list_assignments(call: Call) -> Row:
    operator_only(call, "list_role_assignments")
    wanted = {key: call.param(name) for name, key in _FILTERS.items() if name in call.query}
    rows = [row for row in call.cloud.assignments.rows.values() if wanted.items() <= row.items()]
    return {"role_assignments": [row["shown"] for row in rows], "links": {"next": None}}
