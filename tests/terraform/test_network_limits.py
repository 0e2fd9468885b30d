"""The network checks refuse no more than Neutron does, and clouds that differ from the usual one settle."""

import pytest
from support.routed import HEAT_ROUTED, LAN, PORT, ROUTED, block, floating_ip, interface, port, router, subnet
from support.stack import ref, resource

from trueup.kinds.adoption import ports as adoption
from trueup.kinds.network.ip_addresses import ANY_IPV4
from trueup.sandbox.network import extensions, resources, routers

ON_LAN = "network_id = openstack_networking_network_v2.lan.id"
SIX = block("networking_subnet_v2", "six", ON_LAN, 'cidr = "fd00:63::/64"', "ip_version = 6")
APP = "openstack_compute_instance_v2.app"


def server(nic, *lines, name="app"):
    basics = f'name = "{name}"', 'flavor_name = "m1.tiny"', 'image_name = "cirros"'
    return block("compute_instance_v2", name, *basics, f"network {{\n{nic}\n}}", *lines)


def group(name):
    return block("networking_secgroup_v2", name, f'name = "{name}"')


@pytest.mark.lab
def test_boot_security_gateway_and_overlap_faults_are_refused(stack):
    bare = block("networking_network_v2", "bare", "port_security_enabled = false")
    groups = "security_groups = [openstack_networking_secgroup_v2.g.name]"
    faults = {
        "network that has no subnet": bare + server("uuid = openstack_networking_network_v2.bare.id", groups),
        "cannot have security groups": group("g"),
        "port that has no address": port("no_fixed_ip = true") + server(f"port = {PORT}.id", name="mute"),
        "not an external network": block("networking_router_v2", "inner", 'external_network_id = "shared"'),
        "on the same router": subnet("twin", "10.63.0.0/25") + interface("twin", "edge"),
    }
    refusal = stack.refused(stack.terraform(ROUTED + "".join(faults.values())))
    assert [text for text in faults if text not in refusal] == []


@pytest.mark.lab
def test_what_default_policy_forbids_is_a_warning(stack):
    (shared,) = stack.call("GET", "/networks?name=shared")
    address = stack.get("subnets", shared["subnets"][0])["allocation_pools"][0]["end"]
    text = block("networking_network_v2", "open", "shared = true") + router("edge", "enable_snat = false")
    text += block("networking_port_v2", "p", 'network_id = "shared"', 'mac_address = "fa:16:3e:00:00:07"')
    text += block("networking_port_v2", "outside", 'network_id = "public"')
    text += block("networking_port_v2", "pinned", 'network_id = "shared"', f'fixed_ip {{\nip_address = "{address}"\n}}')
    text += block("networking_network_v2", "flat", 'segments {\nnetwork_type = "flat"\n}')
    found = stack.plan(stack.terraform(text)).diagnostics
    assert [each.severity for each in found if "by default, only" in each.message] == ["warning"] * 6


@pytest.mark.lab
def test_another_address_for_a_port_on_a_shared_network_is_warned_of_and_refused(stack):
    (shared,) = stack.call("GET", "/networks?name=shared")
    entry = f'fixed_ip {{\nsubnet_id = "{shared["subnets"][0]}"\n}}'
    stack.apply(stack.terraform(block("networking_port_v2", "p", 'network_id = "shared"', entry)))
    two = stack.terraform(block("networking_port_v2", "p", 'network_id = "shared"', entry, entry))
    assert [(each.severity, each.code) for each in stack.plan(two).diagnostics] == [("warning", "forbidden")]
    assert [each.code for each in stack.attempt(two).errors] == ["forbidden"]


def test_a_foreign_interface_blocks_the_deletes_of_its_router_and_its_subnet(stack):
    stack.apply(stack.terraform(LAN + router("edge")))
    ids = stack.ids
    path, body = f"/routers/{ids['openstack_networking_router_v2.edge']}", {}
    body["subnet_id"] = ids["openstack_networking_subnet_v2.lan"]
    stack.call("PUT", f"{path}/add_router_interface", body)
    assert "it has an interface on subnet" in stack.refused(stack.terraform(LAN))
    assert "has an interface on it" in stack.refused(stack.terraform(router("edge")))
    stack.call("PUT", f"{path}/remove_router_interface", body)


def test_an_association_moves_to_another_group_while_the_old_one_goes(stack):
    for name in ("old", "new"):
        lines = f"port_id = {PORT}.id", f"security_group_ids = [openstack_networking_secgroup_v2.{name}.id]"
        stack.apply(
            stack.terraform(LAN + port() + group(name) + block("networking_port_secgroup_associate_v2", "a", *lines))
        )
    assert stack.ids["openstack_networking_secgroup_v2.new"] in stack.get("ports", PORT)["security_groups"]


@pytest.mark.parametrize("wrap", ["sensitive({})", 'terraform_data.later.id == "" ? null : {}'])
def test_secret_and_unknown_values_pass(stack, wrap):
    def given(**values):
        return [f"{name} = {wrap.format(value)}" for name, value in values.items()]

    text = 'resource "terraform_data" "later" {}\n' + block("networking_network_v2", "lan", *given(external="false"))
    dns = wrap.format('"10.63.0.53"')
    text += block("networking_subnet_v2", "lan", ON_LAN, *given(cidr='"10.63.0.0/24"'), f"dns_nameservers = [{dns}]")
    text += router("edge", *given(availability_zone_hints="[]")) + interface("lan", "edge") + group("g")
    text += port(
        *given(mac_address='"fa:16:3e:00:00:07"'),
        'allowed_address_pairs {\nip_address = "10.63.0.5"\nmac_address = ""\n}',
    )
    route = "router_id = openstack_networking_router_interface_v2.lan.router_id", 'destination_cidr = "10.9.0.0/16"'
    text += block("networking_router_route_v2", "r", *route, *given(next_hop='"10.63.0.5"'))
    rule = "security_group_id = openstack_networking_secgroup_v2.g.id", 'direction = "ingress"', 'ethertype = "IPv4"'
    text += block("networking_secgroup_rule_v2", "ping", *rule, 'protocol = "icmp"', *given(port_range_min=8))
    text += block("networking_secgroup_rule_v2", "web", *rule, *given(protocol='"tcp"'))
    stack.apply(stack.terraform(text))


def test_a_new_server_with_only_an_ipv6_address_stated_gets_ipv4_too(stack):
    nic = 'uuid = openstack_networking_network_v2.lan.id\nfixed_ip_v6 = "fd00:63::30"'
    stack.apply(stack.terraform(LAN + SIX + server(nic)))
    four, six = sorted(each["ip_address"] for each in stack.ports(APP)[0]["fixed_ips"])
    assert (four[:8], six) == ("10.63.0.", "fd00:63::30")


def test_a_port_that_was_made_with_only_its_ipv6_address_is_left_alone(stack, monkeypatch):
    nic = 'uuid = openstack_networking_network_v2.lan.id\nfixed_ip_v6 = "fd00:63::30"'
    folder = stack.terraform(LAN + SIX + server(nic))
    with monkeypatch.context() as earlier:
        from trueup.languages.terraform.types import instance

        def nic_of(context, network, original=instance._nic):
            made = original(context, network)
            del made.definition["fixed_ips"][0]
            return made

        earlier.setattr(instance, "_nic", nic_of)
        stack.apply(folder)
    assert (stack.plan(folder).steps, len(stack.ports(APP)[0]["fixed_ips"])) == ([], 1)


def test_heat_outputs_follow_a_slaac_subnet(stack, applied):
    base = {name: HEAT_ROUTED[name] for name in ("lan", "subnet")}
    base["port"] = resource("Neutron::Port", network=ref("lan"), fixed_ips=[{"subnet": ref("subnet")}])
    six = resource("Neutron::Subnet", network=ref("lan"), cidr="fd00:63::/64", ip_version=6, ipv6_address_mode="slaac")
    outputs = {"ips": {"value": {"get_attr": ["port", "fixed_ips"]}}}
    found = [applied({"resources": base | more, "outputs": outputs})["ips"] for more in ({}, {"six": six}, {})]
    assert list(map(len, found)) == [1, 2, 1]


def test_adoption_tells_nics_apart_by_their_ipv6_address():
    fields = {"network": "lan", "fixed_ips": [ANY_IPV4, {"ip_address": "fd00::2"}]}
    ports = [{"network_id": "lan", "fixed_ips": [{"subnet_id": "six", "ip_address": f"fd00::{n}"}]} for n in (1, 2)]
    assert [adoption.PORT.part.fits[0](fields, each) for each in ports] == [False, True]


def test_a_router_with_several_gateways_may_reach_any_external_network(sandbox, stack, monkeypatch):
    def view(kind, call, row, original=resources.view):
        return original(kind, call, row) | ({"external_gateways": [{}, {}]} if kind.name == "router" else {})

    text = LAN + block("networking_router_v2", "edge") + interface("lan", "edge") + port()
    stack.apply(stack.terraform(text))
    folder = stack.terraform(text + floating_ip(f"port_id = {PORT}.id"))
    assert "no router joins" in stack.refused(folder)
    monkeypatch.setattr(resources, "view", view)
    assert [each for each in stack.plan(folder).diagnostics if each.severity == "error"] == []


@pytest.mark.lab
def test_value_specs_override_a_property(stack):
    specs = {"name": "second", "fixed_ips": [{"ip_address": "10.63.0.8"}], "port_security_enabled": False}
    made = resource("Neutron::Port", network=ref("lan"), name="first", value_specs=specs)
    lan = resource(
        "Neutron::Subnet",
        network=ref("lan"),
        cidr="10.63.0.0/24",
        value_specs={"gateway_ip": None, "enable_dhcp": False},
    )
    stack.apply({"lan": HEAT_ROUTED["lan"], "subnet": lan, "port": made})
    live = stack.get("ports", "port")
    assert (live["name"], live["fixed_ips"][0]["ip_address"]) == ("second", "10.63.0.8")
    lan = stack.get("subnets", "subnet")
    assert (lan["gateway_ip"], lan["enable_dhcp"], live["port_security_enabled"]) == (None, False, False)


def test_a_group_that_is_not_known_yet_may_be_the_default_one(stack):
    text = LAN.replace('"lan" {', '"lan" {\nport_security_enabled = false', 1) + 'resource "terraform_data" "t" {}\n'
    groups = 'security_groups = [terraform_data.t.id == "" ? "other" : "default"]'
    stack.apply(stack.terraform(text + server("uuid = openstack_networking_subnet_v2.lan.network_id", groups)))


def test_a_port_gets_what_a_bulk_create_ignored(sandbox, stack, monkeypatch):
    def create(call, resource, item, original=resources.create):
        if "ports" in call.body:
            item = {
                key: value for key, value in item.items() if key not in ("allowed_address_pairs", "binding:vnic_type")
            }
        return original(call, resource, item)

    monkeypatch.setattr(resources, "create", create)
    lines = "count = 4", 'allowed_address_pairs {\nip_address = "10.63.0.5"\n}', 'binding {\nvnic_type = "direct"\n}'
    stack.apply(stack.terraform(LAN + port(*lines)))
    assert any(each.startswith("PUT") for each in stack.writes)
    ports = [stack.get("ports", f"{PORT}[{index}]") for index in range(4)]
    assert {(len(each["allowed_address_pairs"]), each["binding:vnic_type"]) for each in ports} == {(1, "direct")}


def test_stated_snat_holds_where_the_default_is_off(sandbox, stack, monkeypatch):
    def set_gateway(call, row, old, original=routers._set_gateway):
        wanted = row["external_gateway_info"] or {}
        row["external_gateway_info"] = {key: value for key, value in wanted.items() if key != "enable_snat"} or None
        original(call, row, old)
        if wanted:
            row["external_gateway_info"]["enable_snat"] = wanted.get("enable_snat", False)

    monkeypatch.setattr(routers, "_set_gateway", set_gateway)
    stack.apply(stack.terraform(router("on", "enable_snat = true") + router("usual")))
    found = [stack.get("routers", f"openstack_networking_router_v2.{name}") for name in ("on", "usual")]
    assert [each["external_gateway_info"]["enable_snat"] for each in found] == [True, False]


def test_zone_hints_pass_with_a_warning_where_policy_hides_the_zones(sandbox, stack, monkeypatch):
    monkeypatch.setattr(extensions, "ZONED", ())
    folder = stack.terraform(block("networking_network_v2", "n", 'availability_zone_hints = ["nova"]'))
    assert [each.severity for each in stack.plan(folder).diagnostics if "hides" in each.message] == ["warning"]
    stack.apply(folder)


@pytest.mark.lab
def test_all_attributes_of_a_network_can_be_read_on_a_cloud_without_segments(stack, applied):
    outputs = {"all": {"value": {"get_attr": ["lan"]}}}
    shown = applied({"resources": {"lan": resource("Neutron::Net", name="lan")}, "outputs": outputs})["all"]
    assert (shown["name"], shown["segments"]) == ("lan", [])
