heat_template_version: 2021-04-16
description: Floating IPs that are free, bound inline and bound by an association.
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  double:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.7.0.11}, {ip_address: 10.7.0.12}]}
  single:
    type: OS::Neutron::Port
    properties: {network: {get_resource: net}}
  free:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, value_specs: {description: spare}}
  inline:
    type: OS::Neutron::FloatingIP
    depends_on: interface
    properties: {floating_network: public, port_id: {get_resource: double}, fixed_ip_address: 10.7.0.12}
  associated:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  association:
    type: OS::Neutron::FloatingIPAssociation
    depends_on: interface
    properties: {floatingip_id: {get_resource: associated}, port_id: {get_resource: single}}
outputs:
  free: {value: {get_attr: [free]}}
  inline: {value: {get_attr: [inline]}}
  associated: {value: {get_attr: [associated]}}
