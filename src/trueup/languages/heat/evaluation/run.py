"""The state of one evaluation of a program: its diagnostics, and the cells that cache its values."""

import re
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from msgspec.structs import replace

from trueup.languages import budget
from trueup.languages.heat.meter import Meter, spend, weigh
from trueup.languages.heat.operands import Circular, Fault, inspect
from trueup.languages.heat.syntax.environment import Environment
from trueup.languages.heat.syntax.library import Library
from trueup.languages.heat.syntax.parameters import Parameter
from trueup.model.diagnostics import Diagnostic, Span
from trueup.model.inputs import SENT_ENVIRONMENT
from trueup.model.objects import ObjectId, Resource
from trueup.model.program import EvalContext
from trueup.model.values import Value

T = TypeVar("T")
_MAX_ACTIVE = 8


class HeatRun:
    """One evaluation against one `EvalContext`, shared by the stack and all its nested stacks."""

    def __init__(self, engine: EvalContext, library: Library, environment: Environment, validating: bool) -> None:
        self.engine, self.library, self.environment, self.validating = engine, library, environment, validating
        self.meter = Meter(library.inputs)
        self.synthetic: dict[str, Resource] = {}
        """By address, the resources that no template defines, such as pauses. They are never evaluated again."""
        self.names: set[ObjectId] = set()
        """Each object yielded so far, with its name as its id. A parameter may name one before the cloud has it."""
        self._secret_lines: set[tuple[str, int]] = set()
        self.errors = 0
        self.active: list[Cell[Value]] = []
        self.generation = 0
        """Counts the calls of `advance`. A value that holds an Unknown is valid only in its own generation."""
        self.valid_since = 0
        self._reported: set[tuple[Span | None, str]] = set()

    def advance(self, *, forget: bool = False) -> None:
        """Make cells compute again, since steps may have run: the unknown and faulty ones, or with `forget` all."""
        self.generation += 1
        self.meter.refill()
        if forget:
            self.valid_since = self.generation
        else:
            self._reported.clear()  # Each step must report its own faults.

    def hide_lines(self, spans: Iterable[Span]) -> None:
        """Keep diagnostics from quoting these lines, which hold a hidden value."""
        self._secret_lines.update((span.file, span.line) for span in spans)

    def is_hidden(self, parameter: Parameter) -> bool:
        return parameter.hidden or parameter.name in self.environment.hidden

    def report(self, diagnostic: Diagnostic) -> None:
        """Pass a diagnostic to the engine, unless it repeats one except for numbers, as a group's members do."""
        spend(1, len(diagnostic.message) + len(str(diagnostic.hint)))
        self.errors += diagnostic.severity == "error"
        key = diagnostic.span, re.sub(r"\d+", "", diagnostic.message) if diagnostic.span else diagnostic.message
        if key not in self._reported:
            self._reported.add(key)
            if diagnostic.span and (diagnostic.span.file, diagnostic.span.line) in self._secret_lines:
                diagnostic = replace(diagnostic, excerpt=" ")
            elif diagnostic.span and diagnostic.span.file == SENT_ENVIRONMENT:
                diagnostic = replace(diagnostic, span=None)  # We wrote that file, so its lines tell the user nothing.
            elif self.meter.is_on and (keys := self.library.key_path(diagnostic.span)):
                # Clients send templates as JSON, whose lines are not those of the user's file.
                said = diagnostic.message.removeprefix(f"{keys.rpartition('.')[2]}: ")
                diagnostic = replace(diagnostic, message=f"{keys}: {said}")
            self.engine.report(diagnostic)

    def note_fault(self, diagnostic: Diagnostic, fatal: bool) -> None:
        """Report a fault, unless it is not fatal and the cell being computed collects its faults."""
        soft_faults = self.active[-1].soft_faults if self.active and not fatal else None
        if soft_faults is None:
            self.report(diagnostic)
        else:
            soft_faults.append(diagnostic)

    def warn_about(self, faults: list[Diagnostic], consequence: str) -> None:
        """Report faults as warnings, each followed by its consequence."""
        for fault in faults:
            self.report(replace(fault, severity="warning", message=f"{fault.message}; {consequence}"))


class _TooDeep(Exception):
    def __init__(self, cell: "Cell[Value]") -> None:
        self.cell = cell


class Cell(Generic[T]):
    """A value that is computed when it is first needed, and again only while it is unknown or faulty.

    Cells may depend on each other in chains of any length. Past a few levels of recursion, the deepest cell is finished
    first and the others start again, so `compute` must be safe to repeat.
    """

    __slots__ = ("_busy", "_compute", "_final", "_generation", "_run", "_value", "address", "faulty", "soft_faults")

    def __init__(
        self, run: HeatRun, compute: Callable[[], T], *, address: str = "", collects_faults: bool = False
    ) -> None:
        self._run, self._compute = run, compute
        self._generation, self._final, self._busy = -1, False, False
        self.address = address
        """The resource whose properties these are, if any. A function's fault in them names it."""
        self.faulty = False
        self.soft_faults: list[Diagnostic] | None = [] if collects_faults else None
        """The faults that are errors only if the value is used, as for an output. None if they are reported at once."""

    def get(self) -> T:
        """Return the value, computing it if need be. Raise Circular if it depends on itself."""
        run = self._run
        if self._generation == run.generation or (self._final and self._generation >= run.valid_since):
            return self._value
        if self._busy:
            raise Circular
        if len(run.active) >= _MAX_ACTIVE:
            raise _TooDeep(run.active[-1])
        if run.active:
            self._refresh()
        else:
            with run.meter:
                self._settle()
        return self._value

    def _settle(self) -> None:
        waiting: list[Cell[Value]] = [self]
        while waiting:
            try:
                waiting[-1]._refresh()
                waiting.pop()
            except _TooDeep as deep:
                waiting[-1]._busy = True
                waiting.append(deep.cell)

    def _refresh(self) -> None:
        run = self._run
        errors = run.errors
        self.soft_faults = None if self.soft_faults is None else []
        self._busy = True
        run.active.append(self)
        try:
            self._value: T = self._compute()
        finally:
            run.active.pop()
            self._busy = False
        (weigh if run.meter.is_on else budget.keep)(self._value)
        self._generation, self.faulty = run.generation, run.errors > errors
        try:
            self._final = not inspect(self._value).unknown and not self.faulty
        except Fault as fault:
            raise budget.Exhausted(fault.message) from None
