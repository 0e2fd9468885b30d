"""Faults with instances that users of terraform-provider-openstack have reported in public."""

from support.api import until
from support.routed import FLOATING_IP, LAN, PORT, ROUTED, block, fixed_ip, floating_ip, port

VM = "openstack_compute_instance_v2.vm"
SHELVED = "shelved_offloaded"
SHARED = 'network { name = "shared" }'
ON_PORT = f"network {{ port = {PORT}.id }}"
ON_LAN = "network { uuid = openstack_networking_subnet_v2.lan.network_id }"


def instance(*lines):
    return block(
        "compute_instance_v2", "vm", 'name = "vm"', 'image_name = "cirros"', 'flavor_name = "m1.small"', *lines
    )


def test_metadata_changes_in_the_apply_that_shelves_or_unshelves(stack):
    """The provider shelved the server first, and Nova then refused the new metadata.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/1749
    """
    for number, state in enumerate(["active", SHELVED, "active"]):
        stack.apply(stack.terraform(instance(SHARED, f'power_state = "{state}"', f"metadata = {{ n = {number} }}")))
        server = stack.get("servers", VM)
        assert (server["status"].lower(), server["metadata"]) == (state, {"n": str(number)})


def test_a_volume_grows_before_its_server_is_shelved(stack):
    """Cinder extends no volume of a shelved server, so this change has the same need as new metadata."""
    volume = "openstack_blockstorage_volume_v3.data"
    attachment = block("compute_volume_attach_v2", "data", f"instance_id = {VM}.id", f"volume_id = {volume}.id")
    for size, state in [(1, "active"), (2, SHELVED)]:
        data = block("blockstorage_volume_v3", "data", f"size = {size}")
        stack.apply(stack.terraform(instance(SHARED, f'power_state = "{state}"') + data + attachment))
    assert (stack.get("volumes", volume)["size"], stack.get("servers", VM)["status"]) == (2, SHELVED.upper())


def test_a_new_nic_depends_on_the_power_state_that_the_plan_leaves(stack):
    """Nova plugs no port into a shelved server, which is the same need again."""

    def configuration(state, *nics):
        return stack.terraform(instance(*nics, f'power_state = "{state}"'))

    stack.apply(configuration("active", SHARED))
    assert "Shelve it in a later apply" in stack.refused(configuration(SHELVED, SHARED, SHARED))
    stack.apply(configuration(SHELVED, SHARED))
    stack.apply(configuration("active", SHARED, SHARED))
    assert len(stack.ports(VM)) == 2


def test_a_new_mac_address_keeps_the_server_and_its_addresses(stack):
    """Changing a port's MAC address destroyed the instance that was plugged into it.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/1942
    """

    def configuration(mac):
        nic = port(fixed_ip("10.63.0.20"), f'mac_address = "{mac}"')
        return stack.terraform(ROUTED + nic + floating_ip(f"port_id = {PORT}.id") + instance(ON_PORT))

    stack.apply(configuration("fa:16:3e:00:00:01"))
    before = stack.ids
    stack.apply(configuration("FA:16:3E:00:00:02"))
    [nic] = stack.ports(before[VM])
    assert (nic["mac_address"], nic["fixed_ips"][0]["ip_address"]) == ("fa:16:3e:00:00:02", "10.63.0.20")
    assert stack.get("floatingips", before[FLOATING_IP])["port_id"] == nic["id"]


def test_a_nic_that_was_unplugged_by_hand_is_plugged_in_again(stack):
    """After someone detached one of an instance's NICs, the next apply replaced the instance and lost its disk.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/137
    """
    stack.apply(stack.terraform(LAN + instance(SHARED, ON_LAN)))
    server, nics = stack.ids[VM], sorted(each["id"] for each in stack.ports(VM))
    stack.call("DELETE", f"/servers/{server}/os-interface/{nics[0]}")
    until(lambda: len(stack.ports(server)) == 1)
    stack.apply()
    assert sorted(each["id"] for each in stack.ports(server)) == nics


def test_one_security_group_takes_the_place_of_another(stack):
    """The old group was deleted while the instance still had it, so the apply failed.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/383
    """

    def configuration(key, name):
        group = block("compute_secgroup_v2", key, f'name = "{name}"', 'description = "d"')
        return stack.terraform(group + instance(SHARED, f'security_groups = ["{name}"]'))

    stack.apply(configuration("ping", "ping"))
    server = stack.ids[VM]
    for key, name in [("http", "http"), ("web", "http")]:
        stack.apply(configuration(key, name))
        assert stack.ports(server)[0]["security_groups"] == [stack.ids[f"openstack_compute_secgroup_v2.{key}"]]


def test_a_port_from_outside_passes_to_the_servers_successor(stack):
    """Replacing an instance whose port was given by id failed, since the port was still in use.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/858
    """
    [network] = stack.call("GET", "/networks?name=shared")
    id = stack.call("POST", "/ports", {"port": {"network_id": network["id"]}})["id"]
    for text in ("one", "two"):
        stack.apply(stack.terraform(instance(f'network {{ port = "{id}" }}', f'user_data = "{text}"')), lose=[VM])
        assert stack.get("ports", id)["device_id"] == stack.ids[VM]
    stack.destroy()
    stack.remove("ports", id)


def test_two_nics_on_one_network_settle(stack):
    """An instance with two blocks for the same network was rebuilt by every apply.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/pull/1073
    """
    stack.apply(stack.terraform(instance(SHARED, SHARED)))
    before = {each["id"] for each in stack.ports(VM)}
    stack.apply(stack.terraform(instance(SHARED)))
    assert {each["id"] for each in stack.ports(VM)} < before
