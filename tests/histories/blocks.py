"""What the two languages' writers share: a resource, a reference to one, and references across nested templates."""

from typing import NamedTuple

from histories.cloud import ORIGIN

IMAGE_URL = f"{ORIGIN}/files/disk.qcow2"
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGQxXMmTxTUVHIVpzqPXJjFYAYyQXe0Lt1CjAGBCjDb7"
PROJECTS = {}
"""The ids of the cloud's projects, by name."""
PUBLISHED = {}
"""The ids of the cloud's own images and networks, by name."""


class Block(NamedTuple):
    """One resource. A thing may need several, whose names end in their `part`."""

    part: str
    type: str
    properties: dict


def block(type, part="", /, **properties):
    """Return a resource that states the properties that are not None."""
    return Block(part, type, {name: value for name, value in properties.items() if value is not None})


class Nested(list):
    """Blocks inside a Terraform resource."""


class Ref(NamedTuple):
    uid: str
    part: str = ""
    attribute: str = "id"


class Joined(NamedTuple):
    """Text, of strings, references and MEMBER."""

    pieces: list


MEMBER = object()
"""The number of the group's member."""


def ref(uid, *more):
    return uid and Ref(uid, *more)


def name_of(thing):
    return Joined([f"{thing.uid}m", MEMBER, f"-{thing.suffix}"]) if thing.home == "group" else plain_name(thing)


def plain_name(thing):
    return f"{thing.uid}-{thing.suffix}"


def number_of(thing):
    """Return a number that no other thing has, for a port or an address."""
    return int(thing.uid.removeprefix(thing.kind))


def user_data(server, attribute):
    version = f"version {server['user_data']}:"
    return Joined([version, Ref(server["secret"], "", attribute)]) if server["secret"] else version


def prefixes(pool):
    """No two pools overlap, so that their subnets can share a router."""
    number = number_of(pool) % 256
    return [f"{first}.{number}.0.0/16" for first in (100, 172)][: pool["prefixes"]]


def cidr(net):
    return f"10.{net['block'] % 256}.0.0/{net['bits']}"


def route(net):
    """Its destination and next hop."""
    return f"192.168.{net['block'] % 256}.0/24", f"10.{net['block'] % 256}.0.250"


def grant(thing):
    """The properties of the RBAC policy that shares a network or a QoS policy."""
    object = {"object_type": "network" if thing.kind == "net" else "qos_policy", "object_id": Ref(thing.uid)}
    return object | {"action": "access_as_shared", "target_tenant": PROJECTS[thing["shared_with"]]}


class Writer:
    """Writes a design in one language. A reference to another home goes through outputs and parameters."""

    def __init__(self, design):
        self.design = design
        written = {uid: self.blocks_of(thing) for uid, thing in design.things.items()}
        self.blocks = {uid: [each] if isinstance(each, Block) else list(each) for uid, each in written.items()}
        self.homes = sorted({thing.home for thing in design.things.values()} - {""})
        self.inputs = {home: {} for home in self.homes}
        self.outputs = {}

    def declared_in(self, home):
        things = (thing for thing in self.design.things.values() if thing.home == home)
        return [(thing.label + block.part, block) for thing in things for block in self.blocks[thing.uid]]

    def reference(self, target, home):
        thing = self.design.things[target.uid]
        name = f"{thing.uid}{target.part}_{target.attribute}".replace(".", "_")
        if thing.home == home:
            return self.local(thing, target)
        if home:
            self.inputs[home][name] = self.reference(target, "")
            return self.parameter(name)
        self.outputs[name] = self.local(thing, target)
        return self.output(name)

    def addresses(self, thing):
        """Those of its resources, by part."""
        return {block.part: self.address(thing, block) for block in self.blocks[thing.uid]}
