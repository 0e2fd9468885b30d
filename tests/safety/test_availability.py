"""No more servers are down at once than the user allows, and a run that is stopped leaves none down."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
import yaml
from support.stack import ref, root_disk, server, volume

from trueup import stacks
from trueup.sandbox import Fault

NODES = [f"openstack_compute_instance_v2.db[{index}]" for index in range(3)]


def cluster(stack, flavor="m1.tiny", more=""):
    return stack.terraform(f"""
        resource "openstack_compute_instance_v2" "db" {{
          count       = 3
          name        = "db-${{count.index}}"
          image_name  = "cirros"
          flavor_name = "{flavor}"
          network {{ name = "shared" }}
          {more}
        }}""")


def flavors(stack):
    return [stack.get("servers", key)["flavor"]["original_name"] for key in NODES]


def started(stack):
    return [event.key for event in stack.events if event.phase == "started" and event.kind == "server"]


def test_a_stopped_node_goes_first_and_no_second_is_interrupted(stack):
    stack.apply(cluster(stack))
    stack.act(NODES[2], "os-stop", ends="SHUTOFF")
    outcome = stack.attempt(cluster(stack, "m1.small"))
    assert (outcome.succeeded, flavors(stack)) == (False, ["m1.tiny", "m1.tiny", "m1.small"])
    assert f"{NODES[2]} is SHUTOFF" in outcome.errors[0].message
    assert "--max-unavailable 2" in stack.refused()
    stack.act(NODES[2], "os-start", ends="ACTIVE")
    stack.apply()
    assert flavors(stack) == ["m1.small"] * 3


def test_a_higher_limit_rolls_past_a_stopped_node(stack):
    stack.apply(cluster(stack))
    stack.act(NODES[2], "os-stop", ends="SHUTOFF")
    stack.apply(cluster(stack, "m1.small"), max_unavailable=2)
    phases = [event.phase for event in stack.events if event.key != NODES[2] and event.phase != "waiting"]
    assert phases == ["started", "done"] * 2


@pytest.mark.parametrize("mishap", ["stopped", "deleted"])
def test_a_node_that_is_down_is_brought_back_before_the_others_go(stack, mishap):
    stack.apply(cluster(stack))
    if mishap == "stopped":
        stack.act(NODES[2], "os-stop", ends="SHUTOFF")
    else:
        stack.remove("servers", NODES[2])
    stack.apply(cluster(stack, more='user_data = "two"'), lose=["*"])
    assert started(stack)[0] == NODES[2]
    back = next(i for i, e in enumerate(stack.events) if (e.key, e.action, e.phase) == (NODES[2], "create", "done"))
    assert all(event.key.startswith(NODES[2]) for event in stack.events[:back])


def test_a_node_that_the_template_stops_does_not_hold_up_a_roll(stack):
    more = 'power_state = count.index == 2 ? "shutoff" : "active"'
    stack.apply(cluster(stack, more=more))
    stack.apply(cluster(stack, "m1.small", more))
    assert flavors(stack) == ["m1.small"] * 3


@pytest.mark.parametrize("rule", ["", "create_before_destroy = true"], ids=["deleted first", "created first"])
def test_a_failed_postcondition_stops_the_roll(stack, rule):
    def release(number):
        return f"""user_data = "release {number}"
          lifecycle {{
            {rule}
            postcondition {{
              condition     = length(self.id) > {0 if number == 1 else 100}
              error_message = "It is not healthy."
            }}
          }}"""

    stack.apply(cluster(stack, more=release(1)))
    old = [stack.ids[key] for key in NODES]
    outcome = stack.attempt(cluster(stack, more=release(2)), lose=["*"])
    assert outcome.failed[0].key in NODES
    assert "It is not healthy." in outcome.errors[0].message
    assert [bool(stack.get("servers", id)) for id in old] == [bool(rule), True, True]


def database(text, **more):
    return {"root": volume(image="cirros"), "db": server(user_data=text, disks=[ROOT], **more)}


ROOT = {"boot_index": 0, "volume_id": ref("root")}


def stopped_at_first_step(stack, template, lose=()):
    approval = stack.approval(lose)
    approval.on_event = lambda event: approval.wind_down()
    return stack.run(stacks.apply, stack.source(template), None, approval)


def test_a_stopped_run_finishes_the_outage_that_it_began_and_begins_no_other(stack):
    def pair(text):
        return {name: server(user_data=text, disks=[root_disk()]) for name in ("a", "b")}

    stack.apply(pair("one"))
    old = stack.ids
    outcome = stopped_at_first_step(stack, pair("two"))
    assert (outcome.stopped, outcome.unavailable) == (True, [])
    assert [stack.get("servers", key)["status"] for key in "ab"] == ["ACTIVE"] * 2
    assert [stack.ids[key] == old[key] for key in "ab"] == [False, True]
    assert stack.disks("a") == {old["a/root"]: True}


def test_a_stopped_run_finishes_the_swap_of_a_disk(stack):
    def template(disk):
        return {"one": volume(), "two": volume(), "db": server(disks=[{"volume_id": ref(disk)}])}

    stack.apply(template("one"))
    stopped_at_first_step(stack, template("two"))
    assert list(stack.disks("db")) == [stack.ids["two"]]


@pytest.fixture
def paused(stack, sandbox, tmp_path, monkeypatch):
    """A command that replaces a server, an event for when it stops the old one, and an event that lets it go on."""
    stack.apply(database("one"))
    (tmp_path / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"test": stack.api.config}}))
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    monkeypatch.setenv("OS_CLOUD", "test")
    reached, release = threading.Event(), threading.Event()
    sandbox.inject(Fault(method="POST", path="/action", when="after", hook=lambda _: (reached.set(), release.wait())))
    line = ["apply", stack.name, stack.source(database("two")).path, "--yes", "--state", stack.session.state]
    yield [sys.executable, "-m", "trueup", *line], reached, release
    release.set()


def test_a_terminal_that_hangs_up_leaves_the_server_running(stack, paused):
    command, reached, release = paused
    ours, theirs = os.openpty()
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    assert reached.wait(60)
    os.close(ours)
    for _ in ("from the shell", "from the kernel"):
        process.send_signal(signal.SIGHUP)
        time.sleep(0.1)
    release.set()
    process.wait(60)
    assert [each["status"] for each in stack.call("GET", "/servers/detail")] == ["ACTIVE"]
    assert not stack.plan().has_changes


@pytest.mark.parametrize("signals", [1, 2])
def test_sigterm_leaves_the_server_running_or_names_it(stack, paused, signals):
    command, reached, release = paused
    process = subprocess.Popen(command, text=True, stderr=subprocess.PIPE)
    try:
        assert reached.wait(60)
        process.send_signal(signal.SIGTERM)
        assert any("no more steps will start" in line for line in process.stderr)
        if signals == 2:
            process.send_signal(signal.SIGTERM)
            process.wait(60)
    finally:
        release.set()
    last_line = process.stderr.read().splitlines()[-1]
    process.wait(60)
    if signals == 2:
        assert last_line.endswith("may be down: db")
    else:
        assert [each["status"] for each in stack.call("GET", "/servers/detail")] == ["ACTIVE"]


def test_a_server_that_a_failed_run_has_stopped_holds_up_no_other(sandbox, stack):
    def pair(a, b):
        return {name: server(disks=[root_disk()], user_data=text) for name, text in (("a", a), ("b", b))}

    stack.apply(pair("1", "1"))
    sandbox.inject(Fault(method="DELETE", path="^/servers/", status=403))
    assert stack.attempt(pair("2", "1")).unavailable == ["a"]
    stack.apply(pair("1", "2"))
    assert [stack.get("servers", name)["status"] for name in "ab"] == ["ACTIVE", "ACTIVE"]


def test_a_server_that_an_unfinished_delete_stopped_is_started_before_another_is_interrupted(stack, sandbox):
    def pair(flavor):
        return {"data": volume(), "a": server(disks=[{"volume_id": ref("data")}]), "b": server(flavor=flavor)}

    stack.apply(pair("m1.small"))
    sandbox.inject(Fault(method="DELETE", path="^/servers/", status=403))
    assert not stack.attempt(
        {name: each for name, each in pair("m1.small").items() if name != "a"}, lose=["a"]
    ).succeeded
    assert stack.get("servers", "a")["status"] == "SHUTOFF"
    stack.apply(pair("m1.medium"))
    assert started(stack) == ["a", "b"]
    assert [stack.get("servers", name)["status"] for name in "ab"] == ["ACTIVE", "ACTIVE"]
