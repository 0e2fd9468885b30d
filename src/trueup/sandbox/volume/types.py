"""Cinder's volume types, services and availability zones."""

from .. import schema
from ..cloud_state import CloudState, new_id
from ..errors import Refusal
from ..lists import PAGING, Selection, listed
from ..routes import Call, cinder, pick, public
from ..settings import ZONE
from ..table import Row
from .common import refuse_unknown_filters

DEFAULT_TYPE = "__DEFAULT__"
IS_PUBLIC = "os-volume-type-access:is_public"


def _visibility(is_public: object) -> Row:
    return dict.fromkeys(("is_public", IS_PUBLIC, "_public"), is_public)


def add_type(call: Call, given: Row) -> Row:
    defaults: Row = {"id": new_id(), "description": None, "extra_specs": {}, "_project": None}
    return call.cloud.volume_types.add(defaults | given | _visibility(given.get(IS_PUBLIC, True)))


def find_type(cloud: CloudState, name_or_id: str, status: int = 404) -> Row:
    if found := cloud.volume_types.get(name_or_id) or cloud.volume_types.first("name", name_or_id):
        return found
    raise Refusal(status, f"Volume type with name {name_or_id} could not be found.")


def is_multiattach(volume_type: Row) -> bool:
    return bool(volume_type["extra_specs"].get("multiattach") == "<is> True")


@cinder("GET", "/types")
def list_types(call: Call) -> Row:
    refuse_unknown_filters(call, {*PAGING, "is_public", "extra_specs"}, since=52)
    selection = Selection(call, call.cloud.volume_types, all_projects=True).by_is_public()
    return listed(call, "volume_types", selection, lambda _, row: public(row))


@cinder("GET", "/types/*")
def show_type(call: Call, type_id: str) -> Row:
    if type_id == "default":
        return {"volume_type": public(find_type(call.cloud, DEFAULT_TYPE))}
    return {"volume_type": public(call.find(call.cloud.volume_types, type_id, "Volume type"))}


@cinder("GET", "/types/*/extra_specs")
def show_extra_specs(call: Call, type_id: str) -> Row:
    return {"extra_specs": call.find(call.cloud.volume_types, type_id, "Volume type")["extra_specs"]}


@cinder("POST", "/types")
def create_type(call: Call) -> Row:
    call.operator_only("volume_extension:type_create")
    fields = {
        "name": schema.name,
        "description": schema.nullable(schema.text),
        "extra_specs": schema.metadata,
        IS_PUBLIC: schema.boolean,
    }
    given = schema.payload(call, "volume_type", fields, ["name"])
    if call.cloud.volume_types.first("name", given["name"]):
        raise Refusal(409, f"Volume Type {given['name']} already exists.")
    return {"volume_type": public(add_type(call, given))}


def _to_change(call: Call, type_id: str, rule: str) -> Row:
    call.operator_only(f"volume_extension:{rule}")
    return call.find(call.cloud.volume_types, type_id, "Volume type")


@cinder("PUT", "/types/*")
def update_type(call: Call, type_id: str) -> Row:
    cloud, volume_type = call.cloud, _to_change(call, type_id, "type_update")
    fields = {"name": schema.name, "description": schema.nullable(schema.text), "is_public": schema.boolean}
    given = {key: value for key, value in schema.payload(call, "volume_type", fields).items() if value is not None}
    if not given:
        raise Refusal(400, "Specify volume type name, description, is_public or a combination thereof.")
    if cloud.volume_types.first("name", given.get("name")) not in (None, volume_type):
        raise Refusal(409, f"Volume Type {given['name']} already exists.")
    cloud.volume_types.update(volume_type, **given | _visibility(given.get("is_public", volume_type["_public"])))
    for volume in cloud.volumes.where("_type_id", type_id):
        name = volume_type["name"]
        cloud.volumes.update(volume, volume_type=name, _project_type=f"{volume['_project']}/{name}")
    return {"volume_type": public(volume_type)}


@cinder("POST", "/types/*/extra_specs")
def add_extra_specs(call: Call, type_id: str) -> Row:
    volume_type = _to_change(call, type_id, "types_extra_specs:create")
    specs = schema.body_value(call, "extra_specs", schema.metadata)
    call.cloud.volume_types.update(volume_type, extra_specs=volume_type["extra_specs"] | specs)
    return {"extra_specs": specs}


@cinder("DELETE", "/types/*/extra_specs/*", 202)
def remove_extra_spec(call: Call, type_id: str, key: str) -> None:
    volume_type = _to_change(call, type_id, "types_extra_specs:delete")
    if key not in (specs := volume_type["extra_specs"]):
        raise Refusal(404, f"Volume Type {type_id} has no extra specs with key {key}.")
    call.cloud.volume_types.update(volume_type, extra_specs=pick(specs, specs.keys() - {key}))


@cinder("GET", "/types/*/os-volume-type-access")
def list_access(call: Call, type_id: str) -> Row:
    if (volume_type := _to_change(call, type_id, "volume_type_access:get_all_for_type"))["_public"]:
        raise Refusal(404, "Access list not available for public volume types.")
    projects = volume_type.get("_seen_by", ())
    return {"volume_type_access": [{"volume_type_id": type_id, "project_id": id} for id in projects]}


@cinder("POST", "/types/*/action", 202)
def change_access(call: Call, type_id: str) -> None:
    action = schema.action_name(call, ("addProjectAccess", "removeProjectAccess"))
    volume_type = _to_change(call, type_id, f"volume_type_access:{action}")
    project = schema.payload(call, action, {"project": schema.name}, ["project"])["project"]
    if volume_type["_public"]:
        raise Refusal(400, "Invalid volume type: Type access modification is not applicable to public volume type.")
    projects = set(volume_type.get("_seen_by", ()))
    if action == "addProjectAccess" and project in projects:
        raise Refusal(409, f"Volume type access for {type_id} / {project} combination already exists.")
    if action == "removeProjectAccess" and project not in projects:
        raise Refusal(404, f"Volume type access not found for {type_id} / {project} combination.")
    call.cloud.volume_types.update(volume_type, _seen_by=sorted(projects ^ {project}))


@cinder("DELETE", "/types/*", 202)
def delete_type(call: Call, type_id: str) -> None:
    volume_type = _to_change(call, type_id, "type_delete")
    if volume_type["name"] == DEFAULT_TYPE or call.cloud.volumes.first("volume_type", volume_type["name"]):
        raise Refusal(400, "Target volume type is still in use.")
    call.cloud.volume_types.remove(volume_type)


@cinder("GET", "/os-services")
def list_services(call: Call) -> Row:
    call.operator_only("volume_extension:services:index")
    binaries = ["cinder-scheduler", "cinder-volume", *["cinder-backup"] * call.cloud.settings.backup_service]
    common = {"host": "sandbox", "zone": ZONE, "status": "enabled", "state": "up"}
    return {"services": [{"binary": each, **common} for each in binaries if call.param("binary") in (None, each)]}


@cinder("GET", "/os-availability-zone")
def list_zones(call: Call) -> Row:
    return {
        "availabilityZoneInfo": [
            {"zoneName": zone, "zoneState": {"available": True}} for zone in call.cloud.settings.volume_zones
        ]
    }
