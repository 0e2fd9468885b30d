"""The command line as a real process, killed or cut off from a service at a random moment of each change."""

import random
import shlex
import subprocess
from collections import Counter

import pytest
from support.processes import killer, run_disturbed
from support.stack import ref, resource, root_disk, server, volume


def database(size=1, flavor="m1.small", text="one", volumes=("data",)):
    disks = [root_disk(), *({"volume_id": ref(name), "delete_on_termination": True} for name in volumes)]
    nics = [{"subnet": ref("subnet")}]
    return {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.6.0.0/24"),
        "web": resource("Neutron::SecurityGroup", rules=[{"protocol": "tcp"}]),
        "app": server(disks=disks, networks=nics, security_groups=[ref("web")], flavor=flavor, user_data=text),
    } | {name: volume(size) for name in volumes}


GROWN = {"size": 2, "flavor": "m1.medium", "volumes": ("data", "log")}
# Each change, and about how many lines of progress it prints at the least.
LIFE = [(database(), 18), (database(**GROWN), 8), (database(**GROWN, text="two"), 14), (None, 18)]


def check(stack, template, before, volumes):
    counts = Counter(collection for collection, _ in stack.inventory() - before)
    if template is None:
        assert (counts, stack.exists) == ({}, False)
        return
    wanted = template["app"]["properties"]
    disks = len(wanted["block_device_mapping_v2"])
    assert counts == {
        "servers": 1,
        "volumes": disks,
        **dict.fromkeys(["networks", "subnets", "ports", "security_groups"], 1),
    }
    live = stack.get("servers", "app")
    assert (live["status"], live["flavor"]["original_name"]) == ("ACTIVE", wanted["flavor"])
    assert list(stack.disks("app").values()) == [True] * disks
    assert volumes <= stack.disks("app").keys()
    assert not stack.plan().has_changes


def live(stack, dice, disturb):
    before, volumes = stack.inventory(), set()
    for template, lines in LIFE:
        verb, words = ("apply", [stack.source(template).path]) if template else ("destroy", [])
        run_disturbed(stack, verb, words, dice.randint(1, lines), disturb)
        check(stack, template, before, volumes)
        volumes = set(stack.disks("app")) if template else set()


@pytest.mark.parametrize("seed", range(9))
def test_sigkill(request, stack, seed):
    if not request.config.getoption("--thorough"):
        pytest.skip("only with --thorough")
    dice = random.Random(seed)
    live(stack, dice, killer(request, dice))


def test_an_outage(request, stack):
    if not (outages := request.config.getoption("--outage")):
        pytest.skip("needs --outage")

    def cut_off(run):
        for outage in outages:
            subprocess.run(shlex.split(outage), check=True)
        return False

    live(stack, random.Random(" ".join(outages)), cut_off)
