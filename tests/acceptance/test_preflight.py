"""The plan finds what would fail later: all of it at once, and with nothing changed."""

import pytest
from support.stack import ref, resource, root_disk, server, volume

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.sandbox import Fault


def test_every_finding_comes_in_one_pass(stack):
    held, empty = stack.stranger_volume(), stack.stranger_volume()
    stack.apply(
        base := {
            "holder": server(networks=[{"port": ref("port")}]),
            "port": resource("Neutron::Port", network="shared"),
        }
    )
    stack.attach("holder", held)
    refusal = stack.refused(
        base
        | {
            "misspelt": server(flavor="m1.smal", image="cirrus"),
            "swap": server(flavor="m1.tiny", disks=[{"swap_size": 512}, {"ephemeral_size": 5}]),
            "taker": server(disks=[{"volume_id": held}], networks=[{"port": ref("port")}]),
            "blank": server(disks=[{"boot_index": 0, "volume_id": empty}]),
        }
    )
    for expected in [
        "no flavor named 'm1.smal' Did you mean 'm1.small'?",
        "no image named 'cirrus' Did you mean 'cirros'?",
        "512 MB of swap",
        "5 GB of ephemeral",
        f"volume {held} is held by holder",
        "port port is held by holder",
        "is not bootable",
    ]:
        assert expected in refusal
    stack.destroy()
    for id in (held, empty):
        stack.remove("volumes", id)


def test_a_volume_or_flavor_that_is_too_small_for_its_image_is_refused(stack, image_url):
    image = resource(
        "Glance::WebImage", location=image_url, disk_format="qcow2", container_format="bare", min_disk=5, min_ram=1024
    )
    users = {"disk": volume(2, image=ref("image")), "app": server(image=ref("image"), flavor="m1.tiny")}
    for _ in ("the image is new", "the image exists"):
        refusal = stack.refused({"image": image} | users)
        assert [text in refusal for text in ("2 GB is too small", "has a 1 GB disk", "512 MB of memory")] == [True] * 3
        stack.apply({"image": image})


def test_snapshots_and_strangers_servers_block_a_deletion(stack):
    stack.apply({"saved": volume(), "used": volume(), "app": server()})
    snapshot = stack.call("POST", "/snapshots", {"snapshot": {"volume_id": stack.ids["saved"], "name": "monday"}})["id"]
    stack.attach("app", "used")
    refusal = stack.refused({"app": server()}, lose=["*"])
    assert ("snapshots block its deletion: monday" in refusal, "is attached to server" in refusal) == (True, True)
    stack.wait("snapshots", snapshot, "available")
    stack.remove("snapshots", snapshot)


def test_a_local_disk_cannot_shrink_in_a_resize(stack):
    stack.apply({"app": server()})
    assert "cannot shrink a local disk from 20 GB to 1 GB" in stack.refused({"app": server(flavor="m1.tiny")})


def test_a_quota_stops_the_plan_or_else_the_run_and_a_later_run_finishes(sandbox, stack):
    template = {name: volume() for name in "abc"}
    sandbox.settings.quotas["volumes"] = 2
    assert "quota of 2 for volumes is 1 short" in stack.refused(template)

    sandbox.settings.quotas["volumes"] = 3
    theirs = []
    sandbox.inject(Fault(path="quota", when="after", hook=lambda _: theirs.append(stack.stranger_volume())))
    outcome = stack.attempt(template)
    assert (len(outcome.done), len(outcome.failed), len(stack.ids)) == (2, 1, 2)
    assert "413" in outcome.errors[0].message

    sandbox.settings.quotas["volumes"] = 4
    stack.apply()
    assert len(stack.call("GET", "/volumes")) == 4
    stack.remove("volumes", theirs[0])


def test_the_peak_is_checked_in_every_service_and_a_handover_needs_no_room(sandbox, stack):
    sandbox.settings.quotas |= {"cores": 1, "gigabytes": 1, "port": 1}
    stack.apply({"app": server(disks=[root_disk()], user_data="one")})
    stack.apply({"app": server(disks=[root_disk()], user_data="two")})
    bigger = server(flavor="m1.medium", disks=[root_disk(3)], user_data="two", networks=[{"network": "shared"}] * 2)
    refusal = stack.refused({"app": bigger})
    assert [text in refusal for text in ("cores is 1 short", "gigabytes is 2 short", "port is 1 short")] == [True] * 3


def test_a_check_that_may_not_be_read_is_a_note(sandbox, stack):
    sandbox.inject(Fault(path="quota", status=403, times=None))
    assert [each.severity for each in stack.plan({"data": volume()}).diagnostics] == ["note"]
    stack.apply({"data": volume()})


def test_an_old_cloud_is_told_which_change_needs_more(sandbox, stack):
    sandbox.settings.compute_version, sandbox.settings.volume_version = "2.60", "3.40"
    stack.apply({"app": server(disks=[root_disk(delete_on_termination=False)])})
    refusal = stack.refused({"app": server(disks=[root_disk(2)])})
    assert "setting delete_on_termination needs compute API 2.85, and this cloud has 2.60" in refusal
    assert "extending an attached volume needs volume API 3.42" in refusal
    root = stack.ids["app/root"]
    stack.destroy()
    sandbox.settings.compute_version, sandbox.settings.volume_version = "2.87", "3.60"
    stack.remove("volumes", root)


def test_ussuri_is_enough(sandbox, stack):
    sandbox.settings.compute_version, sandbox.settings.volume_version = "2.87", "3.60"
    for size, text in [(1, "one"), (2, "two")]:
        stack.apply({"app": server(disks=[root_disk(size)], user_data=text)})
    assert stack.get("volumes", "app/root")["size"] == 2


def test_a_server_is_not_given_up_for_a_successor_that_would_be_refused(stack):
    stack.apply({"app": server()})
    queued = stack.api(
        "image", "POST", "/images", {"name": stack.name, "disk_format": "raw", "container_format": "bare"}
    )
    refusal = stack.refused({"app": server(image=stack.name, availability_zone="nvoa")}, lose=["app"])
    assert ("no compute zone named 'nvoa'" in refusal, "is queued, not active" in refusal) == (True, True)
    stack.remove("images", queued["id"])


def test_a_full_server_group_is_found_in_the_plan(sandbox, stack):
    sandbox.settings.quotas["server_group_members"] = 1
    group, member = {"apart": resource("Nova::ServerGroup")}, server(scheduler_hints={"group": ref("apart")})
    stack.apply(group | {"a": member, "b": server()})
    assert "quota of 1 members" in stack.refused(group | {"a": member, "b": member}, lose=["b"])


def test_a_shelved_servers_disk_cannot_grow(sandbox, stack):
    stack.apply({"app": server(disks=[root_disk()])})
    stack.act("app", "shelve", ends="SHELVED_OFFLOADED")
    assert "which is shelved" in stack.refused({"app": server(disks=[root_disk(2)])})


def test_a_group_that_a_strangers_rule_names_is_not_deleted_from_under_it(stack):
    stack.apply({"web": resource("Neutron::SecurityGroup")})
    theirs = stack.call("POST", "/security-groups", {"security_group": {"name": "theirs"}})["id"]
    rule = {"security_group_id": theirs, "direction": "ingress", "remote_group_id": stack.ids["web"]}
    stack.call("POST", "/security-group-rules", {"security_group_rule": rule})
    assert f"of group {theirs} names it" in stack.refused({"other": resource("Heat::None")})
    stack.remove("security-groups", theirs)


def test_a_replacement_that_cannot_hand_over_says_what_to_do(sandbox, stack):
    def template(text, policy):
        app = server(disks=[root_disk(), {"volume_id": ref("data")}], user_data=text) | {"deletion_policy": policy}
        return {"data": volume(), "other": server(), "app": app}

    stack.apply(template("one", "Delete"))
    assert f"trueup forget {stack.name} app" in stack.refused(template("two", "Retain"))
    stack.detach("app", "data")
    stack.attach("other", "data")
    assert "Free it first" in stack.refused(template("two", "Delete"), repair=["app"])
    with pytest.raises(TrueupError, match="only a volume or a port"):
        stack.run(stacks.move, "app", "app/root@1")
