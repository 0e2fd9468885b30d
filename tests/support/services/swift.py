"""Swift, for the shared tests and for its own."""

from urllib.parse import quote

from support.services import Service


class Swift:
    """`swift("PUT", container, object, body, Some_Header=...)` returns the whole reply."""

    def __init__(self, api):
        self.api, self.made = api, []

    def __call__(self, method, container="", name="", body=None, query="", **headers):
        path = "".join(f"/{quote(each, safe='')}" for each in (container, name) if each) + f"?{query}" * bool(query)
        spelt = {key.replace("_", "-"): value.encode().decode("latin-1") for key, value in headers.items()}
        return self.api.reply("object-store", method, path, body, headers=spelt)

    def make(self, container, **headers):
        """Make a container that `clear` removes."""
        self.made.append(container)
        return self("PUT", container, **headers).status

    def clear(self):
        for container in reversed(self.made):
            listing = self("GET", container, query="versions")
            for each in listing.body if listing.status == 200 else ():
                self("DELETE", container, each["name"], query=f"version-id={each.get('version_id', 'null')}")
            assert self("DELETE", container).status in (204, 404)

    def metadata(self, container="", name=""):
        """The metadata of the account, a container or an object, without trueup's own."""
        pairs = ((key.lower().partition("-meta-")[2], v) for key, v in self("HEAD", container, name).headers.items())
        return {key: value.encode("latin-1").decode() for key, value in pairs if key and not key.startswith("trueup-")}

    def names(self, container=""):
        return [each["name"] for each in self("GET", container).body]


SERVICE = Service("object-store")
