"""An instance that stops naming its flavor or image keeps it, as under the provider."""

SERVER = "openstack_compute_instance_v2.a"


def instance(*lines):
    body = "\n".join(['name = "a"', 'network { name = "shared" }', *lines])
    return f'resource "openstack_compute_instance_v2" "a" {{\n{body}\n}}\n'


def test_a_successor_gets_the_flavor_and_image_that_are_no_longer_stated(stack):
    stack.apply(stack.terraform(instance('flavor_name = "m1.medium"', 'image_name = "ubuntu"')))
    before = stack.get("servers", SERVER)
    stack.apply(stack.terraform(instance("config_drive = true")), lose=["*"])
    after = stack.get("servers", SERVER)
    assert after["id"] != before["id"]
    assert (after["flavor"], after["image"]) == (before["flavor"], before["image"])


def test_a_server_need_not_name_its_deleted_image(stack):
    fields = {"name": stack.name, "disk_format": "raw", "container_format": "bare"}
    image = stack.api("image", "POST", "/images", fields)["id"]
    stack.api("image", "PUT", f"/images/{image}/file", bytes(2**16))
    stack.apply(stack.terraform(instance('flavor_name = "m1.small"', f'image_name = "{stack.name}"')))
    stack.remove("images", image)
    stack.apply(stack.terraform(instance('flavor_name = "m1.small"')))
    assert stack.writes == []
