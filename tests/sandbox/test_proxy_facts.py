"""Facts about Nova's proxies for Neutron, which hold on the sandbox and, with --cloud, on a real cloud."""

from functools import partial

import pytest

pytestmark = pytest.mark.lab


def test_security_groups(api, stage):
    nova = partial(api.reply, "compute", version="2.1")
    fields = {"name": stage.mark, "description": "a"}
    group = nova("POST", "/os-security-groups", {"security_group": fields}).body["security_group"]
    path = f"/os-security-groups/{group['id']}"
    assert group == fields | {"id": group["id"], "tenant_id": api.project_id, "rules": []}
    assert nova("GET", path, version="2.36").status == 404

    ping = {"parent_group_id": group["id"], "ip_protocol": "icmp", "from_port": -1, "to_port": -1}
    made = nova("POST", "/os-security-group-rules", {"security_group_rule": ping | {"group_id": group["id"]}})
    id, remote = made.body["security_group_rule"]["id"], {"name": stage.mark, "tenant_id": api.project_id}
    assert nova("GET", path).body["security_group"]["rules"] == [ping | {"id": id, "group": remote, "ip_range": {}}]
    assert stage.get(f"/security-group-rules/{id}")["port_range_min"] is None
    assert [nova("DELETE", each).status for each in (f"/os-security-group-rules/{id}", path, path)] == [202, 202, 404]


def test_floating_ips(api, stage):
    nova = partial(api.reply, "compute", version="2.1")
    assert nova("POST", "/os-floating-ips", {"pool": "shared"}).status == 404
    floating = nova("POST", "/os-floating-ips", {"pool": "public"}).body["floating_ip"]
    id, address = floating["id"], stage.get(f"/floatingips/{floating['id']}")["floating_ip_address"]
    assert floating == {"id": id, "ip": address, "pool": "public", "fixed_ip": None, "instance_id": None}
    assert [nova(method, f"/os-floating-ips/{id}").status for method in ("DELETE", "GET")] == [202, 404]
