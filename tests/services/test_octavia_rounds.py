"""Load balancers whose children wait for a later round."""

from trueup import stacks


def test_a_balancer_is_replaced_only_once_the_addresses_of_its_members_are_known(stack):
    template = stack.terraform("""
        data "openstack_networking_subnet_v2" "shared" { name = "shared-v4" }
        resource "openstack_networking_port_v2" "web" {
          network_id = data.openstack_networking_subnet_v2.shared.network_id
        }
        resource "openstack_lb_loadbalancer_v2" "lb" { vip_subnet_id = data.openstack_networking_subnet_v2.shared.id }
        resource "openstack_lb_pool_v2" "pool" {
          loadbalancer_id = openstack_lb_loadbalancer_v2.lb.id
          protocol        = "HTTP"
          lb_method       = "ROUND_ROBIN"
        }
        resource "openstack_lb_members_v2" "all" {
          pool_id = openstack_lb_pool_v2.pool.id
          member {
            address       = openstack_networking_port_v2.web.all_fixed_ips[0]
            protocol_port = 80
          }
        }
        output "vip" { value = openstack_lb_loadbalancer_v2.lb.vip_address }
    """)
    vip, old = stack.apply(template).outputs["vip"].value, stack.ids
    replaced = ["openstack_networking_port_v2.web", "openstack_lb_loadbalancer_v2.lb"]
    plan = stack.plan(replace=replaced)
    assert ({step.kind for step in plan.work}, plan.losses) == ({"port"}, {})
    approval = stack.approval(confirm_more=lambda plan: True)  # The first plan cannot show the member's delete.
    outcome = stack.run(stacks.apply, stack.source(template), stacks.Options(replace=replaced), approval)
    assert (outcome.errors, outcome.outputs["vip"].value, stack.plan().work) == ([], vip, [])
    assert all(stack.ids[key] != old[key] for key in replaced)
