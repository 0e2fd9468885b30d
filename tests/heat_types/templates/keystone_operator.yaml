heat_template_version: 2021-04-16
resources:
  parent:
    type: OS::Keystone::Project
  team:
    type: OS::Keystone::Project
    properties: {description: said, parent: {get_resource: parent}, tags: [a], enabled: false, domain: Default}
  auditor:
    type: OS::Keystone::Role
  staff:
    type: OS::Keystone::Group
    properties:
      roles: [{role: {get_resource: auditor}, project: {get_resource: team}}]
  guests:
    type: OS::Keystone::Group
    properties: {description: said}
  ann:
    type: OS::Keystone::User
    properties:
      email: ann@example.com
      password: not-in-any-plan
      default_project: {get_resource: parent}
      groups: [{get_resource: staff}]
      roles: [{role: {get_resource: auditor}, domain: default}]
  bob:
    type: OS::Keystone::User
  bobs_roles:
    type: OS::Keystone::UserRoleAssignment
    properties:
      user: {get_resource: bob}
      roles: [{role: {get_resource: auditor}, project: {get_resource: parent}}]
  guests_roles:
    type: OS::Keystone::GroupRoleAssignment
    properties:
      group: {get_resource: guests}
      roles: [{role: {get_resource: auditor}, project: {get_resource: parent}}]
outputs:
  team: {value: {get_attr: [team]}}
  ann: {value: {get_attr: [ann]}}
  bob: {value: {get_attr: [bob]}}
  assignment: {value: {get_resource: bobs_roles}}
