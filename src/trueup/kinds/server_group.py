from trueup.kinds.collections import SERVER_GROUPS
from trueup.kinds.common import delete_from, needs_version, stated
from trueup.model.cloud import Cloud
from trueup.model.fields import Field
from trueup.model.kind import Job, Kind
from trueup.model.marks import Mark
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json


async def _namesakes(cloud: Cloud, name: str) -> list[Json]:
    return [group for group in await cloud.find(SERVER_GROUPS) if group["name"] == name]


async def _create(job: Job) -> str:
    name = job.fields["name"]
    if job.record.kept.get("name") != name:
        # A group has no room for a mark, so ours is the one of that name that was not there before.
        job.keep(name=name, namesakes=[group["id"] for group in await _namesakes(job.cloud, name)])
    body = stated(name=name, policy=job.fields["policy"], rules=job.fields.get("rules") or None)
    return str(job.saw(SERVER_GROUPS, await job.cloud.create(SERVER_GROUPS, body))["id"])


async def _find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    if "namesakes" not in record.kept:
        return []
    groups = await _namesakes(cloud, record.kept["name"])
    return [group for group in groups if group["id"] not in record.kept["namesakes"]]


SERVER_GROUP = Kind(
    name="server_group",
    fields={
        # Nova cannot rename a group, and replacing it would replace every member.
        "name": Field(Change.AT_CREATION, required=True),
        "policy": Field(Change.REPLACE, required=True),
        "rules": Field(Change.REPLACE, default={}),
    },
    collection=SERVER_GROUPS,
    create=_create,
    delete=delete_from(SERVER_GROUPS),
    find=_find,
    usage=lambda _: {("compute", "server_groups"): 1},
    check=lambda draft: needs_version(draft, "compute", (2, 64), "a server group") if draft.action == "create" else [],
)
