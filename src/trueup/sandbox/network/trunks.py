"""Neutron's trunks and their subports. As with OVN, a port that is plugged in can gain or lose a trunk."""

from .. import schema
from ..errors import Refusal
from ..routes import Call, neutron
from ..table import Row
from .resources import (
    ADMIN_STATE,
    NAMED,
    REQUIRED,
    Resource,
    bad_request,
    find,
    find_own,
    fixed,
    many,
    revise,
    serve,
    view,
)

_SUBPORTS = many(
    schema.record(
        {"port_id": schema.uuid, "segmentation_type": schema.string, "segmentation_id": schema.integer(0)}, ["port_id"]
    )
)


def _check_enabled(call: Call, trunk: Row) -> None:
    if not trunk["admin_state_up"]:
        raise Refusal(409, f"Trunk {trunk['id']} is currently disabled.", "TrunkDisabled")


def _free_port(call: Call, port_id: str, own: Row | None = None) -> Row:
    """Return a port that is no subport, and the parent of no trunk but `own`."""
    if call.cloud.trunks.first("_subports", port_id):
        raise Refusal(409, f"Port {port_id} is in use by another trunk.", "TrunkPortInUse")
    if any(each is not own for each in call.cloud.trunks.having("port_id", port_id)):
        message = f"Port {port_id} is currently in use and is not eligible for use as a parent port."
        raise Refusal(409, message, "ParentPortInUse")
    return find(call, "port", port_id)


def _set(call: Call, trunk: Row, subports: list[Row]) -> None:
    call.cloud.trunks.update(trunk, sub_ports=subports, _subports=[each["port_id"] for each in subports])


def _add(call: Call, trunk: Row, subport: Row) -> None:
    cloud, port, vlan = call.cloud, _free_port(call, subport["port_id"]), subport.get("segmentation_id", 0)
    own, parents = (cloud.networks[each["network_id"]]["mtu"] for each in (port, cloud.ports[trunk["port_id"]]))
    if own > parents:
        message = f"MTU {own} of subport {port['id']} cannot be greater than MTU {parents} of trunk {trunk['port_id']}."
        raise Refusal(409, message, "SubPortMtuGreaterThanTrunkPortMtu")
    if subport.get("segmentation_type") != "vlan":
        raise bad_request(f"Unknown segmentation_type '{subport.get('segmentation_type')}'")
    if not 1 <= vlan <= 4094:
        raise bad_request(f"Segmentation ID '{vlan}' is not in range")
    if port["device_id"]:
        raise Refusal(409, f"Port {port['id']} already has an attached device {port['device_id']}.", "PortInUse")
    if any(each["segmentation_id"] == vlan for each in trunk["sub_ports"]):
        message = f"segmentation_type vlan and segmentation_id {vlan} already in use on trunk {trunk['id']}."
        raise Refusal(409, message, "DuplicateSubPort")
    _set(call, trunk, [*trunk["sub_ports"], subport])


def _created(call: Call, trunk: Row) -> None:
    _free_port(call, trunk["port_id"], trunk)
    wanted = trunk["sub_ports"]
    _set(call, trunk, [])
    for subport in wanted:
        _add(call, trunk, subport)


def _trunk_to_change(call: Call, trunk_id: str) -> tuple[Row, list[Row]]:
    _check_enabled(call, trunk := find_own(call, "trunk", trunk_id))
    revise(call.cloud, call.cloud.trunks, trunk)
    return trunk, schema.body_value(call, "sub_ports", _SUBPORTS)


@neutron("PUT", "/trunks/*/add_subports")
def add_subports(call: Call, trunk_id: str) -> Row:
    trunk, given = _trunk_to_change(call, trunk_id)
    for subport in given:
        _add(call, trunk, subport)
    return view(TRUNKS, call, trunk)


@neutron("PUT", "/trunks/*/remove_subports")
def remove_subports(call: Call, trunk_id: str) -> Row:
    trunk, given = _trunk_to_change(call, trunk_id)
    for port_id in (each["port_id"] for each in given):
        if port_id not in trunk["_subports"]:
            raise Refusal(404, f"SubPort {port_id} cannot be found on trunk {trunk_id}.", "SubPortNotFound")
        _set(call, trunk, [each for each in trunk["sub_ports"] if each["port_id"] != port_id])
    return view(TRUNKS, call, trunk)


@neutron("GET", "/trunks/*/get_subports")
def list_subports(call: Call, trunk_id: str) -> Row:
    return {"sub_ports": find(call, "trunk", trunk_id)["sub_ports"]}


TRUNKS = Resource(
    "trunk",
    {**NAMED, **ADMIN_STATE, "port_id": fixed(schema.uuid, REQUIRED), "sub_ports": fixed(_SUBPORTS, [])},
    created=_created,
    deleting=_check_enabled,
    initial={"status": "DOWN"},
    bulk=False,
)
serve(TRUNKS)
