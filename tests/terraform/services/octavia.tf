variable "name" {}

resource "openstack_networking_network_v2" "a" { name = var.name }

resource "openstack_networking_subnet_v2" "a" {
  network_id = openstack_networking_network_v2.a.id
  cidr       = "10.32.0.0/24"
}

resource "openstack_lb_loadbalancer_v2" "a" {
  name          = var.name
  vip_subnet_id = openstack_networking_subnet_v2.a.id
}

resource "openstack_lb_listener_v2" "a" {
  name                = var.name
  loadbalancer_id     = openstack_lb_loadbalancer_v2.a.id
  protocol            = "HTTP"
  protocol_port       = 80
  timeout_tcp_inspect = 0
  insert_headers      = { X-Forwarded-For = "true" }
}

resource "openstack_lb_pool_v2" "a" {
  listener_id = openstack_lb_listener_v2.a.id
  protocol    = "HTTP"
  lb_method   = "ROUND_ROBIN"
  persistence { type = "HTTP_COOKIE" }
}

resource "openstack_lb_pool_v2" "static" {
  name            = var.name
  loadbalancer_id = openstack_lb_loadbalancer_v2.a.id
  protocol        = "HTTP"
  lb_method       = "LEAST_CONNECTIONS"
}

resource "openstack_lb_member_v2" "a" {
  pool_id       = openstack_lb_pool_v2.a.id
  address       = "10.32.0.200"
  protocol_port = 8080
  weight        = 2
}

resource "openstack_lb_members_v2" "a" {
  pool_id = openstack_lb_pool_v2.static.id
  member {
    address       = "10.32.0.201"
    protocol_port = 8080
  }
  member {
    address       = "10.32.0.202"
    protocol_port = 8080
    subnet_id     = openstack_networking_subnet_v2.a.id
    weight        = 5
  }
}

resource "openstack_lb_monitor_v2" "a" {
  pool_id     = openstack_lb_pool_v2.a.id
  type        = "HTTP"
  delay       = 5
  timeout     = 3
  max_retries = 2
}

resource "openstack_lb_l7policy_v2" "a" {
  listener_id      = openstack_lb_listener_v2.a.id
  action           = "REDIRECT_TO_POOL"
  redirect_pool_id = openstack_lb_pool_v2.static.id
  position         = 1
}

resource "openstack_lb_l7rule_v2" "a" {
  l7policy_id  = openstack_lb_l7policy_v2.a.id
  type         = "PATH"
  compare_type = "STARTS_WITH"
  value        = "/static"
}

# Data sources

data "openstack_lb_loadbalancer_v2" "a" {
  name     = openstack_lb_loadbalancer_v2.a.name
  tags_not = ["mail"]
}

data "openstack_lb_listener_v2" "a" {
  name            = openstack_lb_listener_v2.a.name
  loadbalancer_id = openstack_lb_loadbalancer_v2.a.id
}

data "openstack_lb_pool_v2" "a" { pool_id = openstack_lb_member_v2.a.pool_id }

data "openstack_lb_member_v2" "a" {
  pool_id   = openstack_lb_pool_v2.a.id
  member_id = openstack_lb_member_v2.a.id
}

data "openstack_lb_monitor_v2" "a" { monitor_id = openstack_lb_monitor_v2.a.id }

data "openstack_lb_flavor_v2" "a" {
  count = 0 # Only an operator can make one, and a cloud need have none.
  name  = "single"
}
