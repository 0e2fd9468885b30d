"""No kind and no field escapes the conformance suite."""

import pytest
from support.conformance_cases import all_cases

from trueup.kinds import KINDS, by_name


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_has_a_case_that_accounts_for_each_field(kind):
    case = all_cases().get(kind)
    assert case, "add a case to tests/support/conformance_cases.py, or to the service's file in tests/support/services"
    tried = {name for sample in case.samples(is_real=True) + case.as_operator for name in sample}
    untried = " ".join(case.untried.values()).split()
    assert sorted([*tried, *untried]) == sorted(KINDS[kind].fields)


def test_two_kinds_cannot_have_one_name():
    with pytest.raises(ValueError, match="more than one kind is named network"):
        by_name(KINDS["network"], KINDS["subnet"], KINDS["network"])
