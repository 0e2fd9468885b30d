heat_template_version: 2021-04-16
description: A router with its gateway inline, and an interface by subnet and by port.
resources:
  net: {type: OS::Neutron::Net}
  left:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.4.0.0/24}
  right:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.4.1.0/24}
  leg:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}, fixed_ips: [{subnet: {get_resource: right}, ip_address: 10.4.1.9}]}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}, tags: [edge]}
  idle:
    type: OS::Neutron::Router
    properties: {name: idle, admin_state_up: false}
  by_subnet:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: left}}
  by_port:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, port: {get_resource: leg}}
outputs:
  router: {value: {get_attr: [router]}}
  idle: {value: {get_attr: [idle]}}
  interfaces: {value: [{get_resource: by_subnet}, {get_resource: by_port}]}
