"""Glance's image records: create, list, show, patch, tag and delete. `image_data.py` handles their content."""

import hashlib
import math
from typing import Any

from . import qcow2, schema
from .cloud_state import CloudState, new_id
from .errors import Refusal
from .lists import PAGING, Selection, page
from .routes import Call, Reply, glance, is_true, public
from .table import Row

STORE = "disk"
DISK_FORMATS = (None, "ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
CONTAINER_FORMATS = (None, "ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed")
FIELDS: schema.Fields = {
    "id": schema.uuid,
    "name": schema.nullable(schema.text),
    "disk_format": schema.one_of(*DISK_FORMATS),
    "container_format": schema.one_of(*CONTAINER_FORMATS),
    "visibility": schema.one_of("community", "public", "private", "shared"),
    "protected": schema.typed(bool, "boolean"),
    "os_hidden": schema.typed(bool, "boolean"),
    "min_ram": lambda value: schema.integer(0)(schema.typed(int, "integer")(value)),
    "min_disk": lambda value: schema.integer(0)(schema.typed(int, "integer")(value)),
    "tags": lambda value: list(dict.fromkeys(schema.list_of(schema.text)(value))),
}
UNSET = ("size", "virtual_size", "checksum", "os_hash_algo", "os_hash_value")
READ_ONLY = {*UNSET, "status", "created_at", "updated_at", "self", "file", "schema", "stores", "locations"}


def gigabytes_needed(image: Row) -> int:
    """Return the size in GiB of the smallest disk that can hold the image."""
    return int(max(image["min_disk"], math.ceil((image["virtual_size"] or image["size"] or 0) / 2**30)))


def add_image(call: Call, given: Row) -> Row:
    now = call.cloud.stamp()
    image: Row = {
        **dict.fromkeys(("name", "disk_format", "container_format", *UNSET)),
        "id": new_id(),
        "visibility": "shared",
        "status": "queued",
        "protected": False,
        "os_hidden": False,
        "min_ram": 0,
        "min_disk": 0,
        "owner": call.project,
        "created_at": now,
        "updated_at": now,
        "tags": [],
        "_project": call.project,
        "_public": given.get("visibility") in ("public", "community"),
        "_members": {},
        "_seen_by": [],
        "_properties": {key: value for key, value in given.items() if key not in FIELDS},
        "_tasks": [],
    }
    return call.cloud.images.add(image | {key: value for key, value in given.items() if key in FIELDS})


def change_image(cloud: CloudState, image: Row, properties: Row | None = None, /, **fields: Any) -> None:
    """Update an image's fields, and merge `properties` into its custom properties. A None value removes a property."""
    merged = {key: value for key, value in (image["_properties"] | (properties or {})).items() if value is not None}
    cloud.images.update(image, updated_at=cloud.stamp(), _properties=merged, **fields)


def share(cloud: CloudState, image: Row, members: Row) -> None:
    """Set an image's members, by project. They see the image only while its visibility is `shared`."""
    cloud.images.update(image, _members=members, _seen_by=[*members] if image["visibility"] == "shared" else [])


def store(cloud: CloudState, image: Row, content: bytes) -> None:
    """Make an image active, with the size and checksums of `content`. The content itself is not kept."""
    change_image(
        cloud,
        image,
        status="active",
        size=len(content),
        virtual_size=qcow2.virtual_size(content) or len(content),
        checksum=hashlib.md5(content, usedforsecurity=False).hexdigest(),
        os_hash_algo="sha512",
        os_hash_value=hashlib.sha512(content).hexdigest(),
        stores=STORE,
    )


def _view(call: Call, image: Row) -> Row:
    call.cloud.note_read(image["id"])
    path = f"/v2/images/{image['id']}"
    links = {"self": path, "file": f"{path}/file", "schema": "/v2/schemas/image"}
    return {**image["_properties"], **public(image), **links}


def find_image(call: Call, image_id: str, to_change: bool = False) -> Row:
    if not (image := call.visible(call.cloud.images, image_id)):
        raise Refusal(404, f"No image found with ID {image_id}")
    if to_change and not call.owns(image):
        raise Refusal(403, "You are not authorized to complete modify_image action.")
    return image


def _checked(call: Call, key: str, value: Any) -> Any:
    if key in READ_ONLY or key.startswith("os_glance"):
        raise Refusal(403, f"Attribute '{key}' is {'read-only' if key in READ_ONLY else 'reserved'}.")
    if key == "owner":
        raise Refusal(403, f"You are not permitted to create images owned by '{value}'.")
    if (key, value) == ("visibility", "public") and not call.is_operator:
        raise Refusal(403, "You are not authorized to complete publicize_image action.")
    try:
        return FIELDS.get(key, schema.string)(value)
    except ValueError as error:
        raise Refusal(400, f"Provided object does not match schema 'image': {error}") from None


@glance("POST", "/images")
def create_image(call: Call) -> Reply:
    if not isinstance(call.body, dict):
        raise Refusal(400, "Body expected in request.")
    given = {
        key: _checked(call, key, value) for key, value in call.body.items() if (key, value) != ("owner", call.project)
    }
    if call.cloud.images.get(given.get("id")) or call.cloud.deleted_images.get(given.get("id")):
        raise Refusal(409, f"Image with identifier {given['id']} already exists!")
    image = add_image(call, given)
    headers = {
        "Location": f"{call.endpoint}/images/{image['id']}",
        "OpenStack-image-import-methods": ",".join(import_methods(call)),
    }
    return Reply(201, _view(call, image), headers)


@glance("GET", "/images")
def list_images(call: Call) -> Row:
    selection = Selection(call, call.cloud.images, all_projects=True).by_time("created_at", "updated_at")
    selection.having("os_hidden", call.flag("os_hidden"))
    if "visibility" not in call.query:
        selection.filter(lambda image: image["visibility"] != "community" or call.owns(image))
    if (status := call.param("member_status") or "accepted") != "all" and not call.is_operator:
        selection.filter(
            lambda image: (
                call.project not in image.get("_seen_by", ())
                or call.owns(image)
                or image["_members"][call.project]["status"] == status
            )
        )
    for key in call.query.keys() - PAGING - {"created_at", "updated_at", "os_hidden", "member_status"}:
        _filter(selection, key, call.query[key])
    images, next_query = page(call, selection.rows(), call.cloud.images, default=25)
    body = {"images": [_view(call, image) for image in images], "first": "/v2/images", "schema": "/v2/schemas/images"}
    return {**body, "next": f"/v2/images?{next_query}"} if next_query else body


def _filter(selection: Selection, key: str, values: list[str]) -> None:
    value = values[-1]
    if key == "tag":
        for tag in values:
            selection.having("tags", tag)
    elif key in ("id", "name", "status", "disk_format", "container_format") and ":" in value:
        operator, _, operand = value.partition(":")
        if operator not in ("in", "eq"):
            raise Refusal(400, f"Unable to filter by unknown operator '{operator}'.")
        selection.having(key, *([each.strip('"') for each in operand.split(",")] if operator == "in" else [operand]))
    elif key in ("size_min", "size_max", "min_ram", "min_disk", "size"):
        if not value.isdecimal():
            raise Refusal(400, f"Unable to filter on {key} with a non-numeric value.")
        low, high = 0 if key == "size_max" else int(value), math.inf if key == "size_min" else int(value)
        field = key if key.startswith("min_") else "size"
        selection.filter(lambda image: image[field] is not None and low <= image[field] <= high)
    elif key == "protected":
        selection.having(key, is_true(value))
    elif key in FIELDS or key in READ_ONLY or key == "owner":
        if (key, value) != ("visibility", "all"):
            selection.having(key, value)
    else:
        selection.having("_properties", (key, value))


@glance("GET", "/images/*")
def show_image(call: Call, image_id: str) -> Row:
    return _view(call, find_image(call, image_id))


@glance("PATCH", "/images/*")
def patch_image(call: Call, image_id: str) -> Row:
    if not call.headers.get("Content-Type", "").startswith("application/openstack-images-v2."):
        raise Refusal(415, "The request media type is not supported by this server.")
    image = find_image(call, image_id, to_change=True)
    if not isinstance(call.body, list) or not all(isinstance(change, dict) for change in call.body):
        raise Refusal(400, "Request body must be a JSON array of operation objects.")
    for change in call.body:
        _patch(call, image, change)
    return _view(call, image)


def _patch(call: Call, image: Row, change: Row) -> None:
    operation, path = change.get("op"), str(change.get("path"))
    if operation not in ("add", "replace", "remove") or path.count("/") != 1 or not path.startswith("/"):
        raise Refusal(400, f"Invalid operation {operation} on {path}.")
    if operation != "remove" and "value" not in change:
        raise Refusal(400, f'Operation "{operation}" requires a member named "value".')
    key = path[1:].replace("~1", "/").replace("~0", "~")
    if key == "id" or (key in FIELDS and operation == "remove"):
        raise Refusal(403, f"Attribute '{key}' is read-only." if key == "id" else f"Property {key} may not be removed.")
    value = _checked(call, key, change.get("value", ""))
    if key.endswith("_format") and key in FIELDS and image["status"] != "queued":
        raise Refusal(403, f"Attribute {key} can be only replaced for a queued image.")
    if key in FIELDS:
        change_image(call.cloud, image, **{key: value})
        call.cloud.images.update(image, _public=image["visibility"] in ("public", "community"))
        share(call.cloud, image, image.get("_members", {}))
    elif operation != "add" and key not in image["_properties"]:
        raise Refusal(409, f"Property {key} does not exist.")
    else:
        change_image(call.cloud, image, {key: None if operation == "remove" else value})


@glance("DELETE", "/images/*", 204)
def delete_image(call: Call, image_id: str) -> None:
    image = find_image(call, image_id, to_change=True)
    if image["protected"]:
        raise Refusal(403, f"Image {image_id} is protected and cannot be deleted.")
    call.cloud.cancel(image_id)
    call.cloud.images.remove(image)
    call.cloud.deleted_images.add({"id": image_id})


@glance("PUT", "/images/*/tags/*", 204)
def add_tag(call: Call, image_id: str, tag: str) -> None:
    image = find_image(call, image_id, to_change=True)
    change_image(call.cloud, image, tags=_checked(call, "tags", [*image["tags"], tag]))


@glance("DELETE", "/images/*/tags/*", 204)
def remove_tag(call: Call, image_id: str, tag: str) -> None:
    image = find_image(call, image_id, to_change=True)
    if tag not in image["tags"]:
        raise Refusal(404, f"Tag {tag} not found")
    change_image(call.cloud, image, tags=[each for each in image["tags"] if each != tag])


@glance("POST", "/images/*/actions/*", 204)
def set_activation(call: Call, image_id: str, action: str) -> None:
    image = find_image(call, image_id, to_change=True)
    if action not in ("deactivate", "reactivate"):
        raise Refusal(404, "The resource could not be found.")
    if image["status"] not in ("active", "deactivated"):
        raise Refusal(403, f"Not allowed to {action} image in status '{image['status']}'")
    change_image(call.cloud, image, status="active" if action == "reactivate" else "deactivated")


def import_methods(call: Call) -> list[str]:
    return ["glance-direct", *["web-download"] * call.cloud.settings.web_download, "copy-image"]


@glance("GET", "/info/usage")
def usage_info(call: Call) -> Row:
    return {"usage": {}}


@glance("GET", "/schemas/*")
def show_schema(call: Call, name: str) -> Row:
    properties: Row = {key: {} for key in (*FIELDS, *READ_ONLY, "owner")}
    return {"name": name, "properties": properties, "additionalProperties": {"type": "string"}}
