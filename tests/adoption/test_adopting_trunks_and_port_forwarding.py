import json
from pathlib import Path

import pytest
from support.adoption import lose_state, take

from trueup import stacks

TESTS = Path(__file__).parent.parent
LINKS = {"trunks": "subport", "port_forwarding": "port_forwarding"}


def owned_kinds(stack):
    """Return the kinds of what a destroy would delete, and not merely leave."""
    return {step.kind for step in stack.destroy().done if step.action == "delete"}


@pytest.mark.parametrize("name", LINKS)
def test_from_heat(stack, heat, name):
    heat.create(TESTS / f"heat_types/templates/{name}.yaml", {})
    assert take(stack, stacks.adopt_from_heat, heat.name).next_plan.work == []
    assert LINKS[name] in owned_kinds(stack)


@pytest.mark.parametrize("name", LINKS)
def test_from_a_state_file(stack, name):
    folder, values = stack.terraform((TESTS / f"terraform/services/{name}.tf").read_text()), {"name": stack.name}
    stack.apply(folder, values)
    ids = stack.ids
    lose_state(stack)
    resources = [
        {"mode": "managed", "type": type, "name": label, "instances": [{"attributes": {"id": id.split("/")[-1]}}]}
        for key, id in ids.items()
        if "/" not in key
        for type, label in [key.split(".")]
    ]
    (state := stack.folder / "old.tfstate").write_text(json.dumps({"version": 4, "resources": resources}))
    assert take(stack, stacks.adopt_from_tfstate, str(state), stack.source(folder, values)).next_plan.work == []
    assert stack.ids == ids
    assert LINKS[name] in owned_kinds(stack)
