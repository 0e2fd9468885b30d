"""How Designate behaves. These tests pass on a real cloud too."""

import uuid

import pytest
from support.api import until

pytestmark = pytest.mark.lab


@pytest.fixture
def dns(api):
    return lambda method, path, body=None: api.reply("dns", method, path, body)


@pytest.fixture
def zone(dns):
    reply = dns("POST", "/zones", {"name": f"t{uuid.uuid4().hex[:8]}.example.", "email": "a@example.org"})
    assert (reply.status, reply.body["status"], reply.body["action"]) == (202, "PENDING", "CREATE")
    yield reply.body | {"path": f"/zones/{reply.body['id']}", "sets": f"/zones/{reply.body['id']}/recordsets"}
    dns("DELETE", f"/zones/{reply.body['id']}")
    until(lambda: dns("GET", f"/zones/{reply.body['id']}").status == 404, shortest=0.05)


def refusal(reply):
    return reply.status, reply.body.get("type")


def test_a_zone_keeps_its_name_and_goes_with_its_record_sets(dns, zone):
    new = {"name": zone["name"].upper(), "email": "a@example.org"}
    assert refusal(dns("POST", "/zones", new)) == (409, "duplicate_zone")
    assert refusal(dns("POST", "/zones", new | {"name": "example."})) == (400, "invalid_zone_name")
    assert dns("PATCH", zone["path"], {"name": f"b{zone['name']}"}).status == 400
    assert dns("PATCH", zone["path"], {"description": "a" * 161}).status == 400
    assert dns("PATCH", zone["path"], {"masters": ["127.0.0.1"]}).status == 400
    for attributes in ({"a": "b"}, {"c": "d"}, {}):
        dns("PATCH", zone["path"], {"attributes": attributes, "description": "a [mark]"})
        assert dns("GET", zone["path"]).body["attributes"] == attributes
    assert zone["id"] in [each["id"] for each in dns("GET", "/zones?description=*mark*").body["zones"]]
    assert dns("GET", "/zones?tags=a").status == 400

    own = {each["type"]: each["id"] for each in dns("GET", zone["sets"]).body["recordsets"]}
    assert sorted(own) == ["NS", "SOA"] and dns("DELETE", f"{zone['sets']}/{own['NS']}").status == 400
    child = dns("POST", "/zones", new | {"name": f"child.{zone['name']}"}).body
    assert refusal(dns("DELETE", zone["path"])) == (400, "zone_has_sub_zone")
    inside = {"name": f"a.{child['name']}", "type": "A", "records": ["192.0.2.1"]}
    assert refusal(dns("POST", zone["sets"], inside)) == (400, "invalid_recordset_location")
    dns("DELETE", f"/zones/{child['id']}")
    until(lambda: dns("GET", f"/zones/{child['id']}").status == 404, shortest=0.05)
    assert dns("POST", zone["sets"], inside).status == 202
    assert dns("DELETE", zone["path"]).body["action"] == "DELETE"
    until(lambda: dns("GET", zone["path"]).status == 404, shortest=0.05)
    assert refusal(dns("GET", zone["sets"])) == (404, "zone_not_found")
    assert refusal(dns("GET", "/nothing")) == (404, "not_found")


def test_a_record_set_has_its_name_and_type_to_itself(dns, zone):
    def post(label, type, *records):
        return dns("POST", zone["sets"], {"name": label + zone["name"], "type": type, "records": records})

    made = post("www.", "A", "192.0.2.1", "192.0.2.1").body
    assert (made["records"], made["ttl"], made["status"]) == (["192.0.2.1"], None, "PENDING")
    assert refusal(post("WWW.", "A", "192.0.2.2")) == (409, "duplicate_recordset")
    for label in ("www.", ""):
        assert refusal(post(label, "CNAME", "example.org.")) == (400, "invalid_recordset_location")
    assert refusal(post("x", "A", "192.0.2.1")) == (400, "invalid_recordset_location")
    wrong = [
        ("TXT", "a b"),
        ("TXT", "a" * 256),
        ("TXT", '"a" "b"'),
        ("MX", "10 a"),
        ("CNAME", "a"),
        ("AAAA", "1.1.1.1"),
    ]
    assert [refusal(post("a.", *each)) for each in wrong] == [(400, "invalid_object")] * len(wrong)
    assert post("a.", "TXT", '"a b"', "a" * 255, f'"{"a" * 253}" "b"').status == 202

    path = f"{zone['sets']}/{made['id']}"
    changed = dns("PUT", path, {"ttl": 60}).body
    assert (changed["records"], changed["ttl"]) == (["192.0.2.1"], 60)
    assert dns("PUT", path, {"ttl": None}).body["ttl"] is None
    assert dns("DELETE", path).status == 202
    assert refusal(dns("GET", path)) == (404, "recordset_not_found")
    assert post("www.", "CNAME", "example.org.").status == 202


def test_a_page_has_twenty_record_sets(dns, zone):
    for number in range(19):
        dns("POST", zone["sets"], {"name": f"a{number}.{zone['name']}", "type": "A", "records": ["192.0.2.1"]})
    first = dns("GET", zone["sets"]).body
    assert (len(first["recordsets"]), first["metadata"]) == (20, {"total_count": 21})
    assert len(dns("GET", first["links"]["next"]).body["recordsets"]) == 1
    anywhere = dns("GET", f"/recordsets?name=a1*.{zone['name']}").body["recordsets"]
    assert [each["zone_id"] for each in anywhere] == [zone["id"]] * 10
