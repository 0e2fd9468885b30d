"""Facts about Nova that hold on the sandbox and, with --cloud, on a real cloud."""

import uuid

import pytest
from support.api import until
from support.stage import existing

pytestmark = pytest.mark.lab

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f kept comment"
SERVER_KEYS = """
    accessIPv4 accessIPv6 addresses created flavor hostId id image links metadata name status tenant_id user_id updated
    OS-DCF:diskConfig progress OS-EXT-AZ:availability_zone config_drive key_name OS-SRV-USG:launched_at locked tags
    OS-SRV-USG:terminated_at OS-EXT-STS:task_state OS-EXT-STS:vm_state OS-EXT-STS:power_state description
    os-extended-volumes:volumes_attached trusted_image_certificates server_groups locked_reason
"""


def attach(stage, server, volume_id, **options):
    return stage.reply(
        "POST", f"{server}/os-volume_attachments", {"volumeAttachment": {"volumeId": volume_id}}, **options
    )


def listed_volumes(stage, server):
    return {each["id"] for each in stage.get(server)["os-extended-volumes:volumes_attached"]}


def test_server_body_filters_and_deletion(stage):
    created = stage.make("servers", **stage.server_fields(tags=[stage.mark], metadata={"a": "1"}))
    server = f"/servers/{created['id']}"
    assert [each["status"] for each in stage.get(f"/servers/detail?tags={stage.mark}")] == ["BUILD"]
    body = stage.wait(server, "ACTIVE")
    assert set(body) == set(SERVER_KEYS.split())
    assert set(stage.get("/servers/detail")[0]) - {"security_groups"} == set(body) - {"server_groups"}
    assert body["flavor"]["original_name"] == "m1.small"
    assert set(stage.get(server, version="2.46")["flavor"]) == {"id", "links"}
    for query in (f"name={stage.mark[1:-1]}", f"tags-any=x,{stage.mark}", "metadata=x", "description=x", "uuid=x"):
        assert created["id"] in [each["id"] for each in stage.get(f"/servers?{query}")], query
    assert stage.get(f"/servers?tags=x,{stage.mark}") == []
    assert [stage.status("GET", "/servers?colour=red", version=each) for each in ("2.74", "2.75")] == [200, 400]
    assert stage.status("GET", f"/servers?marker={uuid.uuid4()}") == 400
    assert "servers_links" in stage.reply("GET", f"/servers?tags={stage.mark}&limit=1").body

    assert stage("POST", f"{server}/metadata", {"metadata": {"b": "2"}}) == {"a": "1", "b": "2"}
    assert [stage.status("PUT", f"{server}/tags/x") for _ in range(2)] == [201, 204]
    assert stage.act(server, "lock") == 202
    assert stage.status("DELETE", f"{server}/metadata/a") == stage.status("DELETE", server) == 409
    assert stage.status("DELETE", f"{server}/tags/x") == 204
    assert stage.act(server, "unlock") == 202

    assert stage.status("DELETE", server) == 204
    stage.wait_gone(server)
    assert stage.status("DELETE", server) == 404
    (gone,) = stage.get(f"/servers/detail?changes-since={body['created']}&name={stage.mark}")
    assert (gone["status"], gone["tags"], gone["metadata"]) == ("DELETED", [], {})


def test_refused_create_leaks_a_reservation_only_when_refused_late(stage):
    volume = stage.volume()
    for fields in (
        {"flavorRef": "nope"},
        {"key_name": "nope"},
        {"availability_zone": "nope"},
        {"networks": [{"port": str(uuid.uuid4())}]},
        {"networks": [{"uuid": stage.make("networks")["id"]}]},
        {"security_groups": [{"name": "nope"}], "networks": [{"uuid": stage.named("networks", "shared")}]},
        {"id": str(uuid.uuid4())},
        {"tags": ["a/b"]},
        {"min_count": 2},
        {"block_device_mapping_v2": [existing(volume)]},  # imageRef alone does not count as boot index 0
    ):
        assert stage.attempt("servers", **stage.server_fields(existing(volume), **fields)).status == 400, fields
    for mappings in (
        [existing(volume, boot_index=2)],
        [existing(volume, boot_index=0)],
        [existing(volume), existing(str(uuid.uuid4()))],
    ):
        assert stage.attempt("servers", **stage.server_fields(*mappings)).status == 400, mappings
    assert stage.get(f"/volumes/{volume}")["status"] == "available"

    swap = {"source_type": "blank", "destination_type": "local", "guest_format": "swap", "volume_size": 4096}
    for later in (swap, {"source_type": "blank", "destination_type": "volume"}):
        assert stage.attempt("servers", **stage.server_fields(existing(volume), later)).status == 400
        leaked = stage.get(f"/volumes/{volume}")
        assert (leaked["status"], leaked["attachments"]) == ("reserved", [])
        assert stage.attempt("servers", **stage.server_fields(existing(volume))).status == 400
        (attachment,) = stage.get(f"/attachments?volume_id={volume}")
        assert stage.status("GET", f"/servers/{attachment['instance']}") == 404
        assert stage.status("DELETE", f"/attachments/{attachment['id']}") == 200
        assert stage.get(f"/volumes/{volume}")["status"] == "available"


def test_failed_spawn_frees_volumes_but_still_deletes_them_later(stage):
    doomed, kept = stage.volume(), stage.volume()
    mappings = existing(doomed, delete_on_termination=True), existing(kept)
    server = stage.server(*mappings, metadata={"lab_fail": "create"}, ends="ERROR")
    body = stage.get(server)
    assert body["fault"]["message"] and body["OS-SRV-USG:launched_at"] is None
    stage.wait(f"/volumes/{doomed}", "available")
    assert listed_volumes(stage, server) == {doomed, kept}
    assert attach(stage, server, kept).status == stage.act(server, "os-stop") == 409
    stage("DELETE", server)
    stage.wait_gone(f"/volumes/{doomed}")
    assert stage.get(f"/volumes/{kept}")["status"] == "available"


def test_volumes_of_a_running_server(stage):
    root = stage.volume(imageRef=stage.named("images", "cirros"))
    data, broken = stage.volume(), stage.volume(metadata={"lab_fail": "attach"})
    blank = {"source_type": "blank", "destination_type": "volume", "volume_size": 1, "delete_on_termination": True}
    server = stage.server(existing(root, boot_index=0), blank)
    disks = f"{server}/os-volume_attachments"
    (novas,) = listed_volumes(stage, server) - {root}
    assert stage.get(f"/volumes/{novas}")["name"] == server.rpartition("/")[2] + "-blank-vol"
    assert (stage.get(server)["image"], stage.get(f"{disks}/{root}")["device"]) == ("", "/dev/vda")
    assert "id" not in stage.get(f"{disks}/{root}", version="2.89")

    assert attach(stage, server, data).status == 200
    assert data in listed_volumes(stage, server)
    (held,) = stage.wait(f"/volumes/{data}", "in-use")["attachments"]
    assert held["device"] == "/dev/vdd"
    assert attach(stage, server, data).status == stage.status("DELETE", f"/volumes/{data}") == 400
    assert stage.status("DELETE", f"/attachments/{held['attachment_id']}") == 409
    flag = {"volumeAttachment": {"volumeId": root, "delete_on_termination": True}}
    assert [stage.status("PUT", f"{disks}/{root}", flag, version=each) for each in ("2.84", "2.85")] == [400, 202]
    assert stage.status("DELETE", f"{disks}/{root}") == 400

    assert [stage.act(f"/volumes/{root}", "os-extend", {"new_size": 2}, version=each) for each in ("3.41", "3.42")] == [
        400,
        202,
    ]
    assert stage.wait(f"/volumes/{root}", "in-use")["size"] == 2
    until(lambda: "extend_volume" in [each["action"] for each in stage.get(f"{server}/os-instance-actions")])

    assert attach(stage, server, broken, version="2.101")[::2] == (202, None)
    until(lambda: stage.get(f"{server}/os-instance-actions")[0]["message"] == "Error")
    assert broken not in listed_volumes(stage, server)

    assert stage.status("DELETE", f"{disks}/{data}") == 202
    until(lambda: data not in listed_volumes(stage, server))
    assert stage.get(f"/volumes/{data}")["status"] == "available"
    assert stage.status("DELETE", f"{disks}/{data}") == 404

    other = {"imageRef": stage.named("images", "ubuntu")}
    assert stage.act(server, "rebuild", other, version="2.92") == 400
    assert stage.get(server)["status"] == "ACTIVE"
    stage.wait(f"/snapshots/{stage.make('snapshots', volume_id=root, force=True)['id']}", "available")
    stage("DELETE", server)
    stage.wait_gone(f"/volumes/{novas}")
    stage.wait_gone(server)
    assert stage.get(f"/volumes/{root}")["status"] == "available"


def test_a_boot_volume_beside_an_image_keeps_showing_the_image(stage):
    cirros, data = stage.named("images", "cirros"), stage.volume()
    root = existing(stage.volume(imageRef=cirros), boot_index=0)
    server = stage.server(root, existing(data, device_name="vdf"), imageRef=cirros)
    assert stage.get(server)["image"]["id"] == cirros
    assert stage.get(f"{server}/os-volume_attachments/{data}")["device"] == "/dev/vdc"
    taken = {"volumeAttachment": {"volumeId": stage.volume(), "device": "/dev/vdc"}}
    assert stage("POST", f"{server}/os-volume_attachments", taken)["device"] == "/dev/vdd"
    stage.wait(f"/volumes/{taken['volumeAttachment']['volumeId']}", "in-use")
    assert stage.status("GET", "/flavors?name=x") == stage.status("GET", "/types?name=x") == 400


def test_power_resize_and_rebuild(stage):
    server = stage.server(metadata={"a": "1"}, tags=["kept"])
    assert stage.act(server, "os-stop") == 202
    stage.wait(server, "SHUTOFF")
    assert stage.act(server, "os-stop") == 409
    assert stage.act(server, "resize", {"flavorRef": stage.named("flavors", "m1.small")}) == 400
    assert stage.act(server, "resize", {"flavorRef": stage.named("flavors", "m1.tiny")}) == 400
    for ending, code, flavor in (("revertResize", 202, "m1.small"), ("confirmResize", 204, "m1.medium")):
        assert stage.act(server, "resize", {"flavorRef": stage.named("flavors", "m1.medium")}) == 202
        assert stage.wait(server, "VERIFY_RESIZE")["flavor"]["original_name"] == "m1.medium"
        assert stage.status("PUT", f"{server}/tags/x") == 409
        assert stage.act(server, ending) == code
        assert stage.wait(server, "SHUTOFF")["flavor"]["original_name"] == flavor
    assert stage.act(server, "confirmResize") == 409
    assert stage.act(server, "resize", {"flavorRef": stage.named("flavors", "m1.small")}) == 202
    until(lambda: stage.get(f"{server}/os-instance-actions")[0]["message"] == "Error")
    assert stage.wait(server, "SHUTOFF")["flavor"]["original_name"] == "m1.medium"

    ubuntu = stage.named("images", "ubuntu")
    rebuild = {"rebuild": {"imageRef": ubuntu, "metadata": {"b": "2"}, "user_data": "aGk="}}
    assert stage("POST", f"{server}/action", rebuild)["user_data"] == "aGk="
    body = stage.wait(server, "SHUTOFF")
    assert (body["image"]["id"], body["metadata"], body["tags"]) == (ubuntu, {"b": "2"}, ["kept"])
    image = stage("POST", f"{server}/action", {"createImage": {"name": stage.mark}})
    stage.made.append(("images", image))
    assert stage.get(f"/images/{image}")["image_type"] == "snapshot"


def test_a_multiattach_volume_serves_two_servers(stage):
    shared, plain = stage.volume(volume_type="multiattach"), stage.volume()
    first, second = stage.server(existing(shared), existing(plain)), stage.server()
    assert attach(stage, second, plain).status == attach(stage, second, shared, version="2.59").status == 400
    assert attach(stage, second, shared).status == 200
    until(lambda: len(stage.get(f"/volumes/{shared}")["attachments"]) == 2)
    stage.wait(f"/volumes/{shared}", "in-use")
    assert stage.act(f"/volumes/{shared}", "os-retype", {"new_type": "ssd"}) == 400
    stage("DELETE", f"{first}/os-volume_attachments/{shared}")
    until(lambda: shared not in listed_volumes(stage, first))
    assert len(stage.wait(f"/volumes/{shared}", "in-use")["attachments"]) == 1


def test_states_that_refuse_an_attachment(stage):
    volume, earlier = stage.volume(), stage.volume()
    server = stage.server(existing(earlier))
    for there, status, back in (("rescue", "RESCUE", "unrescue"), ("suspend", "SUSPENDED", "resume")):
        assert stage.act(server, there) in (200, 202)
        stage.wait(server, status)
        assert attach(stage, server, volume).status == 409
        assert stage("PUT", server, {"server": {"name": status}})["name"] == status
        assert stage.act(server, back) == 202
        stage.wait(server, "ACTIVE")
    assert stage.act(server, "shelve") == 202
    stage.wait(server, "SHELVED_OFFLOADED")
    assert attach(stage, server, volume).body["volumeAttachment"]["device"] is None
    assert stage.wait(f"/volumes/{earlier}", "reserved")["attachments"] == []
    stage.wait(f"/volumes/{volume}", "in-use")
    assert stage.act(server, "unshelve") == 202
    stage.wait(server, "ACTIVE")
    assert stage.get(f"/volumes/{earlier}")["status"] == "in-use"


def test_ports_of_a_server(stage):
    network = stage.subnet()["network_id"]
    group = stage.make("security-groups", name=stage.mark)["id"]
    own = stage.make("ports", network_id=network, description="ours")
    server = stage.server(networks=[{"port": own["id"]}, {"uuid": network}], security_groups=[{"name": stage.mark}])
    (novas,) = {each["port_id"] for each in stage.get(f"{server}/os-interface")} - {own["id"]}
    assert stage.get(f"/ports/{novas}")["security_groups"] == [group]
    assert stage.get(f"/ports/{own['id']}")["security_groups"] == own["security_groups"]
    assert stage.status("DELETE", f"/ports/{own['id']}") == 403
    assert stage.attempt("servers", **stage.server_fields(networks=[{"port": own["id"]}])).status == 409
    assert stage.status("POST", f"{server}/os-interface", {"interfaceAttachment": {"port_id": own["id"]}}) == 409
    assert [stage.act(server, "removeSecurityGroup", {"name": stage.mark}) for _ in range(2)] == [202, 404]
    assert [stage.act(server, "addSecurityGroup", {"name": stage.mark}) for _ in range(2)] == [202, 400]

    assert stage.status("DELETE", f"{server}/os-interface/{novas}") == 202
    stage.wait_gone(f"/ports/{novas}")
    stage("DELETE", server)
    stage.wait_gone(server)
    left = stage.get(f"/ports/{own['id']}")
    assert (left["device_id"], left["fixed_ips"], left["description"]) == ("", own["fixed_ips"], "ours")


def test_key_pairs_and_server_groups(stage):
    assert stage.make("os-keypairs", name=stage.mark, public_key=PUBLIC_KEY)["public_key"] == PUBLIC_KEY
    assert stage.attempt("os-keypairs", name=stage.mark, public_key=PUBLIC_KEY).status == 409
    assert stage.attempt("os-keypairs", name=f"{stage.mark}-bad", public_key="nonsense").status == 400
    assert stage.attempt("os-keypairs", name=f"{stage.mark}-new", version="2.92").status == 400
    assert "PRIVATE KEY" in stage.make("os-keypairs", name=f"{stage.mark}-new")["private_key"]
    twins = [stage.make("os-server-groups", name=stage.mark, policy="affinity") for _ in range(2)]
    assert {each["id"] for each in twins} <= {each["id"] for each in stage.get("/os-server-groups")}
    assert stage.status("GET", "/os-server-groups?name=x") == stage.status("GET", "/os-keypairs?name=x") == 400
