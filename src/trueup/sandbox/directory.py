"""Keystone's domain, projects, users, groups and roles.

A project or a user that an operator makes is a row of `projects` too, and its `_only` says which. The accounts and
roles that the sandbox has from the start are listed with the rest, and cannot be edited.
"""

import uuid
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from . import schema
from .cloud_state import CloudState
from .errors import Refusal
from .routes import Call, Reply, is_true, keystone, pick, public
from .table import Row
from .tokens import DOMAIN, ROLES, forbidden, own_project, roles_of

_TAG = schema.matching("[^,/]{1,255}")
_TEXT, _FLAG = schema.nullable(schema.string), schema.typed(bool, "boolean")


def _projects(cloud: CloudState) -> list[Row]:
    rows = [row for row in cloud.projects.rows.values() if row.get("_only") != "user" and "reads" not in row]
    return [row if "_only" in row else pick(row, ("id", "name")) for row in rows]


def _users(cloud: CloudState) -> list[Row]:
    rows = [row for row in cloud.projects.rows.values() if row.get("_only") != "project"]
    return [row if "_only" in row else {"id": row["user_id"], "name": row["name"]} for row in rows]


class Entity(NamedTuple):
    table: str
    rows: Callable[[CloudState], list[Row]]
    longest_name: int
    defaults: Row
    fields: schema.Fields = {}


_IN_DOMAIN: Row = {"domain_id": DOMAIN["id"]}
ENTITIES = {
    "project": Entity(
        "projects",
        _projects,
        64,
        _IN_DOMAIN | {"description": "", "enabled": True, "is_domain": False, "parent_id": DOMAIN["id"], "tags": []},
        {"enabled": _FLAG, "is_domain": schema.one_of(False), "parent_id": _TEXT, "tags": schema.list_of(_TAG, 80)},
    ),
    "user": Entity(
        "projects",
        _users,
        255,
        _IN_DOMAIN | {"enabled": True, "options": {}, "password_expires_at": None},
        {"enabled": _FLAG, "password": _TEXT, "options": schema.mapping},
    ),
    "group": Entity("groups", lambda cloud: [*cloud.groups.rows.values()], 64, _IN_DOMAIN | {"description": ""}),
    "role": Entity(
        "roles",
        lambda cloud: [*({"id": name, "name": name} for name in ROLES), *cloud.roles.rows.values()],
        255,
        {"domain_id": None, "description": None},
    ),
    "domain": Entity("", lambda cloud: [DOMAIN], 64, {"description": "The default domain", "enabled": True}),
}


def find(cloud: CloudState, noun: str, id: str) -> Row:
    """Return the project, user, group, role or domain with this id, or refuse with 404."""
    if row := next((row for row in ENTITIES[noun].rows(cloud) if row["id"] == id), None):
        return row
    raise Refusal(404, f"Could not find {noun}: {id}.")


def view(noun: str, row: Row) -> Row:
    return ENTITIES[noun].defaults | {key: value for key, value in public(row).items() if key != "user_id"}


def operator_only(call: Call, rule: str) -> None:
    if not call.is_operator:
        raise forbidden(f"identity:{rule}")


def _editable(call: Call, noun: str, id: str, verb: str) -> Row:
    operator_only(call, f"{verb}_{noun}")
    if "_only" not in (row := find(call.cloud, noun, id)):
        raise Refusal(403, f"The {noun} {row['name']} is immutable: it is one of the sandbox's own.")
    return row


def _given(call: Call, noun: str, old: Row) -> Row:
    """Return the members that a create or an update sets. Keystone stores any that it does not know."""
    entity, body = ENTITIES[noun], schema.body_value(call, noun, schema.mapping)
    name = schema.matching(rf"(?=.*\S).{{1,{entity.longest_name}}}")
    fields = {**dict.fromkeys(body, schema.anything), "name": name, "description": _TEXT, "domain_id": _TEXT}
    given: Row = schema.record({**fields, **entity.fields}, () if old else ["name"], noun)(body)
    whole = view(noun, old | given)
    if whole["domain_id"]:
        find(call.cloud, "domain", whole["domain_id"])
    if old and any(whole.get(key) != view(noun, old).get(key) for key in ("domain_id", "parent_id")):
        raise Refusal(400, "Cannot change the domain or the parent.")
    for other in (view(noun, row) for row in entity.rows(call.cloud) if row["id"] != old.get("id")):
        if (other["name"].lower(), other["domain_id"]) == (whole["name"].lower(), whole["domain_id"]):
            raise Refusal(409, f"Conflict occurred attempting to store {noun} - Duplicate entry {whole['name']}.")
    if "options" in given:
        options = old.get("options", {}) | given["options"]
        given["options"] = {key: value for key, value in options.items() if value is not None}
    return {"_password" if key == "password" else key: value for key, value in given.items()}


def _create(noun: str, call: Call) -> Row:
    operator_only(call, f"create_{noun}")
    given, id = _given(call, noun, {}), uuid.uuid4().hex
    if given.get("parent_id", DOMAIN["id"]) != DOMAIN["id"]:
        find(call.cloud, "project", given["parent_id"])
    login = {"user_id": id, "_password": None} if noun == "user" else {}
    row = call.cloud.tables[ENTITIES[noun].table].add(login | given | {"id": id, "_only": noun})
    return {noun: view(noun, row)}


def _list(noun: str, call: Call) -> Row:
    operator_only(call, f"list_{noun}s")
    found = [view(noun, row) for row in ENTITIES[noun].rows(call.cloud)]
    if noun == "role" and "domain_id" not in call.query:
        found = [each for each in found if not each["domain_id"]]
    for key in call.query.keys() & {"name", "domain_id", "parent_id"}:
        found = [each for each in found if str(each.get(key)).lower() == str(call.param(key)).lower()]
    if "enabled" in call.query:
        found = [each for each in found if each.get("enabled") == is_true(call.param("enabled"))]
    return {f"{noun}s": found, "links": {"next": None}}


def _show(noun: str, call: Call, id: str) -> Row:
    if id not in (call.project, call.user, DOMAIN["id"]):
        operator_only(call, f"get_{noun}")
    return {noun: view(noun, find(call.cloud, noun, id))}


def _update(noun: str, call: Call, id: str) -> Row:
    row = _editable(call, noun, id, "update")
    return {noun: view(noun, call.cloud.tables[ENTITIES[noun].table].update(row, **_given(call, noun, row)))}


def _delete(noun: str, call: Call, id: str) -> None:
    """Delete the row and what Keystone holds for it. What the other services hold for a project stays."""
    cloud, row = call.cloud, _editable(call, noun, id, "delete")
    if cloud.projects.first("parent_id", id):
        raise forbidden(f"Cannot delete the project {id} since it is not a leaf in the hierarchy")
    cloud.tables[ENTITIES[noun].table].remove(row)
    for key in ("actor", "target", "role"):
        cloud.assignments.remove_where(key, id)
    for table in (cloud.credentials, cloud.ec2_credentials):
        table.remove_where(f"{noun}_id", id)
    for group in cloud.groups.where("_users", id):
        cloud.groups.update(group, _users=[each for each in group["_users"] if each != id])
    for user in cloud.projects.where("default_project_id", id):
        cloud.projects.update(user, default_project_id=None)


for _noun, _entity in ENTITIES.items():
    keystone("GET", f"/{_noun}s")(partial(_list, _noun))
    keystone("GET", f"/{_noun}s/*")(partial(_show, _noun))
    if _entity.table:
        keystone("POST", f"/{_noun}s", 201)(partial(_create, _noun))
        keystone("PATCH", f"/{_noun}s/*")(partial(_update, _noun))
        keystone("DELETE", f"/{_noun}s/*", 204)(partial(_delete, _noun))


@keystone("GET", "/auth/projects")
@keystone("GET", "/users/*/projects")
def own_projects(call: Call, _user: str = "") -> Row:
    cloud, account = call.cloud, call.account
    made = [row["id"] for row in cloud.projects.where("_only", "project") if roles_of(cloud, account, row["id"])]
    ids = {own_project(account), *([] if call.is_operator else made)}
    return {"projects": [view("project", row) for row in _projects(cloud) if row["id"] in ids]}


def _set_tags(call: Call, project: Row, tags: list[str]) -> Row:
    checked = schema.record(ENTITIES["project"].fields)({"tags": tags})
    return pick(call.cloud.projects.update(project, tags=[*dict.fromkeys(checked["tags"])]), ["tags"])


@keystone("PUT", "/projects/*/tags")
def replace_tags(call: Call, id: str) -> Row:
    return _set_tags(call, _editable(call, "project", id, "update"), schema.body_value(call, "tags", schema.array))


@keystone("PUT", "/projects/*/tags/*")
def add_tag(call: Call, id: str, tag: str) -> Reply:
    project = _editable(call, "project", id, "update")
    _set_tags(call, project, [*project.get("tags", []), tag])
    return Reply(201)


@keystone("DELETE", "/projects/*/tags/*", 204)
def remove_tag(call: Call, id: str, tag: str) -> None:
    project = _editable(call, "project", id, "update")
    if tag not in project.get("tags", []):
        raise Refusal(404, f"Could not find project tag: {tag}.")
    _set_tags(call, project, [each for each in project["tags"] if each != tag])
