"""The one way that text reaches the user. Whatever passes through loses its power over the terminal."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

Part = str | tuple[str, str]
"""Text, or text and the name of its style."""

STYLES = {
    "bold": "1",
    "dim": "2",
    "red": "31",
    "green": "32",
    "yellow": "33",
    "magenta": "35",
    "cyan": "36",
    "alarm": "1;31",
    "caution": "1;33",
}
# Control characters, those that reorder or break a line, and halves of a surrogate pair.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def cells(text: str) -> int:
    """How many columns safe text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 3, 1)] + "..."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.is_terminal = stream.isatty()
        self.can_draw = self.is_terminal and os.environ.get("TERM") != "dumb"
        self.has_color = self.can_draw and not os.environ.get("NO_COLOR")
        self.width = 80
        if self.is_terminal:
            try:
                self.width = max(40, os.get_terminal_size(stream.fileno()).columns or 80)
            except (OSError, ValueError):
                self.width = 80

    def styled(self, *parts: Part) -> str:
        pieces = []
        for part in parts:
            text, style = (part, "") if isinstance(part, str) else part
            pieces.append(f"\x1b[{STYLES[style]}m{safe(text)}\x1b[0m" if style and self.has_color else safe(text))
        return "".join(pieces)

    def write(self, text: str) -> None:
        self.stream.write(text)

    def line(self, *parts: Part) -> None:
        self.write(self.styled(*parts).rstrip(" ") + "\n")

    def prose(self, lead: Part, text: str, style: str = "", hang: int | None = None) -> None:
        """A paragraph. It is wrapped only for a terminal, so that a log keeps one line for each message."""
        lead_width = cells(safe(lead if isinstance(lead, str) else lead[0]))
        hang = lead_width if hang is None else hang
        for number, paragraph in enumerate(text.splitlines() or [""]):
            taken = hang if number else lead_width
            lines = [" " * taken + paragraph]
            if self.is_terminal and paragraph.strip():
                lines = textwrap.wrap(
                    safe(paragraph),
                    self.width,
                    initial_indent=" " * taken,
                    subsequent_indent=" " * hang,
                    break_long_words=False,
                    break_on_hyphens=False,
                )
            self.line(" " * hang if number else lead, (lines[0][taken:], style))
            for rest in lines[1:]:
                self.line((rest, style))

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[Part]], indent: str = "") -> None:
        """Columns that line up, and are never cut short: an id must survive being copied."""
        lines: list[Sequence[Part]] = [[(heading, "bold") for heading in headings]] if headings else []
        lines += rows
        sizes = [[cells(safe(part if isinstance(part, str) else part[0])) for part in line] for line in lines]
        widths = [max(column) for column in zip(*sizes, strict=True)]
        for line, line_sizes in zip(lines, sizes, strict=True):
            padded: list[Part] = [indent]
            for part, size, width in zip(line, line_sizes, widths, strict=True):
                padded += [part if size else "", " " * (width - size + 2)]
            self.line(*padded)

    def json(self, document: Any) -> None:
        self.write(json.dumps(document, indent=2) + "\n")


def out() -> Screen:
    """For results."""
    return Screen(sys.stdout)


def err() -> Screen:
    """For progress, questions and diagnostics."""
    if not sys.stdout.closed:
        sys.stdout.flush()  # Keeps the order where both go to one log.
    return Screen(sys.stderr)
