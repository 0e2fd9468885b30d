heat_template_version: 2021-04-16
description: Networks with defaults, with every option that a member has, and with value_specs.
resources:
  plain: {type: OS::Neutron::Net}
  full:
    type: OS::Neutron::Net
    properties:
      name: backend
      admin_state_up: false
      shared: false
      port_security_enabled: false
      tags: [blue, green]
      value_specs: {mtu: "1400", description: between the tiers}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: full}, cidr: 10.1.0.0/24}
outputs:
  id: {value: {get_resource: plain}}
  generated_name: {value: {get_attr: [plain, name]}}
  defaults:
    value:
      - {get_attr: [plain, admin_state_up]}
      - {get_attr: [plain, port_security_enabled]}
      - {get_attr: [plain, status]}
      - {get_attr: [plain, subnets]}
      - {get_attr: [plain, tenant_id]}
  stated:
    value:
      - {get_attr: [full, name]}
      - {get_attr: [full, admin_state_up]}
      - {get_attr: [full, port_security_enabled]}
      - {get_attr: [full, mtu]}
      - {get_attr: [full, subnets]}
      - {get_attr: [full, show, description]}
