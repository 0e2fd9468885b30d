"""Faults with networks and security groups that users of terraform-provider-openstack have reported in public."""

import json

import pytest
from support.routed import LAN, PORT, ROUTED, block, interface, port, router

SUBNET = "openstack_networking_subnet_v2.lan"
ROUTER = "openstack_networking_router_v2.edge"
GROUP = "openstack_compute_secgroup_v2.ssh"
ROUTE = block(
    "networking_router_route_v2",
    "vpn",
    f"router_id = {ROUTER}.id",
    'destination_cidr = "10.9.0.0/16"',
    'next_hop = "10.63.0.9"',
)


def group(*cidrs):
    rules = (f'rule {{\nfrom_port = 22\nto_port = 22\nip_protocol = "tcp"\ncidr = "{each}"\n}}' for each in cidrs)
    return block("compute_secgroup_v2", "ssh", 'name = "ssh"', 'description = "Logins"', *rules)


def rules(*cidrs):
    listed = ", ".join(f'"{each}"' for each in cidrs)
    ends = f"security_group_id = {GROUP}.id", f"remote_ip_prefix = [{listed}][count.index]"
    traffic = (
        'direction = "ingress"',
        'ethertype = "IPv4"',
        'protocol = "tcp"',
        "port_range_min = 22",
        "port_range_max = 22",
    )
    return block("networking_secgroup_rule_v2", "ssh", f"count = {len(cidrs)}", *ends, *traffic)


def ingress(stack):
    listed = stack.get("security-groups", GROUP)["security_group_rules"]
    return {each["remote_ip_prefix"]: each["id"] for each in listed if each["direction"] == "ingress"}


def test_updating_a_router_keeps_its_routes(stack):
    """Changing a router's description erased the routes that other resources had given it.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/1108
    """
    for text in ("old", "new"):
        stack.apply(stack.terraform(LAN + router("edge", f'description = "{text}"') + interface("lan", "edge") + ROUTE))
        assert stack.get("routers", ROUTER)["routes"] == [{"destination": "10.9.0.0/16", "nexthop": "10.63.0.9"}]


def test_a_route_goes_before_the_interface_that_it_needs(stack):
    """Destroy failed on a router's interface, because a route still led through it.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/1511
    """
    stack.apply(stack.terraform(ROUTE + ROUTED))
    router_id = stack.ids[ROUTER]
    stack.destroy()
    assert stack.get("routers", router_id) is None


def test_inline_rules_become_resources_without_a_gap(stack):
    """Moving a group's `rule` blocks to resources of their own failed, since the rules existed already.

    https://github.com/hashicorp/terraform/issues/19328
    """
    cidrs = ("192.0.2.1/32", "192.0.2.2/32")
    stack.apply(stack.terraform(group(*cidrs)))
    before = ingress(stack)
    stack.apply(stack.terraform(group() + rules(*cidrs)))
    assert ingress(stack) == before
    stack.apply(stack.terraform(group() + rules(cidrs[1])))
    assert ingress(stack) == {cidrs[1]: before[cidrs[1]]}


def test_a_rule_that_is_stated_twice_is_made_once(stack):
    """A new rule that repeated another one passed the plan, and Neutron then refused it.

    https://github.com/hashicorp/terraform/issues/12579
    """
    stack.apply(stack.terraform(group() + rules("192.0.2.1/32")))
    before = ingress(stack)
    for cidrs in [("192.0.2.1/32", "192.0.2.1"), ("192.0.2.1",)]:
        stack.apply(stack.terraform(group() + rules(*cidrs)))
        assert ingress(stack) == before


def test_an_ipv6_range_in_capitals_settles(stack):
    """Neutron stores an IPv6 range in lower case, so every apply tried to make the rule again.

    https://github.com/hashicorp/terraform/issues/6451
    """
    stack.apply(stack.terraform(group("2001:0DB8:FC00::/39")))
    assert list(ingress(stack)) == ["2001:db8:fc00::/39"]


@pytest.mark.lab
def test_name_servers_keep_their_order(stack):
    """A subnet's name servers reached Neutron in another order than the configuration's.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/226
    """
    lines = "network_id = openstack_networking_network_v2.lan.id", 'cidr = "fd00::/64"', "ip_version = 6"
    for servers in (["2001:db8::9", "2001:0DB8::1"], ["2001:0DB8::1", "2001:db8::9"], []):
        subnet = block("networking_subnet_v2", "lan", *lines, f"dns_nameservers = {json.dumps(servers)}")
        stack.apply(stack.terraform(block("networking_network_v2", "lan") + subnet))
        assert stack.get("subnets", SUBNET)["dns_nameservers"] == servers


@pytest.mark.lab
def test_address_pairs_settle_with_and_without_a_mac(stack):
    """Neutron fills in the MAC address of a pair that states none, and the port then never settled.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/pull/244
    """
    plain = 'allowed_address_pairs { ip_address = "10.63.0.250" }'
    virtual = 'allowed_address_pairs {\nip_address = "10.63.0.250"\nmac_address = "00:00:5E:00:01:07"\n}'
    for pairs in ([virtual], [plain], [plain, virtual]):
        stack.apply(stack.terraform(LAN + port(*pairs)))
        live = stack.get("ports", PORT)
        macs = {plain: live["mac_address"], virtual: "00:00:5E:00:01:07"}
        assert {each["mac_address"] for each in live["allowed_address_pairs"]} == {macs[each] for each in pairs}
    stack.apply(stack.terraform(LAN + port(virtual.replace("00:00:5E:00:01:07", live["mac_address"].upper()))))
    assert stack.plan(stack.terraform(LAN + port(plain))).work == []
