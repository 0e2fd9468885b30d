import json
from pathlib import Path

import pytest
from support.adoption import lose_state, refusal, server_by_hand, take
from support.stack import Stack, message_of, ref, resource, root_disk, server, summary, volume

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.sandbox import Fault


def test_an_imported_server_brings_its_disk_and_port(sandbox, stack):
    stack.apply({"disk": volume()})
    id = server_by_hand(stack)
    source = stack.source({"disk": volume(), "app": server(name="app", disks=[root_disk()]), "later": volume()})
    takeover = take(stack, stacks.import_object, "app", id, source)
    assert {each.key for each in takeover.taken} == {"app", "app/root", "app/port1", "app/attachment0", "app/nic0"}
    assert summary(stack.apply().done) == [("create", "volume", "later")]
    assert stack.actions(id) == ["create"]


def test_what_cannot_be_imported(sandbox, stack):
    stack.apply({"disk": volume()})
    other = Stack(stack.folder / "other", stack.api, [])
    other.apply(stack.source({"theirs": volume()}).path)
    source = stack.source({"disk": volume(), "new": volume(), "word": resource("Heat::RandomString")})
    for address, id, problem in [
        ("new", other.ids["theirs"], "belongs to another trueup stack"),
        ("new", stack.ids["disk"], "is disk already"),
        ("new", "missing", "the cloud has no volume missing"),
        ("disk", other.ids["theirs"], "at disk already"),
        ("neww", "a", "Did you mean 'new'?"),
        ("word", "a", "it is not in the cloud"),
    ]:
        assert problem in refusal(stack, stacks.import_object, address, id, source)
    assert list(stack.ids) == ["disk"]
    other.destroy()


def test_lost_state_stops_an_apply_and_is_recovered(stack):
    template = {
        "key": resource("Nova::KeyPair", name=stack.name),
        "word": resource("Heat::RandomString"),
        "group": resource("Nova::ServerGroup"),
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/24"),
        "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "uplink": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "firewall": resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]),
        "address": resource("Neutron::FloatingIP", floating_network="public"),
        "data": volume(),
        "app": server(
            disks=[root_disk(), {"volume_id": ref("data")}],
            networks=[{"subnet": ref("subnet"), "floating_ip": ref("address")}],
            key_name=ref("key"),
            scheduler_hints={"group": ref("group")},
            user_data=ref("word"),
        ),
    }
    stack.apply(template)
    ids = stack.ids
    lose_state(stack)
    assert f"trueup recover {stack.name} PATH" in stack.refused(template)
    with pytest.raises(TrueupError, match="the cloud holds objects with its mark"):
        stack.plan(template)

    takeover = take(stack, stacks.recover, stack.source(template))
    assert stack.writes == []
    assert {key: id for key, id in stack.ids.items() if id != ids[key]}.keys() == {"word"}
    assert stack.ids.keys() == ids.keys()
    for lost in ("word: its value is lost", "key: its private key", "it has a new id"):
        assert lost in message_of(takeover)
    plan = stack.plan()
    assert (plan.work, plan.drift) == ([], [])


def test_inline_disks_are_recovered_after_their_list_was_edited(sandbox, stack):
    def with_disks(*sizes):
        return {"app": server(disks=[root_disk(), *(root_disk(size, boot_index=-1) for size in sizes)])}

    stack.apply(with_disks(2, 3, 4))
    stack.apply(with_disks(3, 4), lose=["*"])
    lose_state(stack)
    take(stack, stacks.recover, stack.source(with_disks(3, 4)))
    assert [stack.get("volumes", f"app/volume{n}")["size"] for n in (2, 3)] == [3, 4]
    assert stack.plan().work == []


def test_a_marked_object_with_no_address_is_named_and_can_be_placed(sandbox, stack):
    stack.apply({"a": volume(), "old": volume()})
    id = stack.ids["old"]
    lose_state(stack)
    source = stack.source({"a": volume(), "new": volume()})
    assert f"volume {id} has the stack's mark" in message_of(take(stack, stacks.recover, source))
    take(stack, stacks.recover, source, ids={"new": id})
    assert (stack.ids["new"], stack.plan().work) == (id, [])


def test_there_is_nothing_to_recover_without_marks(sandbox, stack):
    assert "nothing in this project carries the mark" in refusal(stack, stacks.recover, stack.source({"a": volume()}))
    assert not stack.exists


def test_a_floating_ip_on_a_port_with_two_addresses_is_marked_and_stays_bound(sandbox, stack):
    template = Path(__file__).parent.parent / "heat_types/templates/floating_ips.yaml"
    stack.apply(template)
    id = stack.ids["inline"]
    stack.run(stacks.forget, "inline")
    take(stack, stacks.import_object, "inline", id)
    address = stack.get("floatingips", id)
    assert (address["fixed_ip_address"], address["description"][:9]) == ("10.7.0.12", "[trueup1:")
    assert stack.plan().work == []


@pytest.mark.parametrize("rounds_to", [1, 8])
def test_a_forgotten_server_is_imported_with_its_inline_data_disks(sandbox, stack, rounds_to):
    sandbox.settings.round_sizes_to = rounds_to
    disks = [{"boot_index": -1, "image": "cirros", "volume_size": size} for size in (3, 20)]
    stack.apply({"app": server(name="app", image="cirros", disks=disks)})
    ids = stack.ids
    stack.run(stacks.forget, "app")
    assert take(stack, stacks.import_object, "app", ids["app"]).next_plan.work == []
    assert stack.ids == ids
    stack.left_behind = {("volumes", id) for id in stack.disks("app")}


def test_a_forgotten_router_is_imported_with_its_interfaces(stack):
    net = {"net": resource("Neutron::Net"), "sub": resource("Neutron::Subnet", network=ref("net"), cidr="10.8.0.0/24")}
    plug = resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("sub"))
    stack.apply(net | {"router": resource("Neutron::Router"), "plug": plug})
    id = stack.ids["router"]
    stack.run(stacks.forget, "router")
    assert take(stack, stacks.import_object, "router", id).next_plan.work == []
    stack.apply(net)
    assert stack.get("routers", id) is None


def test_a_refused_read_hides_no_other_object(sandbox, stack):
    ids = {name: stack.call("POST", "/volumes", {"volume": {"size": 1}})["id"] for name in ("shown", "hidden")}
    type = "openstack_blockstorage_volume_v3"
    folder = stack.terraform("".join(f'resource "{type}" "{name}" {{ size = 1 }}\n' for name in ids))
    resources = [
        {"mode": "managed", "type": type, "name": name, "instances": [{"attributes": {"id": id}}]}
        for name, id in ids.items()
    ]
    (state := folder / "terraform.tfstate").write_text(json.dumps({"version": 4, "resources": resources}))
    stack.wait("volumes", ids["shown"], "available")
    sandbox.inject(Fault(method="GET", path=ids["hidden"], status=403, times=None))
    stack.run(stacks.adopt_from_tfstate, str(state), stack.source(folder))
    assert stack.ids == {f"{type}.shown": ids["shown"]}
    sandbox.faults.clear()
    stack.wait("volumes", ids["hidden"], "available")
    stack.remove("volumes", ids["hidden"])
