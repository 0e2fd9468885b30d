# Keystone's types that any member may use.
variable "name" {}

data "openstack_identity_auth_scope_v3" "me" { name = "me" }
data "openstack_identity_project_v3" "own" { name = data.openstack_identity_auth_scope_v3.me.project_name }

resource "openstack_identity_application_credential_v3" "monitoring" {
  name        = var.name
  description = "said"
  roles       = ["member"]
  expires_at  = "2099-01-01T00:00:00Z"
  access_rules {
    service = "compute"
    method  = "GET"
    path    = "/v2.1/servers"
  }
}
resource "openstack_identity_ec2_credential_v3" "backups" {}
