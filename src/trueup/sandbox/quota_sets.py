"""The calls with which an operator sets and resets a project's quotas in Nova, Cinder and Neutron."""

from . import schema
from .errors import Refusal
from .quotas import names_in, report, used
from .routes import Call, Reply, cinder, is_true, neutron, nova
from .table import Row


def _store(call: Call, project: str, limits: Row) -> None:
    row = call.cloud.quota_sets.get(project) or call.cloud.quota_sets.add({"id": project})
    call.cloud.quota_sets.update(row, limits=limits)


def _limits(call: Call, project: str) -> Row:
    return dict((call.cloud.quota_sets.get(project) or {}).get("limits", {}))


@nova("PUT", "/os-quota-sets/*")
@cinder("PUT", "/os-quota-sets/*")
@neutron("PUT", "/quotas/*")
def set_quotas(call: Call, project: str) -> Row:
    call.operator_only("updating a quota")
    key = "quota" if call.service == "network" else "quota_set"
    given = schema.payload(call, key, dict.fromkeys(names_in(call), schema.integer(-1)) | {"force": is_true})
    is_forced = given.pop("force", False)
    for name, limit in given.items():
        if not is_forced and 0 <= limit < (amount := used(call.cloud, project, name)):
            raise Refusal(400, f"Quota limit {limit} for {name} must be greater than or equal to already used {amount}")
    _store(call, project, _limits(call, project) | given)
    return {key: report(call, project, None)}


@nova("DELETE", "/os-quota-sets/*")
@cinder("DELETE", "/os-quota-sets/*")
@neutron("DELETE", "/quotas/*")
def reset_quotas(call: Call, project: str) -> Reply:
    call.operator_only("deleting a quota")
    limits, names = _limits(call, project), names_in(call, 0)
    if call.service == "network" and limits.keys().isdisjoint(names):
        raise Refusal(404, f"Quota for project {project} could not be found.", "TenantQuotaNotFound")
    _store(call, project, {name: limit for name, limit in limits.items() if name not in names})
    return Reply({"compute": 202, "volume": 200, "network": 204}[call.service])
