"""The real provider works against the sandbox. It needs TOFU_PREFIX: see `OpenTofu`."""

import os

import pytest
from differential.terraform_helpers import Case, ref
from differential.terraform_tools import CASES, OpenTofu
from support.api import Api
from support.stack import Stack

from trueup.languages.terraform.types import TYPES

pytestmark = pytest.mark.skipif("TOFU_PREFIX" not in os.environ, reason="needs TOFU_PREFIX")

LOOKUPS = {
    "blockstorage_snapshot_v3": {"name": ref("snapshot1", "name")},
    "blockstorage_volume_v3": {"name": ref("volume2_@", "name")},
    "compute_flavor_v2": {"name": "m1.small"},
    "compute_instance_v2": {"id": ref("server1_@")},
    "compute_keypair_v2": {"name": ref("key1")},
    "images_image_v2": {"name": "cirros"},
    "images_image_ids_v2": {"name": "cirros"},
    "networking_addressscope_v2": {"name": ref("scope1", "name")},
    "networking_floatingip_v2": {"address": ref("address_@", "address")},
    "networking_network_v2": {"network_id": ref("lan1")},
    "networking_port_ids_v2": {"network_id": ref("own_port2_@", "network_id")},
    "networking_port_v2": {"port_id": ref("port1_@")},
    "networking_qos_bandwidth_limit_rule_v2": {"qos_policy_id": ref("limit_@", "qos_policy_id")},
    "networking_qos_policy_v2": {"name": "slow"},
    "networking_router_v2": {"router_id": ref("edge")},
    "networking_secgroup_v2": {"secgroup_id": ref("group1")},
    "networking_subnet_v2": {"subnet_id": ref("sublan1")},
    "networking_subnetpool_v2": {"name": ref("pool1", "name")},
}
# Cinder has dropped the first two versions of its API, and release 1.31 of the provider lacks the others.
LEFT_OUT = """blockstorage_volume_v1 blockstorage_volume_v2 data.blockstorage_volume_v2 data.blockstorage_snapshot_v2
    data.compute_servergroup_v2 data.networking_subnet_ids_v2"""


def test_every_type_is_created_planned_empty_and_destroyed(tmp_path, sandbox, image_url):
    cases = {case.type: case for case in reversed(CASES.values()) if not case.source}
    cases |= {f"data.{type}": Case(f"data.{type}", arguments, {}, "") for type, arguments in LOOKUPS.items()}
    supported = {type.replace("openstack_", "") for type in TYPES if "openstack_" in type}
    assert cases.keys() == supported - set(LEFT_OUT.split())

    operator = Api(sandbox.cloud_config("admin"))
    inventory = Stack(tmp_path, operator, []).inventory
    before = inventory()
    with OpenTofu(tmp_path, operator, cases, image_url).staged() as tofu:
        assert tofu.apply({name: case.arguments("stated") for name, case in cases.items()}) == {}
        assert tofu.run("plan", "-detailed-exitcode") == []
    assert inventory() == before
