"""A file's text to its body, in either syntax."""

from trueup.languages.terraform.hcl.json_syntax import parse_json_body
from trueup.languages.terraform.hcl.lexer import Lexer, Source
from trueup.languages.terraform.hcl.parser import Parser
from trueup.languages.terraform.hcl.syntax import File
from trueup.model.diagnostics import Diagnostic


def parse_file(text: str, path: str) -> File:
    """A .tf.json file is read as a configuration, any other .json as plain values, and the rest as native syntax."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    source = Source(text, path)
    if path.endswith(".json"):
        body, odd_space = parse_json_body(text, source, path.endswith((".tf.json", ".tofu.json")))
    else:
        lexer = Lexer(text, source.span)
        body, odd_space = Parser(lexer.body(), source.span).whole(Parser.body), lexer.first_no_break_space
    if odd_space is None:
        return File(body)
    hint = "They come from pasting out of a web page. Those inside strings are left as they are."
    span = source.span(odd_space, odd_space + 1)
    return File(body, [Diagnostic("this file has no-break spaces, which are read as spaces", span, hint, "warning")])
