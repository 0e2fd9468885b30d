import asyncio
import json
import re
import time

import pytest
from msgspec import structs
from support.api import until
from support.guests import Running, call, curl, listener, user_data
from support.stack import ref, resource, server, summary

from trueup import stacks
from trueup.cli.render.progress import Progress
from trueup.cli.render.screen import Transcript
from trueup.executor.journal import event_of
from trueup.heat_api.service import guests
from trueup.model.guests import purge
from trueup.model.values import UNKNOWN
from trueup.sandbox import Fault
from trueup.stacks.session import opened


def attr(*path):
    return {"get_attr": list(path)}


def waiting(count=1, timeout=20, script="#!/bin/sh\nNOTIFY\n"):
    text = {"str_replace": {"template": script, "params": {"NOTIFY": attr("handle", "curl_cli")}}}
    resources = {
        "handle": resource("Heat::WaitConditionHandle"),
        "app": server(user_data=text),
        "wait": resource("Heat::WaitCondition", handle=ref("handle"), count=count, timeout=timeout),
        "copy": resource("Heat::Value", value=attr("wait", "data")),
    }
    return {"resources": resources, "outputs": {"data": {"value": attr("copy", "value")}}}


def handles(*names, **properties):
    return {
        "resources": {name: resource("Heat::WaitConditionHandle", **properties) for name in names},
        "outputs": {name: {"value": attr(name)} for name in names},
    }


def values(outcome):
    return {name: each.value for name, each in outcome.outputs.items()}


def test_signals_count_by_id_and_a_higher_count_waits_for_more(heard, sandbox):
    with Running(heard, waiting(3)) as run:
        [script] = user_data(sandbox)
        for body in (None, {"id": "x", "data": "old"}, {"id": "x", "data": {"new": 1}}, {"data": "café"}):
            assert curl(script, body) == 200
        assert json.loads(run.outputs()["data"]) == {"1": None, "x": {"new": 1}, "3": "café"}
    assert summary(heard.apply(waiting(3, timeout=30)).done) == [("update", "wait_condition", "wait")]
    with Running(heard, waiting(4)) as run:
        until(lambda: any(event.key == "wait" for event in heard.events))
        assert not run.future.done()
        curl(script, {"data": "last"})
        assert json.loads(run.outputs()["data"])["4"] == "last"
    assert len(user_data(sandbox)) == 1


def test_a_failure_ends_one_run_and_not_the_next(heard, sandbox):
    with Running(heard, waiting()) as run:
        curl(user_data(sandbox)[0], {"status": "FAILURE", "reason": "no disk"})
        assert run.error().endswith("WaitConditionFailure: no disk")
    with Running(heard, waiting(script="#!/bin/bash\nNOTIFY\n")) as run:
        curl(user_data(sandbox, 2)[1], {"data": "mended"})
        assert json.loads(run.outputs()["data"]) == {"2": "mended"}


def test_a_timeout_says_what_came_and_what_comes_between_runs_counts(heard, sandbox):
    with Running(heard, waiting(2, timeout=1)) as run:
        curl(script := user_data(sandbox)[0], {"reason": "half way"})
        assert run.error().endswith("WaitConditionTimeout: 1 of 2 received - half way")
    curl(script)
    assert list(json.loads(heard.apply().outputs["data"].value)) == ["1", "2"]


@pytest.mark.parametrize("type", ["AWS::CloudFormation::WaitConditionHandle", "OS::Heat::UpdateWaitConditionHandle"])
def test_a_signed_url_takes_whole_signals_only(heard, sandbox, type):
    def template(timeout):
        properties = {"Handle": ref("handle"), "Timeout": timeout}
        resources = {
            "handle": {"type": type},
            "app": server(user_data=ref("handle")),
            "wait": {"type": "AWS::CloudFormation::WaitCondition", "properties": properties},
        }
        return {"resources": resources, "outputs": {"data": {"value": attr("wait", "Data")}}}

    with Running(heard, template("20")) as run:
        [url] = user_data(sandbox)
        assert call(url, {"Status": "SUCCESS"}, "PUT")[0] == 400
        assert call(url, {"Status": "SUCCESS", "Reason": "ok", "UniqueId": "a", "Data": "d"}, "PUT")[0] == 200
        assert run.outputs() == {"data": '{"a": "d"}'}
    assert not heard.plan().has_changes
    assert any(step.key == "handle" for step in heard.plan(template("21")).steps) == ("Update" in type)


def test_a_credential_opens_its_own_handle_only_and_dies_with_it(heard):
    outcome = heard.apply(handles("a", "b"))
    a, b = values(outcome).values()
    assert outcome.outputs["a"].secret
    assert a["token"] not in repr([heard.plan(), heard.events])
    stack = stacks.show(heard.session, heard.name).stack
    path = f"/v1/{heard.api.project_id}/stacks/{heard.name}/{stack.id}/resources/a/signal"
    assert (a["endpoint"], a["signal"]) == (heard.session.listener + path, "null")
    assert call(b["endpoint"], token=a["token"])[0] == 403
    assert call(a["endpoint"].replace("/signal", "/metadata"), method="GET", token=a["token"])[0] == 403
    assert call(a["endpoint"], method="DELETE", token=a["token"])[0] == 403
    for wrong in (
        None,
        a["token"][:-1],
        a["token"] + "0",
        a["token"].replace("handle", "mailbox"),
        "guest-",
        "guest-é",
    ):
        assert call(a["endpoint"], token=wrong)[0] == 401
    assert call(a["endpoint"], token=a["token"])[0] == 200
    heard.apply(handles("b"))
    assert call(a["endpoint"], token=a["token"])[0] == 401
    heard.run(stacks.forget, "b")
    assert call(b["endpoint"], token=b["token"])[0] == 401


def test_bad_and_oversized_signals_store_nothing(heard):
    url = json.loads(values(heard.apply(handles("a", signal_transport="CFN_SIGNAL")))["a"]["signal"])["alarm_url"]
    deep = b'{"data": ' + b"[" * 40 + b"]" * 40 + b"}"
    for bad in (b"{", b"\xff", [], {"status": "FINE"}, {"status": []}, {"more": 1}, deep, b"[" * 100000):
        assert call(url, bad)[0] == 400
    assert call(url, {"data": "x" * 2**20})[0] == 413
    assert [call(url, {"data": "x" * 600_000})[0] for _ in range(2)] == [200, 413]
    id = stacks.show(heard.session, heard.name).stack.id
    with opened(heard.session, create=True) as store:
        assert guests.signal(store.documents, id, "a", {"id": 1, "data": url})
        assert not guests.signal(store.documents, id, "nothing", {})
        signal = {"status": "SUCCESS", "reason": "Signal 2 received", "data": re.sub(r"\w+$", "(secret)", url)}
        assert guests.metadata(store.documents, id, "a", heard.ids["a"]) == {"1": signal}
        purge(store.documents, id)
    assert call(url)[0] == 401


def test_only_a_step_that_needs_a_listener_asks_for_one_and_a_new_address_changes_nothing(stack, sandbox):
    text = stack.refused(waiting())
    assert "it hands out a URL" in text
    assert "--listen HOST:PORT" in text
    unhurried = structs.replace(stack.session, listener=UNKNOWN)
    stack.session, session = unhurried, stack.session
    assert {each.severity for each in stack.plan(waiting()).diagnostics} == {"warning"}
    stack.session = session
    with listener(session) as first, Running(stack, waiting()) as run:
        curl(user_data(sandbox)[0])
        run.outputs()
    assert (stack.plan().has_changes, stack.plan().diagnostics) == (False, [])
    assert "it waits for signals" in stack.refused(waiting(2))
    session.listener = "http://127.0.0.1:1"
    plan = stack.plan()
    assert not plan.has_changes
    assert [each.severity for each in plan.diagnostics if first in each.message] == ["warning"]
    session.listener = ""


def test_a_condition_needs_a_handle(heard):
    for handle in ("nonsense", ref("other")):
        wait = resource("Heat::WaitCondition", handle=handle, timeout=1)
        assert "not a valid wait condition handle" in heard.refused({"other": resource("Heat::None"), "wait": wait})


def test_a_wait_says_until_when_and_a_new_server_that_is_not_awaited_is_warned_of(heard, sandbox):
    planned = heard.planned(waiting(timeout=900))
    progress = Progress(screen := Transcript(200))
    progress.waits = stacks.waits_of(planned.result)
    for step in planned.plan.work:
        progress(event_of(step, "started"))
    until_when = "".join(text for line in screen.lines for text, _ in line).partition("waiting for a signal until ")[2]
    assert until_when[:8] in {time.strftime("%H:%M:%S", time.localtime(time.time() + 900 - late)) for late in range(60)}

    with Running(heard, waiting()) as run:
        curl(user_data(sandbox)[0])
        run.outputs()
    edited = waiting(script="#!/bin/sh\n# two\nNOTIFY\n")
    [warning] = [each for each in heard.plan(edited).diagnostics if each.address == "wait"]
    assert "does not wait for a signal from the new app" in warning.message
    plan = heard.plan(edited, replace=list(warning.hint[0].values))
    assert ("create", "wait_condition", "wait") in summary(plan.work)
    assert not any("does not wait" in each.message for each in plan.diagnostics)


def test_a_stopped_wait_is_shown_as_stopped(heard):
    approval = heard.approval()
    approval.on_event = lambda event: event.key == "wait" and approval.wind_down()
    assert asyncio.run(stacks.apply(heard.session, heard.name, heard.source(waiting()), None, approval)).stopped
    reasons = {each.address: each.reason for each in stacks.show(heard.session, heard.name).resources}
    assert (reasons["wait"], reasons["copy"]) == ("it was stopped before it ended", "it was not reached")


def test_a_wait_ends_once_the_servers_that_did_not_fail_have_signalled(heard, sandbox):
    template = waiting(2, timeout=900)
    script = template["resources"]["app"]["properties"]["user_data"]
    template["resources"] |= {
        "config": resource("Heat::SoftwareConfig", config=script),
        "broken": server(user_data=ref("config"), user_data_format="RAW", metadata={"lab_fail": "create"}),
    }
    with Running(heard, template) as run:
        until(lambda: any(event.phase == "failed" for event in heard.events))
        assert not run.future.done()
        curl(user_data(sandbox, 2)[0])
        assert "cannot create the server" in run.error()
    [ended] = [event for event in heard.events if event.key == "wait" and event.phase == "skipped"]
    assert ended.message == "no signal will come from broken"

    del template["resources"]["broken"]["properties"]["metadata"]
    with Running(heard, template) as run:
        curl(user_data(sandbox, 3)[2])
        assert list(json.loads(run.outputs()["data"])) == ["1", "2"]


def test_a_server_that_is_up_but_unverified_is_still_awaited(heard, sandbox):
    template = waiting()
    template["resources"]["app"]["properties"]["metadata"] = {"tier": "db"}
    sandbox.inject(Fault(method="POST", path="/servers$", hook=lambda request: request.body["server"].pop("metadata")))
    with Running(heard, template) as run:
        until(lambda: any(event.phase == "failed" for event in heard.events))
        curl(user_data(sandbox)[0])
        assert "shows its metadata" in run.error()
    assert [event.phase for event in heard.events if event.key == "wait"][-1] == "done"


def test_a_replaced_server_is_awaited_again_unless_another_would_be_replaced_for_it(heard, sandbox):
    def version(number, **more):
        template = waiting(script=f"#!/bin/sh\n# {number}\nNOTIFY\n")
        return template | {"resources": template["resources"] | more}

    for number in (1, 2):
        with Running(heard, version(number)) as run:
            curl(user_data(sandbox, number)[-1], {"data": number})
            assert json.loads(run.outputs()["data"]) == {"1": number}
    other = server(user_data=attr("handle", "curl_cli"))
    heard.apply(version(2, other=other))
    before = heard.ids
    heard.apply(version(3, other=other), lose=["app"])
    assert [key for key in ("app", "other", "handle") if heard.ids[key] != before[key]] == ["app"]


def test_a_roll_stops_at_the_first_new_server_that_reports_a_failure(heard, sandbox, tmp_path):
    def replicas(version):
        member = waiting(script=f"#!/bin/sh\n# {version}\nNOTIFY\n") | {"heat_template_version": "2021-04-16"}
        (path := tmp_path / "member.yaml").write_text(json.dumps(member))
        group = resource("Heat::ResourceGroup", count=2, resource_def={"type": str(path)})
        return {"group": group | {"update_policy": {"rolling_update": {"max_batch_size": 1}}}}

    with Running(heard, replicas(1)) as run:
        for script in user_data(sandbox, 2):
            curl(script)
        run.outputs()
    second = heard.ids["group.1.app"]
    with Running(heard, replicas(2)) as run:
        curl(user_data(sandbox, 3)[2], {"status": "FAILURE", "reason": "broken"})
        assert run.error().endswith("broken")
    assert heard.ids["group.1.app"] == second and len(user_data(sandbox)) == 3
