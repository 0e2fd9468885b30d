"""Adoption hooks for Swift's containers and objects, which have their marks in headers."""

from trueup.kinds.adoption.hooks import AdoptionHooks
from trueup.kinds.object_store.stored_object import id_of_object

HOOKS = {
    "storage_container": AdoptionHooks(
        marks=lambda body: body["marks"],
        marked=lambda stack_mark, project_id: {},
        origins=lambda body: {name: body[name] for name in ("storage_policy", "storage_class")},
        settles=("keeps_objects",),
    ),
    "storage_object": AdoptionHooks(marks=lambda body: body["marks"], id_from=id_of_object, settles=("content",)),
}
