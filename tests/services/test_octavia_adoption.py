"""A load balancer that Heat or OpenTofu made is taken over as it is."""

import os
from pathlib import Path

import pytest
from differential.terraform_tools import OpenTofu
from support.heat_api import RealHeat

from trueup import stacks

TESTS = Path(__file__).parent.parent


def check(stack, adoption, count):
    assert (adoption.unmarked, adoption.next_plan.work, stack.plan().drift) == ([], [], [])
    assert {each.split()[0] for each in stack.writes if "/auth/tokens" not in each} == {"PUT"}
    assert sum("/lbaas/" in each for each in stack.writes) == count


def test_from_real_heat(request, stack):
    if not request.config.getoption("--cloud"):
        pytest.skip("needs a cloud with Heat")
    heat = RealHeat(stack)
    request.addfinalizer(heat.close)
    outputs = heat.create(TESTS / "heat_types/templates/octavia.yaml", {})
    check(stack, stack.run(stacks.adopt_from_heat, heat.name), 8)
    assert stacks.outputs(stack.session, stack.name)["member"].value == outputs["member"]
    stack.destroy(lose=())


@pytest.mark.skipif("TOFU_PREFIX" not in os.environ, reason="needs TOFU_PREFIX")
def test_from_opentofu(stack, image_url):
    text = (TESTS / "terraform/services/octavia.tf").read_text().partition("# Data sources")[0]
    folder = stack.terraform(text.replace('variable "name" {}', f'variable "name" {{ default = "{stack.name}" }}'))
    tofu = OpenTofu(folder, stack.api, {}, image_url)
    assert tofu.run("apply", "-auto-approve", "-parallelism=1") == []  # Octavia can refuse concurrent creates with 400.
    check(stack, stack.run(stacks.adopt_from_tfstate, str(folder / "terraform.tfstate"), stack.source(folder)), 10)
    stack.destroy(lose=())
