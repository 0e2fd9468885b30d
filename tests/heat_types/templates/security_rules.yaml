heat_template_version: 2021-04-16
description: Rules of their own, which let two groups refer to each other.
resources:
  web: {type: OS::Neutron::SecurityGroup}
  database: {type: OS::Neutron::SecurityGroup}
  queries:
    type: OS::Neutron::SecurityGroupRule
    properties:
      security_group: {get_resource: database}
      remote_group: {get_resource: web}
      port_range_min: 5432
      port_range_max: 5432
      description: from the web tier
  replies:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: web}, remote_group: {get_resource: database}, direction: egress}
  ping:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: web}, protocol: icmp, port_range_min: 8, port_range_max: 0}
outputs:
  protocol: {value: {get_attr: [queries, show, protocol]}}
