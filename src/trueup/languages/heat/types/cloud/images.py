"""Images that Glance imports from a URL."""

from trueup.languages.files import is_url
from trueup.languages.heat.types.cloud.common import compact, from_properties, text_map
from trueup.languages.heat.types.cloud.identity import links
from trueup.languages.heat.types.resource_type import Context, ResourceType
from trueup.languages.heat.types.schema import boolean, integer, list_of, map_of, string
from trueup.model.objects import Object
from trueup.model.values import Unknown, Value, id_of, is_known, reveal

_UUID = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_AMAZON_FORMATS = ("ami", "ari", "aki")
_DESCRIPTIVE = {
    "architecture": string(),
    "os_distro": string(),
    "os_version": string(),
    "kernel_id": string(pattern=_UUID),
    "ramdisk_id": string(pattern=_UUID),
}
_IMAGE = {
    "name": string(field="name"),
    "id": string(field="id"),
    "location": string(required=True, field="source"),
    "disk_format": string(
        required=True,
        allowed=(*_AMAZON_FORMATS, "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"),
        field="disk_format",
    ),
    "container_format": string(
        required=True, allowed=(*_AMAZON_FORMATS, "bare", "ovf", "ova", "docker"), field="container_format"
    ),
    "min_disk": integer(default=0, range=(0, None), field="min_disk"),
    "min_ram": integer(default=0, range=(0, None), field="min_ram"),
    "protected": boolean(default=False, field="protected"),
    "tags": list_of(string(), field="tags"),
    "extra_properties": map_of(default={}, field="properties"),
    "owner": string(unsupported="Apply the stack in the project that is to own the image."),
    **_DESCRIPTIVE,
}


def _image(context: Context, visibility: Value) -> list[Object]:
    properties = context.properties
    location, disk, container = reveal([properties[name] for name in ("location", "disk_format", "container_format")])
    if isinstance(location, str) and not is_url(location):
        context.error("location must be an http or https URL", properties.span("location"))
    if container in _AMAZON_FORMATS and is_known(disk) and disk != container:
        context.error("disk_format must be the same as this container_format", properties.span("disk_format"))
    extra = text_map(properties["extra_properties"])
    if not isinstance(extra, Unknown):
        extra = compact({name: properties[name] for name in _DESCRIPTIVE}) | extra
    return [from_properties(context, "image", {"visibility": visibility, "properties": extra or None})]


def _web_image(context: Context) -> list[Object]:
    if isinstance(members := context.properties["members"], Unknown):
        return context.defer()
    shares = [{"image": id_of(context.key()), "project": project} for project in members or []]
    return [*_image(context, context.properties["visibility"]), *links(context, "image_member", "members", shares)]


def _legacy_image(context: Context) -> list[Object]:
    is_public = reveal(context.properties["is_public"])
    return _image(context, is_public if isinstance(is_public, Unknown) else "public" if is_public else "private")


TYPES = {
    "OS::Glance::WebImage": ResourceType(
        properties={
            **_IMAGE,
            "visibility": string(
                default="private", allowed=("public", "private", "community", "shared"), field="visibility"
            ),
            "active": boolean(default=True, unsupported="Deactivate it with `openstack image set --deactivate`."),
            "members": list_of(string()),
        },
        lower=_web_image,
        collection="image",
    ),
    "OS::Glance::Image": ResourceType(
        properties={**_IMAGE, "is_public": boolean(default=False)}, lower=_legacy_image, collection="image"
    ),
}
