"""What later applies do to groups, nested stacks and the types that live in the state."""

import functools
import http.server
import threading

import pytest
from support.heat_stack import hot, outputs, resource
from support.submitting import web_site

from trueup import stacks

COUNT = {"count": {"type": "number", "default": 3}}


def group(member, policy=None, **properties):
    definition = resource("ResourceGroup", count={"get_param": "count"}, resource_def=member, **properties)
    return hot(
        parameters=COUNT,
        resources={"g": definition | {"update_policy": policy or {}}},
        outputs=outputs(refs={"get_attr": ["g", "refs_map"]}),
    )


def test_resizing_a_group_touches_only_its_last_members(stack):
    stack.write(hot(resources={"a": resource("RandomString"), "b": resource("None")}), "child.yaml")
    stack.write(group({"type": "child.yaml"})).apply()
    assert stack.changes(count="4") == {("create", "g.3.a"), ("create", "g.3.b")}
    assert stack.changes(count="2") == {("delete", "g.2.a"), ("delete", "g.2.b")}
    tree = {each.address: each.parent for each in stacks.show(stack.session, stack.name).resources}
    assert (tree["g.0.a"], tree["g.0"], tree["g"]) == ("g.0", "g", "")


@pytest.mark.parametrize("by_reference", [False, True])
def test_a_removed_member_stays_removed_until_the_mode_is_update(stack, api, by_reference):
    net = resource("OS::Neutron::Net", name="n%index%")
    before = stack.write(group(net)).apply()["refs"]
    policies = [{"resource_list": [before["1"] if by_reference else 1]}]
    after = stack.write(group(net, removal_policies=policies)).apply(count="2")["refs"]
    assert after == {"0": before["0"], "2": before["2"]}
    assert before["1"] not in [each["id"] for each in api("network", "GET", "/networks")["networks"]]
    assert not stack.write(group(net, removal_policies=policies, removal_policies_mode="update")).changes(count="2")
    assert stack.write(group(net)).changes(count="3") == {("create", "g.3")}
    assert stack.write(group(net, removal_policies_mode="update")).changes(count="3") == {("create", "g.1")}


@pytest.mark.parametrize("picking", ["$.data.ids[0]", "$.data.ids.first()"])
def test_growing_a_group_keeps_a_server_that_reads_only_its_first_member(stack, picking):
    template = group(resource("OS::Neutron::Net"))
    first = {"yaql": {"expression": picking, "data": {"ids": {"get_attr": ["g", "refs"]}}}}
    template["resources"]["s"] = resource(
        "OS::Nova::Server", flavor="m1.small", image="cirros", networks=[{"network": "shared"}], user_data=first
    )
    template["outputs"] |= outputs(first=first)
    results = stack.write(template).apply(count="1")
    assert results["first"] == results["refs"]["0"]
    assert stack.changes(count="2") == {("create", "g.1")}


def order(stack):
    """What started and ended, in order, since the last call."""
    events = [
        ("+" if each.phase == "started" else "-") + each.key[2:] for each in stack.events if each.phase != "waiting"
    ]
    stack.events.clear()
    return events


def test_batches_run_one_after_another(stack):
    policy = {"batch_create": {"max_batch_size": 2}, "rolling_update": {"max_batch_size": 3, "min_in_service": 2}}
    stack.write(group(resource("TestResource", value="a", wait_secs=0.02), policy)).apply()
    created = order(stack)
    assert (set(created[:2]), created[4:]) == ({"+0", "+1"}, ["+2", "-2"])
    stack.write(group(resource("TestResource", value="b", wait_secs=0.02), policy)).apply()
    assert order(stack) == ["+0", "-0", "+1", "-1", "+2", "-2"]


def test_a_pause_comes_between_batches_only_when_they_change(stack):
    policy = {"rolling_update": {"max_batch_size": 2, "pause_time": 0.01}, "batch_create": {"pause_time": 0.01}}
    stack.write(group(resource("Value", value="a"), policy)).apply()
    created = order(stack)
    assert created.index("-0") < created.index("+batch_create-1") < created.index("+1")
    assert not stack.changes()
    stack.write(group(resource("Value", value="b"), policy)).apply()
    assert order(stack)[4:] == ["+rolling_update-2", "-rolling_update-2", "+2", "-2"]
    assert not stack.changes()


def test_a_failed_member_of_a_chain_stops_the_rest(stack):
    stack.write(hot(resources={"t": resource("TestResource", fail=True)}), "fails.yaml")
    stack.write(hot(resources={"c": resource("ResourceChain", resources=["fails.yaml", "OS::Heat::None"])}))
    assert [step.key for step in stack.attempt().skipped if step.action != "gate"] == ["c.1"]


def test_a_count_that_only_apply_can_tell_takes_a_second_round(stack):
    two = resource("RandomString", length=1, character_classes=[], character_sequences=[{"sequence": "2"}])
    members = resource("ResourceGroup", count={"get_resource": "n"}, resource_def=resource("Value", value="%index%"))
    user = resource("Value", value={"get_attr": ["g", "value"]})
    stack.write(hot(resources={"n": two, "g": members, "u": user}, outputs=outputs(o={"get_attr": ["u", "value"]})))
    assert "g" in stack.plan().deferred
    assert stack.apply() == {"o": ["0", "1"]}
    assert not stack.changes()


def test_a_random_string_stays_until_its_properties_change(stack):
    def value(**properties):
        template = hot(
            resources={"r": resource("RandomString", **properties)}, outputs=outputs(o={"get_resource": "r"})
        )
        return stack.write(template).apply()["o"]

    assert value() == value(length="32") != value(salt="a")
    assert value() == value(character_classes=[{"class": "lettersdigits"}], character_sequences=[], salt="")
    assert value(sequence="digits") == value(character_classes=[{"class": "digits"}]) != value()


@pytest.mark.parametrize("replacing", [False, True])
def test_a_test_resource_is_replaced_on_request(stack, replacing):
    def reference(value):
        test = resource("TestResource", value=value, update_replace=replacing)
        return stack.write(hot(resources={"t": test}, outputs=outputs(o={"get_resource": "t"}))).apply()["o"]

    assert (reference("a") != reference("b")) == replacing


@pytest.mark.parametrize("hidden", [False, True])
def test_an_immutable_parameter_cannot_change(stack, hidden):
    stack.write(hot(parameters={"p": {"type": "number", "immutable": True, "hidden": hidden}})).apply(p="1")
    stack.apply(p="01")
    [error] = stack.errors("plan", p="2")
    assert "immutable" in error.message


def constrained(constraint):
    return hot(parameters={"p": {"type": "string", "constraints": [{"custom_constraint": constraint}]}})


def test_a_value_that_passed_a_custom_constraint_may_leave_the_cloud(stack, api):
    network = api("network", "POST", "/networks", {"network": {"name": "theirs"}})["network"]
    stack.write(constrained("neutron.network")).apply(p="theirs")
    api("network", "DELETE", f"/networks/{network['id']}")
    stack.apply(p="theirs")
    assert "no network 'other'" in stack.errors("plan", p="other")[0].message


def test_an_address_scope_is_looked_up(stack, api):
    api("network", "POST", "/address-scopes", {"address_scope": {"name": "theirs", "ip_version": 4}})
    assert stack.write(constrained("neutron.address_scope")).plan(p="theirs").diagnostics == []
    assert "no address scope 'other'" in stack.errors("plan", p="other")[0].message


def test_a_custom_constraint_accepts_what_the_stack_is_about_to_make(stack):
    stack.write(constrained("nova.keypair"), "child.yaml")
    key = resource("OS::Nova::KeyPair", name="ours", public_key=PUBLIC_KEY)
    stack.write(hot(resources={"key": key, "child": resource("child.yaml", p={"get_resource": "key"})})).apply()
    assert not stack.changes()


PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"


def network_names(api):
    return {each["name"] for each in api("network", "GET", "/networks")["networks"]}


def test_retain_covers_all_that_is_inside(stack, api):
    template = group(resource("OS::Neutron::Net", name="kept%index%"))
    template["resources"]["g"]["deletion_policy"] = "retain"
    stack.write(template).apply(count="2")
    stack.destroy()
    assert network_names(api) >= {"kept0", "kept1"}


def test_a_resource_that_becomes_external_is_read_and_never_deleted(stack, api):
    net = resource("OS::Neutron::Net", name="handed-over")
    read = outputs(id={"get_resource": "net"}, name={"get_attr": ["net", "name"]})
    before = stack.write(hot(resources={"net": net}, outputs=read)).apply()
    external = {"type": "OS::Neutron::Net", "external_id": before["id"]}
    assert stack.write(hot(resources={"net": external}, outputs=read)).apply() == before
    stack.destroy()
    assert "handed-over" in network_names(api)
    stack.write(hot(resources={"net": external | {"external_id": "absent"}}))
    assert "no network 'absent'" in stack.errors("plan")[0].message


def test_ids_to_come_keep_their_links_through_functions_and_parameters(stack):
    lists = {"list_concat_unique": [[{"get_resource": "a"}], [{"get_resource": "b"}, {"get_resource": "a"}]]}
    rule = {"remote_mode": "remote_group_id", "remote_group_id": "ID"}
    rules = {"repeat": {"for_each": {"ID": {"get_param": "ids"}}, "template": rule}}
    child = hot(
        parameters={"ids": {"type": "comma_delimited_list"}},
        resources={"c": resource("OS::Neutron::SecurityGroup", rules=rules)},
    )
    others = dict.fromkeys("ab", resource("OS::Neutron::SecurityGroup"))
    stack.write(child, "child.yaml").write(hot(resources={**others, "n": resource("child.yaml", ids=lists)}))
    assert not stack.plan().deferred
    stack.apply()
    assert not stack.changes()


def test_templates_come_by_url_with_their_neighbours(stack, tmp_path):
    stack.write("from the web", "web/note.txt")
    stack.write(hot(outputs=outputs(o={"get_file": "note.txt"})), "web/child.yaml")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "web")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/child.yaml"
        resources = {"a": {"type": url}, "b": resource("AWS::CloudFormation::Stack", TemplateURL=url)}
        read = outputs(a={"get_attr": ["a", "o"]}, b={"get_attr": ["b", "Outputs.o"]})
        try:
            assert stack.write(hot(resources=resources, outputs=read)).apply() == dict.fromkeys("ab", "from the web")
        finally:
            server.shutdown()


def test_a_url_that_cannot_be_read_is_named_with_its_cause_and_without_its_secrets(stack, tmp_path):
    with web_site() as site:
        site.pages.update({"/away": ((tmp_path / "local.yaml").as_uri(),), "/round": ("round",), "/big": "#" * 2**25})
        stack.write(hot(), "local.yaml")
        for path, cause in [("none?key=hunter2", "404"), ("away", "cannot read"), ("round", "often"), ("big", "MiB")]:
            [error] = stack.write(hot(resources={"a": {"type": f"{site.url}/{path}#.yaml"}})).errors("plan")
            assert cause in error.message and "hunter2" not in error.message and error.span


def test_a_region_that_the_catalog_lacks_is_an_error(stack):
    elsewhere = resource("Stack", template="heat_template_version: rocky", context={"region_name": "elsewhere"})
    [error] = stack.write(hot(resources={"s": elsewhere})).errors("plan")
    assert "region" in error.message


def test_a_long_chain_of_nested_stacks_passes_a_late_value_along(stack):
    """Each link takes many frames, so this is far past Python's limit on recursion."""
    stack.write(hot(parameters={"p": {"type": "string"}}, outputs=outputs(o={"get_param": "p"})), "link.yaml")
    links = {f"r{n}": resource("link.yaml", p={"get_attr": [f"r{n - 1}", "o"]}) for n in range(400, 0, -1)}
    first = {"r0": resource("link.yaml", p={"get_resource": "random"}), "random": resource("RandomString")}
    last = {"last": resource("Value", value={"get_attr": ["r400", "o"]})}
    read = outputs(first={"get_resource": "random"}, last={"get_attr": ["last", "value"]})
    results = stack.write(hot(resources=last | links | first, outputs=read)).apply()
    assert results["first"] == results["last"]
    assert len(results["last"]) == 32
