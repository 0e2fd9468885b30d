"""Subnet pools and address scopes, in both languages."""

import pytest
from support.adoption import lose_state, take
from support.stack import ref, resource
from support.stage import Stage

from trueup import stacks
from trueup.sandbox import Fault

TERRAFORM = """
resource "openstack_networking_addressscope_v2" "scope" { name = "NAME" }
resource "openstack_networking_subnetpool_v2" "pool" {
  name              = "NAME"
  prefixes          = ["10.60.0.0/16"]
  default_prefixlen = 24
  address_scope_id  = openstack_networking_addressscope_v2.scope.id
}
resource "openstack_networking_network_v2" "net" {}
resource "openstack_networking_subnet_v2" "sub" {
  network_id    = openstack_networking_network_v2.net.id
  subnetpool_id = openstack_networking_subnetpool_v2.pool.id
  cidr          = "10.60.7.0/24"
}
data "openstack_networking_subnetpool_v2" "found" {
  address_scope_id  = openstack_networking_subnetpool_v2.pool.address_scope_id
  default_prefixlen = 24
  depends_on        = [openstack_networking_subnetpool_v2.pool]
}
output "said" {
  value = [for each in [openstack_networking_subnetpool_v2.pool, data.openstack_networking_subnetpool_v2.found] :
  [each.id, each.min_prefixlen, each.ip_version, each.default_quota, each.description, each.project_id]]
}
"""


@pytest.fixture
def stranger(api, stack):
    staged = Stage(api)
    yield staged
    staged.clear()


def site(scope=None, subnet=None, **pool):
    usual = {"prefixes": ["10.60.0.0/16"], "default_prefixlen": 24, "address_scope": ref("scope")}
    return {
        "scope": resource("Neutron::AddressScope", **scope or {}),
        "pool": resource("Neutron::SubnetPool", **usual | pool),
        "net": resource("Neutron::Net"),
        "sub": resource("Neutron::Subnet", **{"network": ref("net"), "subnetpool": ref("pool")} | (subnet or {})),
    }


def without(template, *names):
    return {name: each for name, each in template.items() if name not in names}


def test_a_pool_changes_in_place_and_returns_to_its_defaults(stack):
    stack.apply(site())
    ids, first = stack.ids, stack.get("subnetpools", "pool")
    assert (stack.get("subnets", "sub")["cidr"], first["address_scope_id"]) == ("10.60.0.0/24", ids["scope"])
    assert stack.plan(site(prefixes=["10.60.128.0/17", "10.60.0.0/17"])).work == []

    grown = {"prefixes": ["10.60.0.0/16", "10.70.0.0/16"]}
    edits = {"name": "renamed", "min_prefixlen": 20, "max_prefixlen": 28, "default_quota": 4096, "tags": ["a"]}
    stack.apply(site({"name": stack.name}, **grown, **edits))
    pool = stack.get("subnetpools", "pool")
    assert {name: str(pool[name]) for name in edits} == {name: str(value) for name, value in edits.items()}
    assert (sorted(pool["prefixes"]), stack.get("address-scopes", "scope")["name"]) == (grown["prefixes"], stack.name)

    stack.apply(without(site(**grown, address_scope=None, default_prefixlen=None), "scope"))
    pool = stack.get("subnetpools", "pool")
    names = ("name", "min_prefixlen", "default_prefixlen", "max_prefixlen", "default_quota", "address_scope_id", "tags")
    assert [pool[name] for name in names] == [first["name"], "8", "8", "32", 0, None, []]
    assert (stack.ids, stack.get("address-scopes", ids["scope"])) == (without(ids, "scope"), None)


def test_what_neutron_would_refuse_is_refused_in_the_plan(stack):
    for template, words in (
        (site(prefixes=["10.60.0.0/16", "fd00::/48"]), "mix IPv4 and IPv6"),
        (site(min_prefixlen=25), "min_prefixlen of 25 is above default_prefixlen of 24"),
        (site(max_prefixlen=33), "above 32"),
        (site(prefixes=["fd00::/48"]), "State min_prefixlen too"),
        (site({"ip_version": 6}), "address scope is not for IPv4"),
        (site(subnet={"ip_version": 6}), "subnet pool is for IPv4"),
        (site(subnet={"prefixlen": 30}, max_prefixlen=28), "lengths of 8 to 28"),
    ):
        assert words in stack.refused(template)
    stack.apply(site(default_prefixlen=None, subnet={"prefixlen": 24}))
    assert "State default_prefixlen too" in stack.refused(site(default_prefixlen=None, min_prefixlen=16))
    assert "has 10.60.0.0/16, and its prefixes can only grow" in stack.refused(site(prefixes=["10.60.0.0/17"]))


def test_a_pool_is_replaced_in_its_scope_and_a_subnet_moves_to_another(stack):
    stack.apply(site())
    old = stack.ids
    stack.apply(site(prefixes=["10.60.0.0/17"]), replace=["pool"])
    assert [key for key, id in sorted(stack.ids.items()) if id != old[key]] == ["pool", "sub"]
    assert stack.get("subnets", "sub")["subnetpool_id"] == stack.ids["pool"]

    other = {"other": resource("Neutron::SubnetPool", name=stack.name, prefixes=["10.61.0.0/16"], min_prefixlen=24)}
    stack.apply(without(site(subnet={"subnetpool": stack.name}), "pool", "scope") | other)
    assert stack.get("subnets", "sub")["cidr"] == "10.61.0.0/24"


def test_what_strangers_add_is_left_alone(stack, stranger):
    stack.apply(site())
    pool, scope = stack.ids["pool"], stack.ids["scope"]
    stack.call("PUT", f"/subnetpools/{pool}", {"subnetpool": {"prefixes": ["10.60.0.0/16", "10.99.0.0/16"]}})
    plan = stack.plan()
    assert (plan.work, [(each.key, each.repaired) for each in plan.drift]) == ([], [("pool", False)])
    stranger.make(
        "subnets", name="theirs", network_id=stranger.make("networks")["id"], subnetpool_id=pool, ip_version=4
    )
    stranger.make("subnetpools", name="theirs", prefixes=["10.5.0.0/16"], address_scope_id=scope)
    message = stack.refused(without(site(), "scope", "pool", "sub"))
    assert "subnet theirs is drawn from it" in message
    assert "subnet pool theirs is in it" in message


def test_a_shared_scope_stays_shared(sandbox, stack):
    stack.session.login = stacks.Login(settings=sandbox.cloud_config("admin"), isolated=True)
    for shared in (False, True):
        stack.apply({"scope": resource("Neutron::AddressScope", shared=shared)})
    assert stack.get("address-scopes", "scope")["shared"] is True
    assert "cannot undo" in stack.refused({"scope": resource("Neutron::AddressScope")})


def test_a_lost_reply_makes_no_twin_and_takes_no_namesake(sandbox, stack, stranger):
    theirs = stranger.make("address-scopes", name="same", ip_version=4)["id"]
    faults = [
        sandbox.inject(Fault(method="POST", path=path, reset=True, when="after"))
        for path in ("^/address-scopes$", "^/subnetpools$", "^/subnets$")
    ]
    stack.apply(site({"name": "same"}))
    assert [fault.hits for fault in faults] == [1, 1, 1]
    assert {each["id"] for each in stack.call("GET", "/address-scopes")} - {theirs} == {stack.ids["scope"]}
    assert [each["id"] for each in stack.call("GET", "/subnetpools")] == [stack.ids["pool"]]


@pytest.mark.parametrize("is_named", [True, False])
def test_recovery_finds_the_pool_by_its_mark_and_the_scope_by_its_name(stack, stranger, is_named):
    template = site({"name": stack.name} if is_named else {})
    stack.apply(template)
    ids = stack.ids
    namesake = stranger.make("address-scopes", name=stack.get("address-scopes", "scope")["name"], ip_version=4)
    stranger.make("subnetpools", name="theirs", prefixes=["10.5.0.0/16"], address_scope_id=namesake["id"])
    lose_state(stack)
    assert "holds objects with its mark" in stack.refused(template)
    takeover = take(stack, stacks.recover, stack.source(template))
    assert (stack.ids, takeover.next_plan.work, takeover.next_plan.drift) == (ids, [], [])


def test_terraform_makes_them_and_reads_them_back(stack):
    (main := stack.folder / "main.tf").write_text(text := TERRAFORM.replace("NAME", stack.name))
    said = stack.apply(main).outputs["said"].value
    assert said == [[stack.ids["openstack_networking_subnetpool_v2.pool"], 8, 4, 0, "", stack.api.project_id]] * 2
    main.write_text(text.replace("10.60.7.0", "10.61.7.0"))
    assert "10.61.7.0/24 is not in its subnet pool" in stack.refused(main)
    main.write_text(text.replace("default_prefixlen = 24", 'project_id = "other"', 1))
    assert "not the project that its provider" in stack.refused(main)
