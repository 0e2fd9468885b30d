"""What a later release stored, and this one cannot understand, is refused before anything is changed."""

import base64
import json
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest
from support.postgresql import sql
from support.stack import message_of, resource, volume
from support.states import stored_bytes

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.model.documents import Document
from trueup.model.guests import Config
from trueup.model.inputs import Inputs
from trueup.model.records import Event, Record, ResourceRecord, Revision, StackRecord
from trueup.operations.duplicates import UnconfirmedCreates
from trueup.operations.limits import Limits
from trueup.operations.records import ApiStack
from trueup.operations.startup import DOCUMENT_TYPES, started

TEMPLATE = {
    "resources": {"data": volume(), "note": resource("Heat::Value", value="text")},
    "outputs": {"id": {"value": {"get_resource": "data"}}},
}


def run_sql(place, statement):
    if "://" in place:
        return sql(place, statement)
    with closing(sqlite3.connect(place)) as db, db:
        return db.execute(statement).fetchall()


@contextmanager
def edited(place, table, column, change):
    """Every body in a column is changed, and afterwards put back."""

    def literal(body):
        return f"'\\x{body.hex()}'" if "://" in place else f"x'{body.hex()}'"

    def swap(pairs):
        for old, new in pairs:
            run_sql(place, f"UPDATE {table} SET {column} = {literal(new)} WHERE {column} = {literal(old)}")

    bodies = [body for (body,) in run_sql(place, f"SELECT {column} FROM {table}")]
    pairs = [(body, json.dumps(change(json.loads(body))).encode()) for body in bodies]
    swap(pairs)
    try:
        yield
    finally:
        swap(pair[::-1] for pair in pairs)


def adding(**members):
    return lambda body: body | members


def inside(name, **members):
    return lambda body: body | {name: body.get(name, {}) | members}


EDITS = {
    "record": ("objects", "body", adding(region="elsewhere"), "region"),
    "kind": ("objects", "body", adding(kind="hologram"), "hologram"),
    "field": ("objects", "body", inside("fields", replicas=3), "replicas"),
    "intended field": ("objects", "body", inside("intended", replicas=3), "replicas"),
    "intent": ("objects", "body", adding(intent="migrate"), "migrate"),
    "bundled link": ("objects", "body", lambda body: body | {"riders": [body | {"kind": "hologram"}]}, "hologram"),
    "stack": ("stacks", "body", adding(frozen=True), "frozen"),
    "place": ("stacks", "body", inside("place", domain="other"), "domain"),
    "output": ("stacks", "body", inside("outputs", id={"value": 1, "expires": 2}), "expires"),
    "resource": ("resources", "body", adding(provider="other"), "provider"),
    "revision": ("revisions", "body", adding(pinned=True), "pinned"),
    "inputs": ("revisions", "inputs", adding(overlays=["a"]), "overlays"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_stack_with_something_unknown_is_refused_and_nothing_changes(stack, edit):
    table, column, change, word = EDITS[edit]
    stack.apply(TEMPLATE)
    commands = [
        lambda: stack.attempt(),
        lambda: stack.attempt({"other": volume()}, lose=["*"]),
        lambda: stack.destroy(),
        lambda: stack.run(stacks.forget, "data"),
        lambda: stack.run(stacks.move, "data", "moved"),
    ]
    with edited(stack.session.state, table, column, change):
        before = stored_bytes(stack.session.state)
        for command in commands:
            with pytest.raises(TrueupError) as caught:
                command()
            assert word in message_of(caught.value) and "pgrade trueup" in message_of(caught.value)
            assert (stack.writes, stored_bytes(stack.session.state)) == ([], before)


def put(place, document):
    with stacks.opened(stacks.Session(place), create=True) as store:
        store.documents.put(document)


@contextmanager
def unknown_document(place, how):
    if how == "member":
        with edited(place, "documents", "body", adding(later=1)):
            yield
    else:
        run_sql(place, "UPDATE documents SET family = 'later'")
        yield
        run_sql(place, "DELETE FROM documents")


@pytest.mark.parametrize("how", ["member", "family"])
def test_a_stack_with_an_unknown_document_is_not_destroyed(stack, how):
    stack.apply(TEMPLATE)
    stack_id = stacks.show(stack.session, stack.name).stack.id
    put(stack.session.state, Config(id="c", project="p", parent=stack_id))
    with unknown_document(stack.session.state, how):
        with pytest.raises(TrueupError, match="later"):
            stack.destroy()
        assert stack.writes == []


def start_service(stack, sandbox):
    async def start(session, name):
        login = stacks.Login(settings=sandbox.cloud_config("service"), isolated=True)
        async with started(stacks.Session(session.state, login), Limits()):
            pass

    stack.run(start)


@pytest.mark.parametrize("how", ["member", "family"])
def test_a_server_does_not_start_on_documents_that_it_does_not_know(stack, sandbox, how):
    put(stack.session.state, ApiStack(id="s", project="p", name="web", owner="me"))
    start_service(stack, sandbox)
    with unknown_document(stack.session.state, how), pytest.raises(TrueupError, match="later"):
        start_service(stack, sandbox)


def test_a_server_does_not_start_on_an_unconfirmed_create_of_an_unknown_kind(stack, sandbox):
    record = Record(create_id="t", key="pool", resource="pool", kind="hologram")
    put(stack.session.state, UnconfirmedCreates(id="s", project="p", records={"t": record}))
    with pytest.raises(TrueupError, match="hologram"):
        start_service(stack, sandbox)


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (adding(trueup_plan=99, signature="x"), adding()),
        (adding(signature="x"), adding()),
        (adding(), adding(targets=["data"])),
        (adding(), inside("options", targets=["data"])),
        (adding(), inside("inputs", overlays=["a"])),
    ],
)
def test_a_saved_plan_with_something_unknown_is_refused(stack, outer, inner):
    stack.planned(TEMPLATE).save(str(path := Path(stack.folder / "plan")))
    file = json.loads(path.read_text())
    content = json.dumps(inner(json.loads(base64.b64decode(file["content"]))))
    path.write_text(json.dumps(outer(file | {"content": base64.b64encode(content.encode()).decode()})))
    with pytest.raises(TrueupError, match="newer trueup"):
        stack.run(stacks.apply_saved, str(path))
    assert stack.writes == []


def structs_in(info, within=()):
    if isinstance(info, msgspec.inspect.StructType):
        if info.cls in within:
            return
        within = (*within, info.cls)
        yield info
        # A saved plan's notes are only shown.
        parts = [field.type for field in info.fields if field.name != "notes"]
    else:
        parts = [getattr(info, name) for name in ("item_type", "value_type") if hasattr(info, name)]
    for part in (*parts, *getattr(info, "types", ()), *getattr(info, "item_types", ())):
        yield from structs_in(part, within)


def test_no_stored_type_drops_a_member_that_it_does_not_know():
    stored = [Record, ResourceRecord, StackRecord, Revision, Event, Inputs, stacks.SavedPlan, *DOCUMENT_TYPES]
    found = [each for info in msgspec.inspect.multi_type_info(stored) for each in structs_in(info)]
    assert [each.cls for each in found if not each.forbid_unknown_fields] == []


def test_a_server_knows_every_document_that_trueup_writes():
    def descendants(type_):
        return [each for child in type_.__subclasses__() for each in (child, *descendants(child))]

    ours = {each for each in descendants(Document) if each.__module__.startswith("trueup.") and hasattr(each, "family")}
    assert ours == set(DOCUMENT_TYPES)
