"""Values that the cloud does not show as they were set: an edit still takes effect, or the plan says why not."""

import json

import pytest
from support.api import until
from support.instances import APP, NO_NIC, PLAIN, image, instance, said
from support.stack import ref, server, volume

from trueup.model.marks import without_mark_properties
from trueup.sandbox import Fault


@pytest.mark.lab
def test_the_properties_of_upload_clients_are_edited_if_stated_and_else_no_drift(stack, image_url):
    stated, theirs = "owner_specified.openstack.object", "owner_specified.openstack.md5"
    stack.apply({"os": image(image_url)})
    stack.call("PATCH", f"/images/{stack.ids['os']}", [{"op": "add", "path": f"/{theirs}", "value": "0"}])
    for properties in ({stated: "images/a"}, {stated: "images/b"}, {}):
        stack.apply({"os": image(image_url, extra_properties=properties)})
        shown = stack.get("images", "os")
        assert (shown.get(stated), shown[theirs], stack.plan().drift) == (properties.get(stated), "0", [])


@pytest.mark.lab
def test_the_keys_that_cinder_covers_on_an_attached_volume_are_edited_and_settle(stack):
    def template(**metadata):
        return {"data": volume(metadata=metadata), "app": server(disks=[{"volume_id": ref("data")}], networks=NO_NIC)}

    def held():
        reply = stack.api(
            "volume", "GET", f"/volumes/{stack.ids['data']}/metadata"
        )  # Cinder does not label it as JSON.
        return without_mark_properties((json.loads(reply) if isinstance(reply, bytes) else reply)["metadata"])

    stack.apply(template(readonly="False", attached_mode="rw", team="a"))
    edited = {"readonly": "True", "attached_mode": "ro", "Team": "b"}
    assert "does not make a volume read-only" in said(stack.plan(template(**edited)))
    stack.apply(template(**edited))
    assert (held(), stack.plan().drift) == (edited, [])
    stack.apply(template(Team="b"))
    assert held() == {"Team": "b"}


def test_an_edit_of_such_a_key_that_may_have_landed_is_undone(sandbox, stack):
    stack.apply({"data": volume(metadata={"readonly": "False"})})
    sandbox.inject(Fault(method="POST", path="/metadata", when="after", status=400))
    assert not stack.attempt({"data": volume(metadata={"readonly": "True"})}).succeeded
    stack.apply({"data": volume(metadata={"readonly": "False"})})
    assert stack.get("volumes", "data")["metadata"]["readonly"] == "False"


@pytest.mark.lab
def test_a_shelved_server_has_no_zone_until_it_comes_back_in_the_stated_one(stack):
    def template(power, zone="nova"):
        return instance(stack, PLAIN, f'power_state = "{power}"', f'availability_zone = "{zone}"' * bool(zone))

    def shelve(zone):
        stack.apply(template("shelved_offloaded", zone))
        until(lambda: stack.get("servers", APP)["OS-EXT-AZ:availability_zone"] == "")

    shelve("")
    id = stack.ids[APP]
    assert stack.apply(template("shelved_offloaded", "west")).done == []
    assert said(stack.plan()) == "note: the cloud shows no zone for it now, so that is compared later"
    assert "no compute zone named 'west'" in stack.refused(template("active", "west"))
    stack.apply(template("active"))
    assert stack.call("GET", f"/servers/{id}", version="2.96")["pinned_availability_zone"] == "nova"
    shelve("nova")
    plan = stack.plan(repair=[APP])
    assert (plan.steps, plan.drift, plan.diagnostics) == ([], [], [])
    assert "no compute zone named 'west'" in stack.refused(template("shelved_offloaded", "west"))
