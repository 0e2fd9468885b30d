heat_template_version: 2021-04-16

parameters:
  nodes: {type: number}
  token: {type: string, hidden: true}

resources:
  key:
    type: OS::Nova::KeyPair
    properties:
      name: {get_param: OS::stack_name}
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMgqd6GzKOjoqcQq03RDWiX6joB5e5gh0WwKOdBBgkZL
  net:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.20.0.0/24}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      description: {get_param: OS::stack_id}
      rules: [{protocol: tcp, port_range_min: 22, port_range_max: 22}]
  members:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: nodes}
      removal_policies: [{resource_list: ["0"]}]
      resource_def:
        type: node.yaml
        properties:
          network: {get_resource: net}
          subnet: {get_resource: subnet}
          firewall: {get_resource: firewall}
          token: {get_param: token}

outputs:
  secrets: {value: {get_attr: [members, secret]}}
  members: {value: {get_attr: [members, refs]}}
