"""No change of a subnet leaves a server without an address, or cuts it off where the run may interrupt nothing."""

import pytest
from support.crashes import killed_on
from support.routed import PORT, block, fixed_ip, interface, port, router

from trueup import stacks
from trueup.sandbox import Fault

NETWORK = "openstack_networking_network_v2.lan"
APP_PORT = "openstack_compute_instance_v2.app/port1"
FOUR = ('cidr = "10.63.0.0/24"',)
WIDER = ('cidr = "10.63.0.0/23"',)


def six(mode, cidr="fd00:63::/64"):
    return f'cidr = "{cidr}"', "ip_version = 6", f'ipv6_address_mode = "{mode}"'


def network(**subnets):
    blocks = (
        block("networking_subnet_v2", name, f"network_id = {NETWORK}.id", *each) for name, each in subnets.items()
    )
    return block("networking_network_v2", "lan") + "".join(blocks)


def app(*lines):
    usual = 'name = "app"', 'flavor_name = "m1.tiny"', 'image_name = "cirros"', f"network {{ uuid = {NETWORK}.id }}"
    return block("compute_instance_v2", "app", *usual, *lines)


def subnets_of(stack, key=APP_PORT):
    names = {id: key.rpartition(".")[2] for key, id in stack.ids.items()}
    return sorted(names[each["subnet_id"]] for each in stack.get("ports", key)["fixed_ips"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"lan": six("slaac")}, {"lan": six("dhcpv6-stateful")}),
        ({"lan": FOUR, "six": six("slaac")}, {"lan": FOUR, "six": six("dhcpv6-stateful", "fd00:64::/64")}),
        ({"six": six("slaac")}, {"lan": FOUR}),
        ({"lan": FOUR}, {"lan": six("dhcpv6-stateful")}),
        ({"lan": FOUR, "six": six("slaac")}, {"six": six("slaac")}),
    ],
    ids=["no more SLAAC", "dual stack", "SLAAC to IPv4", "IPv4 to IPv6", "only SLAAC is left"],
)
def test_a_server_follows_a_change_of_ip_version_or_address_mode(stack, before, after):
    assert stack.attempt(stack.terraform(network(**before) + app())).succeeded
    id = stack.ids[APP_PORT]
    stack.apply(stack.terraform(network(**after) + app()))
    assert (subnets_of(stack), stack.ids[APP_PORT]) == (sorted(after), id)


def test_a_port_that_has_given_up_its_address_must_get_another(stack):
    stack.attempt(stack.terraform(network(lan=FOUR) + app()))
    with killed_on("DELETE", "/subnets/"):
        stack.attempt(stack.terraform(network(lan=WIDER) + app()))
    assert "left it without an address" in stack.refused(stack.terraform(network() + app()))
    stack.apply(stack.terraform(network(six=six("dhcpv6-stateful")) + app()))
    assert subnets_of(stack) == ["six"]


def routed_app(stack, cidr, name):
    after = "depends_on = [openstack_networking_router_interface_v2.lan, openstack_networking_secgroup_v2.g]"
    others = router("edge") + interface("lan", "edge") + block("networking_secgroup_v2", "g", f'name = "{name}"')
    return stack.terraform(network(lan=cidr) + others + app(after))


@pytest.mark.parametrize("path", ["/security-groups/", "/add_router_interface"])
def test_a_port_keeps_an_address_if_a_step_that_it_only_depends_on_is_refused(sandbox, stack, path):
    stack.apply(routed_app(stack, FOUR, "old"))
    (before,) = stack.get("ports", APP_PORT)["fixed_ips"]
    sandbox.inject(Fault(method="PUT", path=path, status=403))
    assert len(stack.attempt(routed_app(stack, WIDER, "new")).errors) == 1
    assert [each["ip_address"] for each in stack.get("ports", APP_PORT)["fixed_ips"]] == [before["ip_address"]]
    stack.apply()


@pytest.mark.parametrize("method", ["DELETE", "POST"])
def test_a_refused_subnet_leaves_a_server_unavailable_until_a_rollback_returns_its_address(sandbox, stack, method):
    stack.apply(routed_app(stack, FOUR, "g"))
    (before,) = stack.get("ports", APP_PORT)["fixed_ips"]
    sandbox.inject(Fault(method=method, path="/subnets", status=403))
    assert stack.attempt(routed_app(stack, WIDER, "g")).unavailable == [APP_PORT.partition("/")[0]]
    assert stack.run(stacks.rollback).succeeded
    assert [each["ip_address"] for each in stack.get("ports", APP_PORT)["fixed_ips"]] == [before["ip_address"]]


def test_a_port_whose_addresses_are_ignored_keeps_their_number(stack):
    twice = port(fixed_ip(), fixed_ip(), "lifecycle { ignore_changes = [fixed_ip] }")
    for cidr in (FOUR, WIDER):
        stack.apply(stack.terraform(network(lan=cidr) + twice))
        assert subnets_of(stack, PORT) == ["lan", "lan"]


def test_a_range_that_is_too_small_for_its_ports_is_refused(stack):
    ports, small = port("count = 4") + port(fixed_ip("10.63.0.2"), name="q"), 'cidr = "10.63.0.0/29"'
    stack.attempt(stack.terraform(network(lan=FOUR) + port(fixed_ip("10.63.0.2"), name="q")))
    assert stack.attempt(stack.terraform(network(lan=FOUR) + ports)).succeeded
    pool = 'allocation_pool {\nstart = "10.63.0.2"\nend = "10.63.0.5"\n}'
    refusal = stack.refused(stack.terraform(network(lan=(small, pool)) + ports))
    assert "need 4 of its addresses, and its pools have 3 free" in refusal
    (warning,) = stack.plan(stack.terraform(network(lan=(small,)) + ports)).diagnostics
    assert "take one for DHCP" in warning.message
    stack.apply(stack.terraform(network(lan=(small, "enable_dhcp = false")) + ports))


@pytest.mark.parametrize(
    ("replaced", "message"),
    [
        ("router_interface_v2.lan", "have no router"),
        ("router_v2.edge/gateway", "cannot reach the external network"),
        ("subnet_v2.six", "lose the addresses"),
    ],
)
def test_a_run_that_may_interrupt_nothing_cuts_no_server_off(stack, replaced, message):
    routing = router("edge") + interface("lan", "edge")
    stack.attempt(stack.terraform(network(lan=FOUR, six=six("slaac")) + routing + app()))
    replace = [f"openstack_networking_{replaced}"]
    assert message in stack.refused(replace=replace, no_interrupt=True)
    (warning,) = stack.plan(replace=replace).diagnostics
    assert (warning.severity, message in warning.message) == ("warning", True)
