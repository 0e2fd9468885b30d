"""The check that the cloud has the API extension which adds a field."""

from collections.abc import Iterator

from trueup.model.kind import Draft, Finding, Kind
from trueup.model.values import is_known


def check_extensions(kind: Kind, draft: Draft) -> Iterator[Finding]:
    """Report each field that the step sets to other than its default, and whose `Field.extension` the cloud lacks."""
    for name, field in kind.fields.items():
        if not (field.extension and kind.collection and name in draft.changed):
            continue
        if is_known(value := draft.fields.get(name)) and value not in (None, "", field.default):
            reply = draft.cloud_view.read(kind.collection.service, "/extensions")
            if reply and all(each["alias"] != field.extension for each in reply["extensions"]):
                message = f"{name} needs the extension {field.extension}, which this cloud lacks"
                yield Finding(message, name, "Leave it out.")
