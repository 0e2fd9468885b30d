"""Every kind leads the same life. `support/conformance_cases.py` has each one's sample values."""

from contextlib import nullcontext

import pytest
from support.adoption import lose_state
from support.api import Api
from support.conformance import Life
from support.conformance_cases import all_cases
from support.guests import listener
from support.people import people_around
from support.services import optional_services

from trueup import stacks
from trueup.kinds import KINDS
from trueup.kinds.collections import COLLECTIONS
from trueup.kinds.guests import GUEST_KINDS
from trueup.kinds.rest import on_wire
from trueup.model.fields import KEEP
from trueup.model.objects import Change
from trueup.sandbox import Fault

CASES = all_cases()
VIEWS = [name for name in CASES if KINDS[name].collection and KINDS[name].collection.view_path]
"""Every project has quotas, so those are never made, lost or gone. tests/services has the rest of their life."""
IN_THE_CLOUD = [name for name in CASES if (KINDS[name].collection or KINDS[name].link) and name not in VIEWS]
NEVER_GONE = ("port_groups", "keypair")
"""A port's groups are only ever others, and an update gives a user the copy of a key pair that they lack."""


def for_each(kinds):
    """Run a test for each kind, with the services that the kind and the objects that it needs are in."""

    def services(kind):
        used = {kind, *(needed for needed, _ in CASES[kind].needs.values())}
        return pytest.mark.services(*(name for name, each in optional_services().items() if used & each.cases.keys()))

    return pytest.mark.parametrize("kind", [pytest.param(kind, marks=services(kind)) for kind in kinds])


@pytest.fixture
def cloud_config(request, cloud_config, kind):
    if not CASES[kind].is_for_operators and "an_operator" not in request.node.name:
        yield cloud_config
        return
    with people_around(request, Api(cloud_config)) as people:
        yield people.admin.config


@pytest.fixture
def life(stack, kind, image_url):
    with listener(stack.session) if KINDS[kind] in GUEST_KINDS else nullcontext():
        yield Life(stack, kind, CASES[kind], image_url)


def shows(life, live, name, wanted):
    """Whether the body has the value. A name that the cloud resolves is left to the plan, which has settled."""
    field, found = life.kind.fields[name], life.kind.live_fields(live).get(name)
    if not field.readable or (life.kind.link and name in life.kind.link.ends):
        return True
    if isinstance(field.refers, str) and field.refers in COLLECTIONS and isinstance(wanted, str):
        return found == wanted or (bool(found) and wanted not in life.stack.ids.values())
    if field.shared and isinstance(wanted, list) and wanted:
        return all(any(field.same([ours], [other]) for other in found) for ours in wanted)
    return found == wanted or (wanted is not None and field.same(wanted, found))


def effects(life, sample):
    return {life.kind.fields[name].change for name, value in sample.items() if value is not None}


def change_and_take_out(life, sample):
    kind, before = life.kind, life.stack.ids["it"]
    actions = life.apply(sample)
    if effects(life, sample) == {Change.AT_CREATION}:
        assert (actions, life.stack.writes, life.apply({})) == ([], [], []), sample
        return
    if Change.REPLACE in effects(life, sample):
        assert actions == ["create", "delete"], sample
        assert not kind.collection or life.live({}, before) is None, sample
    else:
        assert (actions, life.stack.ids["it"]) == (["update"], before), sample
    live, stated = life.live(sample), life.stated(sample)
    assert [name for name in stated if not shows(life, live, name, stated[name])] == [], sample

    life.apply({})
    live, base = life.live({}), life.stated({})
    for name in sample:
        default = kind.fields[name].default
        wanted = base.get(name, default(live) if callable(default) else default)
        if wanted is KEEP and len(sample) == 1:
            wanted = stated[name]
        if wanted is not KEEP and wanted != ["default"]:
            assert shows(life, live, name, wanted), f"{name} was taken out"
    if any(name not in base and kind.fields[name].default is KEEP for name in sample) and kind.link:
        life.apply(None)  # The link keeps what the next sample does not expect.
        life.apply({})


def in_place(life):
    """The first sample that the cloud shows, and that a plan repairs without being asked."""
    fields = life.kind.fields
    plain = [name for name, each in fields.items() if each.change is Change.UPDATE and each.readable]
    return next((each for each in life.case.samples() if all(n in plain and not fields[n].contested for n in each)), {})


@for_each(CASES)
def test_it_is_created_each_field_changes_and_returns_and_it_is_destroyed(life, request):
    assert life.apply({}) == ["create"]
    assert life.live({})
    for sample in life.case.samples(is_real=bool(request.config.getoption("--cloud"))):
        change_and_take_out(life, sample)
    id = life.stack.ids["it"]
    life.stack.destroy()
    assert life.kind.name in VIEWS or not life.kind.collection or life.live({}, id) is None


@for_each([name for name, case in CASES.items() if case.as_operator])
def test_an_operator_changes_the_other_fields(sandbox, life):
    life.apply({})
    for sample in life.case.as_operator:
        change_and_take_out(life, sample)


@for_each(IN_THE_CLOUD)
def test_drift_is_repaired_and_it_is_imported_and_recovered(life):
    stack, kind, sample = life.stack, life.kind, in_place(life)
    life.apply(sample)
    if other := {name: life.case.base.get(name) for name in sample}:
        life.behind_its_back(other)
        assert {each.key for each in stack.plan().drift if each.repaired} == {"it"}
        assert life.apply(sample) == ["update"]

    life.behind_its_back(None)
    assert "it" in [each.key for each in stack.plan().drift]
    actions = life.apply(sample, replace=["it"] * kind.irreplaceable)
    assert actions == ["update" if kind.name in NEVER_GONE else "create"]

    ids, source = stack.ids, stack.source(life.template(sample))
    stack.run(stacks.forget, "it", allow_data_loss=["it"])
    adoption = stack.run(stacks.import_object, "it", ids["it"], source)
    assert (stack.ids, adoption.next_plan.work, adoption.unmarked) == (ids, [], [])

    kinds = {key: each[0] for key, each in life.case.needs.items()} | {"it": kind.name}
    unproven = {key: ids[key] for key, name in kinds.items() if CASES[name].is_unmarked}
    lose_state(stack)
    adoption = stack.run(stacks.recover, source, ids=unproven)
    assert (stack.ids, adoption.next_plan.work, stack.writes) == (ids, [], [])


@for_each(IN_THE_CLOUD)
def test_a_lost_reply_leaves_one_object_and_then_none(sandbox, life):
    def losing_a_reply(sample):
        fault = sandbox.inject(Fault(where=lambda request: request.is_write, when="after", reset=True))
        actions = life.apply(sample)
        assert fault.hits == 1
        return actions

    def count():
        stated = on_wire(life.kind, life.stated({}))
        collection = life.kind.collection
        if collection and collection.read:  # Its list is only the start of reading it.
            return len(life.stack.inventory())
        return len(life.view.list(collection, **{key: stated[key] for key in collection.parents})) if collection else 0

    life.apply(None)
    before = count()
    assert losing_a_reply({}) == ["create"]
    made = bool(life.kind.collection) + (life.kind.name == "key_order")  # An order makes a secret.
    assert life.live({}) and count() == before + made
    if sample := in_place(life):
        assert losing_a_reply(sample) == ["update"]
    id = life.stack.ids["it"]
    assert losing_a_reply(None) == ["delete"]
    assert count() == before and (life.kind.name == "port_groups" or life.live(sample, id) is None)
