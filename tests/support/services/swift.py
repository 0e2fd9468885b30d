"""Swift, for the shared tests and for its own."""

from urllib.parse import quote

from support.conformance import Case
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


def containers(api):
    """Each container, with its own headers under their names in lower case, and its `metadata`."""
    swift = Swift(api)
    return [
        {key.lower(): value for key, value in swift("HEAD", name).headers.items() if "container" in key.lower()}
        | {"id": name, "name": name, "metadata": swift.metadata(name)}
        for name in swift.names()
    ]


def object_ids(api):
    swift = Swift(api)
    return [f"{container}/{name}" for container in swift.names() for name in swift.names(container)]


def _box(name, **fields):
    return "storage_container", {"name": f"NAME-{name}", **fields}


KEYS = {name: f"its {name}" for name in ("temp_url_key", "temp_url_key_2", "sync_key")}
CASES = {
    "storage_container": Case(
        {"name": "NAME"},
        {"read_acl": ".r:*, .rlistings", "name": "NAME é?#%2F"},
        [
            {"write_acl": "project:user", "metadata": {"a": "b é"}, "versioning": True},
            {"versions_location": "archive", **KEYS},
            {"history_location": "archive"},
        ],
        untried={
            "they need what only an operator can set up": "sync_to storage_policy storage_class",
            "it changes only a delete, as tests/services checks": "keeps_objects",
        },
    ),
    "storage_object": Case(
        {"container": "@box", "name": "a", "content": "one"},
        together=[
            {"content_disposition": "attachment", "content_encoding": "identity", "metadata": {"a": "b"}},
            {"container": "@other", "name": "../b//é ?#%2F/"},
            {"content": "two", "content_type": "text/css", "delete_at": 4_000_000_000},
            {"content": None, "manifest": "NAME-other/part", "delete_after": 3600},
        ],
        needs={"box": _box("box"), "other": _box("other")},
        untried={"they need a file and a stranger's object, as in tests/services": "source etag copy_from"},
    ),
    "account_metadata": Case(
        {"account": "own", "key": "NAME", "value": "one"},
        {"key": "NAME-2", "value": "two"},
        untried={"a login has only one": "account"},
    ),
    "temp_url": Case(
        {"container": "a", "name": "a", "ttl": 60, "key": "a key"},
        together=[
            {"container": "b", "name": "b", "ttl": 61, "key": "another key"},
            {"method": "post", "digest": "sha256", "split": "/AUTH_"},
        ],
    ),
}

SERVICE = Service(
    "object-store",
    lists={
        "storage_container": lambda api: Swift(api).names(),
        "storage_object": object_ids,
    },
    cases=CASES,
    holdings={"container": (containers, "metadata")},
)
