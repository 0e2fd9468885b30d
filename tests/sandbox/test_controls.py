"""What only a sandbox can do: settings, faults and the request log."""

import time

import pytest
from support.api import Api, Refused, until
from support.stage import Stage, existing

from trueup.sandbox import Fault, Sandbox, Settings


def statuses(stage, path, last):
    seen = [stage.get(path)["status"]]
    while seen[-1] != last:
        seen.append(stage.get(path)["status"])
    return seen


def test_at_speed_zero_each_status_is_seen_once(sandbox, stage):
    sandbox.settings.extra_volume_status, sandbox.settings.round_sizes_to = "polishing", 8
    path = "/volumes/" + stage.make("volumes", size=9, imageRef=stage.named("images", "cirros"))["id"]
    stage.get("/networks")
    assert statuses(stage, path, "available") == ["creating", "downloading", "polishing", "available"]
    assert stage.get(path)["size"] == 16
    server = stage.server()
    stage("POST", f"{server}/os-volume_attachments", {"volumeAttachment": {"volumeId": path[9:]}}, version="2.101")
    assert statuses(stage, path, "in-use") == ["available", "reserved", "attaching", "in-use"]


def test_timed_transitions_catch_up_without_reads():
    with Sandbox(Settings(speed=0.001)) as sandbox:
        stage = Stage(Api(sandbox.cloud_config()))
        quick, slow = (
            stage.make("servers", **stage.server_fields(metadata={"lab_delay": each})) for each in ("0", "999")
        )
        time.sleep(0.01)
        assert [stage.get(f"/servers/{each['id']}")["status"] for each in (quick, slow)] == ["ACTIVE", "BUILD"]


def test_rename_during_scheduling_is_lost(sandbox, stage):
    server = "/servers/" + stage.make("servers", **stage.server_fields())["id"]
    assert stage("PUT", server, {"server": {"name": "new"}})["name"] == "new"
    assert stage.wait(server, "ACTIVE")["name"] == stage.mark


def test_quotas_refuse_in_each_services_words(sandbox, stage):
    doomed, kept = stage.volume(), stage.volume()
    sandbox.settings.quotas = {"volumes": 2, "cores": 1, "network": 1}
    assert stage.attempt("volumes", size=1).body["overLimit"]["code"] == 413
    assert stage.reply("POST", "/networks", {"networks": [{}, {}]}).body["NeutronError"]["type"] == "OverQuota"
    assert stage.get(f"/networks?project_id={stage.api.project_id}") == []

    blank = {"source_type": "blank", "destination_type": "volume", "volume_size": 1}
    stage.server(existing(doomed, delete_on_termination=True), existing(kept), blank, ends="ERROR")
    stage.wait_gone(f"/volumes/{doomed}")
    assert stage.get(f"/volumes/{kept}")["status"] == "available"
    assert "Quota exceeded for cores" in stage.attempt("servers", **stage.server_fields()).body["forbidden"]["message"]
    usage = stage.api("volume", "GET", f"/os-quota-sets/{stage.api.project_id}?usage=true")["quota_set"]
    assert (usage["volumes"]["limit"], usage["gigabytes___DEFAULT__"]["in_use"]) == (2, 1)


def test_an_older_cloud_with_small_pages_that_confirms_resizes(sandbox, stage):
    server, medium = stage.server(), stage.named("flavors", "m1.medium")
    sandbox.settings.auto_confirm_resize, sandbox.settings.compute_version = True, "2.87"
    assert stage.status("GET", server, version="2.88") == 406
    stage.act(server, "resize", {"flavorRef": medium})
    assert statuses(stage, server, "ACTIVE") == ["RESIZE", "VERIFY_RESIZE", "ACTIVE"]
    sandbox.settings.page_size = 1
    for path, link in (
        ("/flavors?limit=9", "flavors_links"),
        ("/networks", "networks_links"),
        ("/types", "volume_types_links"),
    ):
        assert (len(stage.get(path)), link in stage.reply("GET", path).body) == (1, True)


def test_shuffled_lists_hold_the_same_disks(sandbox, stage):
    disks = stage.server(existing(stage.volume()), existing(stage.volume())) + "/os-volume_attachments"
    plain = stage.get(disks)
    sandbox.settings.shuffle_lists = True
    assert stage.get(disks) == plain[::-1] != plain


def test_backup_service_restores_a_bootable_volume(sandbox, stage):
    sandbox.settings.backup_service = True
    backup = stage.make("backups", volume_id=stage.volume(size=3, imageRef=stage.named("images", "cirros")))["id"]
    stage.wait(f"/backups/{backup}", "available")
    restored = stage.get(f"/volumes/{stage.volume(size=None, backup_id=backup)}")
    assert (restored["size"], restored["bootable"]) == (3, "true")


def test_images_of_servers_become_active_and_boot(sandbox, stage):
    root = existing(stage.volume(imageRef=stage.named("images", "cirros")), boot_index=0)
    for volumes in ([], [root]):
        image = stage("POST", f"{stage.server(*volumes)}/action", {"createImage": {"name": "copy"}})
        stage.wait(f"/images/{image}", "active")
        until(lambda: all(each["status"] == "available" for each in stage.get("/snapshots")))
        assert len(stage.get(stage.server(imageRef=image) + "/os-volume_attachments")) == len(volumes)
    stage.made += [("snapshots", each["id"]) for each in stage.get("/snapshots")]


def test_web_download_is_pretended(sandbox, stage):
    path = "/images/" + stage.make("images", disk_format="qcow2", container_format="bare")["id"]

    def download(name):
        return stage.status(
            "POST", f"{path}/import", {"method": {"name": "web-download", "uri": f"{sandbox.url}/files/{name}"}}
        )

    sandbox.inject(Fault(path="/import", fail_download=True))
    for name in ("disk.qcow2", "missing"):
        assert download(name) == 202
        assert [stage.get(path)["status"] for _ in range(3)] == ["queued", "importing", "queued"]
        assert stage.get(path)["os_glance_failed_import"] == "disk"
    assert download("disk.qcow2") == 202
    assert stage.wait(path, "active")["os_glance_failed_import"] == ""
    assert not [each for each in sandbox.requests if each.service == "files"]
    assert len(stage.api.send("GET", f"{sandbox.url}/files/disk.qcow2").body) == stage.get(path)["size"]
    sandbox.settings.web_download = False
    assert download("disk.qcow2") == 400


def test_projects_are_apart_and_the_operator_publishes(sandbox, stage):
    other, operator = (Stage(Api(sandbox.cloud_config(name))) for name in ("other", "admin"))
    server, small = stage.server(), stage.named("flavors", "m1.small")
    assert (other.get("/servers"), other.status("DELETE", server), other.status("DELETE", f"/flavors/{small}")) == (
        [],
        404,
        403,
    )
    operator("DELETE", f"/flavors/{small}")
    assert operator.make("flavors", name="m1.small", ram=1, vcpus=1, disk=1)["id"] == stage.named("flavors", "m1.small")
    assert stage.get(server)["flavor"]["ram"] == 2048


def test_logins_and_expiry(sandbox, api):
    config = sandbox.cloud_config()
    with pytest.raises(Refused, match="401"):
        Api({"auth": {**config["auth"], "password": "wrong"}})
    made = api(
        "identity", "POST", f"/users/{api.user_id}/application_credentials", {"application_credential": {"name": "a"}}
    )
    auth = {f"application_credential_{key}": made["application_credential"][key] for key in ("id", "secret")}
    assert Api({"auth": {"auth_url": config["auth"]["auth_url"], **auth}}).project_id == api.project_id
    sandbox.expire_tokens()
    sandbox.requests.clear()
    api("volume", "GET", "/volumes?name=a")
    assert [each.status for each in sandbox.requests] == [401, 201, 200]
    last = sandbox.requests[-1]
    assert (last.service, last.path, last.query, last.microversion, last.user_agent) == (
        "volume",
        "/volumes",
        {"name": ["a"]},
        "3.60",
        "tests",
    )


def test_faults_choose_their_requests(sandbox, stage):
    sandbox.inject(Fault(service="volume", method="GET", path="^/volumes$", skip=1, times=2, status=429, retry_after=3))
    replies = [stage.reply("GET", path) for path in ("/volumes", "/servers", "/volumes", "/volumes", "/volumes")]
    assert [each.status for each in replies] == [200, 200, 429, 429, 200]
    assert replies[2].headers["Retry-After"] == "3"
    sandbox.inject(Fault(html=True))
    assert b"<h1>502 Bad Gateway" in stage.reply("GET", "/ports").body

    def gamble():
        sandbox.faults[:] = [Fault(status=503, times=None, probability=0.5, seed=7)]
        return [stage.status("GET", "/ports") for _ in range(12)]

    first = gamble()
    assert (gamble(), set(first)) == (first, {200, 503})


@pytest.mark.parametrize(
    ("fault", "at_once", "at_last"),
    [
        ({"reset": True}, 0, 0),
        ({"reset": True, "when": "after"}, 1, 1),
        ({"act_later": 999}, 0, 0),
        ({"act_later": 0.01}, None, 1),
    ],
)
def test_lost_replies(sandbox, stage, fault, at_once, at_last):
    sandbox.inject(Fault(method="POST", **fault))
    with pytest.raises(OSError):
        stage.make("volumes", size=1)
    assert at_once in (None, len(stage.get("/volumes")))
    until(lambda: len(stage.get("/volumes")) == at_last, timeout=10)


def test_hooks_may_call_the_cloud(sandbox, stage):
    counts = []
    for when in ("before", "after"):
        sandbox.inject(Fault(method="POST", when=when, hook=lambda _: counts.append(len(stage.get("/volumes")))))
    stage.make("volumes", size=1)
    assert counts == [0, 1]


def test_bad_bodies_are_refused_and_change_nothing(sandbox, stage):
    collections = (
        "servers",
        "volumes",
        "snapshots",
        "ports",
        "subnets",
        "floatingips",
        "security-group-rules",
        "os-keypairs",
    )
    for collection in collections:
        key = collection.removeprefix("os-").replace("-", "_")[:-1]
        for body in (None, b"{", [], {key: 1}, {key: {}}, {key: {"name": []}}):
            as_json = {"Content-Type": "application/json"}
            assert stage.status("POST", f"/{collection}", body, headers=as_json) == 400, (collection, body)
    assert stage.get("/servers") == stage.get("/volumes") == stage.get("/ports") == []
