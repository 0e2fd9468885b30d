"""Octavia's raw API, as someone other than trueup uses it."""

from support.api import until
from support.stage import unwrap

_KEYS = {"l7policies": "l7policy"}


class Octavia:
    """Paths start below `/lbaas`, and replies come unwrapped."""

    def __init__(self, api):
        self.api = api

    def reply(self, method, path, body=None):
        return self.api.reply("load-balancer", method, f"/lbaas{path}", body)

    def __call__(self, method, path, body=None):
        return unwrap(self.api("load-balancer", method, f"/lbaas{path}", body))

    def get(self, path):
        return self("GET", path)

    def wrapped(self, collection, fields):
        name = collection.rpartition("/")[2]
        return {_KEYS.get(name, name[:-1]): fields}

    def settled(self, balancer):
        """Wait until a balancer has no change under way, and return its status, or "gone"."""

        def status():
            reply = self.reply("GET", f"/loadbalancers/{balancer}")
            found = "gone" if reply.status == 404 else reply.body["loadbalancer"]["provisioning_status"]
            return not found.startswith("PENDING") and found

        return until(status, timeout=600)

    def add(self, balancer, collection, **fields):
        """Give a balancer a child, wait for that, and return the child's id."""
        id = self("POST", collection, self.wrapped(collection, fields))["id"]
        assert self.settled(balancer) == "ACTIVE"
        return id

    def refusal(self, method, path, body=None):
        reply = self.reply(method, path, body)
        return reply.status, (reply.body or {}).get("faultstring", "")
