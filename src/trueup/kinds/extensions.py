"""The checks that the cloud has the API extension which adds a field or a kind."""

from collections.abc import Iterator

from trueup.model.cloud import Service
from trueup.model.kind import Draft, Finding, Kind
from trueup.model.values import is_known


def _lacks(draft: Draft, service: Service, alias: str) -> bool:
    reply = draft.cloud_view.read(service, "/extensions")
    return bool(reply and all(each["alias"] != alias for each in reply["extensions"]))


def needs_extension(draft: Draft, alias: str, what: str) -> Iterator[Finding]:
    """Report that Neutron lacks the extension that `what` needs."""
    if _lacks(draft, "network", alias):
        yield Finding(f"{what} needs Neutron's extension {alias}, which this cloud lacks")


def check_extensions(kind: Kind, draft: Draft) -> Iterator[Finding]:
    """Report each field that the step sets to other than its default, and whose `Field.extension` the cloud lacks."""
    for name, field in kind.fields.items():
        if not (field.extension and kind.collection and name in draft.changed):
            continue
        if is_known(value := draft.fields.get(name)) and value not in (None, "", field.default):
            if _lacks(draft, kind.collection.service, field.extension):
                message = f"{name} needs the extension {field.extension}, which this cloud lacks"
                yield Finding(message, name, "Leave it out.")
