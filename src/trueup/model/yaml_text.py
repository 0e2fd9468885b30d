"""White space that people have in their YAML and JSON, and that libyaml does not take for it.

Each character is replaced by one other, so positions hold. A file that reads well as it is stays as it is.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from trueup.model.diagnostics import Diagnostic
from trueup.model.text import LINE_END, NO_BREAK_SPACES, json_cause, no_break_warning, span_at, stray_cause

Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_DEEPEST = 500
_ODD = f"[{NO_BREAK_SPACES}]"
_ODD_OUTSIDE_JSON_STRINGS = re.compile(rf'("(?:[^"\\]|\\.)*+"?)|{_ODD}')
# YAML allows these tabs: on a line with no content, and after the dash of an item.
_LAWFUL_TABS = re.compile(r"(?<![^\r\n])(?:[ \t]++(?=#|[\r\n]|\Z)| *+-[ \t]+)")
_INDENTATION = re.compile(rf"(?<=[\r\n])[ {NO_BREAK_SPACES}]+")
_ODD_INDENTATION = re.compile(rf"[\r\n] *{_ODD}")
_ODD_AFTER_INDICATOR = re.compile(rf"(?:-|[\w./*:-]+:){_ODD}")


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def respaced(text: str, path: str) -> tuple[str, list[Diagnostic]]:
    """The text with plain spaces wherever spaces are meant, and warnings about no-break ones."""
    text = text.lstrip("\ufeff")
    if not re.search(f"[\t{NO_BREAK_SPACES}]", text):
        return text, []
    mended = _ODD_OUTSIDE_JSON_STRINGS.sub(lambda found: found[1] or " ", text)
    if not is_json(mended):
        try:
            scalars = list(_plain_scalars(text))
        except (yaml.YAMLError, UnicodeError):
            mended = _mended_yaml(text)
        else:
            if not any(_is_misread(text, *each) for each in scalars):
                return text, _edge_warnings(text, path, scalars)
            mended = _mended_yaml(text)
    first = next((found.start() for found in re.finditer(_ODD, text) if mended[found.start()] == " "), None)
    return mended, [] if first is None else [no_break_warning(span_at(text, first, path))]


def likely_cause(text: str, line: int) -> str:
    """A hint for a syntax error."""
    if cause := stray_cause(text, line):
        return cause
    if text.lstrip().startswith(("{", "//", "/*")):
        is_commented = any(re.match(r"\s*/[/*]", each) for each in LINE_END.split(text)[:line])
        return "JSON has no comments." if is_commented else json_cause(text, line)
    if "\t" in "".join(LINE_END.split(text)[line - 1 : line]):
        return "YAML does not allow tabs for indentation, and their width cannot be told. Use spaces."
    return ""


def _shallow(items: Iterator[Any], opening: tuple[type, ...], closing: tuple[type, ...]) -> Iterator[Any]:
    """libyaml's time grows with the square of the depth. Whoever reads the text next refuses such a one."""
    depth = 0
    for item in items:
        depth += isinstance(item, opening) - isinstance(item, closing)
        if depth > _DEEPEST:
            return
        yield item


def _plain_scalars(text: str) -> Iterator[tuple[int, int]]:
    """Where the unquoted ones start and end, prose aside. Raises if the text is not YAML."""
    key = None
    for event in _shallow(yaml.parse(text, Loader), (yaml.CollectionStartEvent,), (yaml.CollectionEndEvent,)):
        if isinstance(event, yaml.ScalarEvent) and not event.style and event.value and key != "description":
            yield event.start_mark.index, event.end_mark.index  # type: ignore[union-attr]
        key = getattr(event, "value", None)


def _is_misread(text: str, start: int, end: int) -> bool:
    """Whether a no-break space has turned indentation, a key or a dash into a part of this scalar."""
    before = text[max(start - 200, 0) : start].rstrip(" ")
    if _ODD_INDENTATION.search(text, start, end):
        return True
    is_key = text.startswith(":", end)
    if text[start] in NO_BREAK_SPACES and (
        is_key or before[-1:] in "\r\n" or text[start:end].lstrip()[:1] in "\"'[{|>#"
    ):
        return True
    return not before.endswith(":") and bool(_ODD_AFTER_INDICATOR.match(text, start, end))


def _edge_warnings(text: str, path: str, scalars: list[tuple[int, int]]) -> list[Diagnostic]:
    message = "the no-break space here counts as a part of the value"
    hint = "Remove it, or put the value in quotes if it is meant."
    edges = (offset for start, end in scalars for offset in (start, end - 1) if text[offset] in NO_BREAK_SPACES)
    return [Diagnostic(message, span_at(text, offset, path), hint, "warning") for offset in list(edges)[:1]]


def _mended_yaml(text: str) -> str:
    """Read it with spaces throughout to learn where the strings are, and put those back as they were."""
    spaced = _LAWFUL_TABS.sub(lambda found: found[0].replace("\t", " "), re.sub(_ODD, " ", text))
    opening = (yaml.FlowMappingStartToken, yaml.FlowSequenceStartToken)
    closing = (yaml.FlowMappingEndToken, yaml.FlowSequenceEndToken)
    pieces, position = [], 0
    try:
        for token in _shallow(yaml.scan(spaced, Loader), opening, closing):
            if isinstance(token, yaml.ScalarToken):
                start, end = token.start_mark.index, token.end_mark.index
                if token.style in ("|", ">"):
                    header = LINE_END.search(text, start, end)
                    start = header.start() if header else end
                pieces += [spaced[position:start], _INDENTATION.sub(lambda found: " " * len(found[0]), text[start:end])]
                position = end
    except (yaml.YAMLError, UnicodeError):
        return spaced  # Reading it gives the error, with its position.
    return "".join([*pieces, spaced[position:]])
