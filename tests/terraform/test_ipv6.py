"""IPv6 addresses: how attributes spell and order them, and that outputs follow those which Neutron adds."""

import pytest
from support.routed import LAN, PORT, block, fixed_ip, port

from trueup.languages.terraform.types import instance, networking

ON_LAN = "network_id = openstack_networking_network_v2.lan.id"
APP = "openstack_compute_instance_v2.app"
OLD_PROVIDER = 'terraform {\nrequired_providers {\nopenstack = { version = "~> 3.1.0" }\n}\n}\n'


def six(cidr="fd00:63::/64", mode="dhcpv6-stateful"):
    return block(
        "networking_subnet_v2", "six", ON_LAN, f'cidr = "{cidr}"', "ip_version = 6", f'ipv6_address_mode = "{mode}"'
    )


def server(name, nic, *lines):
    basics = f'name = "{name}"', 'flavor_name = "m1.tiny"', 'image_name = "cirros"'
    return block("compute_instance_v2", name, *basics, f"network {{\n{nic}\n}}", *lines)


def pinned(address):
    return server("app", f'uuid = openstack_networking_network_v2.lan.id\nfixed_ip_v6 = "{address}"')


def output(name, value):
    return f'output "{name}" {{\nvalue = {value}\n}}\n'


@pytest.mark.lab
def test_outputs_follow_a_slaac_subnet_in_the_same_apply(stack, applied):
    text = LAN + port(fixed_ip("10.63.0.9"), "count = 1") + f"locals {{\nips = {PORT}[*].all_fixed_ips\n}}\n"
    text += output("ips", "local.ips[0]")
    for more, count in (("", 1), (six(mode="slaac"), 2), (six("fd00:64::/64", "slaac"), 2), ("", 1)):
        shown = applied(stack.terraform(text + more))["ips"]
        assert shown == [each["ip_address"] for each in stack.get("ports", f"{PORT}[0]")["fixed_ips"]]
        assert len(shown) == count
    assert stack.plan().drift == []


@pytest.mark.lab
def test_an_address_is_taken_with_or_without_brackets_and_shown_as_the_provider_would(stack, applied):
    shown = output("ips", f"[{APP}.access_ip_v6, {APP}.network[0].fixed_ip_v6]")
    first = applied(stack.terraform(OLD_PROVIDER + LAN + six() + pinned("[fd00:63::30]") + shown))
    second = applied(stack.terraform(LAN + six() + pinned("fd00:63:0::30") + shown))
    assert (first["ips"], second["ips"], stack.writes) == (["[fd00:63::30]"] * 2, ["fd00:63::30"] * 2, [])


@pytest.mark.parametrize(
    ("constraint", "locked", "is_old"),
    [
        *((each, "", True) for each in ("1.54.1", "= 3.1", "~> 1.53", "~> 2", "~> 3.1.0", ">= 1.0, < 3.2", "<= 3.1.9")),
        *((each, "", False) for each in ("", ">= 1.49", "~> 3.0", "3.2", "< 4", "<= 3.2.0", "!= 3.1.0")),
        (">= 1.49", "3.1.0", True),
        (">= 1.49", "3.2.0", False),
        (">= 3.3", "3.1.0", False),
    ],
)
def test_the_provider_is_the_locked_one_or_the_newest_that_every_module_allows(tf, constraint, locked, is_old):
    entry = f'source = "terraform-provider-openstack/openstack", version = "{constraint}"'
    files = {"inner/main.tf": f"terraform {{\nrequired_providers {{\nopenstack = {{ {entry} }}\n}}\n}}"}
    if locked:
        files[".terraform.lock.hcl"] = f'provider "registry.terraform.io/x/openstack" {{\n version = "{locked}"\n}}'
    program = tf.program('module "inner" {\nsource = "./inner"\n}', files)
    assert program._configuration.brackets_ipv6 is is_old


@pytest.mark.parametrize("providers", [(OLD_PROVIDER, ""), ("", OLD_PROVIDER)], ids=["newer", "older"])
def test_another_spelling_replaces_no_server_and_an_edit_still_does(stack, providers):
    def configuration(provider, text):
        peer = f'locals {{\ndata = {{ one = base64gzip("join {text}") }}\n}}\n'
        peer += server("peer", 'name = "shared"', "for_each = local.data", "user_data = each.value")
        return stack.terraform(provider + LAN + six() + pinned("fd00:63::30") + peer)

    address = f"${{{APP}.access_ip_v6}}"
    stack.apply(configuration(providers[0], address))
    assert stack.apply(configuration(providers[1], address)).done == []
    assert "delete" in [step.action for step in stack.plan(configuration(providers[1], f"{address}:1")).steps]


def test_a_server_of_the_first_release_keeps_its_brackets_for_all_that_use_them(stack, applied, monkeypatch):
    text = LAN + six() + pinned("fd00:63::30") + output("ip", f"{APP}.access_ip_v6")
    text += f'resource "terraform_data" "join" {{\ntriggers_replace = {APP}.access_ip_v6\n}}\n'
    with monkeypatch.context() as earlier:
        earlier.setattr(instance, "keep_spelling", lambda *_: None)
        stack.apply(stack.terraform(OLD_PROVIDER + text))
    assert stack.plan(stack.terraform(text)).work == []
    text += server("new", 'uuid = openstack_networking_network_v2.lan.id\nfixed_ip_v6 = "fd00:63::31"')
    shown = applied(stack.terraform(text + output("new", "openstack_compute_instance_v2.new.access_ip_v6")))
    assert (shown["ip"], shown["new"]) == ("[fd00:63::30]", "fd00:63::31")


def test_taking_the_brackets_out_of_user_data_is_an_edit(stack):
    def configuration(text):
        peer = server("peer", 'name = "shared"', f'user_data = "join {text}"')
        return stack.terraform(LAN + six() + pinned("fd00:63::30") + peer)

    stack.apply(configuration(f"[${{{APP}.access_ip_v6}}]"))
    assert "delete" in [step.action for step in stack.plan(configuration(f"${{{APP}.access_ip_v6}}")).steps]


THREE = LAN + port(*map(fixed_ip, ["10.63.0.9", "10.63.0.100", "10.63.0.20"])) + output("ips", f"{PORT}.all_fixed_ips")


@pytest.mark.lab
def test_all_fixed_ips_are_in_neutrons_order_from_the_plan_on(stack, applied):
    planned, shown = stack.plan(stack.terraform(THREE)).outputs["ips"].value, applied(stack.terraform(THREE))["ips"]
    assert planned == shown == ["10.63.0.100", "10.63.0.20", "10.63.0.9"]
    assert shown == [each["ip_address"] for each in stack.get("ports", PORT)["fixed_ips"]]


def test_a_port_of_the_first_release_keeps_the_order_of_its_blocks(stack, applied, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(networking, "_is_sorted", lambda context: False)
        stack.apply(stack.terraform(THREE))
    assert applied(stack.terraform(THREE))["ips"] == ["10.63.0.9", "10.63.0.100", "10.63.0.20"]
