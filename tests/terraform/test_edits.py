"""Ordinary edits keep servers, disks and secrets."""

import base64
import gzip

from support.stack import summary

SERVER = "openstack_compute_instance_v2.db"
BASE = """
resource "openstack_networking_network_v2" "n" {}
resource "openstack_networking_subnet_v2" "s" {
  network_id = openstack_networking_network_v2.n.id
  cidr       = "10.7.0.0/24"
}
resource "openstack_blockstorage_volume_v3" "v" {
  count    = 2
  size     = 1
  image_id = "cirros"
}
"""
SHARED = 'network { name = "shared" }'
OWN = "network { uuid = openstack_networking_subnet_v2.s.network_id }"
IMAGE = 'image_name = "cirros"'


def instance(*lines, flavor="m1.small", ignore=None, name="db"):
    lifecycle = [f"lifecycle {{ ignore_changes = {ignore} }}"] if ignore else []
    body = "\n".join(['name = "db"', f'flavor_name = "{flavor}"', *lines, *lifecycle])
    return f'resource "openstack_compute_instance_v2" "{name}" {{\n{body}\n}}\n'


def device(source, *lines, boot=-1):
    body = "\n".join([f'source_type = "{source}"', 'destination_type = "volume"', f"boot_index = {boot}", *lines])
    return f"block_device {{\n{body}\ndelete_on_termination = true\n}}"


def declared(index, boot=-1):
    return device("volume", f"uuid = openstack_blockstorage_volume_v3.v[{index}].id", boot=boot)


def root(image="cirros"):
    return device("image", f'uuid = "{image}"', "volume_size = 1", boot=0)


def blank(size=1):
    return device("blank", f"volume_size = {size}")


def test_ignored_blocks_may_come_and_go(tf, stack, applied):
    output = f'output "o" {{ value = [{SERVER}.access_ip_v4, {SERVER}.network[*].name] }}'
    first = (root(), blank(), blank(), declared(0), SHARED, OWN)
    outputs = applied(tf(BASE + instance(*first) + output))
    ids, ignore = stack.ids, "[block_device, network]"
    for lines in [(root("ubuntu"), blank(), OWN), (declared(1, boot=0), blank(3), OWN, SHARED, SHARED), ()]:
        assert applied(tf(BASE + instance(*lines, ignore=ignore) + output)) == outputs
        assert (stack.writes, stack.ids) == ([], ids)

    stack.apply(tf(BASE + instance(*first)))
    assert (stack.writes, stack.ids) == ([], ids)


def test_what_is_ignored_goes_to_a_successor_and_the_rest_still_changes(tf, stack):
    group = 'resource "openstack_networking_secgroup_v2" "g" { name = "sql" }\n'
    volume = "volume { volume_id = openstack_blockstorage_volume_v3.v[1].id }"
    stack.apply(tf(BASE + group + instance(root(), declared(0), SHARED)))
    ids, disks = stack.ids, stack.disks(SERVER)
    lines = ("count = 1", root(), volume, OWN, 'user_data = "#new"', 'security_groups = ["sql"]')
    stack.apply(tf(BASE + group + instance(*lines, ignore="[block_device, network]")))
    (port,) = stack.ports(f"{SERVER}[0]")
    assert stack.ids[f"{SERVER}[0]"] != ids[SERVER]
    assert stack.disks(f"{SERVER}[0]") == disks | {ids["openstack_blockstorage_volume_v3.v[1]"]: False}
    assert (port["id"], port["security_groups"]) == (
        ids[f"{SERVER}/port1"],
        [ids["openstack_networking_secgroup_v2.g"]],
    )


def test_an_ignored_network_follows_its_port_when_that_is_replaced(tf, stack):
    port = 'resource "openstack_networking_port_v2" "p" { network_id = "shared" }\n'
    stack.apply(tf(port + instance(IMAGE, "network { port = openstack_networking_port_v2.p.id }", ignore="all")))
    server = stack.ids[SERVER]
    stack.apply(replace=["openstack_networking_port_v2.p"])
    assert [each["id"] for each in stack.ports(server)] == [stack.ids["openstack_networking_port_v2.p"]]


def test_an_ignored_uuid_keeps_the_root_and_lets_disks_be_added(tf, stack):
    stack.apply(tf(BASE + instance(declared(0, boot=0), SHARED)))
    server, disks = stack.ids[SERVER], stack.disks(SERVER)
    stack.apply(tf(BASE + instance(declared(1, boot=0), blank(), SHARED, ignore="[block_device[0].uuid]")))
    assert stack.disks(server) == disks | {stack.ids[f"{SERVER}/volume1"]: True}


def test_attachments_and_rules_stay_as_they_are_when_ignored(tf, stack):
    main = f"""
        variable "n" {{ type = number }}
        resource "openstack_compute_volume_attach_v2" "a" {{
          instance_id = {SERVER}.id
          volume_id   = openstack_blockstorage_volume_v3.v[var.n].id
          lifecycle {{ ignore_changes = [volume_id] }}
        }}
        resource "openstack_compute_secgroup_v2" "g" {{
          name = "g"
          rule = [for n in range(80, 81 + var.n) : {{ from_port = n, to_port = n, ip_protocol = "tcp", self = true }}]
          lifecycle {{ ignore_changes = [rule] }}
        }}
        resource "openstack_networking_secgroup_rule_v2" "r" {{
          security_group_id = openstack_compute_secgroup_v2.g.id
          direction         = "ingress"
          ethertype         = "IPv4"
          remote_ip_prefix  = "192.0.2.${{var.n}}/32"
          lifecycle {{ ignore_changes = all }}
        }}
    """
    stack.apply(tf(BASE + instance(IMAGE, SHARED) + main), {"n": "0"})
    stack.apply(None, {"n": "1"})
    assert stack.writes == []


def test_user_data_that_is_only_packed_otherwise_keeps_the_server(tf, stack):
    """Python 3.13 writes another gzip header than 3.12, and zlib-ng packs otherwise than zlib."""

    def packed(text, level):
        data = base64.b64encode(gzip.compress(text, level, mtime=0)).decode()
        return tf(instance(IMAGE, SHARED, f'user_data = "{data}"'))

    stack.apply(packed(b"#cloud-config", 9))
    stack.apply(packed(b"#cloud-config", 0))
    assert stack.writes == []
    assert ("create", "server", SERVER) in summary(stack.plan(packed(b"#!/bin/sh", 0)).work)


def test_a_cloudinit_config_with_no_part_is_an_error(tf):
    assert tf.problems('data "cloudinit_config" "c" { part = concat([]) }') == [
        "error 1: there must be at least one part"
    ]


def test_a_local_root_and_novas_port_stay_when_blocks_are_ignored(tf, stack):
    stack.apply(tf(instance(IMAGE)))
    stack.apply(tf(instance(root(), SHARED, ignore="[block_device, network]")))
    assert stack.writes == []


def test_an_ignored_argument_that_is_not_written_hides_no_other(tf, stack):
    stack.apply(tf(instance(IMAGE, SHARED, 'power_state = "shutoff"')))
    stack.apply(tf(instance(IMAGE, SHARED, flavor="m1.medium", ignore="[flavor_id]")))
    server = stack.get("servers", SERVER)
    assert (server["flavor"]["original_name"], server["status"]) == ("m1.medium", "ACTIVE")


def test_reordering_and_moving_to_for_each_send_nothing_but_marks(tf, stack):
    stack.apply(tf(BASE + instance("count = 1", root(), blank(1), blank(2), declared(0), SHARED, OWN)))
    ids = stack.ids
    moved = f'moved {{\nfrom = {SERVER}[0]\nto = openstack_compute_instance_v2.all["a"]\n}}'
    lines = ("for_each = {a = 1}", OWN, SHARED, declared(0), blank(2), blank(1), root())
    outcome = stack.apply(tf(BASE + instance(*lines, name="all") + moved))
    assert {action for action, _, _ in summary(outcome.done)} <= {"mark"}
    assert sorted(stack.ids.values()) == sorted(ids.values())


def test_create_before_destroy_hands_over_disks_and_ports(tf, stack):
    lines = (root(), blank(), SHARED, "lifecycle { create_before_destroy = true }")
    stack.apply(tf(instance(*lines)))
    before, disks, (port,) = stack.ids[SERVER], stack.disks(SERVER), stack.ports(SERVER)
    stack.apply(tf(instance(*lines, 'user_data = "#new"')))
    assert stack.ids[SERVER] != before
    assert (stack.disks(SERVER), stack.ports(SERVER)[0]["id"]) == (disks, port["id"])


def test_the_most_recent_image_stays_pinned_however_its_id_is_passed_on(tf, stack):
    def publish():
        id = stack.api(
            "image", "POST", "/images", {"name": stack.name, "disk_format": "raw", "container_format": "bare"}
        )["id"]
        stack.api("image", "PUT", f"/images/{id}/file", bytes(2**16))
        return id

    spellings = [
        '"${local.ids[0]}"',
        'join("", local.ids)',
        'element(concat(local.ids, [""]), 0)',
        'coalesce("", one(local.ids))',
        'try(tostring(lookup({a = local.ids[0]}, "a")), null)',
        'format("%s", local.ids[0])',
    ]
    main = f'data "openstack_images_image_v2" "i" {{\ncount = 1\nname = "{stack.name}"\nmost_recent = true\n}}\n'
    main += "locals { ids = data.openstack_images_image_v2.i[*].id }\n"
    for index, spelling in enumerate(spellings):
        main += f'resource "openstack_blockstorage_volume_v3" "v{index}" {{\nsize = 1\nimage_id = {spelling}\n}}\n'
    old = publish()
    stack.apply(tf(main))
    new = publish()
    stack.remove("images", old)
    assert summary(stack.plan().work) == []
    stack.remove("images", new)


def test_an_output_shows_what_an_update_has_made(tf, applied):
    main = 'resource "openstack_networking_network_v2" "n" { tags = ["%s"] }\n'
    main += 'output "o" { value = openstack_networking_network_v2.n.all_tags }'
    assert [applied(tf(main % tag))["o"] for tag in "ab"] == [["a"], ["b"]]


def test_multiattach_picks_the_type_that_allows_it(tf, stack):
    volume = 'resource "openstack_blockstorage_volume_v3" "v" {\nsize = 1\nmultiattach = true\n%s\n}\n'
    assert "Set volume_type to multiattach" in stack.refused(tf(volume % 'volume_type = "__DEFAULT__"'))
    attach = f"""resource "openstack_compute_volume_attach_v2" "a" {{
      count       = 2
      instance_id = {SERVER}[count.index].id
      volume_id   = openstack_blockstorage_volume_v3.v.id
      multiattach = true
    }}"""
    stack.apply(tf(volume % "" + instance("count = 2", IMAGE, SHARED) + attach))
    assert len(stack.get("volumes", "openstack_blockstorage_volume_v3.v")["attachments"]) == 2


def test_respelling_a_password_does_not_draw_a_new_one(tf, applied):
    main = 'resource "random_password" "p" {\nlength = 9\n%s\n}\noutput "o" { value = random_password.p.result }'
    spellings = ["", "number = true", "numeric = true", "keepers = {}"]
    assert len({applied(tf(main % each))["o"] for each in spellings}) == 1


def test_a_pasted_client_key_is_refused_unseen(tf):
    provider = 'provider "openstack" { key = "-----BEGIN KEY-----hunter2" }\n'
    assert tf.problems(provider + BASE) == [
        "error None: the provider's key must be the path of a file, and not its content"
    ]
