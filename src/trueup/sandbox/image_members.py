"""Glance's image members: the projects with which an image is shared, and whether each has accepted it."""

from . import schema
from .errors import Refusal
from .image import find_image, share
from .routes import Call, glance
from .table import Row


def _members(call: Call, image_id: str, to_change: bool = False) -> tuple[Row, Row]:
    """Return the image, and by project those of its members that the caller may see."""
    image = find_image(call, image_id, to_change)
    if image["visibility"] != "shared":
        raise Refusal(403, f"Not allowed to list members for image {image_id}: Only shared images have members.")
    return image, {id: each for id, each in image.get("_members", {}).items() if call.owns(image) or id == call.project}


def _member(call: Call, image_id: str, project: str, to_change: bool = False) -> tuple[Row, Row]:
    image, members = _members(call, image_id, to_change)
    if project not in members:
        raise Refusal(404, f"{project} not found in the member list of the image {image_id}.")
    return image, members[project]


def _store(call: Call, image: Row, member: Row) -> Row:
    member = member | {"updated_at": call.cloud.stamp()}
    share(call.cloud, image, image.get("_members", {}) | {member["member_id"]: member})
    return member


@glance("GET", "/images/*/members")
def list_members(call: Call, image_id: str) -> Row:
    return {"members": [*_members(call, image_id)[1].values()], "schema": "/v2/schemas/members"}


@glance("GET", "/images/*/members/*")
def show_member(call: Call, image_id: str, project: str) -> Row:
    return _member(call, image_id, project)[1]


@glance("POST", "/images/*/members")
def add_member(call: Call, image_id: str) -> Row:
    (image, members), project = _members(call, image_id, True), schema.body_value(call, "member", schema.name)
    if project in members:
        raise Refusal(409, f"The target member {project} is already associated with image {image_id}.")
    member = {"image_id": image_id, "member_id": project, "status": "pending", "schema": "/v2/schemas/member"}
    return _store(call, image, member | {"created_at": call.cloud.stamp()})


@glance("PUT", "/images/*/members/*")
def set_status(call: Call, image_id: str, project: str) -> Row:
    image, member = _member(call, image_id, project)
    if project != call.project:
        call.operator_only("modify_member")
    status = schema.body_value(call, "status", schema.one_of("pending", "accepted", "rejected"))
    return _store(call, image, member | {"status": status})


@glance("DELETE", "/images/*/members/*", 204)
def remove_member(call: Call, image_id: str, project: str) -> None:
    image, _ = _member(call, image_id, project, True)
    share(call.cloud, image, {id: each for id, each in image["_members"].items() if id != project})
