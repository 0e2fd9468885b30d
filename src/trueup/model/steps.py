"""A plan, as data: its steps, its drift and its diagnostics. Nothing in it is secret."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from trueup.model.diagnostics import Diagnostic, Span
from trueup.model.locations import Location
from trueup.model.objects import Change, Output
from trueup.model.remedies import Hint, Repeat
from trueup.model.values import Value

Action = Literal["create", "update", "delete", "release", "mark", "suspend", "wake", "gate"]
"""`release` takes the mark off an object and leaves it in the cloud. `mark` follows a move. `gate` is a barrier."""


class FieldChange(Struct):
    """The change of one field. A secret value appears as `Secret(None)`."""

    field: str
    before: Value
    after: Value
    effect: Change = Change.UPDATE
    drift: bool = False
    """The cloud's value was changed outside trueup, and the template's was not."""
    readable: tuple[Value, Value] | None = None
    """`before` and `after` as a person reads them, if the field has `Field.decode`."""


class Step(Struct, kw_only=True):
    """One action on one object, or a barrier, which only orders other steps."""

    id: str
    action: Action
    key: str
    resource: str
    kind: str = ""
    reason: str = ""
    changes: list[FieldChange] = []
    """For an update or a replacement, the changes. For a create, the stated fields. For a delete, the identifying ones.
    For a barrier on unknown values, the changes that would replace the object or displace its links.
    """
    ends: list[FieldChange] = []
    """For a link's update or replacement: the fields that say what it joins, and that do not change."""
    span: Span | None = None
    location: Location | None = None
    """Where the step's object is, if that is not the stack's own location."""
    location_name: str = ""
    """That location in words."""
    physical_id: str = ""
    replacing: bool = False
    """The step is one half of a replacement. The other half has the same key."""
    is_interim: bool = False
    """The update only gives up what another step needs. A second update with the same key sets the new value."""
    interrupts: str = ""
    """The key of a server that stays in the stack, and that this step stops or takes a disk, NIC or address from."""
    loses_data: str = ""
    """The data that the step loses, in words. If it is not empty, the step needs consent."""
    is_unmarked: bool = False
    """The step changes an object that has lost the stack's mark, and the plan has allowed for that."""
    releases_address: str = ""
    """The public address that the project gives up, if any. Several are joined by commas."""
    after: list[str] = []
    """Steps that must succeed first."""
    follows: list[str] = []
    """Steps that must end first, whether or not they succeed."""
    bundled_into: str = ""
    """For a link or a part: the step whose call does its work too. Its own step then checks and completes it."""
    lock: str = ""
    """Steps with the same lock run one at a time."""
    outage: str = ""
    """The server that the step concerns. That counts as unavailable from its first interruption to its last step."""
    pause: Literal["", "before", "after"] = ""
    """For a barrier: whether it stands before or after a watched resource's steps."""
    check: Literal["", "replacement", "postcondition"] = ""
    """For a barrier: what is checked, with the real values, before the steps behind it run."""


def limit_reached(step: Step, down: dict[str, str]) -> Diagnostic:
    """Return the error for a step that may not interrupt its server, because the servers in `down` are down."""
    which = " and ".join(f"{server} {why}" for server, why in down.items())
    allow_more = Repeat("Or allow more with {}.", "max_unavailable", (str(len(down) + 1),))
    hint = f"Bring {' and '.join(down)} back first.", allow_more
    message = f"it is not interrupted while {which}"
    return Diagnostic(message, step.span, hint, address=step.interrupts, code="unavailable")


class Drift(Struct, kw_only=True):
    """A difference between what was applied and what the cloud holds."""

    key: str
    kind: str
    message: str
    repaired: bool = False
    hint: Hint = ""


class Plan(Struct, frozen=True, kw_only=True):
    """What one round of an apply would do."""

    stack: str
    steps: Sequence[Step] = ()
    """The steps, barriers included, in an order in which they could run."""
    drift: Sequence[Drift] = ()
    diagnostics: Sequence[Diagnostic] = ()
    deferred: Sequence[str] = ()
    """Resources that wait for a later round."""
    outages: Sequence[Diagnostic] = ()
    """An error for each location that cannot be read. What is there is deferred, and the run fails at its end."""
    later: Sequence[Step] = ()
    """Steps that are known already, and that wait for a later round."""
    down: Mapping[str, str] = {}
    """The servers that are down though the template does not ask for that, each with its state in words."""
    at_risk: Mapping[str, str] = {}
    """By key, the data that would be lost if a later round deletes an object of a deferred resource."""
    outputs: Mapping[str, Output] = {}
    """The outputs, with each secret one as `Secret(None)`."""
    labels: Mapping[str, str] = {}
    """Names for the ids that appear in changes."""
    unchanged: int = 0

    @property
    def work(self) -> list[Step]:
        """The steps without the barriers."""
        return [step for step in self.steps if step.action != "gate"]

    @property
    def announced(self) -> list[Step]:
        """The work of this round, and what is known of later ones."""
        return [*self.work, *self.later]

    @property
    def interrupted(self) -> list[str]:
        return list(dict.fromkeys(step.interrupts for step in self.announced if step.interrupts))

    @property
    def has_changes(self) -> bool:
        return bool(self.work or self.deferred)

    @property
    def released_addresses(self) -> dict[str, str]:
        """By key, the public address that is given up."""
        found: dict[str, list[str]] = {}
        for step in self.announced:
            if step.releases_address:
                found.setdefault(step.key, []).append(step.releases_address)
        return {key: ", ".join(addresses) for key, addresses in found.items()}

    @property
    def losses(self) -> dict[str, str]:
        """Every key that needs consent, with what it would lose."""
        return dict(self.at_risk) | {step.key: step.loses_data for step in self.steps if step.loses_data}
