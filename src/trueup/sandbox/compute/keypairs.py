"""Nova's key pairs. They belong to the user, not to the project."""

import base64
import hashlib
from urllib.parse import urlencode

from .. import quotas, schema
from ..errors import Refusal
from ..lists import refuse_unknown_params
from ..routes import Call, Reply, nova, pick
from ..table import Row


def find_keypair(call: Call, name: str) -> Row | None:
    return call.cloud.keypairs.get(f"{call.user}/{name}")


def _find(call: Call, name: str) -> Row:
    if keypair := find_keypair(call, name):
        return keypair
    raise Refusal(404, f"Keypair {name} not found for user {call.user}")


def _generate() -> tuple[str, str]:
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    private = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption())
    public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    return f"{public.decode()} Generated-by-Nova", private.decode()


def _fingerprint(public_key: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    try:
        load_ssh_public_key(public_key.encode())
        return hashlib.md5(base64.b64decode(public_key.split(" ")[1]), usedforsecurity=False).digest().hex(":")
    except (ValueError, IndexError, UnsupportedAlgorithm):
        raise Refusal(400, "Keypair data is invalid: failed to generate fingerprint") from None


def _view(call: Call, keypair: Row) -> Row:
    return pick(keypair, ("name", "public_key", "fingerprint")) | call.added((2, {"type": "ssh"}))


@nova("POST", "/os-keypairs")
def create_keypair(call: Call) -> Reply:
    name = schema.matching(r"[\w @.-]{1,255}" if call.minor >= 92 else r"[\w -]{1,255}")
    fields = {"name": name, "public_key": schema.string}
    fields |= call.added((2, {"type": schema.one_of("ssh", "x509")}), (10, {"user_id": schema.string}))
    given = schema.payload(call, "keypair", fields, ["name", *["public_key"] * (call.minor >= 92)])
    if given.get("user_id", call.user) != call.user:
        call.operator_only("os_compute_api:os-keypairs:create")
    if (
        0
        <= quotas.limit(call.cloud, "key_pairs", call.project)
        <= len(call.cloud.keypairs.having("user_id", call.user))
    ):
        raise Refusal(403, "Quota exceeded, too many key pairs.")
    if find_keypair(call, given["name"]):
        raise Refusal(409, f"Key pair '{given['name']}' already exists.")
    public_key, private_key = (given["public_key"], None) if "public_key" in given else _generate()
    keypair = {
        "id": f"{call.user}/{given['name']}",
        "name": given["name"],
        "public_key": public_key,
        "fingerprint": _fingerprint(public_key),
        "user_id": call.user,
        "created_at": call.cloud.micro_stamp(),
    }
    body = _view(call, call.cloud.keypairs.add(keypair)) | {"user_id": call.user}
    return Reply(
        201 if call.minor >= 2 else 200, {"keypair": body | ({"private_key": private_key} if private_key else {})}
    )


@nova("GET", "/os-keypairs")
def list_keypairs(call: Call) -> Row:
    refuse_unknown_params(call, {"user_id", "limit", "marker"})
    marker, asked = call.param("marker"), call.param("limit") or ""
    if marker and not find_keypair(call, marker):
        raise Refusal(400, f"Marker {marker} could not be found.")
    rows = sorted(call.cloud.keypairs.having("user_id", call.user), key=lambda row: row["name"])
    limit = min(int(asked) if asked.isdecimal() and int(asked) else 1000, call.cloud.settings.page_size or 1000)
    if call.minor >= 35:
        rows = [row for row in rows if row["name"] > (marker or "")][:limit]
    body: Row = {"keypairs": [{"keypair": _view(call, row)} for row in rows]}
    if call.minor >= 35 and len(rows) == limit:
        query = urlencode({"limit": limit, "marker": rows[-1]["name"]})
        body["keypairs_links"] = [{"rel": "next", "href": f"{call.endpoint}/os-keypairs?{query}"}]
    return body


@nova("GET", "/os-keypairs/*")
def show_keypair(call: Call, name: str) -> Row:
    keypair = _find(call, name)
    stored = {"id": keypair["_order"], "deleted": False, "deleted_at": None, "updated_at": None}
    return {"keypair": _view(call, keypair) | pick(keypair, ("user_id", "created_at")) | stored}


@nova("DELETE", "/os-keypairs/*")
def delete_keypair(call: Call, name: str) -> Reply:
    call.cloud.keypairs.remove(_find(call, name))
    return Reply(204 if call.minor >= 2 else 202)
