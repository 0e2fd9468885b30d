"""What `validate` accepts, and what it finds beside values that it does not know."""

import pytest
from support.heat_stack import hot, resource

LATER = {"get_attr": ["first", "value"]}


def using(value, version="2021-04-16"):
    resources = {"first": resource("RandomString"), "second": resource("Value", value=value)}
    return hot(resources=resources) | {"heat_template_version": version}


@pytest.mark.parametrize(
    ("call", "wrong", "right"),
    [
        (lambda x: {"str_replace_strict": {"template": "a b", "params": {"a": LATER, x: 1}}}, "c", "b"),
        (lambda x: {"str_replace_vstrict": {"template": LATER, "params": {"a": x, "ab": LATER}}}, "", "b"),
        (lambda x: {"list_join": [LATER, LATER, [LATER, x]]}, 1, "1"),
        (lambda x: {"str_split": [",", LATER, x]}, "first", 7),
        (lambda x: {"digest": [x, LATER]}, "sha999", "sha512"),
        (lambda x: {"map_merge": [LATER, x]}, [1], {}),
        (lambda x: {"list_concat_unique": [LATER, x]}, "a", ["a"]),
        (lambda x: {"map_replace": [LATER, {x: {"a": LATER}}]}, "key", "keys"),
        (lambda x: {"filter": [[LATER], x]}, "a", ["a"]),
        (lambda x: {"make_url": {"scheme": x, "host": LATER, "port": LATER, "query": LATER}}, "http:", "http"),
        (lambda x: {"repeat": {"for_each": {"a": LATER, "b": x}, "template": "a b"}}, "text", ["1"]),
    ],
)
def test_a_wrong_value_beside_an_unknown_one_is_an_error(offline, call, wrong, right):
    assert offline.write(using(call(right))).validate() == []
    assert len(offline.write(using(call(wrong))).errors()) == 1


@pytest.mark.parametrize("text", ["a b", "a"])
def test_an_old_str_replace_takes_no_list_even_beside_an_unknown(offline, text):
    call = {"str_replace": {"template": text, "params": {"a": LATER, "b": ["x", LATER]}}}
    (error,) = offline.write(using(call, "2015-04-30")).errors()
    assert "params must be strings or numbers" in error.message
    assert offline.write(using(call, "2015-10-15")).validate() == []


def test_an_empty_default_is_a_placeholder(offline):
    parameters = {"id": {"type": "string", "default": ""}}
    address = {"type": "OS::Neutron::FloatingIP", "external_id": {"get_param": "id"}}
    assert offline.write(hot(parameters=parameters, resources={"address": address})).validate() == []

    offline.write(
        hot(parameters=parameters, resources={"disk": resource("OS::Cinder::Volume", size={"get_param": "id"})})
    )
    (warning,) = offline.validate()
    assert warning.message.startswith("with the default values, size must be an integer")
    assert offline.errors(id="")


def test_an_unsupported_type_is_an_error_only_if_it_has_an_instance(offline):
    pool = {"type": "OS::Trove::Instance"}
    group = resource("ResourceGroup", count={"get_param": "n"}, resource_def=pool)
    single = pool | {"condition": {"not": {"equals": [{"get_param": "n"}, 0]}}}
    for each in (group, single):
        offline.write(hot(parameters={"n": {"type": "number"}}, resources={"pool": each}))
        assert offline.validate(n=0) == []
        assert [(each.severity, each.code) for each in offline.validate()] == [("warning", "unsupported")]
        assert [each.code for each in offline.errors(n=1)] == ["unsupported"]
