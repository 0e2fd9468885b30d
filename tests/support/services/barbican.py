"""Barbican."""

from support.conformance import Case
from support.services import Service
from support.stack import listed

SECRET = {"payload": "not-a-real-key", "payload_content_type": "text/plain"}
KEY = {"name": "NAME-2", "mode": "cbc", "expiration": "2090-01-01T01:00:00+01:00"}
ACL = {"readers": ["a" * 32], "project_access": False}


def bodies(noun):
    """Return a function that lists a collection, with an id for each item."""
    return lambda api: [
        each | {"id": each[f"{noun}_ref"].rpartition("/")[2], "name": each.get("meta", each)["name"]}
        for each in listed(api, "key-manager", f"/{noun}s", f"{noun}s")
    ]


def ids(noun):
    return lambda api: [each["id"] for each in bodies(noun)(api)]


SERVICE = Service(
    "key-manager",
    lists={f"key-manager {noun}s": ids(noun) for noun in ("secret", "container", "order")},
    cases={
        "secret": Case(
            SECRET,
            {"user_metadata": {"a": "b"}, **ACL, "payload": "another", "secret_type": "passphrase"},
            [
                KEY | {"algorithm": "aes", "bit_length": 256},
                {
                    "payload": "AAE=",
                    "payload_content_type": "application/octet-stream",
                    "payload_content_encoding": "base64",
                },
            ],
        ),
        "secret_container": Case(
            {"name": "NAME", "type": "generic"},
            {**ACL, "secrets": [{"name": "a", "secret": "@one"}, {"secret": "@two"}], "name": "NAME-2"},
            [{"type": "rsa"}],
            {key: ("secret", {"name": key}) for key in ("one", "two")},
            is_unmarked=True,
        ),
        "key_order": Case(
            {"type": "key", "algorithm": "aes", "bit_length": 256},
            together=[
                KEY | {"payload_content_type": "application/octet-stream"},
                {"type": "asymmetric", "algorithm": "rsa", "bit_length": 1024, "passphrase": "not-a-real-one"},
            ],
        ),
    },
    holdings={
        "secret": (bodies("secret"), "name secret_type algorithm bit_length mode expiration content_types"),
        "secret_container": (bodies("container"), "name type"),
        "key_order": (bodies("order"), "type meta"),
    },
)
