"""Keeps an existing server whose boot data has another instance's IPv6 address, when that address is spelt anew.

The provider put such an address in brackets before 3.2, and so did trueup's first release for any provider.
"""

from collections.abc import Callable

from trueup.languages.terraform.resource_type import ResourceContext
from trueup.languages.terraform.schema import Values
from trueup.model.objects import Object
from trueup.model.values import Json, reveal

_PLAIN = ("plain IPv6",)
"""As a server's traits: it was made with addresses that have no brackets."""
_BOOT_DATA = ("user_data", "user_data_base64", "personality")


def keep_spelling(context: ResourceContext, server: Object, boot_data: Callable[[Values], Json]) -> None:
    """Give a server back each field of its boot data that differs from the applied one only by that spelling."""
    if not context.spelling.is_used:
        return
    server.traits = () if context.spelling.has_brackets else _PLAIN
    records = context.eval_context.recorded(context.address)
    record = next((each for each in records if each.key == server.key), None)
    if record is None or record.traits == server.traits:
        return
    applied = reveal(record.fields)
    edited = [name for name in _BOOT_DATA if name in applied and applied[name] != reveal(server.fields.get(name))]
    if edited and isinstance(values := context.respelt(), Values):
        former = boot_data(values)
        if all(applied[name] == reveal(former.get(name)) for name in edited):
            server.fields |= {name: former[name] for name in edited}
            server.traits = record.traits
