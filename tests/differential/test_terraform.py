"""trueup makes of each edit to an argument what the provider does, but for the differences that the manual lists."""

from fnmatch import fnmatchcase

import pytest
from differential import edits
from differential.terraform_exceptions import DELIBERATE
from differential.terraform_tools import CASES, PARTS, Trueup, expected, part_of
from support.api import Api
from support.people import people_around

EXPECTED = expected()


@pytest.fixture
def cloud_config(request, cloud_config, part):
    if "operator" not in part:
        yield cloud_config
        return
    with people_around(request, Api(cloud_config)) as people:
        yield people.admin.config


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("part", PARTS)
def test_edits(request, stack, image_url, part):
    other = "sandbox" if request.config.getoption("--cloud") else "lab"
    cases = {name: case for name, case in CASES.items() if part_of(name) == part and case.cloud != other}
    with Trueup(stack, cases, image_url).staged() as trueup:
        ours = edits.run(trueup, cases)
    if "instance.block_device.delete_on_termination" in cases:
        stack.left_behind = {each for each in stack.inventory() if each[0] == "volumes"}
    assert edits.unexplained(edits.differences(ours, EXPECTED), deliberate_in(ours)) == []


def deliberate_in(results):
    """Return the deliberate differences that these cases should show: those where the provider gives its side."""
    theirs = [
        (f"{name}/{edit}/{field}", value)
        for name in results
        for edit, result in EXPECTED[name].items()
        for field, value in result.items()
    ]
    return {
        subject: {
            pattern: pair
            for pattern, pair in rows.items()
            if any(fnmatchcase(where, pattern) and value == pair[1] for where, value in theirs)
        }
        for subject, rows in DELIBERATE.items()
    }
