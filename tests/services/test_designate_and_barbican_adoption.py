"""What real Heat or OpenTofu has made in Designate and Barbican is adopted with an empty plan."""

import asyncio
import os
from pathlib import Path

import pytest
from differential.terraform_tools import OpenTofu
from support.heat_api import RealHeat

from trueup import stacks

TESTS = Path(__file__).parents[1]


@pytest.mark.parametrize("service", ["designate", "barbican"])
def test_from_heat(request, stack, service):
    if not request.config.getoption("--cloud"):
        pytest.skip("needs a real Heat")
    heat = RealHeat(stack)
    try:
        heat.create(TESTS / f"heat_types/templates/{service}.yaml", {})
        adoption = asyncio.run(stacks.adopt_from_heat(stack.session, heat.name, heat.name))
        stack.name = heat.name  # The zones are named after the stack.
        assert (adoption.next_plan.work, adoption.unmarked) == ([], [])
        ids = stack.ids
        stack.run(stacks.retire)
        assert not heat.exists
        assert (stack.plan().work, stack.plan().drift, stack.ids) == ([], [], ids)
    finally:
        heat.close()


@pytest.mark.skipif("TOFU_PREFIX" not in os.environ, reason="needs TOFU_PREFIX")
@pytest.mark.parametrize("service", ["designate", "barbican"])
def test_from_opentofu(stack, service):
    text = (TESTS / f"terraform/services/{service}.tf").read_text().replace("{}", f'{{ default = "{stack.name}" }}', 1)
    tofu = OpenTofu(folder := stack.terraform(text), stack.api, {}, "")
    assert tofu.problems() == []
    adoption = stack.run(stacks.adopt_from_tfstate, str(folder / "terraform.tfstate"), stack.source(folder))
    assert (adoption.next_plan.work, adoption.unmarked, stack.ids) == ([], [], tofu.ids())
