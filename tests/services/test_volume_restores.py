"""A volume from a backup. The restore gives it the mark of the backup's volume, which is in the same stack here."""

import itertools

import pytest
from support.adoption import lose_state
from support.crashes import killed_at, killed_on
from support.stack import resource, volume

from trueup import stacks
from trueup.sandbox import Fault

SOURCE = {"source": volume(name="source", description="theirs", metadata={"a": "1"})}


@pytest.fixture
def backup(stack, backed_up):
    stack.apply(SOURCE)
    return backed_up(stack.ids["source"])


def with_copies(backup, *keys):
    return SOURCE | {key: resource("Cinder::Volume", backup_id=backup, metadata={"b": "2"}) for key in keys}


def volumes(stack):
    """Return the project's volumes by id, once each restore has ended."""
    ids = [id for name, id in stack.inventory() if name == "volumes"]
    for id in ids:
        stack.wait("volumes", id, "available")
    return {id: stack.get("volumes", id) for id in ids}


def assert_two_volumes(stack, source):
    found = volumes(stack)
    assert (found.pop(source["id"]), stack.ids["source"]) == (source, source["id"])
    [(id, copy)] = found.items()
    assert (id, copy["description"], copy["metadata"]["b"]) == (stack.ids["copy"], "", "2")
    assert copy["name"].startswith(f"{stack.name}-copy-")
    assert copy["metadata"]["trueup_mark"] != source["metadata"]["trueup_mark"]


def test_a_kill_at_any_instant_leaves_the_source_and_one_copy(request, sandbox, stack, backup):
    source = stack.get("volumes", "source")
    for instant in itertools.count(step=1 if request.config.getoption("--thorough") else 5):
        with killed_at(instant) as killer:
            stack.attempt(with_copies(backup, "copy"))
        volumes(stack)
        stack.apply(with_copies(backup, "copy"))
        assert_two_volumes(stack, source)
        stack.attempt(SOURCE, lose=["copy"])
        if not killer.has_struck:
            break


@pytest.mark.lab
def test_a_copy_whose_id_was_never_recorded_is_found_after_its_restore(stack, backup):
    source = stack.get("volumes", "source")
    with killed_on("POST", "/volumes$"):
        stack.attempt(with_copies(backup, "copy"))
    assert [each["metadata"]["trueup_mark"] for each in volumes(stack).values()] == [
        source["metadata"]["trueup_mark"]
    ] * 2
    stack.apply(with_copies(backup, "copy"))
    assert_two_volumes(stack, source)


@pytest.mark.parametrize("way_out", ["destroy", "keep the data", "recover"])
def test_an_unfinished_copy_is_still_the_stacks_own(sandbox, stack, backup, way_out):
    source = stack.get("volumes", "source")
    with killed_on("POST", "/volumes$"):
        stack.attempt(with_copies(backup, "copy"))
    made = volumes(stack)
    if way_out == "destroy":
        stack.destroy()
        assert volumes(stack) == {}
    elif way_out == "keep the data":
        stack.destroy(keep_data=True)
        stack.left_behind = {("volumes", id) for id in made}
        assert "trueup1" not in str(volumes(stack))
    else:
        lose_state(stack)
        stack.run(stacks.recover, stack.source(with_copies(backup, "copy")))
        assert (stack.ids["source"], set(stack.ids.values())) == (source["id"], made.keys())


def test_a_lost_reply_makes_no_second_copy(sandbox, stack, backup):
    source = stack.get("volumes", "source")
    sandbox.inject(Fault(method="POST", path="^/volumes$", when="after", reset=True, hook=lambda _: volumes(stack)))
    stack.apply(with_copies(backup, "copy"))
    assert_two_volumes(stack, source)


def test_copies_of_one_backup_take_turns(stack, backup):
    stack.apply(with_copies(backup, "first", "second", "third"))
    assert [each["metadata"].get("src_backup_id") for each in volumes(stack).values()].count(backup) == 3


def test_a_copy_with_no_name_does_not_take_the_sources(stack, backed_up):
    backup = backed_up(source := stack.stranger_volume(name="source", description="theirs"))
    stack.apply(
        stack.terraform(f'resource "openstack_blockstorage_volume_v3" "it" {{\nsize = 1\nbackup_id = "{backup}"\n}}')
    )
    copy = stack.get("volumes", "openstack_blockstorage_volume_v3.it")
    stack.remove("volumes", source)
    assert (copy["name"], copy["description"]) == ("", "")
