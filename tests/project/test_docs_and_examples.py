import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from trueup import stacks

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted([*ROOT.glob("examples/*/*.yaml"), *ROOT.glob("examples/*/*.tf")])


@pytest.mark.parametrize("name", ["changes", "types"])
def test_a_generated_page_is_current(name):
    page = runpy.run_path(str(ROOT / f"tools/{name}_table.py"))["page"]()
    assert page == (ROOT / f"docs/{name}.md").read_text(), f"run: python tools/{name}_table.py > docs/{name}.md"


def test_the_contributing_guide_names_files_that_exist():
    paths = re.findall(r"`((?:[\w.]+/)+(?:\w+\.\w+)?)`", (ROOT / "CONTRIBUTING.md").read_text())
    assert paths
    assert [path for path in paths if not (ROOT / path).exists() and not (ROOT / "src/trueup" / path).exists()] == []


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_every_example_validates(path):
    assert stacks.validate(stacks.Source(str(path))) == []


def test_the_demo_adds_a_disk_to_the_same_server_as_the_readme_shows():
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shown = subprocess.run(
        [ROOT / "examples/demo.sh"], env=environment, capture_output=True, text=True, check=True
    ).stdout
    first, second = re.findall(r"server *= (\S+)", shown)
    assert first == second
    [plan] = re.findall(r"^Plan for db\n.*?unchanged\.$", (ROOT / "README.md").read_text(), re.DOTALL | re.MULTILINE)
    assert plan in shown


def test_every_link_between_pages_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [(page, target) for page in pages for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
