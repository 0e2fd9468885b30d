"""Nova's flavors and availability zones."""

from .. import schema
from ..cloud_state import new_id
from ..errors import Refusal
from ..lists import PAGING, Selection, listed, refuse_unknown_params
from ..quotas import check_project
from ..routes import Call, nova, pick, public
from ..settings import ZONE
from ..table import Row

EPHEMERAL = "OS-FLV-EXT-DATA:ephemeral"
FIELDS: schema.Fields = {
    "id": schema.nullable(str),
    "name": schema.name,
    "description": schema.nullable(schema.string),
    "rxtx_factor": lambda value: float(str(value)),
    "os-flavor-access:is_public": schema.boolean,
    **dict.fromkeys(("ram", "vcpus"), schema.integer(1)),
    **dict.fromkeys(("disk", "swap", EPHEMERAL), schema.integer(0)),
}


def add_flavor(call: Call, given: Row) -> Row:
    flavor = {
        "swap": 0,
        EPHEMERAL: 0,
        "OS-FLV-DISABLED:disabled": False,
        "os-flavor-access:is_public": True,
        "rxtx_factor": 1.0,
        "description": None,
        "extra_specs": {},
        **given,
        "id": given.get("id") or new_id(),
        "_project": None,
        "_public": given.get("os-flavor-access:is_public", True),
    }
    return call.cloud.flavors.add(flavor)


def find_flavor(call: Call, flavor_id: object, status: int = 404) -> Row:
    return call.find(call.cloud.flavors, str(flavor_id).rpartition("/")[2], "Flavor", status)


def _brief(call: Call, flavor: Row) -> Row:
    description = call.added((55, pick(flavor, ["description"])))
    return {**pick(flavor, ("id", "name")), "links": call.links("flavors", flavor["id"]), **description}


def _view(call: Call, flavor: Row) -> Row:
    hidden = {"description", *["extra_specs"] * (call.minor < 61)}
    hidden |= {"rxtx_factor", "OS-FLV-DISABLED:disabled"} if call.minor >= 102 else set()
    body = {key: value for key, value in public(flavor).items() if key not in hidden}
    return {**body, "swap": flavor["swap"] or (0 if call.minor >= 75 else ""), **_brief(call, flavor)}


@nova("GET", "/flavors")
@nova("GET", "/flavors/detail")
def list_flavors(call: Call) -> Row:
    refuse_unknown_params(call, {*PAGING, "is_public", "minRam", "minDisk", *["name"] * (call.minor >= 102)})
    selection = Selection(call, call.cloud.flavors, all_projects=True).by_is_public()
    selection.equal_to_params(*["name"] * (call.minor >= 102))
    least = schema.record(dict.fromkeys(("minRam", "minDisk"), schema.integer(0)))(
        {key: call.param(key) for key in ("minRam", "minDisk") if key in call.query}
    )
    selection.filter(lambda row: row["ram"] >= least.get("minRam", 0) and row["disk"] >= least.get("minDisk", 0))
    return listed(call, "flavors", selection, _view if call.path.endswith("/detail") else _brief, order=("id", False))


@nova("GET", "/flavors/*")
def show_flavor(call: Call, flavor_id: str) -> Row:
    return {"flavor": _view(call, find_flavor(call, flavor_id))}


@nova("POST", "/flavors")
def create_flavor(call: Call) -> Row:
    call.operator_only("os_compute_api:os-flavor-manage:create")
    given = schema.payload(call, "flavor", FIELDS, ("name", "ram", "vcpus", "disk"))
    for key in ("name", "id"):
        if call.cloud.flavors.first(key, given.get(key)):
            raise Refusal(409, f"Flavor with {key} {given[key]} already exists.")
    return {"flavor": _view(call, add_flavor(call, given))}


@nova("PUT", "/flavors/*")
def update_flavor(call: Call, flavor_id: str) -> Row:
    call.min_version(55)
    call.operator_only("os_compute_api:os-flavor-manage:update")
    given = schema.payload(call, "flavor", pick(dict(FIELDS), ["description"]), ["description"])
    return {"flavor": _view(call, call.cloud.flavors.update(find_flavor(call, flavor_id), **given))}


@nova("DELETE", "/flavors/*", 202)
def delete_flavor(call: Call, flavor_id: str) -> None:
    call.operator_only("os_compute_api:os-flavor-manage:delete")
    call.cloud.flavors.remove(find_flavor(call, flavor_id))


@nova("GET", "/flavors/*/os-extra_specs")
def show_extra_specs(call: Call, flavor_id: str) -> Row:
    return {"extra_specs": find_flavor(call, flavor_id)["extra_specs"]}


@nova("POST", "/flavors/*/os-extra_specs")
def add_extra_specs(call: Call, flavor_id: str) -> Row:
    call.operator_only("os_compute_api:os-flavor-extra-specs:create")
    flavor, specs = find_flavor(call, flavor_id), schema.body_value(call, "extra_specs", schema.metadata)
    call.cloud.flavors.update(flavor, extra_specs=flavor["extra_specs"] | specs)
    return {"extra_specs": specs}


@nova("DELETE", "/flavors/*/os-extra_specs/*")
def remove_extra_spec(call: Call, flavor_id: str, key: str) -> None:
    call.operator_only("os_compute_api:os-flavor-extra-specs:delete")
    if key not in (flavor := find_flavor(call, flavor_id))["extra_specs"]:
        raise Refusal(404, f"Flavor {flavor_id} has no extra specs with key {key}.")
    call.cloud.flavors.update(flavor, extra_specs=pick(flavor["extra_specs"], flavor["extra_specs"].keys() - {key}))


@nova("GET", "/flavors/*/os-flavor-access")
def list_access(call: Call, flavor_id: str) -> Row:
    call.operator_only("os_compute_api:os-flavor-access")
    if (flavor := find_flavor(call, flavor_id))["_public"]:
        raise Refusal(404, "Access list not available for public flavors.")
    return {"flavor_access": [{"flavor_id": flavor_id, "tenant_id": id} for id in flavor.get("_seen_by", ())]}


@nova("POST", "/flavors/*/action")
def change_access(call: Call, flavor_id: str) -> Row:
    action = schema.action_name(call, ("addTenantAccess", "removeTenantAccess"))
    call.operator_only(f"os_compute_api:os-flavor-access:{action}")
    project = schema.payload(call, action, {"tenant": schema.name}, ["tenant"])["tenant"]
    projects = set((flavor := find_flavor(call, flavor_id)).get("_seen_by", ()))
    if action == "addTenantAccess":
        check_project(call, project)
        if flavor["_public"]:
            raise Refusal(409, "Can not add access to a public flavor.")
        if project in projects:
            raise Refusal(409, f"Flavor access already exists for flavor {flavor_id} and project {project}.")
    elif project not in projects:
        raise Refusal(404, f"Flavor access not found for {flavor_id} / {project} combination.")
    call.cloud.flavors.update(flavor, _seen_by=sorted(projects ^ {project}))
    return list_access(call, flavor_id)


@nova("GET", "/os-availability-zone")
def list_zones(call: Call) -> Row:
    return {"availabilityZoneInfo": [{"zoneName": ZONE, "zoneState": {"available": True}, "hosts": None}]}


@nova("GET", "/os-availability-zone/detail")
def list_zones_in_detail(call: Call) -> Row:
    call.operator_only("os_compute_api:os-availability-zone:detail")
    return list_zones(call)
