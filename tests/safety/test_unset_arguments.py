"""Taking a Terraform argument out, or making it empty, means what it means to terraform-provider-openstack.

The expectations follow the provider's schemas and update functions, as of 3.4: an argument that is Optional and
Computed keeps its value, unless an empty list or map is written, and one that is only Optional is cleared.
"""

import pytest
from support.routed import FLOATING_IP, LAN, PORT, ROUTED, block, fixed_ip, floating_ip, port
from support.stack import summary

KEPT = object()
GROUP = block("networking_secgroup_v2", "g", 'name = "g"')
GROUP_ID = "openstack_networking_secgroup_v2.g.id"
ON_LAN = "network_id = openstack_networking_subnet_v2.lan.network_id"
SERVER = 'name = "x"\nflavor_name = "m1.tiny"\nimage_name = "cirros"'
NIC = 'network { name = "shared" }'
INSTANCE = "openstack_compute_instance_v2.x"

# By type: its collection, what it needs beside it, the lines that it always has, and its arguments.
# Each argument is a line, the key of the cloud's body that shows it, and that key's value once the line is taken out.
COMMON = [('description = "d"', "description", ""), ('tags = ["t"]', "tags", [])]
NAMED = [*COMMON, ('name = "n"', "name", "")]
DOWN = ("admin_state_up = false", "admin_state_up", KEPT)
UNSECURED = ("port_security_enabled = false", "port_security_enabled", KEPT)
TYPES = {
    "networking_network_v2": ("networks", "", "", [*NAMED, DOWN, UNSECURED, ("mtu = 1300", "mtu", KEPT)]),
    "networking_subnet_v2": (
        "subnets",
        block("networking_network_v2", "n"),
        'network_id = openstack_networking_network_v2.n.id\ncidr = "10.5.0.0/24"',
        [
            *NAMED,
            ('gateway_ip = "10.5.0.254"', "gateway_ip", KEPT),
            ('allocation_pool {\nstart = "10.5.0.10"\nend = "10.5.0.20"\n}', "allocation_pools", KEPT),
            ("enable_dhcp = false", "enable_dhcp", True),
            ('dns_nameservers = ["10.5.0.53"]', "dns_nameservers", []),
            ('host_routes {\ndestination_cidr = "10.6.0.0/24"\nnext_hop = "10.5.0.9"\n}', "host_routes", []),
        ],
    ),
    "networking_port_v2": (
        "ports",
        LAN + GROUP,
        ON_LAN,
        [
            *NAMED,
            DOWN,
            (fixed_ip("10.63.0.50"), "fixed_ips", KEPT),
            ('mac_address = "fa:16:3e:00:00:07"', "mac_address", KEPT),
            ('device_owner = "balancer"', "device_owner", KEPT),
            ('device_id = "b1"', "device_id", KEPT),
            ('binding { vnic_type = "macvtap" }', "binding:vnic_type", KEPT),
            (f"security_group_ids = [{GROUP_ID}]", "security_groups", []),
            ('allowed_address_pairs { ip_address = "10.63.0.250" }', "allowed_address_pairs", []),
            ('extra_dhcp_option {\nname = "mtu"\nvalue = "1400"\n}', "extra_dhcp_opts", []),
        ],
    ),
    "networking_port_v2, unsecured": ("ports", LAN, ON_LAN, [UNSECURED]),
    "networking_port_v2, bare": (
        "ports",
        LAN,
        ON_LAN,
        [("no_security_groups = true", "security_groups", KEPT), ("no_fixed_ip = true", "fixed_ips", KEPT)],
    ),
    "networking_router_v2": (
        "routers",
        "",
        "",
        [*NAMED, DOWN, ('external_network_id = "public"', "external_gateway_info", KEPT)],
    ),
    "networking_floatingip_v2": (
        "floatingips",
        ROUTED + port(),
        'pool = "public"',
        [*COMMON, (f"port_id = {PORT}.id", "port_id", KEPT)],
    ),
    "networking_secgroup_v2": (
        "security-groups",
        "",
        'name = "x"',
        [('description = "d"', "description", KEPT), ("stateful = false", "stateful", KEPT), COMMON[1]],
    ),
    "networking_secgroup_rule_v2": (
        "security-group-rules",
        GROUP,
        f'security_group_id = {GROUP_ID}\ndirection = "ingress"\nethertype = "IPv4"',
        [('remote_ip_prefix = "10.0.0.0/8"', "remote_ip_prefix", KEPT)],
    ),
    "networking_secgroup_rule_v2, from a group": (
        "security-group-rules",
        GROUP,
        f'security_group_id = {GROUP_ID}\ndirection = "ingress"\nethertype = "IPv4"',
        [(f"remote_group_id = {GROUP_ID}", "remote_group_id", KEPT)],
    ),
    "compute_secgroup_v2": (
        "security-groups",
        "",
        'name = "x"',
        [('rule {\nfrom_port = 22\nto_port = 22\nip_protocol = "tcp"\nself = true\n}', "security_group_rules", KEPT)],
    ),
    "networking_subnetpool_v2": (
        "subnetpools",
        block("networking_addressscope_v2", "s", 'name = "s"'),
        'name = "x"\nprefixes = ["10.80.0.0/16"]',
        [
            *COMMON,
            *(
                (f"{name}_prefixlen = {length}", f"{name}_prefixlen", KEPT)
                for name, length in [("min", 20), ("max", 28)]
            ),
            ("default_prefixlen = 24", "default_prefixlen", KEPT),
            ("default_quota = 512", "default_quota", 0),
            ("address_scope_id = openstack_networking_addressscope_v2.s.id", "address_scope_id", None),
        ],
    ),
    "blockstorage_volume_v3": (
        "volumes",
        "",
        "size = 1",
        [
            ('name = "n"', "name", ""),
            ('description = "d"', "description", ""),
            ('metadata = { a = "b" }', "metadata", KEPT),
            ('volume_type = "ssd"', "volume_type", KEPT),
            ('availability_zone = "nova"', "availability_zone", KEPT),
            ('image_id = "cirros"', "id", KEPT),
        ],
    ),
    "compute_servergroup_v2": (
        "os-server-groups",
        "",
        'name = "x"\npolicies = ["anti-affinity"]',
        [("rules { max_server_per_host = 2 }", "rules", KEPT)],
    ),
    "compute_instance_v2": (
        "servers",
        GROUP,
        SERVER,
        [
            ('metadata = { a = "b" }', "metadata", {}),
            ('power_state = "shutoff"', "status", "ACTIVE"),
            ('availability_zone = "nova"', "OS-EXT-AZ:availability_zone", KEPT),
            ('security_groups = ["g"]', "security_groups", KEPT),
            (NIC, "addresses", KEPT),
        ],
    ),
    "images_image_v2": (
        "images",
        "",
        'name = "x"\ndisk_format = "raw"\ncontainer_format = "bare"\nlocal_file_path = "${path.module}/disk.raw"',
        [
            ("min_disk_gb = 2", "min_disk", 0),
            ("min_ram_mb = 64", "min_ram", 0),
            ("protected = true", "protected", False),
            ("hidden = true", "os_hidden", False),
            ('visibility = "shared"', "visibility", "private"),
            ('tags = ["t"]', "tags", []),
            ('properties = { flavour = "plain" }', "flavour", KEPT),
        ],
    ),
}
ON_THE_LAB = ("networking_port_v2", "networking_subnet_v2")


def body(stack, collection, key):
    service = {"servers": "compute", "os-server-groups": "compute", "volumes": "volume", "images": "image"}
    reply = stack.api(service.get(collection, "network"), "GET", f"/{collection}/{stack.ids[key]}")
    found = reply if "id" in reply else next(iter(reply.values()))
    return found | {"description": (found.get("description") or "").partition("[trueup")[0].strip()}


@pytest.mark.parametrize("case", [pytest.param(each, marks=[pytest.mark.lab] * (each in ON_THE_LAB)) for each in TYPES])
def test_an_argument_that_is_taken_out_is_kept_or_cleared_as_by_the_provider(stack, case):
    type, (collection, others, needed, arguments) = case.partition(",")[0], TYPES[case]
    folder = stack.terraform(others + block(type, "x", needed, *(line for line, _, _ in arguments)))
    (folder / "disk.raw").write_bytes(bytes(2**16))
    stack.apply(folder)
    before = body(stack, collection, f"openstack_{type}.x")
    stack.apply(stack.terraform(others + block(type, "x", needed)))
    after = body(stack, collection, f"openstack_{type}.x")
    expected = {key: before[key] if value is KEPT else value for _, key, value in arguments} | {"id": before["id"]}
    assert {key: after[key] for key in expected} == expected
    assert stack.plan().drift == []


@pytest.mark.lab
def test_a_port_ends_with_no_group_when_its_only_group_goes(stack):
    stack.apply(stack.terraform(LAN + GROUP + port(f"security_group_ids = [{GROUP_ID}]")))
    stack.apply(stack.terraform(LAN + port("security_group_ids = []")))
    assert stack.get("ports", PORT)["security_groups"] == []


def test_a_new_port_with_an_empty_list_gets_the_default_group(stack):
    stack.apply(stack.terraform(LAN + port("security_group_ids = []")))
    assert len(stack.get("ports", PORT)["security_groups"]) == 1


@pytest.mark.parametrize("nic", [NIC, ""], ids=["inline port", "Nova's port"])
def test_an_empty_list_takes_an_instances_groups_away(stack, nic):
    stack.apply(stack.terraform(GROUP + block("compute_instance_v2", "x", SERVER, nic, 'security_groups = ["g"]')))
    assert "this plan deletes" in stack.refused(stack.terraform(block("compute_instance_v2", "x", SERVER, nic)))
    stack.apply(stack.terraform(block("compute_instance_v2", "x", SERVER, nic, "security_groups = []")))
    assert [each["security_groups"] for each in stack.ports(INSTANCE)] == [[]]


def test_an_empty_map_clears_metadata_that_was_kept(stack):
    for line in ('metadata = { a = "b" }', "metadata = null", "metadata = {}"):
        stack.apply(stack.terraform(block("blockstorage_volume_v3", "x", "size = 1", line)))
    assert "a" not in stack.get("volumes", "openstack_blockstorage_volume_v3.x")["metadata"]


def test_an_empty_list_removes_the_rules_of_a_compute_group(stack):
    _, _, needed, [(rule, _, _)] = TYPES["compute_secgroup_v2"]
    for line in (rule, "", "rule = []"):
        stack.apply(stack.terraform(block("compute_secgroup_v2", "x", needed, line)))
    rules = body(stack, "security-groups", "openstack_compute_secgroup_v2.x")["security_group_rules"]
    assert {each["direction"] for each in rules} == {"egress"}


def test_a_value_that_stays_gets_a_note_unless_it_is_the_default(stack):
    stack.apply(stack.terraform(block("networking_network_v2", "x", UNSECURED[0], "admin_state_up = true")))
    plan = stack.plan(stack.terraform(block("networking_network_v2", "x")))
    assert [(each.severity, "port security" in each.message) for each in plan.diagnostics] == [("note", True)]


def test_a_gateway_that_stays_is_still_read_and_is_given_up_with_its_router(stack):
    output = 'output "ip" { value = openstack_networking_router_v2.x.external_fixed_ip[0].ip_address }'
    first = stack.apply(stack.terraform(block("networking_router_v2", "x", 'external_network_id = "public"') + output))
    second = stack.apply(stack.terraform(block("networking_router_v2", "x") + output))
    assert second.outputs["ip"].value == first.outputs["ip"].value
    released = stack.plan(stack.terraform(LAN)).released_addresses
    assert list(released.values()) == [first.outputs["ip"].value]


def test_a_binding_that_stays_gives_way_to_what_the_configuration_states(stack):
    ports = ROUTED + port() + port(name="other")
    stack.apply(stack.terraform(ports + floating_ip(f"port_id = {PORT}.id")))
    stack.apply(stack.terraform(ports + floating_ip()))
    ends = (f"floating_ip = {FLOATING_IP}.address", "port_id = openstack_networking_port_v2.other.id")
    stack.apply(stack.terraform(ports + floating_ip() + block("networking_floatingip_associate_v2", "a", *ends)))
    assert stack.get("floatingips", FLOATING_IP)["port_id"] == stack.ids["openstack_networking_port_v2.other"]

    stack.apply(stack.terraform(ports + floating_ip(f"port_id = {PORT}.id")))
    second = block("networking_floatingip_v2", "second", 'pool = "public"', f"port_id = {PORT}.id")
    stack.apply(stack.terraform(ports + floating_ip() + second))
    assert stack.get("floatingips", FLOATING_IP)["port_id"] is None


def test_a_binding_that_stays_follows_a_move_and_goes_with_its_port(stack):
    stack.apply(stack.terraform(ROUTED + port() + floating_ip(f"port_id = {PORT}.id")))
    renamed = floating_ip().replace('"f"', '"g"')
    move = f"moved {{\nfrom = {FLOATING_IP}\nto = openstack_networking_floatingip_v2.g\n}}"
    stack.apply(stack.terraform(ROUTED + port() + renamed + move))
    stack.apply(stack.terraform(ROUTED + port() + renamed))
    assert stack.get("floatingips", "openstack_networking_floatingip_v2.g")["port_id"] == stack.ids[PORT]
    assert ("delete", "port", PORT) in summary(stack.apply(stack.terraform(renamed)).done)


def test_a_rule_for_other_traffic_does_not_inherit_a_remote(stack):
    _, others, needed, [(remote, _, _)] = TYPES["networking_secgroup_rule_v2"]
    for line in (remote, 'protocol = "icmp"'):
        stack.apply(stack.terraform(others + block("networking_secgroup_rule_v2", "x", needed, line)))
    assert body(stack, "security-group-rules", "openstack_networking_secgroup_rule_v2.x")["remote_ip_prefix"] is None


def test_taking_no_gateway_out_brings_the_gateway_back(stack):
    _, others, needed, _ = TYPES["networking_subnet_v2"]
    pool = 'allocation_pool {\nstart = "10.5.0.10"\nend = "10.5.0.20"\n}'
    for line in ("no_gateway = true", ""):
        stack.apply(stack.terraform(others + block("networking_subnet_v2", "x", needed, pool, line)))
    assert stack.get("subnets", "openstack_networking_subnet_v2.x")["gateway_ip"] == "10.5.0.1"
