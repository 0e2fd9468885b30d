"""Building and comparing the user data and the files that Nova gives to a guest."""

import base64
import gzip
import hashlib
import re
import zlib

from trueup.model.values import Json, Value

MAX_ENCODED = 65535
LAST_WITH_PERSONALITY = (2, 56)
_MAX_SHOWN = 2**19
"""An archive that unpacks to more bytes than this is shown by its digest. MIME parts share this room."""
_BASE64_PART = re.compile(
    r"(?im)^(Content-Transfer-Encoding: base64\r?\n(?:[^\r\n]+\r?\n){0,20}\r?\n)((?:[\w+/=]+\r?\n)+)"
)


def whole_user_data(fields: Json) -> str:
    """Return `user_data` itself, or a multipart message for cloud-init if `boot_parts` go with it."""
    text, parts = fields.get("user_data") or "", fields.get("boot_parts")
    if not parts:
        return text
    from email import message_from_string
    from email.mime.multipart import MIMEMultipart
    from email.mime.text import MIMEText

    message = MIMEMultipart(boundary="part-" + hashlib.sha256(text.encode()).hexdigest()[:32])
    for part in parts:
        message.attach(MIMEText(part["text"], part["subtype"]))
    if (inner := message_from_string(text)).is_multipart():
        message.attach(inner)
    elif text:
        # cloud-init tells what a plain part is by its first line.
        message.attach(MIMEText(text))
    return message.as_string()


def encoded_user_data(fields: Json) -> str | None:
    """Return the user data in base64, as Nova takes it, or None if there is none."""
    text = whole_user_data(fields)
    return base64.b64encode(text.encode()).decode() if text else fields.get("user_data_base64")


def encoded_personality(fields: Json) -> list[Json] | None:
    """Return the files to write into the guest, as Nova takes them, or None if there are none."""
    files = fields.get("personality", {}).items()
    return [{"path": path, "contents": base64.b64encode(text.encode()).decode()} for path, text in files] or None


def same_unpacked(wanted: Value, applied: Value) -> bool:
    """Return whether two base64 values are gzip archives of the same content.

    The archive of one text differs between versions of Python and of zlib, which is no reason to replace a server.
    """
    if not all(isinstance(each, str) and len(each) <= MAX_ENCODED for each in (wanted, applied)):
        return False
    try:
        return gzip.decompress(base64.b64decode(wanted)) == gzip.decompress(base64.b64decode(applied))
    except (OSError, EOFError, ValueError, zlib.error):
        return False


def _unpacked(encoded: str, room: int = _MAX_SHOWN) -> str:
    """Return the text in base64, which may be a gzip archive. For other content, return its size and digest."""
    try:
        content = base64.b64decode(encoded)
    except ValueError:
        return encoded
    try:
        if not content.startswith(b"\x1f\x8b"):
            return content.decode()
        archive = zlib.decompressobj(wbits=31)
        text = archive.decompress(content, room)
        if archive.eof and not archive.unused_data:
            return text.decode()
    except (ValueError, zlib.error):
        pass
    return f"({len(content)} bytes with SHA-256 {hashlib.sha256(content).hexdigest()})\n"


def readable_text(text: str) -> str:
    """Return user data with each of its base64 MIME parts decoded."""
    room = _MAX_SHOWN // (len(_BASE64_PART.findall(text)) or 1) + 1
    return _BASE64_PART.sub(lambda part: part[1] + _unpacked(part[2], room).removesuffix("\n") + "\n", text)


def readable_base64(encoded: str) -> str:
    """Return encoded user data as cloud-init reads it."""
    return readable_text(_unpacked(encoded))
