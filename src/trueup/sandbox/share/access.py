"""Manila's access rules."""

import ipaddress
import re
import secrets

from ..cloud_state import CloudState, new_id, step
from ..errors import Refusal
from ..routes import Call
from ..table import Row
from .common import checked_metadata, manila, request_for, view

_TYPES = {"NFS": "ip", "CIFS": "user", "CEPHFS": "cephx"}
"""The type of rule that the driver can apply, by protocol."""
_PATTERNS = {"user": r'(?![.\s]+$)[^"/\[\]:;|=,+*?<>]{4,255}', "cert": ".{1,64}", "cephx": r"[ -\-/-~]+"}


def _target(type: str, to: str) -> object:
    """Return what a rule admits, in a form that is equal for two spellings of one network."""
    if type != "ip":
        if not re.fullmatch(_PATTERNS.get(type, "(?!)"), to):
            raise Refusal(400, f"Invalid access of type {type}.")
        return to
    try:
        return ipaddress.ip_network(to)
    except ValueError as error:
        raise Refusal(400, str(error)) from None


def _require_available(share: Row) -> None:
    if share["status"] != "available":
        raise Refusal(400, "Access rules cannot change while the share lacks a valid host or is in an invalid state.")


def allow(call: Call, share: Row, given: Row) -> Row:
    type, to, level = str(given.get("access_type")), str(given.get("access_to")), given.get("access_level") or "rw"
    target, rules = _target(type, to), call.cloud.share_rules
    if level not in ("rw", "ro"):
        raise Refusal(400, f"Invalid share access level: {level}.")
    _require_available(share)
    if any(
        r["access_type"] == type and _target(type, r["access_to"]) == target
        for r in rules.where("share_id", share["id"])
    ):
        raise Refusal(400, f"Share access {type}:{to} exists.")
    row = {"id": new_id(), "share_id": share["id"], "access_type": type, "access_to": to, "access_level": level}
    row |= {"state": "queued_to_apply", "access_key": None, "metadata": checked_metadata(given.get("metadata") or {})}
    call.cloud.schedule(_share_rule_settled, row["id"])
    return {"access": view(call, rules.add(row | {"created_at": call.cloud.micro_stamp(), "_project": call.project}))}


def deny(call: Call, share: Row, given: Row) -> None:
    row = call.find(call.cloud.share_rules, given.get("access_id"), "Share access rule")
    _require_available(share)
    call.cloud.share_rules.update(row, state="queued_to_deny")
    call.cloud.schedule(_share_rule_settled, row["id"])


@step
def _share_rule_settled(cloud: CloudState, id: str) -> None:
    if not (row := cloud.share_rules.get(id)):
        return
    if row["state"] == "queued_to_deny":
        cloud.share_rules.remove(row)
    elif row["access_type"] != _TYPES[cloud.shares[row["share_id"]]["share_proto"]]:
        cloud.share_rules.update(row, state="error")
    else:
        key = secrets.token_urlsafe() if row["access_type"] == "cephx" else None
        cloud.share_rules.update(row, state="active", access_key=key)


@manila("GET", "/share-access-rules")
def list_rules(call: Call) -> Row:
    share = call.find(call.cloud.shares, call.param("share_id"), "Share", 400)
    return {"access_list": [view(call, row) for row in call.cloud.share_rules.where("share_id", share["id"])]}


@manila("PUT", "/share-access-rules/*")
def update_rule(call: Call, id: str) -> Row:
    call.min_version(88)
    row, level = (
        call.find(call.cloud.share_rules, id, "Share access rule"),
        request_for(call, "update_access").get("access_level"),
    )
    if level not in ("rw", "ro") or row["state"] != "active":
        raise Refusal(400, "Invalid share access level, or the rule is not active.")
    call.cloud.schedule(_share_rule_settled, id)
    return {"access": view(call, call.cloud.share_rules.update(row, access_level=level, state="queued_to_update"))}
