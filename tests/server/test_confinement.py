"""A template that was sent to the server reads nothing of it, fetches only what is allowed, and costs little."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.submitting import evaluate, giving, hot, refusal, send, web_site

from trueup.cloud import Login, connect
from trueup.languages.heat import meter
from trueup.model.diagnostics import TrueupError
from trueup.model.urls import is_allowed

INNER = json.dumps(giving("from the inner template"))


def nesting(type, **properties):
    return hot(resources={"a": {"type": type, "properties": properties}})


def image(location):
    return nesting("OS::Glance::WebImage", location=location, disk_format="raw", container_format="bare")


WAYS = {
    "get_file": lambda name: {"template": giving({"get_file": name})},
    "type": lambda name: {"template": nesting(name)},
    "member": lambda name: {"template": nesting("OS::Heat::ResourceGroup", resource_def={"type": name})},
    "registry": lambda name: {"template": nesting("A::A"), "environment": {"resource_registry": {"A::A": name}}},
    "base_url": lambda name: {
        "template": nesting("A::A"),
        "environment": {"resource_registry": {"base_url": name.rpartition("/")[0], "A::A": name.rpartition("/")[2]}},
    },
    "TemplateURL": lambda name: {
        "template": nesting("AWS::CloudFormation::Stack", TemplateURL={"list_join": ["", [name]]})
    },
    "template_url": lambda name: {"template_url": name},
}
NEVER_FETCHED = {
    "environment_files": lambda name: {"template": hot(), "environment_files": [name]},
    "image": lambda name: {"template": image(name)},
}


@pytest.fixture
def site():
    with web_site() as running:
        running.pages.update({"/public/a.yaml": INNER, "/private/a.yaml": INNER})
        yield running


@pytest.mark.parametrize("way", WAYS | NEVER_FETCHED)
def test_a_file_of_the_server_gives_the_same_answer_as_none(way, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["a.yaml", f"{tmp_path}/a.yaml", f"file://{tmp_path}/a.yaml"]

    def answers():
        return [refusal((WAYS | NEVER_FETCHED)[way](name), allowed_urls=("file:///",)).message for name in names]

    without = answers()
    (tmp_path / "a.yaml").write_text(INNER)
    (tmp_path / "<template>").mkdir()
    assert answers() == without


@pytest.mark.parametrize("way", [*WAYS, "environment_files"])
def test_no_url_is_fetched_unless_it_is_allowed(way, site):
    body = (WAYS | NEVER_FETCHED)[way](f"{site.url}/private/a.yaml")
    for allowed in ((), (f"{site.url}/public",)):
        assert "does not allow" in refusal(body, allowed_urls=allowed).message
    assert site.asked == []


@pytest.mark.parametrize("way", WAYS)
def test_an_allowed_url_is_fetched_once_and_kept(way, site):
    site.pages["/public/moved.yaml"] = ("a.yaml",)
    evaluate(send(WAYS[way](f"{site.url}/public/moved.yaml"), allowed_urls=(f"{site.url}/public/",)))
    assert site.asked == ["/public/moved.yaml", "/public/a.yaml"]


def test_a_fetched_template_may_name_another(site):
    site.pages["/outer.yaml"] = json.dumps(giving({"get_file": f"{site.url}/public/a.yaml"}))
    template = giving({"get_attr": ["a", "it"]}, resources={"a": {"type": f"{site.url}/outer.yaml"}})
    assert evaluate(send({"template": template}, allowed_urls=(site.url,)))["it"].value == INNER


def test_every_redirect_is_checked(site, tmp_path):
    with web_site() as other:
        for target in ("/private/a.yaml", "%2e%2e/private/a.yaml", f"{other.url}/public/a.yaml", tmp_path.as_uri()):
            site.pages.update({"/public/1": ("2",), "/public/2": (target,)})
            error = refusal({"template_url": f"{site.url}/public/1"}, allowed_urls=(f"{site.url}/public",))
            assert "does not allow" in error.message
    assert (set(site.asked), other.asked) == ({"/public/1", "/public/2"}, [])


def test_a_download_is_limited(site):
    site.pages["/round"] = ("round",)
    assert "too often" in refusal({"template_url": f"{site.url}/round"}, allowed_urls=(site.url,)).message
    error = refusal({"template_url": f"{site.url}/public/a.yaml"}, allowed_urls=(site.url,), request_bytes=10)
    assert "limit on a request's size" in error.message


def test_urls_are_compared_by_origin_and_whole_segments():
    start = "https://files.test"
    under = ["/pub", "/pub/a?b=/../..", ":443/pub/x/../a", "/p%75b/a", "/./pub/"]
    outside = ["/public", "/", ":444/pub", ".other.test/pub", "@other.test/pub", "\\@files.test/pub", ":x/pub"]
    outside += [f"/pub/{up}a" for up in ("../", "%2e%2E/", "..%2f", "%252e%252e/", "..;/", "..%5c", ".\t./")]
    assert [rest for rest in under + outside if is_allowed(start + rest, [f"{start}/pub/"])] == under
    assert is_allowed("HTTPS://FILES.test/a", [start])
    assert not is_allowed("http://files.test/a", [start, "", "files.test"])


def test_an_image_that_glance_cannot_import_itself_is_not_fetched_for_it(site, sandbox, heat):
    sandbox.settings.web_download = False
    stack = heat.create(image(f"{site.url}/private/a.yaml"), "CREATE_FAILED")
    assert "does not allow this URL" in heat.show(stack)["stack_status_reason"]
    assert site.asked == []


def test_an_upload_goes_by_the_logins_allowed_urls(site, sandbox, tmp_path):
    site.pages.update({"/public/disk": "12345", "/public/away": ("/private/a.yaml",)})
    (tmp_path / "disk").write_text("the server's own")

    async def upload_each():
        login = Login(settings=sandbox.cloud_config(), isolated=True, allowed_urls=[f"{site.url}/public"])
        async with connect(login) as cloud:
            made = await cloud.call("image", "POST", "/images", {"disk_format": "raw", "container_format": "bare"})
            path = f"/images/{made['id']}"
            for source in (str(tmp_path / "disk"), f"{site.url}/private/a.yaml", f"{site.url}/public/away"):
                with pytest.raises(TrueupError, match="does not allow"):
                    await cloud.upload("image", f"{path}/file", source)
            await cloud.upload("image", f"{path}/file", f"{site.url}/public/disk")
            return await cloud.call("image", "GET", path)

    assert asyncio.run(upload_each())["size"] == 5
    assert site.asked == ["/public/away", "/public/disk"]


def group(count, type="OS::Heat::Value", **properties):
    return nesting("OS::Heat::ResourceGroup", count=count, resource_def={"type": type, "properties": properties})


def test_the_limit_on_resources_counts_members_and_holds_in_later_evaluations():
    evaluate(send({"template": group(4, value=1)}, resources=5))
    inputs = send({"template": group(5, value=1)}, resources=5)
    with pytest.raises(TrueupError, match="limit of 5 resources"):
        evaluate(inputs)


def test_the_objects_of_one_resource_are_limited_too(monkeypatch):
    monkeypatch.setattr(meter, "SENT_OBJECTS", 0.05)
    template = nesting("OS::Nova::Server", flavor="small", image="linux", networks=[{"network": "lan"}] * 60)
    assert "limit of 50 objects" in refusal({"template": template}).message


def yaql(expression, data=None):
    return {"yaql": {"expression": expression, "data": data}}


def patterned(pattern, value):
    return hot(parameters={"p": {"type": "string", "default": value, "constraints": [{"allowed_pattern": pattern}]}})


def text_of(power):
    """Ten to that power characters, from a few dozen for each."""
    return {"str_replace": {"template": "x" * 10, "params": {"x": text_of(power - 1)}}} if power else "y"


def aliases(levels):
    rows = "".join(f"      a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 8)}]\n" for n in range(levels))
    return f"heat_template_version: pike\noutputs:\n  it:\n    value:\n      a0: &a0 x\n{rows}"


HUNDRED = [str(n) for n in range(100)]
COSTLY = {
    "yaql loop": giving(yaql("range(9999).select(range(9999).sum()).sum()")),
    "yaql arithmetic": giving(yaql("pow(7, 300000000) > 0")),
    "yaql regex": giving(yaql("$.data.matches('(a+)+$')", "a" * 60 + "!")),
    "allowed_pattern": patterned("(a+)+$", "a" * 60 + "!"),
    "str_replace": giving(text_of(7)),
    "str_split": giving({"str_split": ["y", text_of(6)]}),
    "repeat": giving({"repeat": {"for_each": {"a": HUNDRED, "b": HUNDRED}, "template": [[]] * 100}}),
    "many large values": giving([text_of(6)] * 200),
    "members": group(900, value=text_of(6)),
    "aliases": aliases(6),
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_small_costly_template_is_stopped_in_any_thread(name):
    with ThreadPoolExecutor(1) as thread:
        error = thread.submit(refusal, {"template": COSTLY[name]}, yaql_seconds=0.05).result()
    assert error.type == "RequestLimitExceeded"


def test_yaql_time_is_counted_over_all_expressions_and_works_again_afterwards():
    cheap = yaql("range(100).sum()")
    assert "limit of 0.1 s" in refusal({"template": giving([cheap] * 500)}, yaql_seconds=0.1).message
    assert evaluate(send({"template": giving(cheap)}))["it"].value == 4950


def test_isolated_patterns_and_yaql_keep_their_faults():
    evaluate(send({"template": patterned("a+", "aa")}))
    assert "must match a+" in refusal({"template": patterned("a+", "ab")}).message
    assert "must be a regular expression" in refusal({"template": patterned("(", "a")}).message
    assert "not valid" in refusal({"template": giving(yaql("1 +"))}).message
    assert "ZeroDivisionError" in evaluate(send({"template": giving(yaql("1 / 0"))}))["it"].error


def test_work_that_counts_no_size_is_stopped_by_its_time(monkeypatch):
    monkeypatch.setattr(meter, "SENT_SECONDS", 0.1)
    members = nesting("OS::Heat::ResourceGroup", resource_def={"type": text_of(6)})
    assert "evaluating the template passes" in refusal({"template": members}).message
