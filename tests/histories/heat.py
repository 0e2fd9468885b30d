"""A design as Heat templates."""

import json

from histories.blocks import (
    IMAGE_URL,
    MEMBER,
    PUBLIC_KEY,
    Joined,
    Ref,
    Writer,
    block,
    cidr,
    grant,
    name_of,
    prefixes,
    ref,
    route,
    user_data,
)
from histories.edits import FLAVORS
from histories.services import SORTS


def _block(type, part="", /, **properties):
    return block(f"OS::{type}", part, **properties)


def _server(it):
    me, image = Ref(it.uid), ref(it["own_image"]) or it["image"]
    root = {"boot_index": 0, "image": image, "volume_size": it["root_size"], "delete_on_termination": True}
    disks = [root] * (it["boot"] == "inline")
    for device, (size, is_flagged) in it["disks"].items():
        source = {"image": "cirros", "volume_size": size, "delete_on_termination": is_flagged}
        disks.append({"boot_index": -1, "device_name": device, **source})
    for uid, style in it["volumes"].items():
        if style == "apart":
            yield _block("Cinder::VolumeAttachment", f"_{uid}", instance_uuid=me, volume_id=Ref(uid))
        else:
            flag = {"delete_on_termination": True} if style == "flagged" else {}
            disks.append({"boot_index": 0 if style == "root" else -1, "volume_id": Ref(uid), **flag})
    nics = [{"port": Ref(uid)} for uid in it["ports"]] + [{"subnet": Ref(uid, "_subnet")} for uid in it["nets"]]
    nics += [{"network": "shared"}] * it["on_shared"]
    yield _block(
        "Nova::Server",
        name=name_of(it),
        flavor=FLAVORS[it["flavor"]],
        image=image if it["boot"] == "image" else None,
        metadata=it["metadata"],
        tags=it["tags"],
        user_data=user_data(it, "value"),
        user_data_format="SOFTWARE_CONFIG" if it["deploys"] else "RAW",
        key_name=ref(it["key"]),
        scheduler_hints=it["affinity"] and {"group": Ref(it["affinity"])},
        security_groups=[Ref(uid) for uid in it["secgroups"]] if nics and not it["ports"] else None,
        block_device_mapping_v2=disks,
        networks=nics or [{"allocate_network": "none"}],
    )
    if it["deploys"]:
        yield _block("Heat::SoftwareConfig", "_config", config=f"echo {it['deploys']}")
        config = Ref(it.uid, "_config")
        yield _block("Heat::SoftwareDeployment", "_deployment", server=me, config=config, signal_transport="NO_SIGNAL")


def _grant(it):
    return [_block("Neutron::RBACPolicy", "_grant", **grant(it))] if it["shared_with"] else []


def _qos(it):
    yield _block("Neutron::QoSPolicy", name=name_of(it))
    yield from _grant(it)
    for direction, kbps in it["limits"].items():
        rule = {"policy": Ref(it.uid), "direction": direction, "max_kbps": kbps}
        yield _block("Neutron::QoSBandwidthLimitRule", f"_{direction}", **rule)


def _net(it):
    yield _block("Neutron::Net", name=name_of(it), qos_policy=ref(it["qos"]))
    yield from _grant(it)
    where = {"network": Ref(it.uid), "cidr": cidr(it), "subnetpool": ref(it["subnetpool"])}
    if it["subnetpool"]:
        where |= {"cidr": None, "prefixlen": 24}
    yield _block("Neutron::Subnet", "_subnet", name=name_of(it), dns_nameservers=it["dns"], **where)
    if router := ref(it["router"]):
        yield _block("Neutron::RouterInterface", "_interface", router=router, subnet=Ref(it.uid, "_subnet"))
        if it["has_route"] and not it["subnetpool"]:
            destination, nexthop = route(it)
            yield _block("Neutron::ExtraRoute", "_route", router_id=router, destination=destination, nexthop=nexthop)


def _port(it):
    where = {"network": Ref(it["net"]), "fixed_ips": [{"subnet": Ref(it["net"], "_subnet")}]}
    groups = [Ref(uid) for uid in it["secgroups"]]
    yield _block("Neutron::Port", name=name_of(it), security_groups=groups, qos_policy=ref(it["qos"]), **where)


def _ip(it):
    port, name = ref(it["port"]), {"description": name_of(it)}
    yield _block(
        "Neutron::FloatingIP", floating_network="public", value_specs=name, port_id=None if it["apart"] else port
    )
    if port and it["apart"]:
        yield _block("Neutron::FloatingIPAssociation", "_binding", floatingip_id=Ref(it.uid), port_id=port)


def _secgroup(it):
    rules = {port: {"protocol": "tcp", "port_range_min": port, "port_range_max": port} for port in it["rules"]}
    yield _block("Neutron::SecurityGroup", name=name_of(it), rules=[] if it["apart"] else list(rules.values()))
    for port, rule in rules.items() if it["apart"] else ():
        yield _block("Neutron::SecurityGroupRule", f"_{port}", security_group=Ref(it.uid), **rule)


def _subnetpool(it):
    yield _block("Neutron::AddressScope", "_scope", name=name_of(it))
    yield _block("Neutron::SubnetPool", name=name_of(it), prefixes=prefixes(it), address_scope=Ref(it.uid, "_scope"))


def _wait(it):
    yield _block("Heat::WaitConditionHandle", "_handle")
    yield _block("Heat::WaitCondition", handle=Ref(it.uid, "_handle"), timeout=it["timeout"])


def _single(type, properties):
    return lambda it: [_block(type, name=name_of(it), **properties(it))]


_IMAGE = {"location": IMAGE_URL, "disk_format": "qcow2", "container_format": "bare"}
_BLOCKS = {
    "server": _server,
    "net": _net,
    "qos": _qos,
    "port": _port,
    "ip": _ip,
    "secgroup": _secgroup,
    "subnetpool": _subnetpool,
    "wait": _wait,
    "volume": _single(
        "Cinder::Volume",
        lambda it: {"size": it["size"], "image": "cirros", "volume_type": it["type"], "metadata": it["metadata"]},
    ),
    "router": _single("Neutron::Router", lambda it: {"external_gateway_info": {"network": "public"}}),
    "image": _single("Glance::WebImage", lambda it: _IMAGE | {"tags": it["tags"]}),
    "key": _single(
        "Nova::KeyPair", lambda it: {"save_private_key": True} if it["is_generated"] else {"public_key": PUBLIC_KEY}
    ),
    "affinity": _single("Nova::ServerGroup", lambda it: {"policies": [it["policy"]]}),
    "secret": lambda it: [_block("Heat::RandomString", length=it["length"])],
    **{name: sort.heat for name, sort in SORTS.items()},
}


class HeatWriter(Writer):
    path = "heat/main.yaml"

    def blocks_of(self, thing):
        return _BLOCKS[thing.kind](thing)

    def address(self, thing, block):
        return f"{thing.home}.{thing.label}{block.part}".lstrip(".")

    def local(self, thing, target):
        name = thing.label + target.part
        path = [int(each) if each.isdecimal() else each for each in target.attribute.split(".")]
        return {"get_resource": name} if target.attribute == "id" else {"get_attr": [name, *path]}

    def parameter(self, name):
        return {"get_param": name}

    def output(self, name):
        return {"get_attr": ["base", name]}

    def _value(self, value, home):
        if isinstance(value, Ref):
            return self.reference(value, home)
        if isinstance(value, Joined):
            return {"list_join": ["", self._value(value.pieces, home)]}
        if isinstance(value, dict):
            return {name: self._value(each, home) for name, each in value.items()}
        if isinstance(value, list):
            return [self._value(each, home) for each in value]
        return self.parameter("member") if value is MEMBER else value

    def _nested(self, home):
        nested = {"type": f"{home}.yaml", "properties": self.inputs[home]}
        if home != "group":
            return nested
        members = self.design.members
        self.inputs[home]["member"] = "%index%"
        removed = [{"resource_list": [str(each) for each in range(max(members)) if each not in members]}]
        policy = {"removal_policies": removed, "removal_policies_mode": "update"}
        return {
            "type": "OS::Heat::ResourceGroup",
            "properties": {"count": len(members), "resource_def": nested} | policy,
        }

    def files(self):
        templates = {}
        for home in ("", *self.homes):
            resources = {
                name: {"type": block.type, "properties": self._value(block.properties, home)}
                for name, block in self.declared_in(home)
            }
            templates[home] = {"heat_template_version": "2021-04-16", "resources": resources}
        for home in self.homes:
            templates[""]["resources"][home] = self._nested(home)
            templates[home]["parameters"] = {name: {"type": "string"} for name in self.inputs[home]}
        if self.outputs:
            templates["base"]["outputs"] = {name: {"value": value} for name, value in self.outputs.items()}
        return {f"heat/{home or 'main'}.yaml": _text(template) for home, template in templates.items()}


def _text(template):
    """YAML, with a line for each resource."""
    resources = "".join(f"\n  {name}: {json.dumps(each)}" for name, each in template.pop("resources").items())
    return "".join(f"{name}: {json.dumps(each)}\n" for name, each in template.items()) + f"resources:{resources}\n"
