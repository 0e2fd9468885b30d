heat_template_version: 2021-04-16
resources:
  team:
    type: OS::Keystone::Project
  plain:
    type: OS::Nova::Flavor
    properties: {ram: 64, vcpus: 1}
  private:
    type: OS::Nova::Flavor
    properties:
      ram: 128
      vcpus: 2
      disk: 1
      swap: 8
      ephemeral: 1
      is_public: false
      tenants: [{get_resource: team}]
      extra_specs: {"hw:cpu_policy": shared}
  fast:
    type: OS::Cinder::VolumeType
    properties:
      name: {list_join: ["-", [{get_param: OS::stack_name}, fast]]}
      description: said
      is_public: false
      projects: [{get_resource: team}]
      metadata: {tier: gold}
  compute:
    type: OS::Nova::Quota
    properties: {project: {get_resource: team}, cores: 3}
  storage:
    type: OS::Cinder::Quota
    properties: {project: {get_resource: team}, volumes: 4}
  network:
    type: OS::Neutron::Quota
    properties: {project: {get_resource: team}, router: 5}
outputs:
  plain: {value: {get_attr: [plain]}}
  private: {value: {get_attr: [private]}}
