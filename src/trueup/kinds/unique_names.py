"""Helpers for kinds whose names are unique in their service. Such a name finds the object again, so it has no mark."""

from collections.abc import Iterator

from trueup.model.kind import Draft, Finding, OrderKey
from trueup.model.remedies import Run
from trueup.model.values import Json, Value


def name_key(noun: str, fields: Json, within: Value = None) -> list[OrderKey]:
    """Return a `Kind.holds` key for the name. The services' databases do not tell capitals from small letters."""
    name = fields.get("name")
    return [(f"{noun} name", name.lower() if isinstance(name, str) else name, within)]


def is_named(draft: Draft) -> bool:
    """Return whether the step gives the object a name that the plan knows."""
    return (draft.action == "create" or "name" in draft.changed) and isinstance(draft.fields["name"], str)


def check_name_is_free(draft: Draft, noun: str, others: list[Json] | None) -> Iterator[Finding]:
    """Report the object among `others` that has the step's name, unless it is one that the stack will still manage."""
    for other in others or []:
        id = other["id"]
        if other["name"].lower() == draft.fields["name"].lower() and (draft.is_retained(id) or not draft.recorded(id)):
            hint = "Choose another name.", Run("Or take it over with {}.", "import", ("STACK", "ADDRESS", id))
            if id != draft.live.get("id") and not draft.is_deleted(id):
                yield Finding(f"{noun} {id} has that name already", "name", hint)
