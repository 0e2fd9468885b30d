"""Bad input gets every error in one pass, each once, with its position."""

import json
import random

import pytest
import yaml
from support.heat_cases import load_cases
from support.heat_stack import hot, outputs, resource

from trueup.languages import heat
from trueup.model.diagnostics import TrueupError


def test_all_errors_come_at_once_with_positions_and_suggestions(offline):
    offline.write("""\
heat_template_version: rocky
parameters:
  size: {type: numbr}
resources:
  a:
    type: OS::Heat::RandomStrng
  b:
    type: OS::Heat::RandomString
    depends_on: aa
    properties:
      lenght: 3
      salt: {get_param: sise}
      character_classes:
        - class: digit
outputs:
  o: {value: {get_attr: [b, valeu]}}
""")
    assert sorted((each.span.line, each.span.column, each.hint) for each in offline.errors()) == [
        (3, 10, "Did you mean 'number'?"),
        (6, 5, "Did you mean 'OS::Heat::RandomString'?"),
        (9, 5, "Did you mean 'a'?"),
        (11, 7, "Did you mean 'length'?"),
        (12, 14, "Did you mean 'size'?"),
        (14, 11, "Did you mean 'digits'?"),
        (16, 15, "Did you mean 'value'?"),
    ]


@pytest.mark.parametrize(
    "circular",
    [
        resource("child.yaml", p={"get_attr": ["a", "p"]}),
        resource("child.yaml") | {"metadata": {"m": {"get_attr": ["a", "facade"]}}},
        resource("ResourceGroup", resource_def=resource("child.yaml", p={"get_attr": ["a", "resource.0.p"]})),
        resource("child.yaml", p={"get_attr": [{"get_attr": ["name", "value"]}, "p"]}),
    ],
)
def test_a_nested_stack_that_reads_itself_is_an_error(offline, circular):
    read = outputs(p={"get_param": "p"}, facade={"resource_facade": "metadata"})
    offline.write(hot(parameters={"p": {"type": "string", "default": ""}}, outputs=read), "child.yaml")
    resources = {"name": resource("Value", value="a"), "a": circular}
    offline.write(
        hot(resources=resources, outputs=outputs(p={"get_attr": ["a", "p"]}, f={"get_attr": ["a", "facade"]}))
    )
    assert any("circle" in each.message or "itself" in each.message for each in offline.errors())


@pytest.mark.parametrize("text", ["inf", "nan", "1e999"])
def test_a_number_must_be_finite(offline, text):
    [error] = offline.write(hot(resources={"a": resource("Delay", min_wait=text)})).errors()
    assert "must be a number" in error.message


def test_a_nested_stack_is_told_that_its_timeout_has_no_effect(offline):
    resources = {
        "a": resource("Stack", template="heat_template_version: rocky", timeout=5),
        "b": resource("AWS::CloudFormation::Stack", TemplateURL="child.yaml", TimeoutInMinutes=5),
    }
    warnings = offline.write(hot(), "child.yaml").write(hot(resources=resources)).validate()
    assert [each.message for each in warnings] == ["timeout has no effect", "TimeoutInMinutes has no effect"]


@pytest.mark.parametrize("text", ['"\\ud800"', "[NaN]", "[1e999]", "[" * 200 + "]" * 200, "[" * 9000], ids=range(5))
def test_json_that_the_state_could_not_hold_is_refused_at_its_parameter(offline, text):
    [error] = offline.write(hot(parameters={"p": {"type": "json"}})).errors(p=text)
    assert error.span.line == 3


@pytest.mark.parametrize(
    "value", [{"yaql": {"expression": "'\\ud800'"}}, {"Fn::Select": [0, '["\\ud800"]']}], ids=["yaql", "select"]
)
def test_no_function_makes_half_of_a_surrogate_pair(offline, value):
    version = "2015-04-30" if "Fn::Select" in value else "rocky"
    assert offline.write(hot(heat_template_version=version, resources={"v": resource("Value", value=value)})).errors()


def test_a_comment_in_json_is_named(offline):
    [error] = offline.write('{\n  // the version\n  "heat_template_version": "rocky",\n  "resources": {}\n}').errors()
    assert "comments" in error.hint


def test_templates_that_multiply_are_refused_before_any_is_evaluated(offline):
    offline.write(hot(resources={"faulty": resource("No::Such")}), "6.yaml")
    for level in range(6):
        children = {f"r{n}": {"type": f"{level + 1}.yaml"} for n in range(10)}
        offline.write(hot(resources=children), f"{level}.yaml" if level else "main.yaml")
    [error] = offline.errors()
    assert "limit of 50,000 resources" in error.message
    assert not offline.write(hot(resources={"off": {"type": "1.yaml", "condition": False}})).validate()


def test_json_has_positions(offline):
    offline.write('{"heat_template_version": "rocky",\r\n\t"resources": {\r\n\t\t"a": {"type": "No::Such"}}}')
    [error] = offline.errors()
    assert (error.span.line, error.span.column) == (3, 9)


@pytest.mark.parametrize(("space", "cause"), [("\t", "tabs"), ("\0", "UTF-16")])
def test_a_syntax_error_names_an_invisible_cause(offline, space, cause):
    [error] = offline.write(f"heat_template_version: rocky\noutputs:\n{space}o:{space}\n  value: 1").errors()
    assert cause in error.hint


def test_a_broken_url_is_an_error_at_its_type(offline):
    [error] = offline.write(hot(resources={"a": {"type": "http://["}})).errors()
    assert "type: http://[" in error.excerpt


def test_a_group_reports_a_fault_of_its_members_once(offline):
    member = resource("RandomString", length="n%index%")
    offline.write(hot(resources={"g": resource("ResourceGroup", count=30, resource_def=member)}))
    [error] = offline.errors()
    assert "length: n%index%" in error.excerpt


def test_a_member_is_checked_although_the_count_is_unknown(offline):
    offline.write(hot(resources={"r": resource("RandomString", lenght=1)}), "parts/child.yaml")
    group = resource("ResourceGroup", count={"get_param": "n"}, resource_def={"type": "parts/child.yaml"})
    offline.write(hot(parameters={"n": {"type": "number"}}, resources={"g": group}))
    [error] = offline.errors()
    assert error.span.file.endswith("parts/child.yaml")


def test_both_sides_of_an_unknown_condition_are_checked(offline):
    choice = {"if": ["on", {"get_param": "x"}, {"get_param": "y"}]}
    offline.write(
        hot(
            parameters={"p": {"type": "boolean"}},
            conditions={"on": {"get_param": "p"}},
            resources={"r": resource("Value", value=choice, typ=1) | {"condition": "on"}},
        )
    )
    assert len(offline.errors()) == 3


def test_a_function_of_a_later_version_gets_a_warning(offline):
    offline.write({"heat_template_version": "2013-05-23", "outputs": outputs(o={"str_split": [",", "a"]})})
    [warning] = offline.validate()
    assert "2015-10-15" in warning.hint


def test_only_a_repeated_key_gets_a_warning_and_not_one_that_overrides_a_merge(offline):
    offline.write("heat_template_version: rocky\noutputs:\n  a: &a {value: 1}\n  b: {<<: *a, value: 2}\n  a: *a\n")
    assert [each.span.line for each in offline.validate()] == [5]


def test_hooks_are_refused(offline):
    offline.write(hot()).write({"resource_registry": {"resources": {"a": {"hooks": "pre-create"}}}}, "env.yaml")
    offline.environments = ["env.yaml"]
    [error] = offline.errors()
    assert "hooks" in error.message


def test_a_dot_in_a_name_cannot_take_a_nested_address(offline):
    group = resource("ResourceGroup", resource_def=resource("None"))
    offline.write(hot(resources={"g": group, "g.0": resource("None")}))
    [error] = offline.errors()
    assert "g.0" in error.message


def doubling(step):
    resources = {"v0": resource("Value", value="x" * 1000)}
    for n in range(1, 200):
        resources[f"v{n}"] = resource("Value", value=step({"get_attr": [f"v{n - 1}", "value"]}))
    return hot(resources=resources)


def groups(count, depth):
    return resource("ResourceGroup", count=count, resource_def=groups(count, depth - 1)) if depth else resource("None")


HEAD = "heat_template_version: rocky\ndescription:"
LAUGHS = "".join(f"\n- &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(30))
TOO_LARGE = {
    "aliases": f"{HEAD}\n- &a0 x{LAUGHS}",
    "depth": f"{HEAD} {'[' * 500}",
    "depth in JSON": '{"a":' * 200_000 + "1" + "}" * 200_000,
    "count": hot(resources={"g": groups(10**12, 1)}),
    "counts": hot(resources={"g": groups(300, 3)}),
    "nesting": hot(resources={"g": groups(1, 25)}),
    "text": doubling(lambda last: {"list_join": ["", [last, last]]}),
    "wrapping": doubling(lambda last: [last]),
    "repeat": hot(
        outputs=outputs(o={"repeat": {"template": "", "for_each": {k: list("abcdefgh") for k in "ABCDEFGH"}}})
    ),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_past_a_limit_comes_a_refusal(offline, name):
    error = offline.write(TOO_LARGE[name]).errors()[0]
    assert "limit" in error.message
    assert error.span


def test_a_template_cannot_include_itself_through_another(offline):
    offline.write(hot(resources={"a": {"type": "../main.yaml"}}), "sub/other.yaml")
    offline.write(hot(resources={"a": {"type": "sub/other.yaml"}}))
    [error] = offline.errors()
    assert "includes itself" in error.message


JUNK = [None, True, -1, 1.5, "", "a", "0", [], [[]], [None], {}, {"a": None}, {"get_param": "late"}, {"if": [False, 1]}]
JUNK += [{"get_param": "secret"}, [{"get_param": "late"}], [{"get_param": "secret"}]]


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_damaged_templates_raise_nothing_but_clear_errors_without_secrets(offline):
    chance = random.Random(0)
    requests = [case["request"] for name, case in load_cases().items() if not name.startswith("syntax")]
    for request in chance.sample(requests, 300):
        files = {"main.yaml": request["template"], **request["files"]}
        name = chance.choice(["main.yaml", chance.choice([each for each in files if each.endswith(".yaml")])])
        damaged = json.loads(json.dumps(yaml.load(files[name], yaml.CSafeLoader)))
        if damaged:
            holder, key = chance.choice(list(places(damaged)))
            holder[key] = chance.choice(JUNK)
        if name == "main.yaml" and isinstance(damaged.setdefault("parameters", {}), dict):
            secret = {"type": "string", "hidden": True, "default": "hunter2"}
            damaged["parameters"] = damaged["parameters"] | {"late": {"type": "json"}, "secret": secret}
        for each, content in (files | {name: damaged or ""}).items():
            offline.write(content, each)
        offline.environments = request["environment_files"]
        try:
            problems = offline.validate()
        except TrueupError as error:
            problems = error.diagnostics
        assert "hunter2" not in repr(problems)


def test_types_are_described_from_their_schemas():
    types = heat.describe_types()
    classes = types["OS::Heat::RandomString"]["properties"]["character_classes"]["properties"]
    assert classes["class"]["default"] == "lettersdigits"
    assert "digits" in classes["class"]["allowed"]
    assert types["OS::Heat::ResourceGroup"]["properties"]["resource_def"]["required"]
    assert "first_address" in types["OS::Nova::Server"]["attributes"]


def test_a_functions_fault_names_the_resource_that_it_is_in(offline):
    value = {"str_replace_strict": {"template": "a", "params": {"b": "c"}}}
    [error] = offline.write(hot(resources={"it": resource("Value", value=value)})).errors()
    assert error.address == "it"
