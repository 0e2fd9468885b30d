# What an operator gives a project.
variable "name" {}

resource "openstack_identity_project_v3" "team" { name = var.name }

resource "openstack_compute_flavor_v2" "small" {
  name        = var.name
  ram         = 64
  vcpus       = 1
  disk        = 0
  extra_specs = { "hw:cpu_policy" = "shared" }
}
resource "openstack_compute_flavor_access_v2" "team" {
  flavor_id = openstack_compute_flavor_v2.small.id
  tenant_id = openstack_identity_project_v3.team.id
}
resource "openstack_blockstorage_volume_type_v3" "fast" {
  name        = var.name
  is_public   = false
  extra_specs = { tier = 1 }
}
resource "openstack_blockstorage_volume_type_access_v3" "team" {
  volume_type_id = openstack_blockstorage_volume_type_v3.fast.id
  project_id     = openstack_identity_project_v3.team.id
}

resource "openstack_compute_quotaset_v2" "team" {
  project_id = openstack_identity_project_v3.team.id
  cores      = 0
  ram        = -1
}
resource "openstack_blockstorage_quotaset_v3" "team" {
  project_id        = openstack_identity_project_v3.team.id
  volumes           = 4
  volume_type_quota = { volumes_ssd = 2 }
}
resource "openstack_networking_quota_v2" "team" {
  project_id = openstack_identity_project_v3.team.id
  router     = 1
}
data "openstack_compute_quotaset_v2" "team" { project_id = openstack_compute_quotaset_v2.team.project_id }
data "openstack_blockstorage_quotaset_v3" "team" { project_id = openstack_blockstorage_quotaset_v3.team.project_id }
data "openstack_networking_quota_v2" "team" { project_id = openstack_networking_quota_v2.team.project_id }

resource "openstack_images_image_v2" "base" {
  name             = var.name
  local_file_path  = "${path.module}/main.tf"
  container_format = "bare"
  disk_format      = "raw"
  visibility       = "shared"
}
resource "openstack_images_image_access_v2" "team" {
  image_id  = openstack_images_image_v2.base.id
  member_id = openstack_identity_project_v3.team.id
}
resource "openstack_images_image_access_accept_v2" "team" {
  image_id  = openstack_images_image_access_v2.team.image_id
  member_id = openstack_images_image_access_v2.team.member_id
  status    = "accepted"
}
