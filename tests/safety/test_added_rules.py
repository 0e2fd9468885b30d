"""A repair removes the rules that someone added to the stack's security group, but never another stack's."""

import pytest
from support.routed import block
from support.stack import Stack

from trueup.stacks import DataLossRefused

GROUP = "openstack_networking_secgroup_v2.g"


def rule(group, port):
    ports = f"port_range_min = {port}", f"port_range_max = {port}", 'description = "ours"'
    lines = f"security_group_id = {group}", 'direction = "ingress"', 'ethertype = "IPv4"', 'protocol = "tcp"', *ports
    return block("networking_secgroup_rule_v2", "r", *lines)


def open_ports(stack):
    return {each["port_range_min"] for each in stack.get("security-groups", GROUP)["security_group_rules"]}


def add_telnet(stack):
    fields = {"direction": "ingress", "protocol": "tcp", "port_range_min": 23, "port_range_max": 23}
    stack.call(
        "POST", "/security-group-rules", {"security_group_rule": fields | {"security_group_id": stack.ids[GROUP]}}
    )


@pytest.fixture
def stack(stack):
    stack.apply(stack.terraform(block("networking_secgroup_v2", "g", 'name = "g"') + rule(f"{GROUP}.id", 22)))
    return stack


@pytest.mark.lab
def test_a_repair_removes_it_and_the_plan_says_what_it_opens(stack):
    add_telnet(stack)
    assert (stack.apply().done, open_ports(stack)) == ([], {None, 22, 23})
    plan = stack.plan(repair=[GROUP])
    (step,) = plan.work
    assert (step.action, [each.repaired for each in plan.drift]) == ("delete", [True])
    assert "opens tcp port 23 to 0.0.0.0/0" in step.reason
    stack.apply(repair=[GROUP], lose=[step.key])
    assert (open_ports(stack), stack.plan().drift) == ({None, 22}, [])


def test_an_unmarked_rule_from_another_state_goes_only_with_consent(stack, tmp_path):
    (folder := tmp_path / "other").mkdir()
    other = Stack(folder, stack.api, stack.writes)
    other.apply(other.terraform(rule(f'"{stack.ids[GROUP]}"', 5432).replace("ours", "x" * 250)))
    assert "a stack in another state" in stack.refused(repair=[GROUP], error=DataLossRefused)
    assert open_ports(stack) == {None, 22, 5432}
    other.destroy()


@pytest.mark.parametrize("known_by", ["mark", "state"])
def test_another_stacks_rule_stays(stack, tmp_path, known_by):
    (folder := tmp_path / "other").mkdir()
    other = Stack(folder, stack.api, stack.writes, state=stack.session.state if known_by == "state" else None)
    text = rule(f'"{stack.ids[GROUP]}"', 5432)
    # A rule with no room for a mark is like one that the first release made.
    other.apply(other.terraform(text.replace("ours", "x" * 250) if known_by == "state" else text))
    add_telnet(stack)
    stack.apply(repair=[GROUP], lose=[GROUP])
    assert open_ports(stack) == {None, 22, 5432}
    other.destroy()
    assert open_ports(stack) == {None, 22}
