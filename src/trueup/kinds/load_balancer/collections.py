"""Octavia's collections, and how their items form a tree under a load balancer."""

from msgspec import structs

from trueup.model.cloud import Collection
from trueup.model.values import Json

STATUS = "provisioning_status"
Node = tuple[Collection, str]
"""One item of the tree: its collection and its id."""


def _octavia(name: str, singular: str, plural: str = "", within: Collection | None = None) -> Collection:
    plural = plural or f"{singular}s"
    return Collection(
        name=name,
        service="load-balancer",
        path=f"{within.path}/{{{within.singular}_id}}/{plural}" if within else f"/lbaas/{plural}",
        plural=plural,
        singular=singular,
        within=within,
        by_stack=None if within else lambda stack: {"tags": stack},
        name_filter=lambda text: {"name": text},
        status_field=STATUS,
    )


BALANCERS = _octavia("load_balancer", "loadbalancer")
LISTENERS = _octavia("lb_listener", "listener")
POOLS = _octavia("lb_pool", "pool")
MEMBERS = _octavia("lb_member", "member", within=POOLS)
MONITORS = _octavia("lb_monitor", "healthmonitor")
POLICIES = _octavia("l7_policy", "l7policy", "l7policies")
RULES = _octavia("l7_rule", "rule", within=POLICIES)
FLAVORS = structs.replace(_octavia("lb_flavor", "flavor"), by_stack=None, small=True, pinned=True)
OCTAVIA = {each.name: each for each in (BALANCERS, LISTENERS, POOLS, MEMBERS, MONITORS, POLICIES, RULES, FLAVORS)}

PARENTS = {
    LISTENERS.name: ("load_balancer", BALANCERS, "loadbalancers"),
    POOLS.name: ("load_balancer", BALANCERS, "loadbalancers"),
    MEMBERS.name: ("pool", POOLS, "pool_id"),
    MONITORS.name: ("pool", POOLS, "pools"),
    POLICIES.name: ("listener", LISTENERS, "listener_id"),
    RULES.name: ("policy", POLICIES, "l7policy_id"),
}
"""By a child's collection: the field that names its parent, the parent's collection, and the body's key for it."""
_CHILDREN = {
    BALANCERS.name: {"listeners": LISTENERS, "pools": POOLS},
    LISTENERS.name: {"l7policies": POLICIES},
    POOLS.name: {"members": MEMBERS, "healthmonitor_id": MONITORS},
    POLICIES.name: {"rules": RULES},
}


def ids_in(body: Json, key: str) -> list[str]:
    """Return the ids under a key of a body. Octavia shows either one id, or a list of maps that each have one."""
    return [body[key]] if isinstance(body.get(key), str) else [each["id"] for each in body.get(key) or []]


def parent_of(collection: Collection, body: Json) -> Node:
    _, parents, key = PARENTS[collection.name]
    return parents, ids_in(body, key)[0]


def children_of(collection: Collection, body: Json) -> list[Node]:
    """Return what the cloud deletes along with an item, one level down."""
    return [
        (children, f"{body['id']}/{id}" if children.within else id)
        for key, children in _CHILDREN.get(collection.name, {}).items()
        for id in ids_in(body, key)
    ]
