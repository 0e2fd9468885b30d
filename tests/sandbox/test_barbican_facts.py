"""How Barbican behaves. These tests pass on a real cloud too."""

import uuid

import pytest
from support.api import until

pytestmark = pytest.mark.lab

TEXT = {"Accept": "text/plain"}


@pytest.fixture
def keys(api):
    """Calls Barbican, and afterwards deletes what the test has created."""
    made = []

    def call(method, path, body=None, headers=None):
        reply = api.reply("key-manager", method, path, body, headers=headers)
        made.extend(reply.body.values() if method == "POST" and reply.status < 300 and "://" not in path else ())
        return reply

    yield call
    for ref in made:
        call("DELETE", ref)


def test_a_secret_has_no_id_drops_metadata_and_takes_one_payload(keys):
    assert keys("POST", "/secrets", {"payload": "a"}).status == 400
    assert keys("POST", "/secrets", {"expiration": "2001-01-01T00:00:00"}).status == 400
    whole = keys("POST", "/secrets", {"payload": " a\n", "payload_content_type": "text/plain"}).body["secret_ref"]
    assert keys("GET", f"{whole}/payload", headers=TEXT).body == b"a"

    given = {"name": " a ", "metadata": {"a": "b"}, "expiration": "2090-01-01T01:00:00+01:00"}
    body = keys("GET", ref := keys("POST", "/secrets", given).body["secret_ref"]).body
    assert (body["name"], body["expiration"]) == ("a", "2090-01-01T00:00:00")
    assert body.keys().isdisjoint(["id", "content_types", "project_id"])
    assert keys("GET", f"{ref}/metadata").body == {"metadata": {}}
    assert [keys("POST", f"{ref}/metadata", {"key": key, "value": "b"}).status for key in ("A", "a", "a.")] == [
        201,
        409,
        400,
    ]
    assert keys("GET", f"{ref}/metadata").body == {"metadata": {"a": "b"}} and "metadata" not in keys("GET", ref).body
    assert keys("GET", f"{ref}/payload", headers=TEXT).status == 404
    assert keys("PUT", ref, b"a", {"Content-Type": "application/pkcs8"}).status == 415
    assert [keys("PUT", ref, b" a\n", {"Content-Type": "text/plain"}).status for _ in "12"] == [204, 409]
    assert keys("GET", f"{ref}/payload", headers=TEXT).body == b" a\n"
    assert keys("GET", f"{ref}/payload").status == 406
    assert keys("GET", f"{ref}/acl").body == {"read": {"project-access": True}}
    keys("PUT", f"{ref}/acl", {"read": {"users": ["a"]}})
    assert keys("GET", f"{ref}/acl").body["read"].items() >= {"users": ["a"], "project-access": True}.items()


def test_lists_go_by_offset_and_a_name_is_a_pattern(keys):
    name = uuid.uuid4().hex
    for _ in range(11):
        keys("POST", "/secrets", {"name": f"{name}+a"})
    first = keys("GET", f"/secrets?name={name}%25").body
    assert (len(first["secrets"]), first["total"]) == (10, 11) and "offset=10" in first["next"]
    assert keys("GET", f"/secrets?name={name}%2Ba").body["total"] == 0
    assert len(keys("GET", f"/secrets?name={name}_a&offset=10").body["secrets"]) == 1


def test_only_a_generic_container_changes_and_a_deleted_secret_drops_out(keys):
    a, b = ({"name": name, **keys("POST", "/secrets", {}).body} for name in ("certificate", "b"))
    assert keys("POST", "/containers", {"type": "certificate", "secret_refs": [a, b]}).status == 400
    assert keys("POST", "/containers", {"type": "generic", "secret_refs": [a, a | {"name": "b"}]}).status == 400
    made = [keys("POST", "/containers", {"type": type, "secret_refs": [a]}) for type in ("certificate", "generic")]
    fixed, generic = (each.body["container_ref"] for each in made)
    assert [keys("POST", f"{ref}/secrets", b).status for ref in (fixed, generic, generic)] == [400, 201, 409]
    assert keys("DELETE", a["secret_ref"]).status == 204
    assert keys("GET", generic).body["secret_refs"] == [b]
    assert [keys("DELETE", f"{generic}/secrets", b).status for _ in "12"] == [204, 404]
    assert keys("POST", f"{generic}/secrets", b).status == 500


def test_what_an_order_generates_outlives_it(keys):
    def ordered(algorithm):
        ref = keys("POST", "/orders", {"type": "key", "meta": {"algorithm": algorithm, "bit_length": 256}}).body
        return until(lambda: (body := keys("GET", ref["order_ref"]).body)["status"] != "PENDING" and body)

    assert ordered("nothing")["status"] == "ERROR"
    order = ordered("aes")
    assert keys("DELETE", order["order_ref"]).status == 204
    assert len(keys("GET", f"{order['secret_ref']}/payload", headers={"Accept": "*/*"}).body) == 32
    assert keys("DELETE", order["secret_ref"]).status == 204
