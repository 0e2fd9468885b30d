"""Facts about Keystone and roles. On a real cloud, TRUEUP_TEST_OPERATOR names the entry that may make users."""

import os
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from support.api import Api
from support.stage import Stage

pytestmark = pytest.mark.lab

TOKENS, TRUSTS, TRUST = "/auth/tokens", "/OS-TRUST/trusts", "OS-TRUST:trust"


@pytest.fixture
def users(request, api):
    """The member, a reader of the same project, and the service, which is a member of another."""
    if not request.config.getoption("--cloud"):
        config = request.getfixturevalue("sandbox").cloud_config
        yield SimpleNamespace(member=api, reader=Api(config("reader")), service=Api(config(user="service")))
        return
    if "TRUEUP_TEST_OPERATOR" not in os.environ:
        pytest.skip("needs TRUEUP_TEST_OPERATOR")
    from openstack.config import OpenStackConfig

    operator = Api(OpenStackConfig().get_one(os.environ["TRUEUP_TEST_OPERATOR"]).config)
    with ExitStack() as made:

        def make(kind, **fields):
            body = {kind: {"name": f"test-{uuid.uuid4().hex}", "domain_id": "default", **fields}}
            made_id = operator("identity", "POST", f"/{kind}s", body)[kind]["id"]
            made.callback(operator, "identity", "DELETE", f"/{kind}s/{made_id}")
            return made_id

        def user(role, project):
            password = uuid.uuid4().hex
            user_id = make("user", password=password)
            (role,) = operator("identity", "GET", f"/roles?name={role}")["roles"]
            operator("identity", "PUT", f"/projects/{project}/users/{user_id}/roles/{role['id']}")
            auth = {"user_id": user_id, "password": password, "project_id": project}
            return Api(api.config | {"auth": {"auth_url": api.config["auth"]["auth_url"], **auth}})

        reader, service = user("reader", api.project_id), user("member", make("project"))
        yield SimpleNamespace(member=api, reader=reader, service=service)


def ask(api, token, method, path, body=None, subject=None):
    headers = {"X-Auth-Token": token, **({"X-Subject-Token": subject} if subject else {})}
    return api.send(method, api.endpoint("identity") + path, body, headers)


def log_in(api, scope=None, **method):
    if not method:
        method = {"password": {"user": {"id": api.user_id, "password": api.config["auth"]["password"]}}}
    auth = {"identity": {"methods": list(method), **method}, **({"scope": scope} if scope else {})}
    return api.send("POST", api.endpoint("identity") + TOKENS, {"auth": auth})


def token_of(reply):
    assert reply.status == 201, reply.body
    return reply.headers["X-Subject-Token"]


def roles_in(body):
    return {role["name"] for role in body["roles"]}


def offer(users, token=None, **fields):
    trust = {
        "trustor_user_id": users.member.user_id,
        "trustee_user_id": users.service.user_id,
        "project_id": users.member.project_id,
        "impersonation": True,
        "roles": [{"name": "member"}],
    }
    return ask(users.member, token or users.member.token, "POST", TRUSTS, {"trust": trust | fields})


def test_two_like_trusts_cannot_end_in_the_same_second(users):
    second = (datetime.now(UTC) + timedelta(minutes=5)).strftime("%Y-%m-%dT%H:%M:%S")
    assert [offer(users, expires_at=f"{second}.{part}00000Z").status for part in "12"] == [201, 409]


def test_a_token_validates_itself_until_it_is_revoked(users):
    api, own = users.member, {"project": {"id": users.member.project_id}}
    token = token_of(log_in(api, own))
    shown = ask(api, token, "GET", TOKENS, subject=token).body["token"]
    assert (shown["user"]["id"], shown["project"]["id"]) == (api.user_id, api.project_id)
    assert roles_in(shown) == {"member", "reader"}
    assert "compute" in [entry["type"] for entry in shown["catalog"]]
    assert "catalog" not in ask(api, token, "GET", f"{TOKENS}?nocatalog", subject=token).body["token"]
    assert ask(api, token, "HEAD", TOKENS, subject=token).status == 200
    assert [ask(api, users.service.token, each, TOKENS, subject=token).status for each in ("GET", "DELETE")] == [
        403
    ] * 2
    assert [ask(api, each, "GET", TOKENS, subject="bad").status for each in (token, "bad")] == [404, 401]

    exchanged = log_in(api, own, token={"id": token})
    assert exchanged.body["token"]["expires_at"] == shown["expires_at"]
    assert set(exchanged.body["token"]["methods"]) == {"password", "token"}
    assert log_in(api, {"project": {"id": users.service.project_id}}, token={"id": token}).status == 401

    assert ask(api, token, "DELETE", TOKENS, subject=token).status == 204
    assert ask(api, api.token, "GET", TOKENS, subject=token).status == 404
    assert ask(api, token, "GET", TOKENS, subject=token).status in (401, 404)  # By what Keystone has cached.
    assert log_in(api, own, token={"id": token}).status == 404
    assert ask(api, api.token, "GET", TOKENS, subject=token_of(exchanged)).status == 404


def test_a_trustee_acts_as_the_trustor_until_the_trust_is_deleted(users, stage):
    member, service = users.member, users.service
    trust = offer(users).body["trust"]
    path, scope = f"{TRUSTS}/{trust['id']}", {TRUST: {"id": trust["id"]}}
    assert (trust["expires_at"], roles_in(trust)) == (None, {"member"})
    login = log_in(service, scope)
    token, body = token_of(login), login.body["token"]
    assert (body["user"]["id"], body["project"]["id"]) == (member.user_id, member.project_id)
    assert (body[TRUST]["trustee_user"]["id"], roles_in(body)) == (service.user_id, {"member", "reader"})
    # The token is the trustee's, though it acts as the trustor: so it cannot validate itself.
    assert [ask(member, each, "GET", TOKENS, subject=token).status for each in (token, member.token)] == [403, 403]
    assert ask(member, service.token, "GET", TOKENS, subject=token).body["token"][TRUST] == body[TRUST]
    network = member.endpoint("network") + "/networks/" + stage.make("networks")["id"]
    statuses = [member.send("GET", network, None, {"X-Auth-Token": each}).status for each in (token, service.token)]
    assert statuses == [200, 404]

    assert log_in(service, scope, token={"id": service.token}).status == 201
    assert log_in(users.reader, scope).status == log_in(service, scope, token={"id": token}).status == 403
    assert offer(users, token).status == 403
    credential = {"application_credential": {"name": stage.mark}}
    assert ask(member, token, "POST", f"/users/{member.user_id}/application_credentials", credential).status == 403
    assert [ask(member, each.token, "GET", path).status for each in (member, service, users.reader)] == [200, 200, 403]
    listed = f"{TRUSTS}?trustee_user_id={service.user_id}"
    assert [each["id"] for each in service("identity", "GET", listed)["trusts"]] == [trust["id"]]
    assert [ask(member, member.token, "GET", each).status for each in (listed, TRUSTS)] == [403, 403]

    assert [ask(member, each, "DELETE", path).status for each in (service.token, token)] == [403, 204]
    assert ask(member, member.token, "DELETE", path).status == 404
    assert ask(member, token, "GET", TOKENS, subject=token).status == 404
    assert log_in(service, scope).status == 401


def test_what_a_trust_may_hold(users):
    soon, past = (f"{datetime.now(UTC) + timedelta(minutes=each):%Y-%m-%dT%H:%M:%S}.000000Z" for each in (5, -5))
    for status, fields in (
        (403, {"roles": []}),
        (404, {"roles": [{"name": "admin"}]}),
        (403, {"trustor_user_id": users.reader.user_id}),
        (404, {"trustee_user_id": uuid.uuid4().hex}),
        (404, {"project_id": users.service.project_id}),
        (400, {"expires_at": past}),
        (400, {"expires_at": "soon"}),
    ):
        assert offer(users, **fields).status == status, fields
    trust = offer(users, impersonation=False, roles=[{"name": "reader"}], expires_at=soon).body["trust"]
    login = log_in(users.service, {TRUST: {"id": trust["id"]}})
    body = login.body["token"]
    assert (body["user"]["id"], roles_in(body), body["expires_at"]) == (users.service.user_id, {"reader"}, soon)
    assert ask(users.member, token_of(login), "DELETE", f"{TRUSTS}/{trust['id']}").status == 403

    source = offer(users, allow_redelegation=True).body["trust"]["id"]
    passed_on = offer(users, token_of(log_in(users.service, {TRUST: {"id": source}}))).body["trust"]
    assert passed_on["redelegated_trust_id"] == source
    users.member("identity", "DELETE", f"{TRUSTS}/{source}")
    assert users.member.reply("identity", "GET", f"{TRUSTS}/{passed_on['id']}").status == 404


def test_an_application_credential_delegates_nothing(users):
    api, path = users.member, f"/users/{users.member.user_id}/application_credentials"
    body = {"application_credential": {"name": uuid.uuid4().hex, "unrestricted": True}}
    made = api("identity", "POST", path, body)["application_credential"]
    token = token_of(log_in(api, application_credential={"id": made["id"], "secret": made["secret"]}))
    shown = ask(api, token, "GET", TOKENS, subject=token).body["token"]
    assert (shown["methods"], shown["application_credential"]["id"]) == (["application_credential"], made["id"])
    assert offer(users, token).status == 403
    assert log_in(api, {"project": {"id": api.project_id}}, token={"id": token}).status == 403
    api("identity", "DELETE", f"{path}/{made['id']}")
    assert ask(api, token, "GET", TOKENS, subject=token).status == 404


def test_a_reader_sees_the_project_and_changes_nothing(users, stage):
    reader, stranger = Stage(users.reader), Stage(users.service)
    token = users.reader.token
    assert roles_in(ask(users.reader, token, "GET", TOKENS, subject=token).body["token"]) == {"reader"}
    for path in (
        "/networks/" + stage.make("networks")["id"],
        "/os-server-groups/" + stage.make("os-server-groups", name=stage.mark, policy="affinity")["id"],
        "/images/" + stage.make("images", name=stage.mark)["id"],
        "/volumes/" + stage.volume(),
    ):
        statuses = [each.status(method, path) for each in (reader, stranger) for method in ("GET", "DELETE")]
        assert statuses == [200, 403, 404, 404], path
