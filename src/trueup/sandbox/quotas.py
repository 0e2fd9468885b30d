"""Quota checks, and the quota and limits calls, of Nova, Cinder and Neutron."""

from .cloud_state import CloudState
from .errors import Refusal
from .routes import Call, cinder, neutron, nova
from .table import Row

# For each resource: the tables that use it, and the field that says how much (None counts rows).
COMPUTE = {
    "instances": (["servers"], None),
    "cores": (["servers"], "vcpus"),
    "ram": (["servers"], "ram"),
    "server_groups": (["server_groups"], None),
}
VOLUME = {
    "volumes": (["volumes"], None),
    "snapshots": (["snapshots"], None),
    "gigabytes": (["volumes", "snapshots"], "size"),
    "backups": (["backups"], None),
    "backup_gigabytes": (["backups"], "size"),
}
NETWORK = ("network", "subnet", "subnetpool", "port", "router", "floatingip", "security_group", "security_group_rule")
USAGE = {**COMPUTE, **VOLUME, **{name: ([f"{name}s"], None) for name in NETWORK}}
PER_TYPE = ("volumes", "gigabytes", "snapshots")
DEFAULT_LIMITS = {"metadata_items": 128}


def limit(cloud: CloudState, name: str, project: str = "") -> int:
    """Return a quota's limit, or -1 if it is unlimited. A project may have a limit of its own."""
    own = (cloud.quota_sets.get(project) or {}).get("limits", {})
    return int((DEFAULT_LIMITS | cloud.settings.quotas | own).get(name, -1))


def used(cloud: CloudState, project: str, name: str) -> int:
    """Return a project's usage of a quota, which may be for one volume type, such as `gigabytes_ssd`."""
    field, value = "_project", project
    if name not in USAGE:
        name, _, volume_type = name.partition("_")
        if name not in PER_TYPE:
            return 0
        field, value = "_project_type", f"{project}/{volume_type}"
    names, amount = USAGE[name]
    tables = [cloud.tables[each] for each in names]
    return sum(table.total(amount, field, value) if amount else len(table.having(field, value)) for table in tables)


def exceeded(cloud: CloudState, project: str, wanted: dict[str, int]) -> list[str]:
    """Return the names of the quotas that adding the `wanted` amounts would exceed."""
    return [
        name
        for name, amount in wanted.items()
        if amount > 0 and 0 <= limit(cloud, name, project) < used(cloud, project, name) + amount
    ]


def claim_compute(call: Call, **wanted: int) -> None:
    """Refuse, as Nova does, if the amounts would exceed a quota. Nothing is reserved: usage is counted from rows."""
    if over := sorted(exceeded(call.cloud, call.project, wanted)):
        requested = ", ".join(str(wanted[name]) for name in over)
        in_use = ", ".join(str(used(call.cloud, call.project, name)) for name in over)
        limits = ", ".join(str(limit(call.cloud, name, call.project)) for name in over)
        names = ", ".join(over)
        raise Refusal(
            403, f"Quota exceeded for {names}: Requested {requested}, but already used {in_use} of {limits} {names}"
        )


def claim_storage(cloud: CloudState, project: str, volume_type: str | None, **wanted: int) -> None:
    """Refuse, as Cinder does, if the amounts would exceed a quota, overall or for the volume type."""
    if volume_type:
        wanted |= {f"{name}_{volume_type}": amount for name, amount in wanted.items()}
    for name in exceeded(cloud, project, wanted):
        most = limit(cloud, name, project)
        if "gigabytes" in name:
            raise Refusal(
                413,
                f"VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed {name} quota. "
                f"Requested {wanted[name]}G, quota is {most}G and {used(cloud, project, name)}G has been consumed.",
            )
        noun = name.partition("_")[0]
        raise Refusal(
            413,
            f"{noun[:-1].title()}LimitExceeded: Maximum number of {noun} allowed ({most}) exceeded for quota '{name}'.",
        )


def claim_network(cloud: CloudState, project: str, name: str, amount: int = 1) -> None:
    """Refuse, as Neutron does, if the amount would exceed the quota."""
    if exceeded(cloud, project, {name: amount}):
        raise Refusal(409, f"Quota exceeded for resources: ['{name}'].", "OverQuota")


def names_in(call: Call, minor: int | None = None) -> list[str]:
    """Return the quotas of the call's service, at the call's microversion unless `minor` is given."""
    if call.service == "compute":
        files = ["injected_files", "injected_file_content_bytes", "injected_file_path_bytes"]
        has_files = (call.minor if minor is None else minor) < 57
        return [*COMPUTE, "key_pairs", "metadata_items", "server_group_members", *files * has_files]
    if call.service == "volume":
        per_type = [f"{name}_{kind['name']}" for kind in call.cloud.volume_types.rows.values() for name in PER_TYPE]
        return [*VOLUME, "per_volume_gigabytes", "groups", *per_type]
    return [*NETWORK, "router_route", "rbac_policy"]


def check_project(call: Call, project: str) -> None:
    """Refuse, as Nova does, the id of a project that Keystone does not have."""
    if not call.cloud.projects.get(project):
        raise Refusal(400, f"Project ID {project} is not a valid project.")


def report(call: Call, project: str, usage_key: str | None) -> Row:
    if project != call.project:
        call.operator_only("reading another project's quota")
    if call.service == "compute":
        check_project(call, project)
    cloud, names = call.cloud, names_in(call)
    if usage_key is None:
        return {name: limit(cloud, name, project) for name in names}
    return {
        name: {"limit": limit(cloud, name, project), usage_key: used(cloud, project, name), "reserved": 0}
        for name in names
    }


def _limits(call: Call, limits: dict[str, str], usage: dict[str, str]) -> Row:
    absolute = {key: limit(call.cloud, name, call.project) for key, name in limits.items()}
    absolute |= {key: used(call.cloud, call.project, name) for key, name in usage.items()}
    return {"limits": {"rate": [], "absolute": absolute}}


@nova("GET", "/os-quota-sets/*")
@nova("GET", "/os-quota-sets/*/detail")
def compute_quota(call: Call, project: str) -> Row:
    usage_key = "in_use" if call.path.endswith("/detail") else None
    return {"quota_set": {"id": project, **report(call, project, usage_key)}}


@nova("GET", "/limits")
def compute_limits(call: Call) -> Row:
    limits = {
        "maxTotalCores": "cores",
        "maxTotalInstances": "instances",
        "maxTotalKeypairs": "key_pairs",
        "maxServerMeta": "metadata_items",
        "maxTotalRAMSize": "ram",
        "maxServerGroups": "server_groups",
        "maxServerGroupMembers": "server_group_members",
    }
    usage = {
        "totalRAMUsed": "ram",
        "totalCoresUsed": "cores",
        "totalInstancesUsed": "instances",
        "totalServerGroupsUsed": "server_groups",
    }
    return _limits(call, limits, usage)


@cinder("GET", "/os-quota-sets/*")
def volume_quota(call: Call, project: str) -> Row:
    return {"quota_set": {"id": project, **report(call, project, "in_use" if call.flag("usage") else None)}}


@cinder("GET", "/limits")
def volume_limits(call: Call) -> Row:
    words = {name: name.title().replace("_", "") for name in VOLUME}
    limits = {f"maxTotal{'Volume' * (name == 'gigabytes')}{word}": name for name, word in words.items()}
    return _limits(call, limits, {f"total{word}Used": name for name, word in words.items()})


@neutron("GET", "/quotas/*")
@neutron("GET", "/quotas/*/details")
def network_quota(call: Call, project: str) -> Row:
    return {"quota": report(call, project, "used" if call.path.endswith("/details") else None)}
