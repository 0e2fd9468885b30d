"""The ways in which reading and evaluating HCL fail."""

from trueup.model.diagnostics import Diagnostic, Span, TrueupError


class EvaluationError(TrueupError):
    """A fault in an expression's values: what `try()` and `can()` catch."""

    def __init__(self, message: str, span: Span | None = None, hint: str = "") -> None:
        super().__init__(Diagnostic(message, span, hint))
        self.message, self.span, self.hint = message, span, hint

    def at(self, span: Span | None, prefix: str = "") -> "EvaluationError":
        """The same error, placed at `span` if it has no place yet."""
        return self if self.span else EvaluationError(prefix + self.message, span, self.hint)


def static_error(message: str, span: Span, hint: str = "") -> TrueupError:
    """A fault in the text itself, which no `try()` hides."""
    return TrueupError(Diagnostic(message, span, hint))
