"""Nova's server create: the checks of the request, and the build steps that run after the reply."""

import base64
import re
import secrets
from typing import Any

from .. import quotas, schema
from ..action_log import log_action
from ..cloud_state import CloudState, asked_delay, asks_to_fail, new_id, step
from ..errors import Refusal
from ..image import gigabytes_needed
from ..network.resources import address
from ..network.security_groups import default_group
from ..routes import Call, Reply, nova, pick
from ..settings import ZONE
from ..table import Row
from ..volume import attachments
from ..volume.volumes import add_volume, fill
from . import mappings
from .disks import connect_disks, new_disk, release_disks
from .flavors import find_flavor
from .keypairs import find_keypair
from .metadata import check_metadata_quota, server_metadata, tag_list
from .nics import choose_network, plug, release_ports, usable_network, usable_port
from .servers import SETTINGS, editable
from .states import attached_ids, change, flavor_fields, set_error


def user_data(value: Any) -> Any:
    if len(schema.string(value)) > 65535:
        raise ValueError("it is too long")
    try:
        base64.b64decode(value)
    except ValueError:
        raise ValueError(f"{value!r} is not a 'base64'") from None
    return value


def _fields(call: Call) -> Row:
    nic = {
        "uuid": schema.uuid,
        "port": schema.nullable(schema.uuid),
        "fixed_ip": address,
        **call.added((42, {"tag": schema.text})),
    }
    nics = schema.list_of(schema.record(nic, label="networks"))
    return {
        **editable(call),
        "flavorRef": str,
        "imageRef": lambda value: value if value == "" else schema.uuid(value),
        "networks": lambda value: value if call.minor >= 37 and value in ("auto", "none") else nics(value),
        "metadata": server_metadata,
        "security_groups": schema.list_of(schema.record({"name": schema.text}, label="security_groups")),
        "user_data": user_data,
        **dict.fromkeys(("key_name", "availability_zone"), schema.name),
        **dict.fromkeys(("config_drive", "return_reservation_id"), schema.boolean),
        **dict.fromkeys(("min_count", "max_count"), schema.integer(1, 1000)),
        **dict.fromkeys(("block_device_mapping", "block_device_mapping_v2"), schema.array),
        "adminPass": schema.string,
        **({"personality": schema.array} if call.minor < 57 else {}),
        **call.added((52, {"tags": tag_list}), (63, {"trusted_image_certificates": schema.anything})),
    }


def usable_image(call: Call, image_id: str) -> Row:
    image = call.find(call.cloud.images, image_id, "Image", 400)
    if image["status"] != "active":
        raise Refusal(400, f"Image {image_id} is not active.")
    return image


def check_fit(flavor: Row, image: Row) -> None:
    """Refuse an image that needs more memory or disk than the flavor has."""
    if flavor["ram"] < image["min_ram"]:
        raise Refusal(400, "Flavor's memory is too small for requested image.")
    if 0 < flavor["disk"] < (needed := gigabytes_needed(image)):
        raise Refusal(
            400,
            "Flavor's disk is smaller than the minimum size specified in image metadata. "
            f"Flavor disk is {flavor['disk'] << 30} bytes, minimum size is {needed << 30} bytes.",
        )


def find_group(call: Call, name: str, missing: int) -> str:
    """Return the id of the project's security group with this name or id, or refuse with the status `missing`."""
    groups = call.cloud.security_groups
    default_group(call.cloud, call.project)
    found = [row for row in (groups.get(name), *groups.having("name", name)) if row and row["_project"] == call.project]
    if len(found) > 1:
        raise Refusal(409, f"Multiple security groups found matching '{name}'. Use an ID to be more specific.")
    if not found:
        raise Refusal(missing, f"Security group {name} not found.")
    return str(found[0]["id"])


def _nics(call: Call, given: Row, count: int) -> list[Row]:
    asked: Any = given.get("networks") or "auto"
    nics: list[Row] = [] if asked == "none" else choose_network(call) if asked == "auto" else asked
    for nic in nics:
        if nic.get("port"):
            if nic.get("fixed_ip") or count > 1 or sum(each.get("port") == nic["port"] for each in nics) > 1:
                raise Refusal(400, f"Port {nic['port']} takes no fixed IP, and can be used only once.")
            usable_port(call, nic["port"], 400)
        elif "uuid" not in nic:
            raise Refusal(400, "Bad network format: missing 'uuid'")
        else:
            usable_network(call, nic["uuid"], nic.get("fixed_ip"), 400)
    if quotas.exceeded(call.cloud, call.project, {"port": count * sum(not nic.get("port") for nic in nics)}):
        raise Refusal(403, "Maximum number of ports exceeded")
    return nics


def _hints(call: Call) -> Row:
    hints = call.body.get("os:scheduler_hints", call.body.get("OS-SCH-HNT:scheduler_hints", {}))
    key = "os:scheduler_hints"
    checked: Row = schema.record({key: schema.mapping})({key: hints})[key]
    if "group" in checked:
        call.find(call.cloud.server_groups, checked["group"], "Instance group", 400)
    return checked


@nova("POST", "/servers")
def create_server(call: Call) -> Reply:
    cloud = call.cloud
    given = schema.payload(call, "server", _fields(call), ["name", "flavorRef", *["networks"] * (call.minor >= 37)])
    count: int = given.get("max_count") or given.get("min_count") or 1
    if given.get("availability_zone", ZONE) != ZONE:
        raise Refusal(400, "The requested availability zone is not available")
    if not (given.get("imageRef") or given.get("block_device_mapping_v2") or given.get("block_device_mapping")):
        raise Refusal(400, "Missing imageRef attribute")
    flavor = find_flavor(call, given["flavorRef"], 400)
    image = usable_image(call, given["imageRef"]) if given.get("imageRef") else None
    entries = mappings.parse(call, given, image)
    if count > 1 and any(entry["source_type"] == "volume" for entry in entries):
        raise Refusal(400, "Cannot attach one or more volumes to multiple instances")
    mappings.check_root(call, entries, image)
    check_metadata_quota(call, given.get("metadata", {}))
    names = [each.get("name", "") for each in given.get("security_groups", ())]
    groups = [] if names == ["default"] else [find_group(call, name, 400) for name in names]
    nics = _nics(call, given, count)
    if "key_name" in given and not find_keypair(call, given["key_name"]):
        raise Refusal(400, "Invalid key_name provided.")
    on_volume = mappings.boots_from_volume(entries)
    if image and not on_volume:
        check_fit(flavor, image)
    hints = _hints(call)
    quotas.claim_compute(call, instances=count, cores=count * flavor["vcpus"], ram=count * flavor["ram"])
    mappings.check_references(call, entries)

    ids, reservation = [new_id() for _ in range(count)], f"r-{secrets.token_hex(4)}"
    reserved = [mappings.reserve_all(call, server_id, entries, flavor) for server_id in ids]
    most = quotas.limit(cloud, "server_group_members", call.project)
    if "group" in hints and 0 <= most < len(cloud.servers.having("group", hints["group"])) + count:
        raise Refusal(403, "Quota exceeded, too many servers in group")
    for number, (server_id, own_entries) in enumerate(zip(ids, reserved, strict=True), 1):
        name = given["name"] if count == 1 else f"{given['name']}-{number}"
        server = _add_server(call, {**given, "name": name}, server_id, flavor, hints)
        cloud.servers.update(
            server,
            image=image["id"] if image else "",
            least_disk=max(image["min_disk"] if image else 0, flavor["disk"]),
            reservation_id=reservation,
            local_devices=mappings.local_devices(entries, flavor),
            disks=[
                _disk(entry["uuid"], entry["attachment_id"], entry) for entry in own_entries if "attachment_id" in entry
            ],
        )
        request_id = log_action(cloud, server, "create", call.request_id if number == 1 else None)["id"]
        to_create = [
            each for each in own_entries if each["destination_type"] == "volume" and each["source_type"] != "volume"
        ]
        spec = {
            "nics": nics,
            "groups": groups,
            "volumes": to_create,
            "account": call.account["id"],
            "request": request_id,
        }
        cloud.schedule(prepare_server, server_id, spec, watch=attached_ids(cloud, server))
    if given.get("return_reservation_id"):
        return Reply(202, {"reservation_id": reservation})
    body = {
        "id": ids[0],
        "links": call.links("servers", ids[0]),
        "OS-DCF:diskConfig": given.get("OS-DCF:diskConfig", "MANUAL"),
        "security_groups": given.get("security_groups") or [{"name": "default"}],
        "adminPass": given.get("adminPass") or secrets.token_urlsafe(9),
    }
    return Reply(202, {"server": body}, {"Location": body["links"][0]["href"]})


def _disk(volume_id: str, attachment_id: str, entry: Row) -> Row:
    return new_disk(volume_id, attachment_id, entry) | {"position": entry["position"]}


def _add_server(call: Call, given: Row, server_id: str, flavor: Row, hints: Row) -> Row:
    hostname = re.sub(r"[^a-z0-9-]", "", re.sub(r"[ _.]", "-", given["name"].lower()))[:63].strip("-")
    server = {
        "id": server_id,
        "accessIPv4": "",
        "accessIPv6": "",
        "OS-DCF:diskConfig": "MANUAL",
        "description": None if call.minor >= 19 else given["name"],
        "hostname": hostname or f"Server-{server_id}",
        "metadata": {},
        "tags": [],
        **dict.fromkeys(("key_name", "user_data", "launched_at", "locked_reason")),
        **pick(given, (*SETTINGS, "description", "hostname", "metadata", "tags", "key_name", "user_data")),
        **flavor_fields(flavor),
        "config_drive": "True" if given.get("config_drive") else "",
        "zone": given.get("availability_zone"),
        "hints": hints,
        "group": hints.get("group"),
        "state": "building",
        "task": "scheduling",
        "locked": False,
        "user_id": call.user,
        "created": call.cloud.stamp(),
        "updated": call.cloud.stamp(),
        "_project": call.project,
    }
    return call.cloud.servers.add(server)


def _create_volume(call: Call, server: Row, entry: Row) -> None:
    """Create and reserve a mapping's volume. Like Nova, give it no metadata, and so no ownership mark."""
    source_type = entry["source_type"]
    given = {
        "name": f"{server['id']}-blank-vol" if source_type == "blank" else "",
        "description": "",
        "size": entry.get("volume_size"),
        "volume_type": entry.get("volume_type"),
        "imageRef" if source_type == "image" else "snapshot_id": None if source_type == "blank" else entry["uuid"],
    }
    volume, source = add_volume(call, given)
    fill(call.cloud, volume, source)
    disk = _disk(volume["id"], attachments.reserve(call.cloud, volume, server["id"])["id"], entry)
    call.cloud.servers.update(server, disks=[*server["disks"], disk])


@step
def prepare_server(cloud: CloudState, server_id: str, spec: Row) -> None:
    """Run the first step of a build: bind the ports, create the new volumes, and start attaching all volumes."""
    server = cloud.servers[server_id]
    call = Call.internal(cloud, "compute", server["_project"], cloud.projects[spec["account"]])
    try:
        for nic in spec["nics"]:
            with cloud.savepoint():
                plug(call, server, nic, spec["groups"])
    except Refusal:
        _abort(cloud, server, spec, "Failed to allocate the network(s), not rescheduling.")
        return
    try:
        for entry in spec["volumes"]:
            _create_volume(call, server, entry)
    except Refusal as refusal:
        _abort(cloud, server, spec, refusal.message)
        return
    volumes = [cloud.volumes.get(disk["volume_id"]) for disk in server["disks"]]
    attachable = {each["id"] for each in volumes if each and not asks_to_fail(each, "attach")}
    if len(attachable) < len(volumes) or not all(
        cloud.attachments.get(disk["attachment_id"]) for disk in server["disks"]
    ):
        _abort(cloud, server, spec, "Failure prepping block device.")
        return
    # Devices are named in the order of the request, whatever names it asked for.
    cloud.servers.update(server, disks=sorted(server["disks"], key=lambda disk: disk["position"]))
    for disk in server["disks"]:
        attachments.move(cloud, disk["attachment_id"], "attaching")
    change(cloud, server, task="spawning")
    delay = asked_delay(server) + sum(asked_delay(each) for each in volumes if each)
    cloud.schedule(spawn_server, server_id, spec, watch=attached_ids(cloud, server), delay=delay)


@step
def spawn_server(cloud: CloudState, server_id: str, spec: Row) -> None:
    """Run the last step of a build, which leaves the server ACTIVE or in ERROR."""
    server = cloud.servers[server_id]
    if asks_to_fail(server, "create"):
        reason = f"Exceeded maximum number of retries. Exhausted all hosts available for instance {server_id}."
        _fail(cloud, server, spec, reason, aborted=False)
        return
    connect_disks(cloud, server)
    change(cloud, server, state="active", task=None, launched_at=cloud.micro_stamp())


def _abort(cloud: CloudState, server: Row, spec: Row, reason: str) -> None:
    _fail(cloud, server, spec, f"Build of instance {server['id']} aborted: {reason}", aborted=True)


def _fail(cloud: CloudState, server: Row, spec: Row, reason: str, aborted: bool) -> None:
    """Put a build in ERROR. If `aborted`, delete its delete_on_termination volumes, even those that existed before."""
    release_ports(cloud, server)
    release_disks(cloud, server, delete=aborted)
    set_error(cloud, server, spec["request"], reason)
