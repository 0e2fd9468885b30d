"""What the cloud shows of objects that have no record: their marks, their origins, and a server's inline objects."""

import re

from trueup.kinds.adoption import credentials, files, key_manager, object_store, ports, servers, shares, volumes
from trueup.kinds.adoption.hooks import DIES_WITH, AdoptionHooks, InlineMatcher
from trueup.kinds.adoption.servers import REMADE_ALIKE, may_have_meant
from trueup.kinds.collections import SUBNETPOOLS
from trueup.kinds.dns import designate
from trueup.model.cloud import Query
from trueup.model.kind import Kind
from trueup.model.marks import PREFIX, create_id_for
from trueup.model.values import Json

__all__ = [
    "DIES_WITH",
    "PARTS",
    "REMADE_ALIKE",
    "adoption_hooks",
    "has_inherited_mark",
    "is_copy",
    "mark_on",
    "marked_filter",
    "marks_on",
    "may_have_meant",
    "origins",
]

_HOOKS = {
    "server": servers.SERVER,
    "image": servers.IMAGE,
    "keypair": servers.KEYPAIR,
    "server_group": servers.SERVER_GROUP,
    "volume": volumes.VOLUME,
    "attachment": volumes.ATTACHMENT,
    "port": ports.PORT,
    "address_scope": AdoptionHooks(
        members=lambda scope, view: [pool["id"] for pool in view.list(SUBNETPOOLS, address_scope_id=scope["id"]) or []]
    ),
    "local_file": files.LOCAL_FILE,
    "application_credential": credentials.APPLICATION_CREDENTIAL,
    "ec2_credential": credentials.EC2_CREDENTIAL,
    **object_store.HOOKS,
    **shares.HOOKS,
    **dict.fromkeys(("dns_zone", "dns_recordset"), AdoptionHooks(has_room=designate.has_room)),
    **key_manager.HOOKS,
}
"""The hooks of each kind for which the defaults will not do."""
_DEFAULT_HOOKS = AdoptionHooks()
_TAG_HOOKS = AdoptionHooks(marks=lambda body: body.get("tags") or [], marked=lambda mark, project: {"tags": mark})
_MARK = re.compile(rf"{PREFIX}:[0-9a-f]+:[0-9a-f]+:[0-9a-f]+")

PARTS: dict[str, InlineMatcher] = {name: each.part for name, each in _HOOKS.items() if each.part}
"""The matcher of each kind that can be declared inside a server, by the kind's name."""


def adoption_hooks(kind: Kind) -> AdoptionHooks:
    return _HOOKS.get(kind.name, _TAG_HOOKS if kind.marked_in == "tags" else _DEFAULT_HOOKS)


def marks_on(kind: Kind, body: Json) -> list[str]:
    """Return every whole ownership mark on the object, of whichever stack. Only a server can have several."""
    texts = adoption_hooks(kind).marks(body) if kind.set_mark else []
    return [text for text in texts if isinstance(text, str) and _MARK.fullmatch(text)]


def _may_be_copy(kind: Kind, body: Json) -> bool:
    """Return whether the object may have its mark only because it was copied from an object that has it."""
    create_ids = [mark.rpartition(":")[2] for mark in marks_on(kind, body)]
    return any(
        create_id != create_id_for(body["id"]) and adoption_hooks(kind).may_be_copy(body, create_id)
        for create_id in create_ids
    )


def is_copy(kind: Kind, body: Json, fields: Json) -> bool:
    """Return whether the object has its mark by copying, given the fields of the create that the mark stands for."""
    return _may_be_copy(kind, body) and not adoption_hooks(kind).is_made_from(fields, body)


def has_inherited_mark(kind: Kind, body: Json) -> bool:
    """Return whether the cloud itself copied the mark to this object, as from an image to a server's snapshot."""
    return adoption_hooks(kind).inherits_marks and _may_be_copy(kind, body)


def mark_on(kind: Kind, body: Json) -> str:
    """Return the object's whole mark, of whichever stack; "" if it has none, or only an inherited one."""
    return "" if has_inherited_mark(kind, body) else next(iter(marks_on(kind, body)), "")


def marked_filter(kind: Kind, stack_mark: str, project_id: str) -> Query:
    """Return the narrowest list query that shows all objects of this kind with the stack's mark."""
    assert kind.collection
    by_stack = kind.collection.by_stack
    return by_stack(stack_mark) if by_stack else adoption_hooks(kind).marked(stack_mark, project_id)


def origins(kind: Kind, body: Json) -> Json:
    """Return the object's live fields, plus the unreadable ones that say what it was made from."""
    return kind.live_fields(body) | adoption_hooks(kind).origins(body)
