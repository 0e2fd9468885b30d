heat_template_version: 2021-04-16
description: Blank volumes, one from an image, and a copy.
resources:
  plain: {type: OS::Cinder::Volume, properties: {size: 1}}
  full:
    type: OS::Cinder::Volume
    properties:
      name: ledger
      description: the books
      size: "2"
      volume_type: ssd
      availability_zone: nova
      metadata: {owner: accounts}
  frozen: {type: OS::Cinder::Volume, properties: {size: 1, read_only: true}}
  bootable: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  copy: {type: OS::Cinder::Volume, properties: {source_volid: {get_resource: plain}}}
outputs:
  plain:
    value:
      - {get_attr: [plain, display_name]}
      - {get_attr: [plain, display_description]}
      - {get_attr: [plain, size]}
      - {get_attr: [plain, status]}
      - {get_attr: [plain, snapshot_id]}
      - {get_attr: [plain, encrypted]}
      - {get_attr: [plain, multiattach]}
      - {get_attr: [plain, attachments]}
      - {get_attr: [plain, attachments_list]}
  full:
    value:
      - {get_attr: [full, display_description]}
      - {get_attr: [full, volume_type]}
      - {get_attr: [full, availability_zone]}
      - {get_attr: [full, metadata]}
      - {get_attr: [full, metadata_values]}
  bootable: {value: [{get_attr: [plain, bootable]}, {get_attr: [bootable, bootable]}]}
  copy: {value: [{get_attr: [copy, source_volid]}, {get_attr: [copy, size]}]}
