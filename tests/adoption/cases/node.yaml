heat_template_version: 2021-04-16

parameters:
  network: {type: string}
  subnet: {type: string}
  firewall: {type: string}
  token: {type: string, hidden: true}

resources:
  secret:
    type: OS::Heat::RandomString
  data:
    type: OS::Cinder::Volume
    properties: {size: 1}
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.small
      user_data_format: RAW
      user_data: {list_join: [" ", [{get_param: token}, {get_attr: [secret, value]}]]}
      metadata: {stack_id: {get_param: OS::stack_id}, stack_name: {get_param: OS::stack_name}}
      security_groups: [{get_param: firewall}]
      networks: [{network: {get_param: network}, subnet: {get_param: subnet}}, {network: shared}]
      block_device_mapping_v2: [{boot_index: 0, image: cirros, volume_size: 1, delete_on_termination: true}]
  attachment:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: data}}

outputs:
  secret: {value: {get_attr: [secret, value]}}
