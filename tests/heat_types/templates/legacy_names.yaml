heat_template_version: 2013-05-23
description: The names that templates used in 2013.
resources:
  net: {type: OS::Quantum::Net}
  subnet:
    type: OS::Quantum::Subnet
    properties: {network_id: {get_resource: net}, cidr: 10.6.0.0/24}
  router: {type: OS::Quantum::Router}
  gateway:
    type: OS::Neutron::RouterGateway
    properties: {router_id: {get_resource: router}, network_id: public}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router_id: {get_resource: router}, subnet_id: {get_resource: subnet}}
  port:
    type: OS::Quantum::Port
    properties: {network_id: {get_resource: net}, fixed_ips: [{subnet_id: {get_resource: subnet}}]}
  address:
    type: OS::Neutron::FloatingIP
    depends_on: [gateway, interface]
    properties: {floating_network_id: public, port_id: {get_resource: port}}
outputs:
  gateway: {value: {get_resource: gateway}}
  gateway_info: {value: {get_attr: [router, external_gateway_info]}}
  address: {value: {get_attr: [address, floating_ip_address]}}
