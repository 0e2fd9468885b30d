"""The disks and NICs that an existing instance keeps, whatever its blocks say, when ignore_changes names the blocks.

An instance also keeps its NICs when its last network block is removed, as it does under the provider.
"""

from msgspec import structs

from trueup.languages.image_volumes import is_from_image
from trueup.languages.servers import Disk, Nic
from trueup.languages.terraform.resource_type import ResourceContext
from trueup.model.objects import Object
from trueup.model.records import Record
from trueup.model.values import Json, Value, id_of

_PLAIN_ATTACHMENT = {"server", "volume", "device"}


class KeptParts:
    """Replaces an instance's stated disks and NICs with the recorded ones, where those are to be kept."""

    def __init__(self, context: ResourceContext) -> None:
        names = {name for name in ("block_device", "volume", "network") if context.ignores(name)}
        names |= {"uuid" for path in context.ignored if path[0] == "block_device" and path[2:] in ((), ("uuid",))}
        if {"network", "network_mode"}.isdisjoint([*context.values, *context.values.emptied]):
            names.add("network")
        records = context.eval_context.recorded(context.address) if names else []
        self._server = next((each for each in records if each.key == context.address and each.kind == "server"), None)
        if self._server is None or self._server.intent in ("create", "delete"):
            names, records = set(), []
        self._context, self._names = context, names
        self._records = sorted(records, key=lambda each: (len(each.key), each.key))
        self._inline = {each.id: each for each in records if each.kind in ("volume", "port")}
        self.objects: list[Object] = []
        """The inline volumes and ports that are kept. `disks` and `nics` fill this list."""

    @property
    def has_nics(self) -> bool:
        """Whether the recorded NICs are kept.

        They are not if the server has no NIC on record and did not leave its network to Nova, because that server may
        be in the middle of a replacement.
        """
        return "network" in self._names and bool(self._links("nic") or self._applied("auto_network"))

    def disks(self, devices: list[Disk], volumes: list[Disk], fields: Json) -> list[Disk]:
        """Return the server's disks, given those that its block_device and volume blocks state.

        If the server keeps booting from an image, the image is set in `fields`.
        """
        root = next((each for each in devices if each.is_root), None)
        if "uuid" in self._names and root and root.volume and self._applied("root_volume") not in (None, *self._inline):
            root.volume = self._applied("root_volume")
        if "block_device" in self._names:
            # A stated image goes on deciding the disks that it stands for.
            images = {id for id, each in self._inline.items() if fields["image"] is not None and is_from_image(each)}
            links = (each for each in self._links("attachment") if each.fields["volume"] not in images)
            devices = [self._disk(each, root) for each in links if self._is_device(each)]
            if root and not self._applied("root_volume"):
                fields["image"] = fields["image"] or self._applied("image")
        if "volume" in self._names:
            volumes = [self._disk(each, None) for each in self._links("attachment") if not self._is_device(each)]
        return devices + volumes

    def nics(self, stated: list[Nic], groups: Value) -> list[Nic]:
        """Return the server's NICs: the recorded ones if they are kept, or else the stated ones."""
        if not self.has_nics:
            return stated
        nics = []
        for index, link in enumerate(self._links("nic")):
            port = link.fields["port"]
            if record := self._inline.get(port):
                fields = {"network": record.fields["network"], "security_groups": groups}
                port = self._keep(record, fields, frozenset(["network", "fixed_ips"]))
            nics.append(Nic(port=port, floating_ip=stated[index].floating_ip if index < len(stated) else None))
        return nics

    def _applied(self, name: str) -> Value:
        return self._server.fields.get(name) if self._server else None

    def _links(self, kind: str) -> list[Record]:
        """Return one link for each port or volume. During a replacement, the old and new server may both have one."""
        end = "port" if kind == "nic" else "volume"
        return list({each.fields[end]: each for each in self._records if each.kind == kind}.values())

    def _is_device(self, link: Record) -> bool:
        """Return whether an attachment looks as if it came from a block_device block, and not from a volume block."""
        volume = link.fields["volume"]
        return volume in self._inline or self._is_root(volume) or not link.fields.keys() <= _PLAIN_ATTACHMENT

    def _is_root(self, volume: Value) -> bool:
        return bool(volume == self._applied("root_volume"))

    def _disk(self, link: Record, root: Disk | None) -> Disk:
        volume, is_root = link.fields["volume"], self._is_root(link.fields["volume"])
        if record := self._inline.get(volume):
            # If --replace names the root volume, the new volume follows the current template.
            stated = root.definition if root and is_root else {}
            volume = self._keep(record, stated or {"size": record.fields.get("size")}, frozenset(["*"]))
        attachment = {name: value for name, value in link.fields.items() if name not in ("server", "volume")}
        return Disk(volume=volume, attachment=attachment, is_root=is_root)

    def _keep(self, record: Record, fields: Json, ignored: frozenset[str]) -> Value:
        """Add a recorded inline volume or port to `objects`, and return a reference to its id."""
        part = self._context.part(record.key.rpartition("/")[2], record.kind, fields)
        self.objects.append(
            structs.replace(
                part,
                initial={name: value for name, value in record.fields.items() if name not in fields},
                ignored=ignored,
                traits=record.traits,
                on_remove=record.on_remove,
                protected=self._context.protected,
            )
        )
        return id_of(part.key)
