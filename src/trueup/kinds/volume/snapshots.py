"""What a volume's snapshots mean for its delete: Cinder keeps a snapshot only as long as its volume."""

from collections.abc import Iterator

from trueup.kinds.collections import IMAGES, SNAPSHOTS
from trueup.kinds.image.image import volume_mappings
from trueup.model.cloud_view import CloudView
from trueup.model.kind import Draft, Finding
from trueup.model.values import Json, Value


def _snapshots(volume: Json, cloud_view: CloudView) -> dict[str, str]:
    """Return the names of the volume's snapshots, by id."""
    listed = cloud_view.grouped(SNAPSHOTS, "volume_id").get(volume["id"], ())
    return {each["id"]: each["name"] or each["id"] for each in listed}


def _restored(fields: Json, cloud_view: CloudView) -> list[Value]:
    """Return the snapshots that a volume with these fields is made from, directly or by way of a server's image."""
    image = cloud_view.get(IMAGES, fields.get("image")) or {}
    return [fields.get("snapshot"), *(each.get("snapshot_id") for each in volume_mappings(image))]


def kept_reason(live: Json, planned: list[Json], cloud_view: CloudView) -> str:
    snapshots = _snapshots(live, cloud_view)
    restored = (id for fields in (planned if snapshots else ()) for id in _restored(fields, cloud_view))
    name = next((snapshots[id] for id in restored if id in snapshots), "")
    return name and f"the template restores its snapshot {name}, which cannot outlive it"


def check_snapshots(draft: Draft) -> Iterator[Finding]:
    """Report the snapshots that keep Cinder from deleting the volume."""
    if names := ", ".join(_snapshots(draft.live, draft.cloud_view).values()):
        yield Finding(f"its snapshots block its deletion: {names}", hint="Delete them first, or keep the volume.")
