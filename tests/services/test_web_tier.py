"""The web tier of examples/, which uses six services, from its create or its adoption to its destroy."""

import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from differential.terraform_tools import OpenTofu
from support.adoption import lose_state
from support.heat_api import RealHeat
from support.processes import killer, run_disturbed
from support.stack import listed, summary

from trueup import stacks

EXAMPLE = Path(__file__).parents[2] / "examples/web-tier"
LANGUAGES = {"heat": EXAMPLE / "site.yaml", "terraform": EXAMPLE}
pytestmark = pytest.mark.services("octavia", "designate", "swift", "barbican")


def values(stack, nodes):
    return {"domain": f"{stack.name}.example.", "nodes": str(nodes)}


def check(stack, nodes):
    """Check that the name leads through the balancer to each server. Return the ids that scaling must keep."""

    def read(service, path):
        return listed(stack.api, service, path, path.partition("?")[0].rpartition("/")[2])

    [balancer], [pool] = (read("load-balancer", f"/lbaas/{name}") for name in ("loadbalancers", "pools"))
    [address], [zone] = read("network", "/floatingips"), read("dns", "/zones")
    [name] = read("dns", f"/zones/{zone['id']}/recordsets?type=A")
    [secret], [container] = read("key-manager", "/secrets"), stack.api("object-store", "GET", "?format=json")
    assert (name["records"], address["port_id"]) == ([address["floating_ip_address"]], balancer["vip_port_id"])
    assert (balancer["provisioning_status"], pool["listeners"]) == ("ACTIVE", balancer["listeners"])
    assert pool["healthmonitor_id"]

    servers = stack.call("GET", "/servers/detail")
    members = read("load-balancer", f"/lbaas/pools/{pool['id']}/members")
    addresses = [each["addr"] for server in servers for on in server["addresses"].values() for each in on]
    assert Counter(each["address"] for each in members) == Counter(addresses)
    assert [each["status"] for each in servers] == ["ACTIVE"] * nodes
    return balancer["id"], pool["id"], address["id"], name["id"], secret["secret_ref"], container["name"]


@pytest.mark.lab
@pytest.mark.parametrize("language", LANGUAGES)
def test_it_scales_out_and_in_and_is_recovered(stack, language):
    stack.apply(LANGUAGES[language], values(stack, 1))
    kept = check(stack, 1)
    assert {step.action for step in stack.apply(parameters={"nodes": "3"}).done} == {"create"}
    assert check(stack, 3) == kept
    assert {step.action for step in stack.apply(parameters={"nodes": "1"}, lose=["*"]).done} == {"delete"}
    assert check(stack, 1) == kept

    ids = stack.ids
    lose_state(stack)
    adoption = stack.run(stacks.recover, stack.source(LANGUAGES[language], values(stack, 1)))
    assert (summary(adoption.next_plan.work), stack.ids) == ([], ids)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("language", LANGUAGES)
def test_it_survives_sigkill(request, stack, language, seed):
    if not request.config.getoption("--thorough"):
        pytest.skip("only with --thorough")
    dice, before = random.Random(f"{language}{seed}"), stack.inventory()
    for nodes, lines in [(1, 34), (3, 16), (1, 16)]:
        flag = "-P" if language == "heat" else "--var"
        words = [word for name, value in values(stack, nodes).items() for word in (flag, f"{name}={value}")]
        words += ["--allow-data-loss", "*"]
        run_disturbed(stack, "apply", [LANGUAGES[language], *words], dice.randint(1, lines), killer(request, dice))
        check(stack, nodes)
        assert not stack.plan().has_changes
    run_disturbed(stack, "destroy", [], dice.randint(1, 34), killer(request, dice))
    assert (stack.inventory(), stack.exists) == (before, False)


def check_adopted(stack, use_case, *arguments):
    kept = check(stack, 1)
    assert stack.run(use_case, *arguments).unmarked == []
    plan = stack.plan()
    assert (summary(plan.work), plan.drift) == ([], [])
    stack.apply(parameters={"nodes": "2"})
    assert check(stack, 2) == kept
    stack.destroy()


def test_it_is_adopted_from_heat(request, stack):
    if not request.config.getoption("--cloud"):
        pytest.skip("needs real Heat")
    heat = RealHeat(stack)
    request.addfinalizer(heat.close)
    heat.create(LANGUAGES["heat"], values(stack, 1))
    check_adopted(stack, stacks.adopt_from_heat, heat.name)


@pytest.mark.skipif("TOFU_PREFIX" not in os.environ, reason="needs TOFU_PREFIX")
def test_it_is_adopted_from_opentofu(stack, image_url):
    folder = shutil.copytree(EXAMPLE, stack.folder / "terraform")
    tofu, given = OpenTofu(folder, stack.api, {}, image_url), values(stack, 1)
    assert tofu.run("apply", "-auto-approve", *(f"-var={name}={value}" for name, value in given.items())) == []
    check_adopted(stack, stacks.adopt_from_tfstate, str(folder / "terraform.tfstate"), stack.source(folder, given))
