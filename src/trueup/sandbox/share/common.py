"""What Manila's handlers share: its types and zones, quotas, and the form of requests and lists."""

import uuid

from ..cloud_state import new_id
from ..errors import Refusal
from ..lists import Selection, listed
from ..routes import Call, Service, public
from ..table import Row, Table

manila = Service("share")
ZONE = "nova"
NEEDS_NETWORK = "driver_handles_share_servers"
TYPES: list[Row] = [
    {
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, name)),
        "name": name,
        "is_default": name == "default",
        "extra_specs": {NEEDS_NETWORK: str(name == "networked"), "snapshot_support": "True"},
    }
    for name in ("default", "networked")
]


def request_for(call: Call, key: str) -> Row:
    """Return the map under `key` in the request's body."""
    if not isinstance(call.body, dict) or not isinstance(call.body.get(key), dict):
        raise Refusal(422, "Unable to process the contained instructions")
    for name in ("name", "description", "display_name", "display_description"):
        if len(str(call.body[key].get(name))) > 255:
            raise Refusal(400, f"Invalid input received: {name} has more than 255 characters.")
    return dict(call.body[key])


def checked_metadata(metadata: Row) -> Row:
    if any(not 0 < len(key) <= 255 or not 0 < len(str(value or "")) <= 1023 for key, value in metadata.items()):
        raise Refusal(400, "Metadata property key or value is blank, or too long.")
    return metadata


def new_row(call: Call, given: Row, **fields: object) -> Row:
    """Return a row with an id, an owner, and the name and the description that the request gives."""
    named = {name: given.get(name) for name in ("name", "description")}
    owner = {"project_id": call.project, "_project": call.project}
    return {"id": new_id(), "created_at": call.cloud.micro_stamp(), **owner, **named, **fields}


def view(call: Call, row: Row) -> Row:
    call.cloud.note_read(row["id"])
    return public(row)


def list_of(call: Call, key: str, table: Table, *filters: str) -> Row:
    return listed(call, key, Selection(call, table).equal_to_params("name", *filters), view)


def _usage(call: Call) -> dict[str, tuple[int, int]]:
    """Return each quota's limit and use. The settings put `share_` before `gigabytes`, which is Cinder's name too."""
    shares, limits = call.cloud.shares.where("_project", call.project), call.cloud.settings.quotas
    return {
        "shares": (limits.get("shares", -1), len(shares)),
        "gigabytes": (limits.get("share_gigabytes", -1), sum(row["size"] for row in shares)),
        "share_networks": (
            limits.get("share_networks", -1),
            len(call.cloud.share_networks.where("_project", call.project)),
        ),
    }


def claim(call: Call, **wanted: int) -> None:
    for name, (limit, used) in _usage(call).items():
        if wanted.get(name, 0) > 0 and 0 <= limit < used + wanted[name]:
            raise Refusal(413, f"Quota exceeded for {name}: {used} of {limit} are in use.")


@manila("GET", "/quota-sets/*/detail")
def show_quota(call: Call, project: str) -> Row:
    shown = {name: {"limit": limit, "in_use": used, "reserved": 0} for name, (limit, used) in _usage(call).items()}
    return {"quota_set": {"id": project, **shown}}


@manila("GET", "/types")
def list_types(call: Call) -> Row:
    return {"share_types": TYPES}


@manila("GET", "/types/*")
def show_type(call: Call, id: str) -> Row:
    if found := [each for each in TYPES if each["id"] == id]:
        return {"share_type": found[0]}
    raise Refusal(404, "Share type not found.")


@manila("GET", "/availability-zones")
def list_zones(call: Call) -> Row:
    return {"availability_zones": [{"id": str(uuid.uuid5(uuid.NAMESPACE_OID, ZONE)), "name": ZONE}]}
