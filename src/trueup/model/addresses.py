"""Addresses name resources as the user wrote them; keys name objects.

A resource's main object has the resource's address as its key. Its inline objects are `ADDRESS/PART`.
"""

import re
from collections.abc import Iterable

_SEPARATORS = ("/", ".", "[")


def part_key(address: str, part: str) -> str:
    return f"{address}/{part}"


def is_within(key: str, address: str) -> bool:
    """Whether `key` is that address, or a part, member or instance of it."""
    return key == address or (key.startswith(address) and key[len(address)] in _SEPARATORS)


def other_spelling(address: str) -> str:
    """`a` for `a[0]`, and back: a resource that gains or loses a count of one is still the same."""
    return address.removesuffix("[0]") if address.endswith("[0]") else f"{address}[0]"


def moved(key: str, old: str, new: str) -> str:
    """Where `key` is after a move. When `a` moves to `a[0]`, what is an instance already stays put."""
    is_instance = is_within(new, old) and key.startswith(new[: len(old) + 1])
    return new + key[len(old) :] if is_within(key, old) and not is_instance else key


def is_covered(key: str, globs: Iterable[str]) -> bool:
    """Whether a glob names the object, or the resource that it is a part or instance of. Only `*` is special.

    A name does not cover what follows it after a dot, since `db.archive` may have nothing to do with `db`.
    """
    return any(
        re.match(".*".join(map(re.escape, glob.split("*"))) + r"($|/|\[[^.]*($|/)|\[\".*\"\]($|/))", key)
        for glob in globs
    )
