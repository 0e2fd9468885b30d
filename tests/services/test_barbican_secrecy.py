"""A payload is shown nowhere, even if the template does not call it a secret."""

import os

import pytest
import yaml
from support.heat import Heat, template
from support.serving import heat, limits  # noqa: F401
from support.stack import resource

from trueup.cli import main
from trueup.sandbox import Fault

LITERAL, GIVEN, PHRASE = WORDS = ("canary-literal", "canary-given", "canary-phrase")
HOT = template(
    {
        "literal": resource("Barbican::Secret", name="one", payload=LITERAL),
        "given": resource("Barbican::Secret", payload={"get_param": "word"}),
        "pair": resource("Barbican::Order", type="asymmetric", algorithm="rsa", bit_length=1024, pass_phrase=PHRASE),
        "copy": resource("Neutron::Net", name={"get_attr": ["literal", "decrypted_payload"]}),
    },
    parameters={"word": {"type": "string", "default": GIVEN}},
    outputs={"all": {"value": [{"get_attr": ["literal"]}, {"get_attr": ["pair", "show"]}, {"get_param": "word"}]}},
)
HCL = f"""
variable "word" {{ default = "{GIVEN}" }}
resource "openstack_keymanager_secret_v1" "literal" {{
  name                 = "one"
  payload              = "{LITERAL}"
  payload_content_type = "text/plain"
}}
resource "openstack_keymanager_secret_v1" "given" {{
  payload              = var.word
  payload_content_type = "text/plain"
}}
data "openstack_keymanager_secret_v1" "read" {{ name = openstack_keymanager_secret_v1.literal.name }}
resource "openstack_networking_network_v2" "copy" {{ name = upper(data.openstack_keymanager_secret_v1.read.payload) }}
output "all" {{ value = [openstack_keymanager_secret_v1.given, var.word] }}
"""


def shown(text):
    return [word for word in WORDS if word in str(text).lower()]


@pytest.mark.parametrize(("name", "text"), [("main.yaml", yaml.dump(HOT)), ("main.tf", HCL)], ids=["heat", "terraform"])
def test_no_command_shows_a_payload(sandbox, stack, tmp_path, monkeypatch, capsys, name, text):
    for variable in [each for each in os.environ if each.startswith(("OS_", "TRUEUP_"))]:
        monkeypatch.delenv(variable)
    (tmp_path / "clouds.yaml").write_text(sandbox.clouds_yaml())
    for variable, value in {"OS_CLIENT_CONFIG_FILE": tmp_path / "clouds.yaml", "OS_CLOUD": "sandbox"}.items():
        monkeypatch.setenv(variable, str(value))
    (folder := tmp_path / "it").mkdir()
    monkeypatch.chdir(folder)
    given = f"{stack.name} {name if name.endswith('yaml') else '.'}"

    def run(line, status=0, content=text):
        (folder / name).write_text(content)
        assert main([*line.split(), "--state", stack.session.state]) == status, (line, capsys.readouterr())
        said = "".join(capsys.readouterr())
        assert said and shown(said) == [], line
        return said

    assert "TRUEUP_STATE_KEY" in run(f"plan {given} --out plan", 1) and not (folder / "plan").exists()
    run(f"plan {given}", 1, text.replace(f'"{LITERAL}"', f'"{LITERAL}" }}').replace(f" {LITERAL}", f" {LITERAL}: ["))
    sandbox.inject(Fault(service="key-manager", method="PUT", path="^/secrets/[^/]+$", status=400))
    run(f"apply {given} --yes --debug", 1)
    for line in (f"plan {given} --json", f"apply {given} --yes --debug"):
        run(line)
    for command in ("show", "show --json", "output", "output --json", "events", "graph", "history"):
        run(f"{command} {stack.name}")
    changed = text.replace(LITERAL, f"{LITERAL}-2").replace(PHRASE, f"{PHRASE}-2")
    for line in (
        f"plan {given}",
        f"plan {given} --json",
        f"graph {given} --format dot",
        f"plan {given} --markdown --html plan.html",
    ):
        run(line, 0, changed)
    assert shown((folder / "plan.html").read_text()) == []
    run(f"apply {given} --yes", 3, changed)
    run(f"destroy {stack.name} --yes --debug --allow-data-loss *")


def test_heats_api_returns_a_payload_only_to_a_writer_who_asks_for_it(sandbox, heat, people):  # noqa: F811
    assert shown(heat("POST", "/stacks/preview", heat.body(HOT, stack_name="a"))) == []
    whole = HOT | {"outputs": {}}
    whole["resources"] = {key: each for key, each in HOT["resources"].items() if key != "copy"}
    served, reader = heat.create(whole), Heat(heat.url, people.reader)
    paths = ["", "/events", "/resources?with_detail=true", *(f"/resources/{key}" for key in whole["resources"])]
    for path in paths:
        assert shown(heat("GET", served + path)) == [], path
    asking = "/resources/literal?with_attr=decrypted_payload"
    for path in (*paths, "/template", asking):
        assert shown(reader.reply("GET", served + path).body) == [], path
    assert reader("GET", f"{served}/template")["resources"]["literal"]["properties"] == {
        "name": "one",
        "payload": "******",
    }
    assert (shown(heat("GET", served + asking)), heat("GET", f"{served}/template")) == ([LITERAL], whole)
