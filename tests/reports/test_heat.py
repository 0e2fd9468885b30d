"""Faults that users of Heat have reported in public.

A report with no address is known by the commit that closed it, in https://opendev.org/openstack/heat.
"""

import pytest
from support.crashes import killed_on
from support.routed import HEAT_ROUTED
from support.stack import ref, resource, root_disk, server, volume


def lan(**properties):
    subnet = resource("Neutron::Subnet", network=ref("lan"), cidr="10.63.0.0/24", **properties)
    return {"lan": resource("Neutron::Net"), "subnet": subnet}


def test_a_null_gateway_means_none(stack):
    """A subnet could not be made without a gateway: a null `gateway_ip` reached Neutron as an empty string.

    https://bugs.launchpad.net/heat/+bug/1226666
    """
    for stated, held in [(None, None), ("10.63.0.254", "10.63.0.254"), ("", None)]:
        stack.apply(lan(gateway_ip=stated, allocation_pools=[{"start": "10.63.0.10", "end": "10.63.0.99"}]))
        assert stack.get("subnets", "subnet")["gateway_ip"] == held


def test_a_function_may_give_a_list_of_maps_with_names_in_it(stack):
    """Names and old spellings inside a property were not translated where a function gave that property.

    https://bugs.launchpad.net/heat/+bug/1620859
    """
    addresses = resource("Heat::Value", value=[{"subnet_id": ref("subnet"), "ip_address": "10.63.0.9"}])
    port = resource("Neutron::Port", network=ref("lan"), fixed_ips={"get_attr": ["addresses", "value"]})
    nics = resource("Heat::Value", value=[{"network": "shared"}, {"port": ref("port")}])
    vm = server(networks={"get_attr": ["nics", "value"]})
    stack.apply(lan() | {"addresses": addresses, "port": port, "nics": nics, "vm": vm})
    held = [each["fixed_ips"][0]["ip_address"] for each in stack.ports("vm")]
    assert (len(held), "10.63.0.9" in held) == (2, True)


def test_a_stack_is_destroyed_after_part_of_it_was_deleted(stack):
    """A look-up that failed while Heat worked out a floating IP's dependencies left a stack that could not be deleted.

    https://bugs.launchpad.net/heat/+bug/1554625
    """
    port = resource("Neutron::Port", network=ref("lan"))
    address = resource("Neutron::FloatingIP", floating_network="public", port_id=ref("port"))
    stack.apply(HEAT_ROUTED | {"port": port, "address": address})
    ids = stack.ids
    stack.remove("ports", "port")
    stack.call("PUT", f"/routers/{ids['edge']}/remove_router_interface", {"subnet_id": ids["subnet"]})
    stack.remove("networks", "lan")
    stack.destroy()
    assert (stack.get("floatingips", ids["address"]), stack.get("routers", ids["edge"])) == (None, None)


def test_a_disk_may_be_on_the_sata_bus(stack):
    """Heat refused `disk_bus: sata`, which Nova accepts.

    https://storyboard.openstack.org/#!/story/2011600
    """
    stack.apply({"vm": server(disks=[root_disk(disk_bus="sata")])})
    assert stack.get("servers", "vm")["status"] == "ACTIVE"


def test_an_image_takes_any_property(stack, image_url):
    """A template could give an image only the few properties that Heat knew.

    https://storyboard.openstack.org/#!/story/2008951
    """
    usual = {"location": image_url, "disk_format": "qcow2", "container_format": "bare"}
    for extra in ({"hw_disk_bus": "scsi", "build": "7"}, {"hw_disk_bus": "sata"}):
        stack.apply({"image": resource("Glance::WebImage", **usual, extra_properties=extra)})
        assert {
            key: value for key, value in stack.get("images", "image").items() if key in ("hw_disk_bus", "build")
        } == extra


def test_too_much_user_data_leaves_a_stack_that_can_be_destroyed(stack):
    """Nova's refusal quoted all the user data, which overflowed Heat's database and left the stack locked.

    https://storyboard.openstack.org/#!/story/2011188
    """
    stack.apply(lan())
    message = stack.refused(lan() | {"vm": server(user_data="x" * 70_000)})
    assert "70000 bytes" in message and len(message) < 500
    stack.destroy()
    assert not stack.exists


def disk(read_only, is_attached=True):
    attachment = resource("Cinder::VolumeAttachment", instance_uuid=ref("vm"), volume_id=ref("data"))
    return {"vm": server(), "data": volume(read_only=read_only)} | ({"attachment": attachment} if is_attached else {})


def test_an_attached_volume_is_detached_to_change_its_access_mode(stack):
    """Changing `read_only` failed on an attached volume, since Cinder allows it only on a detached one.

    Launchpad bug 1490120, commit 3b37f1021.
    """
    stack.apply(disk(False))
    data, vm = stack.ids["data"], stack.ids["vm"]
    assert "interrupt vm" in stack.refused(disk(True), no_interrupt=True)
    for read_only, is_attached in [(True, True), (False, False)]:
        stack.apply(disk(read_only, is_attached))
        assert stack.get("volumes", data)["metadata"]["readonly"] == str(read_only)
        assert (data in stack.disks(vm)) == is_attached


@pytest.mark.parametrize("read_only", [True, False], ids=["resumed", "taken back"])
def test_a_volume_that_was_detached_for_its_access_mode_comes_back_after_a_crash(sandbox, stack, read_only):
    stack.apply(disk(False))
    with killed_on("POST", "/volumes/.*/action"):
        stack.attempt(disk(True))
    stack.apply(disk(read_only))
    assert stack.get("volumes", "data")["metadata"]["readonly"] == str(read_only)
    assert stack.ids["data"] in stack.disks("vm")


def test_the_access_mode_of_a_volume_that_a_shelved_server_holds_is_refused_in_the_plan(sandbox, stack):
    stack.apply(disk(False, is_attached=False))
    stack.attach("vm", "data")
    stack.act("vm", "shelve", ends="SHELVED_OFFLOADED")
    assert "which is shelved" in stack.refused(disk(True, is_attached=False))
    stack.act("vm", "unshelve", ends="ACTIVE")
    stack.detach("vm", "data")


def test_a_root_or_someone_elses_attachment_is_not_detached_for_the_access_mode(stack):
    """The change of the test above stops in the plan where the stack may not detach the volume."""

    def template(root=False, data=False):
        vm = server(disks=[{"boot_index": 0, "volume_id": ref("root")}])
        return {"vm": vm, "root": volume(image="cirros", read_only=root), "data": volume(read_only=data)}

    stack.apply(template())
    stack.attach("vm", "data")
    assert "root volume cannot be detached" in stack.refused(template(root=True))
    assert "only a detached volume" in stack.refused(template(data=True))
    stack.detach("vm", "data")


def test_a_rebuild_gives_the_guest_its_files_and_password_again(stack, request):
    """A server that was rebuilt with a new image lost its `personality` files.

    Launchpad bug 1650470, commit 2f317af1b.
    """
    for image in ("cirros", "ubuntu"):
        stack.apply({"vm": server(image=image, personality={"/etc/motd": "hi"}, admin_pass="opensesame")}, lose=["vm"])
    assert stack.actions("vm") == ["create", "rebuild"]
    if not request.config.getoption("--cloud"):  # Nova shows neither, so only the sandbox's log can tell.
        bodies = [each.body for each in request.getfixturevalue("sandbox").requests if each.path.endswith("/action")]
        [sent] = [body["rebuild"] for body in bodies]
        assert (sent["personality"], sent["adminPass"]) == ([{"path": "/etc/motd", "contents": "aGk="}], "opensesame")


def test_a_rebuild_for_new_user_data_ends_with_the_files_even_after_a_crash(sandbox, stack):
    def template(text):
        return {"vm": server(personality={"/etc/motd": "hi"}, user_data=text, user_data_update_policy="REBUILD")}

    stack.apply(template("one"))
    with killed_on("POST", "/action", "user_data"):
        stack.attempt(template("two"), lose=["vm"])
    stack.apply(template("two"), lose=["vm"])
    *_, with_data, with_files = [each.body["rebuild"] for each in sandbox.requests if each.path.endswith("/action")]
    assert (with_data["user_data"], with_files["personality"][0]["path"]) == ("dHdv", "/etc/motd")


def test_a_nic_that_is_added_gets_the_servers_security_groups(stack):
    """A network that an update added to a server got the default group, not the server's.

    Launchpad bug 1703279, commit 99b6187f3.
    """
    for networks in (["shared"], ["shared", ref("lan")]):
        vm = server(security_groups=[ref("group")], networks=[{"network": each} for each in networks])
        stack.apply(lan() | {"group": resource("Neutron::SecurityGroup"), "vm": vm})
    assert [each["security_groups"] for each in stack.ports("vm")] == [[stack.ids["group"]]] * 2
