"""What a person needs to judge a plan and a run: whole values, real changes, names, true reasons and true advice."""

import base64
import gzip
import html
import json
import re
import shlex

import pytest
import yaml
from support.stack import ref, resource, root_disk, server, volume

from trueup.cli import main
from trueup.cli.render.diagnostics import show_diagnostics
from trueup.cli.render.screen import Transcript
from trueup.kinds.compute.server.user_data import readable_base64, readable_text
from trueup.model.addresses import preferring_names
from trueup.model.diagnostics import Diagnostic
from trueup.model.inputs import SENT_TEMPLATE, Inputs
from trueup.sandbox import Fault
from trueup.stacks.stored_copy import edit_warnings

INSTANCE = """
resource "openstack_compute_instance_v2" "vm" {
  name        = "vm"
  image_id    = data.openstack_images_image_v2.os.id
  flavor_name = "m1.small"
  user_data   = data.cloudinit_config.boot.rendered
  metadata    = { key = var.key }
  network { name = "shared" }
}
data "openstack_images_image_v2" "os" { name = var.os }
data "cloudinit_config" "boot" {
  part { content = "#!/bin/sh\\nlogin correct-horse\\necho ${var.word}\\necho ${var.hide ? var.key : "."}\\n" }
}
variable "os" { default = "cirros" }
variable "word" { default = "one" }
variable "hide" { default = false }
variable "key" {
  default   = "correct-horse"
  sensitive = true
}
"""
ROUTED = """
resource "openstack_networking_network_v2" "net" {}
resource "openstack_networking_subnet_v2" "sub" {
  network_id = openstack_networking_network_v2.net.id
  cidr       = "10.7.0.0/24"
}
data "openstack_networking_network_v2" "outside" { name = "public" }
resource "openstack_networking_router_v2" "gw" { external_network_id = data.openstack_networking_network_v2.outside.id }
resource "openstack_networking_router_interface_v2" "leg" {
  router_id = openstack_networking_router_v2.gw.id
  subnet_id = openstack_networking_subnet_v2.sub.id
}
resource "openstack_networking_port_v2" "vip" {
  network_id = openstack_networking_network_v2.net.id
  fixed_ip { subnet_id = openstack_networking_subnet_v2.sub.id }
}
resource "openstack_networking_floatingip_v2" "ip" {
  pool    = "public"
  port_id = openstack_networking_port_v2.vip.id
}
"""


@pytest.fixture
def write(home, cloud):
    def write(**resources):
        (home / "t.yaml").write_text(yaml.safe_dump({"heat_template_version": "2018-08-31", "resources": resources}))

    return write


def paste(said):
    return main(shlex.split(re.search("`trueup ([^`]*)`", said)[1]))


def test_nothing_is_cut_in_a_pipe_a_comment_or_a_page(trueup, write, home):
    def disk(word):
        lines = "".join(f"{word} {number}\n" for number in range(30))
        return volume(name=f"{'n' * 200}-{word}", metadata={"notes": lines})

    for word in ("old", "new"):
        write(disk=disk(word))
        texts = [trueup("plan s t.yaml --html p.html").out, trueup("plan s t.yaml --markdown").out]
        for text in (*texts, html.unescape((home / "p.html").read_text())):
            assert f"{'n' * 200}-{word}" in text and f"{word} 29" in text
        assert trueup("apply s t.yaml -y").status == 0


def test_encoded_user_data_is_a_line_diff_and_images_have_names(trueup, cloud, home):
    (home / "main.tf").write_text(INSTANCE.replace('${var.hide ? var.key : "."}', "."))
    created = trueup("apply s . -y")
    assert "| echo one" in created.out and "image: cirros" in created.out
    assert main(["plan", "s", "-P", "word=\x1b[2J<b>```", "-P", "os=ubuntu", "--html", "p.html", "--markdown"]) == 0
    comment = trueup("list").out
    assert "- echo one\n" in comment and "+ echo \\x1b[2J<b>```\n" in comment and "````diff" in comment
    assert "image: cirros -> ubuntu" in comment and "login (secret)" in comment
    assert "<b>`" not in (page := (home / "p.html").read_text())
    assert "correct-horse" not in created.out + comment + page

    [change] = [
        c
        for step in json.loads(trueup("plan s -P word=two --json").out)["steps"]
        for c in step["changes"]
        if c["effect"] == "replaces"
    ]
    assert b"echo two" in gzip.decompress(base64.b64decode(change["after"]))
    (home / "main.tf").write_text(INSTANCE)
    hidden = trueup("plan s . -P hide=true").out
    assert "(secret) -> (secret)" in hidden and "echo" not in hidden


def test_what_is_not_text_or_too_large_is_shown_by_its_digest():
    for content in (b"\xff\x00", gzip.compress(b"x" * 2**21), gzip.compress(b"text")[:-6]):
        assert "SHA-256" in readable_base64(base64.b64encode(content).decode())
    part = "Content-Transfer-Encoding: base64\nMime-Version: 1.0\n\n{}\n\n--end--\n"
    assert readable_text(part.format(base64.b64encode("é\n".encode()).decode())) == part.format("é")


def test_many_archives_together_unpack_to_little():
    archive = base64.b64encode(gzip.compress(b"x" * 400_000)).decode()
    assert len(readable_text(f"Content-Transfer-Encoding: base64\n\n{archive}\n--next\n" * 60)) < 2**20


def test_a_template_that_was_sent_to_the_server_has_no_files_to_differ_from():
    assert edit_warnings(Inputs(path=SENT_TEMPLATE, files={SENT_TEMPLATE: b"{}"}, is_confined=True)) == []


def test_a_plan_lists_only_changes_with_their_true_reasons(trueup, cloud, home):
    (home / "main.tf").write_text(ROUTED)
    assert trueup("apply s . -y").status == 0
    plan = json.loads(trueup("plan s --replace openstack_networking_network_v2.net --json").out)
    assert all(change["before"] != change["after"] for step in plan["steps"] for change in step["changes"])
    reasons = {(step["action"], step["kind"]): step["reason"] for step in plan["steps"]}
    assert reasons["delete", "router_interface"] == "openstack_networking_subnet_v2.sub is replaced"
    order = list(reasons)
    assert order.index(("create", "port")) < order.index(("delete", "binding")) < order.index(("delete", "port"))
    assert order.index(("delete", "binding")) < order.index(("create", "router_interface"))
    assert reasons["delete", "binding"].endswith("its new place is ready only after it has left the old one")


def test_a_name_is_not_taken_for_an_id(trueup, write):
    write(key=resource("Nova::KeyPair", name="web"), disk=volume(name="web"))
    trueup("apply s t.yaml -y")
    write(key=resource("Nova::KeyPair", name="web"), disk=volume(name="web2"))
    assert "name: web -> web2\n" in trueup("plan s t.yaml").out


def test_a_server_is_shown_with_its_links_and_says_how_to_get_a_new_root(trueup, write):
    write(app=server(block_device_mapping_v2=[root_disk()]))
    created = trueup("apply s t.yaml -y")
    assert "      + nic  port: <new app/port1>\n" in created.out
    replaced = trueup("plan s --replace app")
    assert "      = attachment  " in replaced.out and "add --replace app/root" in replaced.err
    assert "app/nic0" in trueup("plan s --replace app --unfold").out
    destroyed = trueup("destroy s -y --allow-data-loss app")
    assert not re.search("nic0|attachment0", "".join([*created[1:], *replaced[1:], *destroyed[1:]]))


def test_errors_come_last():
    show_diagnostics(screen := Transcript(80), [Diagnostic("a"), Diagnostic("b", severity="warning")])
    assert [line[0][0] for line in screen.lines] == ["warning: ", "error: "]


def test_repeats_are_folded(trueup, cloud, home):
    (home / "m").mkdir()
    block = 'resource "openstack_networking_network_v2" "{}" {{\n provisioner "local-exec" {{}}\n}}\n'
    (home / "m/main.tf").write_text("".join(map(block.format, "abc")))
    (home / "main.tf").write_text('module "old" { source = "./m" }')
    assert trueup("apply s . -y --skip-provisioners").err.count("skipped") == 1
    assert trueup("plan s").err == ""
    (home / "main.tf").write_text('module "new" { source = "./m" }')
    said = trueup("plan s . --skip-provisioners").err
    assert said.count("trueup move") == 1 and paste(said) == 0
    assert "to create" not in trueup("plan s . --skip-provisioners").out


def test_a_printed_range_is_consent_for_exactly_its_members(trueup, write):
    def group(count):
        return resource("Heat::ResourceGroup", count=count, resource_def=volume())

    write(g=group(5))
    trueup("apply s t.yaml -y")
    write(g=group(1))
    assert "  g.{1-4}: everything" in trueup("plan s t.yaml").out
    assert trueup("apply s t.yaml -y --allow-data-loss g.{0-2,4}").status == 3
    assert trueup("apply s t.yaml -y --allow-data-loss g.{1-4}").status == 0


@pytest.mark.parametrize(
    ("glob", "named"),
    [
        ("a_b.c[0-1,3]/root", ["a_b.c[1]/root"]),
        ('a_b.c["x", "1-2"]', ['a_b.c["1-2"]']),
        ('a_b.c["{1-2}"]', ['a_b.c["{1-2}"]']),
        ("g.{1-2}", ["g.{1-2}"]),
        ("g.{0-999999999}", ["g.1"]),
    ],
)
def test_a_range_stands_only_for_what_it_lists(glob, named):
    names = {"a_b.c[1]/root", "a_b.c[2]/root", "a_b.c[1]", 'a_b.c["1-2"]', 'a_b.c["1"]', "g.{1-2}", "g.1", "g.01"}
    assert preferring_names([glob], names) == named


def test_a_run_without_a_path_says_that_the_files_differ(trueup, cloud, home):
    (home / "main.tf").write_text('resource "terraform_data" "a" {}')
    trueup("apply s . -y")
    assert trueup("plan s").err == ""
    (home / "main.tf").write_text('resource "terraform_data" "b" {}')
    (home / "more.tf").write_text("")
    ran = trueup("plan s")
    assert "No changes" in ran.out and "stored copy" in ran.err and "main.tf, more.tf" in ran.err


@pytest.mark.parametrize(
    ("status", "advice"),
    [
        (400, "It will keep failing until what the cloud objects to is corrected. Then apply the rest."),
        (403, "It will keep failing until the cloud lets this login do it"),
        (409, "To carry on, run the same command again."),
    ],
)
def test_only_a_failure_that_may_pass_says_to_try_again(trueup, write, sandbox, monkeypatch, status, advice):
    from trueup.executor.pacing import PACING

    monkeypatch.setattr(PACING, "retries", ())
    write(disk=volume())
    sandbox.inject(Fault(service="volume", method="POST", status=status))
    assert advice in trueup("apply s t.yaml -y").err.splitlines()[-1]


def test_a_rollback_says_that_a_deleted_volume_comes_back_blank(trueup, write):
    write(disk=volume(), seeded=volume(image="cirros"))
    trueup("apply s t.yaml -y")
    write()
    trueup("apply s t.yaml -y --allow-data-loss *")
    said = trueup("rollback s -y").err
    assert re.search("warning: disk: .* is blank", said) and re.search("warning: seeded: .* its image", said)


def test_show_tells_how_far_a_run_has_come(trueup, write, sandbox):
    from trueup import stacks

    write(first=volume(), net=resource("Neutron::Net", name=ref("first")), last=volume(name=ref("net")))
    seen = []
    session = stacks.Session(stacks.default_state(sandbox=False))
    sandbox.inject(Fault(service="network", method="POST", hook=lambda _: seen.append(stacks.show(session, "s"))))
    assert trueup("apply s t.yaml -y").status == 0
    assert {each.address: (each.status, each.reason, bool(each.physical_id)) for each in seen[0].resources} == {
        "first": ("complete", "", True),
        "net": ("in_progress", "", False),
        "last": ("in_progress", "not started", False),
    }


def test_an_added_rule_is_reported_by_what_it_opens(trueup, write, cloud):
    write(web=resource("Neutron::SecurityGroup", name="web"))
    trueup("apply s t.yaml -y")
    [group] = cloud("network", "GET", "/security-groups?name=web")["security_groups"]
    rules = {
        "opens tcp port 23 to 0.0.0.0/0": {"protocol": "6", "port_range_min": 23, "port_range_max": 23},
        "opens all traffic to the members of group web": {"remote_group_id": group["id"]},
        "opens icmp type 8 to 10.0.0.0/8": {"protocol": "icmp", "port_range_min": 8, "remote_ip_prefix": "10.0.0.0/8"},
        "lets all udp traffic out to ::/0": {"protocol": "udp", "direction": "egress", "ethertype": "IPv6"},
    }
    for rule in rules.values():
        body = {"security_group_id": group["id"], "direction": "ingress"} | rule
        cloud("network", "POST", "/security-group-rules", {"security_group_rule": body})
    assert set(re.findall(r"someone added a rule that (.*) \(id ", trueup("drift s").out)) == set(rules)
