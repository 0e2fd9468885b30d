"""Load balancers: few calls, other people's children, replacement, failure, and crashes."""

from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12
from support.api import until
from support.balancers import Octavia
from support.crashes import killed_at, killed_on
from support.stack import ref, resource, server, summary

from trueup.model.diagnostics import TrueupError
from trueup.sandbox import Fault
from trueup.sandbox.load_balancer import provisioning

POOL = {"protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}


def member(number, pool="pool", **more):
    fields = {"address": f"10.7.0.{200 + number}", "protocol_port": 80} | more
    return resource("Octavia::PoolMember", pool=ref(pool), **fields)


def tier(members=0, family="Octavia", weight=1, **balancer):
    return {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.7.0.0/24"),
        "balancer": resource(f"{family}::LoadBalancer", vip_subnet=ref("subnet"), **balancer),
        "listener": resource(f"{family}::Listener", loadbalancer=ref("balancer"), protocol="HTTP", protocol_port=80),
        "pool": resource(f"{family}::Pool", listener=ref("listener"), **POOL),
        "monitor": resource(
            f"{family}::HealthMonitor", pool=ref("pool"), type="TCP", delay=5, timeout=3, max_retries=2
        ),
    } | {f"member{n}": member(n, weight=weight) for n in range(members)}


PUBLIC = {
    "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
    "leg": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
    "address": resource(
        "Neutron::FloatingIP", floating_network="public", port_id={"get_attr": ["balancer", "vip_port_id"]}
    ),
}


@pytest.fixture
def octavia(api):
    return Octavia(api)


def calls(stack):
    """The last run's writes to Octavia, each as its method and its collection."""
    paths = [(each.split()[0], each.partition("/lbaas/")[2].partition("?")[0].split("/")) for each in stack.writes]
    return [f"{method} {[each for each in path if each.isalnum()][-1]}" for method, path in paths if path[0]]


def addresses(stack, octavia):
    return sorted(each["address"][-3:] for each in octavia.get(f"/pools/{stack.ids['pool']}/members"))


def test_a_tier_takes_one_call_to_make_and_one_to_delete_and_keeps_its_addresses_when_replaced(stack, octavia):
    far = {
        "far": resource("Neutron::Net"),
        "far_subnet": resource("Neutron::Subnet", network=ref("far"), cidr="10.8.0.0/24"),
        "remote": member(9, subnet=ref("far_subnet"), address="10.8.0.209") | {"depends_on": "balancer"},
    }
    stack.apply(tier(2) | PUBLIC)
    assert calls(stack) == ["POST loadbalancers"]
    old, floating = octavia.get(f"/loadbalancers/{stack.ids['balancer']}"), stack.get("floatingips", "address")
    assert floating["port_id"] == old["vip_port_id"]

    stack.apply(tier(2) | PUBLIC | far, replace=["balancer"])
    new, bound = octavia.get(f"/loadbalancers/{stack.ids['balancer']}"), stack.get("floatingips", "address")
    assert calls(stack)[:2] == ["DELETE loadbalancers", "POST loadbalancers"] and len(calls(stack)) <= 3
    assert new["id"] != old["id"] and new["vip_address"] == old["vip_address"]
    assert (bound["id"], bound["port_id"]) == (floating["id"], new["vip_port_id"])
    assert (addresses(stack, octavia), stack.plan().drift) == (["200", "201", "209"], [])

    stack.destroy(lose=())
    assert calls(stack) == ["DELETE loadbalancers"]


@pytest.mark.lab
def test_members_change_together_and_those_of_others_stay(stack, octavia):
    stack.apply(tier())
    members = f"/pools/{stack.ids['pool']}/members"
    theirs = octavia.add(stack.ids["balancer"], members, address="10.7.0.209", protocol_port=80, weight=7)
    assert "which is not the stack's, has the same address and port" in stack.refused(tier() | {"m": member(9)})
    stack.apply(tier(3))
    assert calls(stack) == ["PUT members"]
    ids = stack.ids
    stack.apply(tier(3, weight=4))
    assert (calls(stack), stack.ids) == (["PUT members"], ids)
    stack.apply(tier(2, weight=4))
    found = sorted((each["weight"], len(each["tags"])) for each in octavia.get(members))
    assert found == [(4, 2), (4, 2), (7, 0)]

    with pytest.raises(TrueupError, match="data"):
        stack.destroy(lose=())
    assert "lb member 10.7.0.209" in stack.plan({"resources": {}}).losses["balancer"]
    assert (stack.writes, octavia.get(f"{members}/{theirs}")["weight"]) == ([], 7)


def test_the_members_of_a_pool_that_someone_deleted_are_made_again(stack, sandbox, octavia):
    stack.apply(tier(2))
    octavia("DELETE", f"/pools/{stack.ids['pool']}")
    octavia.settled(stack.ids["balancer"])
    stack.apply()
    assert len(addresses(stack, octavia)) == 2


def test_a_child_that_is_added_after_the_plan_stops_the_cascade(stack, sandbox, octavia):
    stack.apply(tier() | PUBLIC)
    ids = stack.ids

    def add(request):
        octavia.add(ids["balancer"], f"/pools/{ids['pool']}/members", address="10.7.0.209", protocol_port=80)

    sandbox.inject(Fault(method="PUT", path="^/floatingips/", hook=add))
    outcome = stack.attempt({key: each for key, each in tier().items() if key in ("net", "subnet")}, lose=["address"])
    assert "it now has lb member 10.7.0.209" in outcome.errors[0].message
    assert addresses(stack, octavia) == ["209"]


def test_the_balancer_does_not_wait_for_the_servers_of_its_members(stack, sandbox, octavia):
    web = server(networks=[{"subnet": ref("subnet")}], metadata={"lab_delay": "0.3"})
    stack.apply(
        tier(family="Neutron::LBaaS") | {"web": web, "m": member(0, address={"get_attr": ["web", "first_address"]})}
    )
    done = [each.key for each in stack.events if each.phase == "done"]
    assert calls(stack) == ["POST loadbalancers", "POST members"]
    assert done.index("monitor") < done.index("web") < done.index("m")


def test_a_step_waits_while_someone_else_changes_the_balancer(stack, sandbox, octavia):
    stack.apply(tier())
    path, change = f"/loadbalancers/{stack.ids['balancer']}", {"loadbalancer": {"tags": []}}
    change["loadbalancer"]["tags"] = [*octavia.get(path)["tags"], "lab_delay=0.2"]
    sandbox.inject(Fault(method="POST", path="/members$", hook=lambda request: octavia("PUT", path, change)))
    stack.apply(tier(1))
    assert [each.status for each in sandbox.requests if each.is_write and each.path.endswith("members")] == [409, 201]


def test_a_refused_child_fails_alone_and_leaves_no_port(stack, sandbox):
    sandbox.settings.quotas["healthmonitor"] = 0
    assert "quota of 0 for healthmonitor is 1 short" in stack.refused(tier())
    sandbox.inject(Fault(service="load-balancer", path="/quotas/", status=403, times=None))
    outcome = stack.attempt(tier())
    assert [(each.address, each.code) for each in outcome.errors] == [("monitor", "quota")]
    assert len(stack.call("GET", "/ports?device_owner=Octavia")) == 1


@pytest.mark.parametrize("failure", ["create", "update"])
def test_a_balancer_in_error_is_replaced_with_its_address(stack, octavia, failure):
    def configuration(*tags, port=80):
        return stack.terraform(f"""
            data "openstack_networking_network_v2" "a" {{ name = "shared" }}
            resource "openstack_lb_loadbalancer_v2" "a" {{
              vip_network_id = data.openstack_networking_network_v2.a.id
              tags           = {str([*tags]).replace("'", '"')}
            }}
            resource "openstack_lb_listener_v2" "a" {{
              loadbalancer_id = openstack_lb_loadbalancer_v2.a.id
              protocol        = "TCP"
              protocol_port   = {port}
            }}""")

    key, options = "openstack_lb_loadbalancer_v2.a", {}
    if failure == "update":
        stack.apply(configuration())
    assert "is in status ERROR" in stack.attempt(configuration(f"lab_fail={failure}")).errors[0].message
    (old,) = octavia.get("/loadbalancers")
    if failure == "update":
        assert f"--replace {key}" in stack.refused(configuration(port=81))
        options = {"replace": [key]}
    stack.apply(configuration(port=81), **options)
    (new,) = octavia.get("/loadbalancers")
    assert (new["provisioning_status"], new["vip_address"]) == ("ACTIVE", old["vip_address"])
    assert [each["protocol_port"] for each in octavia.get("/listeners")] == [81]


def test_a_pool_in_error_is_replaced_with_its_members(stack, sandbox, octavia, monkeypatch):
    stack.apply(tier(1))
    with monkeypatch.context() as patch:
        patch.setattr(provisioning, "asks_to_fail", lambda row, operation: operation == "update")
        octavia("PUT", f"/pools/{stack.ids['pool']}", {"pool": {"description": ""}})
        assert octavia.settled(stack.ids["balancer"]) == "ACTIVE"
    assert "--replace pool" in stack.refused(tier(2))
    stack.apply(tier(2), replace=["pool"])
    assert (calls(stack)[:2], addresses(stack, octavia)) == (["DELETE pools", "POST pools"], ["200", "201"])


def test_a_listener_gets_a_new_certificate_before_the_old_one_goes(stack, octavia):
    def template(name):
        key = ec.generate_private_key(ec.SECP256R1())
        subject, now = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.now(UTC)
        unsigned = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now, now + timedelta(days=1))
        bundle = pkcs12.serialize_key_and_certificates(None, key, unsigned.sign(key, SHA256()), None, NoEncryption())
        payload = {"payload": b64encode(bundle).decode(), "payload_content_encoding": "base64"}
        secure = {"protocol": "TERMINATED_HTTPS", "protocol_port": 443, "default_tls_container_ref": ref("bundle")}
        return tier() | {
            "bundle": resource("Barbican::Secret", payload_content_type="application/octet-stream", **payload),
            "listener": resource("Octavia::Listener", loadbalancer=ref("balancer"), **secure),
        }

    stack.apply(template("old.example.test"))
    listener = stack.ids["listener"]
    done = stack.apply(template("new.example.test"), lose=["bundle"]).done
    assert [(step.action, step.key) for step in done] == [
        ("create", "bundle"),
        ("update", "listener"),
        ("delete", "bundle"),
    ]
    assert octavia.get(f"/listeners/{listener}")["default_tls_container_ref"].endswith(stack.ids["bundle"])


def test_a_floating_ip_that_someone_else_bound_follows_a_replacement(stack, octavia):
    template = tier() | {key: PUBLIC[key] for key in ("router", "leg")}
    stack.apply(template)

    def vip():
        return octavia.get(f"/loadbalancers/{stack.ids['balancer']}")["vip_port_id"]

    public = stack.call("GET", "/networks?name=public")[0]["id"]
    id = stack.call("POST", "/floatingips", {"floatingip": {"floating_network_id": public, "port_id": vip()}})["id"]
    assert "its connections end" in stack.refused(template, replace=["balancer"], no_interrupt=True)
    stack.apply(template, replace=["balancer"])
    assert stack.get("floatingips", id)["port_id"] == vip()
    stack.call("DELETE", f"/floatingips/{id}")


@pytest.mark.parametrize("fault", [{"when": "after", "reset": True}, {"act_later": 0.35}])
def test_a_lost_reply_leaves_each_child_once(stack, sandbox, octavia, fault):
    sandbox.inject(Fault(method="POST", path="/loadbalancers$", **fault))
    sandbox.inject(Fault(method="PUT", path="/members$", when="after", reset=True))
    assert stack.attempt(tier(1)).succeeded
    until(lambda: len(octavia.get("/loadbalancers")) == 1 + ("act_later" in fault))
    stack.apply(tier(4))
    assert [len(octavia.get(f"/{each}")) for each in ("loadbalancers", "listeners", "pools")] == [1, 1, 1]
    assert addresses(stack, octavia) == ["200", "201", "202", "203"]


def test_policies_take_their_positions_in_whatever_order_they_are_declared(stack, octavia):
    def policies(*positions):
        fields = {"listener": ref("listener"), "action": "REJECT"}
        return {
            f"p{n}": resource("Octavia::L7Policy", name=f"p{n}", position=at, **fields)
            for n, at in enumerate(positions)
        }

    def order():
        return [each["name"] for each in sorted(octavia.get("/l7policies"), key=lambda each: each["position"])]

    stack.apply(tier())
    stack.apply(tier() | policies(3, 2, 1))
    assert order() == ["p2", "p1", "p0"]
    stack.apply(tier() | policies(2, 1, 3))
    assert order() == ["p1", "p0", "p2"]


def test_a_set_of_members_changes_only_those_that_differ(stack, octavia):
    def configuration(*numbers, ignored=""):
        return stack.terraform(f"""
            data "openstack_networking_network_v2" "a" {{ name = "shared" }}
            resource "openstack_lb_loadbalancer_v2" "a" {{ vip_network_id = data.openstack_networking_network_v2.a.id }}
            resource "openstack_lb_pool_v2" "a" {{
              loadbalancer_id = openstack_lb_loadbalancer_v2.a.id
              protocol        = "TCP"
              lb_method       = "SOURCE_IP"
            }}
            resource "openstack_lb_members_v2" "a" {{
              pool_id = openstack_lb_pool_v2.a.id
              lifecycle {{ ignore_changes = [{ignored}] }}
              dynamic "member" {{
                for_each = {[*numbers]}
                content {{
                  address       = "10.7.0.${{member.value}}"
                  protocol_port = 80
                }}
              }}
            }}""")

    stack.apply(configuration(1, 2))
    assert [each["name"] for each in octavia.get("/pools")] == [""]
    steps = summary(stack.apply(configuration(3, 2)).done)
    assert [(action, key.rpartition("/")[2]) for action, _, key in steps] == [
        ("create", "member_10.7.0.3_80"),
        ("delete", "member_10.7.0.1_80"),
    ]
    assert not stack.plan(configuration(4, ignored="member")).work


def test_what_octavia_would_refuse_is_refused_in_the_plan(stack):
    def listener(**more):
        return resource("Octavia::Listener", loadbalancer=ref("balancer"), **{"protocol_port": 443} | more)

    faults = {
        "second": (listener(protocol="TCP", protocol_port=80), "listener has the same port"),
        "tls": (listener(protocol="TERMINATED_HTTPS"), "needs default_tls_container_ref"),
        "udp": (listener(protocol="UDP", default_pool=ref("pool")), "cannot send to a pool for HTTP"),
        "rival": (resource("Octavia::Pool", listener=ref("listener"), **POOL), "pool has the same listener"),
        "policy": (
            resource("Octavia::L7Policy", listener=ref("listener"), action="REDIRECT_TO_URL"),
            "needs redirect_url",
        ),
    }
    text = stack.refused(tier(vip_address="10.9.0.1") | {key: each[0] for key, each in faults.items()})
    assert [words for _, words in faults.values() if words not in text] == []
    assert "10.9.0.1 is not a host address of subnet" in text


@pytest.mark.parametrize("change", ["create", "scale", "replace", "destroy"])
def test_the_same_command_finishes_after_a_crash(request, sandbox, stack, octavia, change):
    before, after = {"create": (None, tier(1)), "scale": (tier(), tier(2)), "destroy": (tier(1), None)}.get(
        change, (tier(1), tier(1, vip_address="10.7.0.99"))
    )

    def go(template):
        if template:
            assert stack.attempt(template).succeeded
        elif stack.exists:
            stack.destroy(lose=())

    def run(instant):
        go(before)
        with killed_at(instant) as killer:
            go(after)
        go(after)
        assert not after or not stack.plan().has_changes
        found = [len(octavia.get(f"/{each}")) for each in ("loadbalancers", "listeners", "pools", "healthmonitors")]
        found += addresses(stack, octavia) if after else []
        go(None)
        return found, killer.instants

    expected, instants = run(10**9)
    stride = 1 if request.config.getoption("--thorough") else 17
    for instant in range(stride // 2 + 10 * (stride > 1), instants, stride):
        assert run(instant)[0] == expected, f"killed at instant {instant} of {instants}"


def test_a_crash_after_the_create_call_loses_no_child(stack, sandbox, octavia):
    with killed_on("POST", "/loadbalancers$"):
        stack.attempt(tier(2))
    stack.apply(tier(2))
    assert (calls(stack), addresses(stack, octavia)) == ([], ["200", "201"])


def test_the_plan_knows_the_vip_as_a_place_for_a_floating_ip_and_as_a_public_address(stack, sandbox):
    assert "no router joins subnet subnet" in stack.refused(tier() | {"address": PUBLIC["address"]})
    stack.apply({"balancer": resource("Octavia::LoadBalancer", vip_subnet="public-v4")})
    assert [*stack.plan({"resources": {}}).released_addresses] == ["balancer"]


def test_a_flavor_is_found_by_name_in_each_spelling(stack, sandbox, octavia):
    text = """
        data "openstack_networking_network_v2" "a" { name = "shared" }
        data "openstack_lb_flavor_v2" "a" { name = "single" }
        resource "openstack_lb_loadbalancer_v2" "a" {
          vip_network_id = data.openstack_networking_network_v2.a.id
          FLAVOR
        }"""
    stack.apply(stack.terraform(text.replace("FLAVOR", 'flavor = "single"')))
    assert octavia.get("/loadbalancers")[0]["flavor_id"] == octavia.get("/flavors")[0]["id"]
    assert not stack.plan(stack.terraform(text.replace("FLAVOR", "flavor_id = data.openstack_lb_flavor_v2.a.id"))).work


def test_the_security_groups_that_octavia_takes_from_a_port_are_reported_and_left(stack, octavia):
    configuration = stack.terraform("""
        data "openstack_networking_network_v2" "a" { name = "shared" }
        resource "openstack_networking_secgroup_v2" "a" { name = "vip" }
        resource "openstack_networking_port_v2" "a" {
          network_id         = data.openstack_networking_network_v2.a.id
          security_group_ids = [openstack_networking_secgroup_v2.a.id]
        }
        resource "openstack_lb_loadbalancer_v2" "a" { vip_port_id = openstack_networking_port_v2.a.id }""")
    stack.apply(configuration)
    assert {(each.kind, each.repaired) for each in stack.plan().drift} == {("port", False)}
    port = stack.ids["openstack_networking_port_v2.a"]
    stack.apply(configuration, replace=["openstack_lb_loadbalancer_v2.a"])
    assert octavia.get("/loadbalancers")[0]["vip_port_id"] == port
