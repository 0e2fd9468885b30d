"""Facts about what Nova shows of a server and of images, which hold on the sandbox and on a real cloud."""

import pytest
from support.api import until

pytestmark = pytest.mark.lab


def test_a_lone_default_group_user_data_and_the_zone_of_a_shelved_server(stage, people):
    network = stage.make("networks", port_security_enabled=False)["id"]
    stage("POST", "/subnets", {"subnet": {"network_id": network, "cidr": "10.0.0.0/24", "ip_version": 4}})
    fields = {"networks": [{"uuid": network}], "security_groups": [{"name": "default"}], "user_data": "aGk="}
    path = stage.server(availability_zone="nova", **fields)
    assert "security_groups" not in stage.get(path)
    assert "OS-EXT-SRV-ATTR:user_data" not in stage.get(path)
    assert people.admin("compute", "GET", path)["server"]["OS-EXT-SRV-ATTR:user_data"] == "aGk="
    stage.act(path, "shelve")
    stage.wait(path, "SHELVED_OFFLOADED")
    until(lambda: stage.get(path)["OS-EXT-AZ:availability_zone"] == "")  # Nova clears it a moment later.


def test_old_microversions_list_images(stage):
    (image,) = stage.api("compute", "GET", "/images/detail?name=cirros", version="2.35")["images"]
    assert (image["id"], image["status"], image["minDisk"]) == (stage.named("images", "cirros"), "ACTIVE", 0)
    assert stage.api("compute", "GET", f"/images/{image['id']}", version="2.1")["image"]["name"] == "cirros"
    assert stage.api.reply("compute", "GET", "/images/detail", version="2.36").status == 404
