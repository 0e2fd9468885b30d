"""Manila, for the shared tests and for its own."""

from support.api import until
from support.conformance import Case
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


def shares(api):
    manila = Manila(api)
    return [each | {"rules": manila.rules(each["id"])} for each in manila("GET", "/shares/detail")]


def share_networks(api):
    return [each["share_network_subnets"][0] | each for each in Manila(api)("GET", "/share-networks/detail")]


SHARE = {"protocol": "NFS", "size": 1}
CASES = {
    "share": Case(
        SHARE,
        {"metadata": {"a/b": "c"}, "protocol": "CIFS"},
        [{"name": "NAME", "description": "said", "size": 2}],
        as_operator=[{"is_public": True}],
        untried={"tests/services tries them, with what they need": "type network snapshot zone"},
    ),
    "share_access": Case(
        {"share": "@share", "access_type": "ip", "access_to": "10.0.0.0/24"},
        {"access_level": "ro"},
        [{"share": "@windows", "access_type": "user", "access_to": "someone"}],
        needs={"share": ("share", SHARE), "windows": ("share", SHARE | {"protocol": "CIFS"})},
    ),
    "share_network": Case(
        {},
        {"name": "NAME", "description": "said"},
        untried={"tests/services tries them, with what they need": "network subnet security_services"},
    ),
}

SERVICE = Service(
    "share",
    lists={"shares": "/shares/detail", "share_networks": "/share-networks/detail"},
    cases=CASES,
    holdings={
        "share": (shares, "description size share_proto share_type_name share_network_id is_public metadata rules"),
        "share_network": (share_networks, "description neutron_net_id neutron_subnet_id"),
    },
)
