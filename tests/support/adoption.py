"""Helpers for tests that take over what exists."""

import re

import pytest
from support.stack import message_of

from trueup.model.diagnostics import TrueupError

_MARKING = re.compile(r"PUT .*/tags/trueup1|POST .*/metadata$|PATCH .*/images/|PUT .*/v2\.0/[a-z-]+/[0-9a-f-]+$")


def take(stack, use_case, *arguments, **options):
    """Run it, and check that it wrote only marks, and all of them."""
    takeover = stack.run(use_case, *arguments, **options)
    assert [write for write in stack.writes if not _MARKING.match(write) and "/auth/tokens" not in write] == []
    assert takeover.unmarked == []
    return takeover


def refusal(stack, use_case, *arguments, **options):
    with pytest.raises(TrueupError) as caught:
        stack.run(use_case, *arguments, **options)
    assert stack.writes == []
    return message_of(caught.value)


def lose_state(stack):
    for path in stack.folder.glob("state.db*"):
        if path.is_file():
            path.unlink()


def server_by_hand(stack, disks=(), networks=1, network=None):
    """Nova makes its root volume, a blank volume of each size in `disks`, and its ports."""
    image = stack.call("GET", "/images?name=cirros")[0]["id"]
    network = network or stack.call("GET", "/networks?name=shared")[0]["id"]
    flavor = next(
        each["id"] for each in stack.api("compute", "GET", "/flavors")["flavors"] if each["name"] == "m1.small"
    )
    inline = {"destination_type": "volume", "delete_on_termination": True}
    mappings = [inline | {"source_type": "image", "uuid": image, "volume_size": 1, "boot_index": 0}]
    mappings += [inline | {"source_type": "blank", "volume_size": size, "boot_index": -1} for size in disks]
    body = {"name": "app", "flavorRef": flavor, "networks": [{"uuid": network}] * networks}
    id = stack.call("POST", "/servers", {"server": body | {"block_device_mapping_v2": mappings}})["id"]
    stack.wait("servers", id, "ACTIVE")
    return id
