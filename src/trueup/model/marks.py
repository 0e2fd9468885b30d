"""The ownership mark that every create call carries: `trueup1:STACK:KEY:CREATE_ID`."""

import hashlib
import re
import secrets

from msgspec import Struct

from trueup.model.values import Json

PREFIX = "trueup1"
STACK_PROPERTY, MARK_PROPERTY = "trueup_stack", "trueup_mark"
ORIGIN_PROPERTIES = ("trueup_from_stack", "trueup_from_address")
"""On a volume that a stack has released: where it came from, in words. They claim no ownership."""
_OWN_PROPERTIES = (STACK_PROPERTY, MARK_PROPERTY, *ORIGIN_PROPERTIES)
_LONGEST_PROPERTY = 255
_SUFFIX = re.compile(rf" ?\[{PREFIX}:[0-9a-f:]+\]$")
ROOM_BESIDE_MARK = 202
"""How many of a description's 255 characters the mark leaves."""


class Mark(Struct, frozen=True):
    stack: str
    """As `stack_mark` gives it."""
    key: str
    create_id: str

    def __str__(self) -> str:
        return f"{self.stack}:{_digest(self.key)}:{self.create_id}"

    @property
    def tags(self) -> list[str]:
        """The mark as tags. A list can filter only on whole values, so the stack's part is also a tag of its own."""
        return [self.stack, str(self)]

    @property
    def properties(self) -> Json:
        """The mark as metadata."""
        return {STACK_PROPERTY: self.stack, MARK_PROPERTY: str(self)}


def stack_mark(name: str) -> str:
    """Return the stack's part of a mark. It comes from the name, so it can be worked out when the state is lost."""
    return f"{PREFIX}:{_digest(name)}"


def new_create_id() -> str:
    return secrets.token_hex(8)


def create_id_for(id: str) -> str:
    """Return the create id of an adopted object. It follows from the id, so a copy of the mark can be told apart."""
    return hashlib.sha256(id.encode()).hexdigest()[:16]


def origin_properties(stack: str, key: str) -> Json:
    return {name: text[:_LONGEST_PROPERTY] for name, text in zip(ORIGIN_PROPERTIES, (stack, key), strict=True)}


def is_mark_tag(tag: str) -> bool:
    return tag.startswith(f"{PREFIX}:")


def has_mark(body: Json) -> bool:
    """Return whether a Neutron object has the mark of any stack, in its description or in a tag."""
    return bool(_SUFFIX.search(body.get("description") or "")) or any(map(is_mark_tag, body.get("tags") or []))


def without_mark_properties(properties: Json) -> Json:
    return {name: value for name, value in properties.items() if name not in _OWN_PROPERTIES}


def marked_text(text: str | None, mark: Mark | None) -> str:
    """Return a description with this mark, or with none, at its end in place of any that it had.

    A text that has no room for the mark is cut.
    """
    plain = unmarked_text(text)
    return f"{plain[:ROOM_BESIDE_MARK]}{' ' * bool(plain)}[{mark}]" if mark else plain


def is_crowded(text: str | None) -> bool:
    """Return whether a description has no room for a mark."""
    return len(unmarked_text(text)) > ROOM_BESIDE_MARK


def unmarked_text(text: str | None) -> str:
    return _SUFFIX.sub("", text or "")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
