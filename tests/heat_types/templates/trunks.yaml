heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net}
  parent:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}}
  tagged:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}}
  trunk:
    type: OS::Neutron::Trunk
    properties:
      port: {get_resource: parent}
      description: said
      sub_ports:
        - {port: {get_resource: tagged}, segmentation_type: vlan, segmentation_id: 7}
outputs:
  id: {value: {get_resource: trunk}}
  port: {value: {get_attr: [trunk, port_id]}}
