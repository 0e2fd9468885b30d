"""Manila, for the shared tests and for its own."""

from support.api import until
from support.services import Service


class Manila:
    """`manila("POST", "/shares", share={...})` returns the reply unwrapped."""

    def __init__(self, api):
        self.api = api

    def __call__(self, method, path, **body):
        reply = self.api("share", method, path, body or None)
        return reply and next(value for key, value in reply.items() if not key.endswith("_links"))

    def status(self, method, path, **body):
        return self.api.reply("share", method, path, body or None).status

    def wait(self, path):
        return until(lambda: (found := self("GET", path))["status"] == "available" and found)

    def remove(self, path):
        self("DELETE", path)
        until(lambda: self.status("GET", path) == 404)

    def rules(self, share):
        """The level of each active rule, by whom it admits."""
        listed = self("GET", f"/share-access-rules?share_id={share}")
        return {each["access_to"]: each["access_level"] for each in listed if each["state"] == "active"}


SERVICE = Service("share")
