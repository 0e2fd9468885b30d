"""`Relocation`: how an object that stays moves off what a plan takes away, as a port moves off a replaced subnet."""

from msgspec import Struct

from trueup.model.values import Value

VACATED = "vacated"
"""In `Record.private`, from an interim step until the update after it: the value that the relocatable field had."""


class Relocation(Struct, frozen=True):
    """A change of a kind's `relocatable` field."""

    staying: Value
    """The part of the live value that the object keeps. If the rest must be free before the object can take its new
    value, an interim step sets the field to this."""
    implied: Value = None
    """The new value, if the template states none."""
    reason: str = ""
    """Why the field must change, whatever the template says. The planner sets it."""
