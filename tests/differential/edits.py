"""Makes the same edits to a resource's arguments with any tool, and compares what came of them.

A tool's results are `{case: {edit: {"fate": ..., FIELD: what the cloud holds, ...}}}`. The fate is "created", "kept",
"replaced" or "refused". A refused edit has no fields.
"""

import copy
import json
from fnmatch import fnmatchcase
from typing import NamedTuple, Protocol

ABSENT = object()
VALUES = {
    "stated": lambda stated, changed: stated,
    "changed": lambda stated, changed: changed,
    "absent": lambda stated, changed: ABSENT,
    "null": lambda stated, changed: None,
    "empty": lambda stated, changed: type(stated)(),
}
# Each life starts with no resources. A step is an edit's name, or "" if it only prepares the next, and a key of VALUES.
LIVES = (
    (
        ("create", "stated"),
        ("remove", "absent"),
        ("add", "stated"),
        ("null", "null"),
        ("", "stated"),
        ("empty", "empty"),
        ("", "stated"),
        ("change", "changed"),
    ),
    (("create null", "null"),),
    (("create empty", "empty"),),
)


class Case(NamedTuple):
    """One resource, and the arguments of it that are edited together."""

    type: str
    base: dict
    """The arguments that no edit touches."""
    values: dict
    """By path, such as `networks.0.subnet`: the stated value and the changed one."""
    shows: object = None
    """What the tool's `look` is to read from the cloud."""

    def arguments(self, which):
        """Return all the arguments, with the edited ones as the key `which` of VALUES has them."""
        whole = copy.deepcopy(self.base)
        for path, pair in self.values.items():
            *parents, last = path.split(".")
            holder = whole
            for part in parents:
                holder = holder[int(part)] if isinstance(holder, list) else holder.setdefault(part, {})
            if (value := VALUES[which](*pair)) is not ABSENT:
                holder[last] = value
        return whole


class Tool(Protocol):
    def apply(self, resources):
        """Apply `{case's name: arguments}`. Return some of the names that were refused or failed, if any were."""

    def look(self, names):
        """Return `{case's name: (the object's id, {field: what the cloud holds})}`."""


def _settle(tool, wanted, before):
    """Apply until it succeeds. A refused resource goes back to what it was, and if that fails too, it is taken out."""
    wanted, refused = dict(wanted), set()
    while failed := set(tool.apply(wanted)):
        assert failed <= wanted.keys(), f"{failed - wanted.keys()} cannot be deleted"
        for name in failed:
            if name in before and name not in refused:
                wanted[name] = before[name]
            else:
                del wanted[name]
        refused |= failed
    return wanted, refused


def run(tool, cases, lives=LIVES):
    """Take all the cases through each edit together, and return the results. The tool is left with no resources."""
    results = {name: {} for name in cases}
    for life in lives:
        applied, ids = {}, {}
        for edit, which in life:
            applied, refused = _settle(tool, {name: case.arguments(which) for name, case in cases.items()}, applied)
            seen = tool.look(list(applied))
            for name in cases if edit else ():
                if name in refused:
                    results[name][edit] = {"fate": "refused"}
                else:
                    id, held = seen[name]
                    fate = "created" if name not in ids else "kept" if ids[name] == id else "replaced"
                    results[name][edit] = {"fate": fate, **held}
            ids = {name: id for name, (id, _) in seen.items()}
        _settle(tool, {}, {})
    return results


def load(path):
    """Return the results in a file that `save` wrote."""
    results = {}
    for line in path.read_text().splitlines() if path.exists() else ():
        name, edit, result = json.loads(line)
        results.setdefault(name, {})[edit] = result
    return results


def save(path, results):
    """Write the results, with one line for each edit."""
    rows = ([name, edit, result] for name in sorted(results) for edit, result in results[name].items())
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def differences(ours, theirs):
    """Return `{"CASE/EDIT/FIELD": (ours, theirs)}`. Where only one tool refused, the fate is the only difference."""
    found = {}
    for name, edits in ours.items():
        for edit, mine in edits.items():
            other = theirs[name][edit]
            for field in ["fate"] if "refused" in (mine["fate"], other["fate"]) else mine | other:
                if mine.get(field) != other.get(field):
                    found[f"{name}/{edit}/{field}"] = mine.get(field), other.get(field)
    return found


def unexplained(found, deliberate):
    """Return a line for each difference that is not deliberate, and for each deliberate one that is not found.

    `deliberate` is `{subject in the manual: {pattern of "CASE/EDIT/FIELD": (ours, theirs)}}`.
    """
    lines, explained = [], set()
    for pattern, pair in (row for rows in deliberate.values() for row in rows.items()):
        matches = {where for where in found if fnmatchcase(where, pattern) and found[where] == pair}
        explained |= matches
        if not matches:
            lines.append(f"{pattern}: no longer {pair[0]!r} in place of {pair[1]!r}")
    return lines + [f"{where}: {a!r}, not {b!r}" for where, (a, b) in found.items() if where not in explained]


def not_listed_once(deliberate, page):
    """Return the subjects that do not head exactly one row of a table on a page of the manual."""
    rows = [line.split("|")[1].strip() for line in page.read_text().splitlines() if line.startswith("|")]
    return [subject for subject in deliberate if rows.count(subject) != 1]
