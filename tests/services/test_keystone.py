"""Credentials, and what an operator keeps in Keystone."""

import json

import pytest
from support.adoption import lose_state
from support.api import Api, Refused, until
from support.heat import Heat
from support.locations import remote
from support.serving import heat, limits  # noqa: F401
from support.stack import Stack, ref, resource, summary

from trueup import stacks
from trueup.sandbox import Fault

APP, EC2 = (f"openstack_identity_{name}_credential_v3.it" for name in ("application", "ec2"))
CREDENTIALS = """
    resource "openstack_identity_application_credential_v3" "it" {
      name  = "%s"
      roles = %s
    }
    resource "openstack_identity_ec2_credential_v3" "it" {}
    output "secrets" {
      value = [
        openstack_identity_application_credential_v3.it.secret,
        openstack_identity_ec2_credential_v3.it.secret,
      ]
      sensitive = true
    }
"""


@pytest.fixture
def operator(stack, people):
    """A second stack in the same state, which an operator applies."""
    theirs = Stack(stack.folder, people.admin, stack.writes, state=stack.session.state)
    yield theirs
    if theirs.exists:
        theirs.destroy()


def credentials(stack, roles=("member",)):
    return stack.terraform(CREDENTIALS % (stack.name, json.dumps(roles)))


def secret_of(stack, address):
    return stacks.secret(stack.session, stack.name, address)


def logged_in(api, **auth):
    return Api(api.config | {"auth_type": None, "auth": {"auth_url": api.config["auth"]["auth_url"], **auth}})


def with_credential(stack):
    return logged_in(
        stack.api, application_credential_id=stack.ids[APP], application_credential_secret=secret_of(stack, APP)
    )


def held(api):
    own = f"/users/{api.user_id}"
    return (
        api("identity", "GET", f"{own}/application_credentials")["application_credentials"],
        api("identity", "GET", f"{own}/credentials/OS-EC2")["credentials"],
    )


@pytest.mark.lab
def test_a_credential_works_is_never_shown_and_goes_only_with_consent(stack, api):
    outcome = stack.apply(credentials(stack))
    assert with_credential(stack).project_id == api.project_id
    secrets = [secret_of(stack, APP), secret_of(stack, EC2)]
    assert [(each["access"], each["secret"]) for each in held(api)[1]] == [(stack.ids[EC2], secrets[1])]
    shown = repr([outcome.done, stack.events, stack.plan()])
    assert [secret for secret in secrets if secret in shown] == []

    assert "the only copy of its secret" in stack.refused(credentials(stack, ["reader"]))
    stack.apply(credentials(stack, ["reader"]), lose=[APP])
    assert [role["name"] for each in held(api)[0] for role in each["roles"]] == ["reader"]
    assert secret_of(stack, APP) != secrets[0]
    assert f"{EC2}: " in stack.refused(stack.terraform(""), lose=[APP])


def test_a_lost_reply_leaves_one_credential_whose_secret_the_stack_has(sandbox, stack, api):
    sandbox.inject(Fault(service="identity", method="POST", path="credentials$", when="after", reset=True, times=2))
    stack.apply(credentials(stack))
    assert [len(each) for each in held(api)] == [1, 1]
    assert with_credential(stack).user_id == api.user_id
    assert held(api)[1][0]["secret"] == secret_of(stack, EC2)


def test_a_credential_whose_create_was_never_confirmed_is_still_destroyed(sandbox, stack, api):
    sandbox.inject(Fault(service="identity", method="POST", path="credentials$", when="after", reset=True, times=2))
    sandbox.inject(
        Fault(
            service="identity", method="GET", path="credentials", status=400, times=None, where=lambda _: stack.writes
        )
    )
    assert not stack.attempt(credentials(stack)).succeeded
    sandbox.faults.clear()
    assert [len(each) for each in held(api)] == [1, 1]
    theirs = api("identity", "POST", f"/users/{api.user_id}/credentials/OS-EC2", {"tenant_id": api.project_id})
    stack.destroy()
    assert [[each.get("access") for each in found] for found in held(api)] == [[], [theirs["credential"]["access"]]]
    stack.left_behind = {("ec2_credentials", theirs["credential"]["access"])}


def test_a_colleague_applies_the_stack_without_making_credentials_of_their_own(stack, people):
    stack.apply(folder := credentials(stack))
    theirs = Stack(stack.folder, people.colleague, stack.writes, stack.name, stack.session.state)
    assert (theirs.apply(folder).done, held(people.colleague)) == ([], ([], []))
    plan = theirs.plan(stack.terraform(""))
    assert {step.action for step in plan.work} == {"release"}
    assert f"stays in the account of user {stack.api.user_id}" in str(plan.diagnostics)


def test_what_keystone_would_refuse_of_a_credential_is_a_plan_error(stack, api):
    assert "you do not have the role 'admin'" in stack.refused(credentials(stack, ["admin"]))
    past = CREDENTIALS % (stack.name, '[]\nexpires_at = "2001-01-01T00:00:00Z"')
    assert "expire in the past" in stack.refused(stack.terraform(past))
    stack.apply(folder := credentials(stack))
    assert "has that name already" in Stack(stack.folder, api, stack.writes).refused(folder)
    limited = Stack(stack.folder, with_credential(stack), stack.writes)
    message = limited.refused(credentials(limited))
    assert "restricted application credential" in message and "Delegated tokens" in message


def test_credentials_are_adopted_from_terraform_with_their_secrets(stack, api):
    own = f"/users/{api.user_id}"
    asked = {"application_credential": {"name": stack.name, "roles": [{"name": "member"}]}}
    app = api("identity", "POST", f"{own}/application_credentials", asked)["application_credential"]
    ec2 = api("identity", "POST", f"{own}/credentials/OS-EC2", {"tenant_id": api.project_id})["credential"]
    instances = {APP: app, EC2: ec2 | {"id": ec2["access"]}}
    resources = [
        {"mode": "managed", "type": key[:-3], "name": "it", "instances": [{"attributes": each}]}
        for key, each in instances.items()
    ]
    (state := stack.folder / "old.tfstate").write_text(json.dumps({"version": 4, "resources": resources}))
    adoption = stack.run(stacks.adopt_from_tfstate, str(state), stack.source(credentials(stack)))
    assert (adoption.next_plan.work, stack.writes) == ([], [])
    assert [secret_of(stack, key) for key in instances] == [app["secret"], ec2["secret"]]


def test_the_auth_scope_describes_the_login(stack, api):
    stack.apply(
        stack.terraform(
            'data "openstack_identity_auth_scope_v3" "me" { name = "me" }\n'
            'output "me" { value = data.openstack_identity_auth_scope_v3.me }'
        )
    )
    me = stacks.outputs(stack.session, stack.name)["me"].value
    facts = [me[name] for name in ("id", "user_id", "project_id", "project_domain_id", "domain_id", "token_id")]
    assert facts == ["me", api.user_id, api.project_id, "default", "", ""]
    assert [role["role_name"] for role in me["roles"]] == ["member", "reader"]
    assert api.endpoint("compute") in [each["url"] for entry in me["service_catalog"] for each in entry["endpoints"]]


# Operators


def team(name, password="first-secret", role="member"):
    grant = {"role": role, "project": f"{name}{{Default}}"}
    return {
        "ann": resource("Keystone::User", name=name, password=password, groups=[ref("staff")]),
        "staff": resource("Keystone::Group", roles=[grant]) | {"depends_on": "home"},
        "home": resource("Keystone::Project", name=name),
    }


def as_ann(operator, password="first-secret"):
    return logged_in(operator.api, user_id=operator.ids["ann"], password=password, project_id=operator.ids["home"])


@pytest.mark.lab
def test_a_new_user_logs_in_to_a_new_project_and_no_plan_shows_the_password(operator):
    operator.apply(team(operator.name))
    assert as_ann(operator).project_id == operator.ids["home"]
    plan = operator.plan(changed := team(operator.name, "second-secret"))
    assert summary(plan.work) == [("update", "user", "ann")] and "-secret" not in repr(plan)
    operator.apply(changed)
    assert as_ann(operator, "second-secret")
    operator.apply(changed | {"staff": resource("Keystone::Group")})
    with pytest.raises(Refused):
        as_ann(operator, "second-secret")


@pytest.mark.lab
def test_a_member_gets_a_plan_error(stack):
    for type in ("Project", "User", "Group", "Role"):
        assert f"only an operator may manage {type.lower()}s" in stack.refused({"it": resource(f"Keystone::{type}")})
    grant = resource(
        "Keystone::UserRoleAssignment", user=stack.api.user_id, roles=[{"role": "admin", "domain": "default"}]
    )
    assert "not authorized" in stack.refused({"it": grant})


def test_a_project_that_holds_data_goes_only_with_consent(operator):
    operator.apply(template := team(operator.name))
    ann = as_ann(operator)
    volume = ann("volume", "POST", "/volumes", {"volume": {"size": 1, "name": "ledger"}})["volume"]["id"]
    until(lambda: operator.get("volumes", volume)["status"] == "available")
    ann("network", "GET", "/security-groups")
    elsewhere = operator.stranger_volume(name="elsewhere")
    message = operator.refused({"ann": resource("Keystone::User", name=operator.name)})
    assert "volume ledger" in message and "elsewhere" not in message
    assert "volume ledger" in operator.refused(template, replace=["home"])

    home = operator.ids["home"]
    operator.destroy(lose=[], keep_data=True)
    assert operator.api("identity", "GET", f"/projects/{home}")
    operator.run(stacks.import_object, "home", home, operator.source({"home": template["home"]}))
    operator.destroy(lose=["home"])
    assert operator.get("volumes", volume) and operator.api.reply("identity", "GET", f"/projects/{home}").status == 404
    assert [each for each in operator.call("GET", "/security-groups") if each["project_id"] == home] == []
    for id in (volume, elsewhere):
        operator.remove("volumes", id)


def test_keep_data_leaves_a_volume_its_type(operator):
    disk = resource("Cinder::Volume", size=1, volume_type=ref("type"))
    operator.apply({"type": resource("Cinder::VolumeType", name=operator.name), "disk": disk})
    ids = operator.ids
    operator.destroy(lose=[], keep_data=True)
    assert operator.get("volumes", ids["disk"])["volume_type"] == operator.name
    operator.remove("volumes", ids["disk"])
    operator.api("volume", "DELETE", f"/types/{ids['type']}")


def test_what_others_made_in_the_directory_is_not_taken_or_deleted(operator, people):
    admin, other = operator.api, people.neighbour
    template = {"role": resource("Keystone::Role", name=operator.name), "group": resource("Keystone::Group")}
    operator.apply(template)
    second = Stack(operator.folder, admin, operator.writes)
    assert "has that name already" in second.refused({"it": resource("Keystone::Role", name=operator.name.upper())})
    admin("identity", "PUT", f"/projects/{other.project_id}/users/{other.user_id}/roles/{operator.ids['role']}")
    admin("identity", "PUT", f"/groups/{operator.ids['group']}/users/{other.user_id}")
    message = operator.refused({"nothing": resource("Heat::None")})
    assert "role: " in message and "role assignment" in message and "group: " in message

    grant = {"role": "member", "project": other.project_id}
    admin(
        "identity",
        "PUT",
        f"/projects/{other.project_id}/users/{other.user_id}/roles/"
        + admin("identity", "GET", "/roles?name=member")["roles"][0]["id"],
    )
    second.apply({"it": resource("Keystone::UserRoleAssignment", user=other.user_id, roles=[grant])})
    assert [step.action for step in second.destroy().done] == ["release"]


def test_a_user_with_what_others_gave_it_goes_only_with_consent(operator):
    admin, without = operator.api, {"nothing": resource("Heat::None")}
    operator.apply({"user": resource("Keystone::User", name=operator.name)})
    user, [role] = f"/users/{operator.ids['user']}", admin("identity", "GET", "/roles?name=member")["roles"]
    admin("identity", "PUT", f"/projects/{admin.project_id}{user}/roles/{role['id']}")
    assert "role assignment" in operator.refused(without)
    key = admin("identity", "POST", f"{user}/credentials/OS-EC2", {"tenant_id": admin.project_id})["credential"]
    assert key["access"] in operator.refused(without)
    operator.apply(without, lose=["user"])
    assert admin.reply("identity", "GET", user).status == 404


def test_a_stack_with_no_mark_is_recovered_by_its_ids(operator):
    operator.apply(template := team(operator.name))
    ids = operator.ids
    lose_state(operator)
    adoption = operator.run(stacks.recover, operator.source(template), ids={key: ids[key] for key in ("ann", "home")})
    assert (operator.ids, adoption.next_plan.work) == (ids, [])


def test_heats_api_shows_a_reader_no_password(heat, people):  # noqa: F811
    user = resource("Keystone::User", password="first-secret") | {"condition": False}
    served = heat.create({"heat_template_version": "2021-04-16", "resources": {"ann": user}})
    assert "first-secret" not in str(Heat(heat.url, people.reader)("GET", f"{served}/template"))


# Regions


def test_credentials_stay_when_their_region_changes_whoever_applies_that(stack, people):
    stack.apply(credentials(stack))
    before = held(stack.api)
    main = (CREDENTIALS % (stack.name, '["member"]')).replace('"it" {}', '"it" {\n}')
    theirs = Stack(stack.folder, people.colleague, stack.writes, stack.name, stack.session.state)
    for who, region in ((theirs, "RegionTwo"), (stack, "RegionOne")):
        assert who.apply(stack.terraform(main.replace('"it" {', f'"it" {{\nregion = "{region}"'))).done == []
    assert (held(stack.api), held(people.colleague)) == (before, ([], []))


def test_a_project_stays_when_a_login_to_another_project_takes_it_on(operator, people, sandbox):
    admin = operator.api
    role = admin("identity", "GET", "/roles?name=admin")["roles"][0]["id"]
    admin("identity", "PUT", f"/projects/{people.neighbour.project_id}/users/{people.neighbour.user_id}/roles/{role}")
    login = {"auth_type": "v3password", "auth": people.neighbour.config["auth"]}
    stored = {"payload": json.dumps(login), "payload_content_type": "text/plain"}
    secret = admin("key-manager", "POST", "/secrets", stored)["secret_ref"].rpartition("/")[2]
    operator.apply({"site": remote(team(operator.name), region_name="RegionOne")})
    assert operator.apply({"site": remote(team(operator.name), credential_secret_id=secret)}).done == []
    operator.destroy()
    admin("key-manager", "DELETE", f"/secrets/{secret}")


def test_the_directory_stays_when_its_region_changes(operator):
    def site(region, **more):
        return {"site": remote(team(operator.name, **more), region_name=region)}

    operator.apply(site("RegionOne"))
    ids = operator.ids
    assert (operator.apply(site("RegionTwo")).done, operator.ids) == ([], ids)
    done = operator.apply(site("RegionOne", role="reader")).done
    assert sorted((step.action, step.kind) for step in done) == [(a, "role_assignment") for a in ("create", "delete")]
