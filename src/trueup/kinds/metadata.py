"""Checking the metadata of servers, volumes and images."""

import re
from collections.abc import Iterator

from trueup.kinds.common import MAX_TEXT
from trueup.model.kind import Draft, Finding
from trueup.model.values import Json


def entries_to_send(draft: Draft, field: str) -> Json:
    """Return the entries of a map that the step sets. Its keys are known even where its values are not."""
    entries = draft.fields.get(field)
    return entries if field in draft.changed and isinstance(entries, dict) else {}


def check_keys(draft: Draft, service: str, punctuation: str) -> Iterator[Finding]:
    """Report each new metadata key that the service refuses: it takes only ASCII letters, digits and `punctuation`."""
    pattern = f"[a-zA-Z0-9{re.escape(punctuation)}]{{1,{MAX_TEXT}}}"
    for key in entries_to_send(draft, "metadata"):
        if not re.fullmatch(pattern, key) and key not in (draft.live.get("metadata") or {}):
            hint = f"Use 1 to {MAX_TEXT} ASCII letters, digits and characters of {punctuation!r}."
            yield Finding(f"{service} refuses the metadata key {key[:MAX_TEXT]!r}", "metadata", hint)
