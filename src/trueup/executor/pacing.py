"""How long the executor waits, in seconds."""

from msgspec import Struct


class Pacing(Struct):
    deadline: float = 3600
    """The time limit of one step, unless the template gives another."""
    patience: float = 300
    """The time limit of a wait for what takes seconds or never ends, unless the template gives the step a limit."""
    grace: float = 10
    """How long a create that got no reply may take to show up."""
    retries: tuple[float, ...] = (0.5, 1, 2, 4, 8)
    """The pauses before a step is tried again, after a lost reply or a busy object."""
    rereads: tuple[float, ...] = (0.5, 1, 2, 4, 8)
    """The pauses before an object is read again, while it does not show what a step asked for."""


PACING = Pacing()
