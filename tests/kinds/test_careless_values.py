"""Plausible but wrong values are found in the plan, and do not fail an apply half way."""

import pytest
from support.routed import HEAT_ROUTED, LAN, block, port, subnet
from support.stack import ref, resource

from trueup.sandbox.network import extensions

SERVER = {"flavor": "m1.tiny", "image": "cirros"}


def missing_from(refusal, faults):
    return [text for text in faults if text not in refusal]


def lan_subnet(name, *lines):
    return block("networking_subnet_v2", name, "network_id = openstack_networking_network_v2.lan.id", *lines)


def local_file(name, path):
    return f'resource "local_file" "{name}" {{\nfilename = "{path}"\ncontent = "text"\n}}\n'


def test_an_empty_member_of_a_pool_or_a_route_is_refused(stack):
    pool = lan_subnet("half", 'cidr = "10.64.0.0/24"', 'allocation_pool {\nstart = "10.64.0.9"\nend = ""\n}')
    assert "allocation pools has an entry that has no end" in stack.refused(stack.terraform(LAN + pool))
    routes = [{"destination": "", "nexthop": ""}]
    routed = resource("Neutron::Subnet", network=ref("lan"), cidr="10.64.0.0/24", host_routes=routes)
    assert "has no destination" in stack.refused({"lan": resource("Neutron::Net"), "subnet": routed})


def test_a_router_interface_whose_subnet_is_empty_is_refused(stack):
    text = block("networking_router_v2", "r")
    text += block(
        "networking_router_interface_v2", "i", "router_id = openstack_networking_router_v2.r.id", 'subnet_id = ""'
    )
    assert "needs either a subnet or a port" in stack.refused(stack.terraform(text))


def test_a_security_group_cannot_be_named_or_renamed_default(stack):
    def group(name):
        return stack.terraform(block("networking_secgroup_v2", "g", f'name = "{name}"'))

    assert "keeps the name 'default'" in stack.refused(group("default"))
    stack.apply(group("web"))
    assert "keeps the name 'default'" in stack.refused(group("Default"))


def test_a_subnet_of_all_addresses_or_of_reserved_ones_is_refused(stack):
    faults = {"prefix length of 0": subnet("all", "0.0.0.0/0"), "of 127.0.0.0/24": subnet("loop", "127.0.0.0/24")}
    assert missing_from(stack.refused(stack.terraform("".join(faults.values()))), faults) == []


def test_an_image_needs_its_file_and_a_usual_format(stack, tmp_path):
    def image(format, path):
        lines = 'name = "disk"', 'container_format = "bare"', f'disk_format = "{format}"', f"local_file_path = {path}"
        return block("images_image_v2", "disk", *lines)

    path = tmp_path / "disk.img"
    assert f"there is no file {path}" in stack.refused(stack.terraform(image("raw", f'"{path}"')))
    plan = stack.plan(stack.terraform(local_file("a", path) + image("img", "local_file.a.filename")))
    assert [each.severity for each in plan.diagnostics if "no disk format 'img'" in each.message] == ["warning"]


def test_a_data_source_warns_of_a_new_object_that_will_match_too(stack):
    text = 'data "openstack_networking_network_v2" "outer" {\nname = "public"\n}\n'
    plan = stack.plan(stack.terraform(text + block("networking_network_v2", "inner", 'name = "public"')))
    (warning,) = plan.diagnostics
    assert "openstack_networking_network_v2.inner will have this name too" in warning.message


def test_a_mount_point_is_refused_as_the_device_of_an_attachment(stack):
    template = {"app": resource("Nova::Server", networks=[{"network": "shared"}], **SERVER)}
    stack.apply(template := template | {"data": resource("Cinder::Volume", size=1)})

    def attached(device):
        ends = {"instance_uuid": ref("app"), "volume_id": ref("data")}
        return template | {"link": resource("Cinder::VolumeAttachment", mountpoint=device, **ends)}

    assert "'/mnt/data' is not the name of a device" in stack.refused(attached("/mnt/data"))
    stack.apply(attached("vdb"))


def test_a_local_file_needs_a_path_that_can_be_a_file(stack, tmp_path):
    (tmp_path / "plain").write_text("")
    faults = {
        "is not a plain file": local_file("a", tmp_path),
        "is not a folder": local_file("b", tmp_path / "plain/in"),
    }
    assert missing_from(stack.refused(stack.terraform("".join(faults.values()))), faults) == []


def test_a_field_of_an_extension_that_the_cloud_lacks_is_refused(stack, sandbox, monkeypatch):
    monkeypatch.setattr(extensions, "ALIASES", extensions.ALIASES.replace("stateful-security-group", ""))
    faults = {
        "stateful needs the extension": block("networking_secgroup_v2", "g", 'name = "g"', "stateful = false"),
        "dns_name needs the extension dns-integration": LAN + port('dns_name = "web"'),
        "dns_domain needs the extension": block(
            "networking_floatingip_v2", "f", 'pool = "public"', 'dns_domain = "a.org."'
        ),
    }
    assert missing_from(stack.refused(stack.terraform("".join(faults.values()))), faults) == []


@pytest.mark.parametrize("network", ["shared", "private"])
def test_the_plan_knows_the_network_that_nova_will_choose(stack, sandbox, network):
    chosen = {"get_attr": ["app", "addresses", network, 0, "port"]}
    template = {
        "app": resource("Nova::Server", **SERVER),
        "ip": resource("Neutron::FloatingIP", floating_network="public"),
    }
    template["link"] = resource("Neutron::FloatingIPAssociation", floatingip_id=ref("ip"), port_id=chosen)
    if network == "shared":
        assert "create link" in [f"{step.action} {step.key}" for step in stack.plan(template).work]
    else:
        assert "port_id is required" in stack.refused(template)


def test_a_name_whose_known_parts_are_too_long_is_refused(stack):
    long, suffix = "n" * 255, {"suffix": resource("Heat::RandomString", length=4)}
    joined = {"list_join": ["-", [long, ref("suffix")]]}
    replaced = {"str_replace": {"template": f"{long}-END", "params": {"END": ref("suffix")}}}
    for name in (joined, replaced):
        assert "will be longer than 255" in stack.refused(suffix | {"lan": resource("Neutron::Net", name=name)})
    name = f'"{long}-${{openstack_networking_network_v2.lan.id}}"'

    def named(name):
        return stack.terraform(LAN + block("networking_router_v2", "r", f"name = {name}"))

    assert "will be longer than 255" in stack.refused(named(name))
    tight = named(f'format("%s-%s", "{long[:250]}", openstack_networking_network_v2.lan.id)')
    assert [each.severity for each in stack.plan(tight).diagnostics if "parts have 251" in each.message] == ["warning"]
    stack.apply(named(f"substr({name}, 0, 63)"))


def test_a_second_floating_ip_for_one_address_is_refused(stack):
    template = HEAT_ROUTED | {
        "vip": resource("Neutron::Port", network=ref("lan"), fixed_ips=[{"subnet": ref("subnet")}])
    }
    bound = resource("Neutron::FloatingIP", floating_network="public", port_id=ref("vip"))
    assert "floating IP one is bound to the same address" in stack.refused(template | {"one": bound, "two": bound})
    stack.apply(template | {"one": bound})
    assert "floating IP one is bound to the same address" in stack.refused(template | {"one": bound, "two": bound})
    stack.apply(template | {"two": bound})
    assert stack.get("floatingips", "two")["port_id"] == stack.ids["vip"]


@pytest.mark.parametrize("is_routed", [True, False])
def test_a_port_that_an_attribute_will_give_gets_a_warning_if_no_port_is_routed(stack, is_routed):
    template = {name: each for name, each in HEAT_ROUTED.items() if is_routed or name != "interface"}
    template["app"] = resource("Nova::Server", networks=[{"subnet": ref("subnet")}], **SERVER)
    chosen = {"get_attr": ["app", "addresses", ref("lan"), 0, "port"]}
    template["ip"] = resource("Neutron::FloatingIP", floating_network="public", port_id=chosen)
    warnings = [each.severity for each in stack.plan(template).diagnostics if "no router joins" in each.message]
    assert warnings == ([] if is_routed else ["warning"])


def test_two_floating_ips_may_share_a_port_whose_addresses_are_not_known_yet(stack):
    addresses = ["10.65.0.8", "10.65.0.9"]
    template = HEAT_ROUTED | {"subnet": resource("Neutron::Subnet", network=ref("lan"), cidr="10.65.0.0/24")}
    template["late"] = resource("Heat::RandomString")
    data = [ref("late"), [{"ip_address": each} for each in addresses]]
    listed = {"yaql": {"expression": "$.data.where($ != '').last()", "data": data}}
    template["vip"] = resource("Neutron::Port", network=ref("lan"), fixed_ips=listed) | {"depends_on": "subnet"}
    for name, address in zip(("one", "two"), addresses, strict=True):
        ends = {"port_id": ref("vip"), "fixed_ip_address": address}
        template[name] = resource("Neutron::FloatingIP", floating_network="public", **ends)
    stack.apply(template)
