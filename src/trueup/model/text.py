"""Turning a file's bytes into text."""

import codecs

from trueup.model.diagnostics import Diagnostic, Span, TrueupError

_BYTE_ORDER_MARKS = [(codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16")]


def decode(content: bytes, path: str) -> str:
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if content.startswith(mark)), "utf-8-sig")
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        before = content[: error.start].split(b"\n")
        span = Span(path, len(before), len(before[-1]) + 1)
        raise TrueupError(Diagnostic(f"{path} is not UTF-8 text", span, "Save it as UTF-8.")) from None
