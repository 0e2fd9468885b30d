"""The kinds for a volume type and for a project's access to a private one."""

from collections.abc import Iterator

from trueup.kinds.collections import VOLUME_TYPE_ACCESS_LISTS, VOLUME_TYPES, VOLUMES
from trueup.kinds.common import NAME, TEXT, flag
from trueup.kinds.offerings import access_kind, extra_specs, for_operators, set_extra_specs
from trueup.kinds.rest import put, rest_kind
from trueup.kinds.unique_names import check_name_is_free, is_named, name_key
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job

_IN_AN_UPDATE = {"name": "name", "description": "description", "public": "is_public"}
"""The keys of an update, by field. A create spells `public` otherwise."""


async def _update(job: Job) -> None:
    if changes := {key: job.fields[name] for name, key in _IN_AN_UPDATE.items() if name in job.changed}:
        await put(job, VOLUME_TYPES, {"id": job.id}, changes)
    await set_extra_specs(job, VOLUME_TYPES, "extra_specs")


def _check(draft: Draft) -> Iterator[Finding]:
    yield from for_operators(draft, "manage volume types")
    if is_named(draft):
        yield from check_name_is_free(draft, "volume type", draft.cloud_view.list(VOLUME_TYPES))
    if draft.action != "delete":
        return
    name = draft.live["name"]
    for volume in draft.cloud_view.list(VOLUMES, all_tenants=True, volume_type_id=draft.live["id"]) or []:
        is_leaving = draft.is_deleted(volume["id"]) or draft.outlook.of(volume["id"]).get("type", name) != name
        if volume["volume_type"] == name and not is_leaving:
            yield Finding(f"volume {volume['name'] or volume['id']} has this type", hint="Retype or delete it first.")


VOLUME_TYPE = rest_kind(
    VOLUME_TYPES,
    {
        "name": Field(type=TEXT, required=True),
        "description": NAME,
        "public": flag(True, wire="os-volume-type-access:is_public"),
        "extra_specs": extra_specs(r"[a-zA-Z0-9_.:-]+"),
    },
    marked_in="",
    update=_update,
    read=lambda body: {"public": body["is_public"]},
    holds=lambda fields: name_key("volume type", fields),
    provides=lambda id, fields, peer: [("volume type", fields.get("name")), ("visibility of", id)],
    usage=None,
    check=_check,
)
VOLUME_TYPE_ACCESS = access_kind(VOLUME_TYPES, VOLUME_TYPE_ACCESS_LISTS, "ProjectAccess", "project")
