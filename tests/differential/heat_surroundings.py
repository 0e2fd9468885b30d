"""The objects that the cases refer to, which belong to neither tool's stack."""

import json
import re
from contextlib import contextmanager

from support.stack import Stack, resource, server, volume

KEYS = (
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAII5qr4wqzVLJuv1liUyL6RaXgx7Q2bcS+ynzLAjPSvtG",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFvKSVXG4KixK6+7kh561M28l07uVoNuSghTszrzyWbP",
)
LABEL = re.compile(r"<(\w+)(?:#(\d+))?>")


def _subnet(network, start):
    """The cases state addresses outside the pool, so that none is one that Neutron has chosen."""
    pools = [{"start": f"{start}.100", "end": f"{start}.250"}]
    return resource("Neutron::Subnet", network=network, cidr=f"{start}.0/24", allocation_pools=pools)


# `<name#2>` is a second object of that name, in whose properties `@` stands for 2.
OBJECTS = {
    "net": resource("Neutron::Net"),
    "lan": resource("Neutron::Net"),
    "subnet": _subnet("<lan>", "10.0.0"),
    "edge": resource("Neutron::Router", external_gateway_info={"network": "public"}),
    "edge_link": resource("Neutron::RouterInterface", router="<edge>", subnet="<subnet>"),
    "other_lan": resource("Neutron::Net"),
    "other_subnet": _subnet("<other_lan>", "10.1.0"),
    "inner": resource("Neutron::Router"),
    "inner_link": resource("Neutron::RouterInterface", router="<inner>", subnet="<other_subnet>"),
    "spare_net": resource("Neutron::Net"),
    "spare": _subnet("<spare_net>", "10.2.@"),
    "router": resource("Neutron::Router"),
    "port": resource("Neutron::Port", network="<lan>", fixed_ips=[{"subnet": "<subnet>", "ip_address": "10.0.0.5@"}]),
    "address": resource("Neutron::FloatingIP", floating_network="public"),
    "group": resource("Neutron::SecurityGroup"),
    "qos": resource("Neutron::QoSPolicy"),
    "scope": resource("Neutron::AddressScope"),
    "pool": resource("Neutron::SubnetPool", prefixes=["10.20@.0.0/16"], default_prefixlen=24),
    "key": resource("Nova::KeyPair", name="<stack>-key@", public_key=KEYS[0]),
    "placement": resource("Nova::ServerGroup", policies=["soft-affinity"]),
    "volume": volume(),
    "server": server(networks=[{"subnet": "<subnet>"}]),
}
BRINGS = {
    "lan": "<edge_link>",
    "edge": "<edge_link>",
    "other_lan": "<inner_link>",
    "inner": "<inner_link>",
    "snapshot": "<volume#0>",
}
"""What an object is of no use without, though it does not refer to it."""


def filled_in(value, words):
    return json.loads(LABEL.sub(lambda label: words.get(label[0], label[0]), json.dumps(value)))


def _key(label):
    return label[1] + (label[2] or "")


def _needed(text, found):
    """Add each object that the text refers to, at any remove, to `found`."""
    for label in LABEL.finditer(text):
        if label[0] not in found:
            made = json.dumps(OBJECTS.get(label[1])).replace("@", label[2] or "")
            found[label[0]] = _key(label), made
            _needed(made + BRINGS.get(label[1], ""), found)
    return found


@contextmanager
def surroundings(cases, folder, api, image_url):
    """Make the objects that the cases refer to, and yield what each label stands for."""
    folder.mkdir()
    stack, needed = Stack(folder, api, []), _needed(repr(cases), {})
    (public,) = stack.call("GET", "/networks?name=public")
    words = {"<stack>": stack.name, "<url>": image_url, "<public>": public["id"]}
    words["<public_subnet>"] = public["subnets"][0]
    template = {
        key: filled_in(
            json.loads(re.sub(f'"{LABEL.pattern}"', lambda at: f'{{"get_resource": "{_key(at)}"}}', made)), words
        )
        for key, made in needed.values()
        if made != "null"
    }
    try:
        outcome = stack.attempt(template)
        assert outcome.succeeded, outcome.errors
        ids = stack.ids
        words |= {label: ids[key] for label, (key, _) in needed.items() if key in template}
        if "<snapshot>" in needed:
            words["<snapshot>"] = stack.call("POST", "/snapshots", {"snapshot": {"volume_id": ids["volume0"]}})["id"]
            stack.wait("snapshots", words["<snapshot>"], "available")
        yield words
    finally:
        if "<snapshot>" in words:
            for each in stack.call("GET", "/volumes/detail"):
                if each["snapshot_id"] == words["<snapshot>"]:  # A disk that outlived its server.
                    stack.remove("volumes", each["id"])
            stack.remove("snapshots", words["<snapshot>"])
        if stack.exists:
            stack.destroy()
