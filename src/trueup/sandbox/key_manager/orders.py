"""Barbican's orders. The keys that they generate are random bytes, also where they stand for a key pair."""

import secrets

from .. import schema
from ..cloud_state import CloudState, step
from ..errors import Refusal
from ..routes import Call, pick
from ..table import Row
from .common import add, barbican, checked, claim, found, listed, own_rows, ref, view
from .containers import TABLE, add_container
from .secrets import FIELDS, add_secret, store

_ALGORITHMS = {"key": "aes des 3des hmacsha1 hmacsha256 hmacsha384 hmacsha512", "asymmetric": "rsa dsa ec"}


def _view(call: Call, order: Row) -> Row:
    return view(call, "orders", order) | (ref(call, *order["_made"]) if "_made" in order else {})


@barbican("POST", "/orders", 202)
def create_order(call: Call) -> Row:
    given = checked(call, {"type": schema.one_of("key", "asymmetric"), "meta": schema.mapping}, "type", "meta")
    known = schema.record(FIELDS, ("algorithm", "bit_length"), "meta")(pick(given["meta"], FIELDS))
    if known["bit_length"] % 8 and known["algorithm"].lower() != "ec":
        raise Refusal(400, "No support for value set on field 'bit_length': Must be a multiple of 8")
    claim(call, "orders")
    expiration = f"{known['expiration']}.000000" if "expiration" in known else None
    meta = given["meta"] | {"name": known.get("name"), "expiration": expiration}
    order = add(call, "orders", {"type": given["type"], "meta": meta, "status": "PENDING", "_key": known})
    call.cloud.schedule(order_processed, order["id"])
    return ref(call, "orders", order["id"])


@step
def order_processed(cloud: CloudState, order_id: str) -> None:
    if not (order := cloud.orders.get(order_id)):
        return
    call, key = Call.internal(cloud, "key-manager", order["_project"], {"user_id": order["creator_id"]}), order["_key"]
    if key["algorithm"].lower() not in _ALGORITHMS[order["type"]].split():
        reason = "Process TypeOrder issue seen - Secret generate supported plugin not found.."
        cloud.orders.update(order, status="ERROR", error_status_code="400", error_reason=reason)
        return

    def generate(secret_type: str, content: bytes) -> str:
        secret = add_secret(call, key | {"secret_type": secret_type})
        store(call, secret, content, key.get("payload_content_type", "application/octet-stream"))
        return str(secret["id"])

    if order["type"] == "key":
        made = ["secrets", generate("symmetric", secrets.token_bytes(key["bit_length"] // 8))]
    else:
        entries = [[f"{half}_key", generate(half, secrets.token_hex(32).encode())] for half in ("private", "public")]
        if passphrase := order["meta"].get("passphrase"):
            entries.append(["private_key_passphrase", generate("passphrase", str(passphrase).encode())])
        made = [TABLE, add_container(call, key.get("name"), "rsa", entries)["id"]]
    cloud.orders.update(order, status="ACTIVE", sub_status="Unknown", sub_status_message="Unknown", _made=made)


@barbican("GET", "/orders")
def list_orders(call: Call) -> Row:
    return listed(call, "orders", own_rows(call, "orders"), _view)


@barbican("GET", "/orders/*")
def show_order(call: Call, order_id: str) -> Row:
    return _view(call, found(call, "orders", order_id))


@barbican("DELETE", "/orders/*", 204)
def delete_order(call: Call, order_id: str) -> None:
    """Remove the order. What it has generated stays."""
    call.cloud.orders.remove(found(call, "orders", order_id))
