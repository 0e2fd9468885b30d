"""Keystone's projects, users, groups, roles and role assignments."""

import re

from trueup.kinds import KINDS
from trueup.kinds.identity.directory import DEFAULT_DOMAIN, GROUP, ROLE, USER
from trueup.kinds.identity.project import PROJECT
from trueup.languages.heat.types.cloud.common import compact, filled, from_properties, has_shape
from trueup.languages.heat.types.cloud.overlay import overlay
from trueup.languages.heat.types.resource_type import NO_BODY, Context, ResourceType
from trueup.languages.heat.types.schema import list_of, map_of, string
from trueup.model.objects import Object
from trueup.model.values import Json, Secret, Unknown, Value, id_of

_ROLES = {"roles": list_of(map_of({"role": string(required=True), "project": string(), "domain": string()}))}
_IN_DEFAULT_DOMAIN: Json = {"domain": {"default": DEFAULT_DOMAIN}}
_NAME_AND_DOMAIN = re.compile(r"(.*?)\{(.*)\}")


def _in_domain(context: Context, collection: str, text: Value) -> Value:
    """Return the id for Heat's `NAME{DOMAIN}`. Return any other value as it is."""
    if not (isinstance(text, str) and (parts := _NAME_AND_DOMAIN.fullmatch(text))):
        return text
    engine = context.engine
    domains = engine.named("domain", parts[2])
    if isinstance(domains, Unknown) or not domains:
        return domains or text
    for key, id in engine.own_named(collection, parts[1]).items():
        if (view := engine.view(key)) and view.fields.get("domain") == domains[0]["id"]:
            return id
    found = engine.find(collection, name=parts[1], domain_id=domains[0]["id"])
    return found if isinstance(found, Unknown) else found[0]["id"] if found else text


def with_ids(context: Context, kind: str, fields: Json) -> Json:
    """Return the fields with `_in_domain` applied to each that names a project, a user, a group or a role."""
    refers = {name: KINDS[kind].fields[name].refers for name in fields}
    named = {name: str(to) for name, to in refers.items() if to in ("project", "user", "group", "role")}
    return fields | {name: _in_domain(context, collection, fields[name]) for name, collection in named.items()}


def links(context: Context, kind: str, property: str, fields: list[Json]) -> list[Object]:
    """Return an inline link with each of the `fields`, which come from a list property."""
    span = context.properties.span(property)
    return [
        context.object(kind, with_ids(context, kind, compact(each)), part=f"{property[:-1]}{number}", span=span)
        for number, each in enumerate(fields, 1)
    ]


def _main(context: Context, kind: str) -> Object:
    initial = {"name": context.physical_name(KINDS[kind].fields["name"].type.most or 0)}
    made = from_properties(context, kind, initial=initial | ({} if kind == "role" else {"domain": DEFAULT_DOMAIN}))
    made.fields = with_ids(context, kind, made.fields)
    if "password" in made.fields and not isinstance(made.fields["password"], Secret):
        made.fields["password"] = Secret(made.fields["password"])
    return made


def _assignments(context: Context, holder: Json) -> list[Object]:
    if not has_shape(roles := context.properties["roles"]):
        return context.defer()
    return links(context, "role_assignment", "roles", [holder | each for each in roles or []])


def _user(context: Context) -> list[Object]:
    user, groups = {"user": id_of(context.key())}, context.properties["groups"]
    if isinstance(groups, Unknown):
        return context.defer()
    memberships = [user | {"group": group} for group in groups or [] if filled(group) is not None]
    return [
        _main(context, "user"),
        *links(context, "group_membership", "groups", memberships),
        *_assignments(context, user),
    ]


def _assignment_type(holder: str) -> ResourceType:
    return ResourceType(
        properties={holder: string(required=True), **_ROLES},
        lower=lambda context: _assignments(context, {holder: context.properties[holder]}),
        attributes=NO_BODY,
        reference=lambda context: context.name,
    )


TYPES = {
    "OS::Keystone::Project": overlay(
        PROJECT,
        _IN_DEFAULT_DOMAIN | {"tags": {"default": []}},
        shows="name parent_id domain_id enabled is_domain",
        lower=lambda context: [_main(context, "project")],
    ),
    "OS::Keystone::User": overlay(
        USER,
        _IN_DEFAULT_DOMAIN | _ROLES | {"groups": list_of(string())},
        without=("options", "extra"),
        shows="name default_project_id domain_id enabled password_expires_at",
        lower=_user,
    ),
    "OS::Keystone::Group": overlay(
        GROUP,
        _IN_DEFAULT_DOMAIN | _ROLES,
        lower=lambda context: [_main(context, "group"), *_assignments(context, {"group": id_of(context.key())})],
    ),
    "OS::Keystone::Role": overlay(ROLE, {}, lower=lambda context: [_main(context, "role")]),
    "OS::Keystone::UserRoleAssignment": _assignment_type("user"),
    "OS::Keystone::GroupRoleAssignment": _assignment_type("group"),
}
