"""A description with no room for the ownership mark stays whole, and its object stays the stack's."""

import pytest
from support.adoption import lose_state
from support.api import until
from support.routed import block

from trueup import stacks
from trueup.executor import PACING
from trueup.sandbox import Fault

LONG, OTHER = "a" * 255, "b" * 203
NETWORK = "openstack_networking_network_v2.n"


def network(stack, text, tags='["x.y"]'):
    lines = 'name = "wordy"', f'description = "{text}"', f"tags = {tags}"
    shown = f'output "n" {{\nvalue = [{NETWORK}.description, {NETWORK}.all_tags]\n}}\n'
    return stack.terraform(block("networking_network_v2", "n", *lines) + shown)


def notes(diagnostics):
    return [each.severity for each in diagnostics if "no room for the ownership mark" in each.message]


@pytest.mark.lab
def test_it_is_created_changed_and_recovered(stack):
    assert notes(stack.plan(network(stack, LONG)).diagnostics) == ["note"]
    for text, tag in ((LONG, "x.y"), ("short", "x.y"), (OTHER, "z.y")):
        assert stack.apply(network(stack, text, f'["{tag}"]')).outputs["n"].value == [text, [tag]]
        live = stack.get("networks", NETWORK)
        is_long = text != "short"
        assert (live["description"] == text, len(live["tags"]), stack.plan().drift) == (is_long, 1 + is_long, [])
    ids = stack.ids
    lose_state(stack)
    stack.run(stacks.recover, stack.source(network(stack, OTHER, '["z.y"]')))
    assert stack.ids == ids
    stack.destroy(lose=())


@pytest.mark.lab
def test_it_is_imported_and_forgotten_as_it_is(stack):
    id = stack.call("POST", "/networks", {"network": {"name": "wordy", "description": LONG}})["id"]
    adoption = stack.run(stacks.import_object, NETWORK, id, stack.source(network(stack, LONG, "[]")))
    live = stack.get("networks", id)
    assert (live["description"], len(live["tags"]), adoption.next_plan.work) == (LONG, 1, [])
    assert notes(adoption.diagnostics) == ["note"]
    stack.run(stacks.forget, NETWORK)
    live = stack.get("networks", id)
    assert (live["description"], live["tags"]) == (LONG, [])
    stack.remove("networks", id)


@pytest.mark.parametrize(("method", "path"), [("POST", "/networks"), ("PUT", "/tags/"), ("PUT", "/networks/[^/]*$")])
def test_a_lost_reply_leaves_one_object_with_the_whole_text(sandbox, stack, method, path):
    fault = sandbox.inject(Fault(method=method, path=path, when="after", reset=True))
    stack.apply(network(stack, LONG))
    assert ([each["description"] for each in stack.call("GET", "/networks?name=wordy")], fault.hits) == ([LONG], 1)


def test_the_twin_from_a_create_that_lands_late_is_removed(sandbox, stack):
    sandbox.inject(Fault(method="POST", path="/networks", act_later=PACING.grace * 3))
    assert stack.attempt(network(stack, LONG)).succeeded
    until(lambda: len(stack.inventory()) == 2)
    stack.apply()
    assert stack.inventory() == {("networks", stack.ids[NETWORK])}
