"""The resource types and data sources for Octavia."""

import hashlib
from collections.abc import Mapping
from typing import Any

from trueup.kinds.load_balancer.balancer import BALANCER
from trueup.kinds.load_balancer.children import LISTENER, MONITOR, POOL
from trueup.kinds.load_balancer.collections import ids_in
from trueup.kinds.load_balancer.l7 import POLICY, RULE
from trueup.kinds.load_balancer.member import MEMBER
from trueup.kinds.network.ip_addresses import canonical_address
from trueup.languages.terraform.resource_type import (
    Getter,
    ResourceContext,
    TerraformType,
    if_known,
    live,
    live_keys,
    require_known,
)
from trueup.languages.terraform.schema import Argument, blocks, fields_of, integer, string, string_list
from trueup.languages.terraform.types.common import TENANT, first, openstack, renamed
from trueup.languages.terraform.types.overlay import argument_of, overlay
from trueup.languages.terraform.types.search import Test, lookup
from trueup.model.addresses import parse, part_key
from trueup.model.kind import Kind
from trueup.model.objects import Object
from trueup.model.values import Json, Value, has_secret

_NAMES = {
    "load_balancer": "loadbalancer_id",
    "policy": "l7policy_id",
    "provider": "loadbalancer_provider",
    "lb_algorithm": "lb_method",
}
_TIMEOUTS = [name for name in LISTENER.fields if name.startswith("timeout_")]
_PERSISTENCE = {"type": string("type", required=True), "cookie_name": string("cookie_name")}
_MEMBER = {
    "subnet_id": string("subnet"),
    "weight": integer("weight"),
    **{
        name: argument_of(MEMBER.fields[name].type, name, required=MEMBER.fields[name].required)
        for name in ("name", "address", "protocol_port", "monitor_address", "monitor_port", "backup", "admin_state_up")
    },
}


def _type(
    kind: Kind, arguments: Mapping[str, Argument] = {}, attributes: Mapping[str, Getter] = {}, **more: Any
) -> TerraformType:
    return overlay(kind, {**TENANT, **arguments}, {**attributes}, names=_NAMES, **more)


def _own_part(id: Value) -> Value:
    """Return the id of a member or a rule as Octavia has it, without its parent's."""
    return if_known(id, lambda id: id.rpartition("/")[2])


_OWN_ID: dict[str, Getter] = {"id": lambda context: _own_part(context.id)}


def _balancer(context: ResourceContext) -> list[Object]:
    older = {"flavor": context.values["flavor"]} if "flavor" in context.values else {}
    return [context.main(older | context.fields())]


def _pool(context: ResourceContext) -> list[Object]:
    fields = context.fields()
    return [context.main(fields | {"session_persistence": first(fields.get("session_persistence", []))})]


def _persistence(context: ResourceContext) -> Value:
    names = {name: name for name in _PERSISTENCE}
    return if_known(context.live("session_persistence"), lambda found: [renamed(found, names)] if found else [])


def _listener_of_rule(context: ResourceContext) -> Value:
    policy = context.field("policy")
    if own := context.eval_context.owner(policy):
        return own.fields["listener"]
    found = if_known(policy, lambda id: context.eval_context.named(POLICY.name, id))
    return if_known(found, lambda found: found[0]["listener_id"] if found else "")


def member_part(member: Json) -> str:
    """Return the name of an inline member. Its address and port identify it, so a set's order does not matter."""
    place = f"{canonical_address(require_known(member['address']))}_{require_known(member['protocol_port'])}"
    is_secret = has_secret([member["address"], member["protocol_port"]])
    return f"member_{hashlib.sha256(place.encode()).hexdigest()[:12] if is_secret else place}"


def _stated_members(context: ResourceContext) -> dict[str, Json]:
    """Return the fields of each member, by its part's name. Under ignore_changes they are those last applied."""
    if context.ignores("member") and (records := context.eval_context.recorded(context.address)):
        return {part: each.fields for each in records if (part := parse(each.key).part) and not each.retired}
    members: dict[str, Json] = {}
    for block in require_known(context.values.get("member", [])):
        if members.setdefault(member_part(block), fields := fields_of(_MEMBER, block)) != fields:
            context.fail("another member has the same address and port", "address", inside=block)
    return members


def _members(context: ResourceContext) -> list[Object]:
    pool = {"pool": context.values["pool_id"]}
    members = [context.part(name, MEMBER.name, fields | pool) for name, fields in _stated_members(context).items()]
    for each in members:
        each.protected = context.protected
    return [context.main({"value": pool["pool"]}), *members]


def _member_blocks(context: ResourceContext) -> Value:
    def shown(part: str) -> Json:
        view = context.eval_context.view(part_key(context.address, part))
        values = {name: context.field(each.field, None, part) for name, each in _MEMBER.items()}
        return values | {"id": _own_part(view.id) if view else context.unknown}

    return [*map(shown, _stated_members(context))] if context.view else context.unknown


def _lists(key: str) -> Test:
    return lambda body, id: id in ids_in(body, key)


def _search(kind: Kind, own_id: str, filters: str, shows: Mapping[str, Getter] = {}, **tests: Test) -> TerraformType:
    """Return a data source that finds by `own_id`, by the fields in `filters`, and by the arguments with `tests`.

    It shows all of the kind's fields.
    """
    arguments = {own_id: string("id"), "tags": string_list("tags")}
    attributes = live_keys("project_id", "provisioning_status", "operating_status")
    for name, field in kind.fields.items():
        spelling, key = _NAMES.get(name, field.wire or name), field.wire or name
        if name in filters.split():
            arguments[spelling] = argument_of(field.type, key, required=field.required and bool(field.refers))
        elif field.readable and name not in ("tags", "listener"):
            empty: Json = {"list": [], "map": {}, "integer": 0, "boolean": False}
            attributes[spelling] = live(key, empty.get(field.type.name, ""))
    arguments |= {name: string_list() if name.startswith("tags_") else string() for name in tests}
    return lookup(kind.name, arguments, {**attributes, **shows}, None, **tests)


def _id_maps(*keys: str) -> dict[str, Getter]:
    return {key: live(key, []) for key in keys}


def _parent(key: str) -> Getter:
    return lambda context: if_known(context.live(key), lambda parents: parents[0]["id"])


def _members_of_pool(context: ResourceContext) -> Value:
    found = if_known(context.id, lambda id: context.eval_context.find(MEMBER.name, pool_id=id))
    keys = (*_MEMBER, "pool_id", "project_id", "provisioning_status", "operating_status", "tags")
    return if_known(
        found, lambda found: [{key: each[key] for key in keys} | {"id": _own_part(each["id"])} for each in found]
    )


def _pools_of_listener(context: ResourceContext) -> Value:
    found = if_known(context.id, lambda id: context.eval_context.find(POOL.name))
    return if_known(
        found, lambda found: [{"id": each["id"]} for each in found if _lists("listeners")(each, context.id)]
    )


_IN_BALANCER = {"loadbalancer_id": _parent("loadbalancers"), **_id_maps("loadbalancers")}
TYPES = {
    "openstack_lb_loadbalancer_v2": _type(
        BALANCER,
        {"flavor": string(affects=(f"{BALANCER.name}.flavor",))},
        {"flavor": live("flavor_id")},
        without=["project"],
        lower=_balancer,
        exclusive=(("flavor", "flavor_id"),),
    ),
    "openstack_lb_listener_v2": _type(
        LISTENER,
        {name: integer(name) for name in ("connection_limit", *_TIMEOUTS)},
        computed=("name", "default_pool_id", "connection_limit"),
    ),
    "openstack_lb_pool_v2": _type(
        POOL,
        {"persistence": blocks(_PERSISTENCE, "session_persistence", single=True)},
        {"persistence": _persistence},
        lower=_pool,
    ),
    "openstack_lb_member_v2": _type(MEMBER, {"weight": integer("weight")}, _OWN_ID, computed=["weight"]),
    "openstack_lb_members_v2": openstack(
        {"pool_id": string(required=True), "member": blocks(_MEMBER)},
        {"id": lambda context: context.values["pool_id"], "member": _member_blocks},
        kind="value",
        lower=_members,
    ),
    "openstack_lb_monitor_v2": _type(
        MONITOR, without=["tags"], computed=("max_retries_down", "url_path", "http_method", "expected_codes")
    ),
    "openstack_lb_l7policy_v2": _type(POLICY, without=["tags"]),
    "openstack_lb_l7rule_v2": _type(RULE, {}, _OWN_ID | {"listener_id": _listener_of_rule}, without=["tags"]),
    "data.openstack_lb_flavor_v2": lookup(
        "lb_flavor",
        {"flavor_id": string("id"), "name": string("name")},
        live_keys("description", "flavor_profile_id") | {"enabled": live("enabled", False)},
    ),
    "data.openstack_lb_loadbalancer_v2": _search(
        BALANCER,
        "loadbalancer_id",
        "name description vip_address",
        _id_maps("listeners", "pools", "additional_vips"),
        tags_any=lambda body, tags: not {*tags}.isdisjoint(body["tags"]),
        tags_not=lambda body, tags: not {*tags} <= {*body["tags"]},
        tags_not_any=lambda body, tags: {*tags}.isdisjoint(body["tags"]),
    ),
    "data.openstack_lb_listener_v2": _search(
        LISTENER,
        "listener_id",
        "name protocol protocol_port",
        _IN_BALANCER | _id_maps("l7policies") | {"default_pool": live("default_pool_id"), "pools": _pools_of_listener},
        loadbalancer_id=_lists("loadbalancers"),
    ),
    "data.openstack_lb_pool_v2": _search(
        POOL,
        "pool_id",
        "name protocol lb_algorithm",
        _IN_BALANCER
        | _id_maps("listeners")
        | live_keys("healthmonitor_id")
        | {"session_persistence": _persistence, "members": _members_of_pool},
        loadbalancer_id=_lists("loadbalancers"),
    ),
    "data.openstack_lb_member_v2": _search(
        MEMBER,
        "member_id",
        "pool name address weight",
        _OWN_ID | {"member_id": _OWN_ID["id"]},
        member_id=lambda body, id: bool(_own_part(body["id"]) == id),
    ),
    "data.openstack_lb_monitor_v2": _search(
        MONITOR,
        "monitor_id",
        "name type http_method url_path expected_codes",
        _id_maps("pools")
        | {"pool_id": _parent("pools"), "status": live("provisioning_status")}
        | {"http_version": lambda context: if_known(context.live("http_version"), str)},
        pool_id=_lists("pools"),
        status=lambda body, status: bool(body["provisioning_status"] == status),
    ),
}
