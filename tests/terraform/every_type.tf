# Every type, once. test_every_type.py applies it and reads each attribute.
variable "name" {}
variable "image_url" {}

resource "random_pet" "pet" { prefix = var.name }
resource "random_string" "string" { length = 4 }
resource "random_password" "password" { length = 16 }
resource "random_id" "id" { byte_length = 4 }
resource "random_bytes" "bytes" { length = 4 }
resource "random_uuid" "uuid" {}
resource "random_shuffle" "shuffle" { input = ["a", "b"] }
resource "random_integer" "integer" {
  min = 1
  max = 9
}
resource "time_static" "time" { rfc3339 = "2030-01-31T12:00:00Z" }
resource "time_sleep" "sleep" { create_duration = "1ms" }
resource "null_resource" "null" { triggers = { id = random_id.id.hex } }
resource "terraform_data" "data" { input = time_static.time.year }
resource "tls_private_key" "key" { algorithm = "ED25519" }
data "tls_public_key" "key" { private_key_pem = tls_private_key.key.private_key_pem }
data "null_data_source" "null" { inputs = { a = "b" } }

resource "local_file" "public" {
  filename = "${path.module}/key.pub"
  content  = tls_private_key.key.public_key_openssh
}
resource "local_sensitive_file" "private" {
  filename       = "${path.module}/key"
  content_base64 = base64encode(tls_private_key.key.private_key_openssh)
}
data "local_file" "public" { filename = local_file.public.filename }
data "local_sensitive_file" "private" { filename = local_sensitive_file.private.filename }

data "template_file" "script" {
  template = "#!/bin/sh\necho $${word}"
  vars     = { word = random_pet.pet.id }
}
resource "template_file" "script" { template = "plain" }
data "cloudinit_config" "config" {
  part { content = data.template_file.script.rendered }
}
resource "cloudinit_config" "config" {
  part { content = "a" }
}
data "template_cloudinit_config" "config" {
  part { content = "b" }
}
resource "template_cloudinit_config" "config" {
  part { content = "c" }
}

data "openstack_networking_network_v2" "public" {
  name     = "public"
  external = true
}
data "openstack_compute_flavor_v2" "small" { name = "m1.small" }
data "openstack_images_image_v2" "cirros" {
  name_regex  = "^cirr[[:alpha:]]s$"
  most_recent = true
}
data "openstack_images_image_ids_v2" "cirros" { name = "cirros" }

resource "openstack_images_image_v2" "image" {
  name             = var.name
  image_source_url = var.image_url
  container_format = "bare"
  disk_format      = "qcow2"
  tags             = ["ours"]
  properties       = { os_distro = "cirros" }
}

resource "openstack_compute_keypair_v2" "key" {
  name       = var.name
  public_key = tls_private_key.key.public_key_openssh
}
resource "openstack_compute_servergroup_v2" "group" {
  name     = var.name
  policies = ["soft-anti-affinity"]
}

resource "openstack_networking_network_v2" "net" {
  name           = var.name
  admin_state_up = "true"
  tags           = ["b", "a"]
}
resource "openstack_networking_subnet_v2" "subnet" {
  network_id      = openstack_networking_network_v2.net.id
  cidr            = "10.9.0.0/24"
  dns_nameservers = ["192.0.2.53"]
  allocation_pool {
    start = "10.9.0.10"
    end   = "10.9.0.99"
  }
}
resource "openstack_networking_router_v2" "router" {
  name                = var.name
  external_network_id = data.openstack_networking_network_v2.public.id
}
resource "openstack_networking_router_interface_v2" "uplink" {
  router_id = openstack_networking_router_v2.router.id
  subnet_id = openstack_networking_subnet_v2.subnet.id
}
resource "openstack_networking_router_route_v2" "route" {
  router_id        = openstack_networking_router_v2.router.id
  destination_cidr = "10.8.0.0/24"
  next_hop         = "10.9.0.5"
}

resource "openstack_networking_secgroup_v2" "closed" {
  name                 = "${var.name}-closed"
  delete_default_rules = true
}
resource "openstack_networking_secgroup_rule_v2" "ssh" {
  security_group_id = openstack_networking_secgroup_v2.closed.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
  remote_ip_prefix  = "0.0.0.0/0"
}
resource "openstack_compute_secgroup_v2" "old" {
  name        = "${var.name}-old"
  description = "As Nova had them"
  rule {
    ip_protocol = "icmp"
    from_port   = -1
    to_port     = -1
    cidr        = "0.0.0.0/0"
  }
  rule {
    ip_protocol = "tcp"
    from_port   = 80
    to_port     = 81
    self        = true
  }
}

resource "openstack_networking_port_v2" "port" {
  count              = 2
  network_id         = openstack_networking_network_v2.net.id
  no_security_groups = count.index == 0
  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.subnet.id
    ip_address = "10.9.0.${5 + count.index}"
  }
  allowed_address_pairs { ip_address = "10.9.0.4" }
}
resource "openstack_networking_port_secgroup_associate_v2" "groups" {
  port_id            = openstack_networking_port_v2.port[1].id
  security_group_ids = [openstack_networking_secgroup_v2.closed.id]
  enforce            = true
}

resource "openstack_networking_floatingip_v2" "bound" {
  pool    = "public"
  port_id = openstack_networking_port_v2.port[0].id
}
resource "openstack_networking_floatingip_v2" "free" { pool = data.openstack_networking_network_v2.public.name }
resource "openstack_networking_floatingip_associate_v2" "binding" {
  floating_ip = openstack_networking_floatingip_v2.free.address
  port_id     = openstack_networking_port_v2.port[1].id
}

resource "openstack_blockstorage_volume_v1" "one" { size = 1 }
resource "openstack_blockstorage_volume_v2" "two" { size = 1 }
resource "openstack_blockstorage_volume_v3" "three" {
  name     = var.name
  size     = 1
  metadata = { role = "data" }
}

resource "openstack_compute_instance_v2" "server" {
  name            = var.name
  flavor_id       = data.openstack_compute_flavor_v2.small.id
  image_id        = data.openstack_images_image_v2.cirros.id
  key_pair        = openstack_compute_keypair_v2.key.name
  security_groups = [openstack_compute_secgroup_v2.old.name]
  user_data       = data.cloudinit_config.config.rendered
  metadata        = { role = "web" }
  tags            = ["web"]
  network {
    uuid        = openstack_networking_subnet_v2.subnet.network_id
    fixed_ip_v4 = "10.9.0.7"
  }
  scheduler_hints { group = openstack_compute_servergroup_v2.group.id }
}
resource "openstack_compute_volume_attach_v2" "disk" {
  instance_id = openstack_compute_instance_v2.server.id
  volume_id   = openstack_blockstorage_volume_v3.three.id
}
resource "openstack_compute_interface_attach_v2" "nic" {
  instance_id = openstack_compute_instance_v2.server.id
  network_id  = openstack_networking_network_v2.net.id
  fixed_ip    = "10.9.0.8"
}
resource "openstack_compute_floatingip_v2" "old" { pool = "public" }
resource "openstack_compute_floatingip_associate_v2" "old" {
  floating_ip = openstack_compute_floatingip_v2.old.address
  instance_id = openstack_compute_instance_v2.server.id
  fixed_ip    = openstack_compute_instance_v2.server.network.0.fixed_ip_v4
}

data "openstack_compute_instance_v2" "server" { id = openstack_compute_instance_v2.server.id }
data "openstack_compute_keypair_v2" "key" { name = openstack_compute_keypair_v2.key.name }
data "openstack_compute_servergroup_v2" "group" { name = openstack_compute_servergroup_v2.group.name }
data "openstack_blockstorage_volume_v2" "three" { name = openstack_blockstorage_volume_v3.three.name }
data "openstack_blockstorage_volume_v3" "three" { metadata = openstack_blockstorage_volume_v3.three.metadata }
data "openstack_networking_subnet_v2" "subnet" { subnet_id = openstack_networking_subnet_v2.subnet.id }
data "openstack_networking_subnet_ids_v2" "all" { network_id = openstack_networking_subnet_v2.subnet.network_id }
data "openstack_networking_router_v2" "router" { name = openstack_networking_router_v2.router.name }
data "openstack_networking_secgroup_v2" "closed" { name = openstack_networking_secgroup_v2.closed.name }
data "openstack_networking_floatingip_v2" "bound" { address = openstack_networking_floatingip_v2.bound.address }
data "openstack_networking_port_ids_v2" "all" { device_id = openstack_compute_interface_attach_v2.nic.instance_id }
data "openstack_networking_port_v2" "first" {
  device_id = openstack_compute_instance_v2.server.id
  fixed_ip  = "10.9.0.7"
}

# These read what the test has staged.
data "openstack_blockstorage_snapshot_v2" "staged" { name = var.name }
data "openstack_blockstorage_snapshot_v3" "staged" { name = var.name }
data "openstack_networking_subnetpool_v2" "staged" { name = var.name }
resource "openstack_networking_addressscope_v2" "scope" { name = var.name }
data "openstack_networking_addressscope_v2" "scope" { name = openstack_networking_addressscope_v2.scope.name }
resource "openstack_networking_subnetpool_v2" "pool" {
  name             = "${var.name}-own"
  prefixes         = ["10.78.0.0/16"]
  address_scope_id = openstack_networking_addressscope_v2.scope.id
}
