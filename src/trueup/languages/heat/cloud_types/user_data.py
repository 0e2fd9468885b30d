"""What a server is given at its first boot."""

import base64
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
    if data_format == "RAW":
        return {"user_data": text}
    metadata = context.metadata
    if _is_ignition(reveal(text)):
        return {"user_data": _ignition_with([text, metadata]) if metadata else text}
    parts = _boot_parts([text or "", metadata, login])
    return {"user_data": text, "boot_parts": None if reveal(parts) == [] else parts}


@on_plain_values
def _boot_parts(arguments: Value) -> list[Json]:
    """cloud-init runs scripts and configs as they are, so mostly nothing need go with them."""
    text, metadata, login = arguments
    parts = [{"subtype": "cloud-config", "text": f"#cloud-config\nuser: {login}\n"}] if login else []
    if metadata or "/opt/aws/bin/" in text:
        parts.append({"subtype": "cloud-boothook", "text": _boothook(metadata)})
    return parts


def _boothook(metadata: Json) -> str:
    """Put the resource's metadata, and the cfn tools, where scripts look for them."""
    lines = ["#!/bin/sh", _LINK_TOOLS]
    if metadata:
        first, second = _METADATA_FILES
        encoded = base64.encodebytes(json.dumps(metadata).encode()).decode()
        lines += [
            f"mkdir -p {first.rpartition('/')[0]} {second.rpartition('/')[0]}",
            "umask 077",
            f"base64 -d > {first} <<'END-OF-METADATA'\n{encoded}END-OF-METADATA",
            f"cp {first} {second}",
        ]
    return "\n".join([*lines, "exit 0", ""])


def _is_ignition(text: Value) -> bool:
    try:
        config = json.loads(text)
        return bool(config["ignition"]["version"]) and isinstance(config.get("storage", {}).get("files", []), list)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False


@on_plain_values
def _ignition_with(arguments: Value) -> str:
    config, metadata = json.loads(arguments[0]), arguments[1]
    contents = {"source": "data:," + quote(json.dumps(metadata))}
    place = {"filesystem": "root"} if str(config["ignition"]["version"]).startswith("2.") else {}
    files = config.setdefault("storage", {}).setdefault("files", [])
    files += [{"path": path, "mode": 0o640, "contents": contents, **place} for path in _METADATA_FILES]
    return json.dumps(config)
