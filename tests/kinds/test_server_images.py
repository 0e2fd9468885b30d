"""The volumes that an image of a volume-backed server stands for are its inline disks."""

import json

import pytest
from support.adoption import take
from support.backups import neighbour
from support.instances import APP, LATE, NO_NIC, instance, known_late
from support.stack import resource, root_disk, server

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.sandbox import Fault


def app(image, **more):
    return {"app": server(image=image, networks=NO_NIC, **more)}


@pytest.fixture
def golden(stack):
    """The name of an image of a server with a root volume, which goes with it, and a data volume, which stays."""
    model, name = neighbour(stack), f"{stack.name}-golden"
    disks = [root_disk(), {"volume_id": {"get_resource": "data"}}]
    model.apply({"data": resource("Cinder::Volume", size=2), "model": server(disks=disks, networks=NO_NIC)})
    id = model.api("compute", "POST", f"/servers/{model.ids['model']}/action", {"createImage": {"name": name}})
    mappings = json.loads(model.get("images", id["image_id"])["block_device_mapping"])
    snapshots = [each["snapshot_id"] for each in mappings if each["snapshot_id"]]  # The flavor's swap has none.
    for snapshot in snapshots:
        model.wait("snapshots", snapshot, "available")
    yield name
    if stack.exists:
        stack.destroy()
    for left in model.call("GET", "/volumes/detail"):
        if left["metadata"].get("trueup_from_stack") == stack.name:
            model.remove("volumes", left["id"])
    if model.get("images", id["image_id"]):
        model.remove("images", id["image_id"])
    for snapshot in snapshots:
        model.remove("snapshots", snapshot)
    model.destroy()


@pytest.mark.lab
def test_the_disks_are_no_drift_pass_to_a_successor_and_go_with_the_stack(stack, golden):
    stack.apply(app(golden))
    first, disks = stack.ids, stack.disks("app")
    assert {stack.get("volumes", id)["size"]: flag for id, flag in disks.items()} == {1: True, 2: False}
    assert stack.plan().drift == []
    stack.remove("images", stack.api("image", "GET", f"/images?name={golden}")["images"][0]["id"])
    stack.apply(app(golden, user_data="#new"))
    assert stack.ids["app"] != first["app"] and stack.disks("app") == disks
    with pytest.raises(stacks.DataLossRefused, match="this 1 GB volume"):
        stack.destroy(lose=())
    stack.destroy()
    assert [stack.get("volumes", id) is None for id in disks] == list(disks.values())


def test_another_image_gives_another_root(sandbox, stack, golden):
    stack.apply(app("cirros"))
    assert "local root disk" in stack.refused(app(golden))
    stack.apply(app(golden), lose=["app"])
    root = stack.ids["app/root"]
    assert "app/root" in stack.refused(app("ubuntu"), error=stacks.DataLossRefused)
    stack.apply(app("ubuntu"), lose=["app"])
    assert (stack.get("volumes", root), stack.disks("app")) == (None, {})


def looked_up_late(stack, name):
    return instance(stack, f"image_id = {LATE}", beside=known_late("first", name))


def test_an_image_that_the_plan_cannot_know_yet_keeps_the_disks(sandbox, stack, golden):
    stack.apply(instance(stack, f'image_name = "{golden}"'))
    ids, later = stack.ids, looked_up_late(stack, golden)
    assert stack.plan(later).deferred == [APP]
    stack.apply(later, lose=[APP])
    assert ids.items() <= stack.ids.items()


@pytest.mark.parametrize("before", ["nothing", "a server to rebuild", "a server to replace"])
def test_an_image_that_turns_out_to_stand_for_volumes_gives_inline_disks(stack, golden, before):
    if before != "nothing":
        stack.apply(instance(stack, 'image_name = "cirros"'))
    later = looked_up_late(stack, golden)
    if before == "a server to rebuild":  # That was approved, and the loss of the server was not.
        with pytest.raises(TrueupError, match="the next round would delete it"):
            stack.attempt(later, lose=[APP])
        assert stack.actions(APP) == ["create"]
        assert stacks.show(stack.session, stack.name).stack.unavailable == []
    stack.apply(later, lose=[APP], replace=[APP] * (before == "a server to replace"))
    disks = stack.disks(APP)
    assert len(disks) == 2 and disks.keys() < set(stack.ids.values())


@pytest.mark.parametrize("is_volume_backed", [False, True])
def test_a_saved_plan_covers_a_server_whose_image_it_cannot_know(sandbox, stack, golden, is_volume_backed):
    planned = stack.planned(looked_up_late(stack, golden if is_volume_backed else "cirros"))
    shown = []
    assert stack.run(stacks.apply_saved, planned.saved, stack.approval(show=shown.append)).succeeded
    assert (len(shown), len(stack.disks(APP))) == ((2, 2) if is_volume_backed else (1, 0))
    assert stack.plan().work == []


def test_an_image_that_no_plan_can_know_ends_the_apply_without_volumes(sandbox, stack, golden):
    before = stack.inventory()
    with pytest.raises(TrueupError, match="never becomes known"):
        stack.attempt(instance(stack, f'image_name = "{golden}${{substr(timestamp(), 0, 0)}}"'))
    assert {name for name, _ in stack.inventory() - before} <= {"ports"}


def test_a_server_whose_volumes_nova_made_stays_however_its_image_is_spelled(sandbox, stack, golden, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("trueup.languages.servers.image_volumes", lambda *arguments: ([], ()))
        stack.apply(looked_up_late(stack, golden))
    id, disks = stack.ids[APP], stack.disks(APP)
    assert len(disks) == 2 and disks.keys().isdisjoint(stack.ids.values())
    stack.apply(instance(stack, f'image_name = "{golden}"'))
    assert (stack.ids[APP], stack.disks(APP)) == (id, disks)
    sandbox.inject(Fault(method="PUT", path="/os-volume_attachments/", status=403, times=None))
    (error,) = stack.attempt(replace=[APP], lose=[APP]).errors
    assert "policy does not let you" in error.message and stack.get("servers", id)["status"] == "ACTIVE"
    sandbox.faults.clear()
    stack.destroy()
    for volume in disks:
        stack.remove("volumes", volume)


def test_a_server_that_nova_gave_the_volumes_is_imported_with_them(sandbox, stack, golden):
    image = stack.api("image", "GET", f"/images?name={golden}")["images"][0]["id"]
    flavor = next(
        each["id"] for each in stack.api("compute", "GET", "/flavors")["flavors"] if each["name"] == "m1.small"
    )
    body = {"name": "app", "imageRef": image, "flavorRef": flavor, "networks": "none"}
    stack.wait("servers", id := stack.call("POST", "/servers", {"server": body})["id"], "ACTIVE")
    disks = stack.disks(id)
    take(stack, stacks.import_object, "app", id, stack.source(app(golden, name="app")))
    stack.apply()
    assert (stack.ids["app"], stack.disks("app"), stack.plan().drift) == (id, disks, [])
    assert disks.keys() < set(stack.ids.values())


def test_terraform_shows_the_image_and_may_ignore_a_new_one(sandbox, stack, golden):
    def template(name, *more):
        return instance(stack, f'image_name = "{name}"', *more, beside=f'output "image" {{ value = {APP}.image_id }}')

    ignoring = "lifecycle { ignore_changes = [image_name] }"
    assert stack.get("images", stack.apply(template(golden)).outputs["image"].value)["name"] == golden
    assert stack.plan(template("cirros", ignoring)).steps == []
    stack.apply(template("cirros"), lose=[APP])
    assert stack.plan(template(golden, ignoring)).steps == []


@pytest.mark.parametrize("unset", ["image_id", "block_device"])
def test_ignoring_an_argument_that_is_not_set_hides_no_new_image(sandbox, stack, golden, unset):
    def template(name):
        return instance(stack, f'image_name = "{name}"', f"lifecycle {{ ignore_changes = [{unset}] }}")

    stack.apply(template(golden))
    stack.apply(template("cirros"), lose=[APP])
    assert stack.disks(APP) == {}
    stack.apply(template("ubuntu"), lose=[APP])
    assert stack.get("images", stack.get("servers", APP)["image"]["id"])["name"] == "ubuntu"


@pytest.fixture
def with_novas_volumes(stack, golden, monkeypatch):
    """The ids of the volumes that Nova made for a server which an earlier release booted from the image."""
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("trueup.languages.servers.image_volumes", lambda *arguments: ([], ()))
        stack.apply(with_user_data(stack, golden, '"old"'))
    disks = stack.disks(APP)
    assert len(disks) == 2 and disks.keys().isdisjoint(stack.ids.values())
    yield disks.keys()
    stack.destroy()
    for volume in disks:
        if stack.get("volumes", volume):
            stack.remove("volumes", volume)


def with_user_data(stack, image, user_data, late="old"):
    lines = f'image_name = "{image}"', f"user_data = {user_data}", 'network { name = "shared" }'
    return instance(stack, *lines, beside=known_late(late))


@pytest.mark.parametrize("why", ["edited", "asked", "lost", "known late", "never known"])
def test_the_successor_of_a_server_whose_volumes_nova_made_has_inline_disks(stack, golden, with_novas_volumes, why):
    edits = {"edited": '"new"', "known late": LATE, "never known": "timestamp()"}
    if why == "lost":
        root = next(id for id, goes_too in stack.disks(APP).items() if goes_too)
        stack.remove("servers", APP)
        stack.wait("volumes", root, None)
    template = with_user_data(stack, golden, edits.get(why, '"old"'), "new")
    assert stack.attempt(template, lose=[APP], replace=[APP] * (why == "asked")).succeeded
    disks = stack.disks(APP)
    assert len(disks) == 2 and disks.keys() < set(stack.ids.values())
    assert why == "never known" or stack.plan().work == []
    assert why == "lost" or all(stack.get("volumes", id)["status"] == "available" for id in with_novas_volumes)
