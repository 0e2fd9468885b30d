"""The `project` kind. Keystone deletes a project whatever it holds, and the other services then keep that, orphaned."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import structs

from trueup.kinds import collections
from trueup.kinds.collections import SECURITY_GROUPS
from trueup.kinds.common import TAGS, delete_from, delete_path, flag, reference
from trueup.kinds.identity.collections import PROJECTS, TOKEN
from trueup.kinds.identity.directory import DESCRIPTION, directory_kind
from trueup.model.cloud import CloudError, Collection
from trueup.model.cloud_view import CloudView
from trueup.model.kind import Draft, Finding, Job
from trueup.model.objects import Change, ObjectId
from trueup.model.values import Json

_LISTED: list[tuple[Collection, str, Json]] = [
    *((each, "project_id", {"all_tenants": True}) for each in (collections.SERVERS, collections.VOLUMES)),
    *((each, "project_id", {"all_tenants": True}) for each in (collections.SNAPSHOTS, collections.BACKUPS)),
    (collections.IMAGES, "owner", {"visibility": "all"}),
    (collections.IMAGES, "owner", {"visibility": "all", "os_hidden": True}),
    *((each, "project_id", {}) for each in (collections.NETWORKS, collections.ROUTERS, collections.FLOATING_IPS)),
]
"""Where an operator finds what a project holds: the collection, its filter for the project, and other filters."""
_UNLISTED = {"object-store", "key-manager", "sharev2", "shared-file-system", "dns", "database", "load-balancer"}
"""The other types of service in which a project can have data. Swift and Barbican show theirs only to its members."""


def _contents(live: Json, cloud_view: CloudView) -> dict[ObjectId, str]:
    """Return what the delete would orphan, and one more entry if there are places where nobody can tell."""
    found, unseen = {}, set()
    for collection, key, query in _LISTED:
        if cloud_view.access_error(collection.service):
            continue
        bodies = cloud_view.list(collection, **{key: live["id"]}, **query)
        unseen |= {collection.service} if bodies is None else set()
        for body in bodies or []:
            name = body.get(collection.name_field) or body["id"]
            found[ObjectId(collection.name, body["id"])] = f"{collection.name.replace('_', ' ')} {name}"
    catalog = (cloud_view.get(TOKEN, "own") or {}).get("catalog", [])
    unseen |= {entry["type"] for entry in catalog} & _UNLISTED
    regions = {each.get("region_id") for entry in catalog if entry["type"] == "compute" for each in entry["endpoints"]}
    places = [*sorted(unseen), *["other regions"] * (len(regions) > 1)]
    return found | ({ObjectId("", ""): f"whatever it has in {' or '.join(places)}"} if places else {})


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action != "delete":
        return
    if draft.live["id"] == draft.cloud_view.project_id:
        yield Finding("the stack itself is in this project", hint="Retain the project, or forget it.")
    for child in draft.cloud_view.list(PROJECTS, parent_id=draft.live["id"]) or []:
        if not draft.is_deleted(child["id"]):
            yield Finding(f"project {child['name']} ({child['id']}) is inside it", hint="Delete that project first.")


async def _delete(job: Job) -> None:
    """Delete the project, and the security group that Neutron makes for each. One that is in use stays."""
    await delete_from(PROJECTS)(job)
    with suppress(CloudError):
        for group in await job.cloud.find(SECURITY_GROUPS, {"project_id": job.id, "name": "default"}):
            if group["project_id"] == job.id:
                await delete_path(job.cloud, "network", SECURITY_GROUPS.item_path(group["id"]))


def _tags_fault(tags: list[str]) -> str:
    return "cannot have a comma or a slash" if any({",", "/"} & set(tag) for tag in tags) else ""


PROJECT = directory_kind(
    PROJECTS,
    64,
    {
        "description": DESCRIPTION,
        "enabled": flag(True),
        "parent": reference("project", Change.REPLACE, wire="parent_id"),
        "tags": structs.replace(TAGS, fault=_tags_fault),
    },
    delete=_delete,
    contents=_contents,
    check=_check,
)
