"""`masked`, which hides the passwords and keys that a template gives as plain text, as user data often does.

Nothing declares these values secret, so they are told by their form. Hiding too much only makes a plan less telling.
"""

import base64
import re
import zlib
from functools import lru_cache

from trueup.model.values import Secret, Value, leaves

MASK = "(secret)"
_LEVELS = 3
"""How many layers of base64 are looked through."""
_MOST_UNPACKED = 200
"""A gzip archive that grows more than this many times is hidden unread."""

_NAME = (
    r"(?:(?<!no)pass(?:word|wd|phrase)|secret|token|credential)"
    r"(?![\w-]{0,30}(?:file|path|dir|url|uri|name|type|length|ttl|authentication)\b)[\w-]{0,30}"
    r"|(?:(?<!by)pass|(?<![a-z])pwd?|psk|_private|(?:api|access|account|activation|auth|client|encryption|license|priv"
    r"|private|shared|ssl|tls|validation)[_-]?key)(?:[_-](?:data|pem|b64|base64))?"
)
_SECRET_NAME = re.compile(rf"(?i)(?:{_NAME})$")
_QUOTED = r"""(?:"(?:[^"\\\r\n]|\\.){0,500}+"|'[^'\r\n]*+')"""
_WORD = rf"(?:{_QUOTED}|\S)++"
_NO_SECRET = re.compile(r"(?i)true|false|yes|no|null|none|random|[|>][+-]?|\$\(\S*|\"?\$\{?\w+\}?\"?")
_BLOCK = re.compile(
    rf"""(?im)^(?P<indent>[ \t]*+)(?P<item>- )?["']?[\w.-]{{0,60}}?(?:(?P<logins>chpasswd)|{_NAME})["']?:"""
    r"[^\n]*+(?:\n|\Z)(?P<secret>(?:(?:(?P=indent)(?(item)  )(?:[ \t]|- )[^\n]*+|\r?)(?:\n|\Z))*+)"
)
_LOGIN = re.compile(r"(?<=[\w$.-]):(?=\S)[^\r\n]+")
_FORMS = [
    re.compile(f"(?im){form}")
    for form in (
        r"(?s:-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----\s*+(?P<secret>.*?)(?=\s?-----END |\Z))",
        rf"""(?:{_NAME})=(?P<secret>{_WORD})""",
        rf"""(?:{_NAME})\\?["']?(?::|[ \t]+=>?)[ \t]*+(?P<secret>{_QUOTED}(?=[,}}]|\s|$)|[^\r\n]+)""",
        rf"""(?<![\w-])--?[\w-]{{0,30}}?(?:{_NAME})[ \t]+(?!-)(?P<secret>{_WORD})""",
        rf"(?:identified (?:with \w+ )?by|password[ (]|requirepass|masterauth) ?(?P<secret>{_QUOTED})",
        rf"(?:requirepass|masterauth|\bbearer|authorization: basic|password\w{{0,6}} password) +(?P<secret>{_WORD})",
        rf"\b(?:mysql\w*|sshpass|useradd|usermod|login)\b[^\n]{{0,200}}? (?-i:-p) ?(?P<secret>{_WORD})",
        rf"(?:\bmysqladmin|\bmachine \S+ login)\b[^\n]{{0,200}}? password (?P<secret>{_WORD})",
        rf"\bnet user {_WORD} (?!/)(?P<secret>{_WORD})",
        rf"""\bdefine\( ?["']\w{{0,30}}?(?:{_NAME})["'], ?(?P<secret>{_QUOTED})""",
        rf"<\w{{0,30}}?(?:{_NAME})>(?P<secret>[^<\r\n]++)",
        r"\bcurl\b[^\n]{0,200}? (?:-u|--user) ?[^\s:]{1,99}:(?P<secret>\S+)",
        r"://[^\s/:@]{0,99}:(?P<secret>[^\s/]{1,200})@",
        r"\b(?:echo|printf) (?P<secret>[^\n]{1,500}?) ?\|[^\n|]{0,40}passwd\b",
        r"passwd\b[^\n<]{0,40}<<< ?(?P<secret>[^\r\n]+)",
        r"""passwd\b[^\n<]{0,40}<<-? ?["']?(?P<end>\w++)[^\n]*+\n(?P<secret>(?s:.*?))(?=\n[ \t]*+(?P=end)\s|\Z)""",
    )
]
_SUSPECT = re.compile(r"(?i)pass|secret|token|credential|pw|psk|private|key|auth|bearer|identified|net user|@| --?[pu]")
_BASE64 = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{20,}+(?:\r?\n[ \t]*+[A-Za-z0-9+/]++(?=[=\r\n]|\Z))*+={0,2}")


def masked(value: Value) -> Value:
    """Return the value with each credential in it hidden. Text keeps its other words and lines."""
    if isinstance(value, str):
        return _masked_text(value, _LEVELS)
    if isinstance(value, list):
        return [masked(item) for item in value]
    if not isinstance(value, dict):
        return value
    is_input = _is_secret_name(value.get("name"))  # A deployment's inputs are maps of a name and a value.
    return {
        name: Secret(None)
        if _may_be_secret(item) and (_is_secret_name(name) or (is_input and name in ("value", "default")))
        else masked(item)
        for name, item in value.items()
    }


def _is_secret_name(name: Value) -> bool:
    return isinstance(name, str) and bool(_SECRET_NAME.search(name))


def _may_be_secret(value: Value) -> bool:
    if isinstance(value, list | dict):
        return any(map(_may_be_secret, leaves(value)))
    return isinstance(value, str | int) and bool(text := str(value).strip()) and not _NO_SECRET.fullmatch(text)


@lru_cache(maxsize=16)  # A plan has user data twice, as sent and as text, and often for many servers.
def _masked_text(text: str, levels: int) -> str:
    text = _BASE64.sub(lambda run: MASK if _encodes_secret(run[0], levels) else run[0], text)
    if not _SUSPECT.search(text):
        return text
    text = _BLOCK.sub(_without_block, text)
    for form in _FORMS:
        text = form.sub(lambda found: _with(found, MASK) if _may_be_secret(found["secret"]) else found[0], text)
    return text


def _with(found: re.Match[str], replacement: str) -> str:
    """Return what a pattern matched, with `replacement` in place of its group `secret`."""
    return (
        found.string[found.start() : found.start("secret")]
        + replacement
        + found.string[found.end("secret") : found.end()]
    )


def _without_block(found: re.Match[str]) -> str:
    """Hide the lines below a YAML key. Under cloud-init's `chpasswd`, only the passwords of `USER:PASSWORD` go."""
    if found["logins"]:
        return _LOGIN.sub(f":{MASK}", found[0])
    return _with(found, f"{found['indent']}  {MASK}\n") if found["secret"].strip() else found[0]


def _encodes_secret(encoded: str, levels: int) -> bool:
    """Return whether base64, or a gzip archive in it, holds text with a credential."""
    digits = "".join(encoded.split()).rstrip("=")
    content = base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
    if content.startswith(b"\x1f\x8b"):
        archive = zlib.decompressobj(wbits=31)
        try:
            content = archive.decompress(content, _MOST_UNPACKED * len(content))
        except zlib.error:
            return False
        if archive.unconsumed_tail:
            return True
    text = content.decode(errors="replace")
    is_text = text.count("\N{REPLACEMENT CHARACTER}") <= len(text) // 20
    return is_text and (levels == 0 or _masked_text(text, levels - 1) != text)
