heat_template_version: 2021-04-16
description: block_device_mapping, where the device name tells the root.
resources:
  root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  data: {type: OS::Cinder::Volume, properties: {size: 2}}
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      user_data_format: RAW
      networks: [{network: shared}]
      block_device_mapping:
        - {device_name: vda, volume_id: {get_resource: root}, delete_on_termination: "false"}
        - {device_name: vdb, volume_id: {get_resource: data}, delete_on_termination: true}
outputs:
  image: {value: {get_attr: [server, show, image]}}
