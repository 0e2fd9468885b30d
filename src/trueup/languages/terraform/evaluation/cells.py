"""Values that are computed on demand and cached. A partly unknown value is computed again once steps have run."""

from collections.abc import Callable

from trueup.languages import budget
from trueup.model.values import UNKNOWN, Value, is_known

_FINAL = -1
_MAX_DEPTH = 8


class LazyCell:
    """A computation and its cached result. Read it with `CellEvaluator.get`.

    The known result of a cell that `is_binding` is what the run has acted on, so it is never computed again.
    """

    __slots__ = ("compute", "drawn", "generation", "is_binding", "value")

    def __init__(self, compute: Callable[[], Value], *, is_binding: bool = False) -> None:
        self.compute, self.is_binding = compute, is_binding
        self.value: Value = UNKNOWN
        self.generation = 0
        self.drawn: list[Value] = []


class _TooDeepError(Exception):
    def __init__(self, cell: LazyCell) -> None:
        self.cell = cell


class CellEvaluator:
    """Computes cells, using only a few levels of Python's stack however long a chain of references is.

    When cells nest too deeply, the computation is abandoned, the innermost cell is computed first, and the outer cell
    is retried.
    """

    def __init__(self) -> None:
        self._generation = 1
        self._computing: list[LazyCell] = []
        self._draws: list[int] = []
        self._readings: set[LazyCell] = set()

    def advance(self) -> None:
        """Mark every partly unknown result as stale, because more may be known now."""
        self._generation += 1

    def reread(self) -> None:
        """Mark every result that is not binding as stale. A step may have changed an object other than its own."""
        while self._readings:
            self._readings.pop().generation = 0

    def get(self, cell: LazyCell) -> Value:
        """Return the cell's value, computing it if it is missing or stale."""
        if cell.generation == _FINAL or cell.generation == self._generation:
            return cell.value
        if len(self._computing) >= _MAX_DEPTH:
            raise _TooDeepError(cell)
        if self._computing:
            return self._compute(cell)
        waiting = [cell]
        while waiting:
            try:
                self._compute(waiting[-1])
                waiting.pop()
            except _TooDeepError as deep:
                waiting.append(deep.cell)
        return cell.value

    def draw(self, compute: Callable[[], Value]) -> Value:
        """Return the result of an impure call such as uuid(). A cell that is computed again gets the same result."""
        if not self._computing:
            return compute()
        drawn, position = self._computing[-1].drawn, self._draws[-1]
        if position == len(drawn):
            drawn.append(compute())
        self._draws[-1] += 1
        return drawn[position]

    def _compute(self, cell: LazyCell) -> Value:
        self._computing.append(cell)
        self._draws.append(0)
        try:
            cell.value = cell.compute()
        finally:
            self._computing.pop()
            self._draws.pop()
        budget.keep(cell.value)
        cell.generation = _FINAL if is_known(cell.value) else self._generation
        if not cell.is_binding:
            self._readings.add(cell)
        return cell.value


class SideEvaluator(CellEvaluator):
    """Computes the same cells under other conditions. It keeps its results apart from those that the cells hold."""

    def __init__(self) -> None:
        super().__init__()
        self._copies: dict[LazyCell, LazyCell] = {}

    def get(self, cell: LazyCell) -> Value:
        if cell not in self._copies:
            self._copies[cell] = LazyCell(cell.compute)
        return super().get(self._copies[cell])
