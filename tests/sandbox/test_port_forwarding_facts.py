"""How Neutron treats a floating IP's port forwardings. These tests pass on the sandbox and on a real cloud."""

import pytest

pytestmark = pytest.mark.lab


def test_a_forwarding_holds_its_floating_ip_and_its_path_and_goes_with_its_address(stage):
    public, subnet = stage.named("networks", "public"), stage.subnet()
    router = "/routers/" + stage.make("routers", external_gateway_info={"network_id": public})["id"]
    port = stage.make("ports", network_id=subnet["network_id"], fixed_ips=[{"ip_address": "10.0.0.5"}])["id"]
    ip, other = ("/floatingips/" + stage.make("floatingips", floating_network_id=public)["id"] for _ in range(2))
    path = f"{ip}/port_forwardings"
    usual = {"internal_port_id": port, "internal_ip_address": "10.0.0.5", "protocol": "tcp"}
    usual |= {"external_port": 2222, "internal_port": 22}

    def forward(**fields):
        return stage.reply("POST", path, {"port_forwarding": usual | fields})

    def bind(floating, port):
        return stage.status("PUT", floating, {"floatingip": {"port_id": port}})

    assert forward().status == 400  # No router joins the two yet.
    stage("PUT", f"{router}/add_router_interface", {"subnet_id": subnet["id"]})
    assert [bind(other, port), forward().status, bind(other, None)] == [200, 409, 200]
    made = stage("POST", path, {"port_forwarding": usual})
    assert (usual | {"description": ""}).items() <= made.items()
    shown = stage.get(ip)
    assert (shown["port_id"], f"/routers/{shown['router_id']}") == (None, router)
    assert shown["port_forwardings"] == [usual | {"id": made["id"]}]

    refused = [{"external_port": 2223}, {"internal_port": 23}, {"protocol": "udp", "internal_ip_address": "10.0.0.6"}]
    assert [forward(**each).status for each in refused] == [400] * 3
    assert [bind(ip, port), stage.status("DELETE", ip)] == [409, 409]
    assert stage.status("PUT", f"{router}/remove_router_interface", {"subnet_id": subnet["id"]}) == 409
    assert stage.status("PUT", router, {"router": {"external_gateway_info": {}}}) == 409
    changed = stage("PUT", f"{path}/{made['id']}", {"port_forwarding": {"internal_port": 23, "description": "a"}})
    assert (changed["internal_port"], changed["description"]) == (23, "a")

    stage("PUT", f"/ports/{port}", {"port": {"fixed_ips": [{"ip_address": "10.0.0.6"}]}})
    assert (stage.get(path), stage.get(ip)["router_id"]) == ([], None)
    assert forward(internal_ip_address="10.0.0.6").status == 201
    stage("DELETE", f"/ports/{port}")
    assert stage.get(path) == []
