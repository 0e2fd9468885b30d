"""A state that is behind the cloud makes no duplicate, leaves no orphan, and can catch up."""

import pytest
from support.adoption import lose_state
from support.backups import back_up, restore
from support.stack import message_of, ref, resource, root_disk, server, volume

from trueup import stacks
from trueup.model.diagnostics import TrueupError

COUNTED = {
    "volumes": 'resource "openstack_blockstorage_volume_v3" "it" {\n count = var.n\n size = 1\n}',
    "networks": 'resource "openstack_networking_network_v2" "it" {\n count = var.n\n}',
}


def counted(stack, collection):
    return stack.terraform('variable "n" { default = 1 }\n' + COUNTED[collection])


def destroy_is_refused(stack):
    with pytest.raises(TrueupError, match="the state is behind the cloud") as refusal:
        stack.destroy()
    assert (stack.writes, stack.exists) == ([], True)
    return message_of(refusal.value)


@pytest.mark.parametrize("collection", COUNTED)
def test_a_stack_that_has_grown_since_the_backup(stack, collection):
    path = counted(stack, collection)
    stack.apply(path)
    backup = back_up(stack)
    stack.apply(path, {"n": "2"})
    ids = stack.ids
    restore(stack, backup)
    [drift], _ = stack.run(stacks.drift)
    assert "is not in the state" in drift.message
    assert f"`trueup recover {stack.name} PATH`" in stack.refused(path, {"n": "2"})
    destroy_is_refused(stack)
    stack.run(stacks.recover, stack.source(path, {"n": "2"}))
    assert (stack.ids, stack.apply(path, {"n": "2"}).done, stack.plan().drift) == (ids, [], [])


def test_an_unchanged_apply_sees_the_volumes_that_the_state_lacks(stack):
    stack.apply({"a": volume()})
    backup = back_up(stack)
    stack.apply({"a": volume(), "b": volume()})
    id = stack.ids["b"]
    restore(stack, backup)
    assert id in stack.plan().drift[0].message
    stack.remove("volumes", id)


@pytest.mark.parametrize("replaced", [["app"], ["app", "app/root"], ["data"]], ids=" ".join)
def test_something_was_replaced_since_the_backup(stack, replaced):
    template = {
        "word": resource("Heat::RandomString"),
        "data": volume(),
        "app": server(disks=[root_disk(), {"volume_id": ref("data")}], user_data=ref("word")),
    }
    stack.apply(template)
    backup = back_up(stack)
    stack.apply(replace=replaced, lose=["*"])
    ids = stack.ids
    restore(stack, backup)
    for text in (stack.refused(), stack.refused({"data": volume()}, lose=["*"]), destroy_is_refused(stack)):
        assert "trueup recover" in text
        assert not any(word in text for word in ("Detach", "Free it", "--replace"))
    stack.run(stacks.recover, stack.source(template))
    assert (stack.ids, stack.apply().done, stack.plan().drift) == (ids, [], [])


def test_import_takes_the_successor_of_an_object_that_is_gone(stack):
    stack.apply({"app": server(disks=[root_disk()])})
    backup = back_up(stack)
    stack.apply(replace=["app"])
    ids = stack.ids
    restore(stack, backup)
    stack.run(stacks.import_object, "app", ids["app"])
    assert (stack.ids, stack.apply().done) == (ids, [])


def test_something_was_moved_since_the_backup(stack):
    stack.apply({"old": resource("Neutron::Net", name="lan")})
    id, backup, template = stack.ids["old"], back_up(stack), {"new": resource("Neutron::Net", name="lan")}
    stack.run(stacks.move, "old", "new")
    restore(stack, backup)
    assert "the state is behind" in stack.refused(template)
    stack.run(stacks.recover, stack.source(template))
    assert (stack.apply().done, stack.ids) == ([], {"new": id})


def test_a_first_apply_that_makes_nothing_still_looks_for_the_lost_state(stack):
    stack.apply(path := counted(stack, "volumes"))
    lose_state(stack)
    assert "trueup recover" in stack.refused(path, {"n": "0"})
    stack.run(stacks.recover, stack.source(path))


def test_an_object_that_recover_is_told_to_leave_stops_nothing(stack):
    stack.apply(template := {"a": volume(), "b": volume()})
    id = stack.ids["b"]
    lose_state(stack)
    stack.run(stacks.recover, stack.source(template), {"b": ""})
    stack.apply()
    stack.destroy()
    stack.remove("volumes", id)


@pytest.mark.lab
def test_an_image_that_inherited_the_mark_is_not_the_stacks(stack, image_url):
    template = {"it": resource("Glance::WebImage", location=image_url, disk_format="qcow2", container_format="bare")}
    stack.apply(template)
    disk = stack.stranger_volume(imageRef=stack.ids["it"])
    inherited = stack.get("volumes", disk)["volume_image_metadata"]
    body = {"name": "mine", "disk_format": "qcow2", "container_format": "bare"}
    theirs = stack.call("POST", "/images", body | {name: inherited[name] for name in ("trueup_stack", "trueup_mark")})
    stack.remove("volumes", disk)
    stack.destroy()
    with pytest.raises(TrueupError):
        stack.run(stacks.recover, stack.source(template))
    stack.apply(template)
    id = stack.ids["it"]
    lose_state(stack)
    stack.run(stacks.recover, stack.source(template))
    assert stack.ids == {"it": id}
    stack.destroy()
    stack.remove("images", theirs["id"])


@pytest.mark.parametrize("how", ["imported", "with its id stated"])
def test_an_image_whose_id_we_did_not_derive_is_recovered(stack, image_url, how):
    properties = {"location": image_url, "disk_format": "qcow2", "container_format": "bare"}
    stated = {} if how == "imported" else {"id": "5c7d3e1a-93f4-4c55-8f0e-2b1d6a7c9e40"}
    stack.apply(template := {"it": resource("Glance::WebImage", **properties, **stated)})
    ids = stack.ids
    if how == "imported":
        stack.run(stacks.forget, "it")
        stack.run(stacks.import_object, "it", ids["it"])
    lose_state(stack)
    stack.refused(template)
    stack.run(stacks.recover, stack.source(template))
    assert (stack.ids, stack.plan().work) == (ids, [])


def test_recover_tells_a_volume_from_its_clone(stack):
    stack.apply(template := {"data": volume(), "copy": resource("Cinder::Volume", source_volid=ref("data"))})
    ids = stack.ids
    clone = stack.stranger_volume(source_volid=ids["data"], metadata=stack.get("volumes", "data")["metadata"])
    lose_state(stack)
    stack.run(stacks.recover, stack.source(template))
    assert stack.ids == ids
    stack.remove("volumes", clone)


def test_forget_takes_the_mark_off_an_object_that_the_state_lacks(stack):
    stack.apply({"a": volume()})
    backup = back_up(stack)
    stack.apply({"a": volume(), "b": volume()})
    id = stack.ids["b"]
    restore(stack, backup)
    assert f"`trueup forget {stack.name} {id}`" in destroy_is_refused(stack)
    stack.run(stacks.forget, id)
    stack.destroy()
    assert stack.get("volumes", id)["metadata"] == {}
    stack.remove("volumes", id)


def test_a_copy_of_a_mark_is_still_a_copy_once_its_original_has_left(stack):
    stack.apply({"data": volume(), "other": volume()})
    original = stack.get("volumes", "data")
    copy = stack.stranger_volume(metadata=original["metadata"])
    stack.apply({"other": volume()}, lose=["data"])
    stack.destroy()
    assert stack.get("volumes", copy)["metadata"] == original["metadata"]
    stack.remove("volumes", copy)


def test_something_was_moved_and_replaced_since_the_backup(stack):
    type = "openstack_blockstorage_volume_v3"
    stack.apply(stack.terraform(f'resource "{type}" "a" {{ size = 1 }}'))
    backup = back_up(stack)
    path = stack.terraform(f'resource "{type}" "b" {{ size = 1 }}\nmoved {{\n from = {type}.a\n to = {type}.b\n}}')
    stack.apply(path, replace=[f"{type}.b"], lose=["*"])
    ids = stack.ids
    restore(stack, backup)
    stack.run(stacks.recover, stack.source(path))
    assert (stack.ids, stack.apply(path).done) == (ids, [])
