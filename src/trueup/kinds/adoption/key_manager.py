"""The adoption hooks of Barbican's kinds. It has no filter on metadata, so a search for marks reads every object."""

from contextlib import suppress

from trueup.kinds.adoption.hooks import AdoptionHooks
from trueup.kinds.key_manager.collections import PAYLOADS
from trueup.kinds.key_manager.container import entries_of
from trueup.kinds.key_manager.order import marks_of
from trueup.kinds.key_manager.secret import content_of
from trueup.model.cloud_view import CloudView
from trueup.model.marks import MARK_PROPERTY
from trueup.model.records import Record
from trueup.model.values import Json


def _compare_payload(record: Record, stated: Json, body: Json, cloud_view: CloudView, candidates: object) -> None:
    """Count the template's payload as applied only if the secret has it, but for the white space around it."""
    if isinstance(stated.get("payload"), str) and (read := cloud_view.get(PAYLOADS, body["id"])):
        with suppress(ValueError):  # The plan reports a payload that is not in its encoding.
            if read.get("payload", b"").strip() != content_of(stated).strip():
                del record.fields["payload"]


HOOKS = {
    "secret": AdoptionHooks(
        marks=lambda body: [body["metadata"].get(MARK_PROPERTY)],
        marked=lambda mark, project: {},
        settle=_compare_payload,
        settles=("payload", "payload_content_encoding"),
    ),
    "secret_container": AdoptionHooks(members=lambda body, cloud_view: [each["secret"] for each in entries_of(body)]),
    "key_order": AdoptionHooks(marks=marks_of, marked=lambda mark, project: {}),
}
