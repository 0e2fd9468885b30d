"""What the Terraform cases are made with: `Case`, and the resources and data sources that they refer to.

A helper whose name ends in `_@` is a case's own: `@` stands for the case's number, there and in any value.
"""

import base64
from typing import NamedTuple

from differential import edits


class Case(NamedTuple):
    """The first four members are those of `edits.Case`. `type` lacks the prefix `openstack_`."""

    type: str
    base: dict
    values: dict
    shows: str
    """The paths to compare in the API's body. `HELPER: PATHS` reads a helper's body in place of the resource's."""
    cloud: str = "any"
    """Where it runs. "lab": the sandbox lacks the feature. "sandbox": it would change what other projects of a shared
    cloud see, or would boot too many servers there, so the provider was recorded against the sandbox.
    """
    is_operators: bool = False
    source: object = None
    """A `Schema` from today's source, in place of a recording, as where release 1.31 lacks the argument."""

    arguments = edits.Case.arguments

    @property
    def paths(self):
        return self.shows.rpartition(": ")[2].split()


def ref(name, attribute="id"):
    type = HELPERS[name][0]
    return f"${{{address(type, name)}.{attribute}}}"


def pair(name, attribute="id"):
    """Return references to two helpers, as a stated and a changed value."""
    first, second = (name.replace("_@", f"{n}_@") if "@" in name else f"{name}{n}" for n in (1, 2))
    return ref(first, attribute), ref(second, attribute)


def address(type, name):
    mode, _, type = type.rpartition(".")
    return f"{mode}.openstack_{type}.{name}".lstrip(".")


def public_key(n):
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes([n]) * 32
    return f"ssh-ed25519 {base64.b64encode(blob).decode()}"


HELPERS = {}


def helper(label, type, /, *, is_named=True, **arguments):
    """Declare a helper. Its object has the helper's name, by which results refer to it."""
    HELPERS[label] = type, ({"name": label.removesuffix("_@")} if is_named else {}) | arguments


def _subnet(name, network, cidr, **more):
    helper(name, "networking_subnet_v2", network_id=ref(network), cidr=cidr, **more)


def _lan(name, third):
    """Declare a network whose subnet hands out addresses above those that cases state."""
    helper(name, "networking_network_v2")
    pool = [{"start": f"10.{third}.254.1", "end": f"10.{third}.254.254"}]
    _subnet(f"sub{name}", name, f"10.{third}.0.0/16", allocation_pool=pool)


def on(lan, *addresses):
    """Return the arguments of a port on one of the networks."""
    ips = [{"subnet_id": ref(f"sub{lan}"), "ip_address": each} for each in addresses]
    return {"network_id": ref(f"sub{lan}", "network_id")} | ({"fixed_ip": ips} if ips else {})


SERVER = {"name": "a", "flavor_name": "m1.small", "image_name": "cirros"}

helper("public", "data.networking_network_v2")
helper("net_@", "networking_network_v2")
_subnet("own_@", "net_@", "10.@.0.0/24")
_lan("routed", 250)
helper("edge", "networking_router_v2", external_network_id=ref("public"))
helper("uplink", "networking_router_interface_v2", is_named=False, router_id=ref("edge"), subnet_id=ref("subrouted"))
UPLINKED = {"depends_on": [ref("uplink")]}
helper("address_@", "networking_floatingip_v2", is_named=False, pool="public")
helper("router_@", "networking_router_v2")
helper("link_@", "networking_router_interface_v2", is_named=False, router_id=ref("router_@"), subnet_id=ref("own_@"))
helper("group_@", "networking_secgroup_v2")
helper("policy_@", "networking_qos_policy_v2")
helper("limit_@", "networking_qos_bandwidth_limit_rule_v2", is_named=False, qos_policy_id=ref("policy_@"), max_kbps=1)
helper("routed_port_@", "networking_port_v2", **on("routed", "10.250.@.1", "10.250.@.2"))
helper("outside", "networking_network_v2", external=True)
for n, (image, flavor) in enumerate([("cirros", "m1.small"), ("ubuntu", "m1.medium")], 1):
    _lan(f"lan{n}", 250 + n)
    helper(f"image{n}", "data.images_image_v2", name=image)
    helper(f"flavor{n}", "data.compute_flavor_v2", name=flavor)
    helper(f"snapshot{n}", "data.blockstorage_snapshot_v3")
    helper(f"group{n}", "networking_secgroup_v2")
    helper(f"policy{n}", "networking_qos_policy_v2")
    helper(f"scope{n}", "networking_addressscope_v2")
    helper(f"pool{n}", "networking_subnetpool_v2", prefixes=[f"10.25{n + 2}.0.0/16"], default_prefixlen=24)
    helper(f"key{n}", "compute_keypair_v2", public_key=public_key(n))
    helper(f"spread{n}", "compute_servergroup_v2", policies=["soft-anti-affinity"])
    helper(f"outside{n}", "networking_network_v2", external=True)
    _subnet(f"suboutside{n}", f"outside{n}", f"172.2{n}.0.0/24")
    _subnet(f"uplinks{n}", "outside", f"172.2{n + 2}.0.0/16", depends_on=[ref("uplinks1")] if n > 1 else [])
    _subnet(f"own{n}_@", "net_@", f"10.@.{n}.0/24", depends_on=[ref("own1_@")] if n > 1 else [])
    helper(f"own_port{n}_@", "networking_port_v2", **on(f"lan{n}"))
    helper(f"net{n}_@", "networking_network_v2")
    helper(f"router{n}_@", "networking_router_v2")
    helper(f"policy{n}_@", "networking_qos_policy_v2")
    helper(f"address{n}_@", "networking_floatingip_v2", is_named=False, pool="public")
    helper(f"port{n}_@", "networking_port_v2", **on("routed"))
    helper(f"volume{n}_@", "blockstorage_volume_v3", size=1)
    helper(
        f"server{n}_@",
        "compute_instance_v2",
        **SERVER | {"name": f"server{n}"},
        network=[{"uuid": ref("subrouted", "network_id")}],
    )
helper("dual_@", "networking_network_v2")
_subnet("four_@", "dual_@", "10.@.0.0/24")
_subnet("six_@", "dual_@", "fd00:@::/64", ip_version=6)
helper("bound_@", "compute_instance_v2", **SERVER | {"name": "bound"}, network=[{"port": ref("routed_port_@")}])
