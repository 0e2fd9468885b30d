"""Keeps what was made from an instance's IPv6 address, when such addresses are spelt anew.

The provider put such an address in brackets before 3.2, and so did trueup's first release for any provider.
"""

from collections.abc import Callable

from trueup.languages.terraform.resource_type import ResourceContext
from trueup.languages.terraform.schema import Values
from trueup.model.objects import Object
from trueup.model.records import Record
from trueup.model.values import Json, reveal

_AS_PROVIDER = "IPv6 as the provider"
"""As a server's trait: its own addresses are spelt as the provider would. Without it, they have brackets."""
_PLAIN = "plain IPv6"
"""As a server's trait: its boot data was made with addresses that have no brackets."""
_BOOT_DATA = ("user_data", "user_data_base64", "personality")


def _record(context: ResourceContext) -> Record | None:
    return next((each for each in context.eval_context.recorded(context.address) if each.kind == "server"), None)


def spelt(context: ResourceContext, address: str) -> str:
    """Return an instance's address, of either version, as its attributes show it.

    A server of the first release keeps its brackets, since outputs and any other resource may have been made from them.
    """
    if ":" in address and (record := _record(context)) and _AS_PROVIDER not in record.traits:
        return f"[{address}]"
    return context.spelling.of(address)


def keep_spelling(context: ResourceContext, server: Object, boot_data: Callable[[Values], Json]) -> None:
    """Give a server its traits, and each applied field of its boot data that differs only by the spelling."""
    record = _record(context)
    server.traits = (_AS_PROVIDER,) if record is None or _AS_PROVIDER in record.traits else ()
    if not context.spelling.is_used:
        return
    server.traits += () if context.spelling.has_brackets else (_PLAIN,)
    if record is None or record.traits == server.traits:
        return
    applied = reveal(record.fields)
    edited = [name for name in _BOOT_DATA if name in applied and applied[name] != reveal(server.fields.get(name))]
    if edited and isinstance(values := context.respelt(), Values):
        former = boot_data(values)
        if all(applied[name] == reveal(former.get(name)) for name in edited):
            server.fields |= {name: former[name] for name in edited}
            server.traits = record.traits
