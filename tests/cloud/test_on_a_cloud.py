"""The client against the sandbox, or against a real cloud with --cloud."""

import asyncio

import pytest
from support.scripted_cloud import in_loop

from trueup.cloud import Login, connect
from trueup.kinds import collections
from trueup.model.cloud import CloudError
from trueup.model.diagnostics import LoginError
from trueup.model.services import SERVICES


@in_loop
async def test_versions_and_small_pages(cloud_config):
    async with connect(Login(settings=cloud_config, isolated=True)) as cloud:
        for service in ("compute", "volume"):
            assert await cloud.highest(service) >= SERVICES[service].baseline
        for collection in (collections.FLAVORS, collections.IMAGES, collections.NETWORKS):
            whole, paged = await cloud.find(collection), await cloud.find(collection, {"limit": 1})
            assert len(whole) > 1
            assert sorted(each["id"] for each in paged) == sorted(each["id"] for each in whole)


@in_loop
async def test_a_microversion_that_is_too_high_is_named(cloud_config):
    async with connect(Login(settings=cloud_config, isolated=True)) as cloud:
        with pytest.raises(CloudError, match=r"needs microversion 3\.999, and this cloud offers at most 3\.\d+"):
            await cloud.call("volume", "GET", "/volumes", version=(3, 999))


@in_loop
async def test_a_bulk_with_one_bad_item_makes_each_of_the_others_once(cloud_config):
    networks, name = collections.NETWORKS, "trueup-bulk-test"
    items = [{"name": name, "description": "a"}, {"name": name, "mtu": "many"}, {"name": name, "description": "b"}]
    async with connect(Login(settings=cloud_config, isolated=True)) as cloud:
        await asyncio.gather(*(cloud.create(networks, item, batch="") for item in items), return_exceptions=True)
        made = await cloud.find(networks, {"name": name})
        for each in made:
            await cloud.call("network", "DELETE", f"/networks/{each['id']}")
        assert sorted(each["description"] for each in made) == ["a", "b"]
        ids = [each["id"] for each in made]
        assert await cloud.get_many(networks, ids, "stack") == dict.fromkeys(ids)


@pytest.mark.lab
@in_loop
async def test_an_application_credential_logs_in_beside_the_name_of_its_project(api):
    path = f"/users/{api.user_id}/application_credentials"
    made = api("identity", "POST", path, {"application_credential": {"name": "beside"}})["application_credential"]
    given = api.config["auth"]
    auth = {f"application_credential_{name}": made[name] for name in ("id", "secret")} | {"auth_url": given["auth_url"]}
    try:
        async with connect(Login(settings=auth | {"tenant_name": given["project_name"]}, isolated=True)) as cloud:
            assert cloud.project_id == api.project_id
        with pytest.raises(LoginError, match=f"is for the project {given['project_name']}, and project_name is other"):
            async with connect(Login(settings=auth | {"tenant_name": "other"}, isolated=True)):
                pass
    finally:
        api("identity", "DELETE", f"{path}/{made['id']}")
