"""A file as an editor, a shell or a web page leaves it gives the plan of the clean one, or names its fault."""

import asyncio
import codecs
import json
import re

import pytest
import yaml

from trueup import stacks
from trueup.cloud.settings import resolve
from trueup.languages.heat.syntax.document import parse
from trueup.languages.terraform.adoption import tfstate
from trueup.model.diagnostics import TrueupError

NBSP = "\N{NO-BREAK SPACE}"
SCRIPT = "#cloud-config\npackages:\n  - nginx\n"
HEAT = {
    "main.yaml": """\
heat_template_version: 2021-04-16
# Serveur de données
parameters:
  size: {type: number}
  имя: {type: string, hidden: false}
resources:
  app:
    type: OS::Nova::Server
    properties:
      user_data: |
        #cloud-config
        packages:
          - nginx
      name: {get_param: имя}
      flavor: m1.small
      image: cirros
      config_drive: false
      networks:
        - network: shared

  disk:
    type: mes disques/数据.template
    properties: {size: {get_param: size}}
""",
    "mes disques/数据.template": json.dumps(
        {
            "heat_template_version": "2021-04-16",
            "parameters": {"size": {"type": "number"}},
            "resources": {
                "v": {"type": "OS::Cinder::Volume", "properties": {"name": "v", "size": {"get_param": "size"}}}
            },
        },
        indent=2,
    ),
    "my values.yaml": "parameters:\n  size: 5\n  имя: café\n",
}
TERRAFORM = {
    "main.tf": """\
# Serveur de données
variable "size" {
  type = number
}
variable "नाम" {
  sensitive = false
}
resource "openstack_compute_instance_v2" "app" {
  name = var.नाम
  flavor_name = "m1.small"
  image_name = "cirros"
  config_drive = false
  network {
    name = "shared"
  }

  user_data = <<-EOT
    #cloud-config
    packages:
      - nginx
  EOT
}
""",
    "数据.tf.json": json.dumps(
        {"resource": {"openstack_blockstorage_volume_v3": {"disk": {"name": "v", "size": "${var.size}"}}}}, indent=2
    ),
    "terraform.tfvars.json": '{\n  "size": 5\n}\n',
    "my values.tfvars": '# values\nनाम = "café"\n',
}
CLOUDS = """\
clouds:
  prod:
    auth:
      auth_url: http://127.0.0.1:1/v3
      username: zoë
      project_name: 2024

    verify: false
    cacert: unused.pem
"""


def pasted(text):
    indented = re.sub(r"(?m)^ +", lambda found: NBSP * len(found[0]), text)
    return re.sub(r"(?<=[:=,-]) (?!nginx)", NBSP, indented)


FORMS = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "unmarked": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "unended": lambda text: text.rstrip().encode(),
    "tabs": lambda text: re.sub(r"(?<=[:=-]) (?!nginx)", "\t", text).replace("\n\n", "\n\t\n\t# a note\n").encode(),
    "quoted": lambda text: re.sub(r"(?<=[:=] )(5|false)\b", r'"\1"', text).encode(),
    "pasted": lambda text: pasted(text).encode(),
}


def save(folder, files, form=str.encode):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(form(text))


@pytest.mark.parametrize("files", [HEAT, TERRAFORM], ids=["heat", "terraform"])
def test_every_form_gives_the_plan_of_the_clean_files(stack, tmp_path, files):
    folder = tmp_path / "Mes modèles"
    source = (
        stacks.TemplateSource(str(folder / "main.yaml"), environments=[str(folder / "my values.yaml")])
        if files is HEAT
        else stacks.TemplateSource(str(folder), var_files=[str(folder / "my values.tfvars")])
    )

    def plan(form):
        save(folder, files, form)
        made = asyncio.run(stacks.plan(stack.session, "db", source)).plan
        warned = {each.span.file for each in made.diagnostics if each.severity == "warning"}
        return {(step.kind, each.field): each.after for step in made.work for each in step.changes}, warned

    clean, _ = plan(str.encode)
    assert (clean["server", "name"], clean["server", "user_data"], clean["volume", "size"]) == ("café", SCRIPT, 5)
    for name, form in FORMS.items():
        assert plan(form) == (clean, {str(folder / file) for file in files if name == "pasted"}), name


@pytest.fixture
def log_in(tmp_path, monkeypatch):
    for name in ("CONFIG", "SECURE"):
        monkeypatch.setenv(f"OS_CLIENT_{name}_FILE", str(tmp_path / f"{name}.yaml"))
    for name in ("OS_USERNAME", "OS_PASSWORD", "OS_PROJECT_NAME", "OS_AUTH_URL"):
        monkeypatch.delenv(name, raising=False)

    def settings(password="x", form=str.encode, clouds=CLOUDS):
        secure = f"clouds:\n  prod:\n    auth:\n      password: {password}\n"
        save(tmp_path, {"CONFIG.yaml": clouds, "SECURE.yaml": secure}, form)
        found = resolve(stacks.Login("prod"))
        [method] = found.plugin.auth_methods
        return method.username, method.password, found.plugin.project_name, found.region.get_requests_verify_args()[0]

    return settings


@pytest.mark.filterwarnings("ignore:You are specifying a cacert")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_login_of_the_clean_files(log_in, form, caplog):
    assert log_in(f'"a{NBSP}b"', FORMS[form]) == ("zoë", f"a{NBSP}b", "2024", False)
    assert ("CONFIG.yaml:2:1: this file has no-break spaces" in caplog.text) == (form == "pasted")


@pytest.mark.filterwarnings("ignore:You are specifying a cacert")
@pytest.mark.parametrize("password", ["0123", "1_000", "12.5", "12.50", "2024-01-31", "12:30", "0x1F"])
def test_a_password_is_read_as_typed(log_in, password):
    assert log_in(password)[1] == password


def test_a_fault_in_clouds_yaml_has_its_line_and_cause(log_in):
    with pytest.raises(TrueupError) as caught:
        log_in(clouds=CLOUDS.replace("      username", "\tusername"))
    [error] = caught.value.diagnostics
    assert error.span.line == 5 and "tabs" in error.hint


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a:~1", {"a": 1}),
        ("a:\n~~b: 1", {"a": {"b": 1}}),
        ("a:\n ~b: 1\n ~c: 2", {"a": {"b": 1, "c": 2}}),
        ("a:\n  -~b\n  -~c", {"a": ["b", "c"]}),
        ("- ~a: 1", [{"a": 1}]),
        ("a: {b:~c}", {"a": {"b": "c"}}),
        ('a: ~"b"', {"a": "b"}),
        ('a: "é~b"~\nc: d~e~# note', {"a": "é~b", "c": "d~e"}),
        ("a: b\n~\nc: d", {"a": "b", "c": "d"}),
        ("a:~|~\n~~x~y\n~~~~z\n", {"a": "x~y\n  z\n"}),
        ('{~"a":~1e3,~"b": "~"}', {"a": 1000.0, "b": "~"}),
    ],
)
def test_no_break_spaces_outside_strings_are_spaces(text, value):
    root, [warning] = parse(text.replace("~", NBSP), "f")
    assert json.dumps(root.plain(), ensure_ascii=False).replace(NBSP, "~") == json.dumps(value, ensure_ascii=False)
    assert "read as spaces" in warning.message


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("a: Note~:~b~#1", ""),
        ("a: |\n  x\n  ~~y\n  \tz\n", ""),
        ("a: '~b~'", ""),
        ("description:\n  Note:~b", ""),
        ("- ~b", "part of the value"),
        ("a: b~", "part of the value"),
        ("a: [b,~c]", "part of the value"),
        ("a: |\n  b", "no final newline"),
        ("a: |-\n  b", ""),
        ("description: >\n  b", ""),
    ],
)
def test_what_yaml_reads_well_keeps_its_value(text, warning):
    root, warnings = parse(text := text.replace("~", NBSP), "f")
    assert root.plain() == yaml.load(text, yaml.CSafeLoader)
    assert [warning in each.message for each in warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("t.yaml", "a: 1\r\nb: é".encode("cp1252"), 2, "Windows-1252"),
        ("t.yaml", "a: 1\nb: 2".encode("utf-16")[:-1], 2, "cut short"),
        ("t.yaml", b"a: 1\n" + "b: 2".encode("utf-16-le"), 2, "UTF-16"),
        ("t.yaml", b"a:\r\tb: 1", 2, "tabs"),
        ("t.yaml", b"```yaml\na: 1\n```", 1, "Markdown"),
        ("t.tf", b"locals {}\n" + "locals {}".encode("utf-16-le"), 2, "UTF-16"),
        ("t.tf", b"locals {}\n" + "locals {}".encode("utf-8-sig"), 2, "joined"),
        ("t.tf", "locals {\n\u200ba = 1\n}".encode(), 2, "zero-width"),
        ("t.tf", b"locals {}\n<<<<<<< HEAD\n", 2, "merge conflict"),
        ("t.tf.json", b'{"locals":\n{"a": "//"},}', 2, "no comma"),
        ("t.tf.json", b'{\n// note\n"locals": {}}', 2, "no comments"),
        ("t.tf.json", b"", 1, "empty"),
        ("t.yaml", b"", 1, "empty"),
        ("t.json", b'{"trueup_plan": 2, "content": "e30="}', 1, "saved plan"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(tmp_path, name, content, line, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TrueupError) as caught:
        stacks.validate(stacks.TemplateSource(str(tmp_path / name)))
    [error] = caught.value.diagnostics
    assert error.span.line == line and cause in error.hint


@pytest.mark.parametrize(
    ("script", "cause"), [("#!/bin/sh\r\nls\r\n", "CRLF"), ("\ufeff#cloud-config\n", "byte order mark")]
)
def test_a_script_goes_to_the_guest_as_it_is_with_a_warning(stack, tmp_path, script, cause):
    (tmp_path / "boot.sh").write_bytes(script.encode())
    properties = {"flavor": "m1.small", "image": "cirros", "user_data": {"get_file": "boot.sh"}}
    plan = stack.plan({"app": {"type": "OS::Nova::Server", "properties": properties}})
    assert [each.after for step in plan.work for each in step.changes if each.field == "user_data"] == [script]
    assert [cause in each.message for each in plan.diagnostics if each.severity == "warning"] == [True]


def test_a_saved_plan_may_have_passed_through_powershell(stack, tmp_path):
    path = tmp_path / "db.plan"
    stack.planned({"net": {"type": "OS::Neutron::Net"}}).save(str(path))
    path.write_bytes(FORMS["powershell"](path.read_text() + "\n"))
    assert stack.run(stacks.apply_saved, str(path)).succeeded and stack.get("networks", "net")


def test_a_variable_file_may_have_its_ending_in_capitals(stack, tmp_path):
    save(tmp_path, {"main.tf": 'variable "a" {}\noutput "a" { value = var.a }', "A.JSON": '{"a": 3}'})
    source = stacks.TemplateSource(str(tmp_path), var_files=[str(tmp_path / "A.JSON")])
    assert asyncio.run(stacks.plan(stack.session, "db", source)).plan.outputs["a"].value == 3


def test_json_data_may_have_a_mark(stack, tmp_path):
    (tmp_path / "data.json").write_text('{"size": 3}', "utf-8-sig")
    (tmp_path / "main.tf").write_text('output "size" { value = jsondecode(file("data.json")).size }')
    assert stack.plan(tmp_path / "main.tf").outputs["size"].value == 3


def warnings_of(path, **options):
    return [each.message for each in stacks.validate(stacks.TemplateSource(str(path), **options))]


@pytest.mark.parametrize("content", [b"", b" \r\n", codecs.BOM_UTF8, "\n".encode("utf-16")])
def test_an_empty_file_gets_a_warning(tmp_path, content):
    for name in ("main.tf", "terraform.tfvars", "env.yaml"):
        (tmp_path / name).write_bytes(content)
    (tmp_path / "outputs.tf").write_text("# None yet.")
    (heat := tmp_path / "t.yaml").write_text("heat_template_version: 2021-04-16")
    found = warnings_of(tmp_path) + warnings_of(heat, environments=[str(tmp_path / "env.yaml")])
    assert found == [f"{tmp_path / name} is empty" for name in ("main.tf", "terraform.tfvars", "env.yaml")]


def test_an_ending_in_capitals_is_read_only_if_the_file_is_named(tmp_path):
    for name in ("main.TF", "main.tofu", "main.TF.JSON"):
        (tmp_path / name).write_text('{"locals": {"a": 1}}' if "JSON" in name else "locals { a = 1 }")
        assert warnings_of(tmp_path / name) == []
    assert [each.rpartition("/")[2] for each in warnings_of(tmp_path)] == [
        f"{name} is not read, since its ending has capitals" for name in ("main.TF", "main.TF.JSON")
    ]
    (tmp_path / "main.tofu").unlink()
    with pytest.raises(TrueupError) as caught:
        warnings_of(tmp_path)
    assert "main.TF is not read" in caught.value.diagnostics[0].message


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "it is empty"), ('{"version": 4, "resources": [{"mode": "Managed", "type": "a", "name": "b"}]}', "Managed")],
)
def test_a_damaged_terraform_state_is_not_read_as_one_without_resources(text, cause):
    with pytest.raises(TrueupError, match=cause):
        tfstate.parse(text.encode(), "terraform.tfstate")
