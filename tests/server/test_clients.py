"""The real `openstack` and `heat` commands. OSLAB_BIN names the folder that has them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).parent.parent / "acceptance/cases"


@pytest.fixture
def run(request, heat):
    if not (request.config.getoption("--cloud") and (folder := os.environ.get("OSLAB_BIN"))):
        pytest.skip("needs --cloud and OSLAB_BIN")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
    # `openstack stack` heeds no endpoint override, so neither client is given a catalog that could lead it elsewhere.
    environment |= {"OS_AUTH_TYPE": "admin_token", "OS_ENDPOINT": heat.base, "OS_TOKEN": heat.api.token}
    environment |= {"OS_NO_CLIENT_AUTH": "1", "HEAT_URL": heat.base, "OS_AUTH_TOKEN": heat.api.token}

    def run(program, *words):
        done = subprocess.run([Path(folder, program), *words], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.lab
def test_openstack_adds_a_volume(run, heat, stack, image_url):
    def listed(*words):
        return json.loads(run("openstack", "stack", *words, "app", "-f", "json"))

    before, after = CASES / "add-volume/before.yaml", CASES / "add-volume/after.yaml"
    run(
        "openstack",
        "stack",
        "create",
        "--wait",
        "--poll",
        "1",
        "-t",
        before,
        "--parameter",
        f"image_url={image_url}",
        "app",
    )
    assert heat.names() == ["app"]
    assert "UPDATE_COMPLETE" in run("openstack", "stack", "update", "--wait", "--existing", "-t", after, "app")
    ids = {each["resource_name"]: each["physical_resource_id"] for each in listed("resource", "list")}
    assert set(stack.disks(ids["app"])) == {ids["root_disk"], ids["spare_disk"]}
    assert stack.actions(ids["app"]) == ["create", "attach_volume"]
    assert listed("event", "list")[-1]["resource_status"] == "UPDATE_COMPLETE"
    run("openstack", "stack", "delete", "--wait", "--yes", "app")
    assert heat.names() == []


def test_heat_makes_a_volume_from_an_image(run, heat, stack):
    [image] = stack.call("GET", "/images?name=cirros")
    template = CASES / "image-volume/volume.template"
    run("heat", "stack-create", "-f", template, "-P", f"ImageID={image['id']}", "--poll", "1", "disk")
    disk = heat.ids(f"/stacks/disk/{heat.show('/stacks/disk')['id']}")["disk"]
    assert stack.get("volumes", disk)["volume_image_metadata"]["image_id"] == image["id"]
    assert disk in run("heat", "resource-list", "disk")
    assert "Stack CREATE completed successfully" in run("heat", "event-list", "disk")
