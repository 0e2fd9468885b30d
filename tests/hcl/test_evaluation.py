"""What the layers above rely on: ids and pins pass through, scopes resolve, and files are kept."""

import re
from fractions import Fraction

import bcrypt
import pytest

from trueup.languages.files import Files
from trueup.languages.terraform.hcl import (
    STRING,
    Host,
    Scope,
    convert,
    evaluate,
    from_plain,
    list_of,
    parse_expression,
    parse_template,
    to_plain,
)
from trueup.model.diagnostics import TrueupError
from trueup.model.inputs import Inputs
from trueup.model.values import Pinnable, Secret, Unknown, id_of

ID = id_of("net")


def value_of(text, host=None, **variables):
    return evaluate(parse_expression(text, "main.tf"), Scope(variables, host=host or Host()))


def failure(text, host=None, **variables):
    with pytest.raises(TrueupError) as caught:
        value_of(text, host, **variables)
    return caught.value.diagnostics[0]


@pytest.mark.parametrize("x", [ID, Pinnable("image-1", "newest")])
@pytest.mark.parametrize(
    "text",
    [
        '"${x}"',
        '"${""}${x}"',
        '"%{ if true }${x}%{ endif }"',
        "[x][0]",
        "{a = x}.a",
        "[{id = x}].*.id[0]",
        "(x[*])[0]",
        "[for each in [x] : each][0]",
        'true ? x : ""',
        "(true ? [x] : [])[0]",
        'x != "" ? x : "other"',
        "x == null ? 0 : x",
        "element([x], 3)",
        'lookup({a = x}, "a", "")',
        'lookup(tomap({a = ""}), "b", x)',
        'concat(tolist([x]), tolist(["a"]))[0]',
        "tostring(x)",
        "tolist(toset([x, x]))[0]",
        'coalesce("", x, "a")',
        'compact(["", x])[0]',
        "flatten([[x], []])[0]",
        "merge({}, {a = x}).a",
        'values(zipmap(["a"], [x]))[0]',
        "one([x])",
        "try(x, null)",
        'format("%s", x)',
        "list(x)[0]",
        'map("a", x).a',
        "nonsensitive(sensitive(x))",
    ],
)
def test_what_merely_passes_through_stays_intact(text, x):
    assert value_of(text, x=x) is x


@pytest.mark.parametrize("text", ['"${a}-${b}"', "upper(a) == b", "join(a, [b])", "[a, b][length(a)]"])
def test_a_computed_unknown_keeps_its_sources_and_is_no_id(text):
    value = value_of(text, a=id_of("a"), b=id_of("b"))
    assert (type(value), value.sources, value.id_of) == (Unknown, frozenset("ab"), None)


def test_a_computed_string_is_not_pinned():
    assert type(value_of('"${x}-2"', x=Pinnable("image", "newest"))) is str


@pytest.mark.parametrize(
    "text",
    [
        "tonumber(s)",
        "{a = 1}[s]",
        "lookup({}, s)",
        "m.hunter",
        "tolist([m, 1])",
        "transpose(m)",
        "{for x in [s, s] : x => 1}",
        "[for k, v in m : {}[k]]",
        '"%{ for k, v in m }${cidrhost(k, 1)}%{ endfor }"',
        "cidrhost(values(m)[0], 1)",
        "file(s)",
        'templatestring("$${${s}}", {})',
        'templatestring("$${timeadd(a, a)}", {a = s})',
        'yamldecode("*${s}")',
        "try(parseint(s, 2))",
    ],
)
def test_no_error_shows_a_secret(text, tmp_path):
    host = Host(Files(Inputs(path=".", directory=str(tmp_path))))
    assert "hunter2" not in repr(failure(text, host, s=Secret("hunter2"), m=Secret({"hunter2": "hunter2"})))


def test_the_resolver_gets_the_path_and_its_errors_pass_through_try():
    def resolve(reference):
        if reference.parts[:2] != ("var", "a"):
            raise TrueupError(f"{reference} is not declared")
        return [{"b": 7}], 2

    scope = Scope(resolve=resolve).child({"count": {"index": 0}})
    assert evaluate(parse_expression("var.a[count.index].b + var.a[0].b", "f"), scope) == 14
    with pytest.raises(TrueupError, match=r"var\.typo is not declared"):
        evaluate(parse_expression("try(var.typo, 1)", "f"), scope)


def test_files_are_read_from_the_root_module_and_kept(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "root/a.tpl").write_text("${n}!")
    inputs = Inputs(path="root", directory=str(tmp_path))
    text = '[for name in fileset(".", "*.tpl") : templatefile(name, {n = 1})]'
    assert value_of(text, Host(Files(inputs), "root")) == ["1!"]
    (tmp_path / "root/a.tpl").unlink()
    assert value_of(text, Host(Files(inputs), "root")) == ["1!"]


def test_file_takes_a_url_for_a_path(tmp_path):
    host = Host(Files(Inputs(path=".", directory=str(tmp_path))))
    assert "there is no file http:/127.0.0.1/a" in failure('file("http://127.0.0.1/a")', host).message


def test_an_error_in_a_template_file_points_into_it(tmp_path):
    (tmp_path / "a.tpl").write_text("one\n  ${nmae}")
    (tmp_path / "loop.tpl").write_text('${templatefile("loop.tpl", {})}')
    host = Host(Files(Inputs(path=".", directory=str(tmp_path))))
    problem = failure('templatefile("a.tpl", {name = 1})', host)
    assert (str(problem.span), problem.hint) == ("a.tpl:2:5", "Did you mean 'name'?")
    assert "include one another" in failure('templatefile("loop.tpl", {})', host).message


def test_a_template_keeps_its_line_ends_and_backslashes():
    assert evaluate(parse_template('a\\n "${x}"\r\n', "t"), Scope({"x": 1})) == 'a\\n "1"\r\n'


def test_impure_functions_run_unless_the_host_decides_otherwise():
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", value_of("timestamp()"))
    assert value_of("uuid() != uuid() && length(uuid()) == 36")
    host = Host(impure=lambda name, span, compute: f"{name} at {span.column}")
    assert value_of("[uuid(), plantimestamp()]", host) == ["uuid at 2", "plantimestamp at 10"]


def test_bcrypt_makes_a_salted_hash_that_verifies():
    first, second = value_of('[bcrypt("pw", 4), bcrypt("pw", 4)]')
    assert first != second
    assert re.fullmatch(r"\$2a\$04\$.{53}", first)
    assert bcrypt.checkpw(b"pw", first.encode()) and not bcrypt.checkpw(b"other", first.encode())


def test_patterns_have_all_of_re2_and_never_backtrack():
    assert value_of(r'regexall("\\p{Greek}*", "aλμéπ")') == ["", "λμ", "π"]
    assert value_of(f'regexall("^(a+)+$", "{"a" * 100}b")') == []


def test_a_bad_pattern_is_reported_only_in_the_error(capfd):
    with pytest.raises(TrueupError, match="not valid: missing"):
        value_of('regex("(é", "")')
    assert capfd.readouterr().err == ""


def test_plain_values_go_there_and_back():
    plain = {"a": [1, 0.1, True, None, ID], "b": Secret({"c": 2.5})}
    assert from_plain(plain)["a"][1] == Fraction(1, 10)
    assert to_plain(from_plain(plain)) == plain
    made = to_plain(value_of("tomap({a = toset([4 / 2, 1 / 4])})"))
    assert (repr(made), type(made), type(made["a"])) == ("{'a': [0.25, 2]}", dict, list)


def test_a_conversion_error_names_the_element():
    with pytest.raises(TrueupError, match="element 1: a string is required, not a tuple"):
        convert(["a", []], list_of(STRING))
