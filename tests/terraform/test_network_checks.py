"""What Neutron would refuse is a plan error, and what it adds or rewrites by itself settles."""

import pytest
from support.routed import LAN, PORT, ROUTED, block, fixed_ip, floating_ip, port, subnet

ON_LAN = "network_id = openstack_networking_network_v2.lan.id"


def lan_subnet(name, cidr, *lines):
    return block("networking_subnet_v2", name, ON_LAN, f'cidr = "{cidr}"', *lines)


@pytest.mark.lab
def test_careless_values_are_all_refused_before_any_write(stack):
    pool = 'allocation_pool {\nstart = "10.64.0.1"\nend = "10.64.1.9"\n}'
    group = "security_group_id = openstack_networking_secgroup_v2.g.id"
    rule = ('direction = "ingress"', 'ethertype = "IPv4"', "protocol = 112", "port_range_min = 1", "port_range_max = 2")
    route = ("router_id = openstack_networking_router_v2.r.id", 'destination_cidr = "10.9.0.0/16"')
    faults = {
        "no router joins": port() + floating_ip(f"port_id = {PORT}.id"),
        "10.1.1.1 is not a host address": port(fixed_ip("10.1.1.1"), name="far"),
        "is not a MAC address": port('mac_address = "fa:16"', name="mac"),
        "is not an external network": block("networking_floatingip_v2", "inner", 'pool = "shared"'),
        "overlaps 10.63.0.0/24": lan_subnet("half", "10.63.0.128/25"),
        "'dns.example' is not an IP address": lan_subnet("dns", "10.65.0.0/24", 'dns_nameservers = ["dns.example"]'),
        "reaches beyond": lan_subnet("pool", "10.64.0.0/24", pool),
        "contains the gateway": "",
        "no network zone named 'moon'": block("networking_router_v2", "r", 'availability_zone_hints = ["moon"]'),
        "no network zone named 'mars'": block("networking_network_v2", "far", 'availability_zone_hints = ["mars"]'),
        "on none of the router's subnets": block("networking_router_route_v2", "r", *route, 'next_hop = "10.8.0.1"'),
        "protocol 112 has no ports": block("networking_secgroup_v2", "g", 'name = "g"')
        + block("networking_secgroup_rule_v2", "vrrp", group, *rule),
    }
    refusal = stack.refused(stack.terraform(LAN + "".join(faults.values())))
    assert [text for text in faults if text not in refusal] == []


@pytest.mark.lab
def test_what_others_use_is_not_deleted(stack):
    stack.apply(stack.terraform(ROUTED + block("networking_secgroup_v2", "g", 'name = "g"')))
    ids = stack.ids
    fields = {"name": "theirs", "security_groups": [ids["openstack_networking_secgroup_v2.g"]]}
    fields["network_id"] = ids["openstack_networking_network_v2.lan"]
    theirs = stack.call("POST", "/ports", {"port": fields})["id"]
    refusal = stack.refused(stack.terraform(subnet("other", "10.66.0.0/24")))
    assert ("port theirs uses it" in refusal, "port theirs has an address" in refusal) == (True, True)
    stack.remove("ports", theirs)


@pytest.mark.lab
def test_an_automatic_address_odd_tags_and_an_empty_profile_settle(stack):
    text = LAN + port(fixed_ip("10.63.0.9"), 'tags = ["a/b", "x.json"]', 'binding {\nprofile = "{}"\n}')
    stack.apply(stack.terraform(text))
    six = lan_subnet("six", "fd00:63::/64", "ip_version = 6", 'ipv6_address_mode = "slaac"')
    for more, count in ((six, 2), ("", 1)):
        stack.apply(stack.terraform(text + more))
        live = stack.get("ports", PORT)
        assert (len(live["fixed_ips"]), sorted(live["tags"])) == (count, ["a/b", "x.json"])


def test_pinning_an_ipv6_address_keeps_the_ipv4_one(stack):
    def apply(line):
        nic = f"network {{\nuuid = openstack_networking_network_v2.lan.id\n{line}\n}}"
        app = block(
            "compute_instance_v2", "app", 'name = "app"', 'flavor_name = "m1.tiny"', 'image_name = "cirros"', nic
        )
        stack.apply(stack.terraform(LAN + lan_subnet("six", "fd00:63::/64", "ip_version = 6") + app))
        return sorted(each["ip_address"] for each in stack.ports("openstack_compute_instance_v2.app")[0]["fixed_ips"])

    four, _ = apply("")
    assert apply('fixed_ip_v6 = "fd00:63::30"') == [four, "fd00:63::30"]


@pytest.mark.lab
def test_dhcp_options_that_leave_the_template_leave_the_port(stack):
    options = [("dns-server", "10.63.0.2", 4), ("dns-server", "fd00::2", 6), ("bootfile-name", "pxe", 4)]
    for wanted in (options, [("dns-server", "10.63.0.3", 4)], []):
        blocks = (f'extra_dhcp_option {{\nname = "{n}"\nvalue = "{v}"\nip_version = {ip}\n}}' for n, v, ip in wanted)
        stack.apply(stack.terraform(block("networking_port_v2", "p", 'network_id = "shared"', *blocks)))
        have = stack.get("ports", PORT)["extra_dhcp_opts"]
        assert {(each["opt_name"], each["opt_value"], each["ip_version"]) for each in have} == set(wanted)


@pytest.mark.lab
def test_a_rule_block_whose_ports_restrict_nothing_is_made_for_a_protocol_without_ports(stack):
    rule = 'rule {\nip_protocol = 112\nfrom_port = 0\nto_port = 65535\ncidr = "192.0.2.0/24"\n}'
    stack.apply(stack.terraform(block("compute_secgroup_v2", "g", 'name = "g"', rule)))
    rules = stack.get("security-groups", "openstack_compute_secgroup_v2.g")["security_group_rules"]
    assert [(each["protocol"], each["port_range_min"]) for each in rules if each["protocol"]] == [("112", None)]
