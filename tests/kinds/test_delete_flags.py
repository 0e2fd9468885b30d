"""A cloud's policy may keep the change of `delete_on_termination` for its operators."""

import aiohttp
import pytest
from support.instances import NO_NIC, said
from support.stack import ref, root_disk, server, volume

from trueup.sandbox import Fault


@pytest.fixture
def forbid_flags(sandbox):
    """Call it to keep the change of an attachment for operators, as some clouds' policy does."""
    return lambda: sandbox.inject(Fault(method="PUT", path="/os-volume_attachments/", status=403, times=None))


@pytest.mark.lab
def test_novas_own_refusal_of_the_flag_leaves_a_stack_that_settles_and_takes_its_root_along(stack, people, monkeypatch):
    send, token = aiohttp.ClientSession._request, people.reader.token

    def as_reader(session, method, url, **options):
        """Nova's policy refuses a reader what the stricter policy refuses a member."""
        if method == "PUT" and "/os-volume_attachments/" in str(url):
            options["headers"] = {**options["headers"], "X-Auth-Token": token}
        return send(session, method, url, **options)

    monkeypatch.setattr(aiohttp.ClientSession, "_request", as_reader)
    stack.apply({"app": server(disks=[root_disk()], networks=NO_NIC)})
    ((root, flag),), plan = stack.disks("app").items(), stack.plan()
    assert (flag, plan.drift) == (False, []) and "note: the cloud's policy does not let you set" in said(plan)
    stack.destroy()
    assert stack.get("volumes", root) is None


def test_a_stack_does_without_a_delete_flag_that_policy_refuses(sandbox, stack, forbid_flags):
    forbid_flags()
    stack.apply({"app": server(disks=[root_disk()])})
    assert [event.key for event in stack.events if "policy" in event.message] == ["app/attachment0"]
    template = {"app": server(disks=[root_disk(), root_disk(2, boot_index=-1)])}
    stack.apply(template)
    disks, plan = stack.disks("app"), stack.plan()
    assert list(disks.values()) == [False, False]
    assert plan.drift == [] and said(plan).count("note: the cloud's policy does not let you set") == 2
    stack.apply(replace=["app"])
    assert stack.disks("app").keys() == disks.keys()
    stack.apply({"app": server(disks=[root_disk(), root_disk(2, boot_index=-1, delete_on_termination=False)])})
    assert said(stack.plan()).count("policy") == 1
    stack.apply(template, repair=["app"])
    sandbox.faults.clear()
    stack.apply(repair=["app"])
    assert (list(stack.disks("app").values()), said(stack.plan())) == ([True, True], "")


def test_an_attached_volume_gets_no_flag_that_policy_would_keep_on(stack, forbid_flags):
    forbid_flags()
    stack.apply({"app": server(networks=NO_NIC)})
    for flag in (True, False):
        disk = {"volume_id": ref("data"), "delete_on_termination": flag}
        stack.apply({"data": volume(), "app": server(disks=[disk], networks=NO_NIC)})
    assert list(stack.disks("app").values()) == [False]


def test_a_flag_that_policy_keeps_on_loses_no_volume_that_is_to_stay(stack, forbid_flags):
    def template(flag=True):
        return {
            "data": volume(),
            "app": server(disks=[root_disk(), {"volume_id": ref("data"), "delete_on_termination": flag}]),
        }

    stack.apply(template())
    ids = stack.ids
    forbid_flags()
    for outcome in (stack.attempt(template(False)), stack.attempt(template(), replace=["app"])):
        assert "the cloud's policy does not let you change that" in outcome.errors[0].message
    assert (stack.ids, stack.get("servers", "app")["status"]) == (ids, "ACTIVE")
    stack.apply({"data": volume()}, lose=["app/root"])
    assert (stack.get("volumes", "data")["status"], stack.get("volumes", ids["app/root"])) == ("available", None)


def test_a_volume_whose_flag_stays_on_is_backed_up_before_it_goes(sandbox, stack, forbid_flags):
    sandbox.settings.backup_service = True
    disk = {"volume_id": ref("data"), "delete_on_termination": True}
    stack.apply({"data": volume() | {"deletion_policy": "Snapshot"}, "app": server(disks=[disk])})
    forbid_flags()
    stack.destroy()
    assert [each["status"] for each in stack.api("volume", "GET", "/backups/detail")["backups"]] == ["available"]


def test_a_volume_whose_flag_stays_on_does_not_go_before_its_successor_works(sandbox, stack, forbid_flags):
    stack.apply({"app": server(disks=[root_disk()]), "db": server(disks=[root_disk(boot_index=-1)])})
    ids = stack.ids
    forbid_flags()
    sandbox.inject(Fault(method="POST", path="/servers$", status=400, times=None))
    for old in ("app/root", "db/volume1"):
        assert not stack.attempt(replace=[old.split("/")[0], old], lose=["*"]).succeeded
        assert stack.get("volumes", ids[old])
    assert stack.get("servers", ids["app"])["status"] == "ACTIVE"
