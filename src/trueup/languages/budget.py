"""The budget that bounds the evaluation of a template in either language. docs/limits.md states it for users.

Work is counted in steps, so that a template passes or fails alike on every machine. A step is about a microsecond.
"""

from collections.abc import Iterator
from contextvars import ContextVar, Token
from types import TracebackType

from trueup.model.diagnostics import Diagnostic, Span, TrueupError
from trueup.model.objects import Resource
from trueup.model.values import Secret, Unknown, Value

MAX_STEPS = 10_000_000
MAX_WORKER_SECONDS = 8.0
"""Processor time in yaql and in backtracking patterns, where a single operation can take hours and counts nothing."""
MAX_VALUES, MAX_CHARACTERS, MAX_DEPTH = 4_000_000, 64 * 2**20, 128
"""The size of one value. A part that occurs twice counts twice."""
MAX_KEPT_CHARACTERS = 2**30
"""The text in all parameters, local values, arguments and outputs together."""
MAX_OBJECTS = 60_000
CHARACTERS_PER_STEP = 32

_RESOURCE_STEPS, _OBJECT_STEPS, _KEPT_VALUE_STEPS, _STEPS_PER_SECOND = 60, 300, 3, 1_000_000
_LARGE = 64
_FLAT = frozenset({int, float, bool, type(None), Unknown})
_HINT = "Look for a loop, a count or a value that multiplies by mistake."

Size = tuple[int, int, int]
"""The values, the characters and the levels in a value."""


class Exhausted(Exception):
    """A limit was passed, which ends the evaluation.

    This becomes a TrueupError only as it leaves the budget, so that neither `try()` nor a handler swallows it.
    """

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.span = span


class Budget:
    """What one evaluation may still spend. It is charged inside `with budget:`, which may nest."""

    def __init__(self) -> None:
        self.position: Span | None = None
        """The declaration that is being evaluated. A refusal points here if it has no closer position."""
        self._tokens: list[Token[Budget | None]] = []
        self._sizes: dict[int, tuple[Value, Size]] = {}
        """The sizes of large collections, by id. Each entry holds its collection, so that the id is not reused."""
        self._held = 0
        self.refill()

    def refill(self) -> None:
        """Restore the full budget."""
        self.steps, self.worker_seconds = MAX_STEPS, MAX_WORKER_SECONDS
        self._kept_characters = 0
        self._kept: set[int] = set()

    def __enter__(self) -> None:
        self._tokens.append(_ACTIVE.set(self))

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        _ACTIVE.reset(self._tokens.pop())
        if self._tokens:
            return
        if isinstance(error, RecursionError | MemoryError):
            error = Exhausted(f"this passes the limit of {'memory' if kind is MemoryError else 'nesting'}")
        if isinstance(error, Exhausted):
            raise TrueupError(Diagnostic(str(error), error.span or self.position, _HINT, code="limit")) from None

    def resources(self, resources: Iterator[Resource]) -> Iterator[Resource]:
        """Yield the resources, each evaluated within this budget."""
        objects = 0
        while True:
            with self:
                if (resource := next(resources, None)) is None:
                    return
                if (objects := objects + len(resource.objects)) > MAX_OBJECTS:
                    raise Exhausted(f"the stack would pass the limit of {MAX_OBJECTS:,} objects", resource.span)
                spend(_RESOURCE_STEPS + _OBJECT_STEPS * len(resource.objects))
            yield resource

    def spend_seconds(self, seconds: float) -> None:
        """Charge for time in the worker process."""
        self.worker_seconds -= seconds
        spend(round(seconds * _STEPS_PER_SECOND))

    def keep(self, value: Value) -> None:
        """Count a value that the evaluation holds on to, such as a local value or a resource's arguments."""
        values, characters, _ = self.size(value)
        spend(values // 2)
        if values + characters // CHARACTERS_PER_STEP > _LARGE:
            if id(value) in self._kept:
                return
            self._kept.add(id(value))
        spend(_KEPT_VALUE_STEPS * values)
        self._kept_characters += characters
        if self._kept_characters > MAX_KEPT_CHARACTERS:
            raise Exhausted(
                f"the template's values together pass the limit of {MAX_KEPT_CHARACTERS >> 20:,} MiB of text"
            )

    def size(self, value: Value, depth: int = 0) -> Size:
        """Return the size of a value that lies `depth` levels down in another. Raise Exhausted if it is too large."""
        if isinstance(value, str):
            return 1, len(value), 0
        if not isinstance(value, list | dict):
            return self.size(value.value, depth) if isinstance(value, Secret) else (1, 0, 0)
        known = self._sizes.get(id(value))
        if depth + (known[1][2] if known else 1) > MAX_DEPTH:
            raise Exhausted(f"a value is nested deeper than the limit of {MAX_DEPTH} levels")
        if known:
            return known[1]
        size = self._measure(value, depth)
        check_size(size[0], size[1])
        if size[0] > _LARGE:
            self._held += size[0] + size[1] // CHARACTERS_PER_STEP
            if self._held > 4 * MAX_VALUES:
                self._sizes, self._held = {}, 0
            self._sizes[id(value)] = value, size
        return size

    def _measure(self, collection: list[Value] | dict[str, Value], depth: int) -> Size:
        items: Value = collection.values() if isinstance(collection, dict) else collection
        values, characters, levels = 1, 0, 0
        if isinstance(collection, dict):
            characters = sum(map(len, map(str, collection)))
        if len(items) > _LARGE and ((types := set(map(type, items))) == {str} or types <= _FLAT):
            spend(len(items) // 8)
            return 1 + len(items), characters + (sum(map(len, items)) if str in types else 0), 1
        spend(1 + len(items) // 2)
        for item in items:
            if type(item) is str:
                values += 1
                characters += len(item)
            else:
                inner = self.size(item, depth + 1)
                values += inner[0]
                characters += inner[1]
                levels = max(levels, inner[2])
        return values, characters, levels + 1


_ACTIVE: ContextVar[Budget | None] = ContextVar("budget", default=None)
active = _ACTIVE.get


def spend(steps: int) -> None:
    """Charge the active budget, if there is one. Call this before the work."""
    if budget := active():
        budget.steps -= steps
        if budget.steps < 0:
            raise Exhausted(f"evaluating the template passes the limit of {MAX_STEPS:,} steps")


def check_size(values: int = 0, characters: int = 0) -> None:
    """Raise Exhausted if a value of this size is too large. Call this before making one from much smaller parts."""
    if values > MAX_VALUES or characters > MAX_CHARACTERS:
        raise Exhausted(f"a value passes the limit of {MAX_VALUES:,} values or {MAX_CHARACTERS >> 20} MiB of text")


def made(value: Value) -> Value:
    """Return a value that was just computed, after checking its size and charging for its new parts."""
    if isinstance(value, str):
        check_size(characters=len(value))
        spend(len(value) // CHARACTERS_PER_STEP)
    elif budget := active():
        budget.size(value)
    return value


def read(value: Value, times: int = 1) -> None:
    """Charge the active budget for going through all of a value."""
    if budget := active():
        values, characters, _ = budget.size(value)
        spend((values + characters // (8 * CHARACTERS_PER_STEP)) * times)


def keep(value: Value) -> None:
    """Call `Budget.keep` on the active budget, if there is one."""
    if budget := active():
        budget.keep(value)
