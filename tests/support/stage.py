"""Stages objects on a cloud through its raw API, and takes them away again."""

import uuid
from contextlib import suppress

from support.api import Refused, until

SERVICES = {
    **dict.fromkeys(("servers", "flavors", "os-keypairs", "os-server-groups"), "compute"),
    **dict.fromkeys(("volumes", "snapshots", "backups", "attachments", "messages", "types"), "volume"),
    **dict.fromkeys(("images", "info"), "image"),
}
REMOVAL_ORDER = """
    floatingips servers snapshots backups volumes routers trunks ports networks security-groups subnetpools
    address-scopes images os-keypairs os-server-groups
"""


def unwrap(body):
    """What a reply holds under its one key."""
    if isinstance(body, dict) and "id" not in body:
        return next((value for key, value in body.items() if not key.endswith("_links")), body)
    return body


class Stage:
    """Paths name their collection (`/servers/ID`), which tells the service. Replies come unwrapped."""

    def __init__(self, api):
        self.api, self.made = api, []
        self.mark = f"t{uuid.uuid4().hex[:8]}"

    def reply(self, method, path, body=None, version=None, headers=None):
        service = SERVICES.get(path.partition("?")[0].split("/")[1], "network")
        return self.api.reply(service, method, path, body, version, headers)

    def status(self, *request, **options):
        return self.reply(*request, **options).status

    def __call__(self, method, path, *rest, **options):
        reply = self.reply(method, path, *rest, **options)
        if reply.status >= 400:
            raise Refused(f"{method} {path}", reply)
        return unwrap(reply.body)

    def get(self, path, **options):
        return self("GET", path, **options)

    def named(self, collection, name):
        return next(each["id"] for each in self.get(f"/{collection}") if each["name"] == name)

    def attempt(self, collection, version=None, **fields):
        """Ask for an object, and return the whole reply."""
        key = collection.removeprefix("os-").replace("-", "_")[:-1]
        reply = self.reply("POST", f"/{collection}", fields if collection == "images" else {key: fields}, version)
        if reply.status < 400:
            self.made.append((collection, unwrap(reply.body).get("id") or fields["name"]))
        return reply

    def make(self, collection, **fields):
        reply = self.attempt(collection, **fields)
        if reply.status >= 400:
            raise Refused(f"POST /{collection}", reply)
        return unwrap(reply.body)

    def wait(self, path, *statuses):
        """The object, once it has one of the statuses and no task."""

        def arrived():
            found = self.get(path)
            return found["status"] in statuses and not found.get("OS-EXT-STS:task_state") and found

        return until(arrived, timeout=90)

    def wait_gone(self, path):
        until(lambda: self.status("GET", path) == 404, timeout=90)

    def volume(self, **fields):
        volume_id = self.make("volumes", **{"size": 1, **fields})["id"]
        self.wait(f"/volumes/{volume_id}", "available")
        return volume_id

    def server_fields(self, *volumes, **fields):
        usual = {"name": self.mark, "flavorRef": self.named("flavors", "m1.small"), "networks": "none"}
        if not any(each.get("boot_index") == 0 for each in volumes):
            usual["imageRef"] = self.named("images", "cirros")
            local_root = {
                "source_type": "image",
                "destination_type": "local",
                "uuid": usual["imageRef"],
                "boot_index": 0,
            }
            volumes = volumes and (local_root, *volumes)
        return usual | ({"block_device_mapping_v2": list(volumes)} if volumes else {}) | fields

    def server(self, *volumes, ends="ACTIVE", **fields):
        """The path of a new server that has finished building."""
        path = "/servers/" + self.make("servers", **self.server_fields(*volumes, **fields))["id"]
        assert self.wait(path, "ACTIVE", "ERROR")["status"] == ends
        return path

    def act(self, path, action, details=None, **options):
        return self.status("POST", f"{path}/action", {action: details}, **options)

    def subnet(self, cidr="10.0.0.0/24", **fields):
        network_id = self.make("networks")["id"]
        return self("POST", "/subnets", {"subnet": {"network_id": network_id, "cidr": cidr, "ip_version": 4, **fields}})

    def clear(self):
        for collection in REMOVAL_ORDER.split():
            paths = [f"/{kind}/{key}" for kind, key in reversed(self.made) if kind == collection]
            for path in paths:
                with suppress(Refused):
                    self._remove(collection, path)
            if collection in ("servers", "snapshots"):
                for path in paths:
                    self.wait_gone(path)

    def _remove(self, collection, path):
        if collection == "servers" and self.get(path)["locked"]:
            self.act(path, "unlock")
        elif collection == "volumes":
            until(lambda: self.get(path)["status"].startswith(("available", "error", "deleting")), timeout=60)
        elif collection == "routers":
            self("PUT", path, {"router": {"routes": []}})
            for port in self.get(f"/ports?device_id={path.rpartition('/')[2]}"):
                self("PUT", f"{path}/remove_router_interface", {"port_id": port["id"]})
        self("DELETE", path)


def existing(volume_id, **fields):
    """A block device mapping for a volume that exists."""
    return {"source_type": "volume", "destination_type": "volume", "uuid": volume_id, **fields}
