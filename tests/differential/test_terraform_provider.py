"""The real provider works against the sandbox, and takes over from trueup. It needs TOFU_PREFIX: see `OpenTofu`."""

import json
import os

import pytest
import yaml
from differential.terraform_helpers import Case, ref
from differential.terraform_tools import CASES, OpenTofu
from support.api import Api
from support.services import optional_types
from support.stack import Stack

from trueup.cli import main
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
    optional = {type.replace("openstack_", "") for type in optional_types()} - cases.keys()
    assert cases.keys() == supported - optional - set(LEFT_OUT.split())

    operator = Api(sandbox.cloud_config("admin"))
    inventory = Stack(tmp_path, operator, []).inventory
    before = inventory()
    with OpenTofu(tmp_path, operator, cases, image_url).staged() as tofu:
        assert tofu.apply({name: case.arguments("stated") for name, case in cases.items()}) == {}
        assert tofu.run("plan", "-detailed-exitcode") == []
    assert inventory() == before


SERVER = "openstack_compute_instance_v2.web"
SITE = """
resource "openstack_networking_network_v2" "lan" { name = "%(name)s" }
resource "openstack_networking_subnet_v2" "lan" {
  network_id = openstack_networking_network_v2.lan.id
  cidr       = "10.64.0.0/24"
  timeouts { delete = "30s" }
}
resource "openstack_compute_instance_v2" "web" {
  name        = "web"
  flavor_name = "m1.small"
  image_name  = "cirros"
  user_data   = "#cloud-config"
  network { uuid = openstack_networking_subnet_v2.lan.network_id }
  %(lifecycle)s
}
"""


@pytest.fixture
def trueup(stack, state_place, monkeypatch, capsys):
    """Run a command on the stack, and return what it prints."""
    (clouds := stack.folder / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"mine": stack.api.config}}))
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(clouds))
    monkeypatch.setenv("OS_CLOUD", "mine")

    def run(verb, *words):
        status, said = main([verb, stack.name, *words, "--state", state_place]), capsys.readouterr()
        assert status == 0, said
        return said.out

    return run


def replaced_by_plan(tofu):
    """Return the addresses at which OpenTofu's plan creates or deletes an object."""
    assert tofu.run("plan", "-out=plan") == []
    changes = json.loads(tofu.command("show", "-json", "plan").stdout)["resource_changes"]
    return [each["address"] for each in changes if {"create", "delete"} & set(each["change"]["actions"])]


def test_the_manuals_steps_for_leaving_hand_a_server_to_opentofu(stack, trueup, image_url):
    """The steps are those of "Leaving trueup" in docs/migration.md."""
    before = stack.inventory()
    folder = stack.terraform(SITE % {"name": stack.name, "lifecycle": ""})
    trueup("apply", str(folder), "-y")
    made = stack.inventory()

    shown = json.loads(trueup("show", "--json"))
    ids = {each["address"]: each["id"] for each in shown["resources"]}
    [port] = [each["id"] for each in shown["objects"] if each["kind"] == "port"]
    for address in ids:
        trueup("forget", address)

    tofu = OpenTofu(folder, stack.api, {}, image_url)
    imports = (f'import {{\n  to = {address}\n  id = "{id}"\n}}\n' for address, id in ids.items())
    (folder / "imports.tf").write_text("".join(imports))
    assert replaced_by_plan(tofu) == [SERVER]
    stack.terraform(SITE % {"name": stack.name, "lifecycle": "lifecycle { ignore_changes = [user_data] }"})
    assert replaced_by_plan(tofu) == []
    assert tofu.run("apply", "plan") == []
    assert stack.inventory() == made

    assert tofu.run("destroy", "-auto-approve", f"-target={SERVER}") == []
    stack.remove("ports", port)
    assert tofu.run("destroy", "-auto-approve") == []
    assert stack.inventory() == before
