"""Facts about Cinder and Glance that hold on the sandbox and, with --cloud, on a real cloud."""

import json
import uuid
from urllib.parse import quote

import pytest
from support.api import until

from trueup.sandbox.qcow2 import empty_disk

pytestmark = pytest.mark.lab

VOLUME_KEYS = """
    id status size availability_zone created_at updated_at name description volume_type snapshot_id source_volid
    metadata links user_id bootable encrypted replication_status consistencygroup_id multiattach attachments group_id
    shared_targets service_uuid os-vol-tenant-attr:tenant_id volume_image_metadata
"""


def test_volume_body_filters_and_sources(stage):
    cirros = stage.named("images", "cirros")
    first = stage.make("volumes", size=2, imageRef=cirros, name=stage.mark, metadata={"mark": stage.mark})
    path = f"/volumes/{first['id']}"
    assert (first["status"], first["bootable"]) == ("creating", "false")
    stage.wait(path, "downloading")
    body = stage.wait(path, "available")
    assert set(body) == set(VOLUME_KEYS.split())
    assert (body["bootable"], body["volume_image_metadata"]["image_id"]) == ("true", cirros)
    for query in (f"name={stage.mark}", "metadata=" + quote(json.dumps(body["metadata"]))):
        assert [each["id"] for each in stage.get(f"/volumes?{query}")] == [first["id"]]
    assert stage.get("/volumes?updated_at=gt:2999-01-01T00:00:00") == []
    assert [stage.status("GET", f"/volumes?{key}=x") for key in ("id", "description", "fields", "marker")] == [
        400,
        400,
        400,
        404,
    ]
    assert stage.status("GET", "/volumes?colour=red", version="3.0") == 200

    snapshot = stage.make("snapshots", volume_id=first["id"])["id"]
    assert stage.wait(f"/snapshots/{snapshot}", "available")["metadata"] == {}
    assert stage.status("DELETE", path) == 400
    for source in ({"snapshot_id": snapshot}, {"source_volid": first["id"]}):
        assert stage.attempt("volumes", size=1, **source).status == 400
        copy = stage.get(f"/volumes/{stage.volume(size=2, **source)}")
        assert (copy["metadata"], copy["bootable"]) == ({}, "true")
    refused = ({"id": str(uuid.uuid4())}, {"size": 0}, {"availability_zone": "nope"}, {"volume_type": "nope"})
    assert [stage.attempt("volumes", **{"size": 1, **each}).status for each in refused] == [400, 400, 400, 404]


def test_volume_changes(stage):
    path = f"/volumes/{stage.volume(metadata={'a': '1'})}"
    assert (
        stage.act(path, "os-extend", {"new_size": 1})
        == stage.act(path, "os-retype", {"new_type": "__DEFAULT__"})
        == 400
    )
    assert stage.act(path, "os-retype", {"new_type": "multiattach"}) == 202
    assert stage.wait(path, "available")["multiattach"] is True
    assert stage.act(path, "os-set_bootable", {"bootable": True}) == 200
    assert stage("POST", f"{path}/metadata", {"metadata": {"b": "2"}}) == {"a": "1", "b": "2"}
    assert [stage.status("DELETE", f"{path}/metadata/a") for _ in range(2)] == [200, 404]
    assert stage.act(path, "os-update_readonly_flag", {"readonly": True}) == 202
    stage("PUT", path, {"volume": {"name": "new", "metadata": {"c": "3"}}})
    body = stage.get(path)
    assert (body["name"], body["bootable"], body["metadata"]) == ("new", "true", {"c": "3", "readonly": "True"})


def test_volume_failures(stage):
    def messages(volume_id):
        return [each["user_message"] for each in stage.get(f"/messages?resource_uuid={volume_id}")]

    for operation, explained in (("create", True), ("download", False)):
        fields = {"imageRef": stage.named("images", "cirros"), "metadata": {"lab_fail": operation}}
        volume = stage.make("volumes", size=1, **fields)["id"]
        stage.wait(f"/volumes/{volume}", "error")
        assert bool(messages(volume)) == explained

    volume = stage.volume(metadata={"lab_fail": "retype,extend"})
    path = f"/volumes/{volume}"
    assert stage.act(path, "os-retype", {"new_type": "ssd"}) == 202
    assert (stage.wait(path, "available")["volume_type"], messages(volume)) == ("__DEFAULT__", [])
    assert stage.act(path, "os-extend", {"new_size": 2}) == 202
    assert stage.wait(path, "error_extending")["size"] == 1
    assert until(lambda: messages(volume))[0].startswith("extend volume:")
    assert stage.act(path, "os-extend", {"new_size": 2}) == 400
    assert stage.act(path, "os-reset_status", {"status": "available"}) == 403


def test_backup_without_a_service_is_accepted_and_then_fails(stage):
    volume = stage.volume()
    # Such a backup cannot be deleted, so one from an earlier run is used instead of filling the quota.
    backup = next(iter(stage.get("/backups?name=doomed")), None) or stage.make(
        "backups", volume_id=volume, name="doomed"
    )
    backup = backup["id"]
    if (ended := stage.wait(f"/backups/{backup}", "error", "available"))["status"] == "available":
        pytest.skip("the cloud has a backup service")
    assert "Service not found" in ended["fail_reason"]
    stage.wait(f"/volumes/{volume}", "available")
    assert stage.status("DELETE", f"/backups/{backup}") == 404
    assert stage.api.reply("volume", "GET", "/os-services").status == 403


def test_image_life(stage):
    fields = {"id": str(uuid.uuid4()), "disk_format": "qcow2", "container_format": "bare", "tags": [stage.mark]}
    path = "/images/" + stage.make("images", **fields, mark=stage.mark)["id"]
    for query in (f"tag={stage.mark}", f"mark={stage.mark}", f"id=in:{uuid.uuid4()},{fields['id']}"):
        assert [each["status"] for each in stage.get(f"/images?{query}")] == ["queued"]
    assert stage.get("/images?fields=id") == []
    assert stage.attempt("volumes", size=1, imageRef=fields["id"]).status == 400
    assert stage.attempt("images", visibility="public").status == 403
    spoiled = "/images/" + stage.make("images", disk_format="qcow2", container_format="bare")["id"]
    assert [stage.status("PUT", f"{spoiled}/file", data) for data in (b"x" * 1024, empty_disk())] == [415, 500]
    assert [stage.status("PUT", f"{path}/file", empty_disk()) for _ in range(2)] == [204, 409]
    assert stage.get(path)["virtual_size"] == 16 << 20
    for operation, key, code in (
        ("replace", "absent", 409),
        ("add", "status", 403),
        ("replace", "disk_format", 403),
        ("add", "name", 200),
    ):
        assert stage.status("PATCH", path, [{"op": operation, "path": f"/{key}", "value": "raw"}]) == code, key
    assert stage.reply("GET", "/images?limit=1").body["next"].startswith("/v2/images?")
    assert stage.status("DELETE", f"/images/{stage.named('images', 'cirros')}") == 403
    assert stage.status("DELETE", path) == 204
    assert stage.attempt("images", **fields).status == 409


def test_what_cinder_strips_and_how_it_deletes_metadata(stage):
    metadata = {"a": "1", "A": "2", "b": "3", "b.json": "4", "c/d": "5"}
    path = "/volumes/" + stage.volume(name=" a ", description="b\n", metadata=metadata)
    assert [stage.get(path)[key] for key in ("name", "description")] == ["a", "b"]
    assert [stage.status("DELETE", f"{path}/metadata/{key}") for key in ("a", "b.json", "c%2Fd")] == [200, 200, 404]
    assert stage.get(path)["metadata"] == {"b.json": "4", "c/d": "5"}
    assert stage.status("POST", f"{path}/metadata", {"metadata": {"a@b": "1"}}) == 400


def test_glance_reads_a_colon_in_a_name_as_an_operator(stage):
    image = stage.make("images", name=f"{stage.mark}:1")
    assert stage.status("GET", f"/images?name={stage.mark}:1") == 400
    assert [each["id"] for each in stage.api("image", "GET", f"/images?name=eq:{stage.mark}:1")["images"]] == [
        image["id"]
    ]
