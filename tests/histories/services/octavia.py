"""Load balancers and their children."""

from histories.blocks import Ref, block, number_of, plain_name, ref
from histories.sort import Sort

_CHILDREN = {"members": "pools", "rules": "l7policies"}


def _reader(plural):
    """Return a function that lists a collection, with the parent's id before that of a nested item."""

    def read(api):
        if plural not in _CHILDREN:
            return api("load-balancer", "GET", f"/lbaas/{plural}")[plural]
        return [
            each | {"id": f"{parent['id']}/{each['id']}", "parent": parent["id"]}
            for parent in _reader(_CHILDREN[plural])(api)
            for each in api("load-balancer", "GET", f"/lbaas/{_CHILDREN[plural]}/{parent['id']}/{plural}")[plural]
        ]

    return read


def _monitors(api):
    return [each | {"parent": each["pools"][0]["id"]} for each in _reader("healthmonitors")(api)]


def _named(it, **more):
    return {"name": plain_name(it), "description": it["description"], **more}


def _facts(it, **more):
    return _named(it, **more) | {"description": it["description"] or "", "provisioning_status": "ACTIVE"}


def _port(it):
    return {"protocol": "HTTP", "protocol_port": number_of(it) + it["offset"]}


def _member(it):
    return {"address": "192.0.2.1", "protocol_port": number_of(it) + it["offset"], "weight": it["weight"]}


def _monitor(it):
    return {"type": it["type"], "delay": it["delay"], "timeout": 1, "max_retries": 2}


def _action(it):
    return "REDIRECT_TO_POOL" if it["pool"] else "REJECT"


def _rule(it):
    return {"type": "PATH", "compare_type": it["compare"], "value": f"/{it.uid}"}


def _in_one_balancer(it, design):
    return not it["pool"] or design.things[it["pool"]]["balancer"] == design.things[it["listener"]]["balancer"]


def _rename_listener(api, listener):
    api("load-balancer", "PUT", f"/lbaas/listeners/{listener['id']}", {"listener": {"name": listener["name"] + "x"}})


_DESCRIPTIONS = {"description": [None, "one"]}
SORTS = {
    "balancer": Sort(
        heat=lambda it: block("OS::Octavia::LoadBalancer", vip_subnet=Ref(it["net"], "_subnet"), **_named(it)),
        terraform=lambda it: block(
            "openstack_lb_loadbalancer_v2", vip_subnet_id=Ref(it["net"], "_subnet"), **_named(it)
        ),
        parents={"net": "net"},
        values=_DESCRIPTIONS,
        read=_reader("loadbalancers"),
        facts=_facts,
        create="POST /lbaas/loadbalancers",
        brings=lambda row: (row.get("name") or "").startswith("octavia-lb-"),
    ),
    "listener": Sort(
        heat=lambda it: block(
            "OS::Octavia::Listener",
            loadbalancer=Ref(it["balancer"]),
            default_pool=ref(it["pool"]),
            **_named(it, **_port(it)),
        ),
        terraform=lambda it: block(
            "openstack_lb_listener_v2",
            loadbalancer_id=Ref(it["balancer"]),
            default_pool_id=ref(it["pool"]),
            **_named(it, **_port(it)),
        ),
        parents={"balancer": "balancer"},
        uses={"pool": "backend"},
        values=_DESCRIPTIONS | {"offset": [1000, 2000]},
        replacing=("offset", "pool"),
        is_valid=lambda it, design: not it["pool"] or design.things[it["pool"]]["balancer"] == it["balancer"],
        can_follow=lambda new, old: bool(new["pool"]) >= bool(old["pool"]),  # The provider would keep the old one.
        read=_reader("listeners"),
        facts=lambda it: _facts(it, **_port(it), default_pool_id=it["pool"]),
        create="POST /lbaas/listeners",
        by_hand=(_rename_listener,),
    ),
    "backend": Sort(
        heat=lambda it: block(
            "OS::Octavia::Pool",
            loadbalancer=Ref(it["balancer"]),
            **_named(it, protocol=it["protocol"], lb_algorithm="SOURCE_IP"),
        ),
        terraform=lambda it: block(
            "openstack_lb_pool_v2",
            loadbalancer_id=Ref(it["balancer"]),
            **_named(it, protocol=it["protocol"], lb_method="SOURCE_IP"),
        ),
        parents={"balancer": "balancer"},
        values=_DESCRIPTIONS | {"protocol": ["HTTP", "PROXY"]},
        replacing=("protocol",),
        read=_reader("pools"),
        facts=lambda it: _facts(it, protocol=it["protocol"]),
        create="POST /lbaas/pools",
    ),
    "target": Sort(
        heat=lambda it: block("OS::Octavia::PoolMember", pool=Ref(it["pool"]), **_member(it)),
        terraform=lambda it: block("openstack_lb_member_v2", pool_id=Ref(it["pool"]), **_member(it)),
        parents={"pool": "backend"},
        values={"offset": [1000, 2000], "weight": [0, 5]},
        replacing=("offset",),
        read=_reader("members"),
        facts=lambda it: _member(it) | {"parent": it["pool"]},
        known_by=("parent", "protocol_port"),
        create="POST /lbaas/pools/[^/]+/members",
    ),
    "monitor": Sort(
        heat=lambda it: block("OS::Octavia::HealthMonitor", pool=Ref(it["pool"]), **_monitor(it)),
        terraform=lambda it: block("openstack_lb_monitor_v2", pool_id=Ref(it["pool"]), **_monitor(it)),
        parents={"pool": "backend"},
        values={"type": ["TCP", "HTTP"], "delay": [3, 4]},
        replacing=("type",),
        unique=("pool",),
        read=_monitors,
        facts=lambda it: _monitor(it) | {"parent": it["pool"]},
        known_by=("parent",),
        create="POST /lbaas/healthmonitors",
    ),
    "redirect": Sort(
        heat=lambda it: block(
            "OS::Octavia::L7Policy",
            listener=Ref(it["listener"]),
            redirect_pool=ref(it["pool"]),
            **_named(it, action=_action(it)),
        ),
        terraform=lambda it: block(
            "openstack_lb_l7policy_v2",
            listener_id=Ref(it["listener"]),
            redirect_pool_id=ref(it["pool"]),
            **_named(it, action=_action(it)),
        ),
        parents={"listener": "listener"},
        uses={"pool": "backend"},
        values=_DESCRIPTIONS,
        replacing=("pool",),
        is_valid=_in_one_balancer,
        read=_reader("l7policies"),
        facts=lambda it: _facts(it, action=_action(it), listener_id=it["listener"], redirect_pool_id=it["pool"]),
        create="POST /lbaas/l7policies",
    ),
    "match": Sort(
        heat=lambda it: block("OS::Octavia::L7Rule", l7policy=Ref(it["policy"]), **_rule(it)),
        terraform=lambda it: block("openstack_lb_l7rule_v2", l7policy_id=Ref(it["policy"]), **_rule(it)),
        parents={"policy": "redirect"},
        values={"compare": ["EQUAL_TO", "STARTS_WITH"]},
        read=_reader("rules"),
        facts=lambda it: _rule(it) | {"parent": it["policy"]},
        known_by=("parent", "value"),
        create="POST /lbaas/l7policies/[^/]+/rules",
    ),
}
