"""Facts about what operators manage: Keystone's directory, flavors, volume types and quotas. Also image members."""

import json
import uuid
from contextlib import ExitStack

import pytest
from support.api import Api, Refused

pytestmark = pytest.mark.lab

NOBODY = "f" * 32
PLACES = {"flavor": ("compute", "/flavors"), "volume_type": ("volume", "/types")}


@pytest.fixture
def admin(people):
    return people.admin


@pytest.fixture
def make(admin):
    """Makes an object with a unique name, as the operator, and removes it afterwards."""
    with ExitStack() as made:

        def make(noun, **fields):
            service, path = PLACES.get(noun, ("identity", f"/{noun}s"))
            body = admin(service, "POST", path, {noun: {"name": f"test-{uuid.uuid4().hex}", **fields}})[noun]
            made.callback(admin.reply, service, "DELETE", f"{path}/{body['id']}")
            return body

        yield make


def status(api, method, path, body=None, service="identity"):
    return api.reply(service, method, path, body).status


def test_names_are_unique_whatever_their_case_and_a_parent_stays(api, admin, make):
    project = make("project", tags=["a"])
    assert (project["domain_id"], project["parent_id"], project["description"]) == ("default", "default", "")
    clash = admin.reply("identity", "POST", "/projects", {"project": {"name": project["name"].upper()}})
    assert (clash.status, clash.body["error"]["message"][:17]) == (409, "Conflict occurred")
    assert [each["id"] for each in admin("identity", "GET", f"/projects?name={project['name'].upper()}")["projects"]]
    make("project", parent_id=project["id"])
    assert status(admin, "DELETE", f"/projects/{project['id']}") == 403
    assert status(admin, "PUT", f"/projects/{project['id']}/tags", {"tags": ["a,b"]}) == 400
    assert [status(api, "GET", f"/{noun}s") for noun in ("project", "user", "group", "role")] == [403] * 4


def test_a_user_logs_in_through_a_groups_role_until_that_role_is_deleted(api, admin, make):
    project, group, role = make("project"), make("group"), make("role")
    user = make("user", password="first", options={"ignore_password_expiry": True})
    changes = {"user": {"password": "second", "options": {"ignore_password_expiry": None}}}
    shown = admin("identity", "PATCH", f"/users/{user['id']}", changes)["user"]
    assert (shown["options"], "password" in shown) == ({}, False)
    member = f"/groups/{group['id']}/users/{user['id']}"
    gone = admin.reply("identity", "DELETE", member)
    assert gone.status == 404 and "not found in group" in gone.body["error"]["message"]
    grant = f"/projects/{project['id']}/groups/{group['id']}/roles/{role['id']}"
    assert [status(admin, "PUT", path) for path in (member, member, grant, grant)] == [204] * 4
    auth = {"auth_url": api.config["auth"]["auth_url"], "user_id": user["id"], "project_id": project["id"]}
    assert Api({"auth": auth | {"password": "second"}}).project_id == project["id"]
    admin("identity", "DELETE", f"/roles/{role['id']}")
    assert admin("identity", "GET", f"/role_assignments?group.id={group['id']}")["role_assignments"] == []
    with pytest.raises(Refused):
        Api({"auth": auth | {"password": "second"}})


def test_a_credential_is_its_users_alone(api, people):
    own, other = f"/users/{api.user_id}", f"/users/{people.colleague.user_id}"
    asked = {"name": uuid.uuid4().hex, "roles": [{"name": "member"}], "expires_at": "2099-01-01T00:00:00Z"}
    with_offset = {"application_credential": asked | {"expires_at": "2099-01-01T01:00:00+01:00"}}
    assert status(api, "POST", f"{own}/application_credentials", with_offset) == 400
    made = api("identity", "POST", f"{own}/application_credentials", {"application_credential": asked})
    made, access = made["application_credential"], uuid.uuid4().hex
    assert {role["name"] for role in made["roles"]} == {"member", "reader"}
    assert made["expires_at"] == "2099-01-01T00:00:00.000000"
    assert (
        api("identity", "GET", f"{own}/application_credentials/{made['id']}")["application_credential"]["unrestricted"]
        is None
    )
    stored = {"type": "ec2", "user_id": api.user_id, "project_id": api.project_id}
    stored["blob"] = json.dumps({"access": access, "secret": "chosen"})
    assert [status(api, "POST", "/credentials", {"credential": stored}) for _ in range(2)] == [201, 409]
    assert api("identity", "GET", f"{own}/credentials/OS-EC2/{access}")["credential"]["secret"] == "chosen"
    for path in (f"/application_credentials/{made['id']}", f"/credentials/OS-EC2/{access}"):
        assert status(people.colleague, "GET", other + path) == 403
        assert [status(api, method, own + path) for method in ("GET", "DELETE", "GET")] == [200, 204, 404]


def test_a_private_flavor_or_type_shows_to_the_projects_with_access(api, admin, make):
    flavor = make("flavor", ram=64, vcpus=1, disk=1, **{"os-flavor-access:is_public": False})
    type = make("volume_type", **{"os-volume-type-access:is_public": False})
    for service, path, action, access in [
        ("compute", f"/flavors/{flavor['id']}", {"addTenantAccess": {"tenant": api.project_id}}, "os-flavor-access"),
        ("volume", f"/types/{type['id']}", {"addProjectAccess": {"project": api.project_id}}, "os-volume-type-access"),
    ]:
        assert status(api, "GET", path, service=service) == 404
        admin(service, "POST", f"{path}/action", action)
        assert status(admin, "POST", f"{path}/action", action, service) == 409
        assert [status(api, "GET", each, service=service) for each in (path, f"{path}/{access}")] == [200, 403]
    hidden = {
        "flavor": make("flavor", ram=64, vcpus=1, disk=1, **{"os-flavor-access:is_public": False}),
        "volume_type": make("volume_type", **{"os-volume-type-access:is_public": False}),
    }
    for noun, (service, path) in PLACES.items():
        listed = [admin(service, "GET", path + query)[f"{noun}s"] for query in ("", "?is_public=None")]
        assert [hidden[noun]["id"] in [each["id"] for each in found] for found in listed] == [False, True]


def test_a_quota_is_set_and_reset(api, admin, make):
    project = make("project")["id"]
    for service, path, key, name in [
        ("compute", "/os-quota-sets", "quota_set", "cores"),
        ("volume", "/os-quota-sets", "quota_set", "volumes"),
        ("network", "/quotas", "quota", "router"),
    ]:
        usual = admin(service, "GET", f"{path}/{project}")[key][name]
        assert status(api, "PUT", f"{path}/{project}", {key: {name: 3}}, service) == 403
        assert status(admin, "PUT", f"{path}/{project}", {key: {"nothing": 3}}, service) == 400
        assert admin(service, "PUT", f"{path}/{project}", {key: {name: 3}})[key][name] == 3
        admin(service, "DELETE", f"{path}/{project}")
        assert admin(service, "GET", f"{path}/{project}")[key][name] == usual
        assert status(admin, "GET", f"{path}/{NOBODY}", service=service) == (400 if service == "compute" else 200)
    assert status(admin, "DELETE", f"/quotas/{project}", service="network") == 404


def test_only_a_member_accepts_an_image_and_only_a_shared_image_has_members(api, people):
    other, name = people.neighbour, uuid.uuid4().hex
    path = "/images/" + api("image", "POST", "/images", {"name": name})["id"]
    member = f"{path}/members/{other.project_id}"
    assert status(other, "GET", path, service="image") == 404
    assert [status(api, "POST", f"{path}/members", {"member": other.project_id}, "image") for _ in "12"] == [200, 409]
    assert (status(other, "GET", path, service="image"), other("image", "GET", f"/images?name={name}")["images"]) == (
        200,
        [],
    )
    assert [status(each, "PUT", member, {"status": "accepted"}, "image") for each in (api, other)] == [403, 200]
    assert len(other("image", "GET", f"/images?name={name}")["images"]) == 1
    api("image", "PATCH", path, [{"op": "replace", "path": "/visibility", "value": "private"}])
    assert "Only shared images have members" in api.reply("image", "GET", f"{path}/members").body["message"]
    assert [status(api, "DELETE", each, service="image") for each in (member, path)] == [403, 204]
