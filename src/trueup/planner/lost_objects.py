"""What a lost object would be made from again, and which other objects have to wait for it."""

from msgspec import structs

from trueup.kinds import KINDS
from trueup.model.objects import Change
from trueup.model.remedies import Hint, replacing
from trueup.model.values import Json
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, references


def source_of(entry: Entry) -> str:
    """Return a word for what a new object gets its content from, such as "image", or "" if it starts blank."""
    referring = (name for name, _ in references(entry, entry.resolved.fields))
    return next((name.replace("_", " ") for name in referring if entry.kind.fields[name].change is Change.REPLACE), "")


def way_to_remake(entry: Entry) -> Hint:
    """Return the advice to make a lost object again, which says what the new one will hold."""
    made = f"a new one from its {source}" if (source := source_of(entry)) else "a blank one in its place"
    return replacing(f"{{}} makes {made}.", entry.key)


def held_among(context: PlanContext, entry: Entry, fields: Json) -> list[Entry]:
    """Return the held objects that these fields refer to."""
    named = (context.entry_of(id) for _, id in references(entry, fields))
    return [other for other in named if other and other.action == "hold"]


def held_needs(context: PlanContext, entry: Entry) -> list[Entry]:
    """Return the held objects without which this one cannot be created. A server needs all that its lists name."""
    held = held_among(context, entry, entry.resolved.fields)
    for link in entry.resource.objects if entry.kind.runs_guests else ():
        kind = KINDS[link.kind]
        held += held_among(context, structs.replace(entry, kind=kind), link.fields) if kind.link else ()
    return list({each.key: each for each in held}.values())
