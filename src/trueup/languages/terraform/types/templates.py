"""The types of the template and cloudinit providers. Their results are rendered on every run, and never stored."""

import base64
import gzip
import hashlib

from trueup.languages.terraform.hcl import STRING, convert
from trueup.languages.terraform.hcl.functions import call
from trueup.languages.terraform.hcl.values import mark
from trueup.languages.terraform.resource_type import ResourceContext, TerraformType, live
from trueup.languages.terraform.schema import Values, blocks, boolean, string, string_map
from trueup.model.values import UNKNOWN, Json, Value, has_secret, is_known, reveal


def _result(context: ResourceContext, rendered: str) -> Json:
    secret = has_secret(context.values)
    return {"rendered": mark(rendered, secret), "id": mark(hashlib.sha256(rendered.encode()).hexdigest(), secret)}


def _template_file(context: ResourceContext) -> Value:
    values = context.values
    if "filename" in values and not is_known(values):
        return UNKNOWN  # A step may write the file.
    span = values.spans.get("template") or values.spans.get("filename") or values.span
    function, source = ("templatefile", values["filename"]) if "filename" in values else ("templatestring", "")
    arguments = [values.get("template", source), values.get("vars", {})]
    rendered = reveal(convert(call(function, arguments, [span, span], span, context.host), STRING, span))
    return _result(context, rendered) if is_known(values) else UNKNOWN


def _part(part: Values, boundary: str) -> str:
    headers = {
        "Content-Disposition": part.get("filename") and f'attachment; filename="{part["filename"]}"',
        "Content-Transfer-Encoding": "7bit",
        "Content-Type": part.get("content_type") or "text/plain",
        "Mime-Version": "1.0",
        "X-Merge-Type": part.get("merge_type"),
    }
    lines = [f"--{boundary}", *(f"{name}: {value}" for name, value in headers.items() if value), "", part["content"]]
    return "\r\n".join(lines) + "\r\n"


def _cloudinit(context: ResourceContext) -> Json:
    values: Value = reveal(context.values)
    if values["gzip"] and not values["base64_encode"]:
        context.fail("gzip needs base64_encode", "base64_encode", "Set gzip = false as well.")
    if "part" not in values:
        context.fail("there must be at least one part")
    boundary = values["boundary"]
    head = f'Content-Type: multipart/mixed; boundary="{boundary}"\nMIME-Version: 1.0\r\n\r\n'
    message = head + "".join(_part(part, boundary) for part in values["part"]) + f"--{boundary}--\r\n"
    if not values["base64_encode"]:
        return _result(context, message)
    content = gzip.compress(message.encode(), mtime=0) if values["gzip"] else message.encode()
    return _result(context, base64.b64encode(content).decode())


_TEMPLATE_FILE = TerraformType(
    arguments={"template": string(), "filename": string(), "vars": string_map()},
    attributes={"rendered": live("rendered")},
    fetch=_template_file,
    takes_unknowns=True,
    is_pure=True,
    exclusive=(("template", "filename"),),
)
_PART = {"content": string(required=True), **{name: string() for name in ("content_type", "filename", "merge_type")}}
_CLOUDINIT = TerraformType(
    arguments={
        "gzip": boolean(default=True),
        "base64_encode": boolean(default=True),
        "boundary": string(default="MIMEBOUNDARY"),
        "part": blocks(_PART, required=True),
    },
    attributes={"rendered": live("rendered")},
    fetch=_cloudinit,
    is_pure=True,
)
_BY_NAME = {"template_file": _TEMPLATE_FILE, "cloudinit_config": _CLOUDINIT, "template_cloudinit_config": _CLOUDINIT}
TYPES = {prefix + name: type for name, type in _BY_NAME.items() for prefix in ("", "data.")}
