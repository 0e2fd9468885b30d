"""What only a real process shows: signals, pipes and imports."""

import os
import signal
import subprocess
import sys
import threading

import pytest
import yaml
from support.api import Api, until

from trueup.sandbox import Fault


def start(line, **streams):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen([sys.executable, "-m", "trueup", *line.split()], text=True, **streams)


@pytest.mark.parametrize("twice", [False, True])
def test_ctrl_c_stops_and_the_same_command_finishes(trueup, cloud, sandbox, twice):
    reached, release = threading.Event(), threading.Event()
    sandbox.inject(Fault(service="volume", method="POST", when="after", hook=lambda _: (reached.set(), release.wait())))
    process = start("apply db db.yaml --yes")
    try:
        assert reached.wait(60)
        process.send_signal(signal.SIGINT)
        assert any("no more steps will start" in line for line in process.stderr)
        if twice:
            process.send_signal(signal.SIGINT)
            process.wait(60)
    finally:
        release.set()
    said = process.stderr.read()
    assert process.wait(60) == 1
    assert "run the same command again" in said and "Traceback" not in said
    assert not cloud("compute", "GET", "/servers")["servers"]
    assert trueup("apply db db.yaml --yes").status == 0
    assert (
        len(cloud("volume", "GET", "/volumes")["volumes"]) == len(cloud("compute", "GET", "/servers")["servers"]) == 1
    )


def test_a_closed_pipe_is_quiet(home):
    reading, writing = os.pipe()
    os.close(reading)
    process = start("list --json", stdout=writing, env=os.environ | {"PYTHONUNBUFFERED": ""})
    os.close(writing)
    assert (process.stderr.read(), process.wait()) == ("", 1)


def test_the_served_sandbox_prints_a_working_clouds_yaml_and_can_make_backups(home):
    process = start("sandbox --temporary --backup-service")
    try:
        assert "The sandbox is at" in process.stderr.readline()
        config = yaml.safe_load(os.read(process.stdout.fileno(), 10_000))["clouds"]["sandbox"]
        api = Api(config)
        volume = api("volume", "POST", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
        until(lambda: api("volume", "GET", f"/volumes/{volume}")["volume"]["status"] == "available")
        path = "/backups/" + api("volume", "POST", "/backups", {"backup": {"volume_id": volume}})["backup"]["id"]
        until(lambda: api("volume", "GET", path)["backup"]["status"] != "creating")
        assert api("volume", "GET", path)["backup"]["status"] == "available"
        assert api("compute", "GET", "/flavors")["flavors"]
    finally:
        process.terminate()
    assert process.wait(60) == 0


def test_help_loads_nothing_heavy():
    code = "import sys; from trueup.cli import main; main(['apply', '--help']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr.split()
    assert not {"rich", "msgspec", "aiohttp", "asyncio", "socket", "yaml", "trueup.stacks"} & set(loaded)


def test_a_command_loads_only_the_renderers_that_it_uses(tmp_path):
    (template := tmp_path / "empty.yaml").write_text("heat_template_version: 2021-04-16")
    code = "import sys; from trueup.cli import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "validate", template]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"openstack", "aiohttp", "trueup.cli.render.json_documents"} & set(loaded)


def test_an_apply_outlives_the_reader_of_its_output(cloud):
    reading, writing = os.pipe()
    os.close(reading)
    process = start("apply db db.yaml --yes", stdout=writing, stderr=writing)
    os.close(writing)
    assert process.wait(60) == 0
    assert len(cloud("compute", "GET", "/servers")["servers"]) == 1
