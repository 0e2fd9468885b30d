"""`lower_server`, which turns a server with its disks and NICs into objects and links.

Both languages use it, so the same server gives the same objects in either.
"""

import hashlib
import json
from functools import partial

from msgspec import Struct, structs

from trueup.kinds.common import stated
from trueup.kinds.volume.volume import VOLUME_SOURCES
from trueup.languages.image_volumes import image_volumes, is_root
from trueup.languages.nulls import without_idle_nulls
from trueup.model.addresses import part_key
from trueup.model.diagnostics import Span, in_template
from trueup.model.objects import Object, Removal
from trueup.model.program import EvalContext
from trueup.model.records import Record
from trueup.model.remedies import replacing
from trueup.model.values import Json, Unknown, Value, id_of, map_leaves, reveal


class Disk(Struct, kw_only=True):
    """One entry of a server's disk list that is, or becomes, a volume."""

    volume: Value = None
    """An existing volume, by name or id. If None, `definition` describes an inline volume."""
    definition: Json = {}
    """Fields of the `volume` kind."""
    attachment: Json = {}
    """Fields of the `attachment` kind, except `server` and `volume`."""
    is_root: bool = False
    span: Span | None = None
    origin: tuple[str, ...] = ()
    """For a disk that the server's image stands for: the traits that `image_volumes` gives."""


class Nic(Struct, kw_only=True):
    """One entry of a server's network list."""

    port: Value = None
    """An existing port, by name or id. If None, `definition` describes an inline port."""
    definition: Json = {}
    """Fields of the `port` kind."""
    nulled: frozenset[str] = frozenset()
    """The fields of `definition` whose empty values stand for a null."""
    tag: Value = None
    floating_ip: Value = None
    """A floating IP to bind to the port, by id or address."""
    span: Span | None = None


def lower_server(server: Object, disks: list[Disk], nics: list[Nic], context: EvalContext) -> list[Object]:
    """Return the server with its inline objects and links, in an order that `Resource.objects` accepts.

    `server.fields["security_groups"]` applies to the inline ports, or with `auto_network` to the port that Nova
    creates. The link for entry N of `disks` has the key `attachment_key(address, N)`, and for `nics`, `nic_key(address,
    N)`.
    """
    address, fields = server.key, stated(**server.fields)
    groups = None if fields.get("auto_network") else fields.pop("security_groups", None)
    name = fields.get("name") or server.initial.get("name")
    image_disks = partial(_image_disks, server, disks, context)
    if not (from_image := image_disks(context.is_reshaped(address))):
        server = structs.replace(server, differs_if_new=lambda: bool(image_disks(True)))
    disks = [*disks, *from_image]
    volumes, volume_ids = _inline_volumes(server, disks, name, context)
    ports, port_ids = _inline_ports(server, nics, name, groups, context)
    _note_nic_order(server, port_ids, context)
    roots = [volume for disk, volume in zip(disks, volume_ids, strict=True) if disk.is_root]
    if len(roots) > 1:
        context.report(in_template("a server can have one root disk", server.span, address=address))
    if roots:
        fields.pop("image", None)
        fields["root_volume"] = roots[0]

    def link(key: str, kind: str, span: Span | None, values: Json) -> Object:
        return Object(key=key, kind=kind, fields=values, span=span or server.span, on_remove=_inline_removal(server))

    links = []
    for index, (disk, volume) in enumerate(zip(disks, volume_ids, strict=True)):
        values = disk.attachment | {"server": id_of(address), "volume": volume}
        links.append(link(attachment_key(address, index), "attachment", disk.span, values))
    for index, (nic, port) in enumerate(zip(nics, port_ids, strict=True)):
        links.append(
            link(nic_key(address, index), "nic", nic.span, {"server": id_of(address), "port": port, "tag": nic.tag})
        )
        if nic.floating_ip is not None:
            values = {"floating_ip": nic.floating_ip, "port": port}
            links.append(link(part_key(address, f"binding{index}"), "binding", nic.span, values))
    return [*volumes, *ports, structs.replace(server, fields=fields), *links]


def _image_disks(server: Object, disks: list[Disk], context: EvalContext, is_new: bool) -> list[Disk]:
    """Return the disks that the server's image stands for. As in Nova, a stated disk takes over a device name."""
    mappings, origin = ([], ()) if any(disk.is_root for disk in disks) else image_volumes(server, context, is_new)
    taken = {
        device.removeprefix("/dev/")
        for disk in disks
        if isinstance(device := reveal(disk.attachment.get("device")), str)
    }
    made = []
    for each in mappings:
        device = each.get("device_name")
        attachment = {name: each.get(name) for name in ("disk_bus", "device_type", "tag")}
        attachment |= {"device": device, "delete_on_termination": each.get("delete_on_termination") or None}
        definition = stated(snapshot=each.get("snapshot_id"), image=each.get("image_id"), size=each.get("volume_size"))
        if is_root(each) or str(device).removeprefix("/dev/") not in taken:
            made.append(
                Disk(
                    volume=each.get("volume_id"),
                    definition=definition,
                    attachment=attachment,
                    is_root=is_root(each),
                    origin=origin,
                )
            )
    return made


def attachment_key(address: str, index: int) -> str:
    return part_key(address, f"attachment{index}")


def nic_key(address: str, index: int) -> str:
    return part_key(address, f"nic{index}")


def ports_of(address: str, context: EvalContext) -> list[Json | Unknown]:
    """Return Neutron's bodies for the ports in a server's network list, in the list's order.

    Read IP addresses from the ports and not from the server: the ports stay known while the server is replaced.
    """
    ports: list[Json | Unknown] = []
    while nic := context.view(nic_key(address, len(ports))):
        port = nic.fields["port"]
        if own := context.owner(port):
            ports.append(own.live)
        else:
            found = port if isinstance(port, Unknown) else context.named("port", reveal(port))
            ports.append(found if isinstance(found, Unknown) else found[0] if found else nic.live)
    return ports


def _note_nic_order(server: Object, ports: list[Value], context: EvalContext) -> None:
    """Note a list of NICs whose order an existing server cannot take on: its NICs stay, and new ones come last."""
    records = context.recorded(server.key) if len(ports) > 1 else []
    inline = {record.id: record.key for record in records if record.kind == "port"}

    def key_of(port: Value) -> Value:
        own = context.owner(port)
        return own.key if own else port.id_of if isinstance(port, Unknown) else inline.get(port, port)

    plugged = {record.key: key_of(record.fields["port"]) for record in records if record.kind == "nic"}
    old = [plugged[key] for index in range(len(plugged)) if (key := nic_key(server.key, index)) in plugged]
    # An unmanaged port that is given by name cannot be matched to the id in its record.
    ports = reveal(ports)
    new = [key for port in ports if (key := key_of(port)) and (key in old or key != port)]
    if new != [*(key for key in old if key in new), *(key for key in new if key not in old)]:
        message = "the order of its NICs has changed, which applies only when the server is created"
        hint = replacing("A NIC that is added to a server comes last. {} boots it again in this order.", server.key)
        context.report(in_template(message, server.span, hint, "note", server.key))


def _fingerprint(value: Value, context: EvalContext) -> str:
    """Return a hash of the value that is the same before and after the objects that it refers to are created."""

    def stable(leaf: Value) -> Value:
        own = context.owner(leaf) if isinstance(leaf, str | Unknown) else None
        return own.key if own else getattr(leaf, "query", "?" if isinstance(leaf, Unknown) else leaf)

    text = json.dumps(map_leaves(reveal(value), stable), sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _disk_traits(disk: Disk, context: EvalContext) -> tuple[str, ...]:
    """Return the traits by which `EvalContext.claim` matches an inline disk to its record when the list changes."""
    definition = stated(**disk.definition)
    source = {name: definition[name] for name in VOLUME_SOURCES if name in definition}
    labels = [reveal(disk.attachment.get(name)) for name in ("tag", "device")]
    return (
        "root" if disk.is_root else "",
        next((label.removeprefix("/dev/") for label in labels if isinstance(label, str) and label), ""),
        _fingerprint(definition, context),
        _fingerprint(source, context),
        next(iter(source), "blank"),
        *disk.origin,
    )


def _inline_removal(server: Object) -> Removal:
    return Removal.RETAIN if server.on_remove is Removal.RETAIN else Removal.DELETE


def _inline_object(server: Object, key: str, kind: str, fields: Json, initial: Json, span: Span | None) -> Object:
    return Object(
        key=key,
        kind=kind,
        fields=fields,
        initial=stated(**initial),
        span=span or server.span,
        on_remove=_inline_removal(server),
        protected=server.protected,
        timeouts=server.timeouts,
    )


def _inline_name(server_name: Value, key: str) -> str | None:
    return f"{server_name[:200]}-{key.rpartition('/')[2]}" if isinstance(server_name, str) else None


def _inline_volumes(
    server: Object, disks: list[Disk], name: Value, context: EvalContext
) -> tuple[list[Object], list[Value]]:
    """Return the objects for the inline volumes, and a reference to the volume of each entry of `disks`."""
    inline = [disk for disk in disks if disk.volume is None]
    traits = [_disk_traits(disk, context) for disk in inline]
    keys = context.claim(server.key, "volume", traits, server.span)
    volumes = []
    for disk, key, entry_traits in zip(inline, keys, traits, strict=True):
        initial = {
            "name": _inline_name(name, key),
            "near_zone": server.fields.get("zone") or server.initial.get("zone"),
        }
        volume = _inline_object(server, key, "volume", disk.definition, initial, disk.span)
        volume.traits = entry_traits
        if reveal(disk.attachment.get("delete_on_termination")) is not True:
            volume.on_remove = Removal.RETAIN
        volumes.append(volume)
    new_keys = iter(keys)
    return volumes, [id_of(next(new_keys)) if disk.volume is None else disk.volume for disk in disks]


def _ports_named_by_id(server: Object, nics: list[Nic], context: EvalContext) -> list[Object]:
    """Return the server's recorded inline ports that an entry now names by id. They stay unchanged and managed."""
    ids = {nic.port for nic in nics if isinstance(nic.port, str)}
    records = (each for each in context.recorded(server.key) if each.kind == "port" and each.id in ids) if ids else ()
    return [
        structs.replace(_inline_object(server, record.key, "port", record.fields, {}, None), traits=record.traits)
        for record in records
    ]


def _has_port_security(network: Value, context: EvalContext) -> bool:
    """Return whether a new port on the network gets port security. While that is not known, it is taken to."""
    if own := context.owner(network):
        return reveal(own.fields.get("port_security_enabled")) is not False
    found = context.named("network", reveal(network)) if isinstance(reveal(network), str) else []
    return isinstance(found, Unknown) or not found or found[0].get("port_security_enabled") is not False


def _takes_groups(network: Value, record: Record | None, context: EvalContext) -> bool:
    """Return whether an inline port can have a group. One that exists keeps its setting when its network's changes."""
    if record and record.fields.get("security_groups"):
        return True
    if record and record.id and "port_security_enabled" not in record.fields:
        found = context.named("port", record.id)
        if not isinstance(found, Unknown) and found:
            return found[0].get("port_security_enabled") is not False
    return _has_port_security(network, context)


def _inline_ports(
    server: Object, nics: list[Nic], name: Value, groups: Value, context: EvalContext
) -> tuple[list[Object], list[Value]]:
    """Return the objects for the inline ports, and a reference to the port of each entry of `nics`."""
    inline = [nic for nic in nics if nic.port is None]
    traits = [
        (
            "",
            "",
            _fingerprint(stated(**nic.definition | dict.fromkeys(nic.nulled)), context),
            _fingerprint(nic.definition.get("network"), context),
            "port",
        )
        for nic in inline
    ]
    named = _ports_named_by_id(server, nics, context)
    keys = context.claim(server.key, "port", traits, server.span, [port.key for port in named])
    ports = list(named)
    records = context.recorded(server.key)
    by_network = {(each.key, *each.traits[3:]): each for each in records if not each.retired}
    for nic, key, entry_traits in zip(inline, keys, traits, strict=True):
        definition = without_idle_nulls(nic.definition, nic.nulled, key, records)
        is_secured = definition.get("port_security_enabled") is not False
        if is_secured and definition.get("port_security_enabled") is None and reveal(groups) == ["default"]:
            # Like Nova, give a lone `default` only to the ports that can have a group.
            is_secured = _takes_groups(definition.get("network"), by_network.get((key, *entry_traits[3:])), context)
        fields = {"security_groups": groups if is_secured else None} | stated(**definition)
        port = _inline_object(server, key, "port", fields, {"name": _inline_name(name, key)}, nic.span)
        port.traits, port.nulled = entry_traits, nic.nulled
        port.ignored = server.ignored & {"security_groups", "*"}
        ports.append(port)
    new_keys = iter(keys)
    return ports, [id_of(next(new_keys)) if nic.port is None else nic.port for nic in nics]
