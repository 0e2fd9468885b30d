"""The adoption hooks of Barbican's kinds. It has no filter on metadata, so a search for marks reads every object."""

from trueup.kinds.adoption.hooks import AdoptionHooks
from trueup.kinds.key_manager.container import entries_of
from trueup.kinds.key_manager.order import marks_of
from trueup.model.marks import MARK_PROPERTY

HOOKS = {
    "secret": AdoptionHooks(marks=lambda body: [body["metadata"].get(MARK_PROPERTY)], marked=lambda mark, project: {}),
    "secret_container": AdoptionHooks(members=lambda body, cloud_view: [each["secret"] for each in entries_of(body)]),
    "key_order": AdoptionHooks(marks=marks_of, marked=lambda mark, project: {}),
}
