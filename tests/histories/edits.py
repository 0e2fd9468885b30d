"""The generator: a random design, and random edits to it. An edit that makes the design invalid is tried again."""

from histories.design import Design, Thing
from histories.services import BY_SERVICE, SORTS
from trueup.sandbox.settings import MEMBER

FLAVORS = ["m1.small", "m1.medium", "m1.large"]
MOST_OBJECTS = 9


class Editor:
    def __init__(self, design, dice, home=None):
        self.design, self.dice, self.pick = design, dice, dice.choice
        self.home = dice.choice(["", "", "", "", "base", "app", "group"]) if home is None else home

    def chance(self, probability):
        return self.dice.random() < probability

    def some(self, choices):
        return [each for each in choices if self.chance(0.5)]

    def labels(self):
        return {key: self.pick("xy") for key in self.some("ab")}

    def can_write(self, kind):
        """Whether the design's language has the sort."""
        if kind in SORTS:
            return bool(getattr(SORTS[kind], self.design.language))
        return {"file": self.design.language == "terraform", "wait": self.design.is_served}.get(kind, True)

    def uids(self, kind):
        return [thing.uid for thing in self.design.of(kind)]

    def one(self, kind):
        """The uid of a thing of this kind, which may be new."""
        return self.pick(uids) if (uids := self.uids(kind)) and self.chance(0.8) else self.add(kind).uid

    def maybe(self, kind, probability):
        return self.one(kind) if self.chance(probability) and self.can_write(kind) else None

    def take(self, kind, setting):
        """A volume or a port, away from the server that has it."""
        uid = self.one(kind)
        for server in self.design.of("server"):
            server[setting].pop(uid, None)
        return uid

    def add(self, kind):
        is_shared = self.home in ("group", "app") and kind not in ("server", "volume", "port", "ip", "secret")
        home = self.pick(["", "base"]) if is_shared else self.home
        settings = NEW[kind](Editor(self.design, self.dice, home))
        uid = f"{kind}{self.design.number()}"
        thing = self.design.things[uid] = Thing(kind, uid, uid, home, settings)
        if kind == "server":
            _set_boot(self, thing)
            for change in self.dice.sample(CHANGES["server"], 3):
                change(self, thing)
        return thing


def _new_server(e):
    lists = {"volumes": {}, "disks": {}, "ports": {}, "nets": [], "secgroups": [], "metadata": {}, "tags": []}
    references = dict.fromkeys(("key", "affinity", "secret", "own_image"))
    policies = {"trigger": e.pick([0, 0, 1]), "create_first": e.chance(0.2), "deploys": int(e.chance(0.15))}
    return lists | references | policies | {"flavor": 0, "user_data": 0, "root_size": 1, "on_shared": e.chance(0.3)}


def _limits(e):
    """A QoS policy's bandwidth limits, by direction."""
    return {direction: e.pick([1000, 2000]) for direction in e.some(["egress", "ingress"])}


def _project(e):
    """The project to share with, if any. The stack's own then sees the object's `shared` flag turned on."""
    return e.pick([None, "service", MEMBER])


NEW = {
    "server": _new_server,
    "volume": lambda e: {"size": 1, "type": None, "metadata": e.labels()},
    "net": lambda e: {
        "block": e.design.number(),
        "bits": 24,
        "dns": [],
        "router": e.maybe("router", 0.5),
        "has_route": e.chance(0.3),
        "subnetpool": e.maybe("subnetpool", 0.1),
        "qos": e.maybe("qos", 0.2),
        "shared_with": _project(e) if e.chance(0.3) else None,
    },
    "port": lambda e: {
        "net": e.one("net"),
        "secgroups": e.some(e.uids("secgroup")),
        "apart": e.chance(0.3),
        "qos": e.maybe("qos", 0.15),
    },
    "qos": lambda e: {"limits": _limits(e), "shared_with": _project(e)},
    "ip": lambda e: {"port": _unbound_port(e), "apart": e.chance(0.5)},
    "secgroup": lambda e: {"rules": e.some([22, 80]), "apart": e.chance(0.5)},
    "router": lambda e: {},
    "subnetpool": lambda e: {"prefixes": 1},
    "image": lambda e: {"tags": e.some("pq")},
    "key": lambda e: {"is_generated": e.chance(0.6)},
    "affinity": lambda e: {"policy": "soft-affinity"},
    "secret": lambda e: {"length": 12},
    "file": lambda e: {"text": 0, "secret": e.maybe("secret", 0.3)},
    "wait": lambda e: {"timeout": 600},
}


def _unbound_port(e):
    port = e.maybe("port", 0.8)
    for ip in e.design.of("ip"):
        ip["port"] = None if ip["port"] == port else ip["port"]
    return port


def _set_boot(e, server):
    server["volumes"] = {uid: style for uid, style in server["volumes"].items() if style != "root"}
    server["boot"], server["image"] = e.pick(["image", "inline", "volume"]), e.pick(["cirros", "ubuntu"])
    if server["boot"] == "volume":
        server["volumes"][e.take("volume", "volumes")] = "root"


def _plug_volume(e, server):
    server["volumes"][e.take("volume", "volumes")] = e.pick(["apart", "listed", "flagged"])


def _plug_port(e, server):
    server["ports"][e.take("port", "ports")] = None


def _unplug(e, server):
    if plugged := server[e.pick(["volumes", "ports", "disks"])]:
        del plugged[e.pick(list(plugged))]


def _set_disk(e, server):
    """An inline disk. The hundreds of its size tell it from all others."""
    size = server["disks"].get(device := e.pick(["vdb", "vdc"]), (e.design.number() * 100,))[0]
    server["disks"][device] = (size + e.pick([0, 9]), e.chance(0.6))


def _set(name, value):
    return lambda e, thing: thing.settings.update({name: value(e)})


def _raise(name, by=1, most=90):
    return lambda e, thing: thing.settings.update({name: min(thing[name] + by, most)})


def _rename_in_cloud(e, thing):
    thing.suffix = e.pick("bcdef")


_SECGROUPS = _set("secgroups", lambda e: sorted({e.one("secgroup") for _ in range(e.pick([0, 1, 1, 2]))}))
_RESPELL = _set("apart", lambda e: e.chance(0.5))
_BIND, _SHARE = _set("qos", lambda e: e.maybe("qos", 0.7)), _set("shared_with", _project)
CHANGES = {
    "server": [
        *(_rename_in_cloud, _set_boot, _plug_volume, _plug_volume, _plug_port, _unplug, _unplug, _set_disk, _set_disk),
        *(_raise("flavor", most=2), _raise("user_data"), _raise("root_size", 9), _SECGROUPS),
        lambda e, server: server.settings.update(trigger=server["trigger"] and server["trigger"] + 1),
        lambda e, server: server.settings.update(deploys=server["deploys"] and server["deploys"] + 1),
        lambda e, server: server.settings.update(metadata=e.labels(), tags=e.some("pq")),
        lambda e, server: server.settings.update(nets=[e.one("net")] * e.chance(0.7), on_shared=e.chance(0.4)),
        lambda e, server: server.settings.update({(kind := e.pick(["key", "affinity", "secret"])): e.maybe(kind, 0.8)}),
        lambda e, server: server.settings.update(own_image=e.maybe("image", 0.3), image=e.pick(["cirros", "ubuntu"])),
    ],
    "volume": [
        *(_rename_in_cloud, _raise("size", 9), _set("metadata", Editor.labels)),
        _set("type", lambda e: e.pick(["ssd", "__DEFAULT__"])),
    ],
    "net": [
        *(_rename_in_cloud, _set("dns", lambda e: e.some(["192.0.2.1", "192.0.2.2"]))),
        *(_set("block", lambda e: e.design.number()), _set("router", lambda e: e.maybe("router", 0.8))),
        lambda e, net: net.settings.update(bits={24: 23, 23: 24}[net["bits"]]),
        *(_set("has_route", lambda e: e.chance(0.5)), _BIND, _SHARE),
    ],
    "port": [_rename_in_cloud, _SECGROUPS, _SECGROUPS, _set("net", lambda e: e.one("net")), _RESPELL, _BIND],
    "qos": [_rename_in_cloud, _set("limits", _limits), _set("limits", _limits), _SHARE],
    "ip": [_set("port", _unbound_port), _RESPELL],
    "secgroup": [_set("rules", lambda e: e.some([22, 80, 443])), _RESPELL, _rename_in_cloud],
    "router": [_rename_in_cloud],
    "subnetpool": [_rename_in_cloud, _raise("prefixes", most=2)],
    "image": [_rename_in_cloud, _set("tags", lambda e: e.some("pq"))],
    "key": [
        lambda e, key: setattr(key, "suffix", f"b{e.design.number()}"),
        _set("is_generated", lambda e: e.chance(0.5)),
    ],
    "affinity": [_set("policy", lambda e: e.pick(["soft-affinity", "soft-anti-affinity"]))],
    "secret": [_raise("length")],
    "file": [_raise("text"), _rename_in_cloud],
    "wait": [_raise("timeout", most=900)],
}


def _draws(sort):
    """By setting, a function that draws a value for a row's thing."""
    return (
        {name: lambda e, kind=kind: e.one(kind) for name, kind in sort.parents.items()}
        | {name: lambda e, kind=kind: e.maybe(kind, 0.6) for name, kind in sort.uses.items()}
        | {name: how if callable(how) else lambda e, how=how: e.pick(how) for name, how in sort.values.items()}
    )


assert not SORTS.keys() & NEW.keys(), "a row has the name of a core sort"
for _name, _sort in SORTS.items():
    NEW[_name] = lambda e, sort=_sort: {name: draw(e) for name, draw in _draws(sort).items()}
    CHANGES[_name] = [_rename_in_cloud, *(_set(name, draw) for name, draw in _draws(_sort).items())]


def _add_from_service(e):
    e.add(e.pick(list(filter(e.can_write, BY_SERVICE[e.design.service]))))


def _add(e):
    own = filter(e.can_write, ["file", "wait"])
    networking = ["ip", "ip", "port", "secgroup", "net", "qos"]
    e.add(e.pick(["server", "server", "volume", *networking, "key", "image", "secret", *own]))


def _change(e):
    favourites = [thing for thing in e.design.things.values() if thing.kind == "server" or thing.sort]
    thing = e.pick([*e.design.things.values(), *favourites * 3])
    for _ in range(e.pick([1, 2])):
        e.pick(CHANGES[thing.kind])(Editor(e.design, e.dice, thing.home), thing)


def _remove(e):
    e.design.remove(e.pick(list(e.design.things)))


def _scale(e):
    design = e.design
    is_sparse = design.has_keys or design.language == "heat"
    design.members = sorted(e.dice.sample(range(3), e.pick([1, 2]))) if is_sparse else [0, 1][: e.pick([1, 2])]


def _rename_without_move(e):
    thing = e.pick(list(e.design.things.values()))
    if thing.sort or thing.kind in ("server", "volume", "secgroup", "ip", "qos"):
        thing.label, thing.generation = f"{thing.uid}_{e.design.number()}", thing.generation + 1
        e.pick(CHANGES[thing.kind])(e, thing)


_EDITS = (_add, _add, _change, _change, _change, _change, _remove, _scale, _rename_without_move)


def edited(design, dice, edits=()):
    """A copy with one edit."""
    edits = edits or (*_EDITS, *[_add_from_service] * 2 * bool(design.service))
    for _ in range(50):
        dice.choice(edits)(Editor(copy := design.copy(), dice))
        is_news = copy.things != design.things or any(thing.home == "group" for thing in copy.things.values())
        if is_news and copy.is_valid() and 0 < len(list(copy.instances())) <= MOST_OBJECTS:
            return copy
    return design


def random_design(dice, service):
    """With a service, the design starts with things of its sorts, and seldom with a server."""
    sorts = BY_SERVICE.get(service, {}).values()
    language = dice.choice(
        [name for name in ("heat", "terraform") if not sorts or any(getattr(each, name) for each in sorts)]
    )
    design = Design(language, is_served=language == "heat" and dice.random() < 0.25, has_keys=dice.random() < 0.6)
    design.service = service
    for _ in range(3 if service else 0):
        design = edited(design, dice, [_add_from_service])
    if not service or dice.random() < 0.25:
        design = edited(design, dice, [lambda e: e.add("server")])
    for _ in range(dice.randint(0, 2)):
        design = edited(design, dice, [_add, _change])
    return design
