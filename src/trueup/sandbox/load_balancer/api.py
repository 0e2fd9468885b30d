"""Octavia's routes. A balancer takes one change at a time, whether to itself or to any of its children."""

from functools import partial
from typing import Any

from .. import schema
from ..errors import NO_PARENT, Refusal
from ..lists import PAGING, Selection, listed
from ..routes import Call, Reply, Service
from ..table import Row
from .provisioning import add_vip_port, begin, vip_for
from .resources import BALANCER, LISTENER, MEMBER, MONITOR, POLICY, POOL, RESOURCES, RULE, Resource, view
from .rules import RULES, invalid

octavia = Service("load-balancer")
_NESTED = {MEMBER.name: POOL, RULE.name: POLICY}
_PARENTS = {
    LISTENER.name: {"loadbalancer_id": BALANCER},
    POOL.name: {"loadbalancer_id": BALANCER, "listener_id": LISTENER},
    MONITOR.name: {"pool_id": POOL},
    POLICY.name: {"listener_id": LISTENER},
}
"""By resource: the attributes of a create request that name its parent."""
_TAG_FILTERS = {"tags", "tags-any", "not-tags", "not-tags-any"}
_FLAVOR = {"id": "5f1a7c0e-3b0d-4c55-9a57-0c7a0c7a0c7a", "name": "single", "description": "", "enabled": True}


def _given(call: Call, resource: Resource) -> Row:
    return dict(schema.body_value(call, resource.name, schema.mapping))


def _parent_in_path(call: Call, resource: Resource, parent_id: str) -> Row:
    parents = _NESTED[resource.name]
    if not parents.table(call.cloud).get(parent_id):
        raise Refusal(404, f"{parents.label} {parent_id} not found.", NO_PARENT)
    return parents.find(call, parent_id)


def _find(call: Call, resource: Resource, *ids: str) -> Row:
    """Return the row at a path, which for a nested resource has its parent's id first."""
    parent = _parent_in_path(call, resource, ids[0]) if ids[1:] else None
    row = resource.find(call, ids[-1])
    if parent and row["_parent"] != parent["id"]:
        raise Refusal(404, f"{resource.label} {ids[-1]} not found.")
    return row


def _lock(call: Call, row: Row, parent_id: str) -> None:
    """Begin a change of a child. `row` is any row of its balancer. A pool's children need an ACTIVE pool too."""
    if (pool := call.cloud.lb_pools.get(parent_id)) and pool["provisioning_status"] != "ACTIVE":
        raise Refusal(409, f"Pool {parent_id} is immutable and cannot be updated.")
    balancer = call.cloud.lb_loadbalancers[row["_balancer"]]
    if balancer["provisioning_status"] != "ACTIVE":
        raise Refusal(409, f"Load Balancer {balancer['id']} is immutable and cannot be updated.")
    begin(call.cloud, balancer, "PENDING_UPDATE")


def _add(call: Call, resource: Resource, given: Any, parent: Row) -> Row:
    row = resource.add(call, resource.created(given), parent)
    RULES[resource.name](call, row)
    return row


def _add_graph(call: Call, balancer: Row, pools: list[Row], listeners: list[Row]) -> None:
    """Add the children in a balancer's create request. Listeners and policies refer to its pools by name."""
    ids = {}
    for given in map(dict, pools):
        monitor, members = given.pop("healthmonitor", None), given.pop("members", [])
        if given.get("name") in ids:
            raise invalid("Pool names must be unique when creating a fully populated loadbalancer.")
        pool = _add(call, POOL, given, balancer)
        ids[given.get("name")] = pool["id"]
        for resource, each in [*([(MONITOR, monitor)] if monitor else []), *((MEMBER, each) for each in members)]:
            _add(call, resource, each, pool)

    def with_pool(given: Row, key: str) -> Row:
        if (pool := given.pop(key, None)) and not (pool.get("name") and pool["name"] in ids):
            raise invalid("Pools must be named when creating a fully populated loadbalancer.")
        return given | ({f"{key}_id": ids[pool["name"]]} if pool else {})

    for given in map(dict, listeners):
        policies = given.pop("l7policies", [])
        listener = _add(call, LISTENER, with_pool(given, "default_pool"), balancer)
        for each in map(dict, policies):
            rules = each.pop("rules", [])
            policy = _add(call, POLICY, with_pool(each, "redirect_pool"), listener)
            for rule in rules:
                _add(call, RULE, rule, policy)


@octavia("POST", "/lbaas/loadbalancers", 201)
def create_balancer(call: Call) -> Row | Reply:
    cloud, given = call.cloud, _given(call, BALANCER)
    children = [schema.list_of(schema.mapping)(given.pop(name, [])) for name in ("pools", "listeners")]
    values = BALANCER.created(given)
    if values["flavor_id"] not in (None, _FLAVOR["id"]):
        raise invalid("Invalid flavor_id.")
    if values["availability_zone"]:
        raise invalid("Invalid availability zone.")
    balancer = BALANCER.add(call, values | vip_for(call, values), None)
    if not balancer["vip_port_id"]:
        add_vip_port(cloud, balancer)
    try:
        with cloud.savepoint():
            _add_graph(call, balancer, *children)
    except Refusal as refusal:  # Octavia rolls back its own database, and leaves the VIP port in Neutron's.
        cloud.lb_loadbalancers.remove(balancer)
        return Reply(refusal.status, refusal.body(call.service))
    begin(cloud, balancer, "PENDING_CREATE", is_own=True)
    return {BALANCER.name: view(call, BALANCER, balancer)}


def _create_child(resource: Resource, call: Call, *ids: str) -> Row:
    given, cloud = _given(call, resource), call.cloud
    named = [each.find(call, given.pop(key)) for key, each in _PARENTS.get(resource.name, {}).items() if key in given]
    if not (parents := [_parent_in_path(call, resource, *ids)] if ids else named):
        raise invalid(f"Must provide at least one of: {', '.join(_PARENTS[resource.name])}")
    listener = cloud.lb_listeners.get(parents[-1]["id"]) if resource is POOL else None
    if listener and listener["default_pool_id"]:
        raise Refusal(409, "This listener already has a default pool")
    _lock(call, parents[0], parents[0]["id"])
    row = _add(call, resource, given, cloud.lb_loadbalancers[listener["_balancer"]] if listener else parents[0])
    if listener:
        RULES[LISTENER.name](call, cloud.lb_listeners.update(listener, default_pool_id=row["id"]))
    return {resource.name: view(call, resource, row)}


def _lock_balancer(call: Call, balancer: Row, status: str, *allowed: str) -> None:
    if balancer["provisioning_status"] not in allowed:
        raise Refusal(409, f"Invalid state {balancer['provisioning_status']} of loadbalancer resource {balancer['id']}")
    begin(call.cloud, balancer, status, is_own=True)


def _update(resource: Resource, call: Call, *ids: str) -> Row:
    row, changes = _find(call, resource, *ids), resource.changed(_given(call, resource))
    resource.table(call.cloud).update(row, **changes)
    if resource is BALANCER:
        _lock_balancer(call, row, "PENDING_UPDATE", "ACTIVE")
    else:
        RULES[resource.name](call, row)
        _lock(call, row, row["_parent"])
        resource.table(call.cloud).update(row, provisioning_status="PENDING_UPDATE")
    return {resource.name: view(call, resource, row)}


def _delete(resource: Resource, call: Call, *ids: str) -> None:
    row, cloud = _find(call, resource, *ids), call.cloud
    if resource is BALANCER:
        if (LISTENER.under(cloud, row) or POOL.under(cloud, row)) and not call.flag("cascade"):
            raise invalid(f"Cannot delete Load Balancer {row['id']} - it has children")
        return _lock_balancer(call, row, "PENDING_DELETE", "ACTIVE", "ERROR")
    if policy := cloud.lb_l7policies.first("redirect_pool_id", row["id"]):
        raise Refusal(409, f"Pool {row['id']} is in use by L7 policy {policy['id']}")
    _lock(call, row, row["_parent"])
    resource.table(cloud).update(row, provisioning_status="PENDING_DELETE")
    return None


def _show(resource: Resource, call: Call, *ids: str) -> Row:
    return {resource.name: view(call, resource, _find(call, resource, *ids))}


def _list(resource: Resource, call: Call, *ids: str) -> Row:
    selection, attributes = Selection(call, resource.table(call.cloud), True), resource.fixed | resource.changeable
    filters = {"id", "project_id", "provisioning_status", *attributes} - {"tags"}
    if unknown := call.query.keys() - filters - _TAG_FILTERS - PAGING - {"fields"}:
        raise Refusal(400, f"Supplied filter argument '{min(unknown)}' is not valid.")
    if ids:
        selection.having("_parent", _parent_in_path(call, resource, *ids)["id"])
    selection.equal_to_params(*filters).by_tags()
    return listed(call, resource.plural, selection, lambda _, row: view(call, resource, row), order=("_order", False))


@octavia("PUT", "/lbaas/pools/*/members", 202)
def set_members(call: Call, pool_id: str) -> None:
    """Add or overwrite the members with the given addresses and ports, and unless `additive_only`, delete the rest."""
    pool, table = POOL.find(call, pool_id), call.cloud.lb_members
    others = {(each["address"], each["protocol_port"]): each for each in MEMBER.under(call.cloud, pool)}
    _lock(call, pool, pool_id)
    for given in schema.body_value(call, "members", schema.list_of(schema.mapping)):
        values = MEMBER.created(given)
        if member := others.pop((values["address"], values["protocol_port"]), None):
            kept = {name: member[name] for name in ("name", "tags", "subnet_id") if name not in given}
            table.update(member, **values | kept, provisioning_status="PENDING_UPDATE")
        else:
            _add(call, MEMBER, given, pool)
    for member in () if call.flag("additive_only") else others.values():
        table.update(member, provisioning_status="PENDING_DELETE")


@octavia("GET", "/lbaas/flavors")
def list_flavors(call: Call) -> Row:
    return {"flavors": [_FLAVOR], "flavors_links": []}


@octavia("GET", "/lbaas/flavors/*")
def show_flavor(call: Call, flavor_id: str) -> Row:
    if flavor_id != _FLAVOR["id"]:
        raise Refusal(404, f"Flavor {flavor_id} not found.")
    return {"flavor": _FLAVOR}


@octavia("GET", "/lbaas/quotas/*")
def show_quota(call: Call, project: str) -> Row:
    names = {"l7rule" if each is RULE else each.name: each.name for each in RESOURCES}
    return {"quota": {key: call.cloud.settings.quotas.get(name, -1) for key, name in names.items()}}


for _resource in RESOURCES:
    _under = f"/{_NESTED[_resource.name].plural}/*" if _resource.name in _NESTED else ""
    _path = f"/lbaas{_under}/{_resource.plural}"
    octavia("GET", _path)(partial(_list, _resource))
    octavia("GET", f"{_path}/*")(partial(_show, _resource))
    octavia("PUT", f"{_path}/*")(partial(_update, _resource))
    octavia("DELETE", f"{_path}/*", 204)(partial(_delete, _resource))
    if _resource is not BALANCER:
        octavia("POST", _path, 201)(partial(_create_child, _resource))
