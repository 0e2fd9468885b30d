"""Secrets, containers and orders: the data guard, creates that can carry no mark, and what a template reads back."""

import base64
import json
import shutil

import pytest
from support.adoption import lose_state
from support.services.barbican import bodies
from support.stack import Stack, ref, resource, summary

from trueup import stacks
from trueup.sandbox import Fault

PAYLOAD = "not-a-real-key"
KEY = resource("Barbican::Order", type="key", name="key", algorithm="aes", bit_length=256)
PAIR = resource(
    "Barbican::Order", type="asymmetric", name="pair", algorithm="rsa", bit_length=1024, pass_phrase=PAYLOAD
)


def secret(**properties):
    return resource("Barbican::Secret", **{"name": "same", "payload": PAYLOAD} | properties)


def container(*keys):
    return resource("Barbican::GenericContainer", secrets=[{"name": key, "ref": ref(key)} for key in keys])


def payload(stack, id):
    reply = stack.api.reply("key-manager", "GET", f"/secrets/{id}/payload", headers={"Accept": "*/*"})
    return reply.body if reply.status == 200 else None


def by_hand(stack, api=None, **body):
    id = (api or stack.api)("key-manager", "POST", "/secrets", {"name": "same", **body})["secret_ref"].rpartition("/")[
        2
    ]
    stack.left_behind.add(("key-manager secrets", id))
    return id


@pytest.mark.lab
def test_all_need_consent_and_an_order_takes_its_secrets_along(stack):
    before = stack.inventory()
    template = {"a": secret(), "empty": secret(payload=None), "list": container("a"), "key": KEY, "pair": PAIR}
    outputs = {"private": {"value": {"get_attr": ["pair", "private_key"]}}}
    private = stack.apply({"resources": template, "outputs": outputs}).outputs["private"]
    assert private.secret and private.value
    assert len(stack.inventory() - before) == 10
    with pytest.raises(stacks.DataLossRefused) as refusal:
        stack.destroy(lose=())
    assert sorted(refusal.value.losses) == ["a", "key", "list", "pair"]
    assert sorted(stack.plan(template | {"a": secret(payload="another")}).losses) == ["a", "list"]
    ids = stack.ids
    lose_state(stack)
    assert stack.run(stacks.recover, stack.source(template), ids={"list": ids["list"]}).next_plan.work == []
    assert stack.ids == ids
    stack.destroy()
    assert stack.inventory() == before


def test_keep_data_leaves_them_without_marks_and_a_lost_one_is_not_made_again(sandbox, stack):
    before, template = (
        stack.inventory(),
        {"a": secret(), "list": container("a"), "key": KEY, "b": secret(), "lost": KEY},
    )
    stack.apply(template)
    order = stack.api("key-manager", "GET", f"/orders/{stack.ids['lost']}")
    for path in (order["secret_ref"], f"/secrets/{stack.ids['b']}"):
        stack.api("key-manager", "DELETE", path)
    plan = stack.plan(template)
    assert (plan.work, sorted(each.key for each in plan.drift)) == ([], ["b", "lost"])
    stack.apply(template, replace=["b", "lost"], lose=["lost"])
    stack.destroy(lose=(), keep_data=True)
    stack.left_behind = stack.inventory() - before
    assert len(stack.left_behind) == 7
    for each in bodies("secret")(stack.api):
        assert stack.api("key-manager", "GET", f"/secrets/{each['id']}/metadata") == {"metadata": {}}


def test_an_old_state_is_told_that_its_secret_was_replaced_and_not_lost(stack):
    stack.apply({"a": secret()})
    shutil.copy(stack.session.state, old := stack.folder / "old.db")
    stack.apply(template := {"a": secret(payload="another")}, lose=["a"])
    stale = Stack(stack.folder, stack.api, stack.writes, stack.name, str(old))
    assert "the state is behind the cloud" in stale.refused(template)


def test_after_a_lost_create_no_one_elses_secret_is_taken(sandbox, stack, people):
    others = [by_hand(stack)]

    def meanwhile(request):
        others.append(by_hand(stack, payload="theirs", payload_content_type="text/plain"))
        others.append(by_hand(stack, people.colleague))

    sandbox.inject(Fault(method="POST", path="^/secrets$", hook=meanwhile, reset=True))
    stack.apply({"a": secret()})
    assert stack.ids["a"] not in others
    assert [payload(stack, id) for id in (*others, stack.ids["a"])] == [None, b"theirs", None, PAYLOAD.encode()]


def test_secrets_of_one_name_are_told_apart_though_every_reply_is_lost(sandbox, stack):
    sandbox.settings.page_size = 2
    sandbox.inject(Fault(method="POST", path="^/secrets$", when="after", reset=True, times=None))
    stack.apply({key: secret(name="a+b%41", payload=f"payload {key}") for key in "abc"})
    assert {key: payload(stack, id) for key, id in stack.ids.items()} == {k: f"payload {k}".encode() for k in "abc"}
    assert len(bodies("secret")(stack.api)) == 3


def test_a_lost_reply_to_the_payload_is_no_failure(sandbox, stack):
    fault = sandbox.inject(Fault(method="PUT", path="^/secrets/[^/]+$", when="after", reset=True))
    stack.apply({"a": secret()})
    assert (fault.hits, payload(stack, stack.ids["a"])) == (1, PAYLOAD.encode())


@pytest.mark.parametrize(("it", "path"), [(secret(), "^/secrets$"), (KEY, "^/orders$")])
def test_what_a_late_create_makes_goes_with_the_stack(sandbox, stack, it, path):
    sandbox.inject(Fault(method="POST", path=path, reset=True))
    stack.apply({"it": it})
    sent = next(each for each in sandbox.requests if each.method == "POST" and each.service == "key-manager")
    stack.api("key-manager", "POST", sent.path, sent.body)  # The fixture finds it if it stays.
    assert "duplicate" in str(summary(stack.plan().work))


def test_a_payload_that_arrives_after_the_plan_stops_the_delete(sandbox, stack):
    stack.apply({"a": secret(payload=None)})
    id = stack.ids["a"]

    def confirm(plan):
        return not stack.api("key-manager", "PUT", f"/secrets/{id}", b"theirs", headers={"Content-Type": "text/plain"})

    outcome = stack.run(stacks.destroy, stacks.Options(), stack.approval(confirm=confirm))
    assert (outcome.succeeded, payload(stack, id)) == (False, b"theirs")


def test_an_orders_key_stays_once_another_stack_has_imported_it(stack, tmp_path):
    stack.apply({"key": KEY})
    url = stack.api("key-manager", "GET", f"/orders/{stack.ids['key']}")["secret_ref"]
    (folder := tmp_path / "other").mkdir()
    other, template = Stack(folder, stack.api, []), {"it": resource("Barbican::Secret")}
    other.run(stacks.import_object, "it", url, other.source(template))
    stack.destroy()
    assert len(payload(stack, other.ids["it"])) == 32
    other.destroy()


@pytest.mark.parametrize("held", [PAYLOAD, "another"])
def test_an_imported_secret_is_compared_with_the_templates_payload(stack, held):
    id = by_hand(stack, payload=held, payload_content_type="text/plain")
    stack.left_behind.clear()
    adoption = stack.run(stacks.import_object, "a", id, stack.source({"a": secret()}))
    assert list(adoption.next_plan.losses) == ["a"] * (held != PAYLOAD)


def test_a_secret_can_come_back_to_its_container(stack):
    for keys in ("a", "", "a"):
        stack.apply({"a": secret(), "list": container(*keys)}, lose=["list"])
    assert [len(each["secret_refs"]) for each in bodies("container")(stack.api)] == [1]


def test_an_order_that_fails_says_why_and_is_replaced_without_consent(stack):
    outcome = stack.attempt({"key": resource("Barbican::Order", type="key", algorithm="rot13", bit_length=256)})
    assert "plugin not found" in outcome.errors[0].message
    stack.apply({"key": KEY})
    assert len(bodies("order")(stack.api)) == 1


WRONG = [
    (secret(expiration="2001-01-01T00:00:00Z"), "its expiration has passed"),
    (secret(expiration="soon"), "expiration is not a time"),
    (secret(payload_content_type="text/html"), "is not one of text/plain"),
    (secret(payload="a", payload_content_type="application/pkcs8", payload_content_encoding="base64"), "not in Base64"),
    (secret(payload_content_type="application/pkcs8"), "Use application/octet-stream"),
    (secret(payload=" "), "its payload is empty"),
    (resource("Barbican::RSAContainer", public_key_ref=ref("a")), "it needs public_key and private_key"),
    (resource("Barbican::RSAContainer", public_key_ref=ref("a"), private_key_ref=ref("a")), "same secret twice"),
    (resource("Barbican::CertificateContainer", certificate_ref="nothing"), "there is no secret named 'nothing'"),
    (resource("Barbican::Order", type="key", algorithm="aes", bit_length=100), "not a multiple of 8"),
    (resource("Barbican::Order", type="key"), "needs a bit length"),
    (resource("Barbican::Order", type="certificate"), "no longer issues certificates"),
]


def test_the_plan_refuses_what_barbican_would(sandbox, stack):
    said = stack.refused({"a": secret()} | {f"wrong{number}": wrong for number, (wrong, _) in enumerate(WRONG)})
    assert [message for _, message in WRONG if message not in said] == []
    by_hand(stack)
    sandbox.settings.quotas["secrets"] = 2
    assert "quota of 2 for secrets is 1 short" in stack.refused({"a": secret(), "b": secret()})


TERRAFORM = """
resource "openstack_keymanager_secret_v1" "text" {
  name                 = "%(name)s"
  payload              = "%(text)s\\n"
  payload_content_type = "text/plain; charset=utf-8"
  metadata             = { Team = "web" }
  %(acl)s
}
resource "openstack_keymanager_secret_v1" "bytes" {
  name                     = "%(name)s-bytes"
  payload                  = "/wA="
  payload_content_type     = "application/octet-stream"
  payload_content_encoding = "base64"
}
resource "openstack_keymanager_container_v1" "it" {
  type = "generic"
  secret_refs { secret_ref = openstack_keymanager_secret_v1.text.secret_ref }
}
resource "openstack_networking_network_v2" "user" { description = openstack_keymanager_secret_v1.text.secret_ref }
data "openstack_keymanager_secret_v1" "bytes" {
  name              = openstack_keymanager_secret_v1.bytes.name
  created_at_filter = "gt:2001-01-01T00:00:00Z"
}
output "bytes" { value = data.openstack_keymanager_secret_v1.bytes.payload }
output "url" { value = openstack_keymanager_secret_v1.text.secret_ref }
output "metadata" { value = openstack_keymanager_secret_v1.text.all_metadata }
output "acl" { value = openstack_keymanager_secret_v1.text.acl[0].read[0].project_access }
"""


@pytest.mark.lab
def test_terraform_stores_the_exact_bytes_and_follows_a_replaced_secret(stack):
    def apply(text, acl, **options):
        folder = stack.terraform(TERRAFORM % {"name": stack.name, "text": text, "acl": acl})
        return stack.apply(folder, **options).outputs, stack.ids

    outputs, first = apply(PAYLOAD, "acl {\nread { project_access = false }\n}")
    assert payload(stack, first["openstack_keymanager_secret_v1.text"]) == f"{PAYLOAD}\n".encode()
    assert (outputs["bytes"].secret, base64.b64decode(outputs["bytes"].value)) == (True, b"\xff\x00")
    assert (outputs["metadata"].value, outputs["acl"].value) == ({"team": "web"}, False)
    assert apply(PAYLOAD, "")[0]["acl"].value is False  # The provider keeps an ACL that leaves the block.

    outputs, ids = apply("another", "", lose=["*.text", "*.it"])
    url, list_id = outputs["url"].value, ids["openstack_keymanager_container_v1.it"]
    assert url.endswith(f"/secrets/{ids['openstack_keymanager_secret_v1.text']}")
    assert stack.get("networks", "openstack_networking_network_v2.user")["description"].startswith(url)
    listed = stack.api("key-manager", "GET", f"/containers/{list_id}")["secret_refs"]
    assert listed == [{"name": None, "secret_ref": url}]


def test_a_reader_that_someone_added_stays_and_is_reported(stack):
    text = 'resource "openstack_keymanager_secret_v1" "it" {\nacl {\nread { users = ["%s"] }\n}\n}'
    stack.apply(stack.terraform(text % "first"))
    path = f"/secrets/{stack.ids['openstack_keymanager_secret_v1.it']}/acl"
    stack.api("key-manager", "PUT", path, {"read": {"users": ["first", "octavia"]}})
    assert [each.message for each in stack.plan().drift] == ["someone added to its readers: octavia"]
    stack.apply(stack.terraform(text % "second"))
    assert sorted(stack.api("key-manager", "GET", path)["read"]["users"]) == ["octavia", "second"]


def test_a_payload_is_read_in_its_secrets_region(sandbox, stack):
    outputs = {"it": {"value": {"get_attr": ["a", "decrypted_payload"]}}}
    inner = {
        "heat_template_version": "2021-04-16",
        "resources": {"a": secret(), "list": container("a")},
        "outputs": outputs,
    }
    far = resource("Heat::Stack", template=json.dumps(inner), context={"region_name": "RegionTwo"})
    outcome = stack.apply(
        {"resources": {"far": far}, "outputs": {"it": {"value": {"get_attr": ["far", "outputs", "it"]}}}}
    )
    assert (outcome.outputs["it"].secret, outcome.outputs["it"].value) == (True, PAYLOAD)
    assert bodies("secret")(stack.api) == []
