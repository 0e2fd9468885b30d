heat_template_version: 2021-04-16
description: Floating IPs in Nova's old spelling.
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.10.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  server:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: cirros, user_data_format: RAW, networks: [{network: {get_resource: net}}]}
  named_pool: {type: OS::Nova::FloatingIP, properties: {pool: public}}
  only_pool: {type: OS::Nova::FloatingIP}
  association:
    type: OS::Nova::FloatingIPAssociation
    depends_on: interface
    properties: {server_id: {get_resource: server}, floating_ip: {get_resource: named_pool}}
outputs:
  named_pool: {value: {get_attr: [named_pool]}}
  only_pool: {value: {get_attr: [only_pool]}}
