"""The types that the Python API returns and raises, and their conversion from the engine's types.

They are public, so they are defined here, where no change to the model can alter them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from trueup import stacks
from trueup.api.remedies import hint_text
from trueup.command_text import Given
from trueup.model import diagnostics, records, steps
from trueup.model.values import as_shown


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """An error, a warning or a note, with its position in a file if it has one."""

    severity: Literal["error", "warning", "note"]
    code: str
    """The class of problem, which stays the same from release to release."""
    message: str
    hint: str | None = None
    address: str | None = None
    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.file else None
        address = None if self.message.startswith(self.address or "") else self.address
        return ": ".join(filter(None, [place, address, self.message])) + (f" ({self.hint})" if self.hint else "")


@dataclass(frozen=True, kw_only=True)
class Step:
    """One change to one object. A replacement is a create and a delete at the same address."""

    action: str
    """One of create, update, delete, release (the object stays in the cloud) and mark (its mark follows a move)."""
    address: str
    kind: str
    id: str | None
    """The object's id when the step was planned, if it had one."""
    fields: tuple[str, ...]
    """The names of the fields that the step sets."""
    before: Mapping[str, Any] = field(hash=False)
    """The old values by field, as `plan --json` shows them, so a secret is hidden. Empty for a create."""
    after: Mapping[str, Any] = field(hash=False)
    """The new values by field. Empty for a delete."""
    reason: str | None
    replacing: bool
    """Whether the step is one half of a replacement."""
    interrupts: str | None
    """The server that the step stops, or takes a disk or NIC from."""
    loses_data: str | None
    """A description of the data that the step destroys, if any."""
    releases_address: str | None = None
    """The public address that the project gives up. Several are joined by commas."""
    location: str | None = None
    """The object's region, with its project and cloud if those differ too. None for the stack's own location."""

    def __str__(self) -> str:
        notes = [
            self.location and f"in {self.location}",
            self.interrupts and f"interrupts {self.interrupts}",
            self.releases_address and f"gives up public address {self.releases_address}",
            self.loses_data and f"LOSES {self.loses_data}",
        ]
        return "; ".join(filter(None, [f"{self.action} {self.kind} {self.address}", *notes]))


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What an apply would do. Given a plan, `Stack.apply` does exactly that or nothing."""

    stack: str
    steps: tuple[Step, ...]
    losses: Mapping[str, str]
    """Each address that needs consent, with a description of the data that it would lose."""
    deferred: tuple[str, ...]
    """The resources that can be planned only once these steps have run."""
    later_steps: tuple[Step, ...]
    """The steps that are already known for the rounds after this one."""
    diagnostics: tuple[Diagnostic, ...]
    _saved: Callable[[], stacks.SavedPlan] = field(repr=False, compare=False)
    """Returns the plan to run. It is a function so that `dataclasses.asdict` does not copy the secrets."""

    @property
    def has_changes(self) -> bool:
        return bool(self.steps or self.deferred)

    def __str__(self) -> str:
        later = (f"later: {each}" for each in (*self.deferred, *self.later_steps))
        return "\n".join([*map(str, self.steps), *later]) or "no changes"


@dataclass(frozen=True, kw_only=True)
class Event:
    """A report of a step's progress, as passed to `on_event`."""

    phase: str
    """One of started, waiting, done, failed and skipped."""
    action: str
    address: str
    kind: str
    id: str | None
    message: str | None


@dataclass(frozen=True, kw_only=True)
class Result:
    """The result of a successful apply or destroy."""

    steps: tuple[Step, ...]
    outputs: Mapping[str, Any]
    diagnostics: tuple[Diagnostic, ...]


class TrueupError(Exception):
    """A failure that the user can act on: a faulty template, a refused login, a stack that is in use."""

    diagnostics: tuple[Diagnostic, ...] = ()


class DataLossRefused(TrueupError):
    """The data guard stopped a run before its first change, or before a later round."""

    losses: Mapping[str, str]
    """Each address that lacks consent, with a description of the data that it would lose."""


class ApplyFailed(TrueupError):
    """A step of an apply or a destroy failed. Finished steps are not undone, and the next apply or destroy resumes."""

    done: tuple[Step, ...]
    failed: tuple[Step, ...]
    skipped: tuple[Step, ...]


class Outputs(Mapping[str, Any]):
    """A stack's outputs. Looking up a secret by name gives its value, but the repr hides it."""

    def __init__(self, stored: dict[str, records.StoredOutput]) -> None:
        self._stored = stored

    def __getitem__(self, name: str) -> Any:
        return self._stored[name].value

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __repr__(self) -> str:
        shown = (f"{name!r}: {'<secret>' if each.secret else repr(each.value)}" for name, each in self._stored.items())
        return "{" + ", ".join(shown) + "}"


def of_diagnostics(found: Iterable[diagnostics.Diagnostic], given: Given) -> tuple[Diagnostic, ...]:
    converted = (
        Diagnostic(
            severity=each.severity,
            message=each.message,
            code=each.code,
            hint=hint_text(each.hint, given) or None,
            address=each.address or None,
            file=each.span.file if each.span else None,
            line=each.span.line if each.span else None,
            column=each.span.column if each.span else None,
        )
        for each in found
    )
    return tuple(dict.fromkeys(converted))


def _of_steps(found: Iterable[steps.Step]) -> tuple[Step, ...]:
    return tuple(
        Step(
            action=step.action,
            address=step.key,
            kind=step.kind,
            id=step.physical_id or None,
            fields=() if step.action == "delete" else tuple(change.field for change in step.changes),
            before={} if step.action == "create" else {each.field: as_shown(each.before) for each in step.changes},
            after={} if step.action == "delete" else {each.field: as_shown(each.after) for each in step.changes},
            reason=step.reason or None,
            replacing=step.replacing,
            interrupts=step.interrupts or None,
            loses_data=step.loses_data or None,
            releases_address=step.releases_address or None,
            location=step.location_name or None,
        )
        for step in found
    )


def of_plan(planned: stacks.Planned, given: Given) -> Plan:
    plan, saved = planned.plan, planned.saved.given(planned.parameters)
    return Plan(
        stack=plan.stack,
        steps=_of_steps(plan.work),
        losses=plan.losses,
        deferred=tuple(plan.deferred),
        later_steps=_of_steps(plan.later),
        diagnostics=of_diagnostics(plan.diagnostics, given),
        _saved=lambda: saved,
    )


def of_event(event: records.Event) -> Event:
    return Event(
        phase=event.phase,
        action=event.action,
        address=event.key,
        kind=event.kind,
        id=event.physical_id or None,
        message=event.message or None,
    )


def of_outcome(outcome: stacks.Outcome, notes: list[diagnostics.Diagnostic], given: Given) -> Result:
    """Return the result of a run that succeeded, or raise ApplyFailed."""
    if outcome.succeeded:
        lacking = [
            diagnostics.Diagnostic(
                f"the output {name} has no value: {each.error}", severity="warning", code="expression"
            )
            for name, each in outcome.outputs.items()
            if each.error
        ]
        outputs, found = Outputs(outcome.outputs), of_diagnostics([*notes, *lacking], given)
        return Result(steps=_of_steps(outcome.done), outputs=outputs, diagnostics=found)
    found = of_diagnostics(outcome.errors, given)
    error = ApplyFailed(_text(found) or "the run was stopped")
    error.diagnostics = found
    error.done, error.failed, error.skipped = map(_of_steps, (outcome.done, outcome.failed, outcome.skipped))
    raise error


def _text(found: Iterable[Diagnostic]) -> str:
    return "\n".join(str(each) for each in found if each.severity == "error")


@contextmanager
def public_errors(given: Given) -> Iterator[None]:
    """Turn the engine's errors that the block raises into the public TrueupError or DataLossRefused."""
    try:
        yield
    except diagnostics.TrueupError as inner:
        # The data guard's summary is left out, since DataLossRefused says the same.
        found = of_diagnostics((each for each in inner.diagnostics if each.code != "data-guard"), given)
        if isinstance(inner, stacks.DataLossRefused):
            error: TrueupError = DataLossRefused(f"{_text(found)}\nTo consent: allow_data_loss={list(inner.losses)}")
            vars(error)["losses"] = inner.losses
        else:
            error = TrueupError(_text(found))
        error.diagnostics = found
        raise error from None
