"""A wait for what will not come ends early, and says what it was for."""

import time

import pytest
from support.instances import image, tamper
from support.stack import ref, resource, root_disk, server, volume

from trueup import stacks
from trueup.cli.render.hints import hint_text
from trueup.executor import PACING
from trueup.sandbox import Fault
from trueup.sandbox.action_log import fail_action

DB = {"data": volume(), "db": server(disks=[root_disk(), {"volume_id": ref("data"), "delete_on_termination": True}])}


@pytest.fixture
def lose(sandbox, stack, monkeypatch):
    """Call it to have the server's hypervisor never get the next such request. The brief waits are then cut short."""

    def lose_request(method, path, then=lambda cloud: None):
        id = stack.ids["db"]

        def drop(request):
            tamper(sandbox, lambda cloud: (cloud.cancel(id), then(cloud)))
            monkeypatch.setattr(PACING, "patience", 0.4)

        sandbox.inject(Fault(service="compute", method=method, path=path, when="after", hook=drop))

    return lose_request


def failure(stack, *arguments, **options):
    (error,) = stack.attempt(*arguments, **options).errors
    PACING.patience = PACING.deadline
    return f"{error.message} {hint_text(error.hint)}"


def test_a_server_that_never_stops_is_replaced_with_consent_and_keeps_its_volumes(stack, lose):
    stack.apply(DB)
    old, disks = stack.ids["db"], stack.disks("db")
    lose("POST", "/action")
    text = failure(stack, replace=["db"])
    assert "gave up after 0.4 s: the server is ACTIVE, in task powering-off" in text
    assert "add `--allow-data-loss db`" in text
    assert all(0 < each.until < time.time() for each in stack.events if each.phase == "waiting")
    assert "task powering-off" in stack.refused(replace=["db"], error=stacks.DataLossRefused)
    stack.apply(replace=["db"], lose=["db"])
    assert (stack.get("servers", old), stack.disks("db")) == (None, disks)


def test_a_task_that_ends_after_all_needs_no_consent(sandbox, stack, monkeypatch):
    def set_task(name):
        tamper(sandbox, lambda cloud: cloud.servers.update(cloud.servers[id], task=name))

    stack.apply(DB)
    id = stack.ids["db"]
    set_task("migrating")
    monkeypatch.setattr(PACING, "patience", 0.1)
    assert "in task migrating" in failure(stack, replace=["db"])
    set_task(None)
    stack.apply(replace=["db"])
    assert stack.actions(id)[-2:] == ["stop", "delete"]


def test_a_new_stop_is_not_taken_for_the_one_that_was_stuck(sandbox, stack, lose):
    def end_task():
        tamper(sandbox, lambda cloud: cloud.servers.update(cloud.servers[id], task=None))

    stack.apply(DB)
    id = stack.ids["db"]
    lose("POST", "/action")
    failure(stack, replace=["db"])
    end_task()

    def hang(request):
        tamper(sandbox, lambda cloud: cloud.cancel(id))
        PACING.patience = 0.1

    sandbox.inject(Fault(service="compute", method="POST", path="/action", when="after", status=504, hook=hang))
    assert "in task powering-off" in failure(stack, replace=["db"])
    end_task()


def test_a_delete_that_the_hypervisor_never_got_is_sent_again(sandbox, stack, lose):
    stack.apply({"db": server()})
    id = stack.ids["db"]

    def notice_that_it_is_down(request):
        tamper(sandbox, lambda cloud: cloud.servers.update(cloud.servers[id], task=None))
        PACING.patience = PACING.deadline

    lose("DELETE", f"/servers/{id}$")
    sandbox.inject(Fault(method="DELETE", path=f"/servers/{id}$", skip=1, hook=notice_that_it_is_down))
    stack.destroy()
    assert stack.get("servers", id) is None


def test_a_guest_that_keeps_its_nic_fails_the_step_with_the_reason(stack, lose):
    def refuse(cloud):
        logged = cloud.server_actions.where("instance_uuid", id)
        fail_action(cloud, next(each["id"] for each in logged if each["action"] == "detach_interface"))

    stack.apply({"db": server(networks=[{"network": "shared"}] * 2)})
    id = stack.ids["db"]
    lose("DELETE", "/os-interface/", refuse)
    text = failure(stack, {"db": server()})
    assert "did not let go of the port: Nova logs detach_interface: Error" in text and "stop the server" in text
    stack.apply()
    assert len(stack.ports("db")) == 1


def test_an_unplug_that_the_hypervisor_never_got_says_what_it_waited_for(stack, lose):
    stack.apply({"db": server(networks=[{"network": "shared"}] * 2)})
    lose("DELETE", "/os-interface/")
    assert "0.4 s: the port is ACTIVE, and the server has yet to let go of it" in failure(stack, {"db": server()})


def test_a_detach_that_the_hypervisor_never_got_ends_early(stack, lose):
    stack.apply(DB)
    lose("DELETE", "/os-volume_attachments/")
    assert "0.4 s: the volume is detaching" in failure(stack, DB | {"db": server(disks=[root_disk()])})


def test_a_volume_that_is_offered_to_another_project_is_not_waited_for(sandbox, stack):
    def set_status(status):
        tamper(sandbox, lambda cloud: (cloud.cancel(id), cloud.volumes.update(cloud.volumes[id], status=status)))

    stack.apply({"data": volume()})
    id, link = stack.ids["data"], resource("Cinder::VolumeAttachment", instance_uuid=ref("db"), volume_id=ref("data"))
    sandbox.inject(Fault(path="/action", when="after", hook=lambda request: set_status("awaiting-transfer")))
    assert "offered to another project" in failure(stack, {"data": volume(volume_type="ssd")})
    assert "offered to another project" in stack.refused({"data": volume(2)})
    assert "offered to another project" in stack.refused({"data": volume(), "db": server(), "link": link})
    set_status("available")


def test_an_upload_that_glance_gives_up_late_is_sent_again(sandbox, stack):
    def set_status(status):
        tamper(sandbox, lambda cloud: cloud.images.update(cloud.images[id], status=status))

    sandbox.settings.web_download = False
    sandbox.inject(Fault(method="PUT", path="/file$", status=400))
    assert not stack.attempt({"os": image(f"{sandbox.url}/files/disk.qcow2")}).succeeded
    id = stack.ids["os"]
    set_status("saving")
    sandbox.inject(Fault(method="GET", path=f"/images/{id}$", skip=3, hook=lambda request: set_status("queued")))
    stack.apply()
    assert stack.get("images", id)["status"] == "active"
