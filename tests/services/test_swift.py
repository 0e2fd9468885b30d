"""What is special to Swift: names that are ids, containers that hold data, and keys."""

import hashlib
import json
import sqlite3
import time
from contextlib import closing

import pytest
from support.adoption import lose_state
from support.api import Api
from support.heat import Heat
from support.services.swift import Swift
from support.serving import heat, limits  # noqa: F401
from support.stack import Stack, resource

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.model.values import reveal
from trueup.sandbox import Fault

BOX, THING, URL, ACCOUNT = (
    f"openstack_objectstorage_{name}_v1" for name in ("container", "object", "tempurl", "account")
)
KEY = "a-key-that-signs"


@pytest.fixture
def swift(stack):
    client = Swift(stack.api)
    yield client
    if stack.exists:
        stack.destroy()
    client.clear()


def container(stack, **properties):
    return {"box": resource("Swift::Container", name=stack.name, **properties)}


def block(type, **arguments):
    """A resource named `it`. Every value is HCL."""
    return f'resource "{type}" "it" {{\n' + "".join(f"{name} = {value}\n" for name, value in arguments.items()) + "}\n"


def box(stack, **arguments):
    return block(BOX, name=f'"{stack.name}"', **arguments)


def thing(**arguments):
    return block(THING, **{"container_name": f"{BOX}.it.name", "name": '"a/b"'} | arguments)


def failure(outcome):
    assert not outcome.succeeded
    return " ".join(each.message for each in outcome.errors)


@pytest.mark.lab
def test_objects_and_old_versions_need_consent_whatever_the_template_says(stack, swift):
    stack.apply(stack.terraform(box(stack, force_destroy="true", versioning="true")))
    swift("PUT", stack.name, "é/../ ?", b"data")
    for lost in ("its objects", "old versions of its objects"):
        assert [step.loses_data for step in stack.plan(stack.terraform("")).work] == [lost]
        with pytest.raises(TrueupError, match="lose"):
            stack.destroy(lose=())
        assert stack.writes == []
        swift("DELETE", stack.name, "é/../ ?")
    stack.destroy(lose=[f"{BOX}.it"])
    assert swift("HEAD", stack.name).status == 404


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_an_object_that_arrives_after_the_plan_stays(stack, swift, sandbox, method):
    stack.apply(container(stack, PurgeOnDelete=True))

    def upload(request):
        swift("PUT", stack.name, "late", b"data")

    def arm(event):
        if event.phase == "started":
            sandbox.inject(Fault(service="object-store", method=method, hook=upload))

    assert "since the plan was made" in failure(
        stack.run(stacks.destroy, stacks.Options(), stacks.Approval(on_event=arm))
    )
    assert swift("GET", stack.name, "late").body == b"data"


def test_keep_data_releases_a_container_and_a_purge_spares_the_archive(stack, swift):
    stack.apply(container(stack))
    swift.made.append(archive := stack.name)
    swift("PUT", archive, "old", b"data")
    stack.destroy(lose=(), keep_data=True)
    assert "trueup1" not in str(swift("HEAD", archive).headers)
    stack.name += "-2"
    stack.apply(container(stack))
    swift("POST", stack.name, X_History_Location=archive)
    swift("PUT", stack.name, "new", b"data")
    stack.destroy()
    assert swift.names(archive) == ["old"]


def test_a_name_that_is_taken_is_refused(stack, swift):
    swift.make(stack.name, X_Container_Meta_Owner="them")
    swift("PUT", stack.name, "a/b", b"theirs")
    assert "exists already" in stack.refused(container(stack))
    assert "exists already" in stack.refused(stack.terraform(thing(container_name=f'"{stack.name}"', content='"x"')))


@pytest.mark.parametrize(
    "made", [{}, {"X_Container_Meta_Trueup_Mark_1": "trueup1:a:b:1"}], ids=["by hand", "by a stack"]
)
def test_a_container_that_is_made_just_before_the_put_is_left_as_it_is(stack, swift, sandbox, made):
    sandbox.inject(Fault(service="object-store", method="PUT", hook=lambda request: swift.make(stack.name, **made)))
    assert "exists already" in failure(stack.attempt(container(stack, **{"X-Container-Read": ".r:*"})))
    stack.destroy()
    kept = [name for name in swift("HEAD", stack.name).headers if "meta" in name.lower() or "read" in name.lower()]
    assert len(kept) == len(made) and swift("HEAD", stack.name).status == 204


@pytest.mark.parametrize("origin", ["content", "copy_from"])
def test_an_object_that_is_made_just_before_the_put_is_left_as_it_is(stack, swift, sandbox, origin):
    swift.make(stack.name)
    swift("PUT", stack.name, "original", b"ours")
    sandbox.inject(Fault(method="PUT", hook=lambda request: swift("PUT", stack.name, "a/b", b"theirs")))
    main = thing(container_name=f'"{stack.name}"', **{origin: f'"{stack.name}/original"'})
    assert "exists already" in failure(stack.attempt(stack.terraform(main)))
    stack.destroy()
    assert swift("GET", stack.name, "a/b").body == b"theirs"


def test_a_container_that_someone_made_again_under_its_name_needs_consent(stack, swift):
    stack.apply(container(stack))
    swift("DELETE", stack.name)
    swift.make(stack.name)
    assert "lost the stack's mark" in stack.refused(container(stack, **{"X-Container-Read": ".r:*"}))
    assert "lost the stack's mark" in stack.refused({"other": resource("Heat::None")})


def test_content_that_someone_else_has_uploaded_needs_consent_even_under_our_metadata(stack, swift):
    stack.apply(stack.terraform(box(stack) + thing(content='"ours"')))
    ours = {
        k.replace("-", "_"): v for k, v in swift("HEAD", stack.name, "a/b").headers.items() if "-meta-" in k.lower()
    }
    swift("PUT", stack.name, "a/b", b"theirs", **ours)
    assert "lost the stack's mark" in stack.refused()
    assert "may not have written" in stack.refused(repair=["*"])
    stack.apply(lose=[f"{THING}.it"])
    assert swift("GET", stack.name, "a/b").body == b"ours"


@pytest.mark.lab
def test_an_object_comes_from_a_file_or_a_copy_and_keeps_what_others_set(stack, swift):
    def upload(content, **more):
        (stack.folder / "page.html").write_bytes(content)
        source = {"source": '"../page.html"', "etag": f'"{hashlib.md5(content).hexdigest()}"', "name": '"page.html"'}
        copy = thing(copy_from=f'"{stack.name}/${{{THING}.it.name}}"').replace('"it"', '"copy"')
        stack.apply(stack.terraform(box(stack) + thing(**source | more) + copy))
        return swift("GET", stack.name, "page.html")

    reply = upload(b"\xff one")
    assert (reply.body, reply.headers["Content-Type"]) == (b"\xff one", "text/html")
    marks = {k.replace("-", "_"): v for k, v in reply.headers.items() if "-meta-" in k.lower()}
    swift("POST", stack.name, "page.html", Cache_Control="no-cache", X_Object_Meta_Theirs="1", **marks)
    for content, key in ((b"\xff one", "My_Key"), (b"two", "my-key")):
        reply = upload(content, metadata=f'{{ {key} = " é " }}')
        assert (reply.body, reply.headers["Cache-Control"]) == (content, "no-cache")
        assert swift.metadata(stack.name, "page.html") == {"theirs": "1", "my-key": "é"}
    assert swift("GET", stack.name, "a/b").body == b"\xff one"
    swift("PUT", stack.name, "a/b", b"theirs")
    assert [each.key for each in stack.plan().drift if each.repaired] == [f"{THING}.copy"]


def test_a_container_that_is_replaced_under_its_name_gets_its_objects_again(stack, swift):
    stack.apply(stack.terraform(box(stack) + thing(content='"ours"')))
    assert "its objects" in stack.refused(replace=[f"{BOX}.it"])
    stack.apply(replace=[f"{BOX}.it"], lose=["*"])
    assert swift("GET", stack.name, "a/b").body == b"ours"


@pytest.mark.lab
@pytest.mark.parametrize("holder", [BOX, ACCOUNT])
def test_a_temporary_url_opens_the_object_and_is_a_secret_as_its_key_is(stack, swift, holder):
    def main(key):
        metadata = {"metadata": f'{{ Temp-URL-Key = "{key}" }}'}
        holders = box(stack, **metadata) if holder == BOX else box(stack) + block(ACCOUNT, **metadata)
        url = block(URL, container=f"{BOX}.it.name", object=f"{THING}.it.name", ttl=600, digest='"sha256"')
        output = f'output "url" {{\nvalue = {URL}.it.url\nsensitive = true\n}}'
        return stack.terraform(holders + thing(name='"a/é ?%41"', content='"data"') + url + output)

    assert KEY not in repr(stack.plan(main(KEY)))
    url = reveal(stack.apply(main(KEY)).outputs["url"].value)
    assert (stack.api.send("GET", url).body, stack.api.send("GET", url.partition("?")[0]).status) == (b"data", 401)
    assert KEY not in repr(stack.plan(main("another-key"))) + repr(stack.events) + repr(stack.plan(stack.terraform("")))
    stack.destroy()
    assert "temp-url-key" not in swift.metadata()


def test_a_temporary_url_needs_a_key_and_is_signed_again_only_on_request(stack, swift, monkeypatch):
    def main(**more):
        return stack.terraform(box(stack) + block(URL, container=f"{BOX}.it.name", object='"a"', ttl=60, **more))

    assert "has a key to sign it with" in stack.refused(main())
    stack.apply(main(key=f'"{KEY}"'))
    later = time.time() + 120
    monkeypatch.setattr(time, "time", lambda: later)
    assert stack.plan().work == []
    assert [each.reason for each in stack.apply(main(key=f'"{KEY}"', regenerate="true")).done] == ["it has expired"] * 2


def test_keys_that_others_set_are_never_shown_or_overwritten(stack, swift):
    outputs = {"head": {"value": {"get_attr": ["box", "HeadContainer"]}}}
    stack.apply(container(stack))
    swift("POST", stack.name, X_Container_Meta_Temp_Url_Key=KEY)
    swift("POST", X_Account_Meta_Temp_Url_Key=KEY)
    template = {"resources": container(stack, **{"X-Container-Meta": {"a": "b"}}), "outputs": outputs}
    assert KEY not in repr(stack.plan(template))
    stack.apply(template)
    assert stacks.outputs(stack.session, stack.name)["head"].secret
    message = stack.refused(container(stack, **{"X-Account-Meta": {"Temp-URL-Key": "another-key"}}))
    assert "someone else has set" in message and KEY not in message
    assert swift.metadata(stack.name) == {"a": "b", "temp-url-key": KEY}
    swift("POST", X_Account_Meta_Temp_Url_Key="")


def test_what_heat_sets_on_the_account_outlives_the_container(stack, swift):
    stack.apply(container(stack, **{"X-Account-Meta": {"a": "1", "b": "2"}}))
    stack.apply(container(stack, **{"X-Account-Meta": {"b": "3"}}))
    stack.destroy()
    assert swift.metadata() == {"b": "3"}
    swift("POST", X_Account_Meta_B="")


def test_what_no_header_or_path_can_hold_is_refused(stack):
    faults = {
        "has a slash": {"name": "a/b"},
        "read acl has a control character": {"X-Container-Read": "a\r\nX-Container-Write: b"},
        "for a that has a control character": {"X-Container-Meta": {"a": "b\nc"}},
        "'a b', which is not a header's name": {"X-Container-Meta": {"a b": "c"}},
        "ownership mark": {"X-Container-Meta": {"Trueup_Mark": "c"}},
        "key is not a header's name": {"X-Account-Meta": {"a:": "c"}},
    }
    message = stack.refused({f"box{n}": resource("Swift::Container", **each) for n, each in enumerate(faults.values())})
    assert [each for each in faults if each not in message] == []


def test_heats_api_purges_a_container_only_with_purge_on_delete(stack, swift, heat):  # noqa: F811
    served = heat.create(container(stack))
    swift("PUT", stack.name, "a", b"data")
    heat("DELETE", served)
    assert "has objects" in heat.wait(served, "DELETE_FAILED")["stack_status_reason"]
    assert swift("DELETE", stack.name, "a").status == 204
    heat.delete(served)
    served = heat.create(container(stack, PurgeOnDelete=True))
    swift("PUT", stack.name, "a", b"data")
    heat.delete(served)
    assert swift("HEAD", stack.name).status == 404


def test_a_generated_name_is_recovered(stack):
    source = stack.source({"bucket": {"type": "AWS::S3::Bucket"}})
    stack.apply({"bucket": {"type": "AWS::S3::Bucket"}})
    ids = stack.ids
    lose_state(stack)
    assert "holds objects with its mark" in stack.refused({"bucket": {"type": "AWS::S3::Bucket"}})
    assert (stack.run(stacks.recover, source).next_plan.work, stack.ids) == ([], ids)


def test_a_terraform_state_is_adopted_with_its_temporary_url(stack, swift):
    swift("PUT", stack.name, X_Container_Meta_Colour="red", X_Container_Read=".r:*")
    swift("PUT", stack.name, "a/b", b"data", Content_Type="text/plain")
    url = "https://swift.example/v1/a/b?temp_url_sig=1&temp_url_expires=4000000000"
    states = {BOX: {"id": stack.name}, THING: {"id": f"{stack.name}/a/b"}, URL: {"id": "1", "url": url}}
    resources = [
        {"mode": "managed", "type": t, "name": "it", "instances": [{"attributes": a}]} for t, a in states.items()
    ]
    (state := stack.folder / "old.tfstate").write_text(json.dumps({"version": 4, "resources": resources}))
    main = box(stack, metadata='{ Colour = "red" }', container_read='".r:*"') + thing(content='"data"')
    main += block(URL, container=f"{BOX}.it.name", object='"a/b"', ttl=60)
    source = stack.source(stack.terraform(main + f'output "url" {{\nvalue = {URL}.it.url\nsensitive = true\n}}'))
    assert stack.run(stacks.adopt_from_tfstate, str(state), source).next_plan.work == []
    assert reveal(stack.apply().outputs["url"].value) == url
    assert swift("GET", stack.name, "a/b").headers["Content-Type"] == "text/plain"


def test_a_marked_container_that_the_state_lacks_is_forgotten_by_its_name(stack, swift):
    stack.apply(container(stack))
    old = Stack(stack.folder, stack.api, stack.writes, stack.name, str(stack.folder / "old.db"))
    with (
        closing(sqlite3.connect(stack.folder / "state.db")) as ours,
        closing(sqlite3.connect(old.session.state)) as copy,
    ):
        ours.backup(copy)
    stack.apply(container(stack) | {"later": resource("Swift::Container", name=(name := f"{stack.name} later"))})
    swift.made.append(name)
    old.run(stacks.forget, name)
    assert "trueup1" not in str(swift("HEAD", name).headers)


def test_heats_api_shows_a_reader_no_key(stack, heat, people):  # noqa: F811
    served = heat.create(container(stack, **{"X-Container-Meta": {"Temp-URL-Key": KEY}}))
    reader = Heat(heat.url, people.reader)
    assert "Temp-URL-Key" in (template := str(reader("GET", f"{served}/template")))
    assert KEY not in template + str(reader.reply("GET", f"{served}/resources/box"))


def test_a_container_and_its_object_can_be_in_another_region(stack, swift, sandbox):
    there = {"region": '"RegionTwo"'}
    stack.apply(stack.terraform(box(stack, **there) + thing(content='"ours"', **there)))
    stack.apply(replace=[f"{BOX}.it"], lose=["*"])
    other = Swift(Api(stack.api.config | {"region_name": "RegionTwo"}))
    assert (swift.names(), other("GET", stack.name, "a/b").body) == ([], b"ours")


def test_keep_data_leaves_the_objects_that_the_template_declares(stack, swift):
    stack.apply(stack.terraform(box(stack) + thing(content='"ours"', metadata='{ a = "b" }')))
    swift.made.append(stack.name)
    stack.destroy(lose=(), keep_data=True)
    reply = swift("GET", stack.name, "a/b")
    assert (reply.body, swift.metadata(stack.name, "a/b")) == (b"ours", {"a": "b"})
    assert "trueup1" not in str(reply.headers)


def test_a_temporary_url_is_signed_for_its_own_region(stack, swift, sandbox):
    there = {"region": '"RegionTwo"'}
    main = box(stack, metadata=f'{{ Temp-URL-Key = "{KEY}" }}', **there) + thing(content='"ours"', **there)
    main += block(URL, container=f"{BOX}.it.name", object=f"{THING}.it.name", ttl=600, digest='"sha256"', **there)
    outputs = stack.apply(
        stack.terraform(main + f'output "url" {{\nvalue = {URL}.it.url\nsensitive = true\n}}')
    ).outputs
    assert stack.api.send("GET", reveal(outputs["url"].value)).body == b"ours"
