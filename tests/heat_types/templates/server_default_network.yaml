heat_template_version: 2021-04-16
description: Servers that leave the network to Nova, or have none.
resources:
  firewall: {type: OS::Neutron::SecurityGroup}
  auto:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      key_name: ""
      networks: [{allocate_network: auto}]
      security_groups: [{get_resource: firewall}]
      user_data_format: RAW
  none:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: cirros, networks: [{allocate_network: none}], user_data_format: RAW}
outputs:
  auto: {value: [{get_attr: [auto, name]}, {get_attr: [auto, first_address]}, {get_attr: [auto, networks]}]}
  none: {value: [{get_attr: [none, first_address]}, {get_attr: [none, networks]}, {get_attr: [none, addresses]}]}
