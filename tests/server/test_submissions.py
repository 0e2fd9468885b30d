"""What a request's body becomes, what the API shows of it, and how its faults are worded."""

import json

import pytest
from support.submitting import evaluate, giving, hot, refusal, send

from trueup.operations.submissions import submitted, summary

TYPED = hot(
    description="All types",
    parameters={
        "text": {"type": "string", "default": "plain"},
        "count": {"type": "number", "default": 1},
        "flag": {"type": "boolean", "default": False},
        "items": {"type": "comma_delimited_list", "default": []},
        "data": {"type": "json", "default": {}},
        "password": {"type": "string", "hidden": True, "default": "none"},
    },
)


def shown(inputs):
    return summary(inputs, "web", "id", "project").parameters


def test_parameters_of_any_type_are_shown_as_text_and_hidden_ones_masked():
    values = {"text": 5, "count": 2.5, "flag": "yes", "items": ["a", "b"], "data": {"k": [1]}, "password": "hunter2"}
    inputs = send({"template": TYPED, "parameters": values})
    assert shown(inputs) == {
        "text": "5",
        "count": "2.5",
        "flag": "True",
        "items": "a,b",
        "data": '{"k": [1]}',
        "password": "******",
        "OS::stack_name": "web",
        "OS::stack_id": "id",
        "OS::project_id": "project",
    }
    assert summary(inputs, "web", "id", "project").description == "All types"
    assert submitted(inputs).template == TYPED
    assert submitted(inputs).environment["parameters"] == values | {"password": "******"}


def test_a_cloudformation_template_has_its_own_pseudo_parameters():
    found = summary(send({"template": "HeatTemplateFormatVersion: 2012-12-12"}), "web", "id", "project")
    assert found.description == "No description"
    assert found.parameters["AWS::StackId"] == "arn:openstack:heat::project:stacks/web/id"


def test_a_default_for_a_nested_templates_hidden_parameter_is_masked():
    files = {"inner.yaml": json.dumps(TYPED), "script.sh": "#!/bin/sh\n: {"}
    inputs = send({"template": hot(), "files": files, "environment": "parameter_defaults: {password: p, text: t}"})
    assert submitted(inputs).environment["parameter_defaults"] == {"password": "******", "text": "t"}
    assert submitted(inputs).files == files


@pytest.mark.parametrize("folder", ["", "file:///home/me/my%20stack/", "lib/../lib/", "http://127.0.0.1:1/"])
def test_files_are_found_by_their_exact_key_whichever_file_names_them(folder):
    inner = giving({"get_file": f"{folder}script.sh"})
    resources = {
        "typed": {"type": f"{folder}inner.yaml"},
        "mapped": {"type": "My::Type"},
        "linked": {"type": "AWS::CloudFormation::Stack", "properties": {"TemplateURL": f"{folder}inner.yaml"}},
    }
    reads = [{"get_attr": ["typed", "it"]}, {"get_attr": ["mapped", "it"]}, {"get_attr": ["linked", "Outputs.it"]}]
    environment = {"resource_registry": {"base_url": "file:///elsewhere", "My::Type": f"{folder}inner.yaml"}}
    files = {f"{folder}inner.yaml": json.dumps(inner), f"{folder}script.sh": "é", "dir/env": json.dumps(environment)}
    body = {"template": giving(reads, resources=resources), "files": files, "environment_files": ["dir/env"]}
    assert evaluate(send(body))["it"].value == ["é"] * 3


def test_environment_files_merge_in_order_under_the_parameters():
    merging = "parameter_merge_strategies: {items: merge}\n"
    files = {"a": merging + "parameters: {items: [a], text: a}", "b": merging + "parameters: {items: [b], count: 2}"}
    body = {"template": TYPED, "files": files, "environment_files": ["a", "b"], "parameters": {"text": "given"}}
    found = shown(send(body | {"environment": {"parameters": {"items": ["b"]}}}))
    assert (found["items"], found["text"], found["count"]) == ("a,b", "given", "2")


def test_a_patch_goes_over_what_the_stack_has():
    environment = {"parameters": {"count": 3}, "resource_registry": {"A::A": "OS::Heat::None"}}
    values = {"text": "old", "flag": True, "password": "kept"}
    first = send({"template": TYPED, "parameters": values, "environment": environment, "files": {"a": "1", "b": "1"}})
    patch = {"parameters": {"text": "new"}, "clear_parameters": ["flag"], "files": {"b": "2"}}
    second = send(patch | {"environment": {"resource_registry": {"B::B": "OS::Heat::None"}}}, first)
    assert [shown(second)[name] for name in ("text", "flag", "count")] == ["new", "False", "3"]
    assert submitted(second).files == {"a": "1", "b": "2"}
    assert submitted(second).environment["resource_registry"].keys() == {"A::A", "B::B", "resources"}
    smaller = giving({"get_param": "password"}, parameters={"password": {"type": "string"}})
    assert evaluate(send({"template": smaller}, second))["it"].value == "kept"
    assert refusal({"parameters": {"txet": "x"}}, second).type == "UnknownUserParameter"
    assert shown(first)["text"] == "old"


@pytest.mark.parametrize(
    "part", ["template", "template_url", "files", "environment", "environment_files", "parameters"]
)
@pytest.mark.parametrize("value", [7, True, [[]], "[", {"a": 1}])
def test_a_bad_shape_is_an_error_of_the_request(part, value):
    assert refusal({**({} if part == "template_url" else {"template": hot()}), part: value}).status == 400


def remote(region):
    properties = {"context": {"region_name": region}, "template": {"get_file": "remote.yaml"}}
    return hot(resources={"far": {"type": "OS::Heat::Stack", "properties": properties}})


MISSING = hot(resources={"two": {"type": "OS::Heat::Value", "properties": {"value": {"get_param": "missing"}}}})
CIRCLE = hot(resources={"a": {"type": "OS::Heat::None", "depends_on": "a"}})


@pytest.mark.parametrize(
    ("body", "type", "words"),
    [
        ({}, "HTTPBadRequest", "No template specified"),
        ({"template": 'resource "a" "b" {}'}, "InvalidTemplateVersion", "has no template version"),
        ({"template": "heat_template_version: x"}, "InvalidTemplateVersion", "The template version is invalid"),
        ({"template": "heat_template_version: pike\nresource: {}"}, "InvalidTemplateSection", "<template>:2:1). Did"),
        ({"template": hot(parameters={"p": {"type": "string"}})}, "UserParameterMissing", "(p) was not provided"),
        ({"template": TYPED, "parameters": {"cuont": 1}}, "UnknownUserParameter", "Did you mean 'count'?"),
        ({"template": TYPED, "parameters": {"count": "x"}}, "StackValidationFailed", "count must be a number"),
        ({"template": CIRCLE}, "CircularDependencyException", "a -> a"),
        ({"template": hot(), "files": {"<template>": ""}}, "HTTPBadRequest", "cannot have the name"),
        (
            {"template": MISSING},
            "StackValidationFailed",
            "Property error: : resources.two.properties.value: : The Parameter (missing) was not provided.",
        ),
    ],
)
def test_errors_have_heats_types(body, type, words):
    error = refusal(body)
    assert (error.status, error.type) == (400, type)
    assert words in error.message


def test_a_fault_in_a_remote_stacks_template_is_worded_as_heat_words_it():
    inner = giving({"get_attr": ["a", "value"]}, resource={})
    assert refusal({"template": remote("RegionOne"), "files": {"remote.yaml": json.dumps(inner)}}).message == (
        'Failed validating stack template using Heat endpoint at region "RegionOne" '
        'due to "ERROR: The template section is invalid: resource"'
    )


def test_an_output_says_which_nested_output_failed():
    template = giving({"get_attr": ["parent", "it"]}, resources={"parent": {"type": "1.yaml"}})
    output = evaluate(send({"template": template, "files": {"1.yaml": json.dumps(giving({"get_param": "foo"}))}}))["it"]
    assert (output.value, output.error) == (None, "Error in parent output it: The Parameter (foo) was not provided.")


@pytest.mark.parametrize("type", ["TestResource", "Value", "RandomString", "Delay"])
def test_a_type_that_makes_nothing_takes_any_external_id(type):
    template = giving({"get_resource": "a"}, resources={"a": {"type": f"OS::Heat::{type}", "external_id": "foobar"}})
    assert evaluate(send({"template": template}))["it"].value == "foobar"
