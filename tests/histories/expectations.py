"""What a design says that the cloud must hold, and which objects an edit gives no reason to replace."""

from histories.blocks import PROJECTS, cidr, plain_name, prefixes, route
from histories.edits import FLAVORS
from histories.services import SORTS


def _server(it, title, design):
    me, image = title(it.uid), it["own_image"] or it["image"]
    disks = {title(uid): style == "flagged" for uid, style in it["volumes"].items()}
    root = next((title(uid) for uid, style in it["volumes"].items() if style == "root"), None)
    parts = {f"{me}/disk{size // 100}": (size, is_flagged) for size, is_flagged in it["disks"].values()}
    if it["boot"] == "inline":
        parts[root := f"{me}/root"] = (it["root_size"], True)
    for part, (size, is_flagged) in parts.items():
        disks[part] = is_flagged
        yield part, {"size": size, "status": "in-use", "is_marked": True}
    groups = it["secgroups"] if it["secgroups"] and not it["ports"] else ["default"]
    for net in it["nets"] + ["shared"] * it["on_shared"]:
        yield f"{me}/{net}", {"fixed_ips": [f"{net}/subnet"], "security_groups": sorted(groups), "is_marked": True}
    facts = {"flavor": FLAVORS[it["flavor"]], "image": image if it["boot"] == "image" else "", "state": "active"}
    facts |= {"metadata": it["metadata"], "tags": it["tags"], "user_data": [f"version {it['user_data']}"]}
    key = it["key"] and plain_name(design.things[it["key"]])
    yield me, facts | {"disks": disks, "root": root, "key_name": key, "group": it["affinity"], "task": None}


def _volume(it, title, design):
    facts = {"size": it["size"], "volume_type": it["type"] or "__DEFAULT__", "metadata": it["metadata"]}
    yield (
        title(it.uid),
        facts | {"status": "in-use" if any(user.kind == "server" for user in design.users_of(it.uid)) else "available"},
    )


def _shareable(it, facts):
    yield it.uid, facts | {"shared": False}
    if it["shared_with"]:
        yield f"{it.uid}/grant", {"action": "access_as_shared", "target_tenant": PROJECTS[it["shared_with"]]}


def _qos(it, title, design):
    yield from _shareable(it, {})
    yield from ((f"{it.uid}/{direction}", {"max_kbps": kbps}) for direction, kbps in it["limits"].items())


def _net(it, title, design):
    yield from _shareable(it, {"qos_policy_id": it["qos"]})
    facts = {"dns_nameservers": it["dns"], "subnetpool_id": it["subnetpool"]}
    yield f"{it.uid}/subnet", facts | {"cidr": None if it["subnetpool"] else cidr(it)}
    if it["router"]:
        yield f"{it['router']}/{it.uid}", {"fixed_ips": [f"{it.uid}/subnet"]}


def _router(it, title, design):
    nets = (net for net in design.of("net") if net["router"] == it.uid and net["has_route"] and not net["subnetpool"])
    routes = [dict(zip(("destination", "nexthop"), route(net), strict=True)) for net in nets]
    yield it.uid, {"routes": sorted(routes, key=str)}
    yield f"{it.uid}/public", {}


def _port(it, title, design):
    server = next((title(user.uid) for user in design.users_of(it.uid) if user.kind == "server"), "")
    facts = {"fixed_ips": [f"{it['net']}/subnet"], "security_groups": sorted(it["secgroups"]), "device_id": server}
    yield title(it.uid), facts | {"qos_policy_id": it["qos"]}


def _ip(it, title, design):
    yield title(it.uid), {"port_id": title(it["port"])}
    yield f"{title(it.uid)}/public", {}


def _secgroup(it, title, design):
    yield it.uid, {}
    yield from ((f"{it.uid}/{rule}", {}) for rule in ("IPv4", "IPv6", *it["rules"]))


def _subnetpool(it, title, design):
    yield it.uid, {"prefixes": prefixes(it), "address_scope_id": f"{it.uid}/scope"}
    yield f"{it.uid}/scope", {}


_OBJECTS = {
    "server": _server,
    "volume": _volume,
    "net": _net,
    "qos": _qos,
    "router": _router,
    "port": _port,
    "ip": _ip,
    "secgroup": _secgroup,
    "subnetpool": _subnetpool,
    "image": lambda it, *_: [(it.uid, {"status": "active", "tags": it["tags"]})],
    "key": lambda it, *_: [(it.uid, {})],
    "affinity": lambda it, *_: [(it.uid, {"policy": it["policy"]})],
    "file": lambda it, *_: [(plain_name(it), {"text": f"text {it['text']}"})],
    **dict.fromkeys(("secret", "wait"), lambda *_: []),
    **dict.fromkeys(
        SORTS, lambda it, title, _: [(title(it.uid), it.sort.facts(it) | {"is_marked": it.sort.is_marked})]
    ),
}


def expected(design):
    """By title, some facts of each object that the cloud must hold."""
    objects = {}
    for thing, member in design.instances():
        objects.update(_OBJECTS[thing.kind](thing, lambda uid, member=member: design.title(uid, member), design))
        if not thing.sort and (facts := objects.get(title := design.title(thing.uid, member))) is not None:
            facts["description" if thing.kind == "ip" else "name"] = f"{title}-{thing.suffix}"
            facts["is_marked"] = thing.kind not in ("key", "affinity")
    return objects


_REPLACING = {
    "server": ("boot", "image", "own_image", "user_data", "key", "affinity", "secret", "trigger"),
    "port": ("net",),
    "net": ("block", "bits", "subnetpool"),
    "key": ("is_generated",),
    "affinity": ("policy",),
    "secret": ("length",),
}


def _identity(design, thing):
    if sort := thing.sort:
        values = [thing.suffix if name == "name" else thing[name] for name in (*sort.parents, *sort.replacing)]
        inner = [_identity(design, design.things[uid]) for uid in thing.references() if repr(uid) in repr(values)]
        return thing.uid, thing.generation, values, inner
    values = [thing[name] for name in _REPLACING.get(thing.kind, ())]
    if thing.kind == "server":
        values += [uid for uid, style in thing["volumes"].items() if style == "root"]
    others = (design.things[each] for each in values if each in design.things)
    # A port stays while its subnet is replaced.
    inner = [other.generation if other.kind == "net" else _identity(design, other) for other in others]
    return thing.generation, thing.kind == "key" and thing.suffix, values, inner


def identities(design):
    """By title, all that could call for a new object. While that stays the same, so must the object's id."""
    found = {}
    for thing, member in design.instances():
        if thing.sort and thing.sort.may_be_remade:
            continue
        title = design.title(thing.uid, member)
        found[f"{title}/subnet" if thing.kind == "net" else title] = _identity(design, thing)
        if thing.sort:
            continue
        parts = [*thing.settings.get("limits", ()), *["grant"] * bool(thing.settings.get("shared_with"))]
        found |= {f"{title}/{part}": thing.generation for part in parts}
        if thing.kind == "server" and not thing["create_first"]:
            found |= {f"{title}/disk{size // 100}": thing.generation for size, _ in thing["disks"].values()}
            if thing["boot"] == "inline":
                found[f"{title}/root"] = thing.generation, thing["own_image"] or thing["image"]
    return found


def releasable(design):
    """The titles of the volumes that stay in the cloud when they leave the stack."""
    for thing, member in design.instances():
        title = design.title(thing.uid, member)
        if thing.kind == "server":
            yield from (f"{title}/disk{size // 100}" for size, is_flagged in thing["disks"].values() if not is_flagged)
        if thing.kind == "volume" and thing.home == "group" and design.is_served:
            yield title


def triggered(old, new):
    """The titles of the servers whose `replace_triggered_by` has fired."""
    for thing, member in new.instances() if new.language == "terraform" else ():
        if thing.kind == "server" and thing.uid in old.things and thing["trigger"] != old.things[thing.uid]["trigger"]:
            yield new.title(thing.uid, member)
