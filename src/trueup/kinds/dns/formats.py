"""What Designate takes as a name, and as the data of a record. Types that only some releases have are left to it."""

import re
from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address

_NAME = r"(?!.{255})(?:(?!-)[A-Za-z0-9_-]{1,63}(?<!-)\.)+"
_LONGEST_STRING = 255
_LARGEST_NUMBER = 65535


def name_fault(name: str) -> str:
    """Return what is wrong with an absolute name, in words that follow the field's name, or ""."""
    if re.fullmatch(_NAME, name):
        return ""
    if re.fullmatch(_NAME, f"{name}."):
        return "must end with a dot"
    return "is not a DNS name: up to 254 characters, in labels of up to 63 ASCII letters, digits, `_` and inner `-`"


def is_within(name: str, zone: str) -> bool:
    """Return whether a name is a zone's own, or is below it."""
    return f".{name}".endswith(f".{zone}")


def _is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == '"' and not re.search(r'\n|(?<!\\)"', text.strip('"'))


def _is_text(data: str) -> bool:
    """Return whether this is one word, one quoted string, or a long text that is split into quoted strings."""
    if len(data) <= _LONGEST_STRING:
        return _is_quoted(data) or bool(re.fullmatch(r'(?!")\S*(?<!["\\])', data))
    strings = [f'"{each}"' for each in data.strip('"').split('" "')]
    return all(len(each) <= _LONGEST_STRING and _is_quoted(each) for each in strings)


def _matching(pattern: str) -> Callable[[str], bool]:
    """Return a test for a pattern, whose groups are numbers of 16 bits."""
    return lambda data: (
        bool(found := re.fullmatch(pattern, data))
        and all(int(number) <= _LARGEST_NUMBER for number in (found.groups() if found else ()))
    )


_HOST = _matching(_NAME), "a name that ends with a dot"
_QUOTING = "Text with spaces goes in double quotes, inside which a quote needs a backslash"
_FORMATS: dict[str, tuple[Callable[[str], object], str]] = {
    "A": (IPv4Address, "an IPv4 address"),
    "AAAA": (IPv6Address, "an IPv6 address"),
    **dict.fromkeys(("CNAME", "NS", "PTR"), _HOST),
    "MX": (_matching(r"([0-9]{1,5}) \S*\."), "like `10 mail.example.org.`"),
    "SRV": (_matching(rf"([0-9]{{1,5}}) ([0-9]{{1,5}}) ([0-9]{{1,5}}) {_NAME}"), "like `10 5 5060 sip.example.org.`"),
    "SSHFP": (_matching(r"[0-9] [0-9] [0-9A-Fa-f]{10,}"), "an algorithm, a type and a fingerprint in hexadecimal"),
    "CAA": (_matching(r"([0-9]{1,3}) \w+ .+"), "like `0 issue example.org`"),
    "SPF": (lambda data: _is_quoted(f'"{data}"' if " " not in data else data), f"valid text. {_QUOTING}"),
    "TXT": (_is_text, f'valid text. {_QUOTING}, and more than 255 characters are split, as in `"one" "two"`'),
}


def record_fault(type: str, data: str) -> str:
    """Return what a record of this type must be, if this data is not that, or else ""."""
    accepts, wanted = _FORMATS.get(type, (bool, "some text"))
    try:
        return "" if accepts(data) else wanted
    except ValueError:
        return wanted
