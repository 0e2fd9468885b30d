"""Life cycles, and the types that live in the state or on the local disk."""

import base64
import email
import gzip
import re

import pytest
from support.stack import summary

from trueup.model.diagnostics import TrueupError

NAMED = 'resource "terraform_data" "{}" {{\n{}\n}}\n'
MOVED = "moved {{\nfrom = {}\nto = {}\n}}\n"


def test_an_unknown_count_takes_a_second_round(tf, stack, applied):
    main = """
        resource "random_integer" "n" {
          min = 2
          max = 2
        }
        module "m" {
          source = "./m"
          count  = random_integer.n.result
        }
        resource "terraform_data" "each" {
          for_each = toset(module.m[*].id)
          input    = each.key
        }
        output "ids" { value = keys(terraform_data.each) }
    """
    folder = tf(main, {"m/main.tf": NAMED.format("a", "") + 'output "id" { value = terraform_data.a.id }'})
    assert "module.m" in stack.plan(folder).deferred
    assert applied(folder)["ids"] == sorted(stack.ids[f"module.m[{index}].terraform_data.a"] for index in (0, 1))


def test_for_each_over_resources_sees_their_ids_once_they_exist(tf, stack, applied):
    main = NAMED.format("a", "for_each = {x = 1}") + NAMED.format(
        "b", "for_each = terraform_data.a\ninput = each.value.id"
    )
    outputs = applied(tf(main + 'output "id" { value = terraform_data.b["x"].output }'))
    assert outputs["id"] == stack.ids['terraform_data.a["x"]']


@pytest.mark.parametrize(
    ("after", "address"),
    [
        (
            NAMED.format("c", "")
            + MOVED.format("terraform_data.b", "terraform_data.c")
            + MOVED.format("terraform_data.a", "terraform_data.b"),
            "terraform_data.c",
        ),
        (
            NAMED.format("a", "count = 2") + MOVED.format("terraform_data.a", "terraform_data.a[1]"),
            "terraform_data.a[1]",
        ),
        (
            NAMED.format("a", "for_each = {x = 1, y = 2}") + MOVED.format("terraform_data.a", 'terraform_data.a["y"]'),
            'terraform_data.a["y"]',
        ),
        (NAMED.format("a", "count = 1"), "terraform_data.a[0]"),
        (
            'module "m" {\nsource = "./m"\nfor_each = {k = 1}\n}\n'
            + MOVED.format("terraform_data.a", 'module.m["k"].terraform_data.old'),
            'module.m["k"].terraform_data.new',
        ),
    ],
)
def test_a_moved_resource_keeps_its_object(tf, stack, after, address):
    child = {"m/main.tf": NAMED.format("new", "") + MOVED.format("terraform_data.old", "terraform_data.new")}
    stack.apply(tf(NAMED.format("a", ""), child))
    id = stack.ids["terraform_data.a"]
    stack.apply(tf(after))
    assert stack.ids[address] == id


def test_removed_leaves_the_object_in_the_cloud(tf, stack):
    stack.apply(tf('resource "openstack_networking_network_v2" "n" {}'))
    id = stack.ids["openstack_networking_network_v2.n"]
    stack.apply(tf("removed {\nfrom = openstack_networking_network_v2.n\nlifecycle { destroy = false }\n}"))
    assert (stack.ids, stack.get("networks", id)["description"]) == ({}, "")
    stack.remove("networks", id)


def test_ignore_changes_and_prevent_destroy(tf, stack):
    main = """
        variable "text" {}
        variable "size" { default = 1 }
        resource "openstack_blockstorage_volume_v3" "v" {
          size     = var.size
          name     = var.text
          metadata = { kept = var.text, followed = var.text }
          lifecycle {
            ignore_changes  = [name, metadata["kept"]]
            prevent_destroy = true
          }
        }
    """
    key = "openstack_blockstorage_volume_v3.v"
    stack.apply(tf(main), {"text": "old"})
    stack.apply(None, {"text": "new"})
    volume = stack.get("volumes", key)
    assert (volume["name"], volume["metadata"]["kept"], volume["metadata"]["followed"]) == ("old", "old", "new")
    assert key in stack.refused(replace=[key], lose=["*"])
    stack.apply(tf(main.replace("= true", "= false")), {"text": "new"})


def test_replace_triggered_by(tf, stack):
    main = 'variable "a" {}\n' + NAMED.format("source", "count = 2\ninput = count.index == 1 ? var.a : 0")
    for name, target in {
        "one": "[count.index]",
        "output": "[count.index].output",
        "id": "[count.index].id",
        "all": "",
    }.items():
        main += NAMED.format(name, f"count = 2\nlifecycle {{ replace_triggered_by = [terraform_data.source{target}] }}")
    stack.apply(tf(main), {"a": "1"})
    before = stack.ids
    stack.apply(None, {"a": "2"})
    replaced = {key.removeprefix("terraform_data.") for key, id in stack.ids.items() if id != before[key]}
    assert replaced == {"one[1]", "output[1]", "all[0]", "all[1]"}


def test_a_failed_postcondition_stops_what_depends_on_it(tf, stack):
    condition = 'lifecycle {\npostcondition {\ncondition = self.id == "x"\nerror_message = "Not x."\n}\n}'
    outcome = stack.attempt(tf(NAMED.format("a", condition) + NAMED.format("b", "input = terraform_data.a.id")))
    assert "Not x." in outcome.errors[0].message
    assert summary(outcome.done) == [("create", "value", "terraform_data.a")]
    with pytest.raises(TrueupError, match="Not x"):
        stack.plan()


def test_uuid_is_drawn_once_for_each_place_and_instance(tf, stack):
    main = "locals { a = uuid() }\n" + NAMED.format("a", "count = 2\ninput = [local.a, uuid()]")
    outcome = stack.attempt(tf(main + 'output "o" { value = concat([[local.a]], terraform_data.a[*].output) }'))
    (local,), first, second = outcome.outputs["o"].value
    assert local == first[0] == second[0]
    assert len({local, first[1], second[1]}) == 3


def test_random_values_last_until_their_keepers_change(tf, stack, applied):
    main = """
        variable "era" {}
        resource "random_password" "p" {
          length           = 12
          upper            = false
          lower            = false
          min_special      = 3
          override_special = "_"
        }
        resource "random_id" "i" {
          byte_length = 8
          prefix      = "p-"
          keepers     = { era = var.era }
        }
        resource "random_shuffle" "s" {
          input        = ["a", "b"]
          result_count = 4
        }
        output "password" { value = random_password.p.result }
        output "id" { value = [random_id.i.hex, random_id.i.dec, random_id.i.b64_std] }
        output "shuffled" { value = sort(random_shuffle.s.result) }
    """
    first = applied(tf(main), {"era": "1"})
    assert re.fullmatch(r"[\d_]{12}", first["password"]) and first["password"].count("_") >= 3
    assert stack.plan().outputs["password"].value.value is None
    hex, decimal, encoded = (each.removeprefix("p-") for each in first["id"])
    assert (int(hex, 16), bytes.fromhex(hex)) == (int(decimal), base64.b64decode(encoded))
    assert first["shuffled"] == ["a", "a", "b", "b"]
    second = applied(None, {"era": "2"})
    assert (second["password"], second["id"] == first["id"]) == (first["password"], False)


@pytest.mark.parametrize(
    ("settings", "prefix"),
    [
        ('"RSA"\nrsa_bits = 1024', "ssh-rsa "),
        ('"ED25519"', "ssh-ed25519 "),
        ('"ECDSA"\necdsa_curve = "P384"', "ecdsa-sha2-nistp384 "),
    ],
)
def test_a_private_key_matches_its_public_key(tf, applied, settings, prefix):
    main = f"""
        resource "tls_private_key" "k" {{\nalgorithm = {settings}\n}}
        data "tls_public_key" "pem" {{ private_key_pem = tls_private_key.k.private_key_pem }}
        data "tls_public_key" "ssh" {{ private_key_openssh = tls_private_key.k.private_key_openssh }}
        output "keys" {{
          value = [tls_private_key.k, data.tls_public_key.pem, data.tls_public_key.ssh][*].public_key_openssh
        }}
    """
    (key,) = set(applied(tf(main))["keys"])
    assert key.startswith(prefix)


def test_cloudinit_config_is_a_mime_message_of_rendered_templates(tf):
    main = """
        data "template_file" "t" {
          template = file("${path.module}/script.tpl")
          vars     = { n = 2 }
        }
        data "cloudinit_config" "c" {
          part { content = "#cloud-config" }
          part {
            filename     = "run.sh"
            content_type = "text/x-shellscript"
            content      = data.template_file.t.rendered
          }
        }
        output "o" { value = data.cloudinit_config.c.rendered }
    """
    rendered = tf.outputs(main, {"script.tpl": "echo ${n + 1} $${HOME}"})["o"]
    parts = email.message_from_bytes(gzip.decompress(base64.b64decode(rendered))).get_payload()
    assert [(each.get_content_type(), each.get_filename(), each.get_payload()) for each in parts] == [
        ("text/plain", None, "#cloud-config"),
        ("text/x-shellscript", "run.sh", "echo 3 ${HOME}"),
    ]


def test_a_local_file_is_written_repaired_and_deleted_unless_edited(tf, stack, applied):
    main = """
        variable "text" {}
        resource "local_sensitive_file" "f" {
          count           = 2
          filename        = "${path.module}/out/${count.index}.txt"
          content         = var.text
          file_permission = "0600"
        }
    """
    first, second = (tf.path / "out" / name for name in ("0.txt", "1.txt"))
    stack.apply(tf(main), {"text": "één\r\n"})
    assert (first.read_bytes(), first.stat().st_mode & 0o777) == ("één\r\n".encode(), 0o600)
    first.unlink()
    stack.apply()
    assert first.read_bytes() == second.read_bytes()
    stack.apply(None, {"text": "two"})
    assert first.read_text() == "two"
    second.write_text("mine")
    stack.destroy()
    assert [(each.name, each.read_text()) for each in first.parent.iterdir()] == [("1.txt", "mine")]


def test_a_file_that_the_stack_writes_is_read_back_fresh(tf, applied):
    main = """
        variable "text" {}
        resource "local_file" "f" {
          filename = "made.txt"
          content  = var.text
        }
        data "local_file" "f" { filename = local_file.f.filename }
        output "read" { value = data.local_file.f.content }
    """
    assert applied(tf(main), {"text": "one"}) == {"read": "one"}
    assert applied(None, {"text": "two"}) == {"read": "two"}


def test_an_ignored_argument_reads_back_as_it_was_applied(tf, applied):
    main = """
        variable "n" {}
        resource "terraform_data" "born" {
          input = uuid()
          lifecycle { ignore_changes = [input] }
        }
        resource "random_string" "s" {
          length = var.n
          lifecycle { ignore_changes = [length] }
        }
        resource "openstack_networking_network_v2" "n" {
          name = "n${var.n}"
          lifecycle { ignore_changes = all }
        }
        resource "terraform_data" "user" { triggers_replace = [terraform_data.born.output, terraform_data.born.input] }
        output "all" {
          value = [terraform_data.user.id, random_string.s.result, openstack_networking_network_v2.n.name]
        }
    """
    assert applied(tf(main), {"n": "3"}) == applied(None, {"n": "4"})
