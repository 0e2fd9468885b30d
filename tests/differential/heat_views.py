"""What the cloud holds for a case, in words that are the same whichever tool made it, and on whichever cloud."""

import json
import re
from functools import cache

from support import holdings

ADDRESSES = ("ip_address", "mac_address", "floating_ip_address", "fixed_ip_address")


class Cloud:
    """The cloud at one moment. Each collection is listed at most once."""

    def __init__(self, api):
        self.api = api
        self.listed = cache(self._listed)

    def _listed(self, collection):
        service, path, key, _ = holdings.KINDS[collection]
        if service == "network" and collection != "rbac_policy":
            path += f"?project_id={self.api.project_id}"
        bodies = [body.get("keypair", body) for body in self.api(service, "GET", path)[key]]
        return {body.get("id") or body["name"]: holdings.unmarked(body) for body in bodies}

    def body(self, collection, id):
        """Return None for an object that is gone. Heat knows an elastic IP by its address."""
        listed = self.listed(collection)
        return listed.get(id) or {each.get("floating_ip_address", ""): each for each in listed.values()}.get(id)

    def ports(self, device):
        return [port for port in self.listed("port").values() if port["device_id"] == device["id"]]

    def default_group(self):
        return next(id for id, group in self.listed("security_group").items() if group["name"] == "default")


def _rule(rule):
    return " ".join(f"{name}={rule[name]}" for name in holdings.RULE.split() if rule[name] not in (None, ""))


def _disks(cloud, server):
    disks = [(each, cloud.body("volume", each["id"])) for each in server["os-extended-volumes:volumes_attached"]]
    return [[body["size"], body["volume_type"], each["delete_on_termination"]] for each, body in disks]


def _floating_ips(cloud, server):
    ports = {port["id"] for port in cloud.ports(server)}
    return [id for id, address in cloud.listed("floating_ip").items() if address["port_id"] in ports]


def _nic_tags(cloud, server):
    nics = cloud.api("compute", "GET", f"/servers/{server['id']}/os-interface")["interfaceAttachments"]
    return [each["tag"] for each in nics if each.get("tag")]


DERIVED = {
    "subnet prefixlen": lambda cloud, body: int(body["cidr"].partition("/")[2]),
    "router distributed": lambda cloud, body: bool(body.get("distributed")),
    "router subnets": lambda cloud, body: [at["subnet_id"] for port in cloud.ports(body) for at in port["fixed_ips"]],
    "security_group rules": lambda cloud, body: [
        _rule(holdings.unmarked(each)) for each in body["security_group_rules"]
    ],
    "qos_policy rules": lambda cloud, body: [
        [each["max_kbps"], each["max_burst_kbps"], each["direction"]] for each in body["rules"]
    ],
    "keypair public_key": lambda cloud, body: re.sub("^ssh-rsa .*", "<generated>", body["public_key"], flags=re.S),
    "volume image": lambda cloud, body: body.get("volume_image_metadata", {}).get("image_name"),
    "volume read_only": lambda cloud, body: body["metadata"].get("readonly") == "True",
    "volume description": lambda cloud, body: body["description"] or "",
    "volume servers": lambda cloud, body: [each["server_id"] for each in body["attachments"]],
    "server flavor": lambda cloud, body: body["flavor"]["original_name"],
    "server image": lambda cloud, body: body["image"] and cloud.body("image", body["image"]["id"])["name"],
    "server config_drive": lambda cloud, body: bool(body["config_drive"]),
    "server server_groups": lambda cloud, body: [
        id for id, group in cloud.listed("server_group").items() if body["id"] in group["members"]
    ],
    "server disks": _disks,
    "server ports": lambda cloud, body: [port["id"] for port in cloud.ports(body)],
    "server nics": lambda cloud, body: [port["fixed_ips"] for port in cloud.ports(body)],
    "server security_groups": lambda cloud, body: [port["security_groups"] for port in cloud.ports(body)],
    "server floating_ips": _floating_ips,
    "server nic_tags": _nic_tags,
}
"""By collection and field, how to read what the object's body does not show as it is."""


def _plain(value, stated, labels, name=""):
    """Put a label in the place of each id, generated name and address that the cloud chose, and sort the lists."""
    if isinstance(value, dict):
        return {key: _plain(each, stated, labels, key) for key, each in sorted(value.items())}
    if isinstance(value, list):
        items = [_plain(each, stated, labels) for each in value]
        return items if name in holdings.ORDERED else sorted(items, key=json.dumps)
    if not isinstance(value, str):
        return value
    if name in ADDRESSES and f"'{value}'" not in stated:
        return "<chosen>"
    value = re.sub("|".join(map(re.escape, sorted(labels, reverse=True))), lambda id: labels[id[0]], value)
    return re.sub(r"^\S+-[a-z2-7]{12}$", "<generated>", re.sub(r"\w{8}(-\w{4}){3}-\w{12}", "<other>", value))


def look(api, cases, ids, words):
    """Return what `Tool.look` does, given the id of each case's resource."""
    cloud, seen = Cloud(api), {}
    for name, id in ids.items():
        source, *fields = cases[name].shows.split()
        collection, _, other = source.partition(":")
        if not (body := cloud.body(collection, words.get(other, id))):
            seen[name] = None, {"is_gone": True}
            continue
        own = body.get("id") or body["name"] + body["fingerprint"]
        labels = {word: label for label, word in words.items()} | {own: "<itself>"}
        held = {
            field: read(cloud, body) if (read := DERIVED.get(f"{collection} {field}")) else body.get(field)
            for field in fields
        }
        if "security_groups" in repr(held):
            labels[cloud.default_group()] = "<default>"
        seen[name] = own, _plain(held, repr(cases[name]), labels)
    return seen
