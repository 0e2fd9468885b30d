"""Flavors, volume types, quotas and shared images."""

import pytest
from support.adoption import lose_state
from support.api import Api
from support.people import people_around
from support.stack import Stack, ref, resource, server, summary, volume

from trueup import stacks
from trueup.sandbox import Fault


@pytest.fixture
def cloud_config(request, cloud_config):
    if "member" in request.node.name:
        yield cloud_config
        return
    with people_around(request, Api(cloud_config)) as people:
        yield people.admin.config


def flavor(name, ram=256, **more):
    return resource("Nova::Flavor", name=name, ram=ram, vcpus=1, disk=1, **more)


@pytest.mark.parametrize("by", ["name", "reference", "id"])
def test_a_server_and_a_volume_use_the_stacks_own_flavor_and_type(stack, by):
    def template(ram):
        size = {"name": stack.name, "reference": ref("size"), "id": f"{stack.name}-id"}[by]
        return {
            "web": server(flavor=size),
            "disk": volume(volume_type=stack.name if by == "name" else ref("fast")),
            "size": flavor(stack.name, ram, flavorid=f"{stack.name}-id", is_public=False),
            "fast": resource("Cinder::VolumeType", name=stack.name),
        }

    stack.apply(template(256))
    web = stack.ids["web"]
    assert (stack.get("servers", web)["flavor"]["ram"], stack.get("volumes", "disk")["volume_type"]) == (
        256,
        stack.name,
    )
    stack.apply(template(512))
    assert (stack.ids["web"], stack.get("servers", web)["flavor"]["ram"]) == (web, 512)
    access = stack.api("compute", "GET", f"/flavors/{stack.name}-id/os-flavor-access")["flavor_access"]
    assert [each["tenant_id"] for each in access] == [stack.api.project_id]


def test_a_flavor_that_is_yet_to_be_made_is_checked_against_its_servers(stack):
    stack.apply({"web": server()})
    assert "cannot shrink a local disk" in stack.refused(
        {"web": server(flavor=ref("size")), "size": flavor(stack.name)}
    )
    assert "has that name already" in stack.refused({"web": server(), "size": flavor("m1.tiny")})


def test_a_volume_type_is_renamed_under_its_volume_and_leaves_only_after_it(stack):
    def template(name):
        return {"fast": resource("Cinder::VolumeType", name=name), "disk": volume(volume_type=ref("fast"))}

    stack.apply(template(stack.name))
    stack.apply(template(name := f"{stack.name}-2"))
    assert stack.get("volumes", "disk")["volume_type"] == name and not [w for w in stack.writes if "/action" in w]
    theirs = stack.stranger_volume(name="theirs", volume_type=name)
    assert "volume theirs has this type" in stack.refused({"disk": volume(volume_type="ssd")})
    stack.remove("volumes", theirs)
    stack.apply({"disk": volume(volume_type="ssd")})
    assert stack.get("volumes", "disk")["volume_type"] == "ssd"


def test_a_type_that_was_public_for_a_while_keeps_no_old_access(stack):
    def template(**properties):
        return {"fast": resource("Cinder::VolumeType", name=stack.name, **properties)}

    stack.apply(template(is_public=False, projects=[stack.api.project_id]))
    assert "every project has access" in stack.refused(
        template(projects=[stack.api.project_id, ref("p")]) | {"p": resource("Keystone::Project")}
    )
    stack.apply(template())
    stack.apply(template(is_public=False))
    assert stack.api("volume", "GET", f"/types/{stack.ids['fast']}/os-volume-type-access")["volume_type_access"] == []


@pytest.mark.lab
def test_a_quota_returns_to_the_default_in_heat_and_stays_in_terraform(stack):
    team = {"team": resource("Keystone::Project")}
    stack.apply(team)
    path = f"/quotas/{(project := stack.ids['team'])}"
    usual = stack.call("GET", path)
    stack.apply(team | {"quota": resource("Neutron::Quota", project=ref("team"), router=3, port=4)})
    stack.apply(team | {"quota": resource("Neutron::Quota", project=ref("team"), router=0)})
    assert stack.call("PUT", path, {"quota": {"network": 7}}) == usual | {"router": 0, "port": 4, "network": 7}
    stack.apply(team)
    assert stack.call("GET", path) == usual | {"network": 7}

    other = Stack(stack.folder, stack.api, stack.writes)
    other.apply(
        other.terraform(f'resource "openstack_networking_quota_v2" "it" {{\nproject_id = "{project}"\nrouter = 0\n}}')
    )
    assert [step.action for step in other.destroy().done] == ["release"]
    assert stack.call("GET", path)["router"] == 0
    stack.call("DELETE", path)


def test_a_quota_is_checked_against_what_is_used_and_counts_for_the_same_plan(sandbox, stack):
    sandbox.settings.quotas = {"volumes": 1}
    disks = {name: volume() | {"depends_on": "quota"} for name in "ab"}
    stack.apply(disks | {"quota": resource("Cinder::Quota", project=stack.api.project_id, volumes=2)})
    plan = stack.plan(disks | {"quota": resource("Cinder::Quota", project=stack.api.project_id, volumes=1)})
    assert [each.message for each in plan.diagnostics] == ["the project uses 2 volumes, more than 1"]


def test_a_member_is_warned(stack):
    plan = stack.plan({"a": flavor(stack.name), "b": resource("Nova::Quota", project=stack.api.project_id, cores=1)})
    assert [each.message for each in plan.diagnostics if each.severity == "warning"] == [
        f"by default, only an operator may manage {things}" for things in ("flavors", "quotas")
    ]


@pytest.mark.lab
def test_a_member_shares_an_image_and_another_accepts_it(stack, people, image_url):
    def image(**properties):
        formats = {"disk_format": "qcow2", "container_format": "bare"}
        return {"it": resource("Glance::WebImage", name=stack.name, location=image_url, **formats, **properties)}

    def listed():
        return [each["id"] for each in other("image", "GET", f"/images?name={stack.name}")["images"]]

    other = people.neighbour
    assert "only an image with the visibility shared" in stack.refused(image(members=[other.project_id]))
    stack.apply(image(visibility="shared", members=[other.project_id]))
    theirs = Stack(stack.folder, other, stack.writes)
    accept = f"""
        resource "openstack_images_image_access_accept_v2" "it" {{
          image_id = "{stack.ids["it"]}"
          status   = "accepted"
        }}
    """
    assert listed() == []
    theirs.apply(theirs.terraform(accept))
    assert listed() == [stack.ids["it"]] and stack.plan().drift == []
    theirs.destroy()
    assert listed() == []

    done = stack.apply(image(visibility="private")).done
    assert [each[:2] for each in summary(done)] == [("delete", "image_member"), ("update", "image")]
    stack.apply(image(visibility="shared"))
    assert other.reply("image", "GET", f"/images/{stack.ids['it']}").status == 404


def test_a_quota_survives_lost_replies_and_is_repaired_imported_and_recovered(sandbox, stack):
    template = {
        "team": resource("Keystone::Project", name=stack.name),
        "it": resource("Nova::Quota", project=ref("team"), cores=3),
    }
    lost = {"service": "compute", "path": "os-quota-sets", "when": "after", "reset": True}
    sandbox.inject(Fault(method="PUT", **lost))
    stack.apply(template)
    path = f"/os-quota-sets/{(ids := stack.ids)['team']}"
    stack.api("compute", "PUT", path, {"quota_set": {"cores": 9, "ram": 7}})
    assert summary(stack.apply(template).done) == [("update", "compute_quota", "it")]

    stack.run(stacks.forget, "it")
    assert (
        stack.run(stacks.import_object, "it", f"{ids['team']}/RegionOne", stack.source(template)).next_plan.work == []
    )
    lose_state(stack)
    assert stack.run(stacks.recover, stack.source(template), ids={"team": ids["team"]}).next_plan.work == []
    assert stack.ids == ids

    sandbox.inject(Fault(method="DELETE", **lost))
    stack.apply({"team": template["team"]})
    assert [stack.api("compute", "GET", path)["quota_set"][name] for name in ("cores", "ram")] == [-1, 7]
