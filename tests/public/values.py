"""Good and careless values for a parameter, by the meaning that its name suggests."""

import re
from typing import NamedTuple

from public.tenant import PUBLIC_KEY

KEY_FILE = "~/.ssh/id.pub"
_NET = r"(net|network)s?(_?(name|id|uuid))?s?$"


class Meaning(NamedTuple):
    pattern: str
    good: str
    """`KIND:NAME` stands for an object's id if the parameter wants an id, and for its name otherwise."""
    careless: tuple = ()
    is_local: bool = False
    """Whether a default suits only the author's cloud, and so is replaced."""


MEANINGS = (
    Meaning(r"region", "RegionOne", is_local=True),
    Meaning(r"availability|^az\b|_az$|^zone$", "nova", ("az2",), is_local=True),
    Meaning(r"(project|tenant)_?id$", "projects:demo", ("projects:service",), is_local=True),
    Meaning(r"pass|secret|token", "Pa55word"),
    Meaning(r"(key|pub).*(path|file)|pubkey_?loc", KEY_FILE),
    Meaning(
        r"(pub|authorized).*keys?$|ssh_keys|key_(value|pub)",
        PUBLIC_KEY,
        (PUBLIC_KEY[:60], "ssh-rsa AAAA", "mykey"),
        is_local=True,
    ),
    Meaning(r"^key|key_?pair|key_?name|(?<!private_)key$", "keypair", ("key", "me@example.org", "my/key")),
    Meaning(r"flavou?r|instance_?type", "flavors:m1.large", ("flavors:m1.tiny", "flavors:diskless")),
    Meaning(r"image(_?(name|id|uuid))?s?$|^image_", "images:ubuntu", ("images:large", "images:queued")),
    Meaning(r"disk_format", "qcow2", ("QCOW2", "img")),
    Meaning(r"vol.*type", "ssd", ("multiattach", "__DEFAULT__")),
    Meaning(r"size|disk", "20", ("0", "1")),
    Meaning(r"dns_?(name)?_?servers?|nameserver|^dns\d?$", "192.0.2.53", ("dns.example.org", "10.0.0.0/24")),
    Meaning(r"pool_start|start_?ip", "10.0.0.10", ("10.0.0.1", "10.0.0.250", "172.31.0.10")),
    Meaning(r"pool_end|end_?ip", "10.0.0.200", ("10.0.0.255", "10.0.0.5", "172.31.0.200")),
    Meaning(
        r"(?<!external_)gateway(_ip)?$|gw$|next_?hop", "10.0.0.1", ("10.0.0.0", "10.0.0.20", "10.0.0.255", "172.31.0.1")
    ),
    Meaning(r"v6.*(cidr|networks)|cidr.*6", "2001:db8::/64", ("10.0.0.0/24", "2001:db8::/80")),
    Meaning(
        r"cidr|ip_subnet|range|whitelist|networks_v4|ipv4_networks|remote",
        "10.0.{number}.0/24",
        ("10.0.0.0/24", "10.0.0.0/16", "10.0.0.5/24", "10.0.0.0/30", "10.0.0.1", "0.0.0.0/0", "fd00::/64"),
    ),
    Meaning(r"ip_version", "4", ("6",)),
    Meaning(r"floating_?ip(_id)?$|reserved.*ip", "floatingips:", ("10.0.0.20", "networks:public")),
    Meaning(
        rf"(public|ext|float|fip|provider).*((?<!sub){_NET}|pool(_name)?$)|net_ext|^pool$|external_gateway",
        "networks:public",
        ("networks:private", "networks:shared"),
        is_local=True,
    ),
    Meaning(r"subnet", "subnets:private", ("subnets:isolated", "subnets:public-v4", "subnets:shared-v4")),
    Meaning(
        rf"{_NET}|^net_?work|^net_",
        "networks:private",
        ("networks:public", "networks:isolated", "networks:bare", "networks:shared", "networks:unfiltered"),
    ),
    Meaning(r"router", "routers:router", ("routers:inner",)),
    Meaning(r"sec.*gr|^sg|_sg(_id)?$", "security_groups:web", ("security_groups:default",)),
    Meaning(r"volume_id|volid", "volumes:data", ("volumes:attached",)),
    Meaning(r"port_id|^port$", "ports:spare", ("ports:taken",)),
    Meaning(r"(server|instance)_(uu)?id|^server$", "servers:existing"),
    Meaning(
        r"(^|_)v?ips?($|_|\d)|ip$|address",
        "10.0.0.2{number}",
        ("10.0.0.1", "10.0.0.20", "10.0.0.255", "10.0.0.50", "172.31.0.9", "10.0.0.0/24"),
    ),
    Meaning(r"(^|_)mac($|_)", "fa:16:3e:00:00:1{number}", ("fa:16:3e:00:00:10", "00:00:00:00:00:00", "fa-16-3e")),
    Meaning(r"ports?($|_|\d)", "808{number}", ("0", "22", "80", "70000")),
    Meaning(r"count|num|replica|index|timeout", "2", ("0", "3")),
    Meaning(r"protocol", "tcp", ("icmp", "HTTP", "any")),
    Meaning(r"mail", "me@example.org"),
    Meaning(r"direction", "ingress", ("egress", "in")),
    Meaning(r"ethertype", "IPv4", ("IPv6", "ipv4")),
    Meaning(r"path|file", "out.txt", (".", "out/")),
    Meaning(r"url", "https://example.org/file"),
    Meaning(r"device|mount", "/dev/vdb", ("vdb", "/dev/vda", "/mnt/data")),
    Meaning(r"name|prefix", "name{number}", ("test", "test", "default", "private", " web ", "web/1", "x" * 250)),
    Meaning(r"", "text{number}"),
)


def meaning_of(parameter):
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", parameter.name).lower()
    if (custom := parameter.constraint.rpartition(".")[2]) not in name:
        name += f"_{custom}"
    return next(each for each in MEANINGS if re.search(each.pattern, name))


class Values:
    """Makes the values for one template. `tenant` has the objects that they name."""

    def __init__(self, tenant, language):
        self._tenant, self._language, self._uses = tenant, language, {}

    def good(self, parameters):
        """Return values for the parameters that have none, or whose default cannot suit this cloud."""
        return {
            each.name: self._shaped(each, None)
            for each in parameters
            if each.value is None or (each.value and meaning_of(each).is_local)
        }

    def careless(self, parameter, dice):
        """Return a value that a hurried user might give."""
        if parameter.type.kind == "bool" or isinstance(parameter.value, bool):
            return not parameter.value
        return self._shaped(parameter, dice)

    def _shaped(self, parameter, dice):
        type = parameter.type
        if parameter.allowed and (not dice or dice.random() < 0.5):
            return dice.choice(parameter.allowed) if dice else parameter.allowed[0]
        if type.kind == "object":
            names = [name for name in type.attributes if name not in type.optional]
            return {
                name: self._shaped(parameter._replace(name=name, type=type.attributes[name]), dice) for name in names
            }
        if type.kind == "bool":
            return True
        if type.kind == "map" or isinstance(parameter.value, dict):
            is_plain = type.kind != "map" or not type.element.inner
            return {} if is_plain else {"a": self._shaped(parameter._replace(type=type.element, value=None), dice)}
        if type.kind in ("list", "set") or isinstance(parameter.value, list):
            element = parameter._replace(type=type.element if type.members else type, value=None)
            return [self._shaped(element, dice)] * (dice.choice((0, 1, 1, 2)) if dice else 1)
        text = self._text(parameter, dice)
        return (int(text) if text.isdecimal() else 0 if dice else 2) if type.kind == "number" else text

    def _text(self, parameter, dice):
        meaning = meaning_of(parameter)
        number = self._uses[meaning] = self._uses.get(meaning, -1) + 1
        text = dice.choice((*meaning.careless, *meaning.careless, "")) if dice else meaning.good
        table, is_object, name = text.partition(":")
        if is_object and self._tenant.has_table(table):
            wants_id = re.search(r"id$|ids$|gateway$", parameter.name, re.IGNORECASE)
            return self._tenant.reference(table, name, wants_id)
        return text.replace("{number}", str(number % 10))
