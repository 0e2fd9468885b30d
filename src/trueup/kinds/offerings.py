"""What flavors and volume types share: extra specs, and the links that give a project access to a private one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from msgspec import structs

from trueup.kinds.common import METADATA, current, delete_path, map_edits, reference, unless_gone
from trueup.kinds.identity.collections import TOKEN
from trueup.model.cloud import CloudError, Collection, Microversion
from trueup.model.cloud_view import CloudView
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link
from trueup.model.objects import Change
from trueup.model.values import Json

_HINT = "The apply fails there, unless this cloud's policy allows it."


def extra_specs(key_pattern: str) -> Field:
    """Return the field for extra specs whose keys must match a pattern."""

    def fault(specs: Json) -> str:
        wrong = [key for key in specs if not re.fullmatch(key_pattern, key)]
        return f"has the key {wrong[0]!r}, which does not match {key_pattern}" if wrong else METADATA.fault_in(specs)

    return structs.replace(METADATA, fault=fault)


async def set_extra_specs(job: Job, collection: Collection, under: str, version: Microversion | None = None) -> None:
    """Give the job's object its extra specs, whose path is `under` the object's. The keys of others stay."""
    if "extra_specs" not in job.fields:
        return
    path = f"{collection.item_path(job.id)}/{under}"
    new, old = map_edits(job, "extra_specs", (await current(job, collection, job.id))["extra_specs"])
    if new:
        await job.cloud.call(collection.service, "POST", path, {"extra_specs": new}, version=version)
    for key in old:
        await delete_path(job.cloud, collection.service, f"{path}/{quote(key, safe='')}")


def for_operators(draft: Draft, action: str, field: str = "") -> Iterator[Finding]:
    """Warn of an action that default policy reserves for the role admin, if the login lacks that role."""
    token = draft.cloud_view.get(TOKEN, "own")
    if token and all(role["name"].lower() != "admin" for role in token["roles"]):
        yield Finding(f"by default, only an operator may {action}", field, _HINT, "warning", "forbidden")


@contextmanager
def unless_granted() -> Iterator[None]:
    """Ignore the 409 with which a service says that a project has access already."""
    try:
        yield
    except CloudError as error:
        if error.status != 409:
            raise


def access_kind(offered: Collection, view: Collection, action: str, project_key: str) -> Kind:
    """Return the link between a private object of `offered` and a project, as `view` lists them.

    `action` is the name of the API's actions without their `add` or `remove`, and `project_key` is their argument.
    """
    end, noun = offered.name, offered.name.replace("_", " ")

    def extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
        entries = (cloud_view.get(view, fields[end]) or {}).get(view.name, [])
        found = next((each for each in entries if each[f"{project_key}_id"] == fields["project"]), None)
        return found and found | {"id": f"{fields[end]}/{fields['project']}"}

    async def act(job: Job, verb: str) -> None:
        body = {verb + action: {project_key: job.fields["project"]}}
        await job.cloud.call(offered.service, "POST", f"{offered.item_path(job.fields[end])}/action", body)

    async def create(job: Job) -> str:
        with unless_granted():
            await act(job, "add")
        return f"{job.fields[end]}/{job.fields['project']}"

    async def delete(job: Job) -> None:
        with unless_gone():
            await act(job, "remove")

    def blocked_reason(draft: Draft) -> str:
        id = draft.fields[end]
        planned, live = draft.outlook.of(id), draft.cloud_view.get(offered, id) or {}
        is_public = (
            planned.get("public", True) if planned else live.get("is_public", live.get("os-flavor-access:is_public"))
        )
        return (
            f"its {noun} is public, so every project has access"
            if is_public is True and draft.action == "create"
            else ""
        )

    return Kind(
        name=view.name,
        fields={
            end: reference(end, Change.REPLACE, required=True),
            "project": reference("project", Change.REPLACE, required=True, wire=f"{project_key}_id"),
        },
        link=Link(ends=(end, "project"), parents={end: view}, extract=extract),
        create=create,
        delete=delete,
        requires=lambda fields, peer: [("visibility of", fields[end])],
        blocked_reason=blocked_reason,
        check=lambda draft: for_operators(draft, f"manage access to {noun}s"),
    )
