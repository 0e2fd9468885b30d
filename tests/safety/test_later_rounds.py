"""A later round does no more harm than the approved plan showed, unless the user agrees."""

import pytest
from support import instances
from support.stack import message_of

from trueup import stacks
from trueup.model.diagnostics import TrueupError

APP = "openstack_compute_instance_v2.app[0]"
SPARE = "openstack_networking_network_v2.spare[1]"


def counted(stack, networks=2, flavor="m1.tiny", more=""):
    """Each count rests on the id of a resource that is replaced, so it is known only in a second round."""
    return stack.terraform(f"""
        resource "terraform_data" "seed" {{ triggers_replace = [{networks}, "{flavor}"] }}
        locals {{ one = min(length(terraform_data.seed.id), 1) }}
        resource "openstack_networking_network_v2" "spare" {{ count = local.one * {networks} }}
        resource "openstack_compute_instance_v2" "app" {{
          count        = local.one
          name         = "app"
          image_name   = "cirros"
          flavor_name  = "{flavor}"
          network_mode = "none"
        }}
        {more}""")


def held(stack):
    return SPARE in stack.ids, stack.get("servers", APP)["flavor"]["original_name"]


CHANGES = [
    pytest.param({"networks": 1}, f"{SPARE}: the next round would delete it", (False, "m1.tiny"), id="delete"),
    pytest.param({"flavor": "m1.small"}, f"{APP}: the next round would interrupt it", (True, "m1.small"), id="resize"),
]


@pytest.mark.parametrize(("change", "message", "result"), CHANGES)
def test_unannounced_harm_is_refused_until_a_plan_has_shown_it(stack, change, message, result):
    stack.apply(counted(stack))
    with pytest.raises(TrueupError) as refusal:
        stack.attempt(counted(stack, **change), lose=[APP])
    assert message in message_of(refusal.value)
    assert held(stack) == (True, "m1.tiny")
    stack.apply()
    assert held(stack) == result


@pytest.mark.parametrize("agrees", [True, False])
def test_a_user_who_can_be_asked_is_asked(stack, agrees):
    stack.apply(counted(stack))
    asked = []
    approval = stack.approval([APP], confirm_more=lambda plan: asked.append(plan.work) or agrees)
    try:
        stack.run(stacks.apply, stack.source(counted(stack, 1)), None, approval)
    except TrueupError:
        assert not agrees
    assert [[step.key for step in steps] for steps in asked] == [[SPARE]]
    assert held(stack) == (not agrees, "m1.tiny")


def test_a_loss_that_waits_for_the_last_round_is_shown_in_the_first_plan(stack):
    old = "openstack_blockstorage_volume_v3.old"
    stack.apply(counted(stack, more='resource "openstack_blockstorage_volume_v3" "old" { size = 1 }'))
    id = stack.ids[old]
    assert [(step.action, step.key) for step in stack.plan(counted(stack, 3)).later] == [("delete", old)]
    stack.apply(counted(stack, 3), lose=[old, APP])
    assert (stack.events[-1].key, stack.get("volumes", id)) == (old, None)


def test_a_needless_replacement_drops_no_other_change_that_no_plan_can_know(stack):
    def configuration(stamp):
        lines = 'user_data = "as ever${substr(timestamp(), 0, 0)}"', f"metadata = {{ at = {stamp} }}"
        return instances.instance(stack, instances.PLAIN, *lines)

    assert stack.attempt(configuration('"never"')).succeeded
    id = stack.ids[instances.APP]
    assert stack.attempt(configuration("timestamp()"), lose=[instances.APP]).succeeded
    assert stack.get("servers", id)["metadata"]["at"] != "never"


@pytest.mark.parametrize(("new", "stays"), [('base64gzip("old")', True), ('base64gzip("new")', False), ('"#x"', False)])
def test_binary_user_data_that_the_plan_cannot_know_replaces_only_if_it_differs(stack, new, stays):
    def configuration(data, run):
        line = f'user_data = "${{{data}}}${{substr({instances.LATE}, 0, 0)}}"'
        return instances.instance(stack, instances.PLAIN, line, beside=instances.known_late(run))

    stack.apply(configuration('base64gzip("old")', 1))
    id = stack.ids[instances.APP]
    stack.apply(configuration(new, 2), lose=[instances.APP])
    assert (stack.ids[instances.APP] == id) is stays
