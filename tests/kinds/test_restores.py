"""A volume is restored from its own snapshot."""

import json

import pytest
from support.instances import APP, NO_NIC, block_device, instance, said, snapshot_of
from support.stack import ref, root_disk, server, volume

from trueup.sandbox import Fault


def clear_away(stack, snapshots):
    """Destroy the stack, and then remove the snapshots and their volumes, which must all still be there."""
    stack.destroy()
    for id in snapshots:
        original = stack.get("snapshots", id)["volume_id"]
        assert stack.get("volumes", original)["metadata"]["trueup_from_stack"] == stack.name
        stack.remove("snapshots", id)
        stack.remove("volumes", original)


def test_a_root_and_a_data_volume_go_back_to_their_snapshots(stack):
    def template(root, data=None):
        disks = [root, {"volume_id": ref("data")}]
        return {"data": volume(snapshot_id=data), "db": server(disks=disks, networks=NO_NIC)}

    stack.apply(template(root_disk()))
    snapshots = [snapshot_of(stack, "db/root"), snapshot_of(stack, "data")]
    restored = template(root_disk(image=None, snapshot_id=snapshots[0]), snapshots[1])
    assert said(stack.plan(restored)).count("is not deleted, since the template restores its snapshot") == 2
    stack.apply(restored)
    assert {stack.get("volumes", id)["snapshot_id"] for id in stack.disks("db")} == set(snapshots)
    clear_away(stack, snapshots)


def test_a_restore_that_is_cut_short_is_finished(sandbox, stack):
    def template(snapshot=None):
        return {"data": volume(snapshot_id=snapshot), "db": server(disks=[{"volume_id": ref("data")}])}

    stack.apply(template())
    id, snapshot = stack.ids["db"], snapshot_of(stack, "data")
    sandbox.inject(Fault(method="POST", path="/os-volume_attachments", status=400))
    assert not stack.attempt(template(snapshot)).succeeded
    stack.apply()
    assert [stack.get("volumes", each)["snapshot_id"] for each in stack.disks(id)] == [snapshot]
    clear_away(stack, [snapshot])


@pytest.mark.parametrize("spelling", ['image_id = "%s"', block_device('source_type = "image"', 'uuid = "%s"')])
def test_a_server_goes_back_to_its_own_image_unless_it_is_protected(sandbox, stack, spelling):
    stack.apply(instance(stack, block_device('source_type = "image"', "uuid = data.openstack_images_image_v2.os.id")))
    image = stack.call("POST", f"/servers/{stack.ids[APP]}/action", {"createImage": {"name": "saved"}})
    (mapping,) = json.loads(stack.get("images", image)["block_device_mapping"])
    stack.wait("snapshots", mapping["snapshot_id"], "available")
    refusal = stack.refused(instance(stack, spelling % image, "lifecycle { prevent_destroy = true }"))
    assert f"{APP}/root: it is protected" in refusal and "Delete them" not in refusal
    stack.apply(instance(stack, spelling % image))
    assert stack.get("volumes", f"{APP}/root")["snapshot_id"] == mapping["snapshot_id"]
    stack.remove("images", image)
    clear_away(stack, [mapping["snapshot_id"]])
