"""Reading and changing a volume's metadata."""

import json
import re
from urllib.parse import quote

from trueup.kinds.common import delete_path, map_edits
from trueup.model.kind import Job
from trueup.model.marks import without_mark_properties
from trueup.model.records import Record
from trueup.model.values import Json

_CINDER_KEYS = ("readonly", "attached_mode", "src_backup_id")
"""The keys under which Cinder shows values of its own, whatever a user has set."""
_SENT = "hidden_metadata"
"""In `Record.private`: what an update last set under those keys. None stands for a value that is being changed."""


def user_metadata(live: Json) -> Json:
    """Return the volume's metadata without our own keys and Cinder's."""
    return {k: v for k, v in without_mark_properties(live.get("metadata") or {}).items() if k not in _CINDER_KEYS}


def _hidden(metadata: Json) -> Json:
    return {key: value for key, value in metadata.items() if key in _CINDER_KEYS}


def obscured(live: Json, record: Record) -> Json:
    """Return the volume's metadata, with the values that were last sent for the keys under which Cinder hides them."""
    return {"metadata": user_metadata(live) | record.private.get(_SENT, _hidden(record.fields.get("metadata", {})))}


async def _remove_in_body(job: Job, path: str, removed: list[str]) -> Json:
    """Remove keys by sending all the others, unless someone changes the metadata meanwhile.

    A key that differs from a removed one only in case has to go too. Return those entries, to be set again.
    """
    reply = await job.cloud.request("volume", "GET", path)
    have, folded = json.loads(reply.content)["metadata"], {key.lower() for key in removed}
    staying = {key: value for key, value in have.items() if key.lower() not in folded}
    guard = {"If-Match": reply.headers["Etag"]} if "Etag" in reply.headers else {}
    await job.cloud.call("volume", "PUT", path, {"metadata": staying}, headers=guard)
    return {key: value for key, value in have.items() if key not in staying and key not in removed}


async def set_metadata(job: Job, added: Json, removed: list[str], live: Json | None = None) -> None:
    """Set and remove entries of the job's volume, whose body is `live`.

    A DELETE cannot name every key: Cinder's router splits a path at a slash or a dot, and its database ignores case.
    """
    path = f"/volumes/{job.id}/metadata"
    staying = {key.lower() for key in user_metadata(live or {}) | added if key not in removed}
    if any(re.search("[/.]", key) or key.lower() in staying for key in removed):
        added, removed = await _remove_in_body(job, path, removed) | added, []
    if added:
        await job.cloud.call("volume", "POST", path, {"metadata": added})
    for key in removed:
        await delete_path(job.cloud, "volume", f"{path}/{quote(key, safe='')}")


async def update_metadata(job: Job, live: Json) -> None:
    """Give the job's volume the stated metadata, and leave the keys of others."""
    wanted = _hidden(job.fields["metadata"])
    unsure = dict.fromkeys(_hidden(job.record.fields.get("metadata", {})) | wanted)
    if unsure:
        job.save_private(**{_SENT: unsure})
    await set_metadata(job, *map_edits(job, "metadata", user_metadata(live) | unsure), live)
    if unsure:
        job.save_private(**{_SENT: wanted})
