"""trueup makes of each edit what real Heat made of it. heat_record.py records Heat's results."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from differential import edits
from differential.heat_cases import CASES, FOR_AN_OPERATOR
from differential.heat_exceptions import DELIBERATE, NO_CASE, RECORDED
from differential.heat_surroundings import surroundings
from differential.heat_tools import Trueup
from support.services import optional_types
from support.stack import Stack

from trueup.languages.heat.types.cloud import TYPES

FAMILIES = {"dns": "*.dns_*", "servers": "Nova.Server.*", "network": "Neutron.*", "others": "*"}


def family_of(name):
    matches = (family for family, pattern in FAMILIES.items() if fnmatchcase(name, pattern))
    return "operator" if name in FOR_AN_OPERATOR else next(matches)


def without_unset(value):
    """A service shows what is not set as null, as empty text or not at all, by how it came to be so."""
    if isinstance(value, dict):
        return {name: without_unset(each) for name, each in value.items() if each not in (None, "")}
    return value


@pytest.mark.parametrize("family", [*FAMILIES, "operator"])
def test_each_edit_does_what_it_did_in_heat(family, request, stack, tmp_path, image_url):
    if family == "dns" and stack.api.reply("network", "GET", "/extensions/dns-integration").status == 404:
        pytest.skip("needs Neutron's DNS extension")
    if family == "operator":
        stack = Stack(tmp_path, request.getfixturevalue("people").admin, [], state=str(tmp_path / "operator.db"))
    cases = {name: case for name, case in CASES.items() if family_of(name) == family}
    if request.config.getoption("--cloud"):
        cases.pop("Neutron.ProviderNet.network_type", None)  # It needs the type `local`, which few clouds enable.
    is_whole = request.config.getoption("--thorough") or request.config.getoption("--cloud")
    lives = edits.LIVES if is_whole else edits.LIVES[:1]
    with surroundings(cases, tmp_path / "surroundings", stack.api, image_url) as words:
        trueup = Trueup(stack, cases, words)
        try:
            ours = without_unset(edits.run(trueup, cases, lives))
        finally:
            stack.destroy()
    assert trueup.failures == []

    theirs = without_unset(RECORDED)
    for name, results in ours.items():
        if (results["remove"]["fate"] == "refused") != (theirs[name]["remove"]["fate"] == "refused"):
            del results["add"]  # It is another edit for the tool that still has the property.
        for edit in ("null", "empty"):
            if theirs[name][edit]["fate"] == "refused" != results[edit]["fate"]:
                assert results[edit] == results["remove"], f"{name}: {edit} does not count as not stated"
    made = {f"{name}/{edit}" for name in ours for edit in ours[name]}
    deliberate = {
        subject: {where: pair for where, pair in rows.items() if where.rpartition("/")[0] in made}
        for subject, rows in DELIBERATE.items()
    }
    lines = edits.unexplained(edits.differences(ours, theirs), deliberate)
    assert not lines, "\n".join(lines)


def paths_of(schema, start):
    for name, prop in schema.items():
        if not prop.unsupported:
            yield f"{start}{name}"
            yield from paths_of((prop.item or prop).properties or {}, f"{start}{name}.")


def test_each_property_has_a_case_or_a_reason():
    paths = {path for name, type in TYPES.items() for path in paths_of(type.properties, f"{name} ")}
    edited = {case.type + " " + re.sub(r"\.\d+", "", path) for case in CASES.values() for path in case.values}
    left = {path for path in paths if not any(f"{each}.".startswith(f"{path}.") for each in edited)}
    patterns = [
        f"*::{type} {name}" for rows in NO_CASE.values() for type, *names in map(str.split, rows) for name in names
    ]
    core = {path for path in left if path.split()[0] not in optional_types()}
    assert {path for path in core if not any(fnmatchcase(path, each) for each in patterns)} == set()
    assert [each for each in patterns if not any(fnmatchcase(path, each) for path in left)] == []
    assert edited <= paths


def test_each_case_has_heats_results_and_each_exception_a_case():
    assert RECORDED.keys() == CASES.keys()
    assert {where.partition("/")[0] for rows in DELIBERATE.values() for where in rows} <= CASES.keys()


def test_the_manual_lists_each_deliberate_difference_once():
    assert edits.not_listed_once(DELIBERATE, Path(__file__).parents[2] / "docs" / "heat-differences.md") == []
