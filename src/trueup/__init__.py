"""trueup: a declarative orchestrator for OpenStack.

    plan = trueup.Stack("db", cloud="prod").plan("server.yaml", parameters={"size": 40})

The names in `__all__` are the whole public API. They load on first use.
"""

from typing import TYPE_CHECKING

__all__ = [
    "ApplyFailed",
    "DataLossRefused",
    "Diagnostic",
    "Event",
    "Plan",
    "Result",
    "Stack",
    "Step",
    "TrueupError",
    "validate",
]

if TYPE_CHECKING:
    from trueup.api.results import ApplyFailed, DataLossRefused, Diagnostic, Event, Plan, Result, Step, TrueupError
    from trueup.api.stack import Stack, validate
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'trueup' has no attribute {name!r}")
        from trueup.api import results, stack

        return getattr(stack if name in ("Stack", "validate") else results, name)

    def __dir__():
        return sorted({*globals(), *__all__})
