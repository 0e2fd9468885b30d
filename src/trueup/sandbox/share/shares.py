"""Manila's shares and their snapshots."""

import json

from ..cloud_state import CloudState, asks_to_fail, step
from ..errors import Refusal
from ..lists import Selection, listed
from ..routes import Call, Reply, is_true
from ..table import Row
from . import access
from .common import NEEDS_NETWORK, TYPES, ZONE, checked_metadata, claim, list_of, manila, new_row, request_for, view
from .networks import start_server, stop_server


def _share(call: Call, id: object) -> Row:
    return call.find(call.cloud.shares, id, "Share")


def _size(value: object) -> int:
    if not str(value).isdecimal() or not int(str(value)):
        raise Refusal(400, f"Share size '{value}' must be an integer and greater than 0")
    return int(str(value))


def _visibility(call: Call, given: Row) -> Row:
    if (is_public := is_true(given.get("is_public"))) and not call.is_operator:
        raise Refusal(403, "User is not authorized to set 'is_public' to True in the request.")
    return {"is_public": is_public}


@manila("POST", "/shares")
def create_share(call: Call) -> Row:
    cloud, given = call.cloud, request_for(call, "share")
    size, protocol = _size(given.get("size")), str(given.get("share_proto")).upper()
    snapshot = given.get("snapshot_id") and call.find(cloud.share_snapshots, given["snapshot_id"], "Snapshot")
    parent = cloud.shares[snapshot["share_id"]] if snapshot else {}
    wanted = given.get("share_type") or parent.get("share_type") or "default"
    if not (type := next((each for each in TYPES if wanted in (each["id"], each["name"])), None)):
        raise Refusal(404, "Share type not found.")
    if network := given.get("share_network_id") or parent.get("share_network_id"):
        call.find(cloud.share_networks, network, "Share network")
    elif is_true(type["extra_specs"][NEEDS_NETWORK]):
        raise Refusal(400, f"Share network must be set when the {NEEDS_NETWORK} is true.")
    if protocol not in ("NFS", "CIFS", "CEPHFS"):
        raise Refusal(400, f"Invalid input received: Invalid share protocol provided: {protocol}.")
    if snapshot and (size < snapshot["size"] or type["id"] != parent["share_type"]):
        raise Refusal(400, "Invalid input received: The share must have its snapshot's type, and at least its size.")
    if given.get("availability_zone") not in (None, ZONE):
        raise Refusal(404, f"Availability zone {given['availability_zone']} could not be found.")
    claim(call, shares=1, gigabytes=size)
    row = new_row(call, given, size=size, status="creating", share_proto=protocol, **_visibility(call, given))
    row |= {"share_type": type["id"], "share_type_name": type["name"], "share_network_id": network}
    row |= {"snapshot_id": given.get("snapshot_id"), "metadata": checked_metadata(given.get("metadata") or {})}
    row |= {"availability_zone": given.get("availability_zone"), "has_replicas": False, "replication_type": None}
    cloud.schedule(_share_created, row["id"], call.account["id"])
    return {"share": view(call, cloud.shares.add(row))}


@step
def _share_created(cloud: CloudState, id: str, account: str) -> None:
    row = cloud.shares[id]
    network = cloud.share_networks.get(row["share_network_id"])
    is_served = not network or (
        row["share_type_name"] == "networked" and start_server(cloud, network, cloud.projects[account])
    )
    if is_served and not asks_to_fail(row, "create"):
        cloud.shares.update(row, status="available", availability_zone=ZONE, progress="100%")
    else:
        cloud.shares.update(row, status="error", progress=None)


def _export_path(row: Row) -> str:
    return f"192.0.2.10:/shares/{row['id']}"


@manila("GET", "/shares/detail")
def list_shares(call: Call) -> Row:
    selection = Selection(call, call.cloud.shares).equal_to_params("name", "share_network_id", "snapshot_id", "status")
    for entry in json.loads(call.param("metadata") or "{}").items():
        selection.having("metadata", entry)
    if path := call.param("export_location_path"):
        selection.filter(lambda row: _export_path(row) == path)
    return listed(call, "shares", selection, view)


@manila("GET", "/shares/*")
def show_share(call: Call, id: str) -> Row:
    return {"share": view(call, _share(call, id))}


@manila("GET", "/shares/*/export_locations")
def list_export_locations(call: Call, id: str) -> Row:
    row = _share(call, id)
    return {"export_locations": [{"id": id, "path": _export_path(row), "preferred": True}] * bool(row.get("progress"))}


@manila("PUT", "/shares/*")
def update_share(call: Call, id: str) -> Row:
    """Change what an update may. Any other key is ignored, `name` and `description` among them."""
    row, given = _share(call, id), request_for(call, "share")
    changes = {name: given[f"display_{name}"] for name in ("name", "description") if f"display_{name}" in given}
    changes |= _visibility(call, given) if "is_public" in given else {}
    return {"share": view(call, call.cloud.shares.update(row, **changes))}


@manila("POST", "/shares/*/metadata")
def merge_metadata(call: Call, id: str) -> Row:
    row = _share(call, id)
    metadata = row["metadata"] | checked_metadata(request_for(call, "metadata"))
    return {"metadata": call.cloud.shares.update(row, metadata=metadata)["metadata"]}


@manila("PUT", "/shares/*/metadata")
def replace_metadata(call: Call, id: str) -> Row:
    call.cloud.shares.update(_share(call, id), metadata={})
    return merge_metadata(call, id)


@manila("POST", "/shares/*/action")
def act_on_share(call: Call, id: str) -> Reply:
    row, action = _share(call, id), next(iter(call.body or {}), "")
    given = request_for(call, action)
    if action == "allow_access":
        return Reply(200, access.allow(call, row, given))
    if action == "deny_access":
        access.deny(call, row, given)
        return Reply(202)
    size = _size(given.get("new_size"))
    if row["status"] != "available":
        raise Refusal(400, f"Invalid share: Share {id} status must be 'available' to {action}.")
    if action != ("extend" if size > row["size"] else "shrink") or size == row["size"]:
        raise Refusal(400, f"Invalid input received: New size for {action} is on the wrong side of the current size.")
    claim(call, gigabytes=size - row["size"])
    call.cloud.shares.update(row, status=f"{action}ing")
    call.cloud.schedule(_share_resized, id, action, size)
    return Reply(202)


@step
def _share_resized(cloud: CloudState, id: str, action: str, size: int) -> None:
    row = cloud.shares[id]
    outcome = {"status": f"{action}ing_error"} if asks_to_fail(row, action) else {"status": "available", "size": size}
    cloud.shares.update(row, **outcome)


@manila("DELETE", "/shares/*", 202)
def delete_share(call: Call, id: str) -> None:
    row = _share(call, id)
    if row["status"] not in ("available", "error"):
        raise Refusal(403, "Invalid share: Share status must be one of ('available', 'error', 'inactive').")
    if snapshots := call.cloud.share_snapshots.where("share_id", id):
        raise Refusal(403, f"Invalid share: Share still has {len(snapshots)} dependent snapshots.")
    call.cloud.shares.update(row, status="deleting")
    call.cloud.schedule(_share_deleted, id)


@step
def _share_deleted(cloud: CloudState, id: str) -> None:
    row = cloud.shares[id]
    cloud.share_rules.remove_where("share_id", id)
    cloud.shares.remove(row)
    network = cloud.share_networks.get(row["share_network_id"])
    if network and not cloud.shares.having("share_network_id", network["id"]):
        stop_server(cloud, network)


@manila("POST", "/snapshots", 202)
def create_snapshot(call: Call) -> Row:
    given = request_for(call, "snapshot")
    share = _share(call, given.get("share_id"))
    row = new_row(call, given, share_id=share["id"], status="available", share_proto=share["share_proto"])
    return {
        "snapshot": view(
            call, call.cloud.share_snapshots.add(row | dict.fromkeys(("size", "share_size"), share["size"]))
        )
    }


@manila("GET", "/snapshots/detail")
def list_snapshots(call: Call) -> Row:
    return list_of(call, "snapshots", call.cloud.share_snapshots, "share_id")


@manila("GET", "/snapshots/*")
def show_snapshot(call: Call, id: str) -> Row:
    return {"snapshot": view(call, call.find(call.cloud.share_snapshots, id, "Snapshot"))}


@manila("DELETE", "/snapshots/*", 202)
def delete_snapshot(call: Call, id: str) -> None:
    call.cloud.share_snapshots.remove(call.find(call.cloud.share_snapshots, id, "Snapshot"))


@manila("GET", "/messages")
def list_messages(call: Call) -> Row:
    row = call.visible(call.cloud.shares, call.param("resource_id"))
    has_failed = row is not None and "error" in row["status"]
    return {"messages": [{"user_message": "allocate host: No storage could be allocated for this share."}] * has_failed}
