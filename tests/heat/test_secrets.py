"""Hidden parameters and random strings, and all that is made from them, show only where they are asked for."""

import pytest
from support.heat_stack import hot, outputs, resource

from trueup.model.diagnostics import TrueupError

PASSWORD = {"get_param": "password"}
HIDDEN = {"password": {"type": "string", "hidden": True}}


def test_no_plan_or_event_shows_what_is_made_from_a_secret(stack):
    child = hot(
        parameters={"words": {"type": "comma_delimited_list"}},
        resources={"v": resource("Value", value={"get_param": ["words", 1]})},
        outputs=outputs(o={"get_attr": ["v", "value"]}),
    )
    made = {
        "replaced": {"str_replace": {"template": "<$p>", "params": {"$p": PASSWORD}}},
        "keyed": {"repeat": {"for_each": {"X": [PASSWORD]}, "template": {"X": 1}}},
        "queried": {"yaql": {"expression": "$.data + '!'", "data": PASSWORD}},
        "nested": {"get_attr": ["child", "o"]},
        "mime": {"get_attr": ["mime", "config"]},
        "random": {"get_attr": ["random", "value"]},
    }
    resources = {
        "child": resource("child.yaml", words=["open", PASSWORD]),
        "config": resource("CloudConfig", cloud_config={"password": PASSWORD}),
        "mime": resource("MultipartMime", parts=[{"config": {"get_resource": "config"}}]),
        "random": resource("RandomString"),
        **{f"uses_{name}": resource("Value", value=value) for name, value in made.items()},
    }
    stack.write(child, "child.yaml").write(hot(parameters=HIDDEN, resources=resources, outputs=outputs(**made)))
    stack.apply(password="hunter1")
    results = stack.attempt(password="hunter2").outputs
    assert all(each.secret for each in results.values())
    random = results.pop("random").value
    assert all("hunter2" in str(each.value) for each in results.values())
    assert "hunter" not in repr([stack.plans, stack.events])
    assert random not in repr([stack.plans, stack.events])
    assert not stack.changes(password="hunter2")


def test_a_param_that_the_text_does_not_use_does_not_hide_it(stack):
    text = {"str_replace": {"template": "plain", "params": {"$p": PASSWORD}}}
    stack.write(hot(parameters=HIDDEN, outputs=outputs(o=text)))
    assert not stack.attempt(password="a").outputs["o"].secret


@pytest.mark.parametrize(
    "faulty",
    [
        resource("RandomString", length=PASSWORD),
        resource("RandomString", sequence=PASSWORD),
        resource("Value", value={"digest": [PASSWORD, "a"]}),
        resource("Value", value={"yaql": {"expression": "int($.data)", "data": PASSWORD}}),
        resource("Value", value={"get_resource": PASSWORD}),
        resource("ResourceGroup", resource_def={"type": PASSWORD}),
        resource("Stack", template=PASSWORD),
        resource("child.yaml", count=PASSWORD),
        resource("child.yaml", flavor=PASSWORD),
        resource("child.yaml", pin="hunter2"),
        resource("child.yaml", pin=["hunter2"]),
    ],
)
def test_no_error_shows_a_secret(stack, faulty):
    parameters = {
        "count": {"type": "number", "default": 1},
        "flavor": {"type": "string", "default": "m1.small", "constraints": [{"custom_constraint": "nova.flavor"}]},
        "pin": {"type": "string", "default": "1", "hidden": True, "constraints": [{"length": {"max": 4}}]},
    }
    stack.write(hot(parameters=parameters), "child.yaml").write(hot(parameters=HIDDEN, resources={"r": faulty}))
    assert "hunter2" not in repr(stack.errors("plan", password="hunter2"))


def test_the_line_of_a_hidden_default_is_not_quoted(offline):
    offline.write(
        "heat_template_version: rocky\nparameters:\n  p: {type: number, hidden: true, default: hunter2, a: 1}"
    )
    errors = offline.errors()
    assert len(errors) == 2
    assert "hunter2" not in repr(errors)


@pytest.mark.parametrize(
    "faulty",
    [
        "parameters:\n  p:\n    type: json\n    hidden: true\n    default:\n      a: 1\n      a: hunter2\nbogus: 1",
        "parameters:\n  sealed: {type: string, default: hunter2, bogus: 1}",
        "resources:\n  a: {type: child.yaml, properties: {pin: hunter2, bogus: 1}}",
        "resources:\n  a: {type: child.yaml, properties: {sealed: hunter2}}",
        "resources:\n  a:\n    type: OS::Heat::Stack\n    properties:\n      template: {get_file: child.yaml}\n"
        "      parameters: {pin: hunter2, bogus: 1}",
    ],
)
def test_no_line_that_gives_a_hidden_parameter_its_value_is_quoted(offline, faulty):
    parameters = {"pin": {"type": "string", "hidden": True}, "sealed": {"type": "boolean", "default": True}}
    offline.write(hot(parameters=parameters), "child.yaml").write({"encrypted_param_names": ["sealed"]}, "env.yaml")
    offline.environments = ["env.yaml"]
    with pytest.raises(TrueupError) as caught:
        offline.write(f"heat_template_version: rocky\n{faulty}").validate()
    assert "hunter2" not in repr(caught.value.diagnostics)
