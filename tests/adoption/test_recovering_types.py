from pathlib import Path

import pytest
from support.adoption import lose_state, take

from trueup import stacks

TEMPLATES = Path(__file__).parent.parent / "heat_types/templates"
NAMES = ["disks_inline", "disks_old_form", "ec2_addresses", "image", "routes", "server", "server_networks"]


@pytest.mark.parametrize("name", NAMES)
def test_a_template_is_recovered_with_an_empty_plan(sandbox, stack, image_url, name):
    template = TEMPLATES / f"{name}.yaml"
    values = {"image_url": image_url} if "image_url" in template.read_text() else {}
    assert stack.attempt(template, values).succeeded
    ids = stack.ids
    lose_state(stack)
    takeover = take(stack, stacks.recover, stack.source(template, values))
    assert (takeover.next_plan.work, takeover.next_plan.drift, stack.writes) == ([], [], [])
    assert all(ids[each.key] == each.id for each in takeover.taken if each.id)
