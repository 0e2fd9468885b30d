variable "name" {}

resource "openstack_networking_network_v2" "net" {}

resource "openstack_networking_subnet_v2" "subnet" {
  network_id = openstack_networking_network_v2.net.id
  cidr       = "10.1.0.0/24"
}

resource "openstack_sharedfilesystem_sharenetwork_v2" "net" {
  name              = var.name
  neutron_net_id    = openstack_networking_network_v2.net.id
  neutron_subnet_id = openstack_networking_subnet_v2.subnet.id
}

data "openstack_sharedfilesystem_availability_zones_v2" "all" {}

resource "openstack_sharedfilesystem_share_v2" "files" {
  name              = var.name
  share_proto       = "nfs"
  size              = 1
  share_type        = "networked"
  share_network_id  = openstack_sharedfilesystem_sharenetwork_v2.net.id
  availability_zone = data.openstack_sharedfilesystem_availability_zones_v2.all.names[0]
  metadata          = { use = var.name }
}

resource "openstack_sharedfilesystem_share_access_v2" "net" {
  share_id     = openstack_sharedfilesystem_share_v2.files.id
  access_type  = "ip"
  access_to    = openstack_networking_subnet_v2.subnet.cidr
  access_level = "ro"
}

data "openstack_sharedfilesystem_share_v2" "files" {
  metadata             = { use = var.name }
  export_location_path = openstack_sharedfilesystem_share_v2.files.export_locations[0].path
}

data "openstack_sharedfilesystem_sharenetwork_v2" "net" {
  name       = openstack_sharedfilesystem_sharenetwork_v2.net.name
  depends_on = [openstack_sharedfilesystem_share_v2.files]
}

data "openstack_sharedfilesystem_snapshot_v2" "nightly" {
  count = 0 # No resource makes a snapshot, so tests/services takes one by hand.
}
