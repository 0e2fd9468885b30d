# Web servers behind a load balancer, with a public name, a container for uploads and a key to sign cookies with.
#
#   trueup apply site examples/web-tier/site.yaml --sandbox
#   trueup apply site --sandbox -P nodes=3
heat_template_version: 2021-04-16

parameters:
  nodes: {type: number, default: 2}
  domain: {type: string, default: shop.example., description: "A zone that no other project has, with its final dot"}
  image: {type: string, default: ubuntu}
  flavor: {type: string, default: m1.small}
  public_network: {type: string, default: public}

resources:
  network:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 10.80.0.0/24
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: public_network}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

  balancer:
    type: OS::Octavia::LoadBalancer
    properties:
      vip_subnet: {get_resource: subnet}
  http:
    type: OS::Octavia::Listener
    properties:
      loadbalancer: {get_resource: balancer}
      protocol: HTTP
      protocol_port: 80
  backends:
    type: OS::Octavia::Pool
    properties:
      listener: {get_resource: http}
      protocol: HTTP
      lb_algorithm: LEAST_CONNECTIONS
  health:
    type: OS::Octavia::HealthMonitor
    properties:
      pool: {get_resource: backends}
      type: HTTP
      url_path: /healthz
      delay: 10
      timeout: 5
      max_retries: 3
  public_address:
    type: OS::Neutron::FloatingIP
    depends_on: uplink
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_attr: [balancer, vip_port_id]}

  web:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: nodes}
      resource_def:
        type: node.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          subnet: {get_resource: subnet}
          pool: {get_resource: backends}

  zone:
    type: OS::Designate::Zone
    properties:
      name: {get_param: domain}
      email: hostmaster@example.org
  www:
    type: OS::Designate::RecordSet
    properties:
      zone: {get_resource: zone}
      name: {list_join: [., [www, {get_param: domain}]]}
      type: A
      records: [{get_attr: [public_address, floating_ip_address]}]

  uploads:
    type: OS::Swift::Container
    properties:
      name: {list_join: ["", [{get_param: domain}, uploads]]}
  cookie_key:
    type: OS::Barbican::Order
    properties:
      type: key
      name: cookie-key
      algorithm: aes
      bit_length: 256

outputs:
  address:
    value: {get_attr: [public_address, floating_ip_address]}
