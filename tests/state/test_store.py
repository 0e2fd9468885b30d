"""The state file: its format, its lock, and what happens when it cannot be used."""

import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.stack import volume

from trueup import stacks
from trueup.state import StateError, Store, schema

FORMATS = Path(__file__).parent / "formats"


def sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def test_the_file_is_private_and_reading_makes_none(stack):
    assert (stacks.list_stacks(stack.session), len(stack.plan({"data": volume()}).work)) == ([], 1)
    assert not Path(stack.session.state).exists()
    stack.apply({"data": volume()})
    assert stat.S_IMODE(Path(stack.session.state).stat().st_mode) == 0o600


@pytest.mark.parametrize("version", range(1, len(schema.MIGRATIONS) + 1))
def test_state_of_every_format_opens_whole(tmp_path, version, monkeypatch):
    monkeypatch.delenv("TRUEUP_STATE_KEY", raising=False)
    sql(path := tmp_path / "state.db", (FORMATS / f"{version}.sql").read_text())
    with closing(Store(path)) as store:
        [stack] = store.stacks()
        records = {record.key: record for record in store.records(stack.id)}
        assert (stack.name, stack.status, stack.outputs["server"].value) == ("db", "complete", records["app"].id)
        assert records["root_disk"].fields == {"size": 30, "name": "app_root", "image": records["base_image"].id}
        assert records["app"].fields["flavor"]["name"] == "m1.small"
        assert "root_disk" in next(each for each in store.resources(stack.id) if each.address == "app").depends_on
        assert [revision.path for revision in store.revisions(stack.id)] == ["before.yaml", "after.yaml"]
        assert b"spare_disk" in store.inputs(stack.id, 2).files["after.yaml"]
        assert {event.key for event in store.events(stack.id)} == records.keys()


def test_a_migration_runs_once_and_a_failed_one_changes_nothing(stack, monkeypatch):
    stack.apply({"data": volume()})
    ids, released = stack.ids, list(schema.MIGRATIONS)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, ["CREATE TABLE added (x)", "NOT SQL"]])
    with pytest.raises(StateError):
        Store(Path(stack.session.state))
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, ["CREATE TABLE added (x)"]])
    assert [stack.ids, stack.ids] == [ids, ids]


def cut_short(path):
    path.write_bytes(path.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: sql(path, "PRAGMA user_version=99"), "has format 99"),
        (lambda path: sql(path, "PRAGMA application_id=7"), "some other program's database"),
        (lambda path: sql(path, "UPDATE objects SET body = x'7b7d'"), "damaged"),
        (lambda path: path.write_text("not a database " * 100), "damaged"),
        (cut_short, "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_before_any_write(stack, harm, message):
    stack.apply({"data": volume()})
    path = Path(stack.session.state)
    sound = path.read_bytes()
    harm(path)
    harmed = path.read_bytes()
    assert message in stack.refused({"data": volume(), "more": volume()}, error=StateError)
    assert path.read_bytes() == harmed
    path.write_bytes(sound)


def test_on_a_full_disk_nothing_is_made_that_is_not_recorded(stack, monkeypatch):
    stack.apply({"data": volume()})
    template, connect = {f"v{number}": volume(description="x" * 250) for number in range(30)}, sqlite3.connect

    def connect_with_no_room(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute(f"PRAGMA max_page_count={db.execute('PRAGMA page_count').fetchone()[0] + 8}")
        return db

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_with_no_room)
        with pytest.raises(StateError, match="disk is full"):
            stack.attempt(template, lose=["data"])
    stack.apply(template, lose=["data"])
    assert len(stack.call("GET", "/volumes")) == 30


HOLDER = """
import sys, pathlib
from trueup.state import Store
with Store(pathlib.Path(sys.argv[1])).lock(sys.argv[2]):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_second_run_is_told_who_holds_the_stack_and_the_lock_dies_with_its_process(stack):
    command = [sys.executable, "-c", HOLDER, stack.session.state, stack.name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert f"is held by process {holder.pid} on" in stack.refused({"data": volume()})
        holder.kill()
    stack.apply({"data": volume()})
    assert stack.get("volumes", "data")


def test_a_stack_belongs_to_one_project(sandbox, stack):
    stack.apply({"data": volume()})
    home = stack.session.login
    stack.session.login = stacks.Login(settings=sandbox.cloud_config("other"), isolated=True)
    assert f"belongs to project {stack.api.project_id}" in stack.refused()
    stack.session.login = home
