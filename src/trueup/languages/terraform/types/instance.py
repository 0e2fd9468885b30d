"""The resource type openstack_compute_instance_v2, with its block devices and networks."""

import base64
import json

from trueup.kinds.network.ip_addresses import ANY_IPV4
from trueup.languages.image_volumes import awaits_image
from trueup.languages.secrecy import unwrap
from trueup.languages.servers import Disk, Nic, lower_server
from trueup.languages.terraform.hcl.values import mark
from trueup.languages.terraform.resource_type import ResourceContext, UnknownShapeError, if_known, require_known
from trueup.languages.terraform.schema import (
    Values,
    blocks,
    boolean,
    fields_of,
    integer,
    positive_integer,
    string,
    string_list,
    string_map,
    string_set,
)
from trueup.languages.terraform.types.common import floating_ip, openstack
from trueup.languages.terraform.types.instance_attributes import ATTRIBUTES
from trueup.languages.terraform.types.ipv6_spelling import keep_spelling
from trueup.languages.terraform.types.kept_parts import KeptParts
from trueup.languages.terraform.types.unset_arguments import applied_fields, applied_name
from trueup.model.objects import Object
from trueup.model.values import Json, Unknown, Value, id_of, is_known, reveal

_POWER = {"active": "running", "shutoff": "stopped", "shelved_offloaded": "shelved", "paused": "paused"}
_ANY_SOURCE = ("volume.image", "volume.snapshot", "server.image")

_BLOCK_DEVICE = {
    "source_type": string(required=True, allowed=("blank", "image", "volume", "snapshot"), affects=_ANY_SOURCE),
    "destination_type": string(allowed=("local", "volume")),
    "uuid": string(affects=_ANY_SOURCE),
    "volume_size": positive_integer(affects=("volume.size",)),
    "volume_type": string(affects=("volume.type",)),
    "boot_index": integer("boot_index", affects=("attachment.boot_index",)),
    "delete_on_termination": boolean("delete_on_termination", affects=("attachment.delete_on_termination",)),
    "device_type": string("device_type", affects=("attachment.device_type",)),
    "disk_bus": string("disk_bus", affects=("attachment.disk_bus",)),
    "guest_format": string(),
    "multiattach": boolean(),  # In the provider, this only picks a microversion.
}
_NETWORK = {
    **{name: string(affects=("port.network",)) for name in ("uuid", "name")},
    **{name: string(affects=("port.fixed_ips",)) for name in ("fixed_ip_v4", "fixed_ip_v6")},
    "port": string(),
    "floating_ip": string(affects=("binding.*",)),
    "access_network": boolean(),
}
_HINTS = {
    **{name: string_list(name) for name in ("different_host", "same_host", "different_cell")},
    "group": string(),
    "target_cell": string("target_cell"),
    "query": string_list(),
    "build_near_host_ip": string(),
    "additional_properties": string_map(),
}
_ARGUMENTS = {
    "name": string("name", required=True),
    **{name: string(affects=("server.image",)) for name in ("image_id", "image_name")},
    **{name: string(affects=("server.flavor",)) for name in ("flavor_id", "flavor_name")},
    "user_data": string("user_data", affects=("server.user_data", "server.user_data_base64")),
    "key_pair": string("key_name"),
    "security_groups": string_set("security_groups", affects=("server.security_groups", "port.security_groups")),
    "availability_zone": string("zone"),
    "availability_zone_hints": string(affects=("server.zone",)),
    "hypervisor_hostname": string(refusal='An operator can write availability_zone = "ZONE::NODE".'),
    "metadata": string_map("metadata"),
    "tags": string_set("tags"),
    "config_drive": boolean("config_drive"),
    "admin_pass": string("admin_pass", sensitive=True),
    "power_state": string(affects=("server.power",)),
    "network_mode": string(allowed=("auto", "none"), affects=("server.auto_network",)),
    "network": blocks(_NETWORK, affects=("port.network", "port.fixed_ips", "server.auto_network")),
    "floating_ip": string(affects=("binding.*",)),
    "block_device": blocks(_BLOCK_DEVICE, affects=("volume.*", "attachment.*", "server.local_disks", "server.image")),
    "volume": blocks(
        {"volume_id": string(required=True), "device": string(), "id": string()}, affects=("attachment.*",)
    ),
    "scheduler_hints": blocks(_HINTS, affects=("server.scheduler_hints", "server.server_group")),
    "personality": blocks(
        {"file": string(required=True), "content": string(required=True)}, affects=("server.personality",)
    ),
    "stop_before_destroy": boolean("stop_before_delete"),
    "force_delete": boolean("force_delete"),
    "vendor_options": blocks({"ignore_resize_confirmation": boolean(), "detach_ports_before_destroy": boolean()}),
}


def _lower(context: ResourceContext) -> list[Object]:
    values, fields = context.values, context.fields()
    fields |= _placement(values) | {"flavor": context.either("flavor_id", "flavor_name")}
    fields["image"] = context.either("image_id", "image_name")
    for id, name in [("flavor_id", "flavor_name"), ("image_id", "image_name")]:
        if id in values and name in values:
            context.note(f"{name} has no effect, since {id} is set", f"Change {id}, or take it out.")
    if fields["flavor"] is None:
        missing = "an instance needs flavor_name or flavor_id"
        fields["flavor"] = _unstated(context, "flavor", missing)
    fields |= _boot_data(values)
    if not is_known(fields["user_data"]) and applied_fields(context).get("user_data_base64"):
        # It may turn out to be the binary data that the server has, and then nothing is replaced.
        fields["user_data"], fields["user_data_base64"] = None, fields["user_data"]
    if "power_state" in values:
        fields["power"] = if_known(reveal(values["power_state"]), lambda state: _power(context, state))
    kept = KeptParts(context)
    disks = kept.disks(_devices(context, fields), _volumes(context), fields)
    if awaits_image(context.address, fields["image"], context.eval_context):
        raise UnknownShapeError
    if fields["image"] is None and not any(disk.is_root for disk in disks):
        missing = "an instance needs image_name, image_id, or a block_device with boot_index = 0"
        fields["image"] = _unstated(context, "image", missing)
    nics = [_nic(context, each) for each in values.get("network", [])]
    _report_unreached_ports(context, nics)
    nics = kept.nics(nics, fields.get("security_groups"))
    if nics and "network" not in values and not context.ignores("network"):
        context.note("its NICs stay, although it has no network block", 'network_mode = "none" unplugs them.')
    if not nics and require_known(values.get("network_mode")) != "none":
        fields["auto_network"] = True
    address = floating_ip(context, values.get("floating_ip"))
    if address is not None and nics:
        nics[_access_index(values.get("network", [])[: len(nics)])].floating_ip = address
    initial = {"zone": values["availability_zone_hints"]} if "availability_zone_hints" in values else {}
    server = context.main(fields, initial | {"power": "running"})
    keep_spelling(context, server, _boot_data)
    if context.ignores("*") or ("server", "image") in context.ignored_fields:
        server.ignored |= {"image"}  # Its image decides which disks it has.
    objects = [*kept.objects, *lower_server(server, disks, nics, context.eval_context)]
    for each in objects if "security_groups" in values.emptied else ():
        each.defaults = {"security_groups": []}  # Nova gives a new server the group `default` all the same.
    if address is not None and not nics:
        objects.append(context.part("binding", "binding", {"floating_ip": address, "server": id_of(context.address)}))
    return objects


def _unstated(context: ResourceContext, field: str, missing: str) -> Value:
    """Return the flavor or image for a block that names none: the environment's, or else the server's own."""
    assert context.host.files
    names, applied = (f"OS_{field.upper()}_NAME", f"OS_{field.upper()}_ID"), applied_name(context, field)
    if not applied or any(map(context.host.files.inputs.variables.get, names)):
        return context.from_environment(missing, *names)
    context.note(f"it keeps its {field}, although the template no longer states one", f"State {field}_name.")
    return applied


def _report_unreached_ports(context: ResourceContext, nics: list[Nic]) -> None:
    """Say that security_groups, even if it is empty, leaves out the NICs that name a port."""
    declared = [nic for nic in nics if nic.port is not None]
    message = "security_groups does not apply to ports that are declared on their own"
    hint = "Set security_group_ids on the ports instead."
    if declared == nics and nics and "security_groups" in context.values:
        context.warn(message, "security_groups", hint)
    elif declared and "security_groups" in (*context.values, *context.values.emptied):
        context.note(message, hint)


def _power(context: ResourceContext, state: str) -> str:
    """Return the kind's name for a power state, which the provider takes in any case."""
    if state.lower() not in _POWER:
        context.fail(f"power_state: it must be one of {', '.join(_POWER)}", "power_state")
    return _POWER[state.lower()]


def _boot_data(values: Values) -> Json:
    """Return the fields for the user data and the files that a server boots with."""
    fields = {"user_data": values.get("user_data")} | _user_data(values.get("user_data"))
    if "personality" in values:
        fields["personality"] = {require_known(f.get("file")): f.get("content", "") for f in values["personality"]}
    return fields


def _user_data(stated: Value) -> Json:
    """Return the fields for user_data that is Base64, or {} if it is not.

    The provider sends Base64 without encoding it again, so the server gets the decoded content.
    """
    text, secret = unwrap(stated)
    if not isinstance(text, str):
        return {}
    try:
        content = base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        return {}
    try:
        return {"user_data": mark(content.decode(), secret)}
    except UnicodeDecodeError:
        return {"user_data": None, "user_data_base64": mark(base64.b64encode(content).decode(), secret)}


def _placement(values: Values) -> Json:
    hints: Json = {}
    group = None
    for each in values.get("scheduler_hints", []):
        group = each.get("group", group)
        hints |= require_known(each.get("additional_properties", {})) | fields_of(_HINTS, each)
        if "query" in each:
            hints["query"] = json.dumps(reveal(each["query"])) if is_known(each["query"]) else Unknown()
        if "build_near_host_ip" in each:
            address, _, length = require_known(each["build_near_host_ip"]).partition("/")
            hints |= {"build_near_host_ip": address} | ({"cidr": f"/{length}"} if length else {})
    return {"server_group": group, "scheduler_hints": hints or None}


def _root_of(devices: list[Values]) -> Values | None:
    """Return the block device that the server boots from, if any. The provider sends 0 for a missing boot_index."""
    stated = (d for d in devices if require_known(d.get("boot_index")) == 0)
    implied = (d for d in devices if "boot_index" not in d and require_known(d.get("source_type")) != "blank")
    return next(stated, None) or next(implied, None)


def _devices(context: ResourceContext, fields: Json) -> list[Disk]:
    """Return the block devices that are volumes. Those on the hypervisor's local disk are set in `fields`."""
    devices = context.values.get("block_device", [])
    root, disks, local = _root_of(devices), [], []
    for each in devices:
        source, is_root = require_known(each.get("source_type")), each is root
        default = "local" if source in ("image", "blank") else ""
        is_local = require_known(each.get("destination_type", default)) == "local"
        if not is_root and require_known(each.get("boot_index")) == 0:
            context.fail("only one block_device can have boot_index = 0", "boot_index", inside=each)
        if source != "blank" and "uuid" not in each:
            context.fail(f"a block_device from {source!r} needs uuid", inside=each)
        if is_local and source not in ("image", "blank"):
            context.fail(f'a {source} needs destination_type = "volume"', "destination_type", inside=each)
        if is_local and is_root and source == "image":
            fields["image"] = each["uuid"]
        elif is_local:
            details = {"guest_format": each.get("guest_format"), "size": each.get("volume_size")}
            details |= {"image": each.get("uuid"), **{name: each.get(name) for name in ("disk_bus", "device_type")}}
            local.append({name: value for name, value in details.items() if value is not None})
        else:
            disks.append(_volume_disk(each, source, is_root))
    fields["local_disks"] = local or None
    return disks


def _volumes(context: ResourceContext) -> list[Disk]:
    disks = []
    for each in context.values.get("volume", []):
        if "volume_id" not in each:
            context.fail("a volume block needs volume_id", inside=each)
        disks.append(Disk(volume=each["volume_id"], attachment={"device": each.get("device")}, span=each.span))
    return disks


def _volume_disk(device: Values, source: str, is_root: bool) -> Disk:
    disk = Disk(attachment=fields_of(_BLOCK_DEVICE, device), is_root=is_root, span=device.span)
    if source == "volume":
        disk.volume = device["uuid"]
    else:
        disk.definition = {"size": device.get("volume_size"), "type": device.get("volume_type")}
        disk.definition |= {source: device["uuid"]} if source != "blank" else {}
    return disk


def _without_brackets(address: Value) -> Value:
    text, secret = unwrap(address)
    return mark(text[1:-1], secret) if isinstance(text, str) and text[:1] + text[-1:] == "[]" else address


def _nic(context: ResourceContext, network: Values) -> Nic:
    nic = Nic(port=network.get("port"), floating_ip=floating_ip(context, network.get("floating_ip")), span=network.span)
    if nic.port is None:
        if "uuid" not in network and "name" not in network:
            context.fail("a network block needs uuid, name or port", inside=network)
        stated = (network[name] for name in ("fixed_ip_v4", "fixed_ip_v6") if name in network)
        addresses = [{"ip_address": _without_brackets(each)} for each in stated]
        if addresses and "fixed_ip_v4" not in network:
            addresses.insert(0, dict(ANY_IPV4))
        nic.definition = {"network": network.get("uuid", network.get("name")), "fixed_ips": addresses or None}
    return nic


def _access_index(networks: list[Values]) -> int:
    return next((index for index, each in enumerate(networks) if reveal(each.get("access_network")) is True), 0)


TYPES = {
    "openstack_compute_instance_v2": openstack(
        _ARGUMENTS,
        ATTRIBUTES,
        kind="server",
        lower=_lower,
        computed=frozenset(["security_groups"]),
        exclusive=(("network", "network_mode"), ("availability_zone", "availability_zone_hints")),
    )
}
