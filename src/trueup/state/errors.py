from trueup.model.diagnostics import TrueupError


class StateError(TrueupError):
    """The state cannot be read or written. No cloud write may follow."""
