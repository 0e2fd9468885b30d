heat_template_version: 2021-04-16
description: An imported image, and a volume made from it.
parameters:
  image_url: {type: string}
resources:
  image:
    type: OS::Glance::WebImage
    properties:
      name: appliance
      location: {get_param: image_url}
      disk_format: qcow2
      container_format: bare
      min_ram: 64
      min_disk: 1
      tags: [golden]
      architecture: x86_64
      os_distro: debian
      os_version: "12"
      extra_properties: {hw_disk_bus: scsi}
  disk: {type: OS::Cinder::Volume, properties: {size: 1, imageRef: {get_resource: image}}}
outputs:
  id: {value: {get_resource: image}}
  visibility: {value: {get_attr: [image, show, visibility]}}
