"""A file's text to its body, in either syntax."""

import re

from trueup.languages.terraform.hcl.json_syntax import parse_json_body
from trueup.languages.terraform.hcl.lexer import NO_BREAK_SPACES, Lexer, Source
from trueup.languages.terraform.hcl.parser import Parser
from trueup.languages.terraform.hcl.syntax import File
from trueup.model.diagnostics import Diagnostic

_INDENTATION = re.compile(f"^[ {NO_BREAK_SPACES}]+", re.MULTILINE)


def parse_file(text: str, path: str) -> File:
    """A .tf.json file is read as a configuration, any other .json as plain values, and the rest as native syntax."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    source = Source(text, path)
    if path.endswith(".json"):
        body, odd_space = parse_json_body(text, source, path.endswith((".tf.json", ".tofu.json")))
    else:
        lexer = Lexer(text, source.span)
        tokens, odd_space = lexer.body(), lexer.first_no_break_space
        if odd_space is not None:
            # In pasted text the indentation inside heredocs has suffered too, and YAML depends on it.
            tokens = Lexer(_INDENTATION.sub(lambda spaces: " " * len(spaces[0]), text), source.span).body()
        body = Parser(tokens, source.span).whole(Parser.body)
    if odd_space is None:
        return File(body)
    hint = "They come from pasting out of a web page. Those inside strings stay, but for the indentation of heredocs."
    span = source.span(odd_space, odd_space + 1)
    return File(body, [Diagnostic("this file has no-break spaces, which are read as spaces", span, hint, "warning")])
