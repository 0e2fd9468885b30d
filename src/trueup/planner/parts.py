"""Matching a resource's inline disks or ports to the records that it had, never by position in a list.

Each has traits, strongest first: its role (`root`), its label (a device name or tag), its whole definition,
and then ever looser descriptions of it.
"""

import re
from collections.abc import Container, Sequence
from itertools import count

from trueup.model.addresses import part_key
from trueup.model.records import Record

Traits = tuple[str, ...]
_ROLE, _LABEL, _DEFINITION = 0, 1, 2


def entry_trait(number: int) -> Traits:
    """What `move` leaves on a record that the user has assigned to an entry, counted from 1."""
    return (f"@{number}",)


def _number(record: Record) -> tuple[int, str]:
    digits = re.search(r"\d+$", record.key)
    return (int(digits[0]) if digits else 0, record.key)


def _are_plainly_two(entry: Traits, record: Record) -> bool:
    labels_differ = entry[_LABEL] and record.traits[_LABEL] and entry[_LABEL] != record.traits[_LABEL]
    return bool(labels_differ) or entry[_ROLE] != record.traits[_ROLE]


def match(
    address: str,
    kind: str,
    entries: Sequence[Traits],
    records: list[Record],
    holds_data: bool,
    settled: Container[str] = (),
) -> tuple[list[str], list[Record]]:
    """A key for each entry, and the records of which it cannot be told which entry they are."""
    keys: dict[int, str] = {}
    left = sorted((record for record in records if record.key not in settled), key=_number)
    unclear: list[Record] = []

    def pair(index: int, record: Record) -> None:
        keys[index] = record.key
        left.remove(record)

    def default_key(index: int) -> str:
        return part_key(address, entries[index][_ROLE] or f"{kind}{index + 1}")

    for index in range(len(entries)):
        assigned = [
            r for r in left if r.traits == entry_trait(index + 1) or (not r.traits and r.key == default_key(index))
        ]
        if assigned:
            pair(index, assigned[0])
    left = [record for record in left if len(record.traits) > _DEFINITION]

    levels = len(entries[0]) if entries else 0
    for level in range(levels):
        for trait in dict.fromkeys(entry[level] for entry in entries if entry[level]):
            wanting = [i for i, entry in enumerate(entries) if i not in keys and entry[level] == trait]
            offered = [record for record in left if record.traits[level] == trait]
            if level > _DEFINITION:
                offered = [r for r in offered if not all(_are_plainly_two(entries[i], r) for i in wanting)]
                wanting = [i for i in wanting if not all(_are_plainly_two(entries[i], r) for r in offered)]
            is_clear = len(offered) <= len(wanting) if level <= _DEFINITION else len(offered) == len(wanting) == 1
            if is_clear or not holds_data:
                for index, record in zip(wanting, offered, strict=False):
                    pair(index, record)
            elif wanting and level in (_DEFINITION, levels - 1):
                unclear += [record for record in offered if record not in unclear]

    taken = {record.key for record in records}
    for index in range(len(entries)):
        if index not in keys:
            spare = (part_key(address, f"{kind}{number}") for number in count(1))
            keys[index] = (
                default_key(index) if default_key(index) not in taken else next(k for k in spare if k not in taken)
            )
            taken.add(keys[index])
    return [keys[index] for index in range(len(entries))], unclear
