heat_template_version: 2021-04-16

resources:
  net:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.31.0.0/24, enable_dhcp: false}
  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}, vip_address: 10.31.0.10, description: said}
  listener:
    type: OS::Octavia::Listener
    properties:
      loadbalancer: {get_resource: balancer}
      protocol: HTTP
      protocol_port: "80"
      connection_limit: 50
      allowed_cidrs: [192.0.2.0/24]
  pool:
    type: OS::Octavia::Pool
    properties:
      listener: {get_resource: listener}
      protocol: HTTP
      lb_algorithm: ROUND_ROBIN
      session_persistence: {type: SOURCE_IP}
  static:
    type: OS::Octavia::Pool
    properties: {name: static, loadbalancer: {get_resource: balancer}, protocol: HTTP, lb_algorithm: SOURCE_IP}
  member:
    type: OS::Octavia::PoolMember
    properties:
      pool: {get_resource: pool}
      subnet: {get_resource: subnet}
      address: 10.31.0.200
      protocol_port: 8080
      weight: 3
      monitor_port: 8081
      tags: [blue]
  monitor:
    type: OS::Octavia::HealthMonitor
    properties: {pool: {get_resource: pool}, type: HTTP, delay: 5, timeout: 3, max_retries: 2, url_path: /up}
  policy:
    type: OS::Octavia::L7Policy
    depends_on: pool
    properties: {listener: {get_resource: listener}, action: REDIRECT_TO_POOL, redirect_pool: {get_resource: static}}
  rule:
    type: OS::Octavia::L7Rule
    properties: {l7policy: {get_resource: policy}, type: PATH, compare_type: STARTS_WITH, value: /static}

outputs:
  balancer:
    value:
      - {get_attr: [balancer, vip_address]}
      - {get_attr: [balancer, vip_port_id]}
      - {get_attr: [balancer, vip_subnet_id]}
      - {get_attr: [balancer, flavor_id]}
  listener: {value: [{get_attr: [listener, loadbalancers]}, {get_attr: [listener, default_pool_id]}]}
  pool: {value: [{get_attr: [pool, healthmonitor_id]}, {get_attr: [pool, listeners]}, {get_attr: [pool, members]}]}
  member: {value: [{get_resource: member}, {get_attr: [member, show, address]}]}
  monitor: {value: {get_attr: [monitor, pools]}}
  policy: {value: [{get_attr: [policy, rules]}, {get_resource: rule}]}
