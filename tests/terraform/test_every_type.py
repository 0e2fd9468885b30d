"""One configuration with every type: what the cloud then holds, and what each attribute says."""

import re
from pathlib import Path

import pytest
from support.api import Api
from support.people import people_around
from support.stage import Stage

from trueup.languages.terraform import describe_types

TEXT = Path(__file__).with_name("every_type.tf").read_text()
FOR_OPERATORS = Path(__file__).with_name("operator_types.tf").read_text()
BY_SERVICE = {path.stem: path.read_text() for path in sorted(Path(__file__).parent.glob("services/*.tf"))}
"""The types of each optional service. An operator applies a file whose name ends in `_as_an_operator`."""


def blocks_in(text):
    found = re.findall(r'^(\w+) "(\w+)" "(\w+)"', text, re.M)
    return [("data." * (mode == "data") + type, name) for mode, type, name in found]


BLOCKS = blocks_in(TEXT)


@pytest.fixture
def cloud_config(request, cloud_config):
    if "an_operator" not in request.node.name:
        yield cloud_config
        return
    with people_around(request, Api(cloud_config)) as people:
        yield people.admin.config


@pytest.fixture
def staged(api, stack):
    stage = Stage(api)
    snapshot = stage.make("snapshots", name=stack.name, volume_id=stage.volume())
    stage.wait(f"/snapshots/{snapshot['id']}", "available")
    stage.make("subnetpools", name=stack.name, prefixes=["10.77.0.0/16"])
    yield snapshot
    stage.clear()
    stage.wait_gone(f"/volumes/{snapshot['volume_id']}")


def test_the_configuration_has_every_type():
    texts = (TEXT, FOR_OPERATORS, *BY_SERVICE.values())
    assert {type for text in texts for type, _ in blocks_in(text)} == describe_types().keys()


@pytest.mark.parametrize("service", BY_SERVICE)
def test_the_types_of_a_service_apply_settle_and_read_back(tf, stack, applied, service):
    blocks = [f"{type}.{name}" for type, name in blocks_in(BY_SERVICE[service])]
    output = f'output "all" {{\nvalue = [{", ".join(blocks)}]\nsensitive = true\n}}'
    said = dict(zip(blocks, applied(tf(BY_SERVICE[service] + output), {"name": stack.name})["all"], strict=True))
    assert [block for block, each in said.items() if each != [] and not each["id"]] == []


def test_every_type_applies_settles_and_reads_back(tf, stack, staged, applied, image_url):
    everything = "".join(f'"{type.replace("openstack_", "")}.{name}" = {type}.{name}\n' for type, name in BLOCKS)
    folder = tf(TEXT + f'output "all" {{\nvalue = {{\n{everything}}}\n}}')
    applied(folder, {"name": stack.name, "image_url": image_url})
    said, ids = applied()["all"], {key.replace("openstack_", ""): id for key, id in stack.ids.items()}

    server, instance = stack.get("servers", ids["compute_instance_v2.server"]), said["compute_instance_v2.server"]
    ports = {port["fixed_ips"][0]["ip_address"]: port for port in stack.ports(server["id"])}
    first = ports["10.9.0.7"]
    assert ports.keys() == {"10.9.0.7", "10.9.0.8"}
    assert first["security_groups"] == [ids["compute_secgroup_v2.old"]]
    assert instance["network"] == [
        {
            "uuid": ids["networking_network_v2.net"],
            "name": stack.name,
            "port": first["id"],
            "mac": first["mac_address"],
            "fixed_ip_v4": "10.9.0.7",
            "fixed_ip_v6": "",
            "floating_ip": "",
            "access_network": False,
        }
    ]
    for each in (instance, said["data.compute_instance_v2.server"]):
        facts = [
            each[name] for name in ("access_ip_v4", "flavor_name", "image_name", "key_pair", "power_state", "tags")
        ]
        assert facts == ["10.9.0.7", "m1.small", "cirros", stack.name, "active", ["web"]]
    assert (server["key_name"], server["metadata"]) == (stack.name, {"role": "web"})
    assert said["compute_servergroup_v2.group"]["members"] == [server["id"]]
    assert said["data.networking_port_v2.first"]["id"] == first["id"]
    assert said["data.networking_port_ids_v2.all"]["ids"] == sorted(port["id"] for port in ports.values())

    volume = stack.get("volumes", ids["blockstorage_volume_v3.three"])
    attachment = said["compute_volume_attach_v2.disk"]
    assert attachment["id"] == f"{server['id']}/{volume['id']}"
    assert attachment["device"] == volume["attachments"][0]["device"]
    assert said["data.blockstorage_volume_v3.three"]["attachment"][0]["instance_id"] == server["id"]
    assert said["data.blockstorage_snapshot_v3.staged"]["id"] == staged["id"]

    bound_to = {each["floating_ip_address"]: each["port_id"] for each in stack.call("GET", "/floatingips")}
    floating = ("networking_floatingip_v2.bound", "networking_floatingip_v2.free", "compute_floatingip_v2.old")
    declared = [ids[f"networking_port_v2.port[{index}]"] for index in (0, 1)]
    assert [bound_to[said[name]["address"]] for name in floating] == [*declared, first["id"]]
    assert said["compute_floatingip_v2.old"]["instance_id"] == server["id"]
    assert [stack.get("ports", id)["security_groups"] for id in declared] == [
        [],
        [ids["networking_secgroup_v2.closed"]],
    ]
    assert [each["all_fixed_ips"] for each in said["networking_port_v2.port"]] == [["10.9.0.5"], ["10.9.0.6"]]

    def rules(name):
        keys = ("direction", "protocol", "port_range_min", "port_range_max", "remote_group_id")
        found = stack.get("security-groups", ids[name])["security_group_rules"]
        return {tuple(rule[key] for key in keys) for rule in found}

    assert rules("networking_secgroup_v2.closed") == {("ingress", "tcp", 22, 22, None)}
    assert rules("compute_secgroup_v2.old") == {
        ("egress", None, None, None, None),
        ("ingress", "icmp", None, None, None),
        ("ingress", "tcp", 80, 81, ids["compute_secgroup_v2.old"]),
    }

    router = stack.get("routers", ids["networking_router_v2.router"])
    assert router["routes"] == [{"destination": "10.8.0.0/24", "nexthop": "10.9.0.5"}]
    for each in (said["networking_router_v2.router"], said["data.networking_router_v2.router"]):
        assert each["external_fixed_ip"] == router["external_gateway_info"]["external_fixed_ips"]
        assert each["external_network_id"] == said["data.networking_network_v2.public"]["id"]
    for each in (said["networking_subnet_v2.subnet"], said["data.networking_subnet_v2.subnet"]):
        assert (each["gateway_ip"], each["ip_version"], each["description"]) == ("10.9.0.1", 4, "")
        assert each["allocation_pools"] == [{"start": "10.9.0.10", "end": "10.9.0.99"}]
    assert said["networking_network_v2.net"]["all_tags"] == ["a", "b"]

    image = stack.get("images", ids["images_image_v2.image"])
    assert (image["status"], image["visibility"], image["os_distro"]) == ("active", "private", "cirros")
    assert said["images_image_v2.image"]["size_bytes"] == image["size"]
    assert said["data.compute_flavor_v2.small"]["ram"] == server["flavor"]["ram"]
    assert said["data.compute_keypair_v2.key"]["public_key"].strip() == (folder / "key.pub").read_text().strip()
    assert said["terraform_data.data"]["output"] == 2030
    assert re.fullmatch(rf"{stack.name}-[a-z]+-[a-z]+", said["random_pet.pet"]["id"])


def test_a_lookup_that_finds_none_or_several_says_so(tf, stack):
    main = 'data "openstack_images_image_v2" "none" { name = "no such" }\ndata "openstack_compute_flavor_v2" "any" {}'
    message = stack.refused(tf(main))
    assert "no image matches data.openstack_images_image_v2.none" in message
    assert re.search(r"flavors match data.openstack_compute_flavor_v2.any: .*m1.small", message)


def test_the_types_for_an_operator_apply_settle_and_read_back(tf, stack, applied):
    everything = ", ".join(f"{type}.{name}" for type, name in blocks_in(FOR_OPERATORS))
    folder = tf(FOR_OPERATORS + f'output "all" {{ value = [{everything}] }}')
    applied(folder, {"name": stack.name})
    policy, rule, share, found_policy, found_rule = applied()["all"]
    live = stack.get("qos/policies", policy["id"])
    for each in (policy, found_policy):
        facts = [each[name] for name in ("id", "description", "shared", "is_default", "all_tags", "project_id")]
        assert facts == [live["id"], "said", False, False, ["a"], stack.api.project_id]
    for each in (rule, found_rule):
        facts = [each[name] for name in ("id", "qos_policy_id", "max_kbps", "max_burst_kbps", "direction")]
        assert facts == [f"{live['id']}/{live['rules'][0]['id']}", live["id"], 3000, 0, "egress"]
    shown = stack.get("rbac-policies", share["id"])
    assert all(share[name] == shown[name] for name in ("object_id", "object_type", "target_tenant", "project_id"))


def test_a_lookup_that_finds_none_says_what_it_sought_and_what_is_near(tf, stack):
    main = """
        data "openstack_images_image_v2" "a" { name = "ciros" }
        data "openstack_networking_network_v2" "b" { name = sensitive("hidden-net") }
        data "openstack_compute_flavor_v2" "c" {
          name  = "m1.small"
          vcpus = 99
        }
    """
    message = stack.refused(tf(main))
    assert 'asks for name = "ciros"' in message and "The nearest names are 'cirros'" in message
    assert "asks for name = (secret)" in message and "hidden-net" not in message
    assert 'name = "m1.small", vcpus = 99' in message and "does not fit the other arguments" in message
