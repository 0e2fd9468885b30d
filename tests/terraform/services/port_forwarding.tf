variable "name" {}

data "openstack_networking_network_v2" "public" { name = "public" }
resource "openstack_networking_network_v2" "net" {}
resource "openstack_networking_subnet_v2" "subnet" {
  network_id = openstack_networking_network_v2.net.id
  cidr       = "10.9.0.0/24"
}
resource "openstack_networking_router_v2" "router" {
  external_network_id = data.openstack_networking_network_v2.public.id
}
resource "openstack_networking_router_interface_v2" "uplink" {
  router_id = openstack_networking_router_v2.router.id
  subnet_id = openstack_networking_subnet_v2.subnet.id
}
resource "openstack_networking_port_v2" "port" { network_id = openstack_networking_network_v2.net.id }
resource "openstack_networking_floatingip_v2" "ip" { pool = "public" }
resource "openstack_networking_portforwarding_v2" "ssh" {
  floatingip_id       = openstack_networking_floatingip_v2.ip.id
  protocol            = "tcp"
  external_port       = 2222
  internal_port_id    = openstack_networking_port_v2.port.id
  internal_ip_address = openstack_networking_port_v2.port.all_fixed_ips[0]
  internal_port       = 22
  description         = var.name
}
