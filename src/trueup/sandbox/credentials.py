"""Keystone's application credentials and EC2 credentials, which belong to a user."""

import hashlib
import json
import secrets
import uuid
from datetime import datetime

from . import schema
from .directory import ENTITIES, find, operator_only
from .errors import Refusal
from .routes import Call, keystone, pick, public
from .table import Row
from .tokens import forbidden, with_implied

_RULE = {"service": schema.name, "path": schema.matching("/.*"), "method": schema.name, "id": schema.string}
_FIELDS: schema.Fields = {
    "name": schema.name,
    **dict.fromkeys(("secret", "description", "expires_at"), schema.nullable(schema.string)),
    "roles": schema.list_of(schema.mapping),
    "unrestricted": schema.boolean,
    "access_rules": schema.list_of(schema.record(_RULE)),
}


def _authorize(call: Call, user: str, rule: str) -> None:
    if user != call.user:
        operator_only(call, rule)


def _may_manage(call: Call) -> None:
    assert call.token
    if call.token.trust:
        raise forbidden("Delegated tokens cannot manage application credentials")
    if call.token.credential and not call.cloud.credentials[call.token.credential].get("unrestricted"):
        raise forbidden("Using method 'application_credential' is not allowed for managing additional ones")


def _roles(call: Call, asked: list[Row]) -> list[Row]:
    assert call.token
    held = call.token.roles(call.cloud)
    known = [pick(row, ("id", "name")) for row in ENTITIES["role"].rows(call.cloud)]
    names = []
    for wanted in asked:
        if not (role := next((each for each in known if wanted.items() <= each.items()), None)):
            raise Refusal(404, f"Could not find role: {wanted.get('id') or wanted.get('name')}.")
        if role["name"] not in held:
            raise Refusal(400, f"Invalid application credential: the role {role['name']} is unassigned.")
        names.append(role["name"])
    return [each for each in known if each["name"] in with_implied(names or held)]


def _expiry(call: Call, text: str | None) -> Row:
    if not text:
        return {"expires_at": None}
    try:
        moment = datetime.fromisoformat(text.removesuffix("Z") + "Z")
    except ValueError:
        raise Refusal(400, "Timestamp not in expected format.") from None
    if moment.timestamp() < call.cloud.now:
        raise Refusal(400, "The 'expires_at' must not be before now.")
    return {"expires_at": moment.strftime("%Y-%m-%dT%H:%M:%S.%f"), "_expiry": moment.timestamp()}


@keystone("POST", "/users/*/application_credentials", 201)
def create_credential(call: Call, user: str) -> Row:
    if user != call.user:
        raise Refusal(403, "Cannot create an application credential for another user.")
    _may_manage(call)
    given = schema.payload(call, "application_credential", _FIELDS, ["name"])
    if any(row["name"] == given["name"] for row in call.cloud.credentials.having("user_id", user)):
        raise Refusal(409, "Conflict occurred attempting to store application_credential - Duplicate entry.")
    secret = given.pop("secret", None) or secrets.token_urlsafe(64)
    row = {"description": None, "unrestricted": None, **given, **_expiry(call, given.get("expires_at"))}
    row |= {"id": uuid.uuid4().hex, "user_id": user, "project_id": call.project, "_secret": secret}
    row["roles"] = _roles(call, given.get("roles", []))
    if rules := row.pop("access_rules", None):
        row["access_rules"] = [{"id": uuid.uuid4().hex} | rule for rule in rules]
    return {"application_credential": {**public(call.cloud.credentials.add(row)), "secret": secret}}


@keystone("GET", "/users/*/application_credentials")
def list_credentials(call: Call, user: str) -> Row:
    _authorize(call, user, "list_application_credentials")
    rows = [row for row in call.cloud.credentials.where("user_id", user) if call.param("name") in (None, row["name"])]
    return {"application_credentials": [public(row) for row in rows]}


def _credential(call: Call, id: str, verb: str) -> Row:
    """Return an application credential. As in Keystone, its own user counts, and not the user in the path."""
    if not (row := call.cloud.credentials.get(id)):
        raise Refusal(404, f"Could not find Application Credential: {id}.")
    _authorize(call, row["user_id"], f"{verb}_application_credential")
    return row


@keystone("GET", "/users/*/application_credentials/*")
def show_credential(call: Call, _user: str, id: str) -> Row:
    return {"application_credential": public(_credential(call, id, "get"))}


@keystone("DELETE", "/users/*/application_credentials/*", 204)
def delete_credential(call: Call, _user: str, id: str) -> None:
    _may_manage(call)
    call.cloud.credentials.remove(_credential(call, id, "delete"))


@keystone("DELETE", "/users/*/access_rules/*", 204)
def delete_access_rule(call: Call, user: str, id: str) -> None:
    """Refuse while a credential has the rule. The sandbox keeps no rule that has outlived its credential."""
    rows = call.cloud.credentials.having("user_id", user)
    if any(rule["id"] == id for row in rows for rule in row.get("access_rules", ())):
        raise forbidden("May not delete access rule in use")


# EC2 credentials


def _authorize_ec2(call: Call, user: str, rule: str) -> None:
    _authorize(call, user, rule)
    if call.token and (call.token.trust or call.token.credential):
        raise forbidden("Delegated tokens cannot access credentials directly")


def _ec2_view(row: Row) -> Row:
    return {"access": row["id"], "tenant_id": row["project_id"], "trust_id": None, **pick(row, ("user_id", "secret"))}


@keystone("POST", "/credentials", 201)
def store_ec2_credential(call: Call) -> Row:
    fields = {"type": schema.one_of("ec2"), "blob": json.loads, "user_id": schema.string, "project_id": schema.string}
    given = schema.payload(call, "credential", fields, fields)
    _authorize_ec2(call, given["user_id"], "create_credential")
    keys = schema.record(dict.fromkeys(("access", "secret"), schema.string), ("access", "secret"))(given["blob"])
    if call.cloud.ec2_credentials.get(keys["access"]):
        raise Refusal(409, "Conflict occurred attempting to store credential - Duplicate entry.")
    call.cloud.ec2_credentials.add({"id": keys["access"], **pick(given | keys, ("user_id", "project_id", "secret"))})
    return {"credential": call.body["credential"] | {"id": hashlib.sha256(keys["access"].encode()).hexdigest()}}


@keystone("POST", "/users/*/credentials/OS-EC2", 201)
def create_ec2_credential(call: Call, user: str) -> Row:
    _authorize_ec2(call, user, "ec2_create_credential")
    project = find(call.cloud, "project", schema.body_value(call, "tenant_id", schema.string))
    row = {"id": uuid.uuid4().hex, "secret": uuid.uuid4().hex, "user_id": user, "project_id": project["id"]}
    return {"credential": _ec2_view(call.cloud.ec2_credentials.add(row))}


@keystone("GET", "/users/*/credentials/OS-EC2")
def list_ec2_credentials(call: Call, user: str) -> Row:
    _authorize_ec2(call, user, "ec2_list_credentials")
    return {"credentials": [_ec2_view(row) for row in call.cloud.ec2_credentials.where("user_id", user)]}


def _ec2_credential(call: Call, access: str, verb: str) -> Row:
    if not (row := call.cloud.ec2_credentials.get(access)):
        raise Refusal(404, f"Could not find credential: {hashlib.sha256(access.encode()).hexdigest()}.")
    _authorize_ec2(call, row["user_id"], f"ec2_{verb}_credential")
    return row


@keystone("GET", "/users/*/credentials/OS-EC2/*")
def show_ec2_credential(call: Call, _user: str, access: str) -> Row:
    return {"credential": _ec2_view(_ec2_credential(call, access, "get"))}


@keystone("DELETE", "/users/*/credentials/OS-EC2/*", 204)
def delete_ec2_credential(call: Call, _user: str, access: str) -> None:
    call.cloud.ec2_credentials.remove(_ec2_credential(call, access, "delete"))
