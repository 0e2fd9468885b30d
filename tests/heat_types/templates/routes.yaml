heat_template_version: 2021-04-16
description: Routes one by one and as a set, on one router.
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.5.0.0/24}
  router: {type: OS::Neutron::Router}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  one:
    type: OS::Neutron::ExtraRoute
    depends_on: interface
    properties: {router_id: {get_resource: router}, destination: 192.0.2.0/24, nexthop: 10.5.0.7}
  several:
    type: OS::Neutron::ExtraRouteSet
    depends_on: one
    properties:
      router: {get_resource: router}
      routes:
        - {destination: 198.51.100.0/25, nexthop: 10.5.0.8}
        - {destination: 198.51.100.128/25, nexthop: 10.5.0.9}
outputs:
  ids: {value: [{get_resource: one}, {get_resource: several}]}
