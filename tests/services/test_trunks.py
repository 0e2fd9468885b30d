"""Trunks and their subports, while the ports and servers around them change."""

from pathlib import Path

import pytest
from support.stack import ref, resource, server

from trueup.sandbox import Fault
from trueup.sandbox.network import extensions


def ports(**networks):
    """Return two networks and three ports, each on `net` unless `networks` says otherwise."""
    found = {"net": resource("Neutron::Net", value_specs={"mtu": 1400}), "other": resource("Neutron::Net")}
    found["subnet"] = resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/24")
    return found | {
        key: resource("Neutron::Port", network=ref(networks.get(key, "net"))) for key in ("parent", "a", "b")
    }


def trunk(is_up=True, **vlans):
    subports = [{"port": ref(key), "segmentation_type": "vlan", "segmentation_id": n} for key, n in vlans.items()]
    return {"trunk": resource("Neutron::Trunk", port=ref("parent"), sub_ports=subports, admin_state_up=is_up)}


def vlans_of(stack):
    keys = {id: key for key, id in stack.ids.items() if "/" not in key}
    return {keys.get(each["port_id"]): each["segmentation_id"] for each in stack.get("trunks", "trunk")["sub_ports"]}


def add_by_hand(stack, key, vlan):
    entry = {"port_id": stack.ids[key], "segmentation_type": "vlan", "segmentation_id": vlan}
    stack.call("PUT", f"/trunks/{stack.ids['trunk']}/add_subports", {"sub_ports": [entry]})


def place_of(stack, method, text):
    return next(n for n, write in enumerate(stack.writes) if write.startswith(method) and text in write)


WEB = {"web": server(networks=[{"port": ref("parent")}])}


def test_a_trunk_comes_before_its_port_is_plugged_in_and_goes_after(stack):
    stack.apply(WEB | ports() | trunk(a=7))
    assert place_of(stack, "POST", "/trunks") < place_of(stack, "POST", "/servers")
    stack.destroy()
    assert place_of(stack, "DELETE", "/servers") < place_of(stack, "DELETE", "/trunks")


def test_a_trunk_on_a_port_that_stays_plugged_in_gets_a_warning(stack):
    stack.apply(WEB | ports())
    [warning] = stack.plan(WEB | ports() | trunk()).diagnostics
    assert (warning.severity, "only some clouds allow that" in warning.message) == ("warning", True)


def test_the_subports_of_a_disabled_trunk_swap_their_vlans(stack):
    stack.apply(ports() | trunk(False, a=7, b=8))
    id = stack.ids["trunk"]
    stack.apply(ports() | trunk(False, a=8, b=7))
    assert (vlans_of(stack), stack.get("trunks", id)["admin_state_up"]) == ({"a": 8, "b": 7}, False)


def test_a_disabled_trunk_stays_so_after_a_lost_reply(sandbox, stack):
    stack.apply(ports() | trunk(False))
    sandbox.inject(Fault(method="PUT", path="add_subports", when="after", reset=True))
    stack.apply(ports() | trunk(False, a=7))
    assert (vlans_of(stack), stack.get("trunks", "trunk")["admin_state_up"]) == ({"a": 7}, False)


def test_a_trunk_follows_its_replaced_ports(stack):
    stack.apply(ports() | trunk(a=7, b=8))
    before = stack.ids
    stack.apply(ports(parent="other") | trunk(a=7, b=8))
    assert (vlans_of(stack), stack.get("trunks", before["trunk"])) == ({"a": 7, "b": 8}, None)
    before = stack.ids
    stack.apply(ports(parent="other", a="other") | trunk(a=7, b=8))
    assert (vlans_of(stack), stack.ids["trunk"]) == ({"a": 7, "b": 8}, before["trunk"])
    assert sum("_subports" in write for write in stack.writes) == 2


def test_a_subport_that_someone_added_stays_until_a_repair(stack):
    stack.apply(ports() | trunk())
    add_by_hand(stack, "b", 8)
    assert "has VLAN 8 on that trunk" in stack.refused(ports() | trunk(a=8))
    stack.apply(ports() | trunk(a=7))
    assert ["on VLAN 8" in each.message for each in stack.plan().drift] == [True]
    assert vlans_of(stack) == {"a": 7, "b": 8}
    stack.apply(repair=["trunk"], lose=["*"])
    assert vlans_of(stack) == {"a": 7}


def test_a_trunk_that_someone_disabled_or_made_is_left_alone(stack):
    stack.apply(ports() | trunk())
    path = f"/trunks/{stack.ids['trunk']}"
    stack.call("PUT", path, {"trunk": {"admin_state_up": False}})
    assert "someone has disabled trunk" in stack.refused(ports())
    stack.call("PUT", path, {"trunk": {"admin_state_up": True}})
    stack.apply(ports())
    theirs = stack.call("POST", "/trunks", {"trunk": {"port_id": stack.ids["parent"], "name": "theirs"}})
    assert "trunk theirs has it" in stack.refused(ports(parent="other"))
    assert "its port is in trunk theirs already" in stack.refused(ports() | trunk())
    stack.remove("trunks", theirs["id"])


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (trunk(a=7, b=7), "has the same segmentation id"),
        (trunk(parent=7), "has the same trunked port"),
        (trunk(a=7) | {"web": server(networks=[{"port": ref("a")}])}, "has the same port"),
        (trunk(a=7) | ports(a="other") | {"other": resource("Neutron::Net", value_specs={"mtu": 1450})}, "MTU of 1450"),
    ],
)
def test_what_neutron_would_refuse_is_refused_before_any_write(stack, template, message):
    assert message in stack.refused(ports() | template)


def test_only_a_stack_with_a_trunk_asks_for_the_extension(sandbox, stack, monkeypatch):
    monkeypatch.setattr(extensions, "ALIASES", extensions.ALIASES.replace(" trunk ", " "))
    sandbox.requests.clear()
    stack.apply(ports())
    assert [each.path for each in sandbox.requests if "trunk" in each.path] == []
    assert "needs Neutron's extension trunk" in stack.refused(ports() | trunk())


def test_ignored_subports_stay_as_they_are(stack):
    text = (Path(__file__).parent.parent / "terraform/services/trunks.tf").read_text().partition('data "')[0]
    text = text.replace('tags    = ["a"]', "lifecycle { ignore_changes = [sub_port] }")
    stack.apply(stack.terraform(text), {"name": "a"})
    assert stack.plan(stack.terraform(text.replace("= 7", "= 8"))).work == []
    assert len(stack.get("trunks", "openstack_networking_trunk_v2.trunk")["sub_ports"]) == 1
