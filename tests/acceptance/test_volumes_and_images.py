"""Volumes and images are created, attached and waited for, and a second apply changes nothing."""

from pathlib import Path

import pytest
from support.stack import summary, volume

from trueup.sandbox import Fault

CASES = Path(__file__).parent / "cases"
BEFORE, AFTER = CASES / "add-volume/before.yaml", CASES / "add-volume/after.yaml"
IMAGE_VOLUME = CASES / "image-volume/volume.template"


def add_and_remove_a_volume(stack, image_url):
    values = {"image_url": image_url}
    first = stack.apply(BEFORE, values)
    ids = stack.ids
    assert first.outputs["server"].value == ids["app"]
    assert stack.disks("app") == {ids["root_disk"]: False}

    assert [(step.action, step.kind, step.interrupts) for step in stack.plan(AFTER, values).work] == [
        ("create", "attachment", "")
    ]
    stack.apply(AFTER, values)
    assert stack.disks(ids["app"]) == {ids["root_disk"]: False, ids["spare_disk"]: True}
    assert [each.split()[0] for each in stack.writes] == ["POST", "PUT"]  # The attachment, and then its delete flag.

    stack.apply(BEFORE, values)
    assert stack.ids == ids
    assert stack.disks("app") == {ids["root_disk"]: False}
    assert stack.get("volumes", "spare_disk")["status"] == "available"
    assert [port["id"] for port in stack.ports("app")] == [ids["app-port"]]
    assert stack.actions("app") == ["create", "attach_volume", "detach_volume"]


def make_a_volume_from_an_image(stack):
    image = stack.call("GET", "/images?name=cirros")[0]["id"]
    stack.apply(IMAGE_VOLUME, {"ImageID": image})
    disk = stack.get("volumes", "disk")
    assert (disk["status"], disk["volume_image_metadata"]["image_id"]) == ("available", image)
    assert "volume is downloading" in [event.message for event in stack.events]


@pytest.mark.lab
def test_a_volume_is_added_to_a_running_server_and_taken_off_again(stack, image_url):
    add_and_remove_a_volume(stack, image_url)


def test_a_volume_from_an_image_is_waited_for(stack):
    make_a_volume_from_an_image(stack)


def test_adding_a_volume_settles_where_sizes_are_rounded_up(sandbox, stack, image_url):
    sandbox.settings.round_sizes_to = 8
    add_and_remove_a_volume(stack, image_url)
    assert stack.get("volumes", "root_disk")["size"] == 32


def test_a_volume_from_an_image_settles_where_sizes_are_rounded_up(sandbox, stack):
    sandbox.settings.round_sizes_to = 8
    make_a_volume_from_an_image(stack)
    assert stack.get("volumes", "disk")["size"] == 8


@pytest.mark.parametrize("fault", ["create", "download"])
def test_a_volume_in_error_fails_the_run_and_is_made_again_without_consent(stack, fault):
    outcome = stack.attempt({"bad": volume(image="cirros", metadata={"lab_fail": fault}), "good": volume()})
    assert (summary(outcome.failed), summary(outcome.done)) == (
        [("create", "volume", "bad")],
        [("create", "volume", "good")],
    )
    assert "is in status error" in outcome.errors[0].message
    ids = stack.ids

    stack.apply({"bad": volume(image="cirros"), "good": volume()})
    assert stack.get("volumes", ids["bad"]) is None
    assert stack.get("volumes", "bad")["status"] == "available"
    assert stack.ids["good"] == ids["good"]


def test_an_image_is_streamed_where_the_cloud_cannot_download_it(sandbox, stack):
    sandbox.settings.web_download = False
    stack.apply(BEFORE, {"image_url": f"{sandbox.url}/files/disk.qcow2"})
    image = stack.get("images", "base_image")
    assert (image["status"], image["size"] > 0) == ("active", True)
    assert not [request for request in sandbox.requests if request.path.endswith("/import") and request.is_write]


def test_an_image_is_streamed_where_glance_has_no_import_api(sandbox, stack):
    sandbox.inject(Fault(service="image", path="^/info/import$", status=404, times=None))
    stack.apply(BEFORE, {"image_url": f"{sandbox.url}/files/disk.qcow2"})
    assert [request for request in sandbox.requests if request.service == "files"]


def test_a_gateways_404_does_not_show_that_the_cloud_cannot_download(sandbox, stack):
    values = {"image_url": f"{sandbox.url}/files/disk.qcow2"}
    sandbox.inject(Fault(service="image", path="^/info/import$", status=404, gateway="json", times=None))
    assert not stack.attempt(BEFORE, values).succeeded
    sandbox.faults.clear()
    stack.apply(BEFORE, values)
    assert stack.get("images", "base_image")["status"] == "active"
    assert not [request for request in sandbox.requests if request.service == "files"]
