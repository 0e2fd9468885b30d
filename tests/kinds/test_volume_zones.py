"""An inline volume is made in a zone where its server can attach it, and where its source is."""

import pytest
from support.instances import NO_NIC, said, snapshot_of
from support.stack import root_disk, server

from trueup.cloud.client import Client
from trueup.sandbox import Fault


@pytest.mark.lab
def test_cinder_is_asked_for_the_servers_zone_only_if_the_source_leaves_a_choice(stack, monkeypatch):
    """A cloud with one zone shows no difference, so this looks at what was asked."""
    call, asked = Client.call, []

    def spy(cloud, service, method, path, *body, **options):
        if (method, path) == ("POST", "/volumes"):
            asked.append((body[0]["volume"].get("snapshot_id"), body[0]["volume"].get("availability_zone")))
        return call(cloud, service, method, path, *body, **options)

    monkeypatch.setattr(Client, "call", spy)
    snapshot = snapshot_of(stack, original := stack.stranger_volume(imageRef="cirros"))
    disks = [root_disk(image=None, snapshot_id=snapshot), root_disk(boot_index=-1)]
    stack.apply({"app": server(disks=disks, availability_zone="nova", networks=NO_NIC)})
    assert sorted(asked, key=str) == [(snapshot, None), (None, "nova")]
    assert (stack.get("servers", "app")["status"], len(stack.disks("app"))) == ("ACTIVE", 2)
    stack.destroy()
    stack.remove("snapshots", snapshot)
    stack.remove("volumes", original)


def test_an_inline_volume_is_in_its_servers_zone_unless_its_source_is_elsewhere(sandbox, stack):
    def zones(key):
        return [stack.get("volumes", id)["availability_zone"] for id in stack.disks(key)]

    sandbox.settings.volume_zones = ("far", "nova")
    original = stack.stranger_volume(imageRef="cirros")
    snapshot = snapshot_of(stack, original)
    disks = [root_disk(image=None, snapshot_id=snapshot), root_disk(boot_index=-1)]
    stack.apply({"app": server(disks=disks, availability_zone="nova")})
    assert zones("app") == ["far", "nova"]
    assert "root volume is in zone far" in said(stack.plan(replace=["app"]))
    stack.destroy()
    stack.remove("snapshots", snapshot)
    stack.remove("volumes", original)


def test_a_zone_that_cinder_lists_and_then_refuses_is_left_out(sandbox, stack):
    def withdraw(request):
        sandbox.settings.volume_zones = ("far",)

    sandbox.inject(Fault(service="volume", method="POST", path="^/volumes$", hook=withdraw))
    stack.apply({"app": server(disks=[root_disk()], availability_zone="nova")})
    assert stack.get("volumes", "app/root")["availability_zone"] == "far"
