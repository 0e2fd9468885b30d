"""Arguments that only a new object can take, with the records that earlier releases made of them."""

import pytest
from support.routed import block

from trueup.languages.terraform.types import compute
from trueup.sandbox.network.networks import NETWORKS

LAN = "openstack_networking_network_v2.lan"
SHOWN = f'output "on" {{\nvalue = {LAN}.transparent_vlan\n}}\n'


def network(stack, *lines):
    return stack.terraform(block("networking_network_v2", "lan", *lines) + SHOWN)


def test_a_false_transparent_vlan_needs_no_extension(stack, sandbox, monkeypatch):
    monkeypatch.delitem(NETWORKS.attributes, "vlan_transparent")
    stack.apply(network(stack, "transparent_vlan = false"))


def test_a_changed_transparent_vlan_replaces_the_network_and_a_removed_one_stays(stack):
    stack.apply(network(stack))
    for value, is_kept, shown in [("false", 1, False), ("true", 0, True), ("null", 1, True), ("false", 0, False)]:
        before = stack.ids
        assert stack.apply(network(stack, f"transparent_vlan = {value}")).outputs["on"].value is shown
        assert (stack.ids == before, stack.get("networks", LAN)["vlan_transparent"]) == (is_kept, shown)


@pytest.mark.parametrize("other", ["", "qinq = false"])
def test_a_transparent_vlan_that_is_recorded_as_an_extension_attribute_plans_empty(stack, other):
    stack.apply(network(stack, f"value_specs = {{\nvlan_transparent = true\n{other}\n}}"))
    assert stack.plan(network(stack, "transparent_vlan = true", f"value_specs = {{\n{other}\n}}")).work == []


def test_a_tag_that_an_earlier_release_left_unchanged_detaches_nothing(stack, monkeypatch):
    def tagged(tag):
        booted = 'name = "app"', 'flavor_name = "m1.tiny"', 'image_name = "cirros"', 'network {\nname = "shared"\n}'
        ends = "instance_id = openstack_compute_instance_v2.app.id", "volume_id = openstack_blockstorage_volume_v3.v.id"
        text = block("compute_instance_v2", "app", *booted) + block("blockstorage_volume_v3", "v", "size = 1")
        return stack.terraform(text + block("compute_volume_attach_v2", "link", *ends, f"tag = {tag}"))

    with monkeypatch.context() as earlier:
        earlier.setattr(compute, "_FOLLOWS_TAG", ())
        stack.apply(tagged('"a"'))
    assert stack.apply(tagged('"b"')).done == stack.apply(tagged("null")).done == []
    stack.apply(tagged('"a"'))
    assert sorted(step.action for step in stack.plan(tagged('"b"')).work) == ["create", "delete"]
