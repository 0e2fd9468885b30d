"""One stack in several projects and clouds, each with a login of its own."""

import json

import pytest
import yaml
from support.adoption import lose_state, take
from support.api import Api
from support.locations import names, remote, take_down, two  # noqa: F401
from support.serving import heat, limits  # noqa: F401
from support.stack import resource

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.sandbox import Sandbox, Settings

# ruff: noqa: F811

NET = "openstack_networking_network_v2"


def provider(alias, **settings):
    lines = "".join(f'\n{key} = "{value}"' for key, value in ({"alias": alias} | settings).items() if value)
    return f'provider "openstack" {{{lines}\n}}\n'


def network(name, alias=""):
    return f'resource "{NET}" "{name}" {{\nname = "{name}"\nprovider = openstack{"." * bool(alias)}{alias}\n}}\n'


def logins(sandbox):
    return sum(each.path == "/auth/tokens" for each in sandbox.requests)


@pytest.fixture
def second_cloud():
    with Sandbox(Settings(speed=0)) as running:
        yield running


@pytest.fixture
def configure(stack, sandbox, monkeypatch, tmp_path):
    """Writes a clouds.yaml with these entries beside `home`, which the stack logs in to as a user would."""

    def write(**entries):
        (tmp_path / "clouds.yaml").write_text(yaml.safe_dump({"clouds": {"home": sandbox.cloud_config()} | entries}))

    write()
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    monkeypatch.setenv("OS_CLOUD", "home")
    stack.session.login = stacks.Login()
    yield write
    if stack.exists:
        stack.destroy()


def test_a_second_cloud_is_logged_in_to_only_while_it_is_needed(stack, second_cloud, configure):
    configure(far=second_cloud.cloud_config())
    providers = provider("one", cloud="far") + provider("two", cloud="far", region="RegionTwo")
    stack.apply(stack.terraform(providers + network("a")))
    assert logins(second_cloud) == 0
    template = stack.terraform(providers + network("a") + network("b", "one") + network("c", "two"))
    (step, _) = (each for each in stack.plan(template).work)
    assert logins(second_cloud) == 1 and second_cloud.url in step.location_name
    stack.apply(template)
    apis = [Api(second_cloud.cloud_config() | {"region_name": each}) for each in ("RegionOne", "RegionTwo")]
    assert [names(api) for api in (stack.api, *apis)] == [["a"], ["b"], ["c"]]
    lose_state(stack)
    assert take(stack, stacks.recover, stack.source(template)).next_plan.work == []
    stack.apply(stack.terraform(network("a")))  # Only the earlier revision still has the providers.
    assert [names(api) for api in apis] == [[], []]
    second_cloud.requests.clear()
    stack.destroy()
    assert second_cloud.requests == []


def test_a_login_that_now_leads_to_another_project_is_refused(stack, sandbox, configure):
    configure(far=sandbox.cloud_config("neighbour"))
    stack.apply(stack.terraform(provider("far", cloud="far") + network("a") + network("b", "far")))
    ids = stack.ids
    configure(far=sandbox.cloud_config("stranger"))
    assert "their login now leads to" in stack.refused()
    with pytest.raises(TrueupError) as caught:
        stack.destroy()
    assert ([each.code for each in caught.value.diagnostics], stack.writes, stack.ids) == (["wrong-project"], [], ids)
    configure(far=sandbox.cloud_config("neighbour"))


def test_an_edit_of_the_provider_moves_its_objects_and_a_rollback_moves_them_back(stack, sandbox, configure):
    configure(far=sandbox.cloud_config("neighbour"), other=sandbox.cloud_config("stranger"))
    apis = [Api(sandbox.cloud_config(user)) for user in ("neighbour", "stranger")]
    for cloud, expected in (("far", [["b"], []]), ("other", [[], ["b"]])):
        stack.apply(stack.terraform(provider("far", cloud=cloud) + network("a") + network("b", "far")))
        assert [names(api) for api in apis] == expected
    assert stack.run(stacks.rollback).succeeded
    assert [names(api) for api in apis] == [["b"], []]


def test_a_stack_outlives_the_resources_of_its_first_provider(stack, two, configure):
    providers = provider("one", region="RegionOne") + provider("two", region="RegionTwo")
    stack.apply(stack.terraform(providers + network("a", "one") + network("b", "two")))
    kept = stack.ids[f"{NET}.b"]
    stack.apply(stack.terraform(providers + network("b", "two")))
    assert (names(stack.api), stack.ids) == ([], {f"{NET}.b": kept})


def test_a_login_for_another_project_is_not_taken_for_an_edit(stack, sandbox, configure, monkeypatch):
    configure(far=sandbox.cloud_config("neighbour"))
    stack.apply(stack.terraform(provider("same", cloud="home") + network("a") + network("b", "same")))
    with monkeypatch.context() as patch:
        patch.setenv("OS_CLOUD", "far")
        assert "belongs to project" in stack.refused()


def test_an_ephemeral_password_is_stored_nowhere(stack, sandbox, configure, monkeypatch):
    neighbour = Api(sandbox.cloud_config("neighbour"))
    credentials = f"/users/{neighbour.user_id}/application_credentials"
    made = neighbour("identity", "POST", credentials, {"application_credential": {"name": "ci"}})[
        "application_credential"
    ]
    monkeypatch.setenv("TF_VAR_secret", made["secret"])
    settings = {"auth_url": f"{sandbox.url}/identity/v3", "application_credential_id": made["id"]}
    far = 'variable "secret" { ephemeral = true }\n' + provider(
        "far", application_credential_secret="${var.secret}", **settings
    )
    stack.apply(stack.terraform(far + network("a") + network("b", "far")))
    assert names(neighbour) == ["b"]
    with stacks.opened(stack.session) as store:
        record = store.stack(stack.name)
        assert made["secret"] not in repr([record, store.records(record.id), store.inputs(record.id)])
    with monkeypatch.context() as patch:
        patch.delenv("TF_VAR_secret")
        patch.setenv("OS_APPLICATION_CREDENTIAL_SECRET", "for the main login")
        patch.setattr(stack.session, "login", stacks.Login("home"))
        with pytest.raises(TrueupError, match="secret has no value"):
            stack.destroy()
    stack.destroy()
    assert names(neighbour) == []


def test_a_cloud_whose_keystone_is_down_stops_only_its_own_steps(stack, second_cloud, configure, monkeypatch):
    configure(far=second_cloud.cloud_config())
    text = provider("far", cloud="far") + network("a") + network("b", "far")
    stack.apply(stack.terraform(text))
    take_down(second_cloud, monkeypatch)
    outcome = stack.attempt(stack.terraform(text + network("c")))
    assert outcome.errors and names(stack.api) == ["a", "c"] and f"{NET}.b" in stack.ids
    second_cloud.faults.clear()
    assert stack.apply().done == []


def test_two_users_in_one_location_are_refused(stack, sandbox, configure):
    configure(colleague=sandbox.cloud_config("colleague"))
    template = stack.terraform(provider("b", cloud="colleague") + network("a") + network("b", "b"))
    assert "as different users" in stack.refused(template)


def test_the_sandbox_reaches_no_cloud_that_a_provider_names(stack, sandbox, second_cloud):
    far = provider(
        "far", auth_url=f"{second_cloud.url}/identity/v3", user_name="demo", password="sandbox", tenant_name="demo"
    )
    stack.apply(stack.terraform(far + network("a") + network("b", "far")))
    assert (names(stack.api), second_cloud.requests) == (["a", "b"], [])


def stored(api, auth, **more):
    """A nested stack with one network, which logs in with a secret that this client stores."""
    body = {"payload": json.dumps({"auth_type": "password", "auth": auth} | more), "payload_content_type": "text/plain"}
    url = api.endpoint("key-manager").removesuffix("/v1") + "/v1/secrets"
    reference = api("key-manager", "POST", url, body)["secret_ref"]
    return {"far": remote({"net": resource("Neutron::Net", name="far")}, credential_secret_id=reference)}


def test_a_secret_leads_heat_to_another_cloud(stack, second_cloud, configure):
    template = stored(stack.api, second_cloud.cloud_config()["auth"]) | {"net": resource("Neutron::Net", name="near")}
    stack.apply(template)
    assert (names(stack.api), names(far := Api(second_cloud.cloud_config()))) == (["near"], ["far"])
    lose_state(stack)
    assert take(stack, stacks.recover, stack.source(template)).next_plan.work == []
    stack.destroy()
    assert names(far) == []


def test_the_server_spans_regions_and_projects(heat, stack, two, people):
    resources = stored(stack.api, people.neighbour.config["auth"]) | {
        "two": remote({"net": resource("Neutron::Net", name="two")})
    }
    served = heat.create(resources)
    assert (names(stack.api), names(two.api), names(people.neighbour)) == ([], ["two"], ["far"])
    heat.delete(served)
    assert (names(two.api), names(people.neighbour)) == ([], [])
    *_, message = heat.refusal("POST", "/stacks", heat.body({"far": remote({}, region_name="DARK")}, stack_name="dark"))
    assert 'at region "DARK" due to "public endpoint for orchestration service in DARK region not found"' in message


def test_the_server_logs_in_nowhere_else_and_with_nothing_of_its_own(
    heat, stack, sandbox, second_cloud, configure, monkeypatch
):
    def refusal(auth, **more):
        return heat.refusal("POST", "/stacks", heat.body(stored(stack.api, auth, **more), stack_name="far"))[-1]

    own = sandbox.cloud_config("neighbour")["auth"]
    monkeypatch.setenv("OS_PASSWORD", own["password"])
    assert "is not this cloud's" in refusal(second_cloud.cloud_config()["auth"])
    assert "lack password" in refusal({name: value for name, value in own.items() if name != "password"})
    for more in ({"cloud": "home"}, {"cacert": "ca.pem"}, {"network_endpoint_override": second_cloud.url}):
        assert "does not hold a password" in refusal(own | more)
    assert "does not hold a password" in refusal(own, auth_type="v3oidcpassword")
    assert second_cloud.requests == []


def test_a_network_is_shared_with_a_second_project_that_uses_it(stack, sandbox, configure):
    configure(far=sandbox.cloud_config("neighbour"))
    neighbour = Api(sandbox.cloud_config("neighbour"))
    text = f"""
        resource "openstack_networking_subnet_v2" "sub" {{
          network_id = {NET}.a.id
          cidr       = "10.1.0.0/24"
        }}
        resource "openstack_networking_rbac_policy_v2" "grant" {{
          action        = "access_as_shared"
          object_type   = "network"
          object_id     = {NET}.a.id
          target_tenant = "{neighbour.project_id}"
        }}
        resource "openstack_networking_port_v2" "port" {{
          provider   = openstack.far
          name       = "guest"
          network_id = openstack_networking_rbac_policy_v2.grant.object_id
        }}
    """
    stack.apply(stack.terraform(provider("far", cloud="far") + network("a") + text))
    port = neighbour("network", "GET", f"/ports/{stack.ids['openstack_networking_port_v2.port']}")["port"]
    assert (port["project_id"], port["network_id"]) == (neighbour.project_id, stack.ids[f"{NET}.a"])
    assert len(port["fixed_ips"]) == 1
    stack.destroy()
    assert (names(neighbour, "ports"), names(stack.api)) == ([], [])


def test_a_second_provider_s_password_needs_a_key_where_others_can_read_the_state(stack, sandbox):
    stack.apply(stack.terraform(network("a")))
    (stack.folder / "state.db").chmod(0o644)
    template = stack.terraform(provider("far", password="hunter2") + network("a") + network("b", "far"))
    assert "the provider's password" in stack.refused(template)


def test_a_quota_that_an_operator_s_provider_raises_counts_in_the_plan(stack, sandbox, configure):
    configure(operator=sandbox.cloud_config("admin"))
    sandbox.settings.quotas = {"network": 0}
    quota = f"""
        resource "openstack_networking_quota_v2" "quota" {{
          provider   = openstack.operator
          project_id = "{stack.api.project_id}"
          network    = 1
        }}
        resource "{NET}" "a" {{
          name       = "a"
          depends_on = [openstack_networking_quota_v2.quota]
        }}
    """
    stack.apply(stack.terraform(provider("operator", cloud="operator") + quota))
    assert names(stack.api) == ["a"]


def test_a_new_secret_takes_over_from_one_that_is_gone(stack, people):
    old, new = (stored(stack.api, people.neighbour.config["auth"]) for _ in range(2))
    stack.apply(old)
    ids = stack.ids
    stack.api("key-manager", "DELETE", old["far"]["properties"]["context"]["credential_secret_id"])
    assert "cannot log in with the secret" in stack.refused(old)
    assert [each.code for each in stack.run(stacks.destroy).errors] == ["unreachable"]
    assert (stack.apply(new).done, stack.ids) == ([], ids)
    stack.destroy()
    assert names(people.neighbour) == []


def test_only_an_edit_of_the_template_moves_a_second_login_s_objects_to_another_region(stack, sandbox, configure):
    configure(far=sandbox.cloud_config("neighbour"))
    networks = network("a") + network("b", "far")
    stack.apply(stack.terraform(provider("far", cloud="far") + networks))
    configure(far=(south := sandbox.cloud_config("neighbour") | {"region_name": "RegionTwo"}))
    assert stack.plan().work == []
    stack.apply(stack.terraform(provider("far", cloud="far", region="RegionTwo") + networks))
    assert names(Api(south)) == ["b"]
