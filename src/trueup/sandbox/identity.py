"""Keystone. Each project has one user of the same name, and both come into being at the first login."""

import secrets
import uuid
from datetime import UTC, datetime
from typing import Any

from . import schema
from .errors import Refusal
from .routing import Call, Reply, keystone, pick, public
from .settings import OPERATOR, PASSWORD, REGION
from .table import Row
from .world import World

DOMAIN = {"id": "default", "name": "Default"}
CATALOG = (
    ("identity", "keystone", "/identity/v3"),
    ("compute", "nova", "/compute/v2.1"),
    ("block-storage", "cinder", "/volume/v3/{project}"),
    ("volumev3", "cinderv3", "/volume/v3/{project}"),
    ("network", "neutron", "/network"),
    ("image", "glance", "/image"),
)


def unauthorized() -> Refusal:
    return Refusal(401, "The request you have made requires authentication.")


def account_named(world: World, name: str) -> Row:
    return world.projects.first("name", name) or world.projects.add(
        {"id": uuid.uuid4().hex, "name": name, "user_id": uuid.uuid4().hex}
    )


def expire_tokens(world: World) -> None:
    world.cloud.update(world.cloud["cloud"], token_key=secrets.token_hex(8))


def authenticate(call: Call) -> None:
    call.account, call.project, _ = _read_token(call.world, call.headers.get("X-Auth-Token", ""))


def _read_token(world: World, token: str) -> tuple[Row, str, float]:
    # Tokens carry their own facts, so they take no room and outlive the process that issued them.
    try:
        key, account, project, expiry, _ = token.split("_")
        if key == world.cloud["cloud"]["token_key"] and float(expiry) > world.now and world.projects.get(project):
            return world.projects[account], project, float(expiry)
    except (ValueError, KeyError):
        pass
    raise unauthorized()


def _identify(world: World, identity: Row) -> Row | None:
    if "password" in identity["methods"]:
        user = identity["password"]["user"]
        if user["password"] != PASSWORD:
            return None
        if "id" in user:
            return world.projects.first("user_id", schema.string(user["id"]))
        return account_named(world, schema.name(user["name"]))
    if "application_credential" in identity["methods"]:
        given = identity["application_credential"]
        known = (
            [world.credentials.get(given["id"])] if "id" in given else world.credentials.where("name", given["name"])
        )
        return next(
            (world.projects[row["project_id"]] for row in known if row and row["_secret"] == given["secret"]), None
        )
    return _read_token(world, identity["token"]["id"])[0] if "token" in identity["methods"] else None


@keystone("POST", "/auth/tokens")
def log_in(call: Call) -> Reply:
    world = call.world
    try:
        auth = call.body["auth"]
        account = project = _identify(world, auth["identity"])
        if isinstance(auth.get("scope"), dict):
            wanted = auth["scope"]["project"]
            project = (
                world.projects.get(wanted["id"]) if "id" in wanted else world.projects.first("name", wanted["name"])
            )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise Refusal(400, f"Invalid input for field auth: {error}") from None
    if not account or not project or (project is not account and account["name"] != OPERATOR):
        raise unauthorized()
    expiry = world.now + world.settings.token_lifetime
    token = f"{world.cloud['cloud']['token_key']}_{account['id']}_{project['id']}_{expiry:.3f}_{secrets.token_hex(4)}"
    body = _token_view(call, account, project["id"], expiry, auth["identity"]["methods"])
    return Reply(201, body, {"X-Subject-Token": token})


@keystone("GET", "/auth/tokens")
def validate_token(call: Call) -> Reply:
    token = call.headers.get("X-Subject-Token", "")
    try:
        account, project, expiry = _read_token(call.world, token)
    except Refusal:
        raise Refusal(404, "Failed to validate token") from None
    return Reply(200, _token_view(call, account, project, expiry, ["password"]), {"X-Subject-Token": token})


def _token_view(call: Call, account: Row, project: str, expiry: float, methods: Any) -> Row:
    roles = ["member", "reader", *["admin"] * (account["name"] == OPERATOR)]
    token = {
        "methods": methods,
        "user": {"domain": DOMAIN, "id": account["user_id"], "name": account["name"], "password_expires_at": None},
        "audit_ids": [secrets.token_urlsafe(16)],
        "expires_at": datetime.fromtimestamp(expiry, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        "issued_at": call.world.stamp(".000000Z"),
        "project": {"domain": DOMAIN, "id": project, "name": call.world.projects[project]["name"]},
        "is_domain": False,
        "roles": [{"id": role, "name": role} for role in roles],
        "catalog": _catalog(call, project),
    }
    return {"token": token}


def _catalog(call: Call, project: str) -> list[Row]:
    def endpoint(name: str, interface: str, path: str) -> Row:
        url = call.origin + path.format(project=project)
        return {"id": f"{name}-{interface}", "interface": interface, "region_id": REGION, "region": REGION, "url": url}

    return [
        {
            "id": name,
            "type": kind,
            "name": name,
            "endpoints": [endpoint(name, each, path) for each in ("public", "internal")],
        }
        for kind, name, path in CATALOG
    ]


@keystone("GET", "/auth/catalog")
def show_catalog(call: Call) -> Row:
    return {"catalog": _catalog(call, call.project)}


def _project_view(project: Row) -> Row:
    return {**pick(project, ("id", "name")), "domain_id": "default", "description": "", "enabled": True, "tags": []}


@keystone("GET", "/auth/projects")
@keystone("GET", "/users/*/projects")
def own_projects(call: Call, _user: str = "") -> Row:
    return {"projects": [_project_view(call.account)]}


@keystone("GET", "/projects")
def list_projects(call: Call) -> Row:
    call.operator_only("identity:list_projects")
    projects = call.world.projects.rows.values()
    return {"projects": [_project_view(row) for row in projects if call.param("name") in (None, row["name"])]}


@keystone("GET", "/projects/*")
def show_project(call: Call, project_id: str) -> Row:
    if project_id != call.project:
        call.operator_only("identity:get_project")
    if project := call.world.projects.get(project_id):
        return {"project": _project_view(project)}
    raise Refusal(404, f"Could not find project: {project_id}.")


@keystone("POST", "/users/*/application_credentials", 201)
def create_credential(call: Call, user: str) -> Row:
    if user != call.user:
        raise Refusal(403, "Cannot create an application credential for another user.")
    ignored = dict.fromkeys(("description", "expires_at", "roles", "unrestricted", "access_rules"), schema.anything)
    fields = {"name": schema.name, "secret": schema.nullable(schema.string), **ignored}
    given = schema.payload(call, "application_credential", fields, ["name"])
    if any(row["name"] == given["name"] for row in call.world.credentials.having("user_id", user)):
        raise Refusal(409, f"Duplicate entry found with name {given['name']}.")
    secret = given.pop("secret", None) or secrets.token_urlsafe(32)
    row = {**given, "id": uuid.uuid4().hex, "user_id": user, "project_id": call.account["id"], "_secret": secret}
    return {"application_credential": {**public(call.world.credentials.add(row)), "secret": secret}}


@keystone("GET", "/users/*/application_credentials")
def list_credentials(call: Call, _user: str) -> Row:
    return {"application_credentials": [public(row) for row in call.world.credentials.where("user_id", call.user)]}


@keystone("DELETE", "/users/*/application_credentials/*", 204)
def delete_credential(call: Call, _user: str, credential_id: str) -> None:
    row = call.world.credentials.get(credential_id)
    if not row or row["user_id"] != call.user:
        raise Refusal(404, f"Could not find Application Credential: {credential_id}.")
    call.world.credentials.remove(row)
