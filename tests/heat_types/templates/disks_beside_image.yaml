heat_template_version: 2021-04-16
description: A server on a local root, with a data volume made from an image.
resources:
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      user_data_format: RAW
      networks: [{network: shared}]
      block_device_mapping_v2:
        - {image_id: cirros, volume_size: 1, boot_index: -1, delete_on_termination: true}
outputs:
  image: {value: {get_attr: [server, show, image, id]}}
