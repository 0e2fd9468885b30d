# Web servers behind a load balancer, with a public name, a container for uploads and a key to sign cookies with.
#
#   trueup apply site examples/web-tier --sandbox
#   trueup apply site --sandbox --var nodes=3

variable "nodes" { default = 2 }
variable "image" { default = "ubuntu" }
variable "flavor" { default = "m1.small" }
variable "public_network" { default = "public" }

variable "domain" {
  description = "A zone that no other project has, with its final dot."
  default     = "shop.example."
}

data "openstack_networking_network_v2" "public" {
  name = var.public_network
}

resource "openstack_networking_network_v2" "site" {
  name = "site"
}

resource "openstack_networking_subnet_v2" "site" {
  network_id = openstack_networking_network_v2.site.id
  cidr       = "10.80.0.0/24"
}

resource "openstack_networking_router_v2" "site" {
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "uplink" {
  router_id = openstack_networking_router_v2.site.id
  subnet_id = openstack_networking_subnet_v2.site.id
}

resource "openstack_lb_loadbalancer_v2" "site" {
  vip_subnet_id = openstack_networking_subnet_v2.site.id
}

resource "openstack_lb_listener_v2" "http" {
  loadbalancer_id = openstack_lb_loadbalancer_v2.site.id
  protocol        = "HTTP"
  protocol_port   = 80
}

resource "openstack_lb_pool_v2" "backends" {
  listener_id = openstack_lb_listener_v2.http.id
  protocol    = "HTTP"
  lb_method   = "LEAST_CONNECTIONS"
}

resource "openstack_lb_monitor_v2" "health" {
  pool_id     = openstack_lb_pool_v2.backends.id
  type        = "HTTP"
  url_path    = "/healthz"
  delay       = 10
  timeout     = 5
  max_retries = 3
}

resource "openstack_networking_floatingip_v2" "site" {
  pool       = var.public_network
  port_id    = openstack_lb_loadbalancer_v2.site.vip_port_id
  depends_on = [openstack_networking_router_interface_v2.uplink]
}

resource "openstack_compute_instance_v2" "node" {
  count       = var.nodes
  name        = "node-${count.index}"
  image_name  = var.image
  flavor_name = var.flavor

  network {
    uuid = openstack_networking_subnet_v2.site.network_id
  }
}

resource "openstack_lb_member_v2" "node" {
  count         = var.nodes
  pool_id       = openstack_lb_pool_v2.backends.id
  subnet_id     = openstack_networking_subnet_v2.site.id
  address       = openstack_compute_instance_v2.node[count.index].access_ip_v4
  protocol_port = 8080
}

resource "openstack_dns_zone_v2" "site" {
  name  = var.domain
  email = "hostmaster@example.org"
}

resource "openstack_dns_recordset_v2" "www" {
  zone_id = openstack_dns_zone_v2.site.id
  name    = "www.${var.domain}"
  type    = "A"
  records = [openstack_networking_floatingip_v2.site.address]
}

resource "openstack_objectstorage_container_v1" "uploads" {
  name = "${var.domain}uploads"
}

resource "openstack_keymanager_order_v1" "cookie_key" {
  type = "key"

  meta {
    name       = "cookie-key"
    algorithm  = "aes"
    bit_length = 256
  }
}

output "address" {
  value = openstack_networking_floatingip_v2.site.address
}
