from trueup.model.diagnostics import TrueupError


class StateError(TrueupError):
    """The state cannot be read or written. No cloud write may follow."""


class StackHeld(StateError):
    """Another run is at work on the stack."""


class LeaseLost(StateError):
    """Another run has taken the stack over. This one must stop, and can record nothing more."""


class Overtaken(StateError):
    """A transaction was cut off, and what it had read changed before it could be repeated. It wrote nothing."""
