"""One stack in two regions."""

import json

import pytest
from support.adoption import lose_state, take
from support.heat_api import RealHeat
from support.locations import names, remote, take_down, two  # noqa: F401
from support.stack import ref, resource, root_disk, server, summary, volume

from trueup import stacks
from trueup.cli.render import json_documents
from trueup.cli.render.plan_text import present
from trueup.sandbox import Fault
from trueup.stacks import pictures

# ruff: noqa: F811

NET = "openstack_networking_network_v2"
SITE = """
resource "openstack_networking_network_v2" "net" { name = "site" }
resource "openstack_networking_subnet_v2" "sub" {
  network_id = openstack_networking_network_v2.net.id
  cidr       = "10.1.0.0/24"
}
data "openstack_networking_network_v2" "public" { name = "public" }
resource "openstack_networking_router_v2" "router" {
  name                = "site"
  external_network_id = data.openstack_networking_network_v2.public.id
}
resource "openstack_networking_router_interface_v2" "leg" {
  router_id = openstack_networking_router_v2.router.id
  subnet_id = openstack_networking_subnet_v2.sub.id
}
output "id" { value = openstack_networking_network_v2.net.id }
"""
SITES = """
provider "openstack" {
  alias  = "two"
  region = "RegionTwo"
}
module "near" { source = "./site" }
module "far" {
  source    = "./site"
  providers = { openstack = openstack.two }
}
resource "openstack_networking_port_v2" "port" {
  name       = "port"
  region     = "RegionTwo"
  network_id = module.far.id
  depends_on = [module.far]
}
output "far" { value = module.far.id }
"""
HEAT_SITE = {
    "net": resource("Neutron::Net", name="site"),
    "sub": resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/24"),
    "router": resource("Neutron::Router", name="site", external_gateway_info={"network": "public"}),
    "leg": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("sub")),
}
HEAT_SITES = {
    "resources": HEAT_SITE | {"far": remote(HEAT_SITE, {"id": {"value": ref("net")}})},
    "outputs": {"far": {"value": {"get_attr": ["far", "outputs", "id"]}}},
}


def terraform_sites(stack):
    folder = stack.terraform(SITES)
    (folder / "site").mkdir(exist_ok=True)
    (folder / "site" / "main.tf").write_text(SITE)
    return folder


def network(name, region="", **more):
    lines = "".join(f"\n{key} = {value}" for key, value in more.items())
    return f'resource "{NET}" "{name}" {{\nname = "{name}"\nregion = "{region}"{lines}\n}}\n'


@pytest.mark.lab
@pytest.mark.parametrize("template", [terraform_sites, lambda stack: HEAT_SITES], ids=["terraform", "heat"])
def test_a_stack_in_two_regions_applies_settles_recovers_and_is_destroyed(stack, two, template):
    outcome = stack.apply(template(stack))
    for each in (stack, two):
        assert (names(each.api), names(each.api, "routers")) == (["site"], ["site"])
        (router,) = each.call("GET", "/routers?name=site")
        assert router["external_gateway_info"]["network_id"] == each.call("GET", "/networks?name=public")[0]["id"]
    assert two.get("networks", outcome.outputs["far"].value) and not stack.get("networks", outcome.outputs["far"].value)
    ids = stack.ids
    lose_state(stack)
    assert "the cloud holds objects with its mark" in stack.refused(template(stack))
    recovery = take(stack, stacks.recover, stack.source(template(stack)))
    assert (recovery.next_plan.work, stack.ids) == ([], ids)
    stack.destroy()
    assert [names(each.api, plural) for each in (stack, two) for plural in ("networks", "routers")] == [[]] * 4


@pytest.mark.lab
def test_a_stack_that_real_heat_made_in_two_regions_is_adopted(request, stack, two):
    if not request.config.getoption("--cloud"):
        pytest.skip("needs a Heat in each region")
    heat = RealHeat(stack)
    request.addfinalizer(heat.close)
    stack.source(HEAT_SITES | {"resources": {"far": HEAT_SITES["resources"]["far"]}})
    outputs = heat.create(stack.folder / "template.yaml", {})
    assert take(stack, stacks.adopt_from_heat, heat.name).next_plan.work == []
    assert stack.ids["far.net"] == outputs["far"]
    stack.destroy()
    assert names(two.api) == []


def test_one_token_serves_both_regions_and_one_region_makes_no_call_to_the_other(stack, two, sandbox):
    def calls():
        sandbox.requests.clear()
        stack.plan()
        return sum(each.path == "/auth/tokens" for each in sandbox.requests), {each.region for each in sandbox.requests}

    stack.apply(stack.terraform(network("a", "RegionOne")))
    assert calls() == (1, {"RegionOne"})
    stack.apply(stack.terraform(network("a") + network("b", "RegionTwo")))
    assert calls() == (1, {"RegionOne", "RegionTwo"})


def test_key_pairs_of_one_name_are_two_objects(stack, two, sandbox):
    def site(**key):
        return {
            "key": resource("Nova::KeyPair", name="deploy", save_private_key=True, **key),
            "app": server(key_name="deploy"),
        }

    stack.apply(site() | {"far": remote(site())})
    near, far = (each.call("GET", "/os-keypairs/deploy")["public_key"] for each in (stack, two))
    assert near != far
    assert (stack.get("servers", "app")["key_name"], two.get("servers", "far.app")["key_name"]) == ("deploy", "deploy")
    picture = pictures.of_stack(stack.session, stack.name)
    assert {(each.source, each.target) for each in picture.edges if "key" in each.target} == {
        ("app", "key"),
        ("far.app", "far.key"),
    }
    assert next(each for each in picture.nodes if each.key == "far.key").facts["region"] == "RegionTwo"
    two.call("DELETE", "/os-keypairs/deploy")
    assert summary(stack.apply().done) == [("update", "keypair", "far.key")]
    assert two.call("GET", "/os-keypairs/deploy")["public_key"] == far
    stack.apply(site(), lose=["far.*"])
    assert (two.call("GET", "/os-keypairs"), stack.call("GET", "/os-keypairs/deploy")["public_key"]) == ([], near)


def test_a_change_of_region_is_a_replacement_under_the_guard(stack, two, sandbox, capsys):
    def site(region):
        app = server(disks=[root_disk(), {"volume_id": ref("data")}])
        parts = {"password": resource("Heat::RandomString"), "data": volume(), "app": app}
        return {"site": remote(parts, region_name=region)}

    stack.apply(site("RegionOne"))
    old = stack.ids
    present(plan := stack.plan(site("RegionTwo")))
    shown = capsys.readouterr().out
    assert "replace site.data  volume in RegionTwo" in shown and "cannot move from RegionOne to RegionTwo" in shown
    steps = [each for each in json_documents.of_plan(plan)["steps"] if each["address"] == "site.data"]
    assert [(each["action"], (each["location"] or {}).get("region")) for each in steps] == [
        ("create", "RegionTwo"),
        ("delete", None),
    ]
    assert set(plan.losses) == {"site.data", "site.app/root"}
    assert "data guard" in stack.refused(site("RegionTwo"))
    stack.apply(site("RegionTwo"), lose=plan.losses)
    assert set(two.disks("site.app")) == {stack.ids["site.data"], stack.ids["site.app/root"]}
    assert (stack.call("GET", "/volumes"), stack.ids["site.password"]) == ([], old["site.password"])
    assert stack.run(stacks.rollback, None, None, stack.approval(plan.losses)).succeeded
    assert (two.call("GET", "/volumes"), two.call("GET", "/servers"), len(stack.disks("site.app"))) == ([], [], 2)


def test_each_region_has_its_own_quota(stack, two, sandbox):
    sandbox.settings.quotas = {"volumes": 1}
    stack.apply({"data": volume(), "far": remote({"data": volume()})})
    more = {"data": volume(), "far": remote({"data": volume(), "more": volume()})}
    assert "quota of 1 for volumes in RegionTwo is 1 short" in stack.refused(more)


@pytest.mark.parametrize(("down", "up"), [("RegionTwo", "RegionOne"), ("RegionOne", "RegionTwo")])
def test_a_region_that_is_down_stops_only_what_depends_on_it(stack, two, sandbox, monkeypatch, down, up):
    apis = {"RegionOne": stack.api, "RegionTwo": two.api}
    stack.apply(stack.terraform(network("kept", down) + network("dropped", down) + network("old", up)))
    ids = stack.ids
    take_down(sandbox, monkeypatch, region=down, service="network")
    lookup = f'data "{NET}" "public" {{\nname = "public"\nregion = "{down}"\n}}\n'
    dependents = network("after", up, depends_on=f"[{NET}.kept]") + network(
        "reader", up, description=f"data.{NET}.public.id"
    )
    template = stack.terraform(
        network("kept", down) + network("added", down) + network("new", up) + lookup + dependents
    )
    outcome = stack.attempt(template)
    assert [(each.code, each.message.split(":")[0]) for each in outcome.errors] == [
        ("unreachable", f"{down} cannot be read")
    ]
    assert names(apis[up]) == ["new"]
    assert all(stack.ids[key] == ids[key] for key in (f"{NET}.kept", f"{NET}.dropped"))
    drift, problems = stack.run(stacks.drift)
    assert (drift, [(each.severity, each.code) for each in problems]) == ([], [("error", "unreachable")])
    sandbox.faults.clear()
    stack.apply(template)
    assert (names(apis[up]), names(apis[down])) == (["after", "new", "reader"], ["added", "kept"])


def test_a_destroy_keeps_the_stack_and_what_is_needed_while_a_region_is_down(stack, two, sandbox, monkeypatch):
    stack.apply(
        stack.terraform(network("base") + network("free") + network("far", "RegionTwo", depends_on=f"[{NET}.base]"))
    )
    take_down(sandbox, monkeypatch, region="RegionTwo")
    assert not stack.run(stacks.destroy).succeeded
    assert (names(stack.api), set(stack.ids)) == (["base"], {f"{NET}.base", f"{NET}.far"})
    sandbox.faults.clear()


def test_a_lost_reply_is_looked_for_in_its_own_region(stack, two, sandbox):
    sandbox.inject(Fault(region="RegionTwo", method="POST", path="^/networks$", reset=True, when="after"))
    stack.apply(stack.terraform(network("a") + network("b", "RegionTwo")))
    assert (names(stack.api), names(two.api)) == (["a"], ["b"])


def test_a_state_that_is_behind_in_another_region_is_noticed(stack, two, sandbox):
    stack.apply(stack.terraform(network("a")))
    old = (stack.folder / "state.db").read_bytes()
    stack.apply(template := stack.terraform(network("a") + network("b", "RegionTwo")))
    lose_state(stack)
    (stack.folder / "state.db").write_bytes(old)
    assert "the state is behind the cloud" in stack.refused(template)
    assert take(stack, stacks.recover, stack.source(template)).next_plan.work == []


def test_objects_in_another_region_are_adopted_imported_moved_and_forgotten(stack, two):
    def made(where, name):
        return where.call("POST", "/networks", {"network": {"name": name}})["id"]

    ids = {"a": made(stack, "a"), "b": made(two, "b"), "c": made(two, "c")}
    resources = [
        {"mode": "managed", "type": NET, "name": name, "instances": [{"attributes": {"id": ids[name]}}]}
        for name in "ab"
    ]
    (state := stack.folder / "old.tfstate").write_text(json.dumps({"version": 4, "resources": resources}))
    text = network("a") + network("b", "RegionTwo")
    assert take(stack, stacks.adopt_from_tfstate, str(state), stack.source(stack.terraform(text))).next_plan.work == []
    source = stack.source(stack.terraform(text + network("c", "RegionTwo")))
    assert take(stack, stacks.import_object, f"{NET}.c", ids["c"], source).next_plan.work == []
    assert stack.ids == {f"{NET}.{name}": id for name, id in ids.items()}
    assert "trueup1" in two.get("networks", ids["c"])["description"]
    stack.run(stacks.move, f"{NET}.c", f"{NET}.d")
    stack.run(stacks.forget, f"{NET}.d")
    assert two.get("networks", ids["c"])["description"] == ""
    two.remove("networks", ids["c"])


def test_a_region_that_is_known_late_or_misspelt(stack, two):
    late = 'resource "terraform_data" "where" { input = "RegionTwo" }\n' + network(
        "b", "${terraform_data.where.output}"
    )
    assert "Did you mean 'RegionTwo'?" in stack.refused(stack.terraform(network("b", "RegionTow")))
    stack.apply(stack.terraform(late))
    assert (names(stack.api), names(two.api)) == ([], ["b"])


def test_a_reference_to_another_region_is_reported_in_the_plan(stack, two):
    text = (
        network("a")
        + f'resource "openstack_networking_port_v2" "p" {{\nregion = "RegionTwo"\nnetwork_id = {NET}.a.id\n}}'
    )
    assert [each.code for each in stack.plan(stack.terraform(text)).diagnostics] == ["region"]
    stack.apply(stack.terraform(network("a")))
    assert "there is no network named" in stack.refused(stack.terraform(text))


def test_an_endpoint_override_is_for_the_login_s_own_region(stack, two, sandbox):
    override = {"network_endpoint_override": f"{sandbox.url}/network"}
    stack.session.login = stacks.Login(settings=stack.api.config | override, isolated=True)
    stack.apply(stack.terraform(network("a") + network("b", "RegionTwo")))
    assert (names(stack.api), names(two.api)) == (["a"], ["b"])


def test_another_region_s_zone_is_guarded_and_its_load_balancer_settles(stack, two, sandbox):
    site = {
        "zone": resource("Designate::Zone", name="example.org.", email="a@example.org"),
        "www": resource("Designate::RecordSet", zone=ref("zone"), name="www", type="A", records=["192.0.2.1"]),
        "balancer": resource("Octavia::LoadBalancer", vip_subnet="shared-v4"),
        "listener": resource("Octavia::Listener", loadbalancer=ref("balancer"), protocol="HTTP", protocol_port=80),
    }
    stack.apply(site | {"far": remote(site)})
    theirs = {"name": "mail.example.org.", "type": "A", "records": ["192.0.2.2"]}
    url = two.api.endpoint("dns").removesuffix("/v2") + f"/v2/zones/{stack.ids['far.zone']}/recordsets"
    two.api("dns", "POST", url, theirs)
    assert set(stack.plan(site).losses) == {"far.zone"}
    assert set(stack.plan({"far": remote(site)}).losses) == set()


def test_containers_of_one_name_are_recovered_each_in_its_region(stack, two, sandbox):
    site = {"box": resource("Swift::Container", name="backups")}
    stack.apply(template := site | {"far": remote(site)})
    lose_state(stack)
    assert take(stack, stacks.recover, stack.source(template)).next_plan.work == []
    assert summary(stack.apply(site).done) == [("delete", "storage_container", "far.box")]
    assert [each.api.reply("object-store", "HEAD", "/backups").status for each in (stack, two)] == [204, 404]


@pytest.mark.parametrize("ignored", ["[region]", "all"])
@pytest.mark.parametrize(("first", "then"), [("RegionOne", "RegionTwo"), ("RegionTwo", "")])
def test_an_ignored_change_of_region_moves_nothing(stack, two, ignored, first, then):
    def template(region, *names):
        rule = f"\nlifecycle {{ ignore_changes = {ignored} }}\n}}\n"
        text = "".join(network(name, region).removesuffix("\n}\n") + rule for name in names)
        return stack.terraform(text + f'output "region" {{ value = {NET}.a.region }}')

    stack.apply(template(first, "a"))
    outcome = stack.apply(template(then, "a", "b"))
    assert (summary(outcome.done), outcome.outputs["region"].value) == ([("create", "network", f"{NET}.b")], first)
    assert (names(stack.api), names(two.api)) == ((["a"], ["b"]) if then else (["b"], ["a"]))


def secret_in_resource(stack, region):
    return stack.terraform(network("near") + network("far", f'${{sensitive("Region${{"{region}"}}")}}'))


def secret_in_provider(stack, region):
    provider = f'provider "openstack" {{\nalias = "far"\nregion = sensitive("Region${{"{region}"}}")\n}}\n'
    return stack.terraform(provider + network("near") + network("far", provider="openstack.far"))


def secret_in_heat(stack, region):
    far = remote({"net": resource("Neutron::Net", name="far")}, region_name={"get_param": "region"})
    parameter = {"type": "string", "hidden": True, "default": f"Region{region}"}
    return {"parameters": {"region": parameter}, "resources": {"far": far}}


@pytest.mark.parametrize("template", [secret_in_resource, secret_in_provider, secret_in_heat])
def test_a_region_from_a_secret_value_is_not_shown(stack, two, sandbox, capsys, monkeypatch, template):
    def shown(plan):
        present(plan)
        return capsys.readouterr().out + json.dumps(json_documents.of_plan(plan))

    assert "RegionT" not in stack.refused(template(stack, "Tow"))
    texts = [shown(stack.plan(template(stack, "Two")))]
    stack.apply(template(stack, "Two"))
    assert names(two.api) == ["far"]
    empty = {} if template is secret_in_heat else stack.terraform(network("near"))
    texts.append(shown(stack.plan(empty)))
    assert all("in a secret location" in each for each in texts)
    texts.append(json.dumps(json_documents.of_details(stacks.show(stack.session, stack.name))))
    texts.append(repr(pictures.of_stack(stack.session, stack.name)))
    take_down(sandbox, monkeypatch, region="RegionTwo")
    texts.append(shown(stack.plan(empty)))
    sandbox.faults.clear()
    assert [each for each in texts if "RegionTwo" in each] == []


def test_a_module_s_empty_provider_block_stands_for_the_one_that_is_passed(stack, two):
    folder = terraform_sites(stack)
    (folder / "site" / "main.tf").write_text('provider "openstack" {}\n' + SITE)
    stack.apply(folder)
    assert (names(stack.api), names(two.api)) == (["site"], ["site"])


def test_a_listener_in_the_wrong_region_is_not_made_with_its_balancer(stack, two, sandbox):
    def template(region):
        return stack.terraform(f"""
            data "openstack_networking_subnet_v2" "shared" {{ name = "shared-v4" }}
            resource "openstack_lb_loadbalancer_v2" "lb" {{
              vip_subnet_id = data.openstack_networking_subnet_v2.shared.id
            }}
            resource "openstack_lb_listener_v2" "web" {{
              region          = "{region}"
              loadbalancer_id = openstack_lb_loadbalancer_v2.lb.id
              protocol        = "HTTP"
              protocol_port   = 80
            }}
        """)

    assert stack.attempt(template("RegionTwo")).errors
    assert summary(stack.apply(template("RegionOne")).done) == [
        ("create", "lb_listener", "openstack_lb_listener_v2.web")
    ]
