"""A design as a Terraform configuration."""

import json

from histories.blocks import (
    IMAGE_URL,
    MEMBER,
    PUBLIC_KEY,
    PUBLISHED,
    Joined,
    Nested,
    Ref,
    Writer,
    block,
    cidr,
    grant,
    name_of,
    plain_name,
    prefixes,
    ref,
    route,
    user_data,
)
from histories.edits import FLAVORS
from histories.services import SORTS

KEYS = ["eu/db", "*.example.com", "eu"]
"""Those of the group's members. They look like the syntax of addresses and globs."""


def _neutron(type, part="", /, **arguments):
    return block(f"openstack_networking_{type}_v2", part, **arguments)


def _disk(source, uuid, boot_index, is_flagged, **more):
    where = {"source_type": source, "uuid": uuid, "destination_type": "volume", "boot_index": boot_index}
    return where | {"delete_on_termination": is_flagged} | more


def _server(it):
    image = ref(it["own_image"]) or PUBLISHED[it["image"]]
    disks = Nested([_disk("image", image, 0, True, volume_size=it["root_size"])] * (it["boot"] == "inline"))
    # With no device names, only its source tells one inline disk from the other.
    for device, (size, is_flagged) in it["disks"].items():
        source = ("image", PUBLISHED["cirros"]) if device == "vdb" else ("blank", None)
        disks.append(_disk(*source, -1, is_flagged, volume_size=size))
    for uid, style in it["volumes"].items():
        if style == "apart":
            yield block("openstack_compute_volume_attach_v2", f"_{uid}", instance_id=Ref(it.uid), volume_id=Ref(uid))
        else:
            disks.append(_disk("volume", Ref(uid), 0 if style == "root" else -1, style == "flagged"))
    nics = [{"port": Ref(uid)} for uid in it["ports"]]
    nics += [{"uuid": Ref(uid, "_subnet", "network_id")} for uid in it["nets"]] + [{"name": "shared"}] * it["on_shared"]
    lifecycle = {"create_before_destroy": True} if it["create_first"] else {}
    if it["trigger"]:
        yield block("terraform_data", "_trigger", input=it["trigger"])
        lifecycle["replace_triggered_by"] = [Ref(it.uid, "_trigger", "")]
    has_groups = nics and it["secgroups"] and not it["ports"]
    yield block(
        "openstack_compute_instance_v2",
        name=name_of(it),
        flavor_name=FLAVORS[it["flavor"]],
        image_id=image if it["boot"] == "image" else None,
        metadata=it["metadata"],
        tags=it["tags"],
        user_data=user_data(it, "result"),
        key_pair=ref(it["key"], "", "name"),
        scheduler_hints=it["affinity"] and Nested([{"group": Ref(it["affinity"])}]),
        security_groups=[Ref(uid, "", "name") for uid in it["secgroups"]] if has_groups else None,
        block_device=disks,
        network=Nested(nics),
        network_mode=None if nics else "none",
        lifecycle=Nested([lifecycle] if lifecycle else []),
    )


def _grant(it):
    return [_neutron("rbac_policy", "_grant", **grant(it))] if it["shared_with"] else []


def _qos(it):
    yield _neutron("qos_policy", name=name_of(it))
    yield from _grant(it)
    for direction, kbps in it["limits"].items():
        rule = {"qos_policy_id": Ref(it.uid), "direction": direction, "max_kbps": kbps}
        yield _neutron("qos_bandwidth_limit_rule", f"_{direction}", **rule)


def _net(it):
    yield _neutron("network", name=name_of(it), qos_policy_id=ref(it["qos"]))
    yield from _grant(it)
    where = {"subnetpool_id": Ref(it["subnetpool"]), "prefix_length": 24} if it["subnetpool"] else {"cidr": cidr(it)}
    yield _neutron("subnet", "_subnet", name=name_of(it), network_id=Ref(it.uid), dns_nameservers=it["dns"], **where)
    if router := ref(it["router"]):
        yield _neutron("router_interface", "_interface", router_id=router, subnet_id=Ref(it.uid, "_subnet"))
        if it["has_route"] and not it["subnetpool"]:
            destination, next_hop = route(it)
            yield _neutron("router_route", "_route", router_id=router, destination_cidr=destination, next_hop=next_hop)


def _port(it):
    groups = [Ref(uid) for uid in it["secgroups"]]
    own = {} if it["apart"] else {"security_group_ids": groups} if groups else {"no_security_groups": True}
    address = Nested([{"subnet_id": Ref(it["net"], "_subnet")}])
    yield _neutron(
        "port", name=name_of(it), network_id=Ref(it["net"]), fixed_ip=address, qos_policy_id=ref(it["qos"]), **own
    )
    if it["apart"]:
        yield _neutron(
            "port_secgroup_associate", "_groups", port_id=Ref(it.uid), security_group_ids=groups, enforce=True
        )


def _ip(it):
    port = ref(it["port"])
    yield _neutron("floatingip", pool="public", description=name_of(it), port_id=None if it["apart"] else port)
    if port and it["apart"]:
        yield _neutron("floatingip_associate", "_binding", floating_ip=Ref(it.uid, "", "address"), port_id=port)


def _secgroup(it):
    yield _neutron("secgroup", name=name_of(it))
    for port in it["rules"]:
        rule = {"direction": "ingress", "ethertype": "IPv4", "protocol": "tcp", "security_group_id": Ref(it.uid)}
        yield _neutron("secgroup_rule", f"_{port}", port_range_min=port, port_range_max=port, **rule)


def _subnetpool(it):
    yield _neutron("addressscope", "_scope", name=name_of(it))
    yield _neutron("subnetpool", name=name_of(it), prefixes=prefixes(it), address_scope_id=Ref(it.uid, "_scope"))


def _file(it):
    content = Joined([f"text {it['text']}:", *[ref(it["secret"], "", "result")] * bool(it["secret"])])
    yield block("local_file", filename=f"out/{plain_name(it)}", content=content)


def _single(type, arguments):
    return lambda it: [block(f"openstack_{type}", name=name_of(it), **arguments(it))]


_IMAGE = {"image_source_url": IMAGE_URL, "web_download": True, "disk_format": "qcow2", "container_format": "bare"}
_BLOCKS = {
    "server": _server,
    "net": _net,
    "qos": _qos,
    "port": _port,
    "ip": _ip,
    "secgroup": _secgroup,
    "subnetpool": _subnetpool,
    "file": _file,
    "volume": _single(
        "blockstorage_volume_v3",
        lambda it: {
            "size": it["size"],
            "image_id": PUBLISHED["cirros"],
            "metadata": it["metadata"],
            "volume_type": it["type"],
            "volume_retype_policy": "on-demand",
            "enable_online_resize": True,
        },
    ),
    "router": _single("networking_router_v2", lambda it: {"external_network_id": PUBLISHED["public"]}),
    "image": _single("images_image_v2", lambda it: _IMAGE | {"tags": it["tags"]}),
    "key": _single("compute_keypair_v2", lambda it: {"public_key": None if it["is_generated"] else PUBLIC_KEY}),
    "affinity": _single("compute_servergroup_v2", lambda it: {"policies": [it["policy"]]}),
    "secret": lambda it: [block("random_password", length=it["length"])],
    **{name: sort.terraform for name, sort in SORTS.items()},
}


class TerraformWriter(Writer):
    path = "."

    def blocks_of(self, thing):
        return _BLOCKS[thing.kind](thing)

    def address(self, thing, block):
        return f"module.{thing.home}." * bool(thing.home) + f"{block.type}.{thing.label}{block.part}"

    def local(self, thing, target):
        type = next(each.type for each in self.blocks[thing.uid] if each.part == target.part)
        return f"{type}.{thing.label}{target.part}.{target.attribute}".rstrip(".")

    def parameter(self, name):
        return f"var.{name}"

    def output(self, name):
        return f"module.base.{name}"

    def _value(self, value, home):
        if isinstance(value, Ref):
            return self.reference(value, home)
        if isinstance(value, Joined):
            pieces = (each if isinstance(each, str) else f"${{{self._value(each, home)}}}" for each in value.pieces)
            return f'"{"".join(pieces)}"'
        if isinstance(value, list):
            return f"[{', '.join(self._value(each, home) for each in value)}]"
        if isinstance(value, dict):
            return f"{{{', '.join(f'{json.dumps(key)}: {self._value(each, home)}' for key, each in value.items())}}}"
        return self.parameter("member") if value is MEMBER else json.dumps(value)

    def _body(self, arguments, home, indent="  "):
        lines = []
        for name, value in arguments.items():
            if isinstance(value, Nested):
                lines += [f"{indent}{name} {self._body(each, home, indent + '  ')}" for each in value]
            elif value is not None:
                lines.append(f"{indent}{name} = {self._value(value, home)}\n")
        return f"{{\n{''.join(lines)}{indent[2:]}}}\n"

    def _located(self, block):
        is_elsewhere = self.design.is_abroad and block.type.startswith("openstack_")
        return block.properties | {"region": "RegionOne"} if is_elsewhere else block.properties

    def _module(self, home):
        inputs, members, repeat = self.inputs[home], self.design.members, {}
        if home == "group" and self.design.has_keys:
            repeat, inputs["member"] = {"for_each": json.dumps({KEYS[each]: each for each in members})}, "each.value"
        elif home == "group":
            repeat, inputs["member"] = {"count": len(members)}, "count.index"
        lines = "".join(f"  {name} = {value}\n" for name, value in (repeat | inputs).items())
        return f'module "{home}" {{\n  source = "./{home}"\n{lines}}}\n'

    def files(self):
        texts = {
            home: "".join(
                f'resource "{each.type}" "{name}" {self._body(self._located(each), home)}'
                for name, each in self.declared_in(home)
            )
            for home in ("", *self.homes)
        }
        for home in self.homes:
            texts[""] += self._module(home)
            texts[home] += "".join(f'variable "{name}" {{}}\n' for name in self.inputs[home])
        for name, value in self.outputs.items():
            texts["base"] += (
                f'output "{name}" {{\n  value = {value}\n  sensitive = {json.dumps("result" in name)}\n}}\n'
            )
        texts[""] += "".join(f"moved {{\n  from = {old}\n  to = {new}\n}}\n" for old, new in self.design.moved)
        return {f"{home or '.'}/main.tf": text for home, text in texts.items()}
