# A database server that boots from a volume, with a data disk for each entry of `disks`.
#
#   trueup apply db examples/terraform --sandbox
#   trueup apply db --sandbox --var 'disks={tables=20, wal=5}'

variable "image" { default = "ubuntu" }
variable "flavor" { default = "m1.small" }
variable "network" { default = "shared" }

variable "disks" {
  description = "Sizes in GB, by name. Add one, or raise a size, and the running server gets it."
  type        = map(number)
  default     = { tables = 20 }
}

data "openstack_images_image_v2" "system" {
  name        = var.image
  most_recent = true
}

resource "openstack_blockstorage_volume_v3" "disk" {
  for_each = var.disks
  name     = "db-${each.key}"
  size     = each.value
}

resource "openstack_compute_instance_v2" "db" {
  name        = "db"
  flavor_name = var.flavor

  network {
    name = var.network
  }

  block_device {
    uuid                  = data.openstack_images_image_v2.system.id
    source_type           = "image"
    destination_type      = "volume"
    volume_size           = 10
    boot_index            = 0
    delete_on_termination = true
  }

  dynamic "block_device" {
    for_each = openstack_blockstorage_volume_v3.disk
    content {
      uuid             = block_device.value.id
      source_type      = "volume"
      destination_type = "volume"
      boot_index       = -1
    }
  }
}

output "server" { value = openstack_compute_instance_v2.db.id }
output "address" { value = openstack_compute_instance_v2.db.access_ip_v4 }
