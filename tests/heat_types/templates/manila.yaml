heat_template_version: 2021-04-16
resources:
  net:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}
  served:
    type: OS::Manila::ShareNetwork
    properties: {name: served, description: said, neutron_subnet: {get_resource: subnet}}
  files:
    type: OS::Manila::Share
    properties:
      share_protocol: NFS
      size: 2
      share_type: default
      metadata: {use: files}
      access_rules:
        - {access_type: ip, access_to: 10.1.0.0/24}
        - {access_type: ip, access_to: 10.2.0.1, access_level: ro}
outputs:
  ids: {value: [{get_resource: served}, {get_resource: files}]}
  share: {value: [{get_attr: [files, availability_zone]}, {get_attr: [files, status]}, {get_attr: [files, project_id]}]}
  shown: {value: [{get_attr: [files, show, size]}, {get_attr: [files, show, name]}, {get_attr: [served, show, neutron_net_id]}]}
  exported: {value: {yaql: {expression: '$.data.first().indexOf(":/") > 0', data: {get_attr: [files, export_locations]}}}}
  network: {value: [{get_attr: [served, cidr]}, {get_attr: [served, ip_version]}, {get_attr: [served, network_type]}]}
