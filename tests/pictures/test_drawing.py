import json
from pathlib import Path

import pytest
from support.pages import Page
from support.stack import ref, resource, root_disk, server, volume

from trueup.cli import trueup as commands

BEFORE = {
    "data": volume(10),
    "scratch": volume(2),
    "db": server(disks=[root_disk(), {"volume_id": ref("data")}, {"volume_id": ref("scratch")}]),
}
AFTER = {
    "data": volume(20),
    "wal": volume(5),
    "db": server(disks=[root_disk(), {"volume_id": ref("data")}, {"volume_id": ref("wal")}]),
}


def drawn(text):
    document = json.loads(text)
    nodes = {node["address"]: node for node in document["nodes"]}
    return nodes, {(edge["from"], edge["to"]): edge["fate"] for edge in document["edges"]}


def test_a_disk_is_swapped_in_every_picture(ok, write, trueup, sandbox):
    write("before.yaml", BEFORE)
    write("after.yaml", AFTER)
    ok("apply s before.yaml -y")

    asked = len(sandbox.requests)
    nodes, edges = drawn(ok("graph s --json"))
    assert len(sandbox.requests) == asked
    assert nodes["db"]["facts"] == {"flavor": "m1.small"}
    assert nodes["shared"]["fate"] == "outside"
    assert set(edges) == {("db/port1", "shared")} | {("db", to) for to in ("db/root", "data", "scratch", "db/port1")}

    comment = ok("plan s after.yaml --markdown --html plan.html --out s.plan")
    planned = ok("graph s after.yaml --json")
    assert ok("graph s --plan s.plan --json") == planned
    nodes, edges = drawn(planned)
    changing = {name: node["fate"] for name, node in nodes.items() if node["fate"] not in ("unchanged", "outside")}
    assert changing == {"data": "update", "wal": "create", "scratch": "delete"}
    assert {edge: fate for edge, fate in edges.items() if fate != "unchanged"} == {
        ("db", "wal"): "create",
        ("db", "scratch"): "delete",
    }
    assert [name for name, node in nodes.items() if node["loses_data"]] == ["scratch"]
    assert nodes["db"]["interrupted"]
    assert "LOSES DATA: everything on this 2 GB" in ok("graph s after.yaml --format dot")
    assert "> [!CAUTION]\n> **LOSES DATA in 1 object**\n>\n> - `scratch`" in comment
    assert "+ create db/attachment2" in comment and "- delete db/attachment2" in comment

    page = Page(Path("plan.html").read_text())
    [card] = page.cards
    assert all(text in card for text in ("db/root", "data", "wal", "scratch", "shared", "INTERRUPTED", "LOSES DATA"))
    assert page.text.index("This plan LOSES DATA in 1 object") < page.text.index("Servers")
    assert "size: 10 -> 20" in page.text and "why: it is no longer in the template" in page.text

    ok("apply s after.yaml -y --allow-data-loss scratch")
    assert "has changed since this plan was made" in trueup("graph s --plan s.plan").err


def test_a_replacement_is_one_node_whose_disks_reconnect(ok, write):
    write("t.yaml", {"data": volume(), "app": server(disks=[{"volume_id": ref("data")}])})
    ok("apply s t.yaml -y")
    nodes, edges = drawn(ok("graph s --replace app --json"))
    assert (nodes["app"]["fate"], nodes["data"]["fate"], edges["app", "data"]) == ("replace", "unchanged", "reconnect")
    assert "local root disk" in nodes["app"]["loses_data"]


def test_what_may_be_deleted_in_a_later_round_is_drawn_as_a_loss(ok, write):
    def group(count):
        return resource("Heat::ResourceGroup", count=count, resource_def=volume())

    write("t.yaml", {"disks": group(2)})
    ok("apply s t.yaml -y")
    source = volume(3)
    write("t.yaml", {"source": source, "disks": group({"get_attr": ["source", "metadata_values", "n"]})})
    nodes, _ = drawn(ok("graph s t.yaml --json"))
    assert {name: node["fate"] for name, node in nodes.items() if node["loses_data"]} == {
        "disks.0": "later",
        "disks.1": "later",
    }


def test_networking_is_drawn_and_every_object_is_on_the_page(ok, write, home):
    resources = {
        "net": resource("Neutron::Net"),
        "range": resource("Neutron::Subnet", network=ref("net"), cidr="10.0.0.0/24"),
        "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "uplink": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("range")),
        "firewall": resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]),
        "door": resource("Neutron::Port", network=ref("net"), security_groups=[ref("firewall")]),
        "address": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("door")),
        "apart": resource("Nova::ServerGroup", policies=["anti-affinity"]),
        "spare": volume(),
        "word": resource("Heat::RandomString"),
        "app": server(networks=[{"port": ref("door")}], scheduler_hints={"group": ref("apart")}),
    }
    write("t.yaml", resources)
    ok("plan s t.yaml --html plan.html")
    nodes, edges = drawn(ok("graph s t.yaml --json"))
    assert set(edges) >= {("router", "public"), ("router", "range"), ("address", "door"), ("door", "net")}
    cards = Page((home / "plan.html").read_text()).cards
    assert all(name in cards[0] for name in ("app", "door", "net", "firewall", "address"))
    assert [name for name in nodes if name not in "".join(cards)] == []


def test_no_secret_is_in_any_picture(ok, write, home):
    values = {"word": "hunter2", "net": "shared", "flavor": "m1.large", "image": "ubuntu", "cidr": "10.66.0.0/24"}
    word, net, flavor, image, cidr = ({"get_param": name} for name in values)
    resources = {
        "own": resource("Neutron::Net", name=word),
        "range": resource("Neutron::Subnet", network=ref("own"), cidr=cidr),
        "disk": volume(name={"list_join": ["-", ["disk", word]]}, image=image),
        "app": server(name=word, flavor=flavor, networks=[{"network": net}], metadata={"a": word}, user_data=word),
    }
    hidden = {name: {"type": "string", "hidden": True, "default": value} for name, value in values.items()}
    write("t.yaml", resources, parameters=hidden, outputs={"name": {"value": {"get_attr": ["app", "name"]}}})
    write("none.yaml", {"other": volume()})

    def everything(given):
        graphs = [ok(f"graph s {given} {form}") for form in ("", "--format dot", "--json")]
        return "".join([*graphs, ok(f"plan s {given} --markdown --html p.html"), (home / "p.html").read_text()])

    shown = everything("t.yaml")
    ok("apply s t.yaml -y")
    shown += everything("") + everything("-P word=hunter3") + everything("none.yaml")
    assert "(secret)" in shown
    assert [value for value in [*values.values(), "hunter3"] if value in shown] == []


def test_a_page_overwrites_only_an_earlier_page(ok, trueup, home):
    template = (home / "db.yaml").read_text()
    (home / "mine.html").write_text("<!DOCTYPE html>\n<html>")
    for name in ("db.yaml", "mine.html"):
        ran = trueup(f"plan s db.yaml --html {name}")
        assert ran.status == 1 and f"--html would overwrite {name}" in ran.err
    assert (home / "db.yaml").read_text() == template
    ok("plan s db.yaml --html p.html")
    ok("plan other db.yaml --html p.html")
    assert "Plan for other" in (home / "p.html").read_text()
    assert "cannot write the page to no/p.html" in trueup("plan s db.yaml --html no/p.html").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plan s db.yaml --json --markdown", "Give only one"),
        ("plan s db.yaml --out a --html ./a", "the same file"),
        ("graph s --json --format dot", "Give only one"),
        ("graph s db.yaml --plan a", "Give --plan without them"),
        ("graph s --plan db.yaml", "is not a saved plan"),
        ("graph s", "there is no stack named 's'"),
    ],
)
def test_wrong_usage_is_explained(trueup, line, message):
    ran = trueup(line)
    assert (ran.status, ran.out) == (1, "")
    assert message in ran.err


def test_every_help_has_an_example_and_fits_80_columns(trueup):
    def paths(command, path):
        yield path
        for name, each in getattr(command, "commands", {}).items():
            yield from paths(each, f"{path} {name}")

    for path in paths(commands, ""):
        text = trueup(f"{path} --help").out
        assert "Example" in text and max(map(len, text.splitlines())) <= 80, path


def test_the_page_shows_an_output_that_is_an_id_as_that_id(ok, write, home):
    write("t.yaml", {"disk": volume(), "app": server()}, outputs={"which": {"value": ref("disk")}})
    ok("apply s t.yaml -y")
    ok("plan s --html p.html")
    assert ok("output s which").strip() in (home / "p.html").read_text().rpartition("which")[2]
