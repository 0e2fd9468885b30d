"""The user data that Nova is sent."""

import base64
import hashlib

from trueup.model.values import Json


def whole_user_data(fields: Json) -> str:
    """The text itself, or a multipart message for cloud-init if `boot_parts` go with it."""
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
    text = whole_user_data(fields)
    return base64.b64encode(text.encode()).decode() if text else fields.get("user_data_base64")
