"""How Neutron treats trunks. These tests pass on the sandbox and on a real cloud."""

import pytest

pytestmark = pytest.mark.lab


@pytest.fixture
def ports(stage):
    network = stage.subnet()["network_id"]
    return [stage.make("ports", network_id=network)["id"] for _ in range(3)]


def subport(port, vlan):
    return {"port_id": port, "segmentation_type": "vlan", "segmentation_id": vlan}


def refusal(reply):
    return reply.status, reply.body["NeutronError"]["type"]


def test_a_port_has_one_place_in_one_trunk(stage, ports):
    parent, first, second = ports
    trunk = stage.make("trunks", port_id=parent, sub_ports=[subport(first, 7)])
    path = f"/trunks/{trunk['id']}"

    def change(verb, *entries):
        return stage.reply("PUT", f"{path}/{verb}_subports", {"sub_ports": list(entries)})

    assert (trunk["status"], trunk["sub_ports"], trunk["admin_state_up"]) == ("DOWN", [subport(first, 7)], True)
    assert stage.get(f"/ports/{parent}")["trunk_details"]["trunk_id"] == trunk["id"]
    assert "trunk_details" not in stage.get(f"/ports/{first}")
    assert refusal(stage.attempt("trunks", port_id=parent)) == (409, "ParentPortInUse")
    assert refusal(change("add", subport(first, 8))) == (409, "TrunkPortInUse")
    assert refusal(change("add", subport(second, 7))) == (409, "DuplicateSubPort")
    assert refusal(change("add", subport(second, 4095))) == (400, "InvalidInput")
    assert refusal(change("remove", {"port_id": second})) == (404, "SubPortNotFound")
    assert refusal(stage.reply("DELETE", f"/ports/{parent}")) == (409, "PortInUseAsTrunkParent")
    assert refusal(stage.reply("DELETE", f"/ports/{first}")) == (409, "PortInUseAsSubPort")
    assert len(change("add", subport(second, 8)).body["sub_ports"]) == 2  # The reply has no wrapper.

    stage("PUT", path, {"trunk": {"admin_state_up": False}})
    assert refusal(change("remove", {"port_id": first})) == (409, "TrunkDisabled")
    assert refusal(stage.reply("DELETE", path)) == (409, "TrunkDisabled")
    stage("PUT", path, {"trunk": {"admin_state_up": True}})
    assert change("remove", {"port_id": first}).body["sub_ports"] == [subport(second, 8)]
    small = stage.make("ports", network_id=stage.make("networks", mtu=1300)["id"])["id"]
    reply = stage.attempt("trunks", port_id=small, sub_ports=[subport(first, 7)])
    assert refusal(reply) == (409, "SubPortMtuGreaterThanTrunkPortMtu")


def test_a_port_that_has_a_device_is_no_subport(stage, ports):
    parent, plugged, _ = ports
    path = "/trunks/" + stage.make("trunks", port_id=parent)["id"]
    stage("PUT", f"/ports/{plugged}", {"port": {"device_id": "something"}})
    assert refusal(stage.reply("PUT", f"{path}/add_subports", {"sub_ports": [subport(plugged, 7)]})) == (
        409,
        "PortInUse",
    )
