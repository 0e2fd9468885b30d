"""Text files: decoding, positions, and hints about the damage that editors, merges and web pages do to them."""

import re
from bisect import bisect_right
from json import detect_encoding

from trueup.model.diagnostics import Diagnostic, Span, TrueupError
from trueup.model.inputs import Inputs

NO_BREAK_SPACES = "\u00a0\u2007\u202f"
LINE_END = re.compile(r"\r\n?|\n")
JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}]|[^][{}\s,:"]+')
"""Finds the brackets, keys and scalars of valid JSON. The `json` module does not tell their positions."""

_STRAY_HINTS = {
    "\0": "Line {} holds NUL bytes, as where UTF-16 was appended. Save the file as UTF-8.",
    r"^\s*```": "Line {} is a Markdown fence. Remove it.",
    r"^(<{7}|>{7}) ": "Line {} is left from a merge conflict.",
    "\ufeff": "Line {} holds a byte order mark, as where two files were joined. Remove it.",
    "[\u200b\u2060]": "Line {} holds a zero-width space. Remove it.",
}


class LineIndex:
    """Converts between offsets in a file's text and spans of lines and columns. In YAML, CR ends a line too."""

    def __init__(self, text: str, path: str, line_end: str | re.Pattern[str] = "\n") -> None:
        self.path = path
        self.line_starts = [0, *(match.end() for match in re.finditer(line_end, text))]

    def span(self, start: int, end: int) -> Span:
        starts = self.line_starts
        line, end_line = bisect_right(starts, start), bisect_right(starts, end)
        return Span(self.path, line, start - starts[line - 1] + 1, end_line, end - starts[end_line - 1] + 1)

    def offset(self, span: Span) -> int:
        return self.line_starts[span.line - 1] + span.column - 1


def decode(content: bytes, path: str) -> str:
    """Return the text of a file in UTF-8, UTF-16 or UTF-32. Raise TrueupError at the first byte that is not valid."""
    encoding = detect_encoding(content)
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        name = encoding.removesuffix("-sig").upper()
        cause = "It may be in a legacy encoding such as Windows-1252" if name == "UTF-8" else "It may be cut short"
        span = span_at(before, len(before), path)
        message = f"{path} is not {name} text"
        raise TrueupError(Diagnostic(message, span, f"{cause}. Save it as UTF-8.", code="file")) from None


def span_at(text: str, offset: int, path: str) -> Span:
    """Return the line and column of a character offset in the text."""
    lines = LINE_END.split(text[:offset])
    return Span(path, len(lines), len(lines[-1]) + 1)


def stray_cause(text: str, line: int) -> str:
    """Return a hint for a syntax error, or "" if there is none to give.

    It looks on `line` and the line before for text that no format allows, such as a merge conflict's marker.
    """
    for number, content in list(enumerate(LINE_END.split(text, line), 1))[max(line - 2, 0) : line]:
        for pattern, cause in _STRAY_HINTS.items():
            if re.search(pattern, content):
                return cause.format(number)
    return ""


def json_cause(text: str, line: int) -> str:
    """Return a hint for a JSON syntax error on `line` that a common mistake explains, or ""."""
    near = re.sub(r'"(?:[^"\\\n]|\\.)*+"?', '""', "\n".join(LINE_END.split(text, line)[max(line - 2, 0) : line]))
    if re.search(r"/[/*]|#", near):
        return "JSON has no comments."
    if re.search(r",\s*[]}]", near):
        return "JSON allows no comma after the last item."
    if not text.strip():
        return "The file is empty."
    return 'JSON takes only straight double quotes: "text".' if re.search("['\u201c\u201d]", near) else ""


def respaced_json(text: str) -> str:
    """Return JSON with a plain space for each no-break space outside its strings."""
    return re.sub(rf'("(?:[^"\\]|\\.)*+"?)|[{NO_BREAK_SPACES}]', lambda found: found[1] or " ", text)


def no_break_warnings(text: str, respaced: str, path: str) -> list[Diagnostic]:
    """Return a warning for the first no-break space of `text` that is a plain space in `respaced`, if there is one."""
    offsets = (found.start() for found in re.finditer(f"[{NO_BREAK_SPACES}]", text))
    return next(([no_break_warning(span_at(text, at, path))] for at in offsets if respaced[at] == " "), [])


def no_break_warning(span: Span) -> Diagnostic:
    """Return the warning for a file whose no-break spaces were read as plain spaces."""
    hint = "They come from pasting out of a web page. Those inside strings stay, unless they indent a line."
    return Diagnostic("this file has no-break spaces, which are read as spaces", span, hint, "warning", code="file")


def empty_warnings(text: str, path: str) -> list[Diagnostic]:
    """Return a warning if a file holds only white space, as one does that a failed command was redirected to."""
    hint = "If that is meant, put a comment in it."
    return [] if text.strip() else [Diagnostic(f"{path} is empty", Span(path), hint, "warning", code="file")]


def script_warnings(inputs: Inputs) -> list[Diagnostic]:
    """Return warnings for scripts that a guest will not run because of a byte order mark or CRLF line ends.

    The scripts are not corrected: they go to guests byte for byte, since any change would replace servers.
    """
    found = []
    for path, content in inputs.files.items():
        start = content[:400] if content and path != inputs.path else b""
        text = start.decode(detect_encoding(start), "replace")
        if text.startswith(("#!", "#cloud-config")) and not start.startswith(b"#"):
            fault = "starts with a byte order mark, which hides its first line from cloud-init"
        elif re.match(r"#!.*\r\n", text):
            fault = "has CRLF line ends, with which a Linux guest does not find its interpreter"
        else:
            continue
        hint = "Save it as UTF-8 with LF line ends and no byte order mark. That changes the servers that use it."
        found.append(Diagnostic(f"{path} {fault}", Span(path), hint, "warning", code="file"))
    return found
