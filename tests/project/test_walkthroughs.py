"""The README, the tutorial and the examples, followed as a reader would."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import pytest
from support import guests
from support.scripted_cloud import shrink_timing

import trueup.sandbox
from trueup import stacks
from trueup.cli import main
from trueup.cloud import config_files

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
EXAMPLES = sorted([*ROOT.glob("examples/*/*.yaml"), *ROOT.glob("examples/*/*.tf")])
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Agreeing(io.StringIO):
    def isatty(self):
        return True

    def readline(self):
        return "y\n"


def run(line):
    """The exit status, and both streams as a terminal would mix them."""
    program, *words = shlex.split(line)
    assert program == "trueup"
    with redirect_stdout(screen := io.StringIO()), redirect_stderr(screen):
        return main(words), screen.getvalue()


class Reader:
    """Saves a page's `yaml` block, edits it by its `diff` blocks, and types what its `console` blocks show."""

    def __init__(self):
        self.commands, self.ids = [], {}

    def follow(self, page):
        saved = re.search(r"Save this as `(.+?)`", page)
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE):
            if language == "console":
                self.type(block)
            else:
                {"yaml": Path.write_text, "diff": self.edit}[language](Path(saved[1]), block)
        assert len(self.commands) == len(re.findall(r"^[ $]*trueup \w+ .*--", page, re.MULTILINE))

    def edit(self, file, diff):
        lines = diff.splitlines()
        old, new = ("".join(f"\n{line[1:]}" for line in lines if line[:1] != other) + "\n" for other in "+-")
        assert file.read_text().count(old) == 1, diff
        file.write_text(file.read_text().replace(old, new))

    def type(self, block):
        status = 0
        for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, _, shown = entry.partition("\n")
            if command == "echo $?":
                assert status == int(shown)
                status = 0
                continue
            assert status == 0, self.commands[-1]
            status, output = run(command)
            self.commands.append(f"{command}\n{output}")
            if shown:
                self.compare(shown, output)
        assert status == 0, self.commands[-1]

    def compare(self, shown, output):
        """`...` is any lines and a time is any time. An id is any id, but the same one all through the page."""
        pattern = ""
        for place, piece in enumerate(re.split(rf"(^\.\.\.\n|{UUID}|\d+\.\ds\b)", shown, flags=re.MULTILINE)):
            loose = r"(?:.*\n)*?" if piece == "...\n" else f"({UUID})" if "-" in piece else r"[\d.]+s"
            pattern += loose if place % 2 else re.escape(piece)
        found = re.fullmatch(pattern, output)
        assert found, f"The page shows\n{shown}\nand the command prints\n{output}"
        for printed, real in zip(re.findall(UUID, shown), found.groups(), strict=True):
            assert self.ids.setdefault(printed, real) == real


@pytest.fixture
def folder(tmp_path, monkeypatch, sandbox):
    """An empty one. `--sandbox` is quick, and `mycloud` is another sandbox."""
    for name in list(os.environ):
        if name.startswith(("OS_", "TRUEUP_", "TF_VAR_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    (clouds := tmp_path / "clouds.yaml").write_text(sandbox.clouds_yaml().replace("  sandbox:\n", "  mycloud:\n"))
    monkeypatch.setattr(config_files, "CONFIG_FILES", [])
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(clouds))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(trueup.sandbox, "Sandbox", partial(trueup.sandbox.Sandbox, trueup.sandbox.Settings(speed=0)))
    monkeypatch.setattr(sys, "stdin", Agreeing())
    shrink_timing(monkeypatch, first_poll=0.001, batch_window=0.001)
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    return work


@pytest.fixture
def checkout(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")


def held(api):
    return [len(api("compute", "GET", "/servers")["servers"]), len(api("volume", "GET", "/volumes")["volumes"])]


def test_the_tutorial(folder, sandbox, api):
    (reader := Reader()).follow((ROOT / "docs/tutorial.md").read_text())
    assert len(reader.ids) == 1
    assert "m1.medium" in (folder / "plan.html").read_text()
    assert [each for each in sandbox.requests if (each.method, each.path) == ("POST", "/servers")]
    assert held(api) == [0, 0]


def test_the_readme(checkout, api):
    Reader().follow(README)
    assert held(api) == [1, 2]


def test_the_readmes_demo_adds_a_disk_to_the_same_server():
    assert re.findall(r"^    make (\w+)", README, re.MULTILINE) == ["demo", "test"]
    assert re.search(r"^demo:.*\n\t.* examples/demo.sh\n\ntest:", (ROOT / "Makefile").read_text(), re.MULTILINE)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shown = subprocess.run(
        [ROOT / "examples/demo.sh"], env=environment, capture_output=True, text=True, check=True
    ).stdout
    first, second = re.findall(r"server *= (\S+)", shown)
    assert first == second
    assert re.search(r"^```\n(Plan for db\n.*?)```", README, re.DOTALL | re.MULTILINE)[1] in shown


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_every_example_validates(path):
    assert stacks.validate(stacks.TemplateSource(str(path))) == []


def suggested(example):
    return re.findall(r"^#   (trueup .*)", Path(example).read_text(), re.MULTILINE)


def test_the_terraform_example_adds_a_disk_to_the_same_server(checkout):
    (created, first), (changed, second) = map(run, suggested("examples/terraform/main.tf"))
    assert (created, changed) == (0, 0)
    assert "2 to create, 7 unchanged." in second
    assert re.search(f"server = {UUID}", first)[0] in second


@pytest.mark.parametrize("example", ["site.yaml", "main.tf"])
def test_the_web_tier_example_grows_by_a_node(checkout, example):
    (created, _), (changed, second) = map(run, suggested(f"examples/web-tier/{example}"))
    assert (created, changed) == (0, 0)
    assert re.search(r"\b\d to create, \d+ unchanged\.", second)


def test_the_wait_condition_example_ends_when_its_guest_calls(checkout, sandbox):
    def be_the_guest():
        [script] = guests.user_data(sandbox)
        [(command, body)] = re.findall(r"(curl .*) --data-binary '(.*SUCCESS.*)'", script)
        return guests.curl(command, body.encode())

    [command] = suggested("examples/wait-condition/web.yaml")
    with ThreadPoolExecutor(1) as pool:
        guest = pool.submit(be_the_guest)
        status, output = run(re.sub(r"--listen \S+", "--listen 127.0.0.1:0 --os-cloud mycloud", command))
    assert (status, guest.result()) == (0, 200)
    assert "nginx is installed" in output.partition("Outputs")[2]
