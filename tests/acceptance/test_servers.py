"""Servers change in place where they can, and hand over where they cannot."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.api import until
from support.stack import ref, resource, root_disk, server, summary, volume

from trueup import stacks


def routed():
    return {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.2.0.0/24"),
        "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "uplink": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
    }


def test_labels_change_in_place_and_return_to_their_defaults(stack):
    stack.apply({"app": server(name="old", metadata={"a": "1", "b": "2"}, tags=["x", "y"])})
    id = stack.ids["app"]
    stack.call("POST", f"/servers/{id}/metadata", {"metadata": {"theirs": "3"}})

    stack.apply({"app": server(name="new", metadata={"a": "9"}, tags=["y", "z"])})
    live = stack.get("servers", id)
    assert (live["name"], live["metadata"]) == ("new", {"a": "9", "theirs": "3"})
    assert sorted(tag for tag in live["tags"] if ":" not in tag) == ["y", "z"]

    stack.apply({"app": server(name="new")})
    assert stack.get("servers", id)["metadata"] == {"theirs": "3"}
    assert stack.actions("app") == ["create"]


def test_a_strange_status_is_waited_through_and_a_rescued_server_is_left_alone(request, stack):
    if not request.config.getoption("--cloud"):
        request.getfixturevalue("sandbox").settings.extra_volume_status = "defragmenting"
    stack.apply({"ill": server(metadata={"a": "1"}), "well": server(name="old")})
    stack.act("ill", "rescue", {}, ends="RESCUE")

    changed = {"ill": server(metadata={"a": "1"}), "well": server(name="new"), "disk": volume(image="cirros")}
    assert [(drift.key, drift.message) for drift in stack.plan(changed).drift] == [("ill", "is in status RESCUE")]
    stack.apply(changed)
    assert (stack.get("servers", "well")["name"], stack.get("volumes", "disk")["status"]) == ("new", "available")
    assert stack.get("servers", "ill")["status"] == "RESCUE"
    assert "RESCUE" in stack.refused(changed | {"ill": server(metadata={"a": "2"})})


@pytest.mark.parametrize("cloud_confirms", [False, True])
def test_a_stopped_server_is_resized_and_stays_stopped(request, stack, cloud_confirms):
    if cloud_confirms:
        request.getfixturevalue("sandbox").settings.auto_confirm_resize = True
    stack.apply({"app": server()})
    id = stack.ids["app"]
    stack.act("app", "os-stop", ends="SHUTOFF")

    stack.apply({"data": volume(), "app": server(flavor="m1.medium", disks=[{"volume_id": ref("data")}])})
    live = stack.get("servers", id)
    assert (live["status"], live["flavor"]["original_name"], live["OS-EXT-STS:task_state"]) == (
        "SHUTOFF",
        "m1.medium",
        None,
    )
    assert stack.disks(id).keys() == {stack.ids["data"]}


def test_a_successor_gets_the_same_port_addresses_and_disks(stack):
    def template(user_data, description):
        return routed() | {
            "port": resource("Neutron::Port", network=ref("net")),
            "ip": resource(
                "Neutron::FloatingIP",
                floating_network="public",
                port_id=ref("port"),
                value_specs={"description": description},
            ),
            "data": volume(),
            "app": server(
                disks=[root_disk()], networks=[{"port": ref("port")}, {"network": "shared"}], user_data=user_data
            ),
            "link": resource("Cinder::VolumeAttachment", instance_uuid=ref("app"), volume_id=ref("data")),
        }

    def addresses():
        return sorted((port["id"], port["mac_address"], str(port["fixed_ips"])) for port in stack.ports("app"))

    stack.apply(template("one", "old"))
    ids, before, disks, held = stack.ids, addresses(), stack.disks("app"), stack.inventory()
    plan = stack.plan(template("two", "new"))
    assert (plan.losses, {step.interrupts for step in plan.work}) == ({}, {"", "app"})
    assert any("first-boot scripts" in note.message for note in plan.diagnostics)

    stack.apply(template("two", "new"))
    assert (addresses(), stack.disks("app")) == (before, disks)
    ip = stack.get("floatingips", ids["ip"])
    assert (ip["port_id"], ip["description"].split()[0]) == (ids["port"], "new")
    assert stack.inventory() ^ held == {("servers", ids["app"]), ("servers", stack.ids["app"])}
    assert stack.actions(ids["app"]) == ["create", "stop", "delete"]


def test_a_successor_that_fails_to_boot_costs_nothing_and_the_next_apply_finishes(stack):
    stack.apply({"app": server(disks=[root_disk()], user_data="one")})
    ids = stack.ids
    outcome = stack.attempt({"app": server(disks=[root_disk()], user_data="two", metadata={"lab_fail": "create"})})
    assert "failed to boot" in outcome.errors[0].message

    stack.apply({"app": server(disks=[root_disk()], user_data="two")})
    assert stack.get("servers", "app")["status"] == "ACTIVE"
    assert stack.disks("app") == {ids["app/root"]: True}
    assert [port["id"] for port in stack.ports("app")] == [ids["app/port1"]]


@pytest.mark.parametrize("spelling", ["inline", "declared"])
def test_the_old_server_is_untouched_if_what_its_successor_needs_fails(stack, spelling):
    stack.apply({"app": server(disks=[root_disk()], user_data="one")})
    id, broken = stack.ids["app"], {"data": volume(metadata={"lab_fail": "create"})}
    if spelling == "declared":
        broken["link"] = resource("Cinder::VolumeAttachment", instance_uuid=ref("app"), volume_id=ref("data"))
    broken["app"] = server(disks=[root_disk(), *[{"volume_id": ref("data")}] * (spelling == "inline")], user_data="two")
    assert summary(stack.attempt(broken).failed) == [("create", "volume", "data")]
    assert stack.actions(id) == ["create"]


def test_replace_takes_a_disk_only_if_it_names_it(stack):
    stack.apply({"app": server(disks=[root_disk()])})
    ids = stack.ids
    stack.apply(replace=["app"])
    assert (stack.ids["app"] != ids["app"], stack.disks("app")) == (True, {ids["app/root"]: True})

    stack.refused(replace=["app/root"], error=stacks.DataLossRefused)
    stack.apply(replace=["app/root"], lose=["app/root"])
    assert stack.get("volumes", ids["app/root"]) is None
    assert stack.disks("app") == {stack.ids["app/root"]: True}
    assert "Did you mean 'app'" in stack.refused(replace=["apq"])


def test_update_policies_are_honoured(stack):
    def template(text, policy, **more):
        return {"app": server(disks=[root_disk()], user_data=text, user_data_update_policy=policy, **more)}

    stack.apply(template("one", "IGNORE"))
    ids = stack.ids
    assert stack.apply(template("two", "IGNORE")).done == []

    stack.apply(template("two", "REBUILD"))
    assert (stack.ids, stack.actions("app")) == (ids, ["create", "rebuild"])

    stack.apply(template("two", "REBUILD", flavor="m1.medium", flavor_update_policy="REPLACE"))
    assert stack.ids["app"] != ids["app"]
    assert stack.disks("app") == {ids["app/root"]: True}


def test_a_rebuild_never_uses_a_microversion_that_rewrites_the_root(sandbox, stack):
    for text in ("one", "two"):
        stack.apply({"app": server(disks=[root_disk()], user_data=text, user_data_update_policy="REBUILD")})
    assert [request.microversion for request in sandbox.requests if "rebuild" in (request.body or {})] == ["2.87"]


def fill_an_empty_snapshot(stack, server_id):
    """A hypervisor that stores no bytes leaves the image queued for good, so the test stands in for it."""
    [image] = until(lambda: stack.call("GET", f"/images?instance_uuid={server_id}"))
    until(lambda: not (stack.get("servers", server_id) or {}).get("OS-EXT-STS:task_state"))
    if stack.get("images", image["id"])["status"] == "queued":
        formats = {"disk_format": "raw", "container_format": "bare"}
        edits = [{"op": "add", "path": f"/{name}", "value": value} for name, value in formats.items()]
        stack.call("PATCH", f"/images/{image['id']}", edits)
        stack.call("PUT", f"/images/{image['id']}/file", bytes(2**16))


def test_retain_leaves_an_object_unmarked_and_snapshot_saves_an_image(stack):
    stack.apply({"data": volume() | {"deletion_policy": "Retain"}, "app": server() | {"deletion_policy": "Snapshot"}})
    ids, before = stack.ids, stack.inventory()
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(fill_an_empty_snapshot, stack, ids["app"])
        stack.destroy(lose=["app"])
        upload.result()
    assert stack.get("volumes", ids["data"])["metadata"].keys() == {"trueup_from_stack", "trueup_from_address"}
    [(collection, image)] = stack.inventory() - before
    assert (collection, stack.get("images", image)["instance_uuid"]) == ("images", ids["app"])
    stack.remove("images", image)
    stack.remove("volumes", ids["data"])


def test_snapshot_backs_a_volume_up_before_it_goes(sandbox, stack):
    sandbox.settings.backup_service = True
    stack.apply({"data": volume() | {"deletion_policy": "Snapshot"}})
    id = stack.ids["data"]
    stack.destroy()
    assert [
        (each["volume_id"], each["status"]) for each in stack.api("volume", "GET", "/backups/detail")["backups"]
    ] == [(id, "available")]


def test_a_volume_is_not_deleted_where_its_backup_cannot_be_made(sandbox, stack):
    stack.apply({"data": volume() | {"deletion_policy": "Snapshot"}})
    without = {"other": resource("Heat::None")}
    if not stack.api("volume", "GET", "/backups")["backups"]:
        assert "the backup failed" in stack.attempt(without, lose=["*"]).errors[0].message
    assert "has no backup service" in stack.refused(without, lose=["*"])
    assert stack.get("volumes", "data")["status"] == "available"
    stack.apply({"data": volume()})


def replicas(flavor, count=3):
    return {f"db{number}": server(flavor=flavor) for number in range(count)}


def most_at_once(events):
    running = most = 0
    for event in events:
        running += {"started": 1, "done": -1}.get(event.phase, 0)
        most = max(most, running)
    return most


def test_replicas_are_interrupted_one_at_a_time_or_as_many_as_allowed(stack):
    stack.apply(replicas("m1.small"))
    assert stack.refused(replicas("m1.medium"), no_interrupt=True).count("--no-interrupt") == 3
    stack.apply(replicas("m1.medium"))
    assert most_at_once(stack.events) == 1
    stack.apply(replicas("m1.large"), max_unavailable=2)
    assert most_at_once(stack.events) == 2
    assert {stack.get("servers", key)["flavor"]["original_name"] for key in replicas("")} == {"m1.large"}


def test_a_rolling_replacement_stops_at_the_first_failure(stack):
    def template(**more):
        return {f"db{number}": server(disks=[root_disk()], **more) for number in range(2)}

    stack.apply(template())
    ids = stack.ids
    outcome = stack.attempt(template(user_data="new", metadata={"lab_fail": "create"}))
    [failed] = outcome.failed
    [spared] = {"db0", "db1"} - {failed.key}
    assert (stack.get("servers", ids[spared])["status"], stack.actions(ids[spared])) == ("ACTIVE", ["create"])


def test_a_server_with_no_networks_given_gets_novas_choice_and_its_groups(stack):
    def template(groups):
        app = resource("Nova::Server", flavor="m1.small", image="cirros", security_groups=groups)
        return {"web": resource("Neutron::SecurityGroup"), "app": app}

    stack.apply(template(["default"]))
    [port] = stack.ports("app")
    stack.apply(template([ref("web")]))
    assert stack.get("ports", port["id"])["security_groups"] == [stack.ids["web"]]


def test_a_paused_server_is_stopped_cleanly_too_and_a_port_of_novas_is_warned_of(stack):
    def template(text):
        return {"app": server(disks=[root_disk()], networks=[], user_data=text)}

    stack.apply(template("one"))
    id = stack.ids["app"]
    stack.act("app", "pause", ends="PAUSED")
    assert any("gets a new port" in each.message for each in stack.plan(template("two")).diagnostics)
    stack.apply(template("two"))
    assert stack.actions(id)[-2:] == ["stop", "delete"]
