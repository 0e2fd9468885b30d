"""Address pairs and host routes that someone else added are reported, and stay. So do a port's own groups."""

import pytest
from support.routed import LAN, PORT, port
from support.stack import ref, resource

from trueup.sandbox import Fault

THEIRS = {"ip_address": "10.233.64.0/18"}


def configuration(stack, *addresses, more=""):
    pairs = (f'allowed_address_pairs {{ ip_address = "{each}" }}' for each in addresses)
    return stack.terraform(LAN + port(*pairs, more))


def pairs(stack):
    return sorted(each["ip_address"] for each in stack.get("ports", PORT)["allowed_address_pairs"])


def add_pair(stack, pair):
    whole = [pair, *stack.get("ports", PORT)["allowed_address_pairs"]]
    stack.call("PUT", f"/ports/{stack.ids[PORT]}", {"port": {"allowed_address_pairs": whole}})


@pytest.mark.lab
def test_a_controllers_address_pair_is_reported_and_outlives_changes_to_ours(stack):
    stack.apply(configuration(stack, "10.63.0.250"))
    add_pair(stack, THEIRS)
    plan = stack.plan()
    assert (plan.work, [THEIRS["ip_address"] in each.message for each in plan.drift]) == ([], [True])
    for ours in (["10.63.0.250", "10.63.0.251"], ["10.63.0.251"], [], ["10.63.0.252"]):
        stack.apply(configuration(stack, *ours))
        assert pairs(stack) == [THEIRS["ip_address"], *ours]


def test_a_plan_shows_pairs_as_a_template_spells_them(stack):
    stack.apply(configuration(stack, "10.63.0.250"))
    add_pair(stack, THEIRS)
    plan = stack.plan(configuration(stack, "10.63.0.251"))
    ((change,),) = [step.changes for step in plan.work]
    assert THEIRS in change.after and {key for pair in change.before + change.after for key in pair} == {"ip_address"}
    assert plan.drift[0].message.endswith(f": ip_address={THEIRS['ip_address']}")


def test_a_pair_for_our_address_with_another_mac_is_not_ours(stack):
    stack.apply(configuration(stack, "10.63.0.250"))
    add_pair(stack, theirs := {"ip_address": "10.63.0.250", "mac_address": "00:00:5e:00:01:07"})
    assert stack.plan().work == []
    stack.apply(configuration(stack))
    assert stack.get("ports", PORT)["allowed_address_pairs"] == [theirs]


def test_our_pair_comes_back_beside_theirs(stack):
    stack.apply(configuration(stack, "10.63.0.250"))
    stack.call("PUT", f"/ports/{stack.ids[PORT]}", {"port": {"allowed_address_pairs": [THEIRS]}})
    stack.apply()
    assert pairs(stack) == [THEIRS["ip_address"], "10.63.0.250"]


def test_port_security_is_not_turned_off_under_their_pair(stack):
    stack.apply(configuration(stack, "10.63.0.250"))
    add_pair(stack, THEIRS)
    assert THEIRS["ip_address"] in stack.refused(configuration(stack, more="port_security_enabled = false"))


def test_a_host_route_that_someone_added_to_a_subnet_stays(stack):
    def template(*routes):
        subnet = resource("Neutron::Subnet", network=ref("lan"), cidr="10.63.0.0/24", host_routes=list(routes))
        return {"lan": resource("Neutron::Net"), "subnet": subnet}

    ours, theirs = ({"destination": f"10.{n}.0.0/16", "nexthop": "10.63.0.9"} for n in (1, 2))
    stack.apply(template(ours))
    stack.call("PUT", f"/subnets/{stack.ids['subnet']}", {"subnet": {"host_routes": [ours, theirs]}})
    assert [theirs["destination"] in each.message for each in stack.plan().drift] == [True]
    stack.apply(template())
    assert stack.get("subnets", "subnet")["host_routes"] == [theirs]


@pytest.mark.lab
def test_a_new_port_does_not_land_on_a_subnet_that_is_being_replaced(stack):
    def network(cidr):
        return {"net": resource("Neutron::Net"), "sub": resource("Neutron::Subnet", network=ref("net"), cidr=cidr)}

    stack.apply(network("10.1.0.0/24"))
    stack.apply(network("10.2.0.0/24") | {"port": resource("Neutron::Port", network=ref("net"))})
    assert [each["subnet_id"] for each in stack.get("ports", "port")["fixed_ips"]] == [stack.ids["sub"]]


@pytest.mark.parametrize("enforce", ["true", "false"])
@pytest.mark.parametrize("groups", ["a", "ab", "b"])
@pytest.mark.parametrize("other_edit", ["", 'name = "renamed"'])
def test_groups_move_from_an_association_to_the_port_itself(sandbox, stack, enforce, groups, other_edit):
    def ids(names):
        return "security_group_ids = [" + ", ".join(f"openstack_networking_secgroup_v2.{n}.id" for n in names) + "]"

    def configuration(argument="", more=""):
        return stack.terraform(f"""
            data "openstack_networking_network_v2" "n" {{ name = "shared" }}
            resource "openstack_networking_secgroup_v2" "a" {{ name = "a" }}
            resource "openstack_networking_secgroup_v2" "b" {{ name = "b" }}
            resource "openstack_networking_port_v2" "p" {{
              network_id = data.openstack_networking_network_v2.n.id
              {argument}
            }}
            {more}""")

    association = f"""resource "openstack_networking_port_secgroup_associate_v2" "g" {{
      port_id = openstack_networking_port_v2.p.id
      enforce = {enforce}
      {ids("a")}
    }}"""
    stack.apply(configuration(more=association))
    sandbox.inject(Fault(method="PUT", path="/ports/", when="after", delay=0.1))
    stack.apply(configuration(f"{ids(groups)}\n{other_edit}"))
    wanted = {stack.ids[f"openstack_networking_secgroup_v2.{name}"] for name in groups}
    assert set(stack.get("ports", "openstack_networking_port_v2.p")["security_groups"]) == wanted
