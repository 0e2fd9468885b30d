"""Faults with volumes and images that users of terraform-provider-openstack have reported in public."""

from support.routed import block

VOLUME = "openstack_blockstorage_volume_v3.data"
IMAGE = "openstack_images_image_v2.base"


def test_a_volume_type_given_by_id_settles(stack):
    """Cinder shows a volume's type by name, so a type given by id replaced the volume in every apply.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/1764
    """
    ids = {each["name"]: each["id"] for each in stack.api("volume", "GET", "/types")["volume_types"]}
    volumes = set()
    for type, name in [(ids["ssd"], "ssd"), ("ssd", "ssd"), (ids["__DEFAULT__"], "__DEFAULT__")]:
        stack.apply(stack.terraform(block("blockstorage_volume_v3", "data", "size = 1", f'volume_type = "{type}"')))
        assert stack.get("volumes", VOLUME)["volume_type"] == name
        volumes.add(stack.ids[VOLUME])
    assert len(volumes) == 1


def test_image_properties_that_start_with_os_come_and_go(stack, image_url):
    """The provider took every property named `os_...` for one of Glance's own, and never sent it in an update.

    https://github.com/terraform-provider-openstack/terraform-provider-openstack/issues/1994
    """
    usual = 'name = "base"', f'image_source_url = "{image_url}"', 'container_format = "bare"', 'disk_format = "qcow2"'
    stack.apply(stack.terraform(block("images_image_v2", "base", *usual)))
    image = stack.ids[IMAGE]
    for properties, distro in [('os_distro = "debian"', "debian"), ('os_type = "linux"', None)]:
        stack.apply(stack.terraform(block("images_image_v2", "base", *usual, f"properties = {{ {properties} }}")))
        assert stack.get("images", image).get("os_distro") == distro
