heat_template_version: 2021-04-16
description: Ports with and without addresses, groups and port security.
resources:
  net: {type: OS::Neutron::Net, properties: {name: front}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.3.0.0/24}
  group: {type: OS::Neutron::SecurityGroup, properties: {name: web}}
  plain:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}}
  empty_lists:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}, fixed_ips: [], security_groups: [], allowed_address_pairs: []}
  full:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      name: vip-holder
      admin_state_up: false
      mac_address: fa:16:3e:00:03:01
      fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 10.3.0.20}]
      security_groups: [{get_resource: group}, default]
      allowed_address_pairs: [{ip_address: 10.3.0.99}, {ip_address: 10.3.1.0/24, mac_address: "fa:16:3e:00:03:02"}]
      device_owner: keepalived
      device_id: pair-1
      replacement_policy: AUTO
      tags: [vip]
      value_specs: {description: holds the shared address}
  bare:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}, no_fixed_ips: true, port_security_enabled: false}
outputs:
  address: {value: {get_attr: [plain, fixed_ips, 0, ip_address]}}
  plain:
    value:
      - {get_attr: [plain, name]}
      - {get_attr: [plain, mac_address]}
      - {get_attr: [plain, network_id]}
      - {get_attr: [plain, security_groups]}
      - {get_attr: [plain, device_id]}
      - {get_attr: [plain, status]}
      - {get_attr: [plain, tenant_id]}
      - {get_attr: [plain, allowed_address_pairs]}
      - {get_attr: [plain, subnets, 0, cidr]}
      - {get_attr: [plain, network, name]}
  full: {value: [{get_attr: [full, fixed_ips]}, {get_attr: [full, admin_state_up]}, {get_attr: [full, device_owner]}]}
  bare: {value: [{get_attr: [bare, fixed_ips]}, {get_attr: [bare, port_security_enabled]}, {get_attr: [bare, subnets]}]}
