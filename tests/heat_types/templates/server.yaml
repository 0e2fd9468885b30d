heat_template_version: 2021-04-16
description: A server with a key pair, a group, metadata and tags.
resources:
  key:
    type: OS::Nova::KeyPair
    properties:
      name: {get_param: OS::stack_name}
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g example
      type: ssh
      save_private_key: true
  apart: {type: OS::Nova::ServerGroup}
  together: {type: OS::Nova::ServerGroup, properties: {name: together, policies: [soft-affinity]}}
  spread: {type: OS::Nova::ServerGroup, properties: {rules: {max_server_per_host: 2}}}
  firewall: {type: OS::Neutron::SecurityGroup}
  server:
    type: OS::Nova::Server
    properties:
      name: web
      flavor: m1.tiny
      image: cirros
      key_name: {get_resource: key}
      availability_zone: nova
      networks: [{network: shared}]
      security_groups: [{get_resource: firewall}]
      scheduler_hints: {group: {get_resource: together}}
      metadata: {role: web, weight: 3, ports: [80, 443], public: true}
      tags: [front]
      config_drive: true
      diskConfig: AUTO
      user_data_format: RAW
      user_data: "#!/bin/sh\necho ready\n"
outputs:
  key: {value: [{get_resource: key}, {get_attr: [key, public_key]}, {get_attr: [key, private_key]}]}
  server:
    value:
      - {get_resource: server}
      - {get_attr: [server, name]}
      - {get_attr: [server, first_address]}
      - {get_attr: [server, networks]}
      - {get_attr: [server, accessIPv4]}
      - {get_attr: [server, accessIPv6]}
      - {get_attr: [server, instance_name]}
      - {get_attr: [server, tags]}
      - {get_attr: [server, os_collect_config]}
