heat_template_version: 2021-04-16
description: A database server that boots from a volume and keeps its tables on another.

parameters:
  image: {type: string, default: ubuntu}
  flavor: {type: string, default: m1.small}
  network: {type: string, default: shared}
  tables_size: {type: number, default: 20, description: In GB. Raise it to grow the disk in place.}

resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 5432, port_range_max: 5432, remote_ip_prefix: 10.0.0.0/8}

  tables:
    type: OS::Cinder::Volume
    properties:
      size: {get_param: tables_size}

  db:
    type: OS::Nova::Server
    properties:
      flavor: {get_param: flavor}
      networks:
        - network: {get_param: network}
      security_groups: [{get_resource: firewall}]
      block_device_mapping_v2:
        - {boot_index: 0, image: {get_param: image}, volume_size: 10, delete_on_termination: true}
        - {boot_index: -1, volume_id: {get_resource: tables}}
      user_data_format: RAW
      user_data: |
        #cloud-config
        packages: [postgresql]

outputs:
  server: {value: {get_resource: db}}
  address: {value: {get_attr: [db, first_address]}}
