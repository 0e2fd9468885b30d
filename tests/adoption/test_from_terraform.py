import json

import pytest
from support.adoption import refusal, server_by_hand, take
from support.stack import message_of, summary

from trueup import stacks

APP = "openstack_compute_instance_v2.app"
DISK = "openstack_blockstorage_volume_v3.disk"


def instance(disks=(), networks=1, more=""):
    inline = 'destination_type = "volume"\ndelete_on_termination = true\n'
    blank = [f'block_device {{\n{inline}source_type = "blank"\nvolume_size = {n}\nboot_index = -1\n}}' for n in disks]
    network = 'network { name = "shared" }\n' * networks
    return "\n".join(
        [
            'data "openstack_images_image_v2" "base" { name = "cirros" }',
            f'resource "openstack_compute_instance_v2" "app" {{\nname = "app"\nflavor_name = "m1.small"\n{more}',
            f'block_device {{\n{inline}source_type = "image"\nuuid = data.openstack_images_image_v2.base.id',
            "volume_size = 1\nboot_index = 0\n}",
            *blank,
            f"{network}}}\n",
        ]
    )


def disk(arguments=""):
    return f'resource "openstack_blockstorage_volume_v3" "disk" {{\nsize = 1\n{arguments}\n}}\n'


def folder(stack, text, name="site"):
    (path := stack.folder / name).mkdir(exist_ok=True)
    (path / "main.tf").write_text(text)
    return path


def listed(address, *instances, **more):
    type, name = address.split(".")
    return {"mode": "managed", "type": type, "name": name, "instances": list(instances), **more}


def with_id(id, **more):
    return {"attributes": {"id": id}, **more}


def arguments(stack, text, *resources, state=None):
    (path := stack.folder / "old.tfstate").write_text(json.dumps(state or {"version": 4, "resources": resources}))
    return stacks.adopt_from_tfstate, str(path), stack.source(folder(stack, text))


def test_what_nova_made_inline_is_found_and_outlives_a_replacement(stack):
    network = stack.call("POST", "/networks", {"network": {"name": "own"}})["id"]
    stack.call("POST", "/subnets", {"subnet": {"network_id": network, "cidr": "10.3.0.0/24", "ip_version": 4}})
    id, text = server_by_hand(stack, disks=[2, 1], network=network), instance([1, 2]).replace("shared", "own")
    takeover = take(stack, *arguments(stack, text, listed(APP, with_id(id))))
    assert (takeover.next_plan.work, stack.plan().work, stack.plan().drift) == ([], [], [])
    assert [stack.get("volumes", f"{APP}/{part}")["size"] for part in ("root", "volume2", "volume3")] == [1, 1, 2]
    disks, (port,) = stack.disks(APP), stack.ports(APP)
    assert stack.ids[f"{APP}/port1"] == port["id"]

    stack.apply(replace=[APP])
    assert stack.ids[APP] != id
    assert stack.disks(APP) == disks
    assert [each["fixed_ips"] for each in stack.ports(APP)] == [port["fixed_ips"]]
    stack.destroy()
    stack.remove("networks", network)


def test_a_plan_warns_where_a_successor_cannot_keep_the_address(sandbox, stack):
    take(stack, *arguments(stack, instance(), listed(APP, with_id(server_by_hand(stack)))))
    assert "the successor gets another address" in message_of(stack.plan(replace=[APP]))
    stack.apply(replace=[APP])
    assert [port["id"] for port in stack.ports(APP)] == [stack.ids[f"{APP}/port1"]]


def test_a_disk_that_could_be_either_is_not_guessed(sandbox, stack):
    id = server_by_hand(stack, disks=[1])
    own = set(stack.disks(id))
    stranger = stack.stranger_volume()
    stack.call("POST", f"/servers/{id}/os-volume_attachments", {"volumeAttachment": {"volumeId": stranger}})
    stack.wait("volumes", stranger, "in-use")
    adoption = arguments(stack, instance([1]), listed(APP, with_id(id)))
    assert f"--take {APP}/volume2=ID" in refusal(stack, *adoption)

    blank = next(each for each in own if stack.get("volumes", each)["bootable"] == "false")
    take(stack, *adoption, ids={f"{APP}/volume2": blank})
    assert [each.message for each in stack.plan().drift] == [f"someone added volume {stranger}"]
    stack.destroy()
    stack.remove("volumes", stranger)


def test_nics_on_one_network_keep_their_order(sandbox, stack):
    id = server_by_hand(stack, networks=2)
    addresses = [each["addr"] for each in stack.get("servers", id)["addresses"]["shared"]]
    text = instance(networks=2) + f'output "ips" {{ value = {APP}.network[*].fixed_ip_v4 }}'
    take(stack, *arguments(stack, text, listed(APP, with_id(id))))
    assert stacks.outputs(stack.session, stack.name)["ips"].value == addresses


def test_format_4_with_modules_keys_moves_and_drawn_values(sandbox, stack):
    ids = [stack.stranger_volume(name="kept-word") for _ in range(3)]
    folder(stack, 'variable "name" {}\n' + disk("count = 1\nname = var.name"), "inner")
    text = """
        resource "random_pet" "name" {}
        module "m" {
          source = "../inner"
          for_each = toset(["a", "b"])
          name = random_pet.name.id
        }
        moved {
          from = openstack_blockstorage_volume_v3.old
          to = openstack_blockstorage_volume_v3.disk
        }
    """ + disk()
    resources = [
        listed("random_pet.name", with_id("kept-word")),
        listed(DISK, with_id(ids[0], index_key=0), module='module.m["a"]'),
        listed(DISK, with_id(ids[1], index_key=0, status="tainted"), module='module.m["b"]'),
        listed("openstack_blockstorage_volume_v3.old", with_id(ids[2])),
        listed("openstack_images_image_v2.base", with_id("x"), mode="data"),
    ]
    takeover = take(stack, *arguments(stack, text, *resources))
    assert [stack.ids[key] for key in (f'module.m["a"].{DISK}[0]', f'module.m["b"].{DISK}[0]', DISK)] == ids
    assert [each.message for each in takeover.diagnostics] == ["Terraform has it as tainted"]
    assert stack.plan().work == []


def test_format_3(sandbox, stack):
    ids = [stack.stranger_volume() for _ in range(3)]
    folder(stack, disk("count = 1"), "inner")
    text = disk("count = 2") + 'module "m" { source = "../inner" }\n'
    text += 'resource "random_integer" "n" {\nmin = 1\nmax = 1000\n}\noutput "n" { value = random_integer.n.result }'

    def old(id, type="openstack_blockstorage_volume_v3", **attributes):
        return {"type": type, "primary": {"id": id, "attributes": attributes}, "deposed": []}

    root = {
        f"{DISK}.0": old(ids[0]),
        f"{DISK}.1": old(ids[1]),
        "random_integer.n": old("7", "random_integer", result="7"),
    }
    modules = [{"path": ["root"], "resources": root}, {"path": ["root", "m"], "resources": {DISK: old(ids[2])}}]
    take(stack, *arguments(stack, text, state={"version": 3, "modules": modules}))
    assert [stack.ids[key] for key in (f"{DISK}[0]", f"{DISK}[1]", f"module.m.{DISK}[0]")] == ids
    assert stack.apply().outputs["n"].value == 7


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"{", "not a Terraform state"),
        (b"[]", "not a Terraform state"),
        (b"\xff\xff", "not UTF-8"),
        (b'{"version": 2}', "reads formats 3 and 4"),
        (b'{"version": 3, "backend": {}}', "terraform state pull"),
        (b'{"version": 4, "resources": [{"mode": 1}]}', "not a Terraform state"),
        (b'{"version": 4}', "nothing to take over"),
        (b'{"version": 4, "lineage": "\\ud800"}', "not a Terraform state"),
    ],
)
def test_a_bad_state_file_is_refused(sandbox, stack, content, problem):
    adoption = arguments(stack, disk())
    (stack.folder / "old.tfstate").write_bytes(content)
    assert problem in refusal(stack, *adoption)
    assert not stack.exists


def test_a_second_state_is_not_merged_into_an_adopted_stack(sandbox, stack):
    first, second = stack.stranger_volume(), stack.stranger_volume()
    take(stack, *arguments(stack, disk(), listed(DISK, with_id(first))))
    assert "already" in refusal(stack, *arguments(stack, disk(), listed(DISK, with_id(second))))
    renamed = disk().replace('"disk"', '"disk2"')
    assert "already" in refusal(stack, *arguments(stack, renamed, listed(f"{DISK}2", with_id(second))))
    stack.remove("volumes", second)


def test_what_is_gone_is_named_and_made_again(sandbox, stack):
    instances = with_id(stack.stranger_volume(), index_key=0), with_id("0" * 32, index_key=1)
    takeover = take(stack, *arguments(stack, disk("count = 2"), listed(DISK, *instances)))
    assert f"the cloud has no volume {'0' * 32}" in message_of(takeover)
    assert summary(stack.apply().done) == [("create", "volume", f"{DISK}[1]")]


def test_an_import_block_takes_objects_and_changes_them_in_one_apply(sandbox, stack):
    ids = {key: stack.stranger_volume() for key in "ab"}
    network = stack.call("POST", "/networks", {"network": {"name": "old"}})["id"]
    text = f"""
        locals {{ ids = {json.dumps(ids)} }}
        variable "network" {{}}
        import {{
          for_each = local.ids
          to = {DISK}[each.key]
          id = each.value
        }}
        import {{
          to = openstack_networking_network_v2.net
          id = var.network
        }}
        resource "openstack_networking_network_v2" "net" {{ name = "new" }}
    """ + disk("for_each = local.ids\nname = each.key")
    path = folder(stack, text)
    assert stacks.validate(stack.source(path)) == []
    assert "the cloud has no network missing" in stack.refused(path, {"network": "missing"})
    stack.planned(path, {"network": network}).save(saved := str(stack.folder / "plan"))
    assert {step.action for step in stack.run(stacks.apply_saved, saved).done} == {"mark", "update"}
    assert stack.apply().done == []
    assert {key: stack.get("volumes", id)["name"] for key, id in ids.items()} == {"a": "a", "b": "b"}
    assert stack.get("networks", network)["name"] == "new"


@pytest.mark.parametrize(
    ("block", "problem"),
    [
        (f'to = {DISK}x\nid = "a"', "the template has nothing at"),
        (f"to = {DISK}\nid = {DISK}.id", "known before anything is read or made"),
        (f"to = {DISK}\nid = []", "a string that is not empty"),
        ('to = 1\nid = "a"', "to is the address of a resource"),
    ],
)
def test_a_bad_import_block_is_refused(sandbox, stack, block, problem):
    assert problem in stack.refused(folder(stack, f"{disk()}import {{\n{block}\n}}\n"))


def test_an_adopted_stack_grows_and_its_outputs_follow(sandbox, stack):
    network = stack.call("GET", "/networks?name=shared")[0]
    port = stack.call("POST", "/ports", {"port": {"network_id": network["id"]}})
    address = "openstack_networking_port_v2.port"
    text = f"""
        variable "ports" {{ default = 1 }}
        resource "openstack_networking_port_v2" "port" {{
          count = var.ports
          network_id = "{network["id"]}"
          fixed_ip {{ subnet_id = "{port["fixed_ips"][0]["subnet_id"]}" }}
        }}
        output "addresses" {{ value = [for port in {address} : port.all_fixed_ips[0]] }}
    """
    take(stack, *arguments(stack, text, listed(address, with_id(port["id"], index_key=0))))
    addresses = stack.apply(parameters={"ports": "2"}).outputs["addresses"].value
    assert addresses == [each["fixed_ips"][0]["ip_address"] for each in (port, stack.get("ports", f"{address}[1]"))]


@pytest.mark.parametrize("version", [3, 4])
def test_keys_and_times_are_kept_and_secrets_stay_hidden(sandbox, stack, version):
    time = "2020-02-03T04:05:06Z"
    made = {
        "tls_private_key.key": {"id": "a", "private_key_pem": "hunter2", "public_key_openssh": "ssh-rsa AAAA\n"},
        "time_static.born": {"id": time, "rfc3339": time, "year": 2020, "unix": 1580702706},
        "time_sleep.pause": {"id": time},
    }
    text = """
        resource "tls_private_key" "key" { algorithm = "RSA" }
        resource "time_static" "born" {}
        resource "time_sleep" "pause" { create_duration = "1h" }
        output "plain" {
          value = [
            tls_private_key.key.public_key_openssh, time_static.born.id, time_static.born.year, time_sleep.pause.id
          ]
        }
        output "private" {
          value = tls_private_key.key.private_key_pem
          sensitive = true
        }
    """
    old = {
        key: {"type": key.split(".")[0], "primary": {"id": each["id"], "attributes": {k: str(each[k]) for k in each}}}
        for key, each in made.items()
    }
    state = {"version": 3, "backend": {}, "modules": [{"path": ["root"], "resources": old}]} if version == 3 else None
    resources = [listed(key, {"attributes": each}) for key, each in made.items()]
    takeover = take(stack, *arguments(stack, text, *resources, state=state))
    assert takeover.next_plan.work == []
    assert "hunter2" not in repr(takeover)
    outputs = {name: each.value for name, each in stack.apply().outputs.items()}
    assert outputs == {"plain": ["ssh-rsa AAAA\n", time, 2020, time], "private": "hunter2"}


def test_a_deposed_object_is_taken_before_its_tainted_successor(sandbox, stack):
    old, new = stack.stranger_volume(), stack.stranger_volume()
    instances = with_id(new, status="tainted"), with_id(old, deposed="00000001")
    assert f"volume {new}, which a failed" in message_of(
        take(stack, *arguments(stack, disk(), listed(DISK, *instances)))
    )
    assert stack.ids[DISK] == old
    stack.remove("volumes", new)


def test_nothing_is_moved_onto_what_the_state_has_too(sandbox, stack):
    old, new = stack.stranger_volume(), stack.stranger_volume()
    text = f"{disk()}moved {{\nfrom = {DISK}2\nto = {DISK}\n}}\n"
    takeover = take(stack, *arguments(stack, text, listed(DISK, with_id(new)), listed(f"{DISK}2", with_id(old))))
    assert stack.ids[DISK] == new
    assert f"{old} is not taken over" in message_of(takeover)
    stack.remove("volumes", old)
