"""What we tell the user about their input, and where in it."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning", "note"]


class Span(Struct, frozen=True):
    """A place in a file. Lines and columns count from 1; the end is exclusive, and 0 where it is not known."""

    file: str
    line: int = 1
    column: int = 1
    end_line: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Diagnostic(Struct, frozen=True):
    message: str
    span: Span | None = None
    hint: str = ""
    severity: Severity = "error"
    address: str = ""
    excerpt: str = ""
    """The source line at `span`. `stacks` fills it in."""
    cause: tuple[str, ...] = ()
    """A name for the fault, then its particulars, where a front must tell it from others."""


class TrueupError(Exception):
    """A failure that the user can act on. It is shown without a traceback."""

    def __init__(self, *problems: Diagnostic | str, hint: str = "") -> None:
        self.diagnostics = [Diagnostic(each, hint=hint) if isinstance(each, str) else each for each in problems]
        super().__init__("; ".join(each.message for each in self.diagnostics if each.severity == "error"))


def errors_in(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [each for each in diagnostics if each.severity == "error"]


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """A hint that names the closest choice, or "" if none is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(word).lower(), by_lower, n=1)
    return f"Did you mean {by_lower[close[0]]!r}?" if close else ""
