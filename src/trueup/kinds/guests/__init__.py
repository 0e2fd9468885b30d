"""What waits for a call back from a guest."""

from trueup.model.kind import Kind

GUEST_KINDS: tuple[Kind, ...] = ()
