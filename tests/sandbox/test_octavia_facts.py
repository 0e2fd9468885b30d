"""Facts about Octavia that also hold on a real cloud."""

import pytest
from support.balancers import Octavia

pytestmark = pytest.mark.lab

POOL = {"protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
LISTENER = {"protocol": "HTTP", "protocol_port": 80}
MONITOR = {"type": "HTTP", "delay": 2, "timeout": 1, "max_retries": 1}


@pytest.fixture
def octavia(stage):
    client = Octavia(stage.api)
    yield client
    for balancer in client.get(f"/loadbalancers?name={stage.mark}"):
        client.settled(balancer["id"])
        client("DELETE", f"/loadbalancers/{balancer['id']}?cascade=true")
        client.settled(balancer["id"])


def test_a_balancer_with_its_children_and_ports(stage, octavia):
    subnet, far = stage.subnet(), stage.subnet("10.0.1.0/24")
    policy = {"action": "REDIRECT_TO_POOL", "redirect_pool": {"name": "p"}, "position": 9}
    graph = {
        "pools": [POOL | {"name": "p", "healthmonitor": MONITOR | {"tags": [stage.mark]}}],
        "listeners": [LISTENER | {"default_pool": {"name": "p"}, "l7policies": [policy]}],
    }
    fields = {"name": stage.mark, "vip_subnet_id": subnet["id"], **graph}
    made = octavia("POST", "/loadbalancers", {"loadbalancer": fields})
    id, pool, listener = made["id"], made["pools"][0]["id"], made["listeners"][0]["id"]
    path, members = f"/loadbalancers/{id}", f"/pools/{pool}/members"
    another = {"listener": LISTENER | {"loadbalancer_id": id}}
    assert made["provisioning_status"] == "PENDING_CREATE"
    assert octavia.refusal("POST", "/listeners", another) == (
        409,
        f"Load Balancer {id} is immutable and cannot be updated.",
    )
    assert octavia.settled(id) == "ACTIVE"

    (monitor,) = octavia.get(f"/healthmonitors?tags={stage.mark}")
    assert [monitor[key] for key in ("http_method", "url_path", "expected_codes")] == ["GET", "/", "200"]
    policy = octavia.get(f"/listeners/{listener}")["l7policies"][0]["id"]
    assert octavia.get(f"/l7policies/{policy}")["position"] == 1
    lasting = [
        octavia.refusal("POST", "/listeners", another),
        octavia.refusal("POST", "/pools", {"pool": POOL | {"listener_id": listener}}),
        octavia.refusal("POST", "/healthmonitors", {"healthmonitor": MONITOR | {"pool_id": pool}}),
        octavia.refusal("DELETE", f"/pools/{pool}"),
    ]
    assert [(status, "already" in text or "in use" in text) for status, text in lasting] == [(409, True)] * 4
    assert [octavia.refusal("DELETE", path)[0], octavia.refusal("GET", "/pools?colour=red")[0]] == [400, 400]
    assert octavia.refusal("GET", f"/pools/{id}") == (404, f"Pool {id} not found.")
    orphans = stage.api.reply("load-balancer", "GET", f"/lbaas/pools/{id}/members")
    assert (orphans.status, orphans.body["description"]) == (404, f"Pool {id} not found.")

    first, second = ({"address": f"10.0.1.{n}", "protocol_port": 80, "subnet_id": far["id"]} for n in (201, 202))
    kept = octavia.add(id, members, **first, tags=["theirs"], weight=5)
    assert octavia.refusal("POST", members, {"member": first})[1].startswith("Another member on this pool is already")
    assert octavia.refusal("PUT", f"{members}/{kept}", {"member": {"address": "10.0.1.9"}})[0] == 400
    assert (
        octavia.reply("PUT", f"{members}?additive_only=true", {"members": [second | {"tags": ["new"]}]}).status == 202
    )
    octavia.settled(id)
    assert sorted((each["weight"], each["tags"]) for each in octavia.get(members)) == [(1, ["new"]), (5, ["theirs"])]
    octavia("PUT", members, {"members": [first]})
    octavia.settled(id)
    assert [(each["id"], each["weight"], each["tags"]) for each in octavia.get(members)] == [(kept, 1, ["theirs"])]

    def ports():
        listed = [port for each in (subnet, far) for port in stage.get(f"/ports?network_id={each['network_id']}")]
        return sorted(
            (port["name"][:-37], port["device_owner"], port["project_id"] == stage.api.project_id) for port in listed
        )

    vip = stage.get(f"/ports/{made['vip_port_id']}")
    assert (vip["device_id"], vip["admin_state_up"]) == (f"lb-{id}", False)
    assert stage.status("GET", f"/security-groups/{vip['security_groups'][0]}") == 404
    hidden = [(f"octavia-lb-{role}", "compute:nova", False) for role in ("member", "vrrp")]
    assert ports() == [("octavia-lb", "Octavia", True), *hidden]
    assert stage.status("DELETE", f"/subnets/{far['id']}") == 409

    octavia("PUT", path, {"loadbalancer": {"tags": ["lab_fail=update"]}})
    assert (octavia.settled(id), octavia.get(f"/listeners/{listener}")["provisioning_status"]) == ("ERROR", "ERROR")
    assert octavia.refusal("PUT", path, {"loadbalancer": {"tags": []}})[1].startswith("Invalid state ERROR")
    assert octavia.refusal("DELETE", f"/listeners/{listener}")[0] == 409
    octavia("DELETE", f"{path}?cascade=true")
    assert (octavia.settled(id), octavia.refusal("GET", f"/pools/{pool}")[0], ports()) == ("gone", 404, [])


def test_a_refused_child_leaves_the_vip_port_behind(stage, octavia):
    subnet = stage.subnet()
    fields = {"name": stage.mark, "vip_subnet_id": subnet["id"], "listeners": [LISTENER, LISTENER]}
    assert octavia.refusal("POST", "/loadbalancers", {"loadbalancer": fields})[0] == 409
    (port,) = stage.get(f"/ports?network_id={subnet['network_id']}&device_owner=Octavia")
    assert octavia.settled(port["device_id"].removeprefix("lb-")) == "gone"
    stage("DELETE", f"/ports/{port['id']}")
