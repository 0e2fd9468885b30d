"""Random stacks: a plain description, valid edits to it, and the Heat template that says it."""

from itertools import count

from support.stack import ref, resource

FLAVORS = ["m1.small", "m1.medium", "m1.large"]
RULE_PORTS = [22, 80, 443, 5432]


class Spec:
    def __init__(self, dice):
        self.dice, self.numbers = dice, count(1)
        self.nets, self.groups, self.volumes, self.ports, self.ips, self.servers = {}, {}, {}, {}, {}, {}

    def name(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def pick(self, choices):
        return self.dice.choice(list(choices)) if choices else None

    def some(self, choices):
        return [each for each in choices if self.dice.random() < 0.5]

    def labels(self):
        return {key: self.pick("xy") for key in self.some("ab")}

    def edit(self):
        while self.pick(EDITS)(self) is False:
            pass

    def used(self, what):
        return {name for server in self.servers.values() for name in server[what]}

    def template(self):
        resources = {"nothing": resource("Heat::None")}
        for name, net in self.nets.items():
            resources[name] = resource("Neutron::Net", name=net["name"])
            resources[f"{name}_sub"] = resource(
                "Neutron::Subnet", network=ref(name), cidr=net["cidr"], dns_nameservers=net["dns"]
            )
            resources[f"{name}_leg"] = resource(
                "Neutron::RouterInterface", router=ref("router"), subnet=ref(f"{name}_sub")
            )
            resources["router"] = resource("Neutron::Router", external_gateway_info={"network": "public"})
        for name, ports in self.groups.items():
            rules = [{"protocol": "tcp", "port_range_min": port, "port_range_max": port} for port in ports]
            resources[name] = resource("Neutron::SecurityGroup", name=name, rules=rules)
        for name, volume in self.volumes.items():
            resources[name] = resource("Cinder::Volume", **volume)
        for name, port in self.ports.items():
            where = {"network": ref(port["net"]), "fixed_ips": [{"subnet": ref(f"{port['net']}_sub")}]}
            resources[name] = resource(
                "Neutron::Port", **where, security_groups=[self._group(each) for each in port["groups"]]
            )
        for name, port in self.ips.items():
            resources[name] = resource("Neutron::FloatingIP", floating_network="public", port_id=port and ref(port))
        for name, server in self.servers.items():
            resources |= self._server(name, server)
        return dict(self.dice.sample(sorted(resources.items()), len(resources)))

    def _group(self, name):
        return self.pick([name, ref(name)])

    def _server(self, name, server):
        resources, disks = {}, []
        if server["root_size"]:
            disks.append(
                {"boot_index": 0, "image": "cirros", "volume_size": server["root_size"], "delete_on_termination": True}
            )
        for device, disk in server["inline"].items():
            disks.append({"boot_index": -1, "image": "cirros", "device_name": device, **disk})
        for volume, style in server["volumes"].items():
            if style == "declared":
                resources[f"{name}_{volume}"] = resource(
                    "Cinder::VolumeAttachment", instance_uuid=ref(name), volume_id=ref(volume)
                )
            else:
                flag = {"delete_on_termination": True} if style == "flagged" else {}
                disks.append({"boot_index": 0 if style == "root" else -1, "volume_id": ref(volume), **flag})
        nics = [{"port": ref(port)} for port in server["ports"]]
        nics += [{"network": "shared"} if net == "shared" else {"subnet": ref(f"{net}_sub")} for net in server["nets"]]
        resources[name] = resource(
            "Nova::Server",
            **{key: server[key] for key in ("name", "flavor", "image", "metadata", "tags", "user_data")},
            user_data_format="RAW",
            block_device_mapping_v2=self.dice.sample(disks, len(disks)),
            networks=nics or [{"allocate_network": "none"}],
        )
        return resources


def add_net(spec):
    if len(spec.nets) >= 2:
        return False
    spec.nets[spec.name("net")] = {"name": spec.name("n"), "cidr": f"10.{next(spec.numbers)}.0.0/24", "dns": []}
    return True


def change_net(spec):
    if not (net := spec.nets.get(spec.pick(spec.nets))):
        return False
    wider = net["cidr"].replace("/24", "/23")
    choices = [("name", spec.name("n")), ("dns", spec.some(["192.0.2.1", "192.0.2.2"])), ("cidr", wider)]
    net.update([spec.pick([*choices, ("cidr", f"10.{next(spec.numbers)}.0.0/24")])])
    return True


def drop_net(spec):
    if not (name := spec.pick(spec.nets)):
        return False
    for port in [port for port, settings in spec.ports.items() if settings["net"] == name]:
        _drop_port(spec, port)
    for server in spec.servers.values():
        server["nets"] = [net for net in server["nets"] if net != name]
    del spec.nets[name]
    return True


def set_group(spec):
    spec.groups[spec.pick([*spec.groups, spec.name("group")][:2])] = spec.some(RULE_PORTS)


def drop_group(spec):
    if not (name := spec.pick(spec.groups)):
        return False
    del spec.groups[name]
    for port in spec.ports.values():
        port["groups"] = [each for each in port["groups"] if each != name]
    return True


def add_volume(spec):
    name = spec.name("vol")
    spec.volumes[name] = {"size": 1, "name": name, "image": "cirros", "metadata": spec.labels()}
    return name


def change_volume(spec):
    if not (volume := spec.volumes.get(spec.pick(spec.volumes))):
        return False
    choices = [("size", volume["size"] + 5), ("name", spec.name("v")), ("metadata", spec.labels())]
    volume.update(spec.some([*choices, ("volume_type", spec.pick(["ssd", "__DEFAULT__"]))]))
    return True


def _loose_volumes(spec):
    roots = {name for server in spec.servers.values() for name, style in server["volumes"].items() if style == "root"}
    return [name for name in spec.volumes if name not in roots]


def _unplug(spec, what, name):
    for server in spec.servers.values():
        server[what].pop(name, None)


def drop_volume(spec):
    if not (name := spec.pick(_loose_volumes(spec))):
        return False
    _unplug(spec, "volumes", name)
    del spec.volumes[name]
    return True


def place_volume(spec):
    """Attach, detach, respell, or move to another server."""
    if not spec.servers:
        return False
    name = spec.pick(_loose_volumes(spec)) or add_volume(spec)
    _unplug(spec, "volumes", name)
    if spec.dice.random() < 0.8:
        spec.servers[spec.pick(spec.servers)]["volumes"][name] = spec.pick(["declared", "inline", "flagged"])
    return True


def add_port(spec):
    if not spec.nets:
        add_net(spec)
    spec.ports[name := spec.name("port")] = {"net": spec.pick(spec.nets), "groups": spec.some(spec.groups)}
    return name


def change_port(spec):
    if not (port := spec.ports.get(spec.pick(spec.ports))):
        return False
    port.update([spec.pick([("groups", spec.some(spec.groups)), ("net", spec.pick(spec.nets))])])
    return True


def _drop_port(spec, name):
    _unplug(spec, "ports", name)
    spec.ips = {ip: None if port == name else port for ip, port in spec.ips.items()}
    del spec.ports[name]


def drop_port(spec):
    return bool(spec.ports) and _drop_port(spec, spec.pick(spec.ports))


def place_port(spec):
    if not spec.servers:
        return False
    name = spec.pick(spec.ports) or add_port(spec)
    _unplug(spec, "ports", name)
    if spec.dice.random() < 0.8:
        spec.servers[spec.pick(spec.servers)]["ports"][name] = None
    return True


def set_ip(spec):
    name = spec.pick([*spec.ips, spec.name("ip")][:2])
    spec.ips[name] = None
    spec.ips[name] = spec.pick([None, *[port for port in spec.ports if port not in spec.ips.values()] * 3])


def drop_ip(spec):
    return bool(spec.ips) and spec.ips.pop(spec.pick(spec.ips))


def _set_boot(spec, server):
    how = spec.pick(["image", "inline", "declared"])
    server["volumes"] = {name: style for name, style in server["volumes"].items() if style != "root"}
    server["image"] = spec.pick(["cirros", "ubuntu"]) if how == "image" else None
    server["root_size"] = (server["root_size"] or 1) * (how == "inline")
    if how == "declared":
        server["volumes"][
            spec.pick([name for name in spec.volumes if name not in spec.used("volumes")]) or add_volume(spec)
        ] = "root"


def add_server(spec):
    if len(spec.servers) >= 3:
        return False
    name = spec.name("srv")
    server = {"name": name, "flavor": FLAVORS[0], "metadata": spec.labels(), "tags": spec.some("pq"), "user_data": "0"}
    server |= {"volumes": {}, "inline": {}, "ports": {}, "nets": spec.some(["shared", *spec.nets]), "root_size": 0}
    _set_boot(spec, server)
    spec.servers[name] = server
    return True


def _change_inline_disk(spec, server):
    device = spec.pick(["vdb", "vdc"])
    size = server["inline"].get(device, {}).get("volume_size", next(spec.numbers) * 100)
    server["inline"][device] = {
        "volume_size": size + spec.pick([0, 5]),
        "delete_on_termination": spec.dice.random() < 0.7,
    }
    if spec.dice.random() < 0.3:
        del server["inline"][device]


def change_server(spec):
    if not (server := spec.servers.get(spec.pick(spec.servers))):
        return False
    flavors = FLAVORS[FLAVORS.index(server["flavor"]) :]
    changes = [
        lambda: server.update(name=spec.name("s"), metadata=spec.labels(), tags=spec.some("pq")),
        lambda: server.update(flavor=spec.pick(flavors[1:] or flavors)),
        lambda: server.update(user_data=spec.name("")),
        lambda: server.update(nets=spec.some(["shared", *spec.nets])),
        lambda: server.update(root_size=server["root_size"] and server["root_size"] + 5),
        lambda: _change_inline_disk(spec, server),
        lambda: spec.dice.random() < 0.5 and _set_boot(spec, server),
    ]
    for change in spec.dice.sample(changes, 2):
        change()
    return True


def drop_server(spec):
    return bool(spec.servers) and spec.servers.pop(spec.pick(spec.servers))


BUILDING = [add_net, set_group, add_volume, add_port, set_ip, add_server, place_volume, place_port, change_server]
EDITS = [*BUILDING, change_net, change_volume, change_port, *[change_server, place_volume] * 2]
EDITS += [drop_net, drop_group, drop_volume, drop_port, drop_ip, drop_server]


def random_spec(dice):
    spec = Spec(dice)
    for build in [add_server, *(dice.choice(BUILDING) for _ in range(dice.randint(1, 7)))]:
        build(spec)
    return spec
