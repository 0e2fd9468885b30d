"""The `port_groups` kind: the link that puts security groups on a port which is declared elsewhere, or not at all."""

from msgspec import structs

from trueup.kinds.collections import PORTS
from trueup.kinds.common import current, same_members
from trueup.kinds.rest import put
from trueup.model.cloud_view import CloudView
from trueup.model.fields import Field, target
from trueup.model.kind import Job, Kind, Link
from trueup.model.objects import Change
from trueup.model.values import Json

_ONLY_GROUPS = Field(
    wire="security_groups",
    refers="security_group",
    same=same_members,
    joint_on=lambda id, fields, private: [fields.get("port")],
)
_FIELDS = {
    "port": Field(Change.REPLACE, refers="port", required=True),
    "groups": structs.replace(_ONLY_GROUPS, default=[], shared="always"),
    "only_groups": _ONLY_GROUPS,
}


def _extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    return cloud_view.get(PORTS, fields["port"])


async def _exchange(job: Job, port: Json, name: str, old: Json, new: list[str]) -> None:
    """Give the port the `new` groups of a field, in place of those that the link's `old` fields have."""
    applied, have = [*old.get("groups", []), *old.get("only_groups", [])], port["security_groups"]
    wanted = target(_FIELDS[name], new, applied, have, job.stated_by_others(name))
    if not same_members(wanted, have):
        await put(job, PORTS, port, {"security_groups": wanted})


async def _set_groups(job: Job) -> str:
    name = "only_groups" if "only_groups" in job.fields else "groups"
    await _exchange(job, await current(job, PORTS, job.fields["port"]), name, job.record.fields, job.fields[name])
    return str(job.fields["port"])


async def _remove_groups(job: Job) -> None:
    if port := await job.fresh(PORTS, job.fields["port"]):
        await _exchange(job, port, "groups", job.fields, [])


PORT_GROUPS = Kind(
    name="port_groups",
    fields=_FIELDS,
    link=Link(ends=("port",), parents={"port": PORTS}, extract=_extract),
    create=_set_groups,
    update=_set_groups,
    delete=_remove_groups,
    lock=lambda fields, live: fields["port"],
)
