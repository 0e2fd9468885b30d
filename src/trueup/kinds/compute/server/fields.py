"""A server's fields, and how they are read back."""

from trueup.kinds.collections import FLAVOR_SIZES, flavor_facts
from trueup.kinds.common import METADATA, NAME, TEXT, same_members, same_set, setting
from trueup.kinds.compute.server.user_data import MAX_ENCODED, readable_base64, readable_text, same_unpacked
from trueup.model.fields import Field
from trueup.model.marks import is_mark_tag
from trueup.model.objects import Change
from trueup.model.values import Json, Value

MAX_USER_DATA = MAX_ENCODED // 4 * 3
MAX_TAG = 60
POWER_STATES = {
    "ACTIVE": "running",
    "SHUTOFF": "stopped",
    "PAUSED": "paused",
    "SUSPENDED": "suspended",
    "SHELVED": "shelved",
    "SHELVED_OFFLOADED": "shelved",
}


def same_flavor(wanted: Value, live: Value) -> bool:
    return all(wanted[fact] == live[fact] for fact in ("name", *FLAVOR_SIZES))


def user_data_fault(text: Value) -> str:
    size = len(str(text).encode())
    return f"is {size} bytes long, and Nova takes {MAX_USER_DATA}" if size > MAX_USER_DATA else ""


def _same_zone(wanted: str, other: str) -> bool:
    """Return whether the zones match. An operator may write `ZONE:HOST` or `:HOST`."""
    return wanted.split(":")[0] in ("", other.split(":")[0])


def _tags_fault(tags: Value) -> str:
    bad = [tag for tag in tags if not 0 < len(tag) <= MAX_TAG or {"/", ","} & set(tag)]
    return f"must each have 1 to {MAX_TAG} characters and no '/' or ','" if bad else ""


def _lost_by_shelving(power: Value, live: Json) -> str:
    """Describe the data that the new power state may lose. Shelving saves the root disk as an image, and no other."""
    may_shelve = power == "shelved" or not isinstance(power, str)
    return "everything on the server's ephemeral disk" if may_shelve and live["flavor"].get("ephemeral") else ""


def _replacing(default: Value = None, refers: str = "") -> Field:
    """Return a field that the cloud does not show, and whose change replaces the server."""
    return Field(Change.REPLACE, default, refers=refers, readable=False)


FIELDS = {
    "name": Field(required=True, type=TEXT),
    "description": NAME,
    "flavor": Field(Change.INTERRUPT, refers="flavor", same=same_flavor, required=True),
    "image": Field(Change.REBUILD, refers="image"),  # for a root on local disk
    "root_volume": _replacing(refers="volume"),
    # Swap and ephemeral disks: maps of `guest_format` ("swap" for swap), `size` (MB for swap, else GB),
    # `device`, `disk_bus` and `device_type`. An `image` makes it a copy of that image.
    "local_disks": Field(Change.REPLACE, [], refers={"image": "image"}, readable=False, same=same_members),
    "stop_before_delete": setting(False),
    "force_delete": setting(False),
    "key_name": Field(Change.REPLACE, None, refers="keypair"),
    "user_data": Field(Change.REPLACE, None, readable=False, fault=user_data_fault, decode=readable_text),
    # Maps of a MIME `subtype` and a `text`, sent along with `user_data`. A change to them is not worth a new server.
    "boot_parts": Field(Change.AT_CREATION, None, readable=False),
    # For content that is not text.
    "user_data_base64": Field(Change.REPLACE, None, readable=False, same=same_unpacked, decode=readable_base64),
    "personality": _replacing({}),
    "zone": Field(Change.REPLACE, wire="OS-EXT-AZ:availability_zone", same=_same_zone),
    "server_group": _replacing(refers="server_group"),
    "scheduler_hints": _replacing({}),
    "config_drive": _replacing(False),
    "disk_config": Field(Change.AT_CREATION, readable=False),
    "admin_pass": Field(readable=False, secret=True),
    "metadata": METADATA,
    "tags": Field(default=[], shared="always", same=same_set, fault=_tags_fault),
    "auto_network": Field(Change.INTERRUPT, False, readable=False),  # Nova chooses, and makes the port.
    "security_groups": Field(
        default=["default"],
        refers="security_group",
        readable=False,
        same=same_members,
        shared="once stated",
        joint_on=lambda id, fields, private: private.get("own_ports", []),
    ),
    "power": Field(Change.INTERRUPT, erases=_lost_by_shelving),
}


def read(live: Json) -> Json:
    return {
        "flavor": flavor_facts(live.get("flavor", {})),
        "image": (live.get("image") or {}).get("id"),
        "power": POWER_STATES.get(live["status"], live["status"].lower()),
    }


def present(body: Json, private: Json) -> Json:
    return body | {"tags": [tag for tag in body.get("tags", []) if not is_mark_tag(tag)]}
