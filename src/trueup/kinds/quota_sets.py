"""The kinds that set a project's quotas in Nova, Cinder and Neutron.

Every project has quotas, so a create only writes the stated limits, and the object's id is its project's.
"""

from collections.abc import Iterator
from urllib.parse import quote

from trueup.kinds.collections import COMPUTE_QUOTAS, NETWORK_QUOTAS, VOLUME_QUOTAS
from trueup.kinds.common import delete_from, reference
from trueup.kinds.offerings import for_operators
from trueup.model.cloud import Collection
from trueup.model.diagnostics import Severity
from trueup.model.field_types import integer, map_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Usage
from trueup.model.objects import Change
from trueup.model.services import SERVICES
from trueup.model.values import Json, Value

RETIRED_IN_NOVA = ("fixed_ips", "floating_ips", "security_groups", "security_group_rules")
"""The quotas that Nova had for networks. Both languages still take them, and they limit nothing."""
LIMIT = integer(-1, 2**31 - 1)
_PER_TYPE = ("volumes_", "gigabytes_", "snapshots_")
_STATED, _OTHERS = "stated", "others"
"""In `Record.private`: the names of the limits that the stack has ever set, and the rest as a delete found them."""


def _limits(fields: Json) -> Json:
    """Return the limits among the fields, by the API's names."""
    per_type = fields["per_type"] if isinstance(fields.get("per_type"), dict) else {}
    return {name: value for name, value in fields.items() if name not in ("project", "per_type")} | per_type


def _per_type_fault(limits: Json) -> str:
    for name, limit in limits.items():
        if not name.startswith(_PER_TYPE):
            return f"has the key {name!r}, which is not volumes_TYPE, gigabytes_TYPE or snapshots_TYPE"
        if fault := LIMIT.fault(limit):
            return f"has a value for {name} that {fault}"
    return ""


def _quota_kind(view: Collection, names: str, **more: Field) -> Kind:
    """Return the kind with a field for each of `names`. A limit that leaves the template keeps its value."""
    service = view.service

    async def write(job: Job, limits: Json) -> None:
        if limits:
            path = view.item_path(job.fields["project"])
            await job.cloud.call(service, "PUT", path, {view.singular: limits}, version=view.version)

    async def apply(job: Job) -> str:
        limits = _limits({name: job.fields[name] for name in job.changed})
        job.save_private(**{_STATED: sorted({*job.record.private.get(_STATED, ()), *limits})})
        await write(job, limits)
        return str(job.fields["project"])

    async def reset(job: Job) -> None:
        """Return the stack's limits to the defaults. The call resets all, so those of others are then set again."""
        if _OTHERS not in job.record.private:
            ours = {"id", *job.record.private.get(_STATED, ()), *_limits(job.fields)}
            live = await job.fresh(view, job.id) or {}
            job.save_private(**{_OTHERS: {name: limit for name, limit in live.items() if name not in ours}})
        await delete_from(view)(job)
        usual = await job.fresh(view, job.id) or {}
        await write(job, {name: n for name, n in job.record.private[_OTHERS].items() if usual.get(name, n) != n})

    def read(body: Json) -> Json:
        per_type = {name: limit for name, limit in body.items() if name.startswith(_PER_TYPE)}
        return {"project": body["id"]} | ({"per_type": per_type} if more else {})

    def check(draft: Draft) -> Iterator[Finding]:
        yield from for_operators(draft, "manage quotas")
        api, project = SERVICES[service].quotas, draft.fields["project"]
        if not (api and isinstance(project, str) and draft.changed):
            return
        shown = (draft.cloud_view.read(service, api.path.format(quote(project)), **api.query) or {}).get(api.key, {})
        # Older versions of Neutron take such a limit, and the stack may free some of its own project's share first.
        severity: Severity = "warning" if service == "network" or project == draft.cloud_view.project_id else "error"
        for name, limit in _limits({name: draft.fields[name] for name in draft.changed}).items():
            if isinstance(limit, int) and 0 <= limit < (used := shown.get(name, {}).get(api.used, 0)):
                yield Finding(
                    f"the project uses {used} {name}, more than {limit}", name, severity=severity, code="quota"
                )

    def sets_quotas(fields: Json, project: Value) -> Usage:
        return {(service, name): limit for name, limit in _limits(fields).items() if fields["project"] == project}

    fields = {name: Field(type=LIMIT) for name in names.split()}
    return Kind(
        name=view.name,
        fields={"project": reference("project", Change.REPLACE, required=True), **fields, **more},
        collection=view,
        id_field="project",
        create=apply,
        update=apply,
        delete=reset,
        read=read,
        holds=lambda fields: [("project's quotas", service, fields["project"])],
        check=check,
        sets_quotas=sets_quotas,
    )


COMPUTE_QUOTA = _quota_kind(
    COMPUTE_QUOTAS,
    "instances cores ram key_pairs metadata_items server_groups server_group_members "
    "injected_files injected_file_content_bytes injected_file_path_bytes",
)
VOLUME_QUOTA = _quota_kind(
    VOLUME_QUOTAS,
    "volumes gigabytes per_volume_gigabytes snapshots backups backup_gigabytes groups",
    per_type=Field(type=map_of(), same=lambda wanted, live: wanted.items() <= live.items(), fault=_per_type_fault),
)
NETWORK_QUOTA = _quota_kind(
    NETWORK_QUOTAS, "network subnet subnetpool port router floatingip security_group security_group_rule rbac_policy"
)
QUOTA_KINDS = (COMPUTE_QUOTA, VOLUME_QUOTA, NETWORK_QUOTA)
