variable "name" {}

resource "openstack_networking_network_v2" "net" {}
resource "openstack_networking_port_v2" "parent" { network_id = openstack_networking_network_v2.net.id }
resource "openstack_networking_port_v2" "tagged" { network_id = openstack_networking_network_v2.net.id }
resource "openstack_networking_trunk_v2" "trunk" {
  name    = var.name
  port_id = openstack_networking_port_v2.parent.id
  tags    = ["a"]
  sub_port {
    port_id           = openstack_networking_port_v2.tagged.id
    segmentation_type = "vlan"
    segmentation_id   = 7
  }
}
data "openstack_networking_trunk_v2" "trunk" {
  trunk_id = openstack_networking_trunk_v2.trunk.id
  lifecycle {
    postcondition {
      condition     = self.sub_port == tolist(openstack_networking_trunk_v2.trunk.sub_port) && self.name == var.name
      error_message = "The data source shows another trunk."
    }
  }
}
