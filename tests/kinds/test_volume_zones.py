"""An inline volume is made in a zone where its server can attach it, and where its source is."""

from support.instances import said, snapshot_of
from support.stack import root_disk, server

from trueup.sandbox import Fault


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
