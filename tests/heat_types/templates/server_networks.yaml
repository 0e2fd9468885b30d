heat_template_version: 2021-04-16
description: Every way to give a server a NIC.
resources:
  alpha: {type: OS::Neutron::Net, properties: {name: alpha}}
  alpha_subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: alpha}, cidr: 10.8.0.0/24}
  beta: {type: OS::Neutron::Net, properties: {name: beta}}
  beta_subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: beta}, cidr: 10.8.1.0/24}
  gamma: {type: OS::Neutron::Net, properties: {name: gamma}}
  gamma_subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: gamma}, cidr: 10.8.2.0/24}
  delta: {type: OS::Neutron::Net, properties: {name: delta}}
  delta_subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: delta}, cidr: 10.8.3.0/24}
  port:
    type: OS::Neutron::Port
    properties: {network: {get_resource: delta}}
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      user_data_format: RAW
      networks:
        - {network: {get_resource: alpha}, fixed_ip: 10.8.0.30}
        - {subnet: {get_resource: beta_subnet}}
        - network: {get_resource: gamma}
          subnet: {get_resource: gamma_subnet}
          port_extra_properties:
            mac_address: fa:16:3e:00:08:01
            allowed_address_pairs: [{ip_address: 10.8.2.200}]
            value_specs: {description: replication}
        - {port: {get_resource: port}}
        - {uuid: shared}
outputs:
  first_address: {value: {get_attr: [server, first_address]}}
  networks: {value: {get_attr: [server, networks]}}
  by_id: {value: {get_attr: [server, networks, {get_resource: beta}, 0]}}
  entry:
    value:
      - {get_attr: [server, addresses, beta, 0, addr]}
      - {get_attr: [server, addresses, beta, 0, port]}
      - {get_attr: [server, addresses, beta, 0, "OS-EXT-IPS:type"]}
      - {get_attr: [server, addresses, beta, 0, "OS-EXT-IPS-MAC:mac_addr"]}
      - {get_attr: [server, addresses, beta, 0, subnets, 0, cidr]}
      - {get_attr: [server, addresses, beta, 0, network, name]}
  port_holder: {value: {get_attr: [port, device_id]}}
