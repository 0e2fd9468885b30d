heat_template_version: 2021-04-16
description: Networks that only an operator may make.
resources:
  provider:
    type: OS::Neutron::ProviderNet
    properties: {network_type: vxlan, segmentation_id: "4711", shared: false, tags: [wired]}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: provider}, cidr: 10.11.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public, enable_snat: false}}
outputs:
  provider: {value: [{get_attr: [provider, status]}, {get_attr: [provider, subnets]}]}
  segment:
    value:
      str_replace: {template: VNI ID, params: {ID: {get_attr: [provider, show, "provider:segmentation_id"]}}}
  snat: {value: {get_attr: [router, external_gateway_info, enable_snat]}}
