"""Finds the names that a plan shows in place of ids."""

from collections.abc import Iterable, Iterator

from trueup.kinds import KINDS
from trueup.kinds.collections import COLLECTIONS
from trueup.model.records import Record
from trueup.model.steps import Step
from trueup.model.values import is_uuid
from trueup.planner.context import PlanContext
from trueup.planner.entry import references


def _needs_label(record: Record) -> bool:
    """Return whether plans show the key for this id. A label for a name would stand in for any equal text too."""
    kind = KINDS[record.kind]
    return not kind.id_field and bool(kind.collection or is_uuid(record.id))


def _shown_ids(step: Step) -> Iterator[tuple[str, str]]:
    """Yield the collection and the id of each object that the step's changes show."""
    for change in (*step.changes, *step.ends):
        for _, other in references(step, {change.field: [change.before, change.after]}):
            if isinstance(other.id, str) and is_uuid(other.id) and other.kind in COLLECTIONS:
                yield other.kind, other.id


def _name_in_cloud(context: PlanContext, collection: str, id: str) -> str:
    """Return an object's name, or "" if it has none, is gone, or may not be read."""
    found = context.cloud_view.ask("named", collection, id)
    bodies = found if isinstance(found, list) else []
    return next((body.get(COLLECTIONS[collection].name_field) or "" for body in bodies if body.get("id") == id), "")


def labels_of(context: PlanContext, steps: Iterable[Step]) -> dict[str, str]:
    """Return a name for each id: its key in the stack, the name that a template gave for it, or the cloud's name."""
    labels = context.labels | {r.id: r.key for r in context.record_index.by_id.values() if _needs_label(r)}
    pinned = {
        id: name
        for record in context.record_index.by_id.values()
        for pin, id in record.pins.items()
        for collection, _, name in [pin.partition(":")]
        if isinstance(id, str) and collection in COLLECTIONS and name != id and not record.secret
    }
    for step in (each for each in steps if each.action != "gate"):
        for collection, id in _shown_ids(step):
            if id not in labels:
                name = pinned.get(id) or (
                    _name_in_cloud(context.at(step.location), collection, id) if step.action != "delete" else ""
                )
                labels |= {id: name} if name and name == context.conceal(name) else {}
    return labels
