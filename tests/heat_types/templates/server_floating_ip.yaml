heat_template_version: 2021-04-16
description: A floating IP in a server's network list.
resources:
  net: {type: OS::Neutron::Net, properties: {name: inside}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  server:
    type: OS::Nova::Server
    depends_on: interface
    properties:
      flavor: m1.tiny
      image: cirros
      user_data_format: RAW
      networks: [{port: {get_resource: port}, floating_ip: {get_resource: address}}]
outputs:
  first_address: {value: {get_attr: [server, first_address]}}
  networks: {value: {get_attr: [server, networks, inside]}}
  order:
    value:
      - {get_attr: [server, addresses, inside, 0, addr]}
      - {get_attr: [server, addresses, inside, 1, addr]}
