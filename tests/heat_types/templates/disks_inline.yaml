heat_template_version: 2021-04-16
description: block_device_mapping_v2 with a root made from an image, a declared volume, and swap.
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 2}}
  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.small
      user_data_format: RAW
      networks: [{network: shared}]
      block_device_mapping_v2:
        - {image: cirros, volume_size: 3, volume_type: ssd, delete_on_termination: true}
        - {volume_id: {get_resource: data}, boot_index: -1, device_name: vdb, disk_bus: virtio, device_type: disk}
        - {swap_size: 256}
outputs:
  id: {value: {get_resource: server}}
