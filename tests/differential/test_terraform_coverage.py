"""Every Terraform argument has a case or a reason to have none, and the manual lists the deliberate differences."""

from fnmatch import fnmatchcase
from pathlib import Path

from differential import edits
from differential.terraform_exceptions import DELIBERATE, WITHOUT_CASE
from differential.terraform_tools import CASES, expected
from support.services import optional_types

from trueup.languages.terraform.types import TYPES


def test_the_manual_lists_each_deliberate_difference_once():
    assert edits.not_listed_once(DELIBERATE, Path(__file__).parents[2] / "docs/terraform.md") == []


def arguments_in(table, prefix):
    for name, argument in table.items():
        if not argument.refusal:
            yield f"{prefix}.{name}"
            yield from arguments_in(argument.block or {}, f"{prefix}.{name}")


def edited_by(case):
    """Yield the arguments that a case edits, with those of the blocks that it edits whole."""
    for path, (stated, _) in case.values.items():
        yield (name := f"{case.type}.{path.replace('.0.', '.')}")
        if isinstance(stated, list) and isinstance(stated[0], dict):
            yield from (f"{name}.{key}" for key in stated[0])


def test_each_argument_has_a_case_or_a_reason():
    tables = {name.removeprefix("openstack_"): each for name, each in TYPES.items() if name.startswith("openstack_")}
    supported = {argument for name, type in tables.items() for argument in arguments_in(type.arguments, name)}
    others = supported - {argument for case in CASES.values() for argument in edited_by(case)}
    excused = {
        pattern: {each for each in others if fnmatchcase(each, pattern)}
        for patterns in WITHOUT_CASE.values()
        for pattern in patterns.split()
    }
    optional = {each for each in others if f"openstack_{each.partition('.')[0]}" in optional_types()}
    assert sorted(others.difference(optional, *excused.values())) == []
    assert [pattern for pattern, found in excused.items() if not found] == []
    assert expected().keys() == CASES.keys()
