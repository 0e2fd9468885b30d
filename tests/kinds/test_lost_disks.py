"""A server that someone deleted together with a disk waits for the user, and holds up nothing else."""

import pytest
from support.instances import APP, block_device, instance
from support.stack import ref, resource, root_disk, server, volume

from trueup.cli.render.hints import hint_text

pytestmark = pytest.mark.usefixtures("sandbox")


def hints(stack):
    return {each.key: hint_text(each.hint) for each in stack.plan().drift}


def test_the_rest_is_applied_and_the_hint_brings_the_server_back(stack):
    outputs = {"address": {"value": {"get_attr": ["app", "networks", "shared", 0]}}, "id": {"value": ref("app")}}

    def template(size):
        attached = resource("Cinder::VolumeAttachment", instance_uuid=ref("app"), volume_id=ref("data"))
        resources = {"app": server(disks=[root_disk()]), "data": volume(size), "attached": attached}
        return {"resources": resources, "outputs": outputs}

    address = stack.apply(template(1)).outputs["address"].value
    stack.remove("servers", "app")
    stack.wait("volumes", "app/root", None)
    assert stack.apply(template(2)).outputs["address"].value == address
    assert stack.get("volumes", "data")["size"] == 2
    assert hints(stack) == {
        "app/root": "`--replace app/root` makes a new one from its image.",
        "app": "`--replace app/root` makes all of that anew, without the data.",
    }
    assert "makes a new one from its image" in stack.refused(replace=["app"])
    assert stack.apply(replace=["app/root"]).outputs["address"].value == address
    assert stack.disks("app") == {stack.ids["app/root"]: True, stack.ids["data"]: False}


def test_a_lost_data_disk_holds_the_server_too_and_nothing_new_can_use_it(stack):
    template = {"data": volume(), "app": server(disks=[{"volume_id": ref("data"), "delete_on_termination": True}])}
    stack.apply(template)
    stack.remove("servers", "app")
    stack.wait("volumes", "data", None)
    assert stack.apply().done == []
    assert hints(stack)["data"] == "`--replace data` makes a blank one in its place."
    attached = resource("Cinder::VolumeAttachment", instance_uuid=ref("app"), volume_id=ref("logs"))
    assert "`--replace data`" in stack.refused(template | {"logs": volume(), "attached": attached})
    stack.apply(replace=["data"])
    assert list(stack.disks("app")) == [stack.ids["data"]]


def test_an_instance_that_waits_for_its_root_keeps_its_attributes(stack):
    root = block_device('source_type = "image"', "uuid = data.openstack_images_image_v2.os.id")
    read = ", ".join(f"{APP}.{name}" for name in ("id", "access_ip_v4", "flavor_name", "network", "image_id"))
    template = instance(stack, root, 'network { name = "shared" }', beside=f'output "all" {{ value = [{read}] }}')
    before = stack.apply(template).outputs
    stack.remove("servers", APP)
    stack.wait("volumes", f"{APP}/root", None)
    assert stack.apply().outputs == before
