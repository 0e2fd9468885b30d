"""Zones and record sets: what the plan refuses, and what guards other people's records."""

import re

import pytest
from support.adoption import lose_state
from support.services.designate import recordsets, zones
from support.serving import heat, limits, refused  # noqa: F401
from support.stack import ref, resource, summary

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.sandbox import Fault

LONG = "A description that leaves no room for the mark. " * 3


def zone(stack, label="", **properties):
    usual = {"name": f"{label}{stack.name}.example.", "email": "ops@example.org"}
    return resource("Designate::Zone", **usual | properties)


def recordset(name="www", type="A", records=("192.0.2.1",), **properties):
    return resource(
        "Designate::RecordSet", **{"zone": ref("zone"), "name": name, "type": type} | properties, records=list(records)
    )


def add_by_hand(stack, zone_id, label="theirs", type="A", data="192.0.2.9"):
    body = {"name": f"{label}.{stack.name}.example.", "type": type, "records": [data]}
    return stack.api("dns", "POST", f"/zones/{zone_id}/recordsets", body)["id"]


def names(stack):
    return sorted(
        each["name"].replace(f".{stack.name}.example.", "")
        for each in recordsets(stack.api)
        if stack.name in each["zone_name"]
    )


@pytest.mark.lab
def test_a_zone_that_holds_someone_elses_records_needs_consent(stack):
    stack.apply({"zone": zone(stack), "www": recordset()})
    add_by_hand(stack, stack.ids["zone"])
    with pytest.raises(stacks.DataLossRefused) as refusal:
        stack.destroy(lose=())
    assert (list(refusal.value.losses), stack.writes) == (["zone"], [])
    assert refusal.value.losses["zone"].endswith(f": theirs.{stack.name}.example. A")
    stack.destroy(lose=["zone"])
    assert names(stack) == []


def test_only_the_stacks_own_deleted_records_need_no_consent(stack):
    stack.apply({"zone": zone(stack), "www": recordset() | {"deletion_policy": "Retain"}})
    assert "www." in stack.plan({}).losses["zone"]
    stack.apply({"zone": zone(stack), "www": recordset()})
    stack.destroy(lose=())


def test_a_record_on_a_later_page_is_guarded_and_keep_data_releases_the_zone(sandbox, stack):
    sandbox.settings.page_size = 2
    stack.apply({"zone": zone(stack), **{name: recordset(name) for name in "abc"}})
    add_by_hand(stack, id := stack.ids["zone"])
    stack.destroy(lose=(), keep_data=True)
    assert (names(stack), [each["description"] for each in zones(stack.api)]) == (["theirs A"], [""])
    stack.left_behind = {("zones", id)}


@pytest.mark.parametrize("has_consent", [False, True])
def test_a_record_that_is_added_after_the_plan_stops_the_delete(sandbox, stack, has_consent):
    stack.apply({"zone": zone(stack), "www": recordset()})
    id = stack.ids["zone"]
    if has_consent:
        add_by_hand(stack, id, "seen")
    sandbox.inject(Fault(method="DELETE", path="recordsets", hook=lambda request: add_by_hand(stack, id, "late")))
    outcome = stack.run(stacks.destroy, stacks.Options(), stack.approval(["*"]))
    assert ["since the plan was made" in each.message for each in outcome.errors] == [True]
    assert "late A" in names(stack)


def test_a_zone_that_arrived_late_stays_once_someone_has_put_records_in_it(sandbox, stack):
    sandbox.inject(Fault(method="POST", path="^/zones$", reset=True))
    stack.apply({"zone": zone(stack)})
    stack.apply({})
    sent = next(each for each in sandbox.requests if (each.method, each.path) == ("POST", "/zones"))
    add_by_hand(stack, id := stack.api("dns", "POST", "/zones", sent.body)["id"])
    assert [step.action for step in stack.plan().work] == ["release"]
    stack.destroy(lose=())
    assert names(stack) == ["theirs A"]
    stack.left_behind = {("zones", id)}


def test_no_request_to_heats_api_implies_consent_to_lose_others_records(sandbox, heat, stack):  # noqa: F811
    other = {"other": resource("Heat::None")}
    served = heat.create(other | {"zone": zone(stack), "www": recordset()})
    add_by_hand(stack, id := heat.ids(served)["zone"])
    assert "zone would lose" in refused(heat, stack, served, other)
    heat.delete(served)
    assert names(stack) == ["theirs A"]
    stack.left_behind = {("zones", id)}


WRONG = {
    "no dot": (recordset(type="CNAME", records=["example.org"]), "record 1 is not a name that ends with a dot"),
    "address": (recordset(records=["192.0.2.1", "192.0.2.01"]), "record 2 is not an IPv4 address"),
    "spaces": (recordset(type="TXT", records=["v=spf1 -all"]), "Text with spaces goes in double quotes"),
    "long": (recordset(type="TXT", records=["a" * 256]), "more than 255 characters are split"),
    "priority": (recordset(type="MX", records=["65536 mail.example.org."]), "is not like `10 mail"),
    "label": (recordset("a b"), "name is not a DNS name"),
    "elsewhere": (recordset("www.example.org."), "its name is not in its zone"),
    "two targets": (recordset(type="CNAME", records=["a.example.", "b.example."]), "can have only one record"),
    "apex": (recordset({"get_attr": ["zone", "show", "name"]}, "CNAME", ["a.example."]), "own name cannot have CNAME"),
    "beside ours": (recordset("ours", "CNAME", ["a.example."]), "name to itself, and ours has the same"),
    "same as ours": (recordset("OURS"), "has the same zone, name and type"),
    "beside theirs": (recordset("Theirs", "CNAME", ["a.example."]), "the zone has this name with the type A"),
    "same as theirs": (recordset("theirs"), "has this name and type"),
    "in a subzone": (recordset("a.child"), "belongs in the subzone child."),
    "one label": (resource("Designate::Zone", name="example.", email="a@example.org"), "needs at least two labels"),
    "relative": (resource("Designate::Zone", name="example.org", email="a@example.org"), "name must end with a dot"),
    "no email": (resource("Designate::Zone", name="example.org."), "a PRIMARY zone needs email"),
    "no primaries": (resource("Designate::Zone", name="example.org.", type="SECONDARY"), "needs masters"),
}


def test_the_plan_refuses_what_designate_would(stack):
    base = {"zone": zone(stack), "child": zone(stack, "child."), "ours": recordset("ours")}
    stack.apply(base)
    add_by_hand(stack, stack.ids["zone"])
    said = stack.refused(base | {case: wrong for case, (wrong, _) in WRONG.items()})
    assert [
        case for case, (_, text) in WRONG.items() if not re.search(f"^{case}: .*{re.escape(text)}", said, re.M)
    ] == []
    assert "it has the subzone child." in stack.refused({"child": base["child"]}, lose=["*"])


def test_a_zone_of_the_same_name_is_never_taken_over(stack):
    id = stack.api("dns", "POST", "/zones", zone(stack)["properties"])["id"]
    assert f"zone {id} has this name" in stack.refused({"zone": zone(stack)})
    stack.run(stacks.import_object, "zone", f"{id}:{stack.api.project_id}", stack.source({"zone": zone(stack)}))
    assert (stack.ids, stack.plan().work) == ({"zone": id}, [])


@pytest.mark.parametrize(
    ("quota", "limit"), [("zones", 1), ("zone_recordsets", 3), ("recordset_records", 1), ("zone_records", 2)]
)
def test_the_plan_checks_the_quotas(sandbox, stack, quota, limit):
    both = recordset("b", records=["192.0.2.1", "192.0.2.2"])
    template = {"zone": zone(stack), "second": zone(stack, "b"), "a": recordset("a"), "b": both}
    sandbox.settings.quotas[quota] = limit
    assert f"quota of {limit} for {quota} is 1 short" in stack.refused(template)
    sandbox.settings.quotas[quota] += 1
    assert stack.attempt(template).succeeded


@pytest.mark.lab
def test_a_name_passes_between_an_address_and_a_cname(stack):
    alias = recordset(type="CNAME", records=["example.org."])
    stack.apply({"zone": zone(stack), "v4": recordset(), "v6": recordset(type="AAAA", records=["2001:DB8::1"])})
    stack.apply({"zone": zone(stack), "v4": alias})
    assert names(stack) == ["www CNAME"]
    stack.apply({"zone": zone(stack), "text": recordset(type="TXT", records=['"a b"'])})
    assert names(stack) == ["www TXT"]


def test_a_long_description_stays_whole_and_survives_a_lost_reply(sandbox, stack):
    template = {"zone": zone(stack), "www": recordset(description=LONG), "nameless": recordset(None)}
    sandbox.inject(Fault(method="POST", where=lambda request: "www" in str(request.body), when="after", reset=True))
    stack.apply(template)
    assert [each["description"] for each in recordsets(stack.api) if each["name"].startswith("www")] == [LONG]
    assert stack.plan().drift == []
    ids = stack.ids
    lose_state(stack)
    with pytest.raises(TrueupError, match="cannot tell whether it is dns recordset"):
        stack.run(stacks.recover, stack.source(template))
    stack.run(stacks.recover, stack.source(template), ids={"www": ids["www"]})
    assert summary(stack.apply(template | {"www": recordset()}).done) == [("update", "dns_recordset", "www")]
    stack.destroy(lose=())


def test_a_change_that_the_name_servers_refuse_fails_unless_the_check_is_off(sandbox, stack):
    text = 'resource "openstack_dns_zone_v2" "it" {{\nname = "a.example."\nemail = "a@example.org"\n{}\n}}'
    sandbox.settings.name_servers_answer = False
    outcome = stack.attempt(stack.terraform(text.format("")))
    assert "is in status ERROR" in outcome.errors[0].message
    id = stack.ids["openstack_dns_zone_v2.it"]
    stack.apply(stack.terraform(text.format("disable_status_check = true")))
    assert [each["id"] for each in zones(stack.api)] == [id]
    stack.apply(stack.terraform(text.format("")))


def test_a_zone_is_found_by_its_name_in_both_languages(sandbox, stack):
    id = stack.api("dns", "POST", "/zones", zone(stack, ttl=60)["properties"])["id"]
    stack.left_behind = {("zones", id)}
    parameters = {"zone": {"type": "string", "constraints": [{"custom_constraint": "designate.zone"}]}}
    template = {"parameters": parameters, "resources": {"www": recordset(zone={"get_param": "zone"})}}
    assert "nothing.example." in stack.refused(template, {"zone": "nothing.example."})
    for given in (f"{stack.name}.example.", id):
        stack.apply(template, {"zone": given})
        assert names(stack) == ["www A"]
    stack.destroy()
    text = 'data "openstack_dns_zone_v2" "it" { name = "%s.*" }\noutput "it" { value = data.openstack_dns_zone_v2.it }'
    found = stack.apply(stack.terraform(text % stack.name.upper())).outputs["it"].value
    assert (found["id"], found["name"], found["ttl"], found["masters"]) == (id, f"{stack.name}.example.", 60, [])
    assert found["transferred_at"] == "0001-01-01T00:00:00Z"


def test_a_stack_without_zones_or_secrets_calls_neither_service(sandbox, stack):
    sandbox.requests.clear()
    stack.apply({"net": resource("Neutron::Net")})
    stack.destroy()
    assert [each for each in sandbox.requests if each.service in ("dns", "key-manager")] == []
