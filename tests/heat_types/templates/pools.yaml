heat_template_version: 2021-04-16
resources:
  scope: {type: OS::Neutron::AddressScope}
  scope6:
    type: OS::Neutron::AddressScope
    properties: {name: pools-six, ip_version: 6}
  pool:
    type: OS::Neutron::SubnetPool
    properties:
      prefixes: [10.60.0.0/17, 10.60.128.0/17]
      address_scope: {get_resource: scope}
      min_prefixlen: 20
      default_prefixlen: 24
      max_prefixlen: 28
      default_quota: 4096
      tags: [a, b]
  pool6:
    type: OS::Neutron::SubnetPool
    properties: {prefixes: ["fd00:60::/48"], address_scope: {get_resource: scope6}}
  net: {type: OS::Neutron::Net}
  usual:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, subnetpool: {get_resource: pool}}
  small:
    type: OS::Neutron::Subnet
    depends_on: usual
    properties: {network: {get_resource: net}, subnetpool: {get_resource: pool}, prefixlen: 26}
  six:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, subnetpool: {get_resource: pool6}, ip_version: 6}
outputs:
  ids: {value: [{get_resource: scope}, {get_resource: pool}]}
  drawn: {value: [{get_attr: [usual, cidr]}, {get_attr: [small, cidr]}, {get_attr: [six, cidr]}]}
  scope: {value: {get_attr: [scope, show]}}
  pool:
    value:
      - {get_attr: [pool, show, prefixes]}
      - {get_attr: [pool, show, default_prefixlen]}
      - {get_attr: [pool, show, description]}
      - {get_attr: [pool6, show, ip_version]}
  source: {value: {get_attr: [usual, show, subnetpool_id]}}
