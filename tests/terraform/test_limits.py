"""A configuration that grows without bound is refused, and a large one is not."""

import pytest

from trueup.languages import budget
from trueup.languages.terraform import limits


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    for name, value in {"STEPS": 50_000, "VALUES": 5000, "CHARACTERS": 100_000, "KEPT_CHARACTERS": 300_000}.items():
        monkeypatch.setattr(budget, f"MAX_{name}", value)
    monkeypatch.setattr(budget, "MAX_OBJECTS", 150)
    monkeypatch.setattr(limits, "MAX_INSTANCES", 1000)
    monkeypatch.setattr(limits, "MAX_DECLARATIONS", 2000)


def chain(first, step, length=60):
    rows = "".join(f"v{n + 1} = {step.replace('@', f'local.v{n}')}\n" for n in range(length))
    return f"locals {{\nv0 = {first}\n{rows}}}"


def giving(expression):
    return f'output "o" {{\nvalue = {expression}\n}}'


def data(count, value="1"):
    return f'resource "terraform_data" "d" {{\ncount = {count}\ninput = {value}\n}}'


def call(name, source, count=1):
    return f'module "{name}" {{\nsource = "{source}"\ncount = {count}\n}}\n'


def tree(depth, names):
    files = {f"m{n}/main.tf": "".join(call(name, f"../m{n + 1}") for name in names) for n in range(depth)}
    return {"main.tf": call("top", "./m0"), f"m{depth}/main.tf": "# The end", **files}


LOOPS = "[for a in range(999) : [for b in range(999) : length([for c in range(999) : c])][0]]"
WIDE = 'format("%9000s", "")'
TWICE = '%{ if n > 0 }${templatefile("t", {n = n - 1})}${templatefile("t", {n = n - 1})}%{ endif }'
ALIASES = "a0: &a0 x\\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\\n" for n in range(40))
RULES = """resource "openstack_compute_secgroup_v2" "g" {
name = "g"
description = "g"
dynamic "rule" {
for_each = range(1, 200)
content {
from_port = rule.value
to_port = rule.value
ip_protocol = "tcp"
cidr = "10.0.0.0/8"
}
}
}"""
UNBOUNDED = {
    "text that doubles": chain('"x"', '"${@}${@}"'),
    "a list that doubles": chain("[1]", "concat(@, @)"),
    "shared parts that double": chain("1", "{a = @, b = @}"),
    "doubling in one expression": giving("[for v in " * 40 + "[1]" + " : [v, v]]" * 40),
    "escapes that double": chain('"x"', "jsonencode(@)"),
    "wrapping": chain("1", "[@]", 200),
    "loops": giving(LOOPS),
    "loops in try": giving(f"try({LOOPS}, 0)"),
    "loops in a dead branch": giving(f"true ? [] : {LOOPS}"),
    "loops in a default": f'variable "v" {{\ndefault = {LOOPS}\n}}',
    "loops in a template": giving('"' + "%{ for a in range(999) }" * 3 + "%{ endfor }" * 3 + '"'),
    "loops in each instance": data(100, "length([for a in range(70) : [for b in range(60) : count.index]])"),
    "setproduct": giving("setproduct(range(999), range(999), range(999))"),
    "width": giving('format("%999999999d", 1)'),
    "verbs": giving(f'format(replace({WIDE}, " ", "%[1]s"), {WIDE})'),
    "join": giving(f"join({WIDE}, range(999))"),
    "replace": giving(f'replace({WIDE}, "/ /", {WIDE})'),
    "pattern": giving(f'regex("(a?){{999}}b", {WIDE})'),
    "fileset": giving(f'fileset(".", "{"{a,b}" * 40}")'),
    "aliases": giving(f'yamldecode("{ALIASES}")'),
    "templatefile": {"main.tf": giving('templatefile("t", {n = 30})'), "t": TWICE},
    "tokens": giving(f"[{'1,' * 6000}]"),
    "text in all instances": data(100, f'"${{count.index}}${{{WIDE}}}"'),
    "count": data("1e30"),
    "dynamic blocks": RULES,
    "counts": {"main.tf": call("m", "./m", 100), "m/main.tf": data(100)},
    "declarations": {"main.tf": call("m", "./m", 100), "m/main.tf": chain("1", "@")},
    "a tree of modules": tree(30, "ab"),
    "a chain of modules": tree(40, "a"),
}


@pytest.mark.parametrize("name", UNBOUNDED)
def test_past_a_limit_comes_one_refusal_with_its_position(tf, name):
    case = UNBOUNDED[name]
    [problem] = tf.problems(None, case) if isinstance(case, dict) else tf.problems(case)
    assert "the limit of" in problem
    assert problem.startswith("error ") and not problem.startswith("error None")


@pytest.mark.parametrize("search", ["contains(local.names, name)", "index(local.names, name)"])
def test_one_loop_may_search_a_list_of_names_for_each_of_them(tf, search):
    names = 'locals {\nnames = [for n in range(200) : "n${n}"]\n}\n'
    assert tf.problems(names + giving(f"[for name in local.names : {search}]")) == []


def test_many_members_that_are_each_affordable_have_a_limit_together(tf):
    each = "length([for n in range(100) : n + count.index])"
    assert tf.problems(data(10, each)) == []
    assert tf.problems(data(140, each))[0].count("the limit of 50,000 steps")
