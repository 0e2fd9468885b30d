heat_template_version: 2021-04-16
description: Volumes attached by resources of their own.
resources:
  server:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: cirros, user_data_format: RAW, networks: [{network: shared}]}
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  logs: {type: OS::Cinder::Volume, properties: {size: 2}}
  first:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: data}, mountpoint: /dev/vdb}
  second:
    type: OS::Cinder::VolumeAttachment
    depends_on: first
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: logs}}
outputs:
  id: {value: {get_resource: first}}
  status: {value: {get_attr: [data, status]}}
  holder: {value: [{get_attr: [logs, attachments_list, 0, server_id]}, {get_attr: [logs, attachments_list, 0, device]}]}
