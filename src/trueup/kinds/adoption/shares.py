"""Adoption hooks for Manila's shares and share networks."""

from trueup.kinds.adoption.hooks import AdoptionHooks
from trueup.model.marks import MARK_PROPERTY, is_crowded

HOOKS = {
    "share": AdoptionHooks(marks=lambda body: [body["metadata"].get(MARK_PROPERTY)]),
    "share_network": AdoptionHooks(
        marked=lambda stack_mark, project_id: {}, has_room=lambda fields: not is_crowded(str(fields.get("description")))
    ),
}
