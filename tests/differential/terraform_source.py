"""Derives the results of the edits from an argument's schema, for what the provider's release 1.31 cannot show.

The schemas in the cases were read from the provider's source after release 3.4.0, at commit 27f2612.
"""

from typing import NamedTuple

from differential.edits import LIVES

REFUSED = object()


class Schema(NamedTuple):
    flags: str
    """Any of Required, Computed and ForceNew. An argument is otherwise Optional."""
    stated: object
    """What the cloud holds for the stated value: one value, or a tuple with one for each path that the case shows."""
    changed: object
    absent: object = REFUSED
    """What a new object holds without the argument, or with its Default."""
    empty: object = "as absent"

    def results(self, paths):
        """Return what `edits.run` would record for the case."""
        results = {}
        for life in LIVES:
            current = None
            for edit, which in life:
                if which == "null" or (which == "empty" and self.empty == "as absent"):
                    which = "absent"
                if which == "absent" and current and "Computed" in self.flags:
                    which = current
                if (held := getattr(self, which)) is REFUSED:
                    results[edit] = {"fate": "refused"}
                    continue
                is_replaced = "ForceNew" in self.flags and current and held != getattr(self, current)
                fate = "created" if current is None else "replaced" if is_replaced else "kept"
                results[edit] = {"fate": fate, **dict(zip(paths, held if type(held) is tuple else [held], strict=True))}
                current = which
        return {edit: result for edit, result in results.items() if edit}
