# One web server of site.yaml, and its place in the load balancer's pool.
heat_template_version: 2021-04-16

parameters:
  image: {type: string}
  flavor: {type: string}
  subnet: {type: string}
  pool: {type: string}

resources:
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - subnet: {get_param: subnet}
  backend:
    type: OS::Octavia::PoolMember
    properties:
      pool: {get_param: pool}
      subnet: {get_param: subnet}
      address: {get_attr: [server, first_address]}
      protocol_port: 8080
