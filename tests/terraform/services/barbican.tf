variable "name" {}

resource "openstack_keymanager_secret_v1" "certificate" {
  name                 = var.name
  payload              = "not-a-real-certificate\n"
  payload_content_type = "text/plain"
  secret_type          = "certificate"
  metadata             = { Team = "web" }
  acl {
    read {
      project_access = false
      users          = ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"]
    }
  }
}

resource "openstack_keymanager_container_v1" "tls" {
  name = var.name
  type = "certificate"
  secret_refs {
    name       = "certificate"
    secret_ref = openstack_keymanager_secret_v1.certificate.secret_ref
  }
}

resource "openstack_keymanager_order_v1" "key" {
  type = "key"
  meta {
    name       = "${var.name}-key"
    algorithm  = "aes"
    bit_length = 256
    mode       = "cbc"
  }
}

data "openstack_keymanager_secret_v1" "key" {
  name       = "${var.name}-key"
  depends_on = [openstack_keymanager_order_v1.key]
}

data "openstack_keymanager_container_v1" "tls" {
  name       = var.name
  depends_on = [openstack_keymanager_container_v1.tls]
}
