"""Containers, shares and share networks that Heat has made."""

from pathlib import Path

import pytest

from trueup import stacks

TEMPLATES = Path(__file__).parent.parent / "heat_types/templates"


@pytest.mark.parametrize("service, output", [("swift", "names"), ("manila", "ids")])
def test_from_heat(stack, heat, service, output):
    ids = heat.create(TEMPLATES / f"{service}.yaml", {})[output]
    adoption = stack.run(stacks.adopt_from_heat, heat.name)
    assert (adoption.next_plan.work, adoption.next_plan.drift, adoption.unmarked) == ([], [], [])
    assert set(ids) <= set(stack.ids.values())
