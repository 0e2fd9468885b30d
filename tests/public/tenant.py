"""The project that templates are applied to: what it holds from the start, and what is added because one names it."""

import json
import re

from trueup.sandbox import image, qcow2
from trueup.sandbox.compute.flavors import add_flavor
from trueup.sandbox.identity import account_named
from trueup.sandbox.network.networks import NETWORKS
from trueup.sandbox.network.resources import create
from trueup.sandbox.network.subnets import SUBNETS
from trueup.sandbox.routes import Call
from trueup.sandbox.volume.types import add_type

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f me@example.org"
_EXTERNAL = re.compile(r"public|ext|float|fip|provider|internet|pool", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f-]{36}")
_CREATED = (
    *("servers", "keypairs", "server_groups", "volumes", "snapshots", "images", "networks", "subnets", "ports"),
    *("routers", "floatingips", "security_groups", "security_group_rules", "subnetpools", "address_scopes"),
    *("qos_policies", "rbac_policies"),
)
"""The tables to which a stack can add rows."""


class Tenant:
    def __init__(self, cloud):
        """Fill a new cloud with the objects that `values.MEANINGS` names."""
        self.cloud = cloud
        self._add_flavor("diskless", disk=0)
        self._add_image("large", min_disk=40, min_ram=4096)
        image.add_image(self._operator, {"name": "queued", "visibility": "public"})
        self._post("router", name="router", external_gateway_info={"network_id": self._id("networks", "public")})
        self._post("router", name="inner")
        self._post("network", name="bare")
        for name, secure in (("isolated", True), ("unfiltered", False)):
            self._add_subnet(name, self._post("network", name=name, port_security_enabled=secure), "10.1.0.0/24")
        private = self._post("network", name="private")
        self._route(self._add_subnet("private", private, "10.0.0.0/24"))
        self._post("floatingip", floating_network_id=self._id("networks", "public"))
        self._post("port", name="spare", network_id=private)
        taken = self._post("port", name="taken", network_id=private, fixed_ips=[{"ip_address": "10.0.0.50"}])
        boot = {"imageRef": self._id("images", "ubuntu"), "flavorRef": self._id("flavors", "m1.small")}
        server = self._post("server", name="existing", networks=[{"port": taken}], **boot)
        attachment = {"volumeAttachment": {"volumeId": self._post("volume", name="attached", size=1)}}
        cloud.call("POST", f"/servers/{server}/os-volume_attachments", attachment)
        for noun, name in (("keypair", "key"), ("security group", "web"), ("volume", "data")):
            self.add(noun, name)

    def _keep_one_network(self):
        """Remove the networks that would keep Nova from choosing one for a server."""
        world = self.cloud.world
        for network in [world.networks.first("name", name) for name in ("bare", "isolated", "unfiltered", "shared")]:
            for table in (world.ports, world.subnets):
                table.remove_where("network_id", network["id"])
            world.networks.remove(network)

    def has_table(self, table):
        return table in self.cloud.world.tables

    def reference(self, table, name, wants_id):
        """Return an object's id or its name. A floating IP's name is its address."""
        if table == "floatingips":
            return next(iter(self.cloud.world.floatingips.rows.values()))["id" if wants_id else "floating_ip_address"]
        return self._id(table, name) if wants_id and self.cloud.world.tables[table].first("name", name) else name

    def contents(self):
        """Return the table and id of each object that a stack could have made."""
        return {(table, id) for table in _CREATED for id in self.cloud.world.tables[table].rows}

    def add(self, noun, name, context="", properties=None):
        """Add an object that a template names, and return whether that could be done.

        `context` is text about the name's use, which shows whether a network is meant to be external. `properties` are
        those that an image must have.
        """
        world = self.cloud.world
        match noun:
            case "flavor":
                self._add_flavor(name, disk=80)
            case "image":
                self._add_image(name, **properties or {})
            case "volume type":
                add_type(self._operator, {"name": name})
            case "keypair" if re.fullmatch(r"[\w -]+", name):
                self.cloud.call("POST", "/os-keypairs", {"keypair": {"name": name, "public_key": PUBLIC_KEY}})
            case "network" if _EXTERNAL.search(context) and _UUID.fullmatch(name):
                newest = world.networks.where("router:external", True)[-1]
                self.cloud.restore(json.loads(json.dumps(self.cloud.copy()).replace(newest["id"], name)))
            case "network" if _EXTERNAL.search(f"{name} {context}"):
                network = create(self._operator, NETWORKS, {"name": name, "router:external": True})
                cidr = f"198.20.{len(world.subnets.rows)}.0/24"
                create(self._operator, SUBNETS, {"network_id": network["id"], "ip_version": 4, "cidr": cidr})
                world.commit()
                gateway = {"external_gateway_info": {"network_id": network["id"]}}
                self.cloud.call("PUT", f"/routers/{self._id('routers', 'router')}", {"router": gateway})
            case "network":
                self._route(self._add_subnet("", self._post("network", name=name)))
            case "subnet":
                newest = world.networks.where("_project", self.cloud.project)[-1]
                self._route(self._add_subnet(name, newest["id"]))
            case "router":
                self._post("router", name=name, external_gateway_info={"network_id": self._id("networks", "public")})
            case "security group":
                self.cloud.call("POST", "/security-groups", {"security_group": {"name": name}})
            case "volume":
                self._post("volume", name=name, size=20, imageRef=self._id("images", "ubuntu"))
            case "snapshot":
                self._post("snapshot", name=name, volume_id=self._id("volumes", "data"))
            case "server group":
                self.cloud.call("POST", "/os-server-groups", {"server_group": {"name": name, "policy": "affinity"}})
            case "subnetpool":
                self._post("subnetpool", name=name, prefixes=["2001:db8::/48" if "6" in name else "10.128.0.0/16"])
            case "choice of network":
                self._keep_one_network()
            case _:
                return False
        world.commit()
        return True

    @property
    def _operator(self):
        account = account_named(self.cloud.world, "admin")
        return Call.internal(self.cloud.world, "network", account["id"], account)

    def _id(self, table, name):
        return self.cloud.world.tables[table].first("name", name)["id"]

    def _post(self, kind, **body):
        return self.cloud.call("POST", f"/{kind}s", {kind: body})["id"]

    def _add_flavor(self, name, disk):
        add_flavor(self._operator, {"id": name, "name": name, "vcpus": 2, "ram": 4096, "disk": disk})

    def _add_image(self, name, **fields):
        fields |= {"name": name, "disk_format": "qcow2", "container_format": "bare", "visibility": "public"}
        image.store(self.cloud.world, image.add_image(self._operator, fields), qcow2.empty_disk())

    def _add_subnet(self, name, network, cidr=""):
        cidr = cidr or f"10.200.{len(self.cloud.world.subnets.rows)}.0/24"
        return self._post("subnet", name=name, network_id=network, ip_version=4, cidr=cidr)

    def _route(self, subnet):
        self.cloud.call("PUT", f"/routers/{self._id('routers', 'router')}/add_router_interface", {"subnet_id": subnet})
