"""QoS policies and their rules, as an operator writes them. The core sort `qos` is one that networks and ports use."""

from histories.blocks import Ref, block, plain_name
from histories.sort import Sort


def _policies(api):
    return [each for each in api("network", "GET", "/qos/policies")["policies"] if each["name"].startswith("policy")]


def _rules(api):
    return [rule | {"id": f"{policy['id']}/{rule['id']}"} for policy in _policies(api) for rule in policy["rules"]]


def _policy(it):
    return {"name": plain_name(it), "description": it["description"], "shared": it["shared"]}


def _limit(it):
    return {"direction": it["direction"], "max_kbps": it["kbps"], "max_burst_kbps": it["burst"]}


def _lower_limit(api, rule):
    path = "/qos/policies/{}/bandwidth_limit_rules/{}".format(*rule["id"].split("/"))
    api("network", "PUT", path, {"bandwidth_limit_rule": {"max_kbps": 5}})


SORTS = {
    "policy": Sort(
        heat=lambda it: block("OS::Neutron::QoSPolicy", **_policy(it)),
        terraform=lambda it: block("openstack_networking_qos_policy_v2", **_policy(it)),
        values={"description": [None, "one", "two"], "shared": [False, True]},
        read=_policies,
        facts=lambda it: _policy(it) | {"description": it["description"] or ""},
        create="POST /qos/policies",
        brings=lambda row: row.get("target_tenant") == "*",  # Neutron keeps `shared` as an RBAC policy.
        needs_operator=True,
    ),
    "limit": Sort(
        heat=lambda it: block("OS::Neutron::QoSBandwidthLimitRule", policy=Ref(it["policy"]), **_limit(it)),
        terraform=lambda it: block(
            "openstack_networking_qos_bandwidth_limit_rule_v2", qos_policy_id=Ref(it["policy"]), **_limit(it)
        ),
        parents={"policy": "policy"},
        values={"direction": ["egress", "ingress"], "kbps": [1000, 2000], "burst": [None, 100]},
        unique=("policy", "direction"),
        read=_rules,
        facts=lambda it: _limit(it) | {"qos_policy_id": it["policy"], "max_burst_kbps": it["burst"] or 0},
        known_by=("qos_policy_id", "direction"),
        is_marked=False,
        create="POST /qos/policies/[^/]+/bandwidth_limit_rules",
        by_hand=(_lower_limit,),
        needs_operator=True,
    ),
}
