from pathlib import Path

import pytest
import yaml
from support.adoption import refusal, take
from support.stack import Stack, message_of, resource, server, summary, volume

from trueup import stacks
from trueup.cli import main

CASES = Path(__file__).parent / "cases"
ADD_VOLUME = Path(__file__).parent.parent / "acceptance/cases/add-volume"


def written(stack, name, resources, **sections):
    path = stack.folder / f"{name}.yaml"
    path.write_text(yaml.dump({"heat_template_version": "2021-04-16", "resources": resources} | sections))
    return path


def with_web_image(stack, name):
    """Today's Heat makes no image for OS::Glance::Image."""
    path = stack.folder / name
    path.write_text((ADD_VOLUME / name).read_text().replace("OS::Glance::Image", "OS::Glance::WebImage"))
    return path


@pytest.mark.lab
def test_a_stack_that_heat_broke_is_mended_with_the_same_server(stack, heat, image_url):
    values = {"image_url": image_url}
    app = heat.create(with_web_image(stack, "before.yaml"), values)["server"]
    heat.fail_to_replace("app", with_web_image(stack, "after.yaml"))

    takeover = take(stack, stacks.adopt_from_heat, heat.name)
    ids = stack.ids
    assert (ids["app"], stack.ports("app")) == (app, [])
    assert "user_data" in next(each.assumed for each in takeover.taken if each.key == "app")
    assert "Never update or delete it" in refusal(stack, stacks.retire)
    mending = [("create", "attachment", "app/attachment1"), ("create", "nic", "app/nic0")]
    assert summary(takeover.next_plan.work) == mending

    assert summary(stack.apply(ADD_VOLUME / "after.yaml", values).done) == mending
    assert [port["id"] for port in stack.ports(app)] == [ids["app-port"]]
    assert stack.disks(app) == {ids["root_disk"]: False, ids["spare_disk"]: True}


def test_nested_stacks_keep_their_names_ids_and_secrets(stack, heat):
    outputs = heat.create(CASES / "site.yaml", {"nodes": 1, "token": "hunter2"})
    assert "-P token=VALUE" in refusal(stack, stacks.adopt_from_heat, heat.name)

    take(stack, stacks.adopt_from_heat, heat.name, ask={"token": "hunter2"}.get)
    assert {name: each.value for name, each in stacks.outputs(stack.session, stack.name).items()} == outputs
    plan = stack.plan()
    assert (plan.work, plan.drift) == ([], [])
    ids, name = stack.ids, stack.get("servers", "members.1.server")["name"]
    assert {port["id"] for port in stack.ports("members.1.server")} == {ids[f"members.1.server/port{n}"] for n in "12"}
    assert stack.disks("members.1.server").keys() == {ids["members.1.server/root"], ids["members.1.data"]}

    grown = stack.apply(parameters={"nodes": "2"})
    assert {step.resource.rpartition(".")[0] for step in grown.done} == {"members.2"}
    assert grown.outputs["secrets"].value[0] == outputs["secrets"][0]
    assert stack.get("servers", "members.1.server")["name"] == name


def test_a_stack_whose_update_heat_would_fail_is_not_retired(sandbox, stack, heat, image_url):
    heat.create(with_web_image(stack, "before.yaml"), {"image_url": image_url})
    take(stack, stacks.adopt_from_heat, heat.name)
    assert "Heat fails every update of its image" in refusal(stack, stacks.retire)


def test_a_saved_private_key_is_kept(sandbox, stack, heat):
    key = resource("Nova::KeyPair", name="key", save_private_key=True)
    made = heat.create(
        written(stack, "t", {"key": key}, outputs={"o": {"value": {"get_attr": ["key", "private_key"]}}}), {}
    )
    take(stack, stacks.adopt_from_heat, heat.name)
    assert "PRIVATE KEY" in made["o"]
    assert stack.apply().outputs["o"].value == made["o"]


def test_a_member_that_heat_removed_stays_removed(sandbox, stack, heat):
    group = {"count": 1, "resource_def": volume()}
    removing = resource("Heat::ResourceGroup", **group, removal_policies=[{"resource_list": ["0"]}])
    heat.create(written(stack, "old", {"disks": removing}), {})
    source = stack.source({"disks": resource("Heat::ResourceGroup", **group)})
    assert take(stack, stacks.adopt_from_heat, heat.name, source).next_plan.work == []
    assert list(stack.ids) == ["disks.1"]


def test_a_successor_in_error_is_left_and_named(sandbox, stack, heat):
    template = written(stack, "t", {"app": server(networks=[{"allocate_network": "none"}])})
    heat.create(template, {})
    real, other = heat.maker.ids["app"], Stack(stack.folder / "other", stack.api, [])
    assert not other.attempt(written(stack, "o", {"x": server(metadata={"lab_fail": "create"})})).succeeded
    heat.fail_to_replace("app", template, successor=other.ids["x"])
    takeover = take(stack, stacks.adopt_from_heat, heat.name)
    assert stack.ids["app"] == real
    assert f"server {other.ids['x']}, which a failed change left behind" in message_of(takeover)
    other.destroy()


def test_what_heat_failed_to_change_is_an_ordinary_change(sandbox, stack, heat):
    heat.create(written(stack, "old", {"app": server(metadata={"a": "1"}), "disk": volume(1), "old": volume()}), {})
    new = {"app": server(flavor="m1.medium", metadata={"a": "2"}), "disk": volume(2)}
    takeover = take(stack, stacks.adopt_from_heat, heat.name, stack.source(new))
    changes = {(step.key, change.field, change.drift) for step in stack.plan().work for change in step.changes}
    assert changes == {("app", "flavor", False), ("app", "metadata", False), ("disk", "size", False)}
    assert f"old: it is not in the template, so {heat.maker.ids['old']} is not taken over" in message_of(takeover)
    stack.apply()
    assert stack.get("servers", "app")["flavor"]["original_name"] == "m1.medium"
    stack.remove("volumes", heat.maker.ids["old"])


def test_a_name_that_means_nothing_does_not_keep_a_stack_out(sandbox, stack, heat):
    good = {"app": server()}
    heat.create(written(stack, "old", good), {})
    takeover = take(stack, stacks.adopt_from_heat, heat.name, stack.source({"app": server(flavor="m1.smal")}))
    assert "there is no flavor named 'm1.smal'" in message_of(takeover)
    assert stack.plan(good).work == []


def test_a_server_keeps_an_image_that_is_gone(sandbox, stack, heat, image_url):
    owner = Stack(stack.folder / "owner", stack.api, [])
    formats = {"disk_format": "qcow2", "container_format": "bare"}
    owner.apply(written(stack, "i", {"i": resource("Glance::WebImage", name="old", location=image_url, **formats)}))
    heat.create(written(stack, "t", {"app": server(image="old"), "disk": volume(image="old")}), {})
    owner.destroy()
    take(stack, stacks.adopt_from_heat, heat.name)
    assert stack.plan().work == []


def test_a_server_with_no_networks_keeps_the_port_that_nova_chose(sandbox, stack, heat):
    heat.create(written(stack, "t", {"app": server(networks=[])}), {})
    take(stack, stacks.adopt_from_heat, heat.name)
    (port,) = stack.ports("app")
    stack.apply(
        {"app": server(networks=[], security_groups=["open"]), "g": resource("Neutron::SecurityGroup", name="open")}
    )
    assert [(each["id"], each["security_groups"]) for each in stack.ports("app")] == [(port["id"], [stack.ids["g"]])]


def test_what_another_stack_owns_is_refused(sandbox, stack, heat):
    heat.create(written(stack, "t", {"disk": volume()}), {})
    take(stack, stacks.adopt_from_heat, heat.name)
    for folder, whose in [
        (stack.folder, f"the trueup stack {stack.name}"),
        (stack.folder / "b", "another trueup stack"),
    ]:
        rival = Stack(folder, stack.api, stack.writes)
        rival.session.login = stack.session.login
        assert f"belongs to {whose}" in refusal(rival, stacks.adopt_from_heat, heat.name)
        assert not rival.exists


def test_declining_changes_nothing_and_a_stopped_run_resumes(sandbox, stack, heat):
    from trueup.sandbox import Fault

    heat.create(written(stack, "t", {"disk": volume()}), {})
    assert stack.run(stacks.adopt_from_heat, heat.name, confirm=lambda takeover: False).declined
    assert (stack.writes, stack.exists) == ([], False)

    sandbox.inject(Fault(service="volume", method="POST", status=403))
    assert stack.run(stacks.adopt_from_heat, heat.name).unmarked
    assert summary(stack.plan().work) == [("mark", "volume", "disk")]
    take(stack, stacks.adopt_from_heat, heat.name)
    assert "trueup_mark" in stack.get("volumes", "disk")["metadata"]
    stack.apply({"disk": volume(2)})
    assert "already" in refusal(stack, stacks.adopt_from_heat, heat.name)


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        (["--from-heat", "NAME", "--yes"], 0, "is not retired, and deleting it would delete"),
        (["--from-heat", "NAME"], 1, "Add --yes"),
        (["--from-heat", "missing"], 1, "Heat has no stack 'missing'"),
        (["--from-tfstate", "file"], 1, "needs the PATH"),
        ([], 1, "either --from-heat or --from-tfstate"),
    ],
)
def test_the_command(sandbox, stack, heat, monkeypatch, capsys, words, status, text):
    heat.create(written(stack, "t", {"app": server(user_data="x")}), {})
    (config := stack.folder / "clouds.yaml").write_text(yaml.dump({"clouds": {"c": stack.api.config | heat.settings}}))
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(config))
    words = [heat.name if word == "NAME" else word for word in words]
    assert main(["adopt", stack.name, *words, "--os-cloud", "c", "--state", stack.session.state]) == status
    printed = capsys.readouterr()
    assert text in printed.err
    assert stack.exists == (status == 0)
    if stack.exists:
        assert "taken as matching the template:\n  app  user_data" in printed.out
    else:
        heat.maker.destroy()
