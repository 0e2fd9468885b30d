"""Any text ends with a tree or a positioned error, and any call with a value or a positioned error."""

import json
import random

import pytest
from hcl import oracle

from trueup.languages.files import Files
from trueup.languages.terraform.hcl import Host, Scope, evaluate, parse_expression, parse_file, references, to_plain
from trueup.languages.terraform.hcl.functions import FUNCTIONS
from trueup.languages.terraform.hcl.parser import parse_template
from trueup.model.diagnostics import TrueupError
from trueup.model.inputs import Inputs
from trueup.model.values import UNKNOWN, Secret, has_secret, id_of

PIECES = [
    *'{}[]()""\\\n\n =,.:?*-!~$%#/<\r\t\0é\u00a0\ufeff😀a1',
    *["${", "%{", "~}", "$${", '\\"', "\\u", "<<E\n", "<<-E\n", "\nE\n", "/*", "*/", "...", "=>", "&&", "1.5e", "::"],
    *["for ", " in ", "if ", "else", "endif", "endfor", "null", "a = ", 'b "c" {', '"a":'],
]
JSON = json.dumps({"resource": {"t": {"n": {"a": ["${f(1)}\n", -1.5, None], "dynamic": {"d": {"content": {}}}}}}})
ARGUMENTS = {
    "string": [
        '""',
        '"a"',
        '"é\\u0000"',
        '"%5.2[1]v%"',
        '"/(/"',
        '"10.0.0.0/8"',
        '"2031-01-01T00:00:00Z"',
        '"YQ=="',
        "s",
    ],
    "number": ["0", "1", "-1", "2.5", "1e30", "-1e400", "1 / 3", "sensitive(1)"],
    "list": ["[]", '["a", 1]', "[null]", "[[1], {}]", "toset([u, id])", "tolist([s])", "[u]", "sensitive([s, null])"],
    "map": ["{}", "{a = null}", "{a = [s]}", "tomap({a = u})", 'sensitive({hunter2 = ["hunter2"]})'],
    "other": ["null", "true", "u", "id", "sensitive(u)", "sensitive(null)"],
}
EVERY_ARGUMENT = [each for group in ARGUMENTS.values() for each in group]
SCOPE = Scope({"u": UNKNOWN, "id": id_of("a"), "s": Secret("hunter2"), "local": {"unknown": UNKNOWN}})


def outcome(action, text, *arguments):
    """What the action gives, or None after an error that lies within the text."""
    try:
        return action(text, *arguments)
    except TrueupError as error:
        span, lines = error.diagnostics[0].span, text.split("\n")
        assert span and 1 <= span.line <= len(lines) and 1 <= span.column <= len(lines[span.line - 1]) + 1, text
        assert "hunter2" not in repr(error.diagnostics), text
        return None


def run(text, scope=SCOPE):
    tree = parse_expression(text, "f")
    references(tree)
    return [to_plain(evaluate(tree, scope))]


def mutated(text, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(text))
        text = text[:at] + chance.choice(["", *PIECES]) + text[at + chance.choice([0, 0, 1, 3]) :]
    return text


def test_random_text_parses_or_fails_in_place():
    chance = random.Random(1)
    texts = ["".join(chance.choices(PIECES, k=chance.randint(0, 12))) for _ in range(3000)]
    for parse, prefix in [(parse_file, ""), (parse_file, "a = "), (parse_template, "")]:
        assert {outcome(parse, prefix + text, "f") is None for text in texts} == {True, False}


def test_damaged_json_parses_or_fails_in_place():
    chance = random.Random(2)
    assert {outcome(parse_file, mutated(JSON, chance), "f.tf.json") is None for _ in range(2000)} == {True, False}


def test_damaged_expressions_evaluate_or_fail_in_place():
    chance = random.Random(3)
    texts = [mutated(text, chance) + "\n" for text in oracle.expressions() * 6]
    assert {outcome(run, text) is None for text in texts} == {True, False}


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        *["()", "[]", ("-", ""), ("{a=", "}"), ("f(", ")"), ('"${', '}"'), ("u[", "]"), ("true?1:", "")],
        *[("[for x in ", ":x]"), ("1||1&&1==1<1+1*(", ")"), ("<<E\n${", "}\nE\n"), ("", "[*]")],
    ],
)
def test_deep_nesting_is_an_error(opening, closing):
    with pytest.raises(TrueupError, match="nested"):
        run(opening * 3000 + "1" + closing * 3000)


@pytest.mark.parametrize(
    ("text", "path"),
    [("a {" * 3000, "f"), ("[" * 3000 + "]" * 3000, "f.json"), ('a = "' + "%{if a}" * 3000 + '"', "f")],
    ids=["blocks", "json", "directives"],
)
def test_deep_files_are_an_error(text, path):
    with pytest.raises(TrueupError, match="nested"):
        parse_file(text, path)


@pytest.mark.parametrize("name", ["jsondecode", "yamldecode"])
@pytest.mark.parametrize("depth", [200, 3000])
def test_deep_data_is_an_error(name, depth):
    with pytest.raises(TrueupError, match=r"nested|nesting"):
        run(f'{name}("{"[" * depth}{"]" * depth}")')


def test_long_chains_are_not_deep():
    assert run("+".join(["1"] * 3000)) == [3000]
    assert run("u" + ".a[0]" * 3000) == [UNKNOWN]


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_any_call_gives_a_value_or_an_error_and_keeps_secrets(name, tmp_path):
    chance, function = random.Random(name), FUNCTIONS[name]
    host = Host(Files(Inputs(path=".", directory=str(tmp_path))), impure=lambda *call: UNKNOWN)
    for _ in range(60):
        types = [*function.parameters, *[function.rest] * chance.randint(0, 2 if function.rest else 0)]
        choices = (
            ARGUMENTS.get(each.kind, EVERY_ARGUMENT) if chance.random() < 0.8 else EVERY_ARGUMENT for each in types
        )
        text = f"{name}({', '.join(map(chance.choice, choices))})"
        result = outcome(run, text, Scope(SCOPE.variables, host=host))
        assert name == "nonsensitive" or "hunter2" not in repr(result), text
        if name != "issensitive" and text == f"{name}(s)" and result:
            assert has_secret(result) != (name == "nonsensitive")
