"""Diagnostics (errors, warnings and notes, with their source positions) and `TrueupError`, which carries them."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import partial
from typing import Literal

from msgspec import Struct

from trueup.model.remedies import Hint

Severity = Literal["error", "warning", "note"]

_TemplateCode = Literal["template", "template-version", "template-section", "unsupported", "cycle", "region", "limit"]
_ValueCode = Literal[
    "expression", "condition", "nested-output", "ephemeral", "unknown-value", "kept-value", "workspace"
]
_ParameterCode = Literal["missing-parameter", "unknown-parameter", "undeclared-parameter", "immutable-parameter"]
_PlanCode = Literal["preflight", "reference", "ordering", "move", "duplicate", "interruption", "unavailable"]
_GuardCode = Literal["data-guard", "data-loss", "protected", "ownership", "not-approved", "plan-outdated"]
_StateCode = Literal["state", "state-behind", "state-lost", "locked", "lock-lost", "key-needed", "no-stack"]
_RefusalCode = Literal["login", "wrong-project", "no-service", "forbidden", "quota", "refused"]
_CloudCode = Literal[_RefusalCode, "unreachable", "cloud", "step", "unverified", "timeout"]
_MigrationCode = Literal["adoption", "retirement", "not-retired", "tfstate"]
_FrontCode = Literal["argument", "file", "picture", "service", "request", "unclassified"]
_InputCode = Literal[_TemplateCode, _ValueCode, _ParameterCode]
Code = Literal[_InputCode, _PlanCode, _GuardCode, _StateCode, _CloudCode, _MigrationCode, _FrontCode]
"""A class of problem that a script can branch on. Codes are public, and docs/diagnostics.md gives their meanings."""


class Span(Struct, frozen=True):
    """A range in a file. Lines and columns count from 1. The end is exclusive, and is 0 if it is not known."""

    file: str
    line: int = 1
    column: int = 1
    end_line: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Diagnostic(Struct, frozen=True):
    """An error, warning or note for the user."""

    message: str
    span: Span | None = None
    hint: Hint = ""
    """What the user can do about the problem."""
    severity: Severity = "error"
    address: str = ""
    """The address of the resource or object that the message is about, if there is one."""
    excerpt: str = ""
    """The source line at `span`. `stacks` fills it in."""
    code: Code = "unclassified"
    """Every caller gives one, as a test checks. The default is for plans that were saved before there were codes."""
    details: tuple[str, ...] = ()
    """The names that the message is about, for a front that must word it as its clients expect, as Heat's API does."""


in_template = partial(Diagnostic, code="template")
"""Makes a diagnostic about what a template says."""


class TrueupError(Exception):
    """A failure that the user can act on. It is shown without a traceback."""

    code: Code
    """The code of a problem that is given as text. A subclass sets it, or else the caller passes `code`."""

    def __init__(self, *problems: Diagnostic | str, hint: Hint = "", code: Code | None = None) -> None:
        as_diagnostic = partial(Diagnostic, hint=hint, code=code or getattr(self, "code", "unclassified"))
        self.diagnostics = [as_diagnostic(each) if isinstance(each, str) else each for each in problems]
        super().__init__("; ".join(each.message for each in self.diagnostics if each.severity == "error"))


class ArgumentError(TrueupError):
    """An argument is not valid, or names nothing."""

    code = "argument"


class LoginError(TrueupError):
    """The cloud's settings cannot be used to log in."""

    code = "login"


class AdoptionError(TrueupError):
    """Existing objects cannot be adopted, imported or recovered."""

    code = "adoption"


class RetirementError(TrueupError):
    """Heat or Terraform cannot be made to let go of an adopted stack."""

    code = "retirement"


class ServiceError(TrueupError):
    """A server, a worker or a listener cannot start, or cannot reach what it needs."""

    code = "service"


def errors_in(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [each for each in diagnostics if each.severity == "error"]


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """Return a hint that names the closest choice, or "" if no choice is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(word).lower(), by_lower, n=1)
    return f"Did you mean {by_lower[close[0]]!r}?" if close else ""
