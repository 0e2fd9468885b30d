"""The types of a kind's fields. The value checks come from them, and so does each language's schema."""

import ipaddress
from typing import Any, Literal

from msgspec import Struct

from trueup.model.values import Value

_PYTHON_TYPES: dict[str, tuple[Any, str]] = {
    "string": (str, "a string"),
    "integer": (int, "a whole number"),
    "list": (list, "a list"),
    "map": (dict, "a map"),
}


class FieldType(Struct, frozen=True):
    """The values that a field, or a part of one, can have. Write one with the constants and functions below."""

    name: Literal["any", "string", "integer", "boolean", "ip_address", "cidr", "reference", "list", "map"]
    allowed: tuple[Value, ...] = ()
    least: int | None = None
    most: int | None = None
    """The greatest integer, or the greatest length of a string."""
    item: "FieldType | None" = None
    """The type of a list's items. None leaves them unchecked."""
    members: "dict[str, FieldType]" = {}
    """The types of a map's entries, by key. Empty if the map takes any keys."""
    required: tuple[str, ...] = ()
    """The members that a template must state, and not as empty text."""

    def fault(self, value: Value) -> str:
        """Return what is wrong with a known value, in words that follow the field's name, or ""."""
        python_type, noun = _PYTHON_TYPES.get(self.name, (object, ""))
        if not isinstance(value, python_type):
            return f"is not {noun}"
        if self.allowed and value not in self.allowed:
            return f"is not one of {', '.join(map(str, self.allowed))}"
        if self.name == "boolean" and value not in (True, False):
            return "is not true or false"
        if self.name == "ip_address" and not _parses(ipaddress.ip_address, value or "::"):
            return "is not an IP address"
        if self.name == "cidr" and not _parses(ipaddress.ip_interface, value):
            return "is not a network such as 192.0.2.0/24"
        if self.least is not None and value < self.least:
            return f"is below {self.least}"
        if self.most is not None and (len(value) if self.name == "string" else value) > self.most:
            return f"is longer than {self.most} characters" if self.name == "string" else f"is above {self.most}"
        for item in value if self.item else ():
            if self.item and item is not None and (fault := self.item.fault(item)):
                return f"has an entry that {fault}" if isinstance(item, dict) else f"has {item!r}, which {fault}"
        if missing := [key for key in self.required if value.get(key) in (None, "")]:
            return f"has no {missing[0]}"
        for key, member in self.members.items():
            if value.get(key) is not None and (fault := member.fault(value[key])):
                return f"has a value for {key} that {fault}"
        return ""


def _parses(parse: Any, value: Value) -> bool:
    try:
        return bool(parse(str(value)))
    except ValueError:
        return False


ANY, STRING, BOOLEAN, CIDR = FieldType("any"), FieldType("string"), FieldType("boolean"), FieldType("cidr")
IP_ADDRESS = FieldType("ip_address")
"""An IPv4 or IPv6 address, or empty text for none."""
REFERENCE = FieldType("reference")
"""The name or id of another object. `Field.refers` has its collection, in which the planner looks it up."""


def string(longest: int) -> FieldType:
    """Return the type of a text with at most this many characters."""
    return FieldType("string", most=longest)


def integer(least: int | None = None, most: int | None = None) -> FieldType:
    """Return the type of a whole number, whose bounds are inclusive."""
    return FieldType("integer", least=least, most=most)


def choice(*allowed: str | int) -> FieldType:
    """Return the type that has only these strings, or only these integers."""
    return FieldType("string" if isinstance(allowed[0], str) else "integer", allowed)


def list_of(item: FieldType | None = None) -> FieldType:
    return FieldType("list", item=item)


def map_of(*required: str, **members: FieldType) -> FieldType:
    """Return the type of a map with these members, or with any keys if there are none."""
    return FieldType("map", members=members, required=required)
