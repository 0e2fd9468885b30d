"""The links that share an image with a project: the owner's offer, and that project's answer."""

from collections.abc import Iterator
from urllib.parse import quote

from trueup.kinds.collections import IMAGE_MEMBERS, IMAGES
from trueup.kinds.common import TEXT, delete_path, reference, unless_gone
from trueup.kinds.offerings import for_operators, unless_granted
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import choice
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link
from trueup.model.objects import Change
from trueup.model.values import Json, is_known

_STATUS = choice("accepted", "rejected", "pending")
# A member cannot look another project up, and Glance takes any text.
_ENDS = {
    "image": reference("image", Change.REPLACE, required=True),
    "project": Field(Change.REPLACE, type=TEXT, wire="member_id", required=True),
}


def _id(fields: Json) -> str:
    return f"{fields['image']}/{fields['project']}"


def _path(fields: Json) -> str:
    return f"{IMAGE_MEMBERS.item_path(fields['image'])}/{quote(fields['project'], safe='')}"


def _extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    members = (cloud_view.get(IMAGE_MEMBERS, fields["image"]) or {}).get("members", [])
    return next((each | {"id": _id(fields)} for each in members if each["member_id"] == fields["project"]), None)


async def _set_status(job: Job) -> str:
    await job.cloud.call("image", "PUT", _path(job.fields), {"status": job.fields["status"]})
    return _id(job.fields)


async def _share(job: Job) -> str:
    with unless_granted():
        path = IMAGE_MEMBERS.item_path(job.fields["image"])
        await job.cloud.call("image", "POST", path, {"member": job.fields["project"]})
    members = (await job.fresh(IMAGE_MEMBERS, job.fields["image"]) or {}).get("members", [])
    has = next((each["status"] for each in members if each["member_id"] == job.fields["project"]), None)
    return await _set_status(job) if job.fields.get("status", has) != has else _id(job.fields)


def _why_not_shareable(draft: Draft) -> str:
    image = draft.outlook.of(draft.fields["image"]) or draft.cloud_view.get(IMAGES, draft.fields["image"]) or {}
    if draft.action == "create" and isinstance(visibility := image.get("visibility"), str) and visibility != "shared":
        return f"its image is {visibility}, and only an image with the visibility shared has members"
    return ""


def _check_status(draft: Draft) -> Iterator[Finding]:
    if "status" in draft.changed and draft.fields["status"] != draft.live.get("status", "pending"):
        yield from for_operators(draft, "set the status for another project", "status")


IMAGE_MEMBER = Kind(
    name="image_member",
    fields={**_ENDS, "status": Field(type=_STATUS)},
    link=Link(ends=("image", "project"), parents={"image": IMAGE_MEMBERS}, extract=_extract),
    create=_share,
    update=_set_status,
    delete=lambda job: delete_path(job.cloud, "image", _path(job.fields)),
    requires=lambda fields, peer: [("visibility of", fields["image"])],
    provides=lambda id, fields, peer: [("member of", fields["image"], fields["project"])],
    blocked_reason=_why_not_shareable,
    check=_check_status,
)


def _extract_answer(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    """Return the membership if it has the wanted status, or another answer of the stack's that is no rejection."""
    live = _extract(fields, id, cloud_view)
    return live if live and (live["status"] == fields.get("status") or (id and live["status"] != "rejected")) else None


async def _reject(job: Job) -> None:
    with unless_gone():
        await job.cloud.call("image", "PUT", _path(job.fields), {"status": "rejected"})


def _why_not_offered(draft: Draft) -> str:
    image, project = draft.fields["image"], draft.fields["project"]
    if (
        draft.action != "create"
        or not is_known([image, project])
        or draft.outlook.having("image_member", "image", image)
    ):
        return ""
    return "" if _extract(draft.fields, "", draft.cloud_view) else f"the image is not shared with project {project}"


IMAGE_ACCEPTANCE = Kind(
    name="image_acceptance",
    fields={**_ENDS, "status": Field(type=_STATUS, required=True)},
    link=Link(ends=("image", "project"), parents={"image": IMAGE_MEMBERS}, extract=_extract_answer),
    create=_set_status,
    update=_set_status,
    delete=_reject,
    requires=lambda fields, peer: [("member of", fields["image"], fields["project"])],
    blocked_reason=_why_not_offered,
)
