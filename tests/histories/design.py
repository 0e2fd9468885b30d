"""A stack as its author thinks of it, in neither language: things, where they are declared, and what they refer to."""

import pickle
from dataclasses import dataclass, field

from histories.services import SORTS

HOMES = {"base": ("base",), "": ("base", ""), "app": ("base", "", "app"), "group": ("base", "", "group")}
"""Where a thing can be declared, and the homes that it can then refer to. "" is the root. The others are nested
stacks or modules, and `group` is repeated for each member."""
REFERENCES = {
    "net": ("router", "subnetpool", "qos"),
    "port": ("net", "secgroups", "qos"),
    "ip": ("port",),
    "file": ("secret",),
    "server": ("volumes", "ports", "nets", "secgroups", "key", "affinity", "secret", "own_image"),
    **{name: tuple(sort.references()) for name, sort in SORTS.items()},
}
"""The settings that hold a thing's uid or None, or a list or dict of uids."""
EXCLUSIVE = ("volume", "port")
"""These serve one server, so the members of a group cannot share them."""
GROUP_KINDS = ("server", "volume", "port", "ip", "secret")


@dataclass
class Thing:
    kind: str
    uid: str
    """Starts its name in the cloud, which is how the oracles know it."""
    label: str
    """Its name in the template."""
    home: str
    settings: dict
    suffix: str = "a"
    """Ends its name in the cloud."""
    generation: int = 0
    """Goes up when it is renamed without a move, which makes it another resource."""

    def __getitem__(self, name):
        return self.settings[name]

    def __setitem__(self, name, value):
        self.settings[name] = value

    @property
    def sort(self):
        """Its row, unless it is of a core sort."""
        return SORTS.get(self.kind)

    def parents(self):
        """The uids of the things that it cannot be without."""
        return [self[name] for name in (self.sort.parents if self.sort else ["net"] * (self.kind == "port"))]

    def unique_key(self):
        """What no other thing may have."""
        return (self.kind, *map(self.settings.get, self.sort.unique)) if self.sort and self.sort.unique else self.uid

    def sizes(self):
        """All that can only grow."""
        if self.sort:
            return {name: self[name] for name in self.sort.growing}
        found = {name: self.settings.get(name, 0) for name in ("size", "root_size", "flavor", "prefixes")}
        return found | {device: size for device, (size, _) in self.settings.get("disks", {}).items()}

    def has_groups(self):
        """Whether a server states security groups for ports of its own."""
        return bool(self["secgroups"] and not self["ports"] and (self["nets"] or self["on_shared"]))

    def root(self):
        """What a server's inline root disk is made from, if it has one."""
        return self["boot"] == "inline" and (self["own_image"] or self["image"])

    def has_unmarked_parts(self):
        """Whether it has a bandwidth limit rule or an RBAC policy, or its row says that it has no mark."""
        if self.sort:
            return not self.sort.is_marked
        return bool(self.settings.get("limits") or self.settings.get("shared_with"))

    def references(self):
        values = (self[name] for name in REFERENCES.get(self.kind, ()))
        return [uid for value in values if value for uid in ([value] if isinstance(value, str) else value)]


@dataclass
class Design:
    language: str
    is_served: bool
    """Whether it goes through Heat's API."""
    things: dict = field(default_factory=dict)
    members: list = field(default_factory=lambda: [0, 1])
    has_keys: bool = False
    """Whether Terraform's group uses for_each, and not count."""
    moved: list = field(default_factory=list)
    """Terraform's `moved` blocks."""
    last_number: int = 0
    is_abroad: bool = False
    """Whether the stack's own region is RegionTwo, so that each of its objects states RegionOne and is elsewhere."""
    service: str = ""
    """The file of services/ whose sorts the edits add, if any."""

    def copy(self):
        return pickle.loads(pickle.dumps(self))

    def number(self):
        self.last_number += 1
        return self.last_number

    def of(self, kind):
        return [thing for thing in self.things.values() if thing.kind == kind]

    def users_of(self, uid):
        return [thing for thing in self.things.values() if uid in thing.references()]

    def title(self, uid, member):
        """What the oracles call a thing, or its copy in one member of the group."""
        if (thing := self.things.get(uid)) and thing.sort and thing.sort.known_by:
            facts = thing.sort.facts(thing)
            return "/".join([thing.kind, *(str(facts[name]) for name in thing.sort.known_by)])
        return f"{uid}m{member}" if thing and thing.home == "group" else uid

    def instances(self):
        for thing in self.things.values():
            for member in self.members if thing.home == "group" else [None]:
                yield thing, member

    def remove(self, uid):
        self.things.pop(uid, None)  # It may have gone with another parent.
        for user in self.users_of(uid):
            if uid in user.parents():
                self.remove(user.uid)
            for name in REFERENCES[user.kind]:
                if user[name] == uid:
                    user[name] = None
                elif isinstance(user[name], dict):
                    user[name].pop(uid, None)
                elif isinstance(user[name], list):
                    user[name] = [each for each in user[name] if each != uid]

    def can_follow(self, earlier):
        """Whether trueup can go from that design to this one."""
        holders = {thing.unique_key(): uid for uid, thing in self.things.items()}
        for uid in self.things.keys() & earlier.things.keys():
            new, old = self.things[uid], earlier.things[uid]
            if new.sort and not new.sort.can_follow(new, old):
                return False
            if holders.get(old.unique_key(), uid) != uid and holders[old.unique_key()] in earlier.things:
                return False  # Two that swap their values would each be in the other's way.
            if any(size < old.sizes().get(name, 0) for name, size in new.sizes().items()):
                return False
            if new.kind == "volume" and old["type"] and not new["type"]:
                return False  # The volume would keep its type.
            if new.kind == "server" and self.language == "terraform" and old.has_groups() > new.has_groups():
                if new["nets"] or new["on_shared"]:
                    return False  # It would state no groups, so its own ports would keep theirs.
            if new.kind == "ip" and self.language == "terraform" and not old["apart"] and old["port"] in self.things:
                if not new["port"]:
                    return False  # The provider keeps a binding whose port_id is taken out.
            if self.language == "terraform" and old.settings.get("qos") and not new["qos"]:
                return False  # The provider keeps a binding whose qos_policy_id is taken out.
            if new.kind == "server" and new.root() and new.root() != old.root() and old["disks"].keys() - new["disks"]:
                return False  # The disk that leaves the list could be meant as the new root, so trueup would ask.
        return True

    def is_valid(self):
        keys = {thing.unique_key() for thing in self.things.values()}
        return len(keys) == len(self.things) and all(map(self._is_valid, self.things.values()))

    def _is_valid(self, thing):
        for other in map(self.things.get, thing.references()):
            if other.home not in HOMES[thing.home] or (other.kind in EXCLUSIVE and thing.home == "group" != other.home):
                return False
        if thing.sort and not thing.sort.is_valid(thing, self):
            return False
        if thing.kind == "ip" and thing["port"]:
            return bool(self.things[self.things[thing["port"]]["net"]]["router"])
        if thing.kind == "server":
            return thing["boot"] != "volume" or "root" in thing["volumes"].values()
        if thing.kind == "wait":
            return not thing.home
        return thing.home != "group" or thing.kind in GROUP_KINDS
