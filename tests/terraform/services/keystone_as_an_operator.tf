# Keystone's types that only an operator may use.
variable "name" {}

resource "openstack_identity_project_v3" "team" {
  name        = var.name
  description = "said"
  tags        = ["a"]
}
resource "openstack_identity_user_v3" "ann" {
  name                                  = var.name
  password                              = "not-in-any-plan"
  default_project_id                    = openstack_identity_project_v3.team.id
  extra                                 = { email = "ann@example.com" }
  ignore_change_password_upon_first_use = true
  ignore_password_expiry                = false
  multi_factor_auth_rule { rule = ["password", "totp"] }
}
resource "openstack_identity_group_v3" "staff" { name = var.name }
resource "openstack_identity_role_v3" "auditor" { name = var.name }
resource "openstack_identity_user_membership_v3" "ann" {
  user_id  = openstack_identity_user_v3.ann.id
  group_id = openstack_identity_group_v3.staff.id
}
resource "openstack_identity_role_assignment_v3" "ann" {
  user_id    = openstack_identity_user_v3.ann.id
  project_id = openstack_identity_project_v3.team.id
  role_id    = data.openstack_identity_role_v3.member.id
}
resource "openstack_identity_inherit_role_assignment_v3" "staff" {
  group_id   = openstack_identity_group_v3.staff.id
  project_id = openstack_identity_project_v3.team.id
  role_id    = openstack_identity_role_v3.auditor.id
}

data "openstack_identity_role_v3" "member" { name = "member" }
data "openstack_identity_user_v3" "ann" { name = openstack_identity_user_v3.ann.name }
data "openstack_identity_group_v3" "staff" { name = openstack_identity_group_v3.staff.name }
data "openstack_identity_project_ids_v3" "team" { name_regex = "^${openstack_identity_project_v3.team.name}$" }
