"""A template that is costly though each of its values is allowed is refused on the command line too."""

import pytest
from support.heat_stack import hot, outputs, resource

from trueup.languages import budget

MANY = [str(n) for n in range(300)]


def patterned(pattern, value):
    return hot(parameters={"p": {"type": "string", "default": value, "constraints": [{"allowed_pattern": pattern}]}})


def giving(value):
    return hot(outputs=outputs(o=value))


def group(count, value):
    return hot(resources={"g": resource("ResourceGroup", count=count, resource_def=resource("Value", value=value))})


COSTLY = {
    "yaql loop": giving({"yaql": {"expression": "range(999).select(range(9999).sum()).sum()", "data": {}}}),
    "repeated group": patterned("(a|aa)+$", "a" * 80 + "!"),
    "many quantifiers": patterned("a*" * 20 + "$", "a" * 80 + "!"),
    "calls": hot(
        parameters={"p": {"type": "json", "default": MANY}},
        outputs=outputs(o=[{"list_join": ["", {"get_param": "p"}]} for _ in range(200)]),
    ),
    "repeat": giving({"repeat": {"for_each": {"a": MANY, "b": MANY}, "template": "a"}}),
    "members": group(100, "%index%" + "x" * 9000),
}


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    for name, value in {"STEPS": 50_000, "KEPT_CHARACTERS": 300_000, "WORKER_SECONDS": 0.05}.items():
        monkeypatch.setattr(budget, f"MAX_{name}", value)


@pytest.mark.parametrize("name", COSTLY)
def test_past_a_limit_comes_one_refusal_with_its_position(offline, name):
    [error] = offline.write(COSTLY[name]).errors()
    assert error.code == "limit"
    assert error.span.line > 1


def test_many_members_that_are_each_affordable_have_a_limit_together(offline):
    assert offline.write(group(10, [1] * 300)).validate() == []
    [error] = offline.write(group(400, [1] * 300)).errors()
    assert "the limit of 50,000 steps" in error.message and error.span.line > 1
