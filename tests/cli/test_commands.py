import io
import json

import pytest
from support.commands import COMMANDS

from trueup.sandbox import Fault

KEY = "a2V5" * 10 + "a2U="


def volumes(cloud):
    return [(each["name"], each["size"]) for each in cloud("volume", "GET", "/volumes/detail")["volumes"]]


def servers(cloud):
    return cloud("compute", "GET", "/servers/detail")["servers"]


def writes(sandbox):
    return [each for each in sandbox.requests if each.is_write]


@pytest.fixture
def answer(monkeypatch):
    class Keyboard(io.StringIO):
        def isatty(self):
            return True

    return lambda *lines: monkeypatch.setattr("sys.stdin", Keyboard("".join(f"{line}\n" for line in lines)))


@pytest.fixture
def db(trueup, cloud, sandbox):
    ran = trueup("apply db db.yaml --yes")
    assert ran.status == 0, ran.err
    sandbox.requests.clear()
    return ran


def test_apply_puts_results_on_stdout_and_progress_on_stderr(db, cloud):
    assert volumes(cloud) == [("root", 1)]
    assert "+ create app  server" in db.out and f"server = {servers(cloud)[0]['id']}" in db.out
    assert "created   app" in db.err and "created" not in db.out


def test_reading_commands_agree_with_the_cloud_and_keep_secrets(db, trueup, cloud):
    id = servers(cloud)[0]["id"]
    found = {}
    for line in ("list", "show db", "output db", "events db", "history db", "drift db", "plan db -P password=hunter3"):
        text, as_json = trueup(line), trueup(f"{line} --json")
        assert (text.status, as_json.status) == (0, 0) and text.out
        assert "hunter" not in repr((db, text, as_json))
        found[line.split()[0]] = json.loads(as_json.out)
    assert {each["format_version"] for each in found.values()} == {1}
    assert [(each["name"], each["status"]) for each in found["list"]["stacks"]] == [("db", "complete")]
    assert {each["address"]: each["id"] for each in found["show"]["resources"]}["app"] == id
    assert found["output"]["outputs"]["password"]["value"] == {"$secret": True}
    assert ("app", "done", id) in [(each["address"], each["phase"], each["id"]) for each in found["events"]["events"]]
    assert [each["address"] for each in found["plan"]["steps"]] == ["app"]
    assert trueup("output db server").out == f"{id}\n"
    assert trueup("output db password --json").out == '"hunter2"\n'
    assert "Did you mean 'server'?" in trueup("output db sever").err


def test_status_2_means_changes_or_drift(db, trueup, cloud, sandbox):
    assert trueup("plan db --detailed-exitcode").status == 0
    assert trueup("plan db -P size=2").status == 0
    ran = trueup("plan db -P size=2 --detailed-exitcode")
    assert ran.status == 2 and "size: 1 -> 2" in ran.out
    assert not writes(sandbox)
    cloud("compute", "PUT", f"/servers/{servers(cloud)[0]['id']}", {"server": {"name": "other"}})
    ran = trueup("drift db")
    assert ran.status == 2 and "app: " in ran.out
    assert servers(cloud)[0]["name"] == "other"


def test_drift_is_reported_though_a_plan_would_fail(trueup, cloud, home):
    theirs = cloud("network", "POST", "/networks", {"network": {"name": "theirs"}})["network"]["id"]
    (home / "nets.yaml").write_text("""\
heat_template_version: rocky
resources:
  theirs: {type: OS::Neutron::Net, external_id: theirs}
  ours: {type: OS::Neutron::Net, properties: {name: ours}}
""")
    assert trueup("apply nets nets.yaml --yes").status == 0
    cloud("network", "DELETE", f"/networks/{theirs}")
    ran = trueup("drift nets")
    assert (ran.status, ran.out) == (1, "") and "no network 'theirs'" in ran.err
    [ours] = cloud("network", "GET", "/networks?name=ours")["networks"]
    cloud("network", "PUT", f"/networks/{ours['id']}", {"network": {"name": "renamed"}})
    ran = trueup("drift nets")
    assert ran.status == 2 and "ours: its name was changed" in ran.out and "no network 'theirs'" in ran.err
    report = json.loads(trueup("drift nets --json").out)
    assert ([each["address"] for each in report["drift"]], report["diagnostics"][0]["severity"]) == (["ours"], "error")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("apply db db.yaml --yes -P password=hunter\udcff", "Word 5 after the command is not UTF-8"),
        ("list --state ~no-such-user/state.db", "home folder that does not exist"),
    ],
)
def test_a_word_that_cannot_be_used_is_refused_at_once(trueup, cloud, sandbox, line, said):
    ran = trueup(line)
    assert ran.status == 1 and said in ran.err and "hunter" not in ran.err
    assert not writes(sandbox)


def test_a_plan_is_saved_in_private_and_only_over_a_plan_or_an_empty_file(trueup, cloud, home, monkeypatch):
    monkeypatch.setenv("TRUEUP_STATE_KEY", KEY)
    template = (home / "db.yaml").read_text()
    assert "not a saved plan" in trueup("plan db db.yaml --out db.yaml").err
    assert (home / "db.yaml").read_text() == template
    saved = home / "db.plan"
    saved.touch()
    for _ in range(2):
        saved.chmod(0o644)
        assert trueup("plan db db.yaml --out db.plan").status == 0
        assert saved.stat().st_size and saved.stat().st_mode & 0o777 == 0o600


def test_nothing_happens_without_a_yes(trueup, cloud, sandbox, answer):
    ran = trueup("apply db db.yaml")
    assert ran.status == 1 and "--yes" in ran.err
    for lines in (["n"], [""], []):
        answer(*lines)
        assert trueup("apply db db.yaml").status == 1
    assert not writes(sandbox)
    answer("y")
    assert trueup("apply db db.yaml").status == 0
    assert volumes(cloud) == [("root", 1)]


def test_only_consent_loses_data(db, trueup, cloud, sandbox, answer):
    for line in ("destroy db", "destroy db --yes", "destroy db --yes --allow-data-loss other"):
        ran = trueup(line)
        assert ran.status == 3 and "LOSES DATA" in ran.out and "--allow-data-loss root" in ran.err
    answer("y", "y")
    assert trueup("destroy db").status == 3
    answer("lose data")
    assert trueup("destroy db --yes").status == 3
    assert not writes(sandbox)
    answer("y", "lose data")
    assert trueup("destroy db").status == 0
    assert (volumes(cloud), servers(cloud)) == ([], [])


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("destroy db --allow-data-loss other root --yes", []),
        ("destroy --allow-data-loss r* db -y", []),
        ("destroy db --keep-data -y", [("root", 1)]),
    ],
)
def test_destroy(db, trueup, cloud, line, left):
    assert trueup(line).status == 0
    assert (volumes(cloud), servers(cloud)) == (left, [])


def test_an_option_with_several_words_leaves_the_path_alone(db, trueup):
    for line in ("db --replace app root db.yaml", "--replace app --replace root db db.yaml", "db --replace app root"):
        steps = json.loads(trueup(f"plan {line} --json").out)["steps"]
        assert {each["address"] for each in steps if each["replacing"]} >= {"app", "root"}


def test_a_replacement_reads_as_one_entry(db, trueup):
    text = trueup("plan db --replace app").out
    assert "-/+ replace app  server" in text and "INTERRUPTS 1 server: app" in text and "delete " not in text
    assert trueup("plan db --replace app --no-interrupt").status == 1


def test_saved_plan_then_rollback(db, trueup, cloud, monkeypatch):
    monkeypatch.setenv("TRUEUP_STATE_KEY", KEY)
    assert trueup("plan db -P flavor=m1.medium --out db.plan").status == 0
    assert "saved plan" in trueup("apply db --plan db.plan -P size=9 --yes").err
    assert trueup("apply db --plan db.plan --yes").status == 0
    assert servers(cloud)[0]["flavor"]["original_name"] == "m1.medium"
    assert trueup("rollback db 1 --yes").status == 0
    assert servers(cloud)[0]["flavor"]["original_name"] == "m1.small"


def test_move_and_forget(db, trueup, cloud):
    assert trueup("move db root disk").status == 0
    assert "disk" in [each["address"] for each in json.loads(trueup("show db --json").out)["resources"]]
    assert trueup("forget db disk").status == 0
    assert trueup("destroy db --yes").status == 0
    assert volumes(cloud) == [("root", 1)]


def test_a_failed_step_gives_the_clouds_reason_and_the_way_on(trueup, cloud, sandbox):
    sandbox.inject(Fault(service="compute", method="POST", status=403))
    ran = trueup("apply db db.yaml --yes")
    assert ran.status == 1
    for expected in ("injected fault", "request req-", "db.yaml:10:3", "1 failed", "keep failing until"):
        assert expected in ran.err
    assert "Unfinished" in trueup("show db").out
    assert trueup("apply db db.yaml --yes").status == 0


def test_the_sandbox_keeps_its_contents_on_another_port_and_its_stacks_apart(trueup, home):
    (home / "net.yaml").write_text("heat_template_version: 2018-08-31\nresources: {n: {type: OS::Neutron::Net}}")
    assert trueup("apply net net.yaml --sandbox --yes").status == 0
    (home / "data/trueup/sandbox.db.lock").unlink()
    assert trueup("plan net --sandbox --detailed-exitcode").status == 0
    assert "net" in trueup("list --sandbox").out and not trueup("list").out


def test_validate_points_at_the_mistake(trueup, home):
    assert trueup("validate db.yaml").status == 0
    (home / "db.yaml").write_text((home / "db.yaml").read_text().replace("networks:", "netwerks:"))
    ran = trueup("validate db.yaml")
    assert (ran.status, ran.out) == (1, "")
    for expected in ("db.yaml:15:7", "netwerks: [", "^^^^^^^^", "Did you mean 'networks'?"):
        assert expected in ran.err
    document = json.loads(trueup("validate db.yaml --json").out)
    assert (document["valid"], document["diagnostics"][0]["position"]["line"]) == (False, 15)


def test_types(trueup):
    names = trueup("types").out.split()
    assert {"OS::Nova::Server", "openstack_compute_instance_v2"} <= set(names)
    assert "block_device_mapping_v2" in trueup("types OS::Nova::Server").out
    assert list(json.loads(trueup("types --json").out)["types"]) == names
    assert "Did you mean 'OS::Nova::Server'?" in trueup("types os::nova::servr").err


@pytest.mark.parametrize(
    "line",
    [
        "",
        "aply",
        "plan",
        "--sandbox list",
        "plan db db.yaml -P hunter2",
        "plan db db.yaml",
        "plan db db.yaml --sandbox --os-cloud x",
        "plan db none.yaml",
        "apply db --replace",
        "apply db db.yaml --max-unavailable 0",
        "apply db --plan db.yaml",
        "show none",
        "list --state db.yaml",
        "list --state .",
        "rollback db x",
        "validate .",
    ],
)
def test_a_mistake_is_status_1_with_a_message(trueup, line):
    ran = trueup(line)
    assert (ran.status, ran.out) == (1, "")
    assert ran.err.startswith("error: " if line else "Usage: ") and "hunter2" not in ran.err


def test_a_stack_that_is_elsewhere_is_pointed_to(trueup, home):
    (home / "empty.yaml").write_text("heat_template_version: 2018-08-31\n")
    assert trueup("apply db empty.yaml --sandbox --yes").status == 0
    for command in ("show", "plan", "apply", "drift", "destroy", "rollback"):
        assert "add --sandbox" in trueup(f"{command} db").err, command
    assert "--sandbox" not in trueup("show db --state other.db").err + trueup("show web").err
    for command in ("plan", "apply", "drift", "destroy", "rollback"):
        assert "through the server's API" in trueup(f"{command} {'0' * 32}/db").err, command


def test_a_folder_is_taken_for_the_template_only_if_it_could_be_one(trueup, cloud, home):
    assert trueup("apply db db.yaml --yes").status == 0
    (home / "root").mkdir()
    assert "replace root" in trueup("plan db --replace app root").out
    (home / "root/main.tf").write_text("")
    assert COMMANDS["plan"].make_context("plan", ["db", "--replace", "app", "root"]).params["path"] == "root"


def test_a_misnamed_terraform_file_is_explained(trueup, home):
    (home / "main.tf.txt").write_text('variable "size" {}\n')
    assert "must end in `.tf`" in trueup("validate main.tf.txt").err
