"""`parse_file`, which parses a file in HCL's native syntax or its JSON syntax."""

import re

from msgspec import structs

from trueup.languages import budget
from trueup.languages.terraform.hcl.json_syntax import parse_json_body
from trueup.languages.terraform.hcl.lexer import Lexer
from trueup.languages.terraform.hcl.parser import Parser
from trueup.languages.terraform.hcl.syntax import File
from trueup.model.diagnostics import Span, TrueupError
from trueup.model.text import (
    NO_BREAK_SPACES,
    LineIndex,
    empty_warnings,
    no_break_warning,
    no_break_warnings,
    respaced_json,
    stray_cause,
)

_INDENTATION = re.compile(f"^[ {NO_BREAK_SPACES}]+", re.MULTILINE)


def parse_file(text: str, path: str) -> File:
    """Parse .tf.json and .tofu.json as a JSON configuration, other .json as plain values, and the rest as HCL."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    try:
        return _parse(text, path)
    except budget.Exhausted as error:
        error.span = Span(path)
        raise
    except TrueupError as error:
        [fault] = error.diagnostics
        hint = stray_cause(text, fault.span.line) if fault.span else ""
        raise TrueupError(structs.replace(fault, hint=hint or fault.hint)) from None


def _parse(text: str, path: str) -> File:
    source = LineIndex(text, path)
    if path.lower().endswith(".json"):
        budget.spend(8 * text.count(","))
        spaced = respaced_json(text)
        body = parse_json_body(spaced, source, path.lower().endswith((".tf.json", ".tofu.json")))
        return File(body, no_break_warnings(text, spaced, path))
    lexer = Lexer(text, source.span)
    tokens, warnings = lexer.body(), empty_warnings(text, path)
    if (offset := lexer.first_no_break_space) is not None:
        # Pasted text has no-break spaces in the indentation of its heredocs too, which would break YAML there.
        tokens = Lexer(_INDENTATION.sub(lambda spaces: " " * len(spaces[0]), text), source.span).body()
        warnings = [no_break_warning(source.span(offset, offset + 1))]
    return File(Parser(tokens, source.span).parse_all(Parser.body), warnings)
