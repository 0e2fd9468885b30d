"""The resource types and data sources for Keystone."""

from trueup.kinds.identity.assignments import GROUP_MEMBERSHIP, INHERITED, ROLE_ASSIGNMENT
from trueup.kinds.identity.credentials import APPLICATION_CREDENTIAL, EC2_CREDENTIAL
from trueup.kinds.identity.directory import GROUP, ROLE, USER
from trueup.kinds.identity.project import PROJECT
from trueup.languages.terraform.hcl import SetValue, from_plain, type_of
from trueup.languages.terraform.resource_type import Getter, ResourceContext, if_known, live, live_keys
from trueup.languages.terraform.schema import blocks, boolean, string, string_list, string_map, string_set
from trueup.languages.terraform.types.common import live_list, live_set, openstack, renamed
from trueup.languages.terraform.types.overlay import argument_of, overlay
from trueup.languages.terraform.types.search import Search, by_pattern, id_lookup, lookup
from trueup.model.objects import Object
from trueup.model.values import Json, Unknown, Value, reveal

_OPTIONS = (
    *("ignore_change_password_upon_first_use", "ignore_password_expiry", "ignore_lockout_failure_attempts"),
    "multi_factor_auth_enabled",
)
_IN_DOMAIN = {"name": string("name"), "domain_id": string("domain_id")}
_NAMED = _IN_DOMAIN | {"name": string("name", required=True)}
_OF_PROJECTS = _IN_DOMAIN | {
    "parent_id": string("parent_id"),
    "enabled": boolean("enabled", default=True),
    "is_domain": boolean("is_domain", default=False),
}


# Resources


def _access_rules(context: ResourceContext) -> Value:
    rules = live_list("access_rules", **{key: key for key in ("id", "method", "path", "service")})(context)
    return if_known(rules, lambda rules: SetValue(each := from_plain(rules), type_of(each[0])) if rules else set())


def _ec2_credential(context: ResourceContext) -> list[Object]:
    return [context.main({"project": context.eval_context.stack.project_id} | context.fields())]


def _project(context: ResourceContext) -> list[Object]:
    if reveal(context.values.get("is_domain")):
        context.fail("a domain is not supported", "is_domain", "Make it with `openstack domain create`.")
    return [context.main(context.fields())]


def _user(context: ResourceContext) -> list[Object]:
    fields = context.fields()
    if rules := context.values.get("multi_factor_auth_rule"):
        rules = if_known(rules, lambda rules: [each["rule"] for each in rules])
        fields["options"] = fields.get("options", {}) | {"multi_factor_auth_rules": rules}
    return [context.main(fields)]


def _inherited(context: ResourceContext) -> list[Object]:
    return [context.main(context.fields() | {"inherited": True})]


def _inherited_id(context: ResourceContext) -> Value:
    return if_known(context.id, lambda id: id.removesuffix(INHERITED))


# Data sources


def _listing(collection: str, *filters: str) -> Search:
    """Return a search that sends these arguments to Keystone, besides the name and the domain."""
    keys = ("name", "domain_id", *filters)
    return lambda context, values: context.eval_context.find(collection, **{k: values[k] for k in keys if k in values})


def _projects(context: ResourceContext, values: Json) -> list[Json] | Unknown:
    """Return the candidates. A member may not list projects, so the user's own are tried first."""
    if "project_id" in values:
        return context.eval_context.named("project", values["project_id"])
    own = context.eval_context.find("own_project")
    if isinstance(own, Unknown):
        return own
    wanted = {key: values[key] for key in _IN_DOMAIN if key in values}
    found = [each for each in own if "name" in wanted and wanted.items() <= each.items()]
    return found or _listing("project")(context, values)


def _token(context: ResourceContext) -> Value:
    if reveal(context.values.get("set_token_id")):
        hint = "It differs in every run. Use an openstack_identity_application_credential_v3."
        context.fail("the login's token is not given to templates", "set_token_id", hint)
    found = context.eval_context.named("token", "own")
    return if_known(found, lambda found: found[0] | {"id": context.values["name"]})


def _in_token(first: str, *path: str) -> Getter:
    def read(part: Value) -> Value:
        for key in path:
            part = (part or {}).get(key)
        return part or ""

    return lambda context: if_known(context.live(first, {}), read)


def _catalog(context: ResourceContext) -> Value:
    def entry(service: Json) -> Json:
        keys = {key: key for key in ("id", "interface", "region", "region_id", "url")}
        endpoints = sorted((renamed(each, keys) for each in service["endpoints"]), key=lambda each: each["id"])
        return renamed(service, {key: key for key in ("id", "name", "type")}) | {"endpoints": endpoints}

    return if_known(context.live("catalog", []), lambda catalog: sorted(map(entry, catalog), key=lambda e: e["id"]))


def _roles(context: ResourceContext) -> Value:
    """Return the login's roles by name. Keystone lists them in any order."""
    roles = live_list("roles", role_id="id", role_name="name")(context)
    return if_known(roles, lambda roles: sorted(roles, key=lambda each: each["role_name"]))


_SCOPES = (("user",), ("user", "domain"), ("project",), ("project", "domain"), ("domain",))
_USER_FILTERS = ("idp_id", "protocol_id", "unique_id", "password_expires_at")
_TYPES = {
    "application_credential": overlay(
        APPLICATION_CREDENTIAL,
        {
            "secret": string("secret", sensitive=True),
            "roles": string_set("roles"),
            "access_rules": argument_of(APPLICATION_CREDENTIAL.fields["access_rules"].type, "access_rules"),
        },
        {"secret": live("secret"), "project_id": live("project_id"), "access_rules": _access_rules},
    ),
    "ec2_credential": overlay(
        EC2_CREDENTIAL,
        attributes=live_keys("access", "secret", "trust_id"),
        lower=_ec2_credential,
    ),
    "project": overlay(PROJECT, {"is_domain": boolean(default=False)}, lower=_project),
    "user": overlay(
        USER,
        {
            "password": string("password", sensitive=True),
            "extra": string_map("extra"),
            **{name: boolean(f"options.{name}") for name in _OPTIONS},
            "multi_factor_auth_rule": blocks(
                {"rule": string_list(required=True)}, affects=("user.options.multi_factor_auth_rules",)
            ),
        },
        without=("email", "options"),
        lower=_user,
    ),
    "group": overlay(GROUP),
    "role": overlay(ROLE),
    "user_membership": overlay(GROUP_MEMBERSHIP),
    "role_assignment": overlay(ROLE_ASSIGNMENT, without=["inherited"]),
    "inherit_role_assignment": overlay(
        ROLE_ASSIGNMENT, {}, {"id": _inherited_id}, without=["inherited"], lower=_inherited
    ),
}
_DATA_SOURCES = {
    "auth_scope": openstack(
        {"name": string(required=True), "set_token_id": boolean()},
        {
            **{"_".join((*path, key)): _in_token(*path, key) for path in _SCOPES for key in ("id", "name")},
            "roles": _roles,
            "service_catalog": _catalog,
            "token_id": lambda context: "",
        },
        fetch=_token,
    ),
    "project": lookup(
        "project",
        _OF_PROJECTS | {"project_id": string("id")},
        {"description": live("description"), "tags": live_set("tags"), "project_id": live("id")},
        _projects,
    ),
    "project_ids": id_lookup(
        "project", _OF_PROJECTS | {"name_regex": string(), "tags": string_set()}, by_pattern(_listing("project"))
    ),
    "user": lookup(
        "user",
        _IN_DOMAIN | {"enabled": boolean("enabled")} | {name: string() for name in _USER_FILTERS},
        live_keys("description", "default_project_id", "password_expires_at"),
        _listing("user", *_USER_FILTERS),
    ),
    "group": lookup("group", _NAMED, live_keys("description"), _listing("group")),
    "role": lookup("role", _NAMED, None, _listing("role")),
}
TYPES = {f"openstack_identity_{name}_v3": type for name, type in _TYPES.items()}
TYPES |= {f"data.openstack_identity_{name}_v3": type for name, type in _DATA_SOURCES.items()}
