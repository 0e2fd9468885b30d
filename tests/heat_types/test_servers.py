"""What a server's properties do, beyond what can be compared with Heat."""

import pytest
from support.api import Api
from support.stack import ref, resource, root_disk, server, summary, volume


def attribute(*path):
    return {"get_attr": list(path)}


def with_outputs(resources, **outputs):
    return {"resources": resources, "outputs": {name: {"value": value} for name, value in outputs.items()}}


def private_network(name, cidr):
    return {
        name: resource("Neutron::Net", name=name),
        f"{name}_subnet": resource("Neutron::Subnet", network=ref(name), cidr=cidr),
    }


def told_of(value, **properties):
    script = {"str_replace": {"template": "#!/bin/sh\necho PEER\n", "params": {"PEER": value}}}
    return server(user_data=script, **properties)


def test_with_no_networks_nova_chooses_one(stack):
    outcome = stack.apply(with_outputs({"app": server(networks=None)}, address=attribute("app", "first_address")))
    [port] = stack.ports("app")
    assert outcome.outputs["address"].value == port["fixed_ips"][0]["ip_address"]


def test_an_image_beside_a_root_volume_is_not_used(stack):
    stack.apply({"app": server(image="ubuntu", disks=[root_disk()])})
    [root] = stack.disks("app")
    assert stack.get("servers", "app")["image"] == ""
    assert stack.get("volumes", root)["volume_image_metadata"]["image_name"] == "cirros"


def test_both_forms_of_mapping_and_an_attachment_mean_the_same(stack):
    disks = {"root": volume(image="cirros"), "data": volume()}
    old = [{"device_name": "vda", "volume_id": ref("root")}, {"device_name": "vdb", "volume_id": ref("data")}]
    new = [{"boot_index": 0, "volume_id": ref("root")}, {"boot_index": -1, "volume_id": ref("data")}]
    stack.apply(disks | {"app": server(image=None, block_device_mapping=old)})
    stack.apply(disks | {"app": server(disks=new)})
    assert stack.writes == []
    attachment = resource("Cinder::VolumeAttachment", instance_uuid=ref("app"), volume_id=ref("data"))
    stack.apply(disks | {"app": server(disks=new[:1]), "attachment": attachment})
    assert stack.writes == []
    assert stack.disks("app").keys() == {stack.ids["root"], stack.ids["data"]}


@pytest.mark.parametrize("form", ["block_device_mapping", "block_device_mapping_v2", "BlockDeviceMappings"])
def test_a_root_is_made_from_a_snapshot(stack, sandbox, form):
    source = stack.stranger_volume(imageRef=stack.call("GET", "/images?name=cirros")[0]["id"])
    snapshot = stack.call("POST", "/snapshots", {"snapshot": {"volume_id": source}})["id"]
    stack.wait("snapshots", snapshot, "available")
    entry = {"device_name": "vda", "snapshot_id": snapshot, "volume_size": 2, "delete_on_termination": True}
    app = server(image=None, **{form: [entry]})
    if form == "BlockDeviceMappings":
        mappings = [{"DeviceName": "vda", "Ebs": {"SnapshotId": snapshot, "VolumeSize": "2"}}]
        app = {
            "type": "AWS::EC2::Instance",
            "properties": {"ImageId": "cirros", "InstanceType": "m1.small", form: mappings},
        }
    stack.apply({"app": app})
    [(root, is_deleted_with_server)] = stack.disks("app").items()
    made = stack.get("volumes", root)
    assert (made["snapshot_id"], made["size"], is_deleted_with_server) == (snapshot, 2, True)
    assert stack.get("servers", "app")["image"] == ""
    stack.destroy()
    stack.remove("snapshots", snapshot)
    stack.remove("volumes", source)


def test_swap_and_ephemeral_disks_reach_nova(stack, sandbox):
    flavor = {"name": "scratch", "vcpus": 1, "ram": 512, "disk": 1, "swap": 128, "OS-FLV-EXT-DATA:ephemeral": 4}
    Api(sandbox.cloud_config("admin"))("compute", "POST", "/flavors", {"flavor": flavor})
    disks = [{"swap_size": 128}, {"ephemeral_size": 2, "ephemeral_format": "xfs"}]
    stack.apply({"app": server(flavor="scratch", disks=disks)})
    [boot] = [each.body["server"] for each in sandbox.requests if (each.method, each.path) == ("POST", "/servers")]
    blank = [each for each in boot["block_device_mapping_v2"] if each["source_type"] == "blank"]
    assert [(each["destination_type"], each["guest_format"], each["volume_size"]) for each in blank] == [
        ("local", "swap", 128),
        ("local", "xfs", 2),
    ]


@pytest.mark.parametrize(
    ("policy", "change", "is_replaced", "action"),
    [
        ({}, {"flavor": "m1.medium"}, False, "resize"),
        ({"flavor_update_policy": "REPLACE"}, {"flavor": "m1.medium"}, True, None),
        ({}, {"image": "ubuntu"}, False, "rebuild"),
        ({"image_update_policy": "REPLACE"}, {"image": "ubuntu"}, True, None),
        ({}, {"user_data": "new"}, True, None),
        ({"user_data_update_policy": "REBUILD"}, {"user_data": "new"}, False, "rebuild"),
        ({"user_data_update_policy": "IGNORE"}, {"user_data": "new"}, False, None),
    ],
)
def test_update_policies_decide_what_a_change_does(stack, policy, change, is_replaced, action):
    stack.apply({"app": server(user_data="old", **policy)})
    before = stack.ids["app"]
    stack.apply({"app": server(**{"user_data": "old"} | policy | change)}, lose=["app"])
    assert (stack.ids["app"] != before) == is_replaced
    assert stack.actions("app")[1:2] == ([action] if action else [])


@pytest.mark.parametrize("path", [["first_address"], ["networks", "shared", 0], ["addresses", "shared", 0, "addr"]])
def test_replacing_a_server_leaves_alone_those_that_were_told_its_address(stack, path):
    client = told_of(attribute("database", *path))
    stack.apply({"database": server(), "client": client})
    before = stack.ids
    stack.apply({"database": server(user_data="new"), "client": client}, lose=["database"])
    assert stack.ids["database"] != before["database"]
    assert stack.ids["client"] == before["client"]


@pytest.mark.parametrize("path", [["first_address"], ["networks", "shared", 0]])
def test_a_new_nic_leaves_alone_those_that_were_told_another_address(stack, path):
    client = told_of(attribute("database", *path))
    stack.apply({"database": server(), "client": client})
    networks = [{"network": "shared"}, {"network": ref("backup")}]
    after = private_network("backup", "10.0.0.0/24") | {"database": server(networks=networks), "client": client}
    assert [step for step in summary(stack.plan(after).work) if step[2].startswith("client")] == []


def test_a_floating_ip_that_is_bound_later_shows_in_the_outputs(stack):
    resources = private_network("inside", "10.0.0.0/24") | {
        "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "interface": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("inside_subnet")),
        "app": server(networks=[{"network": ref("inside")}]),
        "address": resource("Neutron::FloatingIP", floating_network="public"),
    }
    outputs = {"listed": attribute("app", "networks", "inside"), "address": attribute("address", "floating_ip_address")}
    assert len(stack.apply(with_outputs(resources, **outputs)).outputs["listed"].value) == 1
    resources["app"] = server(networks=[{"network": ref("inside"), "floating_ip": ref("address")}])
    shown = stack.apply(with_outputs(resources, **outputs)).outputs
    assert shown["listed"].value[1:] == [shown["address"].value]


def test_a_subnet_of_the_cloud_tells_its_network(stack):
    shared = stack.call("GET", "/networks?name=shared")[0]
    stack.apply({"app": server(networks=[{"subnet": shared["subnets"][0]}])})
    assert [port["network_id"] for port in stack.ports("app")] == [shared["id"]]


def test_a_list_that_only_apply_can_tell_waits_for_a_later_round(stack):
    resources = {
        "secret": resource("Heat::RandomString"),
        "choice": resource(
            "Heat::Value", value={"yaql": {"expression": "[{network => $.data[0]}]", "data": ["shared", ref("secret")]}}
        ),
        "app": server(networks=attribute("choice", "value")),
    }
    assert "app" in stack.plan(resources).deferred
    stack.apply(resources)
    assert len(stack.ports("app")) == 1


def test_a_generated_key_is_shown_only_when_it_is_to_be_saved(stack):
    from cryptography.hazmat.primitives import serialization

    def key(**more):
        pair = resource("Nova::KeyPair", name=stack.name, **more)
        return with_outputs(
            {"key": pair}, private=attribute("key", "private_key"), public=attribute("key", "public_key")
        )

    assert stack.apply(key()).outputs["private"].value == ""
    outputs = stack.apply(key(save_private_key=True)).outputs
    private = serialization.load_pem_private_key(outputs["private"].value.encode(), None)
    public = private.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    assert public.decode() == outputs["public"].value == stack.get("os-keypairs", "key")["public_key"]
