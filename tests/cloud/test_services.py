"""A service that only this file describes works with no change to the client."""

import pytest
from aiohttp import web
from support.scripted_cloud import PATHS, connected, in_loop

from trueup.model.cloud import BARE_LIST, CloudError, Collection
from trueup.model.services import SERVICES, ServiceDescriptor
from trueup.stacks.absence import confirm_gone

REQUEST_ID = {"X-OpenStack-Request-ID": "req-0"}
ZONES = Collection(name="zone", service="new", path="/zones", plural="zones")
CONTAINERS = Collection(name="container", service="new", path="", plural=BARE_LIST)
MEMBERS = Collection(name="member", service="new", path="/pools/{pool}/members", plural="members", singular="member")


@pytest.fixture
def describe(monkeypatch):
    def add(**facts):
        facts = {"catalog_type": "dns", "root": "v2", "is_absent": lambda type, reason: "not found" in reason} | facts
        monkeypatch.setitem(SERVICES, "new", ServiceDescriptor(**facts))
        monkeypatch.setitem(PATHS, "dns", "/new")

    return add


def refusal(status, text):
    body = {"faultcode": "Client", "faultstring": text, "debuginfo": None}
    return web.json_response(body, status=status, headers=REQUEST_ID)


@pytest.mark.parametrize(
    ("more", "position"),
    [
        ({"links": {"self": "/v2/zones", "next": "/v2/zones?marker=a"}, "metadata": {"total_count": 2}}, "marker=a"),
        ({"zones_links": [{"rel": "next", "href": "/v2/zones?marker=a"}]}, "marker=a"),
        ({"next": "/v2/zones?offset=1", "total": 2}, "offset=1"),
    ],
)
@in_loop
async def test_a_new_service_is_listed_across_pages(describe, more, position):
    describe(page_size=1)
    async with connected() as (server, cloud):
        server.answers = [{"zones": [{"id": "a"}]} | more, {"zones": [{"id": "b"}], "links": {"self": "/v2/zones"}}]
        assert await cloud.find(ZONES) == [{"id": "a"}, {"id": "b"}]
    assert [each.target for each in server.seen] == ["/new/v2/zones?limit=1", f"/new/v2/zones?limit=1&{position}"]


@pytest.mark.parametrize("more", [{"links": {"next": "/v2/zones?page=2"}}, {"nextToken": "abc"}])
@in_loop
async def test_an_unknown_form_of_paging_is_an_error(describe, more):
    describe()
    async with connected() as (server, cloud):
        server.answers = [{"zones": [{"id": "a"}]} | more]
        with pytest.raises(CloudError, match="form of paging"):
            await cloud.find(ZONES)


@in_loop
async def test_bare_lists_are_read_until_a_page_is_empty(describe):
    describe(marker_field="name")
    async with connected() as (server, cloud):
        server.answers = [web.json_response(page) for page in ([{"name": "a"}], [{"name": "b"}], [])]
        assert await cloud.find(CONTAINERS) == [{"name": "a"}, {"name": "b"}]
    assert [each.query.get("marker") for each in server.seen] == [None, "a", "b"]


@in_loop
async def test_a_reply_s_status_headers_and_text_can_be_read(describe):
    describe()
    async with connected() as (server, cloud):
        server.answers = [web.Response(status=202, headers={"X-Container-Meta-Owner": "shop"}), web.Response(text="pw")]
        reply = await cloud.request("new", "PUT", "/logs")
        assert (reply.status, reply.headers["x-container-meta-owner"]) == (202, "shop")
        assert (await cloud.request("new", "GET", "/payload", headers={"Accept": "text/plain"})).content == b"pw"


@in_loop
async def test_a_nested_item_is_found_by_an_id_that_includes_its_parent(describe):
    describe(message_keys=("faultstring",))
    member = {"id": "p/m", "pool": "p"}
    async with connected() as (server, cloud):
        server.answers = [{"member": {"id": "m"}}, {"member": {"id": "m"}}, {"members": [{"id": "m"}]}]
        server.otherwise = lambda request: refusal(404, "Pool p not found.")
        assert await cloud.create(MEMBERS, {"pool": "p", "weight": 2}) == member
        assert await cloud.get(MEMBERS, "p/m") == member
        assert await cloud.find(MEMBERS, {"pool": "p"}) == [member]
        assert await cloud.get_many(MEMBERS, ["p/m", "m"], "stack") == {"p/m": None, "m": None}
        await confirm_gone(cloud, MEMBERS, ["p/m"], "stack")
        with pytest.raises(CloudError, match="needs the id of its pool"):
            await cloud.find(MEMBERS)
    assert server.seen[0].body == {"member": {"weight": 2}}
    assert [each.target.removeprefix("/new/v2/pools/p/members") for each in server.seen] == ["", "/m", "", "/m", ""]


@in_loop
async def test_the_descriptor_reads_the_service_s_errors(describe):
    describe(message_keys=("faultstring",), is_lasting=lambda type, reason: "immutable" not in reason)
    async with connected() as (server, cloud):
        for status, text, is_lasting in [(409, "It is immutable", False), (409, "The port is in use", True)]:
            server.answers = [refusal(status, text)]
            with pytest.raises(CloudError) as caught:
                await cloud.create(ZONES, {})
            assert (caught.value.reason, caught.value.is_lasting) == (text, is_lasting)
        server.answers = [refusal(404, "No such route")]
        with pytest.raises(CloudError, match="No such route"):
            await cloud.get(ZONES, "a")
