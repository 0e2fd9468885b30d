"""Glance. No image's bytes are kept, and a web download is only pretended."""

import hashlib
import math
from typing import Any
from urllib.parse import urlsplit

from . import qcow2, schema
from .errors import Refusal
from .listing import PAGING, Selection, page
from .routing import Call, Reply, glance, public, truth
from .table import Row
from .world import World, new_id, step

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
    return int(max(image["min_disk"], math.ceil((image["virtual_size"] or image["size"] or 0) / 2**30)))


def add_image(call: Call, given: Row) -> Row:
    now = call.world.stamp()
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
        "_properties": {key: value for key, value in given.items() if key not in FIELDS},
        "_tasks": [],
    }
    return call.world.images.add(image | {key: value for key, value in given.items() if key in FIELDS})


def _change(world: World, image: Row, properties: Row | None = None, /, **fields: Any) -> None:
    """A property whose value is None goes away."""
    merged = {key: value for key, value in (image["_properties"] | (properties or {})).items() if value is not None}
    world.images.update(image, updated_at=world.stamp(), _properties=merged, **fields)


def store(world: World, image: Row, content: bytes) -> None:
    _change(
        world,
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
    call.world.shown(image["id"])
    path = f"/v2/images/{image['id']}"
    return {
        **image["_properties"],
        **public(image),
        "self": path,
        "file": f"{path}/file",
        "schema": "/v2/schemas/image",
    }


def _find(call: Call, image_id: str, to_change: bool = False) -> Row:
    image = call.world.images.get(image_id)
    if not image or not call.sees(image):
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
    if call.world.images.get(given.get("id")) or call.world.deleted_images.get(given.get("id")):
        raise Refusal(409, f"Image with identifier {given['id']} already exists!")
    image = add_image(call, given)
    headers = {
        "Location": f"{call.endpoint}/images/{image['id']}",
        "OpenStack-image-import-methods": ",".join(_import_methods(call)),
    }
    return Reply(201, _view(call, image), headers)


@glance("GET", "/images")
def list_images(call: Call) -> Row:
    selection = Selection(call, call.world.images, everyones=True).timed("created_at", "updated_at")
    selection.having("os_hidden", call.flag("os_hidden"))
    if "visibility" not in call.query:
        selection.passing(lambda image: image["visibility"] != "community" or call.owns(image))
    for key in call.query.keys() - PAGING - {"created_at", "updated_at", "os_hidden", "member_status"}:
        _filter(selection, key, call.query[key])
    images, following = page(call, selection.rows(), call.world.images, default=25)
    body = {"images": [_view(call, image) for image in images], "first": "/v2/images", "schema": "/v2/schemas/images"}
    return {**body, "next": f"/v2/images?{following}"} if following else body


def _filter(selection: Selection, key: str, values: list[str]) -> None:
    value = values[-1]
    if key == "tag":
        for tag in values:
            selection.having("tags", tag)
    elif key in ("id", "name", "status", "disk_format", "container_format") and value.startswith("in:"):
        selection.having(key, *(each.strip('"') for each in value[3:].split(",")))
    elif key in ("size_min", "size_max", "min_ram", "min_disk", "size"):
        if not value.isdecimal():
            raise Refusal(400, f"Unable to filter on {key} with a non-numeric value.")
        low, high = 0 if key == "size_max" else int(value), math.inf if key == "size_min" else int(value)
        field = key if key.startswith("min_") else "size"
        selection.passing(lambda image: image[field] is not None and low <= image[field] <= high)
    elif key == "protected":
        selection.having(key, truth(value))
    elif key in FIELDS or key in READ_ONLY or key == "owner":
        if (key, value) != ("visibility", "all"):
            selection.having(key, value)
    else:
        selection.having("_properties", (key, value))


@glance("GET", "/images/*")
def show_image(call: Call, image_id: str) -> Row:
    return _view(call, _find(call, image_id))


@glance("PATCH", "/images/*")
def patch_image(call: Call, image_id: str) -> Row:
    if not call.headers.get("Content-Type", "").startswith("application/openstack-images-v2."):
        raise Refusal(415, "The request media type is not supported by this server.")
    image = _find(call, image_id, to_change=True)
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
        _change(call.world, image, **{key: value})
        call.world.images.update(image, _public=image["visibility"] in ("public", "community"))
    elif operation != "add" and key not in image["_properties"]:
        raise Refusal(409, f"Property {key} does not exist.")
    else:
        _change(call.world, image, {key: None if operation == "remove" else value})


@glance("DELETE", "/images/*", 204)
def delete_image(call: Call, image_id: str) -> None:
    image = _find(call, image_id, to_change=True)
    if image["protected"]:
        raise Refusal(403, f"Image {image_id} is protected and cannot be deleted.")
    call.world.cancel(image_id)
    call.world.images.remove(image)
    call.world.deleted_images.add({"id": image_id})


@glance("PUT", "/images/*/tags/*", 204)
def add_tag(call: Call, image_id: str, tag: str) -> None:
    image = _find(call, image_id, to_change=True)
    _change(call.world, image, tags=_checked(call, "tags", [*image["tags"], tag]))


@glance("DELETE", "/images/*/tags/*", 204)
def remove_tag(call: Call, image_id: str, tag: str) -> None:
    image = _find(call, image_id, to_change=True)
    if tag not in image["tags"]:
        raise Refusal(404, f"Tag {tag} not found")
    _change(call.world, image, tags=[each for each in image["tags"] if each != tag])


@glance("POST", "/images/*/actions/*", 204)
def set_activation(call: Call, image_id: str, action: str) -> None:
    image = _find(call, image_id, to_change=True)
    if action not in ("deactivate", "reactivate"):
        raise Refusal(404, "The resource could not be found.")
    if image["status"] not in ("active", "deactivated"):
        raise Refusal(403, f"Not allowed to {action} image in status '{image['status']}'")
    _change(call.world, image, status="active" if action == "reactivate" else "deactivated")


def _fits_format(image: Row, content: bytes) -> bool:
    return bool(image["disk_format"] == "qcow2") == (qcow2.virtual_size(content) is not None)


@glance("PUT", "/images/*/file", 204)
def upload(call: Call, image_id: str) -> None:
    image = _find(call, image_id, to_change=True)
    if not isinstance(call.body, bytes):
        raise Refusal(415, "Content-Type must be application/octet-stream")
    if image["status"] != "queued":
        raise Refusal(409, f"Image status transition from {image['status']} to saving is not allowed")
    if not image["disk_format"] or not image["container_format"]:
        raise Refusal(400, "Properties disk_format, container_format must be set prior to saving data.")
    if image.get("_leftover"):
        raise Refusal(500, "The server has either erred or is incapable of performing the requested operation.")
    if not _fits_format(image, call.body):
        # Glance's file store keeps the refused bytes, and every later upload trips over them.
        call.world.images.update(image, _leftover=True)
        call.world.commit()
        raise Refusal(415, f"The image data does not match its disk_format {image['disk_format']}")
    store(call.world, image, call.body)


def _import_methods(call: Call) -> list[str]:
    return ["glance-direct", *["web-download"] * call.world.settings.web_download, "copy-image"]


@glance("GET", "/info/import")
def import_info(call: Call) -> Row:
    return {
        "import-methods": {"description": "Import methods available.", "type": "array", "value": _import_methods(call)}
    }


@glance("GET", "/info/usage")
def usage_info(call: Call) -> Row:
    return {"usage": {}}


@glance("GET", "/info/stores")
def stores_info(call: Call) -> Row:
    return {"stores": [{"id": STORE, "default": "true"}]}


@glance("GET", "/schemas/*")
def show_schema(call: Call, name: str) -> Row:
    properties: Row = {key: {} for key in (*FIELDS, *READ_ONLY, "owner")}
    return {"name": name, "properties": properties, "additionalProperties": {"type": "string"}}


@glance("POST", "/images/*/import", 202)
def start_import(call: Call, image_id: str) -> None:
    image = _find(call, image_id, to_change=True)
    method = call.body.get("method") if isinstance(call.body, dict) else None
    if not isinstance(method, dict) or method.get("name") not in _import_methods(call):
        raise Refusal(400, f"Unknown import method name '{method.get('name') if isinstance(method, dict) else None}'.")
    if image["status"] == "active":
        raise Refusal(409, "Image with status active cannot be target for import")
    if image["status"] != "queued" or method["name"] != "web-download":
        raise Refusal(409, f"Image needs to be in 'queued' state to use '{method['name']}' method")
    if not image["disk_format"] or not image["container_format"]:
        raise Refusal(409, "'container_format' and 'disk_format' need to be set before import")
    if "os_glance_import_task" in image["_properties"]:
        raise Refusal(409, "Image has active task")
    uri = str(method.get("uri"))
    if not _is_web_address(uri):
        raise Refusal(400, f"URI for web-download does not pass filtering: {uri}")
    _change(call.world, image, {"os_glance_import_task": new_id()})
    call.world.later(begin_download, image_id, call.fail_download or "missing" in uri)


def _is_web_address(uri: str) -> bool:
    try:
        parts = urlsplit(uri)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


@step
def begin_download(world: World, image_id: str, fails: bool) -> None:
    progress = {"os_glance_importing_to_stores": STORE, "os_glance_failed_import": ""}
    _change(world, world.images[image_id], progress, status="importing")
    world.later(end_download, image_id, fails)


@step
def end_download(world: World, image_id: str, fails: bool) -> None:
    image = world.images[image_id]
    task = {
        "id": image["_properties"].get("os_glance_import_task"),
        "image_id": image_id,
        "type": "api_image_import",
        "status": "failure" if fails else "success",
        "message": "Task failed due to Internal Error" if fails else "",
        "updated_at": world.stamp(".000000"),
    }
    outcome = {
        "os_glance_import_task": None,
        "os_glance_importing_to_stores": "",
        "os_glance_failed_import": STORE * fails,
    }
    _change(world, image, outcome, status="queued", _tasks=[*image["_tasks"], task])
    if not fails:
        store(world, image, qcow2.empty_disk())


@step
def save_server_image(world: World, image_id: str) -> None:
    image = world.images[image_id]
    if image["status"] == "queued":
        _change(world, image, status="saving")
        world.later(save_server_image, image_id)
    else:
        store(world, image, qcow2.empty_disk())


@glance("GET", "/images/*/tasks")
def list_tasks(call: Call, image_id: str) -> Row:
    return {"tasks": _find(call, image_id)["_tasks"]}
