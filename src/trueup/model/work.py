"""The contract between the executor and the evaluator that gives it each step's real values."""

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from trueup.model.diagnostics import Diagnostic
from trueup.model.records import Record
from trueup.model.steps import Step
from trueup.model.values import Json, Value


class Work(Struct, kw_only=True):
    """A step with its real values."""

    record: Record
    """The record to journal before the first call."""
    outcome: Record | None = None
    """The record to store once the step has succeeded, or None to drop it. The step adds the id and private state."""
    predecessor: Record | None = None
    """For a create: the record that had this key before."""
    fields: Json = {}
    """As `Job.fields`. The same goes for `changed`, `is_forced`, `make` and `stated_by_others`."""
    changed: frozenset[str] = frozenset()
    parts: dict[str, Json] = {}
    """For a create: the values of each part among `record.bundled_links`, by its create id."""
    is_forced: bool = False
    leaves_origin: bool = True
    """For a release: whether to write on the object which stack it came from."""
    make: Callable[[], Value] | None = None
    stated_by_others: Callable[[str], set[str]] = lambda name: set()


class ShapeChangedError(Exception):
    """With its real values, a step's resource has objects that the plan lacks. Another round must plan it again."""


class StepEvaluator(Protocol):
    """What the executor needs of the template while steps run."""

    async def prepare(self, step: Step, bundled_links: list[Step]) -> Work:
        """Called just before a step runs. Return its real values, or raise TrueupError if they are invalid.

        Raise ShapeChangedError if the plan does not hold for them.
        """

    async def unmet(self, step: Step, record: Record, asked: frozenset[str]) -> list[Diagnostic]:
        """Called after the calls of a create or an update, with its open record. Return an error for each of the
        `asked` fields that the cloud view does not show as wanted.
        """

    def finished(self, step: Step, record: Record) -> None:
        """Called once a step that keeps its record has succeeded. Let later steps see that record."""

    def conceal(self, text: str) -> str:
        """Called on each error message. Return the text with the stack's secrets blanked out."""
