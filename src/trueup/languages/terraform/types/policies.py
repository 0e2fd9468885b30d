"""The resource types and data sources for QoS policies, their bandwidth limit rules, and RBAC policies."""

from trueup.kinds.network.policies import BANDWIDTH_LIMIT, QOS_POLICY, RBAC_POLICY, SHAREABLE
from trueup.languages.terraform.resource_type import ResourceContext, live_keys
from trueup.languages.terraform.schema import string
from trueup.languages.terraform.types.common import BY_PROJECT, HISTORY, PROJECT
from trueup.languages.terraform.types.overlay import filters_of, overlay
from trueup.languages.terraform.types.search import lookup
from trueup.model.objects import Object

_OBJECT = {"object_id": string("object_id", required=True)}


def _rbac_policy(context: ResourceContext) -> list[Object]:
    if "object_id" not in context.values:
        context.fail("object_id is required, and this is empty", "object_id")
    return [context.main(context.fields())]


TYPES = {
    "openstack_networking_qos_policy_v2": overlay(QOS_POLICY, PROJECT, HISTORY),
    "openstack_networking_qos_bandwidth_limit_rule_v2": overlay(BANDWIDTH_LIMIT, without=["extra"]),
    "openstack_networking_rbac_policy_v2": overlay(
        RBAC_POLICY, _OBJECT, live_keys("project_id"), without=(*SHAREABLE, "extra"), lower=_rbac_policy
    ),
    "data.openstack_networking_qos_policy_v2": lookup("qos_policy", filters_of(QOS_POLICY) | BY_PROJECT, HISTORY),
    "data.openstack_networking_qos_bandwidth_limit_rule_v2": lookup(BANDWIDTH_LIMIT.name, filters_of(BANDWIDTH_LIMIT)),
}
