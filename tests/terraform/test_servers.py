"""Instances on a cloud: their disks and NICs change in place."""

from support.stack import summary

SERVER = "openstack_compute_instance_v2.db"
OLD_STYLE = """
variable "image" { default = "cirros" }

resource "openstack_networking_secgroup_v2" "sql" { name = "db-sql" }
resource "openstack_networking_network_v2" "back" { name = "db-back" }

resource "openstack_networking_subnet_v2" "back" {
  network_id = "${openstack_networking_network_v2.back.id}"
  cidr       = "198.51.100.0/24"
}

resource "openstack_blockstorage_volume_v1" "root" {
  size     = 1
  image_id = "${var.image}"
}

resource "openstack_blockstorage_volume_v1" "data" {
  region = ""
  count  = 2
  size   = 1
}

resource "openstack_compute_instance_v2" "db" {
  name            = "db"
  flavor_name     = "m1.small"
  security_groups = ["${openstack_networking_secgroup_v2.sql.name}"]

  block_device {
    uuid                  = "${openstack_blockstorage_volume_v1.root.id}"
    source_type           = "volume"
    destination_type      = "volume"
    boot_index            = 0
    volume_size           = "${openstack_blockstorage_volume_v1.root.size}"
    delete_on_termination = true
  }

  DISKS

  network {
    name = "${openstack_networking_network_v2.back.name}"
  }
}
"""
VOLUME = 'volume { volume_id = "${openstack_blockstorage_volume_v1.data.0.id}" }\n'
DEVICE = """block_device {
  uuid             = "${openstack_blockstorage_volume_v1.data.1.id}"
  source_type      = "volume"
  destination_type = "volume"
  boot_index       = -1
}
"""
BLANK = """block_device {
  source_type           = "blank"
  destination_type      = "volume"
  volume_size           = 1
  boot_index            = -1
  delete_on_termination = true
}
"""
ATTACH = """
resource "openstack_compute_volume_attach_v2" "data" {
  instance_id = "${openstack_compute_instance_v2.db.id}"
  volume_id   = "${openstack_blockstorage_volume_v1.data.1.id}"
}
"""


def test_disks_come_and_go_and_the_root_stays_attached(tf, stack):
    def apply(disks, more="", **options):
        return stack.apply(tf(OLD_STYLE.replace("DISKS", disks) + more), **options)

    stack.apply(tf(OLD_STYLE.replace("DISKS", VOLUME).replace("\n  ", "\n\u00a0\u00a0")))
    ids = stack.ids
    root, first, second = (ids[f"openstack_blockstorage_volume_v1.{name}"] for name in ("root", "data[0]", "data[1]"))
    held = stack.get("volumes", root)["attachments"]
    assert stack.disks(SERVER) == {root: True, first: False}
    assert stack.ports(SERVER)[0]["security_groups"] == [ids["openstack_networking_secgroup_v2.sql"]]

    apply(BLANK + DEVICE + VOLUME)
    blank = stack.ids[f"{SERVER}/volume1"]
    assert stack.disks(SERVER) == {root: True, first: False, second: False, blank: True}

    assert "would lose" in stack.refused(tf(OLD_STYLE.replace("DISKS", DEVICE)))
    apply(DEVICE, lose=[f"{SERVER}/volume1"])
    assert stack.disks(SERVER) == {root: True, second: False}
    assert (stack.get("volumes", blank), stack.get("volumes", first)["status"]) == (None, "available")

    apply("", ATTACH)
    assert stack.writes == []
    assert (stack.ids[SERVER], stack.get("volumes", root)["attachments"]) == (ids[SERVER], held)
    assert set(stack.actions(SERVER)) == {"create", "attach_volume", "detach_volume"}


FLEET = """
variable "nodes" {}
variable "flavor" { default = "m1.small" }
data "openstack_images_image_v2" "base" { name = "cirros" }
data "openstack_networking_network_v2" "shared" { name = "shared" }

resource "openstack_networking_port_v2" "port" {
  count      = var.nodes
  network_id = data.openstack_networking_network_v2.shared.id
}

resource "openstack_compute_instance_v2" "node" {
  count       = var.nodes
  name        = "node-${count.index}"
  flavor_name = var.flavor
  user_data   = count.index == 0 ? "seed" : "join ${openstack_networking_port_v2.port[0].all_fixed_ips[0]}"
  network { port = openstack_networking_port_v2.port[count.index].id }
  block_device {
    uuid                  = data.openstack_images_image_v2.base.id
    source_type           = "image"
    destination_type      = "volume"
    volume_size           = 1
    delete_on_termination = true
  }
}

resource "terraform_data" "inventory" { triggers_replace = openstack_compute_instance_v2.node[0].access_ip_v4 }
output "addresses" { value = openstack_compute_instance_v2.node[*].access_ip_v4 }
"""


def test_a_fleet_grows_and_shrinks_and_its_addresses_stay_known(tf, stack, applied):
    applied(tf(FLEET), {"nodes": "1"})
    before = stack.ids
    addresses = applied(None, {"nodes": "2"})["addresses"]
    nodes = [f"openstack_compute_instance_v2.node[{index}]" for index in (0, 1)]
    assert before.items() < stack.ids.items()
    assert addresses == [stack.ports(node)[0]["fixed_ips"][0]["ip_address"] for node in nodes]

    assert summary(stack.plan(None, {"flavor": "m1.medium"}).work) == [("update", "server", node) for node in nodes]
    assert stack.plan(replace=[nodes[0]]).outputs["addresses"].value == addresses

    applied(None, {"nodes": "1"}, lose=[nodes[1]])
    assert stack.ids == before


INLINE = """
variable "power" { default = "active" }
variable "image" { default = "cirros" }
variable "second" { default = false }
data "openstack_images_image_v2" "base" { name = var.image }
resource "openstack_networking_network_v2" "n" { count = 2 }
resource "openstack_networking_subnet_v2" "s" {
  count      = 2
  network_id = openstack_networking_network_v2.n[count.index].id
  cidr       = "10.7.${count.index}.0/24"
}
resource "openstack_networking_router_v2" "r" { external_gateway = "public" }
resource "openstack_networking_router_interface_v2" "i" {
  router_id = openstack_networking_router_v2.r.id
  subnet_id = openstack_networking_subnet_v2.s[0].id
}
resource "openstack_compute_floatingip_v2" "ip" { pool = "public" }

resource "openstack_compute_instance_v2" "db" {
  name        = "db"
  flavor_name = "m1.small"
  power_state = var.power
  floating_ip = openstack_compute_floatingip_v2.ip.address
  block_device {
    uuid             = data.openstack_images_image_v2.base.id
    source_type      = "image"
    destination_type = "local"
    boot_index       = 0
  }
  block_device {
    source_type  = "blank"
    guest_format = "swap"
    volume_size  = 1
    boot_index   = -1
  }
  dynamic "network" {
    for_each = slice(openstack_networking_network_v2.n[*].id, 0, var.second ? 2 : 1)
    content { uuid = network.value }
  }
  lifecycle { ignore_changes = [block_device[0].uuid] }
}
output "address" { value = openstack_compute_instance_v2.db.access_ip_v4 }
"""


def test_a_local_root_an_inline_floating_ip_a_second_nic_and_power(tf, stack, applied):
    address = applied(tf(INLINE))["address"]
    before, (port,) = stack.get("servers", SERVER), stack.ports(SERVER)
    floating = stack.get("floatingips", "openstack_compute_floatingip_v2.ip")
    assert (floating["floating_ip_address"], floating["port_id"]) == (address, port["id"])
    assert stack.disks(SERVER) == {}

    applied(None, {"power": "shutoff", "image": "ubuntu", "second": "true"})
    after = stack.get("servers", SERVER)
    assert (after["id"], after["image"], after["status"]) == (before["id"], before["image"], "SHUTOFF")
    assert len(stack.ports(SERVER)) == 2


def test_an_instance_with_no_network_gets_the_one_that_nova_picks(tf, stack, applied):
    main = 'resource "openstack_compute_instance_v2" "db" {\nname = "db"\n'
    main += 'flavor_name = "m1.small"\nimage_name = "cirros"\n}'
    address = applied(tf(f'{main}\noutput "address" {{ value = {SERVER}.access_ip_v4 }}'))["address"]
    assert [port["fixed_ips"][0]["ip_address"] for port in stack.ports(SERVER)] == [address]
