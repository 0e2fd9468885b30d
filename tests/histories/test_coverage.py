"""No kind escapes the histories."""

import random
from collections import defaultdict

from histories import blocks, terraform
from histories.command_line import writer_of
from histories.design import Design
from histories.edits import NEW, Editor
from histories.services import SORTS
from trueup import languages
from trueup.kinds import KINDS
from trueup.model.inputs import Inputs
from trueup.model.program import StackInfo
from trueup.planner import evaluate_offline

NOT_YET_COVERED = {
    # One kind on each line, with the reason.
}


def kinds_written_in(language, folder):
    """Return the kinds in a design that has several things of each sort."""
    editor = Editor(Design(language, is_served=language == "heat"), random.Random(0), home="")
    # The core sorts come first, so that what is drawn for them does not depend on which services there are.
    for sort in sorted([name for name in NEW if editor.can_write(name)] * 12, key=SORTS.__contains__):
        editor.add(sort)
    writer = writer_of(editor.design)
    for path, text in writer.files().items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    program = languages.load(Inputs(path=str(folder / writer.path)))
    return {each.kind.name for each in evaluate_offline(program, StackInfo("a", "b", "c", "d")).objects.values()}


def test_every_kind_is_in_the_histories(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "PROJECTS", defaultdict(lambda: "a" * 32))
    monkeypatch.setattr(terraform, "PUBLISHED", defaultdict(lambda: "a" * 32))
    covered = kinds_written_in("heat", tmp_path) | kinds_written_in("terraform", tmp_path)
    assert KINDS.keys() - covered == set(NOT_YET_COVERED), "add a row to tests/histories/services"
