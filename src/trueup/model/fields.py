"""`Field`: how one field of a kind is checked, compared with the cloud, and changed."""

import operator
from collections.abc import Callable, Container
from enum import Enum
from typing import Literal

from msgspec import Struct

from trueup.model.cloud_view import CloudView
from trueup.model.field_types import ANY, FieldType
from trueup.model.objects import Change
from trueup.model.values import Json, Value


class _Keep(Enum):
    KEEP = "keep"


KEEP = _Keep.KEEP
"""As a field's default: once the template no longer states the field, it keeps whatever value it has."""


class Field(Struct, frozen=True):
    """One field of a kind.

    The planner compares three values of it: the wanted one from the template, the one last applied, and the live one. A
    field that the template has never stated is left alone.
    """

    change: Change = Change.UPDATE
    """What it takes to change the value on an existing object. A template can override it with `Object.policies`."""
    default: Value = KEEP
    """What the field returns to once the template no longer states it: a value, or a function that is given the live
    body, overlaid with the wanted values of the fields declared before this one. It is not sent in a create.
    """
    type: FieldType = ANY
    """The values that it takes. The planner checks each stated value that is known, and the languages' overlays derive
    their schemas from it. They show `ANY`, which is not checked, as a string.
    """
    wire: str = ""
    """The field's name in the API's body, where that differs."""
    refers: str | dict[str, str] = ""
    """The collection whose objects the value, or each item of it, names. For a list of maps, a collection for each key.
    The planner resolves such names, and orders steps by the references.
    """
    readable: bool = True
    """Whether the cloud shows the value. If not, the wanted value is compared with the one last applied."""
    same: Callable[[Value, Value], bool] = operator.eq
    """`(wanted, other)`: return whether the other value, live or last applied, satisfies the wanted one. Called when
    the two are unequal and the wanted value is known and not None; for a shared list, also with lists of one member.
    """
    shared: Literal["", "always", "once stated"] = ""
    """Whether others may add keys or members to this map or list, which we then leave alone. With "once stated", the
    first value that the template states replaces the whole field.
    """
    joint_on: Callable[[Value, Json, Json], list[Value]] | None = None
    """`(id, fields, record.private)`: return the ids of the objects that have this list, if it is a joint list: one
    that the stack's other objects may add to too. It keeps the members that any of them states. Several such links may
    have the same ends.
    """
    contested: bool = False
    """Whether undoing an outside change could undo someone's failover. The plan reports such a change, and only
    --repair reverts it.
    """
    quiet: bool = False
    """For `Change.AT_CREATION`: whether the plan omits its note that a new value has no effect on the object."""
    is_path: bool = False
    """Whether the value may be an absolute path on this machine, which follows the template to another checkout."""
    required: bool = False
    """Whether it is an error if the template gives the field neither a value nor an initial value."""
    extension: str = ""
    """The alias of the API extension that adds the field. On a cloud without it, the plan refuses to set the field."""
    secret: bool = False
    """Whether the value is always hidden in plans, even if the template does not call it a secret."""
    decode: Callable[[str], str] | None = None
    """`(value)`: return the text to show in a plan, for a value that may be encoded. Never called for a secret."""
    fault: Callable[[Value], str] | None = None
    """`(value)`: return what is wrong with it, in words that follow the field's name, or "". Called for each stated
    value that is known and of the right `type`.
    """
    erases: Callable[[Value, Json], str] | None = None
    """`(new value, live body)`: describe the data that the change would lose, or return "". Called for each planned
    update of the field, whose new value may be Unknown. A loss needs consent.
    """
    overwrites: Callable[[Json, list[Json]], str] | None = None
    """`(stated fields, the stack's earlier values for that id)`: describe the data that a create would write over, or
    return "". For a kind's `id_field`. Called for each planned create. A loss needs consent.
    """
    forbids: Callable[[Value, Value], str] | None = None
    """`(wanted, last applied)`: return why the value cannot change so, or "". Called when the wanted value is known. A
    reason is an error unless the object is replaced; in a rollback it is only a note.
    """
    is_met: Callable[[Value, Json, CloudView], bool] | None = None
    """`(wanted, live body, cloud_view)`: return whether the object is as wanted already, so that nothing need change.
    For a field that is not readable. Called when the template first states the field for an existing object.
    """
    echoes: Callable[[Value, Value], bool] | None = None
    """`(wanted, shown)`: return whether the cloud took the value. For a field that is not readable, because only some
    clouds show it or because a service changes it later. Called after the step that set it, if the body shows a value.
    """
    is_explained: Callable[[Value, Json, CloudView, Callable[[Value], Json]], bool] | None = None
    """`(wanted, live body, cloud_view, recorded)`: return whether the cloud shows a flag as on only as a side effect
    of other objects. It then counts as off, and is turned on in place. `recorded` is as in `Draft`. Called for a flag
    that shows as on, once its wanted value is known.
    """

    def fault_in(self, value: Value) -> str:
        """Return what is wrong with a known value, in words that follow the field's name, or ""."""
        return self.type.fault(value) or (self.fault(value) if self.fault else "")


def target(field: Field, wanted: Value, applied: Value, live: Value, of_others: Container[str] = ()) -> Value:
    """Return the whole value to set: `wanted`, plus the keys or members that others added if the field is shared.

    `of_others` are the members of a joint list that the stack's other objects state. Those that are there stay too.
    """
    if of_others:
        whole = target(field, wanted, applied, live)
        return [*whole, *(member for member in live or [] if member in of_others and member not in whole)]
    if not field.shared or (field.shared == "once stated" and applied is None):
        return wanted
    if isinstance(wanted, dict):
        return {name: value for name, value in (live or {}).items() if name not in (applied or {})} | wanted
    ours = list(wanted)
    for member in applied or []:
        if not any(field.same([member], [other]) and field.same([other], [member]) for other in ours):
            ours.append(member)
    theirs = list(live or [])
    # The cloud may fill in a map, so each of our members accounts for the first live member that satisfies it.
    for member in sorted(ours, key=lambda member: -len(member) if isinstance(member, dict) else 0):
        if met := [other for other in theirs if field.same([member], [other])]:
            theirs.remove(met[0])
    return [*wanted, *theirs]
