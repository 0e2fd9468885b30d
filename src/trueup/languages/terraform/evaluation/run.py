"""The loaded configuration, and the state that all parts of one evaluation share."""

from collections.abc import Callable, Iterable

from msgspec import Struct, structs

from trueup.languages.budget import Budget
from trueup.languages.files import Files
from trueup.languages.terraform import hcl
from trueup.languages.terraform.evaluation.cells import CellEvaluator, LazyCell, SideEvaluator
from trueup.languages.terraform.hcl import BOOL, STRING, Scope
from trueup.languages.terraform.hcl.conversion import require
from trueup.languages.terraform.limits import check_expansion
from trueup.languages.terraform.resource_type import Ipv6Spelling
from trueup.languages.terraform.syntax.declarations import Condition, Module, ModuleCall, Repeatable
from trueup.languages.terraform.syntax.ordering import EvaluationOrder
from trueup.model.diagnostics import Diagnostic, Severity, Span, TrueupError
from trueup.model.program import EvalContext
from trueup.model.values import UNKNOWN, Unknown, Value


class Configuration(Struct, kw_only=True):
    """A configuration's modules, evaluation order and root variables, which every evaluation starts from."""

    files: Files
    root: Module
    order: EvaluationOrder
    variables: dict[str, Value]
    validating: bool
    brackets_ipv6: bool = False
    """Whether it asks for a provider that puts an instance's IPv6 addresses in brackets."""
    logins: dict[str, str] = {}
    """By a provider's name in `Frame.provider`, its name as `Destination.login`. `directives_of` fills it."""
    plan_time: list[Value] = []
    """The result of plantimestamp(), as the only item, once the function has been called."""


class TerraformRun:
    """One evaluation of a configuration.

    Without an `eval_context`, every resource attribute is Unknown and nothing is reported. With `shows_ephemeral`,
    ephemeral variables have their real values instead of placeholders.
    """

    def __init__(
        self, configuration: Configuration, eval_context: EvalContext | None, *, shows_ephemeral: bool = False
    ) -> None:
        self.configuration, self.eval_context, self.shows_ephemeral = configuration, eval_context, shows_ephemeral
        self.validating = configuration.validating
        self.host = hcl.Host(configuration.files, configuration.root.folder, self._impure)
        self.cells = CellEvaluator()
        self.spelling = Ipv6Spelling(configuration.brackets_ipv6)
        self._respelt_cells = SideEvaluator()
        self.budget = Budget()
        self._instances = self._declarations = 0
        self.is_applying = False
        self._errors: set[tuple[Span | None, str]] = set()
        self._notes: set[tuple[Span | None, str]] = set()

    def advance(self) -> None:
        """Note that steps have run, so more may be known. An error that remains will stop the next step too."""
        self.cells.advance()
        self._respelt_cells.advance()
        self.budget.refill()
        self.is_applying = True
        self._errors.clear()

    @property
    def is_respelling(self) -> bool:
        """Whether `respelt` is under way, so that no cached value holds and no problem counts."""
        return self.cells is self._respelt_cells

    def respelt(self, cell: LazyCell) -> Value:
        """Return the value that a cell would have if instances' IPv6 addresses were spelt the other way."""
        usual = self.cells, self.spelling
        self.cells, self.spelling = self._respelt_cells, Ipv6Spelling(not self.spelling.has_brackets)
        try:
            return self.cells.get(cell)
        finally:
            self.cells, self.spelling = usual

    def count_instances(self, block: Repeatable, count: int) -> None:
        """Count a block's instances before they are made. Raise Exhausted if the stack would be too large."""
        self._instances += count
        if isinstance(block, ModuleCall) and block.module:
            self._declarations += count * len(block.module.declared)
        check_expansion(self._instances, self._declarations, block.over.span if block.over else block.span)

    def report(self, problem: Diagnostic, address: str = "") -> None:
        """Report a problem once, however many instances its block has."""
        reported = self._errors if problem.severity == "error" else self._notes
        if self.eval_context and not self.is_respelling and (problem.span, problem.message) not in reported:
            reported.add((problem.span, problem.message))
            self.eval_context.report(structs.replace(problem, address=problem.address or address))

    def attempt(self, compute: Callable[[], Value], address: str) -> Value:
        """Return `compute()`. If that fails, report the error and return Unknown, so that it causes no other errors."""
        try:
            return compute()
        except TrueupError as error:
            for problem in error.diagnostics:
                self.report(problem, address)
            return UNKNOWN

    def holds(
        self, conditions: Iterable[Condition], scope: Scope, failure: str, address: str, severity: Severity = "error"
    ) -> bool | None:
        """Test conditions, and report each that fails with a message that starts with `failure`.

        Return False if one fails, None if none fails but some are not known yet, and True otherwise.
        """
        verdicts = []
        for condition in conditions:
            try:
                verdicts.append(verdict_of(condition, scope, failure))
            except TrueupError as error:
                verdicts.append(False)
                self.report(structs.replace(error.diagnostics[0], severity=severity), address)
        return False if False in verdicts else None if None in verdicts else True

    def _impure(self, name: str, span: Span, compute: Callable[[], Value]) -> Value:
        if name == "plantimestamp":
            times = self.configuration.plan_time
            times[:] = times or [compute()]
            return times[0]
        return self.cells.draw(compute) if self.is_applying else UNKNOWN


def verdict_of(condition: Condition, scope: Scope, failure: str) -> bool | None:
    """Return True if a condition holds, or None if that is not known yet. Raises TrueupError if it fails."""
    value = hcl.unwrap(hcl.evaluate(condition.test, scope))[0]
    verdict = require(value, BOOL, condition.test.span, "the condition: ")
    if verdict is False:
        message = hcl.convert(hcl.evaluate(condition.message, scope), STRING, condition.message.span)
        text = message.strip() if isinstance(message, str) else "its message is sensitive or not known yet"
        raise TrueupError(Diagnostic(f"{failure}: {text}", condition.test.span, code="condition"))
    return None if isinstance(verdict, Unknown) else True
