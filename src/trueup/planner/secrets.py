"""Tracks the secrets that a template sends to the cloud, because the cloud hands them back as plain text."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote

from trueup.model.records import Record
from trueup.model.values import Secret, Value, leaves, secrets_in

_SHORTEST = 4
"""A shorter secret occurs in other text by chance, so it counts only as a whole value of its own resource."""


def _texts(value: Value) -> Iterator[str]:
    """Yield each text that a value may come back as. A cloud returns metadata as text, and may strip white space."""
    for leaf in leaves(value):
        if isinstance(leaf, str | int | float) and not isinstance(leaf, bool):
            yield from filter(None, (str(leaf), str(leaf).strip()))


@lru_cache(maxsize=2**12)
def _spellings(secret: str) -> frozenset[str]:
    """Return a secret as it would stand in JSON, in a Python service's message, in a URL and in Base64."""
    content = secret.encode(errors="replace")
    encoded = (quote(content, safe=""), base64.b64encode(content).decode())
    return frozenset([secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], *encoded])


def _found_in(text: str, secrets: Iterable[str]) -> list[str]:
    candidates = (secret for secret in secrets if _SHORTEST <= len(secret) <= len(text))
    return [spelling for secret in candidates for spelling in _spellings(secret) if spelling in text]


class Secrets:
    """The secrets that one pass of planning has met. `earlier` holds those that the pass before it found."""

    def __init__(self, earlier: Iterable[str] = ()) -> None:
        self.stated = set(earlier)
        self._former: set[str] = set()
        self._own: dict[str, set[str]] = defaultdict(set)
        self._own_keys: dict[str, set[str]] = defaultdict(set)
        self._looked_up: set[str] = set()

    def add(self, address: str, value: Value) -> bool:
        """Note the secrets in a value that a resource states, and return whether it has any."""
        found = list(secrets_in(value))
        for secret in found:
            self.stated.update(leaf for leaf in leaves(secret) if isinstance(leaf, str))
            self._own[address].update(_texts(secret))
            self._own_keys[address].update(secret.value if isinstance(secret.value, dict) else ())
        return bool(found)

    def add_applied(self, record: Record, stated: Value = None) -> None:
        """Note the secrets that a record holds and the template no longer states. The cloud may still show them."""
        if record.secret:
            applied = set(_texts([record.fields.get(name) for name in record.secret])).difference(_texts(stated))
            self._own[record.resource] |= applied
            self._former |= applied

    def conceal(self, text: str, more: Iterable[str] = ()) -> str:
        """Return the text of a message, with every secret and each of `more` blanked out."""
        found = [*_found_in(text, self.stated), *_found_in(text, self._former), *_found_in(text, more)]
        for spelling in sorted(found, key=len, reverse=True):
            text = text.replace(spelling, "(secret)")
        return text

    def shows_one(self, value: Value) -> bool:
        """Return whether any text in the value contains a secret."""
        return any(isinstance(leaf, str) and _found_in(leaf, self.stated) for leaf in leaves(value))

    def repeats_one(self, value: Value) -> bool:
        """Return whether any text in the value is exactly a secret."""
        return any(isinstance(leaf, str) and len(leaf) >= _SHORTEST and leaf in self.stated for leaf in leaves(value))

    def marked(self, address: str, value: Value, is_lookup: bool) -> Value:
        """See `EvalContext.with_secrets_marked`."""
        if not (is_lookup or self.stated or address in self._own):
            return value
        if isinstance(value, dict):
            if not self._own_keys.get(address, set()).isdisjoint(value):
                return Secret(value)
            return self._rebuilt(value, {key: self.marked(address, item, is_lookup) for key, item in value.items()})
        if isinstance(value, list | set):
            items = [self.marked(address, item, is_lookup) for item in value]
            if isinstance(value, set):  # A set cannot tell which of its members is secret.
                return Secret(value) if any(isinstance(item, Secret) for item in items) else value
            return self._rebuilt(value, items)
        if not isinstance(value, str):
            return value
        own = self._own.get(address, ())
        if value in own or _found_in(value, self.stated if is_lookup else own) or self.repeats_one(value):
            return Secret(value)
        if is_lookup:
            self._looked_up.add(value)
        return value

    @staticmethod
    def _rebuilt(old: Value, new: Value) -> Value:
        """Return the old collection if nothing in it was marked, so that a language's own type survives."""
        return old if new == old else new

    @property
    def are_settled(self) -> bool:
        """False if a lookup gave out as plain text what a later resource turned out to state as a secret."""
        return not (self.stated and self.shows_one(list(self._looked_up)))
