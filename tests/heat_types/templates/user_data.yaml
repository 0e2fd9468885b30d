heat_template_version: 2021-04-16
description: Servers that are told of each other at first boot, in the formats that wrap their user data.
resources:
  first:
    type: OS::Nova::Server
    metadata: {cluster: blue}
    properties:
      flavor: m1.tiny
      image: cirros
      networks: [{network: shared}]
      user_data: "#!/bin/sh\necho first\n"
      user_data_update_policy: IGNORE
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      config:
        str_replace:
          template: "#!/bin/sh\necho PEER > /etc/peer\n"
          params: {PEER: {get_attr: [first, networks, shared, 0]}}
  second:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      image: cirros
      networks: [{network: shared}]
      metadata: {peer: {get_attr: [first, first_address]}}
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_SERVER_HEAT
      user_data: {get_resource: script}
outputs:
  script: {value: {get_attr: [script, config]}}
