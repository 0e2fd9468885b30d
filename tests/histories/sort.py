"""`Sort`: a row that puts one sort of object in the histories."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Sort:
    """In a file of services/, `SORTS` has such rows by name. A name has only letters, and no other sort has it.

    `it` is a `Thing`: `it["size"]` is a setting, and `plain_name(it)` is the name to give it in the cloud. `api` is a
    `support.api.Api` on the sandbox.
    """

    heat: Callable | None = None
    """Given `it`, returns its `block`, or a list of blocks. None if the language has no such type."""
    terraform: Callable | None = None

    parents: dict = field(default_factory=dict)
    """By setting, the sort of a thing that it needs, which may be a core one such as `net` or `port`. It leaves the
    design with that thing, and may be replaced with it."""
    uses: dict = field(default_factory=dict)
    """By setting, the sort of a thing that it can do without. The setting is then None."""
    values: dict = field(default_factory=dict)
    """By setting, a list of the values that edits choose from, or a function that draws one, given the `Editor`. It
    may also overrule how one of `parents` or `uses` is drawn, and give a list of uids for the latter."""
    replacing: tuple = ()
    """The values and uses whose change may replace the object, and `name` if a new name may."""
    may_be_remade: bool = False
    """Whether it is a link that trueup takes out and makes again when something near it changes."""
    growing: tuple = ()
    """The values that may not fall."""
    unique: tuple = ()
    """The settings that no two things of the sort may share all at once."""
    is_valid: Callable = lambda it, design: True
    can_follow: Callable = lambda new, old: True
    """Whether one apply can take the thing from `old` to `new`."""

    read: Callable
    """Given `api`, returns the body of each such object, with the `id` that `trueup import` takes."""
    facts: Callable
    """Given `it`, returns members that the body must have. A uid stands for that thing's id, lists are sorted, and
    ownership marks are left out."""
    known_by: tuple = ()
    """The facts that tell an object from the others, if neither its `name` nor its `description` has its uid."""
    holds_data: Callable = lambda body: False
    """Whether it takes consent to delete the object."""
    is_marked: bool = True
    """Whether the body has an ownership mark."""
    is_importable: bool = True

    create: str
    """A pattern for the request that creates it, such as `POST /zones`, which may then be held up on its way."""
    by_hand: tuple = ()
    """Functions that change an object as an outsider would, given `api` and the body. The next apply must undo the
    change. If a function adds an object and returns its id, that must instead stay for as long as ours does."""
    brings: Callable = lambda row: False
    """Given a row of the sandbox's core tables, whether the service made it for such an object, as with a VIP port."""
    needs_operator: bool = False

    def references(self):
        return self.parents | self.uses
