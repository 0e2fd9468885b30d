"""Facts about Neutron's QoS and RBAC policies that also hold on a real cloud."""

import uuid

import pytest
from support.stage import Stage

pytestmark = pytest.mark.lab


def error(reply):
    return reply.status, reply.body["NeutronError"]["type"]


def test_qos_policies_and_their_rules(stage, people):
    admin, fields = Stage(people.admin), {"project_id": stage.api.project_id, "is_default": True}
    assert stage.status("POST", "/qos/policies", {"policy": {}}) == 403
    id = admin("POST", "/qos/policies", {"policy": fields})["id"]
    assert error(admin.reply("POST", "/qos/policies", {"policy": fields})) == (409, "QoSPolicyDefaultAlreadyExists")
    path, body = f"/qos/policies/{id}/bandwidth_limit_rules", {"bandwidth_limit_rule": {"max_kbps": 1}}
    rule = admin("POST", path, body)
    assert rule == {"id": rule["id"], "max_kbps": 1, "max_burst_kbps": 0, "direction": "egress"}
    assert error(admin.reply("POST", path, body)) == (409, "QoSRulesConflict")
    assert error(admin.reply("GET", f"{path}/{uuid.uuid4()}")) == (404, "QosRuleNotFound")
    assert (stage.get(path), stage.status("DELETE", f"{path}/{rule['id']}")) == ([rule], 403)

    network = stage.make("networks")
    assert (network["qos_policy_id"], stage.make("ports", network_id=network["id"])["qos_policy_id"]) == (id, None)
    assert error(admin.reply("DELETE", f"/qos/policies/{id}")) == (409, "QosPolicyInUse")
    stage("PUT", f"/networks/{network['id']}", {"network": {"qos_policy_id": None}})
    admin("DELETE", f"/qos/policies/{id}")
    assert [error(admin.reply("GET", each)) for each in (path, f"{path}/{rule['id']}")] == [
        (404, "QosPolicyNotFound")
    ] * 2
    assert error(stage.attempt("networks", qos_policy_id=id)) == (404, "QosPolicyNotFound")


def test_rbac_policies(stage, people):
    id, neighbour = stage.make("networks")["id"], Stage(people.neighbour)
    path, theirs = f"/networks/{id}", people.neighbour.project_id

    def share(target):
        fields = {"object_type": "network", "object_id": id, "action": "access_as_shared", "target_tenant": target}
        return stage.reply("POST", "/rbac-policies", {"rbac_policy": fields})

    assert (share("*").status, share("a name").status, neighbour.status("GET", path)) == (403, 400, 404)
    policy = f"/rbac-policies/{share(theirs).body['rbac_policy']['id']}"
    assert error(share(theirs)) == (409, "DuplicateRbacPolicy")
    assert (stage.get(path)["shared"], neighbour.get(path)["shared"]) == (False, True)
    neighbour.make("ports", network_id=id)
    assert error(stage.reply("DELETE", policy)) == (409, "RbacPolicyInUse")
    assert error(stage.reply("PUT", policy, {"rbac_policy": {"target_tenant": "a" * 32}})) == (409, "RbacPolicyInUse")
    neighbour.clear()
    stage("DELETE", policy)

    own = f"/rbac-policies/{share(stage.api.project_id).body['rbac_policy']['id']}"
    assert stage.get(path)["shared"]
    stage("DELETE", path)
    assert error(stage.reply("GET", own)) == (404, "RbacPolicyNotFound")
