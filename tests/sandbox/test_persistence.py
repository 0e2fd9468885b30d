"""A sandbox with a file, shared between processes."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support.api import Api, until
from support.stage import Stage, existing

from trueup.sandbox import Fault, Sandbox, SandboxError, Settings

SERVE = """
import json, sys
from trueup.sandbox import Sandbox, Settings
with Sandbox(Settings(speed=0), sys.argv[1]) as sandbox:
    print(json.dumps(sandbox.cloud_config()), flush=True)
    sys.stdin.read()
"""


def test_a_guest_takes_over_from_a_killed_process_mid_build(tmp_path):
    path = tmp_path / "cloud"
    with subprocess.Popen([sys.executable, "-c", SERVE, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as host:
        config = json.loads(host.stdout.readline())
        stage = Stage(Api(config))
        volume = stage.volume()
        server = "/servers/" + stage.make("servers", **stage.server_fields(existing(volume), networks="auto"))["id"]
        with Sandbox(Settings(speed=0), path) as guest:
            assert guest.cloud_config() == config
            with pytest.raises(SandboxError, match="another process"):
                guest.inject(Fault(status=500))
            host.kill()
            until(lambda: not guest.is_guest)
            assert stage.get(server)["status"] == "BUILD"
            assert list(stage.wait(server, "ACTIVE")["addresses"]) == ["shared"]
    with Sandbox(path=path) as later:
        again = Stage(Api(later.cloud_config()))
        assert again.api.project_id == stage.api.project_id
        assert again.get(f"/volumes/{volume}")["status"] == "in-use"


def overwrite(path):
    path.write_bytes(b"not a database" * 100)


def truncate(path):
    path.write_bytes(path.read_bytes()[:5000])


def running(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(statement)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        overwrite,
        truncate,
        *map(running, ("UPDATE objects SET body = '[1'", "PRAGMA user_version = 99", "PRAGMA application_id = 1")),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(tmp_path, damage):
    path = tmp_path / "cloud"
    Sandbox(path=path).start().stop()
    damage(path)
    content = path.read_bytes()
    for _ in range(2):
        with pytest.raises(SandboxError, match=str(path)):
            Sandbox(path=path).start()
    assert path.read_bytes() == content


def test_a_taken_port_or_a_folder_is_a_clear_error(sandbox, tmp_path):
    with pytest.raises(SandboxError, match="cannot listen"):
        Sandbox(port=int(sandbox.url.rpartition(":")[2])).start()
    (tmp_path / "folder").mkdir()
    with pytest.raises(SandboxError, match="folder"):
        Sandbox(path=tmp_path / "folder").start()


def test_trusts_endpoints_and_revocations_outlive_the_process(tmp_path):
    with Sandbox(path=tmp_path / "cloud") as first:
        first.register("orchestration", "http://127.0.0.1:1/v1/%(project_id)s")
        first.register("orchestration", f"{first.url}/v1/%(project_id)s")
        member, service = Api(first.cloud_config()), Api(first.cloud_config("service"))
        sides = {"trustor_user_id": member.user_id, "trustee_user_id": service.user_id}
        trust = {**sides, "project_id": member.project_id, "impersonation": True, "roles": [{"name": "member"}]}
        made = member("identity", "POST", "/OS-TRUST/trusts", {"trust": trust})["trust"]
        first.revoke_token(member.token)
    with Sandbox(path=tmp_path / "cloud") as later:
        assert later.trusts() == [made]
        assert Api(later.cloud_config()).endpoint("orchestration") == f"{first.url}/v1/{member.project_id}"
        url = f"{later.url}/network/v2.0/networks"
        statuses = [each.send("GET", url, None, {"X-Auth-Token": each.token}).status for each in (member, service)]
        assert statuses == [401, 200]


def test_each_region_keeps_its_own_objects_and_can_be_down_alone(tmp_path):
    def stages(sandbox):
        return [Stage(Api(sandbox.cloud_config() | {"region_name": each})) for each in ("RegionOne", "RegionTwo")]

    with Sandbox(Settings(speed=0), tmp_path / "cloud") as sandbox:
        volume = stages(sandbox)[1].make("volumes", size=1)["id"]
    with Sandbox(Settings(speed=0), tmp_path / "cloud") as sandbox:
        one, two = stages(sandbox)
        two.api.token = one.api.token
        assert two.wait(f"/volumes/{volume}", "available")["size"] == 1
        assert [len(each.api("volume", "GET", "/volumes")["volumes"]) for each in (one, two)] == [0, 1]
        sandbox.inject(Fault(region="RegionTwo", html=True, times=None))
        assert [each.api.reply("volume", "GET", f"/volumes/{volume}").status for each in (one, two)] == [404, 502]
