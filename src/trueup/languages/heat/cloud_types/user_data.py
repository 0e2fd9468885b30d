"""What a server is given at its first boot."""

import base64
import hashlib
import json
from urllib.parse import quote

from trueup.languages.heat.cloud_types.common import filled, item
from trueup.languages.heat.functions import on_plain_values
from trueup.languages.heat.types import Context
from trueup.model.values import Json, Value, reveal

_METADATA_FILES = ("/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data")
_LINK_TOOLS = "if command -v cfn-create-aws-symlinks >/dev/null; then cfn-create-aws-symlinks; fi"


def user_data_fields(context: Context, name: str, data_format: str, login: str = "") -> Json:
    """The server's fields for the property `name`, which holds text or the id of a software config."""
    text = context.properties[name]
    if (config := context.config(text)) is not None:
        text = item(config, "config")
        if isinstance(reveal(text), dict):
            context.error(f"{name} must be text, not a structured config", context.properties.span(name))
            return {}
    text = filled(text)
    wrapped = None if data_format == "RAW" else _wrapped([text or "", context.metadata, login])
    return {"user_data": text, "wrapped_user_data": filled(wrapped)}


@on_plain_values
def _wrapped(arguments: Value) -> str:
    """cloud-init runs scripts and configs as they are, so this is empty unless more must go with the text."""
    text, metadata, login = arguments
    if ignition := _as_ignition(text):
        return _ignition_with(ignition, metadata) if metadata else ""
    parts = [("cloud-config", f"#cloud-config\nuser: {login}\n")] if login else []
    if metadata or "/opt/aws/bin/" in text:
        parts.append(("cloud-boothook", _boothook(metadata)))
    return _multipart(parts, text) if parts else ""


def _boothook(metadata: Json) -> str:
    """Put the resource's metadata, and the cfn tools, where scripts look for them."""
    lines = ["#!/bin/sh", _LINK_TOOLS]
    if metadata:
        first, second = _METADATA_FILES
        encoded = base64.encodebytes(json.dumps(metadata, sort_keys=True).encode()).decode()
        lines += [
            "umask 077",
            f"mkdir -p {first.rpartition('/')[0]} {second.rpartition('/')[0]}",
            f"base64 -d > {first} <<'END-OF-METADATA'\n{encoded}END-OF-METADATA",
            f"cp {first} {second}",
        ]
    return "\n".join([*lines, "exit 0", ""])


def _multipart(parts: list[tuple[str, str]], text: str) -> str:
    from email import message_from_string
    from email.mime.multipart import MIMEMultipart
    from email.mime.text import MIMEText

    message = MIMEMultipart(boundary="part-" + hashlib.sha256(repr((parts, text)).encode()).hexdigest()[:32])
    for subtype, content in parts:
        message.attach(MIMEText(content, subtype))
    if (inner := message_from_string(text)).is_multipart():
        message.attach(inner)
    elif text:
        # cloud-init tells what a plain part is by its first line.
        message.attach(MIMEText(text, "plain", "us-ascii" if text.isascii() else "utf-8"))
    return message.as_string()


def _as_ignition(text: str) -> Value:
    try:
        config = json.loads(text)
        is_usable = config["ignition"]["version"] and isinstance(config.get("storage", {}).get("files", []), list)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return config if is_usable else None


def _ignition_with(config: Json, metadata: Json) -> str:
    contents = {"source": "data:," + quote(json.dumps(metadata, sort_keys=True))}
    place = {"filesystem": "root"} if str(config["ignition"]["version"]).startswith("2.") else {}
    files = config.setdefault("storage", {}).setdefault("files", [])
    files += [{"path": path, "mode": 0o640, "contents": contents, **place} for path in _METADATA_FILES]
    return json.dumps(config)
