"""Cinder's volume types, services and availability zones."""

from .. import schema
from ..cloud_state import CloudState, new_id
from ..errors import Refusal
from ..lists import PAGING, Selection, listed
from ..routes import Call, cinder, public
from ..settings import ZONE
from ..table import Row
from .common import refuse_unknown_filters

DEFAULT_TYPE = "__DEFAULT__"


def add_type(call: Call, given: Row) -> Row:
    defaults: Row = {"description": None, "extra_specs": {}, "is_public": True, "os-volume-type-access:is_public": True}
    return call.cloud.volume_types.add({"id": new_id(), **defaults, **given, "_project": call.project, "_public": True})


def find_type(cloud: CloudState, name_or_id: str, status: int = 404) -> Row:
    if found := cloud.volume_types.get(name_or_id) or cloud.volume_types.first("name", name_or_id):
        return found
    raise Refusal(status, f"Volume type with name {name_or_id} could not be found.")


def is_multiattach(volume_type: Row) -> bool:
    return bool(volume_type["extra_specs"].get("multiattach") == "<is> True")


@cinder("GET", "/types")
def list_types(call: Call) -> Row:
    refuse_unknown_filters(call, {*PAGING, "is_public", "extra_specs"}, since=52)
    return listed(call, "volume_types", Selection(call, call.cloud.volume_types), lambda _, row: public(row))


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
        "os-volume-type-access:is_public": schema.boolean,
    }
    given = schema.payload(call, "volume_type", fields, ["name"])
    if call.cloud.volume_types.first("name", given["name"]):
        raise Refusal(409, f"Volume Type {given['name']} already exists.")
    return {"volume_type": public(add_type(call, given))}


@cinder("DELETE", "/types/*", 202)
def delete_type(call: Call, type_id: str) -> None:
    call.operator_only("volume_extension:type_delete")
    volume_type = call.find(call.cloud.volume_types, type_id, "Volume type")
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
