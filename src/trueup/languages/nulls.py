"""When a null that stands for an empty value, such as port security that is off, applies to an object."""

from collections.abc import Container

from trueup.model.records import Record
from trueup.model.values import Json


def without_idle_nulls(fields: Json, nulled: Container[str], key: str, records: list[Record]) -> Json:
    """Return an object's fields, without those in `nulled` for which the existing object was never given a value.

    Earlier releases took a null as not stated, so an unchanged template would otherwise take a firewall away.
    """
    own = [each.fields | each.intended for each in records if each.key == key and not each.retired]
    return {name: value for name, value in fields.items() if name not in nulled or not own or name in own[0]}
