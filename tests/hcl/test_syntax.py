"""Files to trees: positions, errors, old forms, pasted text and JSON."""

import json
import sys

import pytest

from trueup.languages.terraform.hcl import (
    Scope,
    as_attributes,
    as_blocks,
    as_items,
    as_reference,
    evaluate,
    parse_expression,
    parse_file,
    parse_type,
    references,
)
from trueup.model.diagnostics import TrueupError

SCOPE = Scope({"var": {"x": 2, "a-b": "dash", "nodes": [{"id": "p"}, {"id": "q"}]}})
CLEAN = """\
resource "server" "web" {
  name = "web ${var.x}" # the name
  tags = [
    "a",
  ]
  disk {
    script = <<-EOT
      one
        two
    EOT
  }
}
"""


def content(body):
    """Arguments by name, and under each block's header the list of such blocks."""
    found = {name: evaluate(each.expression, SCOPE) for name, each in body.attributes.items()}
    for block in body.blocks:
        found.setdefault(" ".join([block.type, *block.labels]), []).append(content(block.body))
    return found


def read(text, path="main.tf"):
    return content(parse_file(text, path).body)


def covered(text, span):
    lines = text.split("\n")[span.line - 1 : span.end_line]
    lines[-1] = lines[-1][: span.end_column - 1]
    return "\n".join(lines)[span.column - 1 :]


def failure(text, path="main.tf"):
    with pytest.raises(TrueupError) as caught:
        read(text, path)
    return caught.value.diagnostics[0]


def test_spans_cover_exactly_their_text():
    block = parse_file(CLEAN, "main.tf").body.blocks[0]
    name, tags = block.body.attributes.values()
    script = block.body.blocks[0].body.attributes["script"]
    spans = [block.span, block.label_spans[1], name.span, name.expression.span, references(name.expression)[0].span]
    assert [covered(CLEAN, span) for span in [*spans, tags.expression.span, script.expression.span]] == [
        'resource "server" "web"',
        '"web"',
        "name",
        '"web ${var.x}"',
        "var.x",
        '[\n    "a",\n  ]',
        "<<-EOT\n      one\n        two\n    EOT",
    ]


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ('a = "open\nb = 1', "1:5", "string is never closed"),
        ('a = "${var.x"\n', "1:13", "string is never closed"),
        ("a {\n  b = 1\n", "1:3", "{ is never closed"),
        ("a = [1,\n", "1:5", "[ is never closed"),
        ("a = <<EOT\ntext\n", "1:5", "heredoc is never closed"),
        ("a = 1\n/* note", "2:1", "comment is never closed"),
        ("a = 'x'", "1:5", "single quotes"),
        ("a = \u201cx\u201d", "1:5", "curly quotes"),
        ('a = "é\\d"', "1:7", "escape sequence"),
        ("a = 1\na = 2", "2:1", "'a' is set twice"),
        ("a\nb = 1", "1:2", "expected '=' or '{'"),
        ("a = [1 2]", "1:8", "expected ',' or ']'"),
        ("a =\nb = 1\n", "1:4", "expected an expression"),
        ("}", "1:1", "expected an argument or a block"),
        ('a "${b}" {}', "1:6", "label cannot be computed"),
        ('a = "%{ if true }"', "1:6", "has no %{ endif }"),
        ("a = <<EOT\n${HOME:-/root}\nEOT\n", "2:7", "expected '}'"),
        ("a = 1e99999", "1:5", "too many digits"),
        ("a = var.nodes[0].name", "1:17", "no attribute 'name'"),
        ('a = 1 + upper("x")', "1:9", "a number is required"),
        ("a = join(1, 2)", "1:13", "argument 2 of join()"),
        ("a = 2 * (1 / 0)", "1:10", "division by zero"),
    ],
)
def test_errors_say_what_and_where(text, place, message):
    problem = failure(text)
    assert str(problem.span) == f"main.tf:{place}"
    assert message in problem.message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("resource server web-1 { a = 1 }", {"resource server web-1": [{"a": 1}]}),
        ('b { "quoted name" = 1 }', {"b": [{"quoted name": 1}]}),
        ("b { dotted.name = 1 }", {"b": [{"dotted.name": 1}]}),
        ('b { x = 1, y = "z", }', {"b": [{"x": 1, "y": "z"}]}),
        ("b { x = 1 y = 2 } b { c { z = 3 } }", {"b": [{"x": 1, "y": 2}, {"c": [{"z": 3}]}]}),
        ('b "l"\n{\n  x =\n    1\n}', {"b l": [{"x": 1}]}),
        ("a = { inner { x = 1 } }", {"a": {"inner": {"x": 1}}}),
        ("a = { x = 1 }\na = { x = 2 }\na = { x = 3 }", {"a": [{"x": 1}, {"x": 2}, {"x": 3}]}),
        ('a = "${var.a-b}"', {"a": "dash"}),
        ('a = "${var.nodes.1.id}"', {"a": "q"}),
        ('a = "${var.nodes.*.id[0]}"', {"a": "p"}),
        ('a = "${var.nodes.*.id}"', {"a": ["p", "q"]}),
        ('a = "${join(",",\n  list("x", "y"))}"', {"a": "x,y"}),
        (r'a = "${join(\",\", list(\"x\", \"${var.x}\"))}!"', {"a": "x,2!"}),
        ("a = <<EOT\n  x\n  EOT", {"a": "  x\n"}),
        ("// one\n/* two\n */ a = 1 # three", {"a": 1}),
        ("", {}),
    ],
)
def test_old_forms(text, expected):
    assert read(text) == expected


def test_a_dotted_key_in_an_object_is_text_unless_it_could_be_a_reference():
    assert read("a = { kubernetes.io = 1, (var.x) = 2 }") == {"a": {"kubernetes.io": 1, "2": 2}}
    assert "parentheses" in failure("a = { var.x = 1 }").hint


@pytest.mark.parametrize("text", ["\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n")])
def test_a_byte_order_mark_and_crlf_change_nothing(text):
    assert parse_file(text, "main.tf") == parse_file(CLEAN, "main.tf")


def test_no_break_spaces_are_spaces_with_one_warning():
    pasted = CLEAN.replace("  ", "\u00a0\u00a0").replace(" = ", "\u00a0=\u00a0")
    assert read(pasted) == read(CLEAN)
    (warning,) = parse_file(pasted, "main.tf").warnings
    assert (warning.severity, str(warning.span)) == ("warning", "main.tf:2:1")


def test_a_no_break_space_in_a_string_stays():
    text = 'a = "x\u00a0y"\nb = <<EOT\nx\u00a0y\nEOT\n'
    assert read(text) == {"a": "x\u00a0y", "b": "x\u00a0y\n"}
    assert parse_file(text, "main.tf").warnings == []


def test_blocks_and_arguments_stand_in_for_each_other():
    body = parse_file("m { a = 1\n n { b = 2 } }\none = { a = 1 }\ntwo = [{}, { a = 2 }]\nother = var.x", "f").body
    assert evaluate(as_attributes([body.blocks[0]]).popitem()[1].expression, SCOPE) == {"a": 1, "n": {"b": 2}}
    one, two, other = map(as_blocks, body.attributes.values())
    assert [content(each.body) for each in [*one, *two]] == [{"a": 1}, {}, {"a": 2}]
    assert other is None


def test_references_are_the_static_paths_of_unbound_names():
    text = '[for k, v in var.m["a"][0] : "${v.x}%{ for y in k }${y}${z.q}%{ endfor }"'
    text += " if f(each.key, a.b[c.d].e, s.t[*].u[i])]"
    found = references(parse_expression(text, "f"), bound=["each"])
    assert [str(each) for each in found] == ["var.m.a[0]", "z.q", "a.b", "c.d", "s.t", "i"]
    assert [str(each) for each in references(parse_expression("[for x in x.all : x]", "f"))] == ["x.all"]


def test_a_reference_may_be_quoted():
    items = as_items(parse_expression('[a.b["k"], "a.b.0", "${a.b}", a.b[c], f(), "not one"]', "f"))
    assert [getattr(as_reference(each), "parts", None) for each in items] == [
        ("a", "b", "k"),
        ("a", "b", 0),
        ("a", "b"),
        *[None] * 3,
    ]


def test_json_gives_the_blocks_of_the_language():
    web = {
        "//": "a comment",
        "name": "web ${var.x}",
        "count": "${var.x}",
        "size": 1.5,
        "metadata": {"k${var.x}": "$${kept}"},
        "lifecycle": {"precondition": [{"condition": True}, {"condition": None}]},
        "dynamic": {"disk": {"for_each": [], "content": {"size": 1}}},
    }
    text = json.dumps({"variable": {"v": {"default": "${literal}"}}, "resource": [{"server": {"web": web}}]})
    assert read(text, "main.tf.json") == {
        "variable v": [{"default": "${literal}"}],
        "resource server web": [
            {
                "name": "web 2",
                "count": 2,
                "size": 1.5,
                "metadata": {"k2": "${kept}"},
                "lifecycle": [{"precondition": [{"condition": True}, {"condition": None}]}],
                "dynamic disk": [{"for_each": [], "content": [{"size": 1}]}],
            }
        ],
    }


def test_json_spells_types_as_strings():
    body = parse_file('{"variable": {"v": {"type": "map(list(string))"}}}', "a.tf.json").body
    assert str(parse_type(body.blocks[0].body.attributes["type"].expression)) == "map(list(string))"


def test_json_values_files_hold_no_templates_and_no_blocks():
    assert read('{"resource": {"a": "${x}"}}', "a.tfvars.json") == {"resource": {"a": "${x}"}}


def test_positions_inside_json_strings_allow_for_escapes():
    text = '{"locals": {\n  "a": "\\n\\u00e9\\ud83d\\ude00 ${var.missing}"}}'
    assert covered(text, failure(text, "a.tf.json").span) == ".missing"


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{"a": 1,}', "1:9" if sys.version_info < (3, 13) else "1:8"),
        ('{"a": NaN}', "1:7"),
        ('{"a": "\\ud800"}', "1:7"),
        ("[]", "1:1"),
        ('{"resource": {"t": 1}}', "1:20"),
        ('{"a": "\\x"}', "1:8"),
        ("{}\n{", "2:1"),
    ],
)
def test_json_errors_have_positions(text, place):
    assert str(failure(text, "a.tf.json").span) == f"a.tf.json:{place}"
