"""Facts about Manila that also hold on a real cloud."""

import pytest
from support.api import until
from support.services.manila import Manila

pytestmark = pytest.mark.lab


def test_a_share_takes_one_change_at_a_time(api):
    manila = Manila(api)
    assert manila.status("POST", "/shares", share={"size": 1, "share_proto": "NFS", "is_public": True}) == 403
    assert manila.status("POST", "/shares", share={"size": 1, "share_proto": "NFS", "share_type": "networked"}) == 400
    share = manila("POST", "/shares", share={"size": 1, "share_proto": "nfs", "name": "first"})
    path, rule = f"/shares/{share['id']}", {"access_type": "ip", "access_to": "10.0.0.1"}
    assert (share["status"], share["share_proto"], share["share_type_name"]) == ("creating", "NFS", "default")
    manila.wait(path)
    assert manila("PUT", path, share={"name": "ignored", "display_description": "said"})["name"] == "first"
    assert manila.status("POST", f"{path}/metadata", metadata={"a": ""}) == 400

    made = manila("POST", f"{path}/action", allow_access=rule)
    assert (made["state"], made["access_level"]) == ("queued_to_apply", "rw")
    for other in ("10.0.0.1/32", "10.0.0.1/24"):
        assert manila.status("POST", f"{path}/action", allow_access=rule | {"access_to": other}) == 400
    until(lambda: manila.rules(share["id"]) == {"10.0.0.1": "rw"})

    assert manila.status("POST", f"{path}/action", extend={"new_size": 2}) == 202
    assert manila.wait(path)["size"] == 2
    snapshot = "/snapshots/" + manila("POST", "/snapshots", snapshot={"share_id": share["id"]})["id"]
    manila.wait(snapshot)
    assert manila.status("DELETE", path) == 403
    manila.remove(snapshot)
    manila.remove(path)
    assert manila.status("GET", f"/share-access-rules?share_id={share['id']}") == 400


def test_a_share_network_has_ports_while_it_serves_a_share(api, stage):
    manila, network = Manila(api), stage.make("networks")["id"]
    subnet = stage.make("subnets", network_id=network, cidr="10.1.0.0/24", ip_version=4)["id"]
    place = {"neutron_net_id": network, "neutron_subnet_id": subnet}
    assert manila.status("POST", "/share-networks", share_network={"neutron_subnet_id": subnet}) == 400
    made = manila("POST", "/share-networks", share_network=place)
    path, fields = f"/share-networks/{made['id']}", {"size": 1, "share_proto": "NFS", "share_type": "networked"}
    assert [(each["neutron_subnet_id"], each["cidr"]) for each in made["share_network_subnets"]] == [(subnet, None)]
    share = "/shares/" + manila("POST", "/shares", share=fields | {"share_network_id": made["id"]})["id"]
    manila.wait(share)

    def owners():
        return {port["device_owner"] for port in stage.get(f"/ports?network_id={network}")} - {"network:dhcp"}

    assert owners() == {"manila:share"}
    assert (manila.status("PUT", path, share_network=place), manila.status("DELETE", path)) == (403, 409)
    manila.remove(share)
    manila.remove(path)
    until(lambda: not owners())
