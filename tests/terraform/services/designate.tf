variable "name" {}

resource "openstack_dns_zone_v2" "zone" {
  name        = "${var.name}.example."
  email       = "ops@example.org"
  description = "Ours"
  ttl         = 600
}

resource "openstack_dns_recordset_v2" "www" {
  zone_id = openstack_dns_zone_v2.zone.id
  name    = "www.${openstack_dns_zone_v2.zone.name}"
  type    = "A"
  records = ["192.0.2.2", "192.0.2.1"]
}

data "openstack_dns_zone_v2" "found" {
  name       = "${var.name}.*"
  depends_on = [openstack_dns_recordset_v2.www]
}
