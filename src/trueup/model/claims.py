"""What is known, from outside the state, of the objects that a stack is to adopt."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from trueup.model.diagnostics import Diagnostic, Span
from trueup.model.objects import ObjectId
from trueup.model.records import FormerOwner
from trueup.model.values import Json


class Claim(Struct, kw_only=True):
    """The existing object that one key of the template is to adopt."""

    ids: list[str] = []
    """The ids that the object may have, likeliest first. A replacement that failed leaves more than one."""
    private: Json = {}
    """For `Record.private`: what the cloud does not show again, such as a private key."""
    is_asked: bool = False
    """The user named the object, so it is an error if it cannot be adopted."""
    span: Span | None = None


class Claims(Struct, kw_only=True):
    """Everything that one adoption may take."""

    by_key: dict[str, Claim] = {}
    scope: Literal["plan", "named", "stack"] = "plan"
    """`plan` adopts the named objects and plans their changes. `named` only adopts them. `stack` adopts all it can."""
    marked: dict[str, list[str]] | None = None
    """When the state is lost: the ids that carry the stack's mark, by the mark without its create id."""
    owners: dict[ObjectId, str] = {}
    """The stack that has an object already. This covers the kinds with no room for a mark."""
    drawn: Json = {}
    """By key, the value that was generated in place of a lost one, so that every pass sees the same."""


class ForeignStack(Struct, kw_only=True):
    """What Heat or Terraform knows of a stack that is to be adopted."""

    claims: dict[str, Claim] = {}
    memory: dict[str, Json] = {}
    """For `EvalContext.memory`, by address."""
    notes: list[Diagnostic] = []
    owner: FormerOwner | None = None


class Retirement(Struct, kw_only=True):
    """How a stack's former owner is made to let go of its resources."""

    steps: list[str] = []
    """What `run` does, as sentences for the user. There are none if the owner has let go already."""
    remarks: list[str] = []
    run: Callable[[], Awaitable[None]] | None = None
    declined: bool = False
