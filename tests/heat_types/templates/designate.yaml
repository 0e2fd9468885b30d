heat_template_version: 2021-04-16

resources:
  zone:
    type: OS::Designate::Zone
    properties:
      name: {list_join: [., [{get_param: OS::stack_name}, example.]]}
      email: ops@example.org
      ttl: 600
      description: Ours
  secondary:
    type: OS::Designate::Zone
    properties:
      name: {list_join: [., [{get_param: OS::stack_name}, copy.example.]]}
      type: SECONDARY
      primaries: [127.0.0.1]
      email: ignored@example.org
      ttl: 60
  relative:
    type: OS::Designate::RecordSet
    properties: {zone: {get_resource: zone}, name: www, type: A, records: [192.0.2.2, 192.0.2.1], ttl: 60}
  absolute:
    type: OS::Designate::RecordSet
    properties:
      zone: {get_resource: zone}
      name: {get_attr: [zone, show, name]}
      type: MX
      records: [10 mail.example.org.]
      description: Mail

outputs:
  zone: {value: {get_resource: zone}}
  recordset: {value: {get_resource: relative}}
  shown_id: {value: {get_attr: [relative, show, id]}}
  shown_name: {value: {get_attr: [relative, show, name]}}
  serial: {value: {get_attr: [secondary, serial]}}
