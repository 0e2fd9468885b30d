"""The names that `trueup` exports, used as a program would."""

import asyncio
import dataclasses
import functools
import pickle
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.fixtures import hurry

import trueup
from trueup.sandbox import Fault, Settings, runner

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/python.md").read_text()
TEMPLATE = """\
heat_template_version: 2021-04-16
parameters:
  size: {type: number, default: 1}
  password: {type: string, hidden: true, default: hunter2}
resources:
  data:
    type: OS::Cinder::Volume
    properties: {size: {get_param: size}, metadata: {password: {get_param: password}}}
  copy:
    type: OS::Cinder::Volume
    depends_on: data
    properties: {size: 1}
outputs:
  password: {value: {get_param: password}}
  size: {value: {get_param: size}}
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    hurry(monkeypatch)
    monkeypatch.setattr(runner, "Settings", functools.partial(Settings, speed=0))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.delenv("TRUEUP_STATE", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "db.yaml").write_text(TEMPLATE)


@pytest.fixture
def db(sandbox, tmp_path, monkeypatch):
    (tmp_path / "clouds.yaml").write_text(sandbox.clouds_yaml())
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    monkeypatch.setattr("trueup.cloud.settings._os_variables", dict)
    return trueup.Stack("db", cloud="sandbox", state=tmp_path / "state.db")


@pytest.fixture
def sizes(api):
    return lambda: sorted(each["size"] for each in api("volume", "GET", "/volumes/detail")["volumes"])


def test_the_examples_of_the_manual_run(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), {})
    shown = capsys.readouterr().out
    assert "create server db" in shown and "done tables" in shown and "'tables': " in shown
    with pytest.raises(trueup.TrueupError, match="no stack named 'db'"):
        trueup.Stack("db", sandbox=True).outputs()


def test_the_manual_names_all_that_is_public():
    for name in trueup.__all__:
        thing = getattr(trueup, name)
        members = [*getattr(thing, "__dataclass_fields__", ()), *vars(thing)]
        assert all(re.search(rf"`\.?{each}\b", PAGE) for each in [name, *members] if not each.startswith("_")), name


def test_importing_loads_nothing():
    code = "import sys, trueup; print(*(name for name in sys.modules if name.startswith('trueup')))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["trueup"]


def test_secrets_show_only_when_asked_for(db):
    plan, events = db.plan(Path("db.yaml")), []
    result = db.apply(plan, on_event=events.append)
    assert result.outputs == db.outputs() == {"password": "hunter2", "size": 1}
    remote = trueup.Stack("db", state="postgresql://me:hunter2@127.0.0.1/x")
    assert events and "hunter2" not in repr([plan, str(plan), dataclasses.asdict(plan), result, events, remote])


@pytest.mark.parametrize("consent", [(), "copy*", ["copy"]])
def test_data_is_lost_only_with_consent(db, sizes, consent):
    db.apply("db.yaml")
    with pytest.raises(trueup.DataLossRefused, match=r"allow_data_loss=\[.*'data'") as caught:
        db.destroy(allow_data_loss=consent)
    assert "data" in pickle.loads(pickle.dumps(caught.value)).losses and sizes() == [1, 1]
    db.destroy(allow_data_loss="*")
    assert sizes() == []


def test_a_failed_step_raises_and_the_next_apply_carries_on(db, sandbox, sizes):
    sandbox.inject(Fault(service="volume", method="POST", path="/volumes$", status=400))
    with pytest.raises(trueup.ApplyFailed, match="data") as caught:
        db.apply("db.yaml")
    assert [[step.address for step in each] for each in (caught.value.failed, caught.value.skipped)] == [
        ["data"],
        ["copy"],
    ]
    db.apply()
    assert sizes() == [1, 1]


def test_a_stale_plan_is_refused(db, sizes):
    db.apply("db.yaml")
    plan = db.plan(parameters={"size": 3})
    db.apply(parameters={"size": 2})
    with pytest.raises(trueup.TrueupError, match="has changed since"):
        db.apply(plan)
    assert sizes() == [1, 2]


def test_a_fault_in_the_callback_stops_the_run_and_is_raised(db, sizes):
    with pytest.raises(ZeroDivisionError):
        db.apply("db.yaml", on_event=lambda event: 1 / 0)
    assert len(sizes()) < 2
    db.apply()
    assert sizes() == [1, 1]


def test_a_fault_in_the_callback_does_not_sit_out_a_delay(db):
    delay = "{type: OS::Heat::Delay, properties: {min_wait: 3600}}"
    Path("db.yaml").write_text(f"heat_template_version: 2021-04-16\nresources: {{delay: {delay}}}")
    with pytest.raises(ZeroDivisionError):
        asyncio.run(asyncio.wait_for(db.apply_async("db.yaml", on_event=lambda event: 1 / 0), 15))


def test_running_a_plan_leaves_its_secrets_in_no_temporary_file(db, tmp_path, monkeypatch, sizes):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    seen = []
    db.apply(db.plan("db.yaml"), on_event=lambda event: seen.extend(scratch.iterdir()))
    assert (seen, sizes()) == ([], [1, 1])


def test_a_state_in_a_home_folder_that_does_not_exist_is_an_error():
    with pytest.raises(trueup.TrueupError, match="home folder that does not exist"):
        trueup.Stack("db", state="~no-such-user/state.db").outputs()


def test_plain_calls_work_in_a_running_loop_and_stop_when_interrupted(db, sandbox, sizes):
    release = threading.Event()

    def interrupt(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(60)

    async def cell():
        with pytest.raises(KeyboardInterrupt):
            db.apply("db.yaml")
        release.set()
        assert sizes() == [1]
        return db.apply()

    sandbox.inject(Fault(service="volume", method="POST", path="/volumes$", when="after", hook=interrupt))
    former, loop = signal.signal(signal.SIGINT, signal.default_int_handler), asyncio.new_event_loop()
    try:
        assert loop.run_until_complete(cell()).outputs["size"] == 1
    finally:
        signal.signal(signal.SIGINT, former)
        loop.close()
    assert sizes() == [1, 1]


def test_stacks_run_side_by_side_on_the_sandbox():
    async def both():
        calls = [trueup.Stack(f"s{n}", sandbox=True).apply_async("db.yaml", parameters={"size": n}) for n in (1, 2)]
        return await asyncio.gather(*calls)

    assert [result.outputs["size"] for result in asyncio.run(both())] == [1, 2]


VALUES = {"n": 2.5, "flag": False, "items": ["a,b", "${c}"], "tree": {"a": [1, None, "é"]}, "text": "007"}
HEAT_TYPES = {"n": "number", "flag": "boolean", "items": "comma_delimited_list", "tree": "json", "text": "string"}
ECHOES = {
    "echo.yaml": "heat_template_version: 2021-04-16\nparameters:\n"
    + "".join(f"  {name}: {{type: {type}}}\n" for name, type in HEAT_TYPES.items())
    + "outputs:\n"
    + "".join(f"  {name}: {{value: {{get_param: {name}}}}}\n" for name in VALUES),
    "echo.tf": "".join(f'variable "{name}" {{}}\noutput "{name}" {{ value = var.{name} }}\n' for name in VALUES),
}


@pytest.mark.parametrize("name", ECHOES)
def test_values_arrive_as_they_are_and_are_remembered(db, name):
    Path(name).write_text(ECHOES[name])
    assert db.apply(name, parameters=VALUES | {"items": tuple(VALUES["items"])}).outputs == VALUES
    assert db.apply(parameters={"n": 3}).outputs == VALUES | {"n": 3}


def test_none_leaves_a_heat_parameter_at_its_default(db):
    assert db.apply("db.yaml", parameters={"size": None, "password": None}).outputs == {
        "size": 1,
        "password": "hunter2",
    }


def test_an_error_in_a_template_has_its_position():
    Path("db.yaml").write_text(TEMPLATE.replace("{size: 1}", "{sise: 1}"))
    with pytest.raises(trueup.TrueupError, match=r"db.yaml:12:\d+: .*sise.*Did you mean 'size'") as caught:
        trueup.validate(Path("db.yaml"))
    assert (caught.value.diagnostics[0].file, caught.value.diagnostics[0].line) == ("db.yaml", 12)


@pytest.mark.parametrize(
    "wrong",
    [
        {"allow_data_loss": True},
        {"parameters": {"size": float("nan")}},
        {"parameters": {"size": object()}},
        {"on_event": asyncio.sleep},
    ],
)
def test_a_wrong_argument_reaches_no_cloud(db, sandbox, wrong):
    with pytest.raises(TypeError):
        db.apply("db.yaml", **wrong)
    assert sandbox.requests == []


def test_a_step_has_its_values_before_and_after(db):
    made = db.apply("db.yaml").steps[0]
    assert (made.before, made.after["size"], made.after["metadata"]) == ({}, 1, {"$secret": True})
    [grown] = set(db.plan(parameters={"size": 2}).steps)
    assert (grown.before, grown.after) == ({"size": 1}, {"size": 2})
    gone = db.destroy(allow_data_loss="*").steps[0]
    assert (gone.before["size"], gone.after) == (1, {})


def test_the_options_of_the_command_line_hold(db):
    Path("main.tf").write_text("""
        variable "flavor" { default = "m1.small" }
        resource "openstack_compute_instance_v2" "app" {
          name        = "app"
          image_name  = "cirros"
          flavor_name = var.flavor
          network { name = "shared" }
          provisioner "local-exec" { command = "true" }
        }
    """)
    for call in (trueup.validate, db.plan, db.apply):
        with pytest.raises(trueup.TrueupError, match="provisioners"):
            call("main.tf")
        call("main.tf", skip_provisioners=True)
    for call in (db.plan, db.apply):
        with pytest.raises(trueup.TrueupError, match="would interrupt"):
            call(parameters={"flavor": "m1.medium"}, no_interrupt=True)
        with pytest.raises(trueup.TrueupError, match="repair nothing"):
            call(repair="nothing")
    with pytest.raises(ValueError, match="has its own"):
        db.apply(db.plan(), no_interrupt=True)
    with pytest.raises(ValueError, match="1 or more"):
        db.apply(max_unavailable=0)
