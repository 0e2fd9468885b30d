"""The command line as a real process, killed or cut off from a service at a random moment of each change."""

import json
import os
import random
import shlex
import subprocess
import sys
import time
from collections import Counter

import pytest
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
    """`disturb(process)` says whether the same command must be run again."""
    (clouds := stack.folder / "clouds.yaml").write_text(json.dumps({"clouds": {"it": stack.api.config}}))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
    environment |= {"OS_CLIENT_CONFIG_FILE": str(clouds), "OS_CLOUD": "it", "TRUEUP_STATE": stack.session.state}
    before, volumes = stack.inventory(), set()
    for template, lines in LIFE:
        verb = ["apply", stack.name, stack.source(template).path] if template else ["destroy", stack.name]
        command = [sys.executable, "-m", "trueup", *verb, "--yes", *["--allow-data-loss", "*"] * (not template)]
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as run:
            for _ in range(dice.randint(1, lines)):
                run.stderr.readline()
            again = disturb(run)
            said = run.stderr.read()
        print(verb[0], "ended with", run.returncode)
        assert again or run.returncode == 0, said
        if again and (template or stack.exists):
            resumed = subprocess.run(command, env=environment, capture_output=True, text=True)
            assert resumed.returncode == 0, resumed.stderr
        check(stack, template, before, volumes)
        volumes = set(stack.disks("app")) if template else set()


@pytest.mark.parametrize("seed", range(9))
def test_sigkill(request, stack, seed):
    if not request.config.getoption("--thorough"):
        pytest.skip("only with --thorough")
    dice = random.Random(seed)

    def kill(run):
        time.sleep(dice.uniform(0, 0.4 if request.config.getoption("--cloud") else 0.01))
        run.kill()
        return True

    live(stack, dice, kill)


def test_an_outage(request, stack):
    if not (outages := request.config.getoption("--outage")):
        pytest.skip("needs --outage")

    def cut_off(run):
        for outage in outages:
            subprocess.run(shlex.split(outage), check=True)
        return False

    live(stack, random.Random(" ".join(outages)), cut_off)
