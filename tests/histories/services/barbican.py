"""Secrets, the containers that list them, and orders, each of which stands for its key too."""

from support.services.barbican import bodies

from histories.blocks import Nested, Ref, block, plain_name
from histories.sort import Sort

_AES = {"algorithm": "aes", "bit_length": 256}


def _whole(api, secret):
    """Return a secret with its metadata and its payload."""
    path = f"/secrets/{secret['id']}"
    reply = api.reply("key-manager", "GET", f"{path}/payload", headers={"Accept": "text/plain"})
    payload = reply.body.decode(errors="replace") if reply.status == 200 else None
    return secret | api("key-manager", "GET", f"{path}/metadata") | {"payload": payload}


def _secrets(api):
    return [_whole(api, each) for each in bodies("secret")(api) if each["secret_type"] == "opaque"]


def _containers(api):
    found = bodies("container")(api)
    return [each | {"ids": [ref["secret_ref"].rpartition("/")[2] for ref in each["secret_refs"]]} for each in found]


def _orders(api):
    """Return each order with its key's metadata. A key without an order is listed as one, and so shows as a leak."""
    keys = {each["secret_ref"]: _whole(api, each) for each in bodies("secret")(api) if each["secret_type"] != "opaque"}
    orders = [keys.pop(each.get("secret_ref"), {}) | each for each in bodies("order")(api)]
    return [*orders, *keys.values()]


def _secret(it):
    return {"name": plain_name(it), "payload": it["payload"], "payload_content_type": "text/plain"}


def _terraform_container(it):
    entry = {"name": "key", "secret_ref": Ref(it["key"], "", "secret_ref")}
    return block("openstack_keymanager_container_v1", name=plain_name(it), type="generic", secret_refs=Nested([entry]))


SORTS = {
    "payload": Sort(
        heat=lambda it: block("OS::Barbican::Secret", **_secret(it)),
        terraform=lambda it: block("openstack_keymanager_secret_v1", **_secret(it)),
        values={"payload": ["first text", "second text"]},
        replacing=("name", "payload"),
        read=_secrets,
        facts=lambda it: {"name": plain_name(it), "payload": it["payload"]},
        holds_data=lambda body: body["payload"] is not None,
        create="POST /secrets",
    ),
    "keyring": Sort(
        heat=lambda it: block(
            "OS::Barbican::GenericContainer", name=plain_name(it), secrets=[{"name": "key", "ref": Ref(it["key"])}]
        ),
        terraform=_terraform_container,
        parents={"key": "payload"},
        replacing=("name",),
        read=_containers,
        facts=lambda it: {"name": plain_name(it), "ids": [it["key"]]},
        holds_data=lambda body: bool(body["ids"]),
        is_marked=False,
        create="POST /containers",
    ),
    "order": Sort(
        heat=lambda it: block("OS::Barbican::Order", type="key", name=plain_name(it), mode=it["mode"], **_AES),
        terraform=lambda it: block(
            "openstack_keymanager_order_v1",
            type="key",
            meta=Nested([{"name": plain_name(it), "mode": it["mode"], **_AES}]),
        ),
        values={"mode": ["cbc", "ctr"]},
        replacing=("name", "mode"),
        read=_orders,
        facts=lambda it: {"name": plain_name(it), "mode": it["mode"]},
        holds_data=lambda body: "secret_ref" in body,
        create="POST /orders",
    ),
}
