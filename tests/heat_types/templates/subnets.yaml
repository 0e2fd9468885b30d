heat_template_version: 2021-04-16
description: Each way to state a gateway, with pools, routes and IPv6.
resources:
  net: {type: OS::Neutron::Net}
  plain:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.2.0.0/24}
  full:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      name: storage
      cidr: 10.2.1.0/24
      gateway_ip: 10.2.1.254
      enable_dhcp: "false"
      dns_nameservers: [192.0.2.53, 192.0.2.1]
      allocation_pools: [{start: 10.2.1.10, end: 10.2.1.50}]
      host_routes: [{destination: 198.51.100.0/24, nexthop: 10.2.1.5}]
      tags: [slow]
  null_gateway:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.2.2.0/24, gateway_ip: null}
  empty_gateway:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.2.3.0/24, gateway_ip: ""}
  auto_gateway:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.2.4.0/24, gateway_ip: auto}
  six:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      cidr: fd00:2::/64
      ip_version: 6
      ipv6_ra_mode: dhcpv6-stateful
      ipv6_address_mode: dhcpv6-stateful
outputs:
  plain: {value: {get_attr: [plain]}}
  full: {value: {get_attr: [full]}}
  six: {value: {get_attr: [six]}}
  gateways: {value: [{get_attr: [null_gateway, gateway_ip]}, {get_attr: [empty_gateway, gateway_ip]}]}
