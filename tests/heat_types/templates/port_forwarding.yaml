heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [{subnet: {get_resource: subnet}, ip_address: 10.9.0.5}]
  ip:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  ssh:
    type: OS::Neutron::FloatingIPPortForward
    depends_on: uplink
    properties:
      floating_ip: {get_resource: ip}
      protocol: tcp
      external_port: 2222
      internal_port: {get_resource: port}
      internal_ip_address: 10.9.0.5
      internal_port_number: 22
outputs:
  id: {value: {get_resource: ssh}}
