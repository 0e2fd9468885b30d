"""Keystone's logins and its catalog.

Each project has one user of the same name. One row of `projects`, called an account, holds both, and the first login
creates it. The users in `SHARED_ROLES` are the exception: they have a role in the member's project instead.
"""

import math
import re
import secrets
import uuid

from . import schema
from .cloud_state import CloudState
from .errors import Refusal
from .routes import Call, Reply, keystone, pick
from .settings import MEMBER, PASSWORD, REGION, REGIONS, SHARED_ROLES
from .table import Row
from .tokens import DOMAIN, Token, forbidden, live_trust, own_project, revoke, roles_of, unauthorized
from .trusts import iso_time

TRUST = "OS-TRUST:trust"
CATALOG = (
    ("identity", "keystone", "/identity/v3"),
    ("compute", "nova", "/compute/v2.1"),
    ("block-storage", "cinder", "/volume/v3/%(project_id)s"),
    ("volumev3", "cinderv3", "/volume/v3/%(project_id)s"),
    ("network", "neutron", "/network"),
    ("image", "glance", "/image"),
    ("load-balancer", "octavia", "/load-balancer"),
    ("dns", "designate", "/dns"),
    ("key-manager", "barbican", "/key-manager"),
    ("object-store", "swift", "/object-store/v1/AUTH_%(project_id)s"),
    ("sharev2", "manilav2", "/share/v2"),
)


def account_named(cloud: CloudState, name: str) -> Row:
    """Return the account with this name, creating it if needed."""
    if known := [row for row in cloud.projects.where("name", name) if row.get("_only") != "project"]:
        return known[0]
    reads = {"reads": account_named(cloud, MEMBER)["id"]} if name in SHARED_ROLES else {}
    return cloud.projects.add({"id": uuid.uuid4().hex, "name": name, "user_id": uuid.uuid4().hex, **reads})


def authenticate(call: Call, method: str) -> None:
    """Set the call's token, account and project from `X-Auth-Token`. Refuse a write without the member role."""
    call.token = Token.read(call.cloud, call.headers.get("X-Auth-Token", ""))
    if call.token is None:
        raise unauthorized()
    if call.token.is_orphaned(call.cloud):
        raise Refusal(404, "Could not find the token's delegation.") if call.service == "identity" else unauthorized()
    call.account, call.project = call.cloud.projects[call.token.account], call.token.project
    # Keystone's records and Nova's key pairs belong to the user, so they need no role in the project.
    in_project = call.service != "identity" and not call.path.startswith("/os-keypairs")
    if in_project and method not in ("GET", "HEAD") and "member" not in call.token.roles(call.cloud):
        raise Refusal(403, f"Policy doesn't allow {method} {call.path} to be performed.", "PolicyNotAuthorized")


def _identify(cloud: CloudState, identity: Row) -> Token:
    """Check the credentials of a login, and return a token for the user's own project."""
    methods, audit_id = identity["methods"], secrets.token_urlsafe(16)
    account = credential = None
    if "password" in methods:
        user = identity["password"]["user"]
        if "id" in user:
            account = cloud.projects.first("user_id", schema.string(user["id"]))
        else:
            account = account_named(cloud, schema.name(user["name"]))
        if not account or schema.string(user["password"]) != account.get("_password", PASSWORD):
            raise unauthorized()
    elif "application_credential" in methods:
        given = identity["application_credential"]
        known = (
            [cloud.credentials.get(given["id"])] if "id" in given else cloud.credentials.where("name", given["name"])
        )
        row = next((row for row in known if row and row["_secret"] == given["secret"]), None)
        if row and row.get("_expiry", math.inf) > cloud.now:
            account, credential = cloud.projects.first("user_id", row["user_id"]), row["id"]
    elif "token" in methods:
        old = _read_token(cloud, identity["token"]["id"])
        if old.trust or old.credential:
            raise forbidden(f"Using {'trust-scoped' if old.trust else 'a delegated'} token to create another token")
        return old._replace(methods=sorted({"token", *old.methods}), audit_ids=[audit_id, old.audit_ids[-1]])
    if account is None or not account.get("enabled", True):
        raise unauthorized()
    expiry = cloud.now + cloud.settings.token_lifetime
    project = cloud.credentials[credential]["project_id"] if credential else own_project(account)
    return Token(account["id"], project, expiry, methods, [audit_id], credential=credential)


def _scope(cloud: CloudState, token: Token, scope: Row) -> Token:
    """Return the token scoped to the project or trust that a login asks for."""
    if token.credential:
        raise Refusal(401, "Application credentials cannot request a scope.")
    account = cloud.projects[token.account]
    if TRUST in scope:
        trust = live_trust(cloud, scope[TRUST]["id"])
        if trust is None or trust["remaining_uses"] == 0:
            raise unauthorized()
        if trust["trustee_user_id"] != account["user_id"]:
            raise Refusal(403, "User is not a trustee.")
        if trust["remaining_uses"]:
            cloud.trusts.update(trust, remaining_uses=trust["remaining_uses"] - 1)
        if trust["impersonation"]:
            (account,) = cloud.projects.having("user_id", trust["trustor_user_id"])
        expiry = min(token.expiry, trust["_expiry"] or token.expiry)
        return token._replace(account=account["id"], project=trust["project_id"], expiry=expiry, trust=trust["id"])
    wanted = scope["project"]
    found = [cloud.projects.get(wanted["id"])] if "id" in wanted else [*cloud.projects.where("name", wanted["name"])]
    project = next((row for row in found if row and row.get("_only") != "user"), None)
    if not project or not project.get("enabled", True) or not roles_of(cloud, account, project["id"]):
        raise unauthorized()
    return token._replace(project=project["id"])


@keystone("POST", "/auth/tokens")
def log_in(call: Call) -> Reply:
    try:
        auth = call.body["auth"]
        token = _identify(call.cloud, auth["identity"])
        if isinstance(auth.get("scope"), dict):
            token = _scope(call.cloud, token, auth["scope"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise Refusal(400, f"Invalid input for field auth: {error}") from None
    return Reply(201, _token_view(call, token), {"X-Subject-Token": token.text(call.cloud)})


def _read_token(cloud: CloudState, text: str) -> Token:
    if (token := Token.read(cloud, text)) and not token.is_orphaned(cloud):
        return token
    raise Refusal(404, "Failed to validate token")


def _subject_token(call: Call, rule: str) -> Token:
    """Return the token in `X-Subject-Token`, which must be the caller's own unless the caller is an admin."""
    token = _read_token(call.cloud, call.headers.get("X-Subject-Token", ""))
    # A trust-scoped token belongs to the trustee, even if it impersonates the trustor.
    trust = call.cloud.trusts.get(token.trust)
    holder = trust["trustee_user_id"] if trust else call.cloud.projects[token.account]["user_id"]
    if holder != call.user and not call.is_operator:
        raise forbidden(f"identity:{rule}")
    return token


@keystone("GET", "/auth/tokens")
def validate_token(call: Call) -> Reply:
    body = _token_view(call, _subject_token(call, "validate_token"))
    return Reply(200, body, {"X-Subject-Token": call.headers["X-Subject-Token"]})


@keystone("DELETE", "/auth/tokens", 204)
def revoke_token(call: Call) -> None:
    _subject_token(call, "revoke_token")
    revoke(call.cloud, call.headers["X-Subject-Token"])


def _token_view(call: Call, token: Token) -> Row:
    cloud = call.cloud
    account = cloud.projects[token.account]
    view = {
        "methods": token.methods,
        "user": {"domain": DOMAIN, "id": account["user_id"], "name": account["name"], "password_expires_at": None},
        "audit_ids": token.audit_ids,
        "expires_at": iso_time(token.expiry),
        "issued_at": cloud.micro_stamp() + "Z",
        "project": {"domain": DOMAIN, "id": token.project, "name": cloud.projects[token.project]["name"]},
        "is_domain": False,
        "roles": [
            {"id": (cloud.roles.first("name", role) or {"id": role})["id"], "name": role} for role in token.roles(cloud)
        ],
    }
    if "nocatalog" not in call.query:
        view["catalog"] = _catalog(call, token.project)
    if trust := cloud.trusts.get(token.trust):
        users = {side: {"id": trust[f"{side}_id"]} for side in ("trustor_user", "trustee_user")}
        view[TRUST] = {**pick(trust, ("id", "impersonation")), **users}
    if credential := cloud.credentials.get(token.credential):
        restricted = not credential.get("unrestricted")
        view["application_credential"] = {**pick(credential, ("id", "name")), "restricted": restricted}
    return {"token": view}


def register(cloud: CloudState, service_type: str, url: str) -> None:
    if old := cloud.endpoints.get(service_type):
        cloud.endpoints.remove(old)
    cloud.endpoints.add({"id": service_type, "url": url})


def _catalog(call: Call, project: str) -> list[Row]:
    def urls(path: str) -> dict[str, str]:
        others = () if path.startswith("/identity") else REGIONS[1:]
        return {REGION: call.origin + path} | {region: f"{call.origin}/{region}{path}" for region in others}

    services = {kind: (name, urls(path)) for kind, name, path in CATALOG}
    services |= {kind: (kind, {REGION: row["url"]}) for kind, row in call.cloud.endpoints.rows.items()}

    def endpoint(name: str, interface: str, region: str, url: str) -> Row:
        url = re.sub(r"[%$]\((project|tenant)_id\)s", project, url)
        return {
            "id": f"{name}-{interface}-{region}",
            "interface": interface,
            "region_id": region,
            "region": region,
            "url": url,
        }

    return [
        {
            "id": name,
            "type": kind,
            "name": name,
            "endpoints": [endpoint(name, each, *where) for where in regions.items() for each in ("public", "internal")],
        }
        for kind, (name, regions) in services.items()
    ]


@keystone("GET", "/auth/catalog")
def show_catalog(call: Call) -> Row:
    return {"catalog": _catalog(call, call.project)}
