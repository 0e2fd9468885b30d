"""What a faulty or unsupported configuration is told."""

import json

import pytest

NETWORK = 'resource "openstack_networking_network_v2" "n"'
DATA = 'resource "terraform_data" "a"'
SERVER = 'resource "openstack_compute_instance_v2" "s" {\nname = "s"\nflavor_name = "f"\nimage_name = "i"\n'


@pytest.mark.parametrize(
    ("main", "expected"),
    [
        (
            f'{NETWORK} {{\nnmae = "x"\n}}',
            "error 2: openstack_networking_network_v2 has no argument 'nmae' Did you mean 'name'?",
        ),
        (f'{NETWORK} {{\ncount = 0\nnmae = "x"\n}}', "error 3: openstack_networking_network_v2 has no argument"),
        (f'{NETWORK} {{\ncount = 500\nmtu = "big"\n}}', "error 3: mtu: a number is required"),
        (f'variable "n" {{}}\n{NETWORK} {{\ncount = var.n\nmtu = 1.5\n}}', "error 4: mtu: a whole number"),
        (f"{NETWORK} {{}}\n{NETWORK} {{}}", "error 2: resource openstack_networking_network_v2.n is declared twice"),
        (
            'resource "openstack_networking_subnet_v2" "s" {}',
            "error 1: openstack_networking_subnet_v2 needs network_id",
        ),
        ('resource "aws_instance" "a" {}', "error 1: aws_instance belongs to the provider 'aws'"),
        (
            'resource "openstack_fw_rule_v2" "a" {}',
            "error 1: the type openstack_fw_rule_v2 is not supported `trueup types`",
        ),
        ('resource "openstack_networking_netwrk_v2" "a" {}', "Did you mean 'openstack_networking_network_v2'?"),
        ('module "m" {\nsource = "org/name/openstack"\n}', "error 2: this module is not in a local folder"),
        ('module "m" {\nsource = "./"\n}', "calls itself"),
        (
            f'{DATA} {{\nprovisioner "local-exec" {{}}\n}}',
            "error 2: the local-exec provisioner of terraform_data.a cannot run",
        ),
        ('terraform {\nbackend "s3" {}\n}', "note 2: the s3 backend block is not used trueup keeps its own state"),
        ("import {\nto = a.b\n}", "error 1: an import block needs to and id"),
        ("locals {\na = local.b\nb = local.a\n}", "error 2: local.a depends on itself: local.a -> local.b -> local.a"),
        (f"{DATA} {{\ncount = length(terraform_data.a)\n}}", "error 1: terraform_data.a depends on itself"),
        (
            'variable "size" {}\nlocals {\na = var.szie\n}',
            "error 3: no variable var.szie is declared in this module Did you mean",
        ),
        (
            f"{DATA} {{}}\nlocals {{ a = terraform_data.a.outptu }}",
            "error 2: terraform_data.a has no attribute 'outptu'",
        ),
        (
            f"{DATA} {{ count = 2 }}\nlocals {{ a = terraform_data.a[2].id }}",
            "error 2: terraform_data.a has 2 instances",
        ),
        (f"{DATA} {{ count = 2 }}\nlocals {{ a = terraform_data.a.id }}", "Pick one, as in terraform_data.a[0]"),
        (f"{DATA} {{\ninput = each.key\n}}", "error 2: each exists only in a block that has for_each"),
        (
            f'{DATA} {{\nfor_each = ["a"]\n}}',
            "error 2: for_each: a map or a set of strings is required, not a tuple Wrap",
        ),
        (f"{DATA} {{\nfor_each = sensitive({{a = 1}})\n}}", "error 2: for_each: the keys would show in addresses"),
        (f"{DATA} {{\ncount = -1\n}}", "error 2: count: a whole number is required"),
        (f"{DATA} {{\nlifecycle {{ ignore_changes = [inptu] }}\n}}", "error 2: there is no argument 'inptu'"),
        (
            f"{DATA} {{}}\nmoved {{\nfrom = terraform_data.a\nto = terraform_data.b\n}}",
            "error 3: terraform_data.a is still declared",
        ),
        (
            SERVER + 'hypervisor_hostname = "h"\n}',
            "error 5: hypervisor_hostname: this argument is not supported An operator",
        ),
        (SERVER + 'power_state = "off"\n}', "error 5: power_state: it must be one of active, shutoff"),
        (SERVER + "network {}\n}", "error 5: a network block needs uuid, name or port"),
        (SERVER + 'block_device { source_type = "volume" }\n}', "error 5: a block_device from 'volume' needs uuid"),
        (
            SERVER + 'network_mode = "none"\nnetwork { name = "n" }\n}',
            "error 5: network and network_mode cannot both be set",
        ),
        (SERVER + 'timeouts { create = "soon" }\n}', "error 5: create is not a duration"),
        (SERVER + 'security_groups = ["a"]\nnetwork { port = "p" }\n}', "warning 5: security_groups does not apply"),
        (
            'variable "a" {\ndefault = 1\nvalidation {\ncondition = local.b > 5\n'
            'error_message = "Not ${var.a}."\n}\n}\nlocals { b = var.a }',
            "error 4: var.a is not valid: Not 1.",
        ),
        ('check "c" {\nassert {\ncondition = false\nerror_message = "No."\n}\n}', "warning 3: the check c fails: No."),
        (
            f"{DATA} {{\ninput = 1\nlifecycle {{\npostcondition {{\ncondition = self.input > 1\n"
            'error_message = "Low."\n}\n}\n}',
            "error 5: a postcondition fails: Low.",
        ),
    ],
)
def test_a_fault_is_told_once_with_its_line(tf, main, expected):
    (problem,) = tf.problems(main)
    assert expected in problem


def test_all_faults_come_in_one_pass_and_cause_no_others(tf):
    main = f"""\
        {NETWORK} {{ mtu = "big" }}
        resource "aws_vpc" "v" {{}}
        resource "openstack_networking_subnet_v2" "s" {{
          network_id = openstack_networking_network_v2.n.id
          name       = aws_vpc.v.anything
          cidr       = "10.0.0.0/99"
        }}
        output "o" {{ value = local.nothing }}
    """
    assert sorted(problem.partition(":")[0] for problem in tf.problems(main)) == [
        f"error {line}" for line in (1, 2, 6, 8)
    ]


def test_every_file_with_a_syntax_error_is_named(tf):
    assert len(tf.problems("a {", {"b.tf": "resource = = 1"})) == 2


def test_skipped_provisioners_are_listed(tf):
    main = f'{DATA} {{\nconnection {{ host = self.id }}\nprovisioner "file" {{}}\n}}'
    assert tf.problems(main, skip_provisioners=True) == ["note 3: the file provisioner of terraform_data.a is skipped"]


def test_validating_needs_no_values(tf):
    main = """
        variable "disks" {}
        variable "source" {}
        variable "n" {}
        resource "openstack_compute_instance_v2" "s" {
          count       = var.n
          name        = "s-${count.index}"
          flavor_name = "f"
          dynamic "block_device" {
            for_each = var.disks
            content {
              source_type = var.source
              uuid        = block_device.value.id
            }
          }
        }
        output "ips" { value = openstack_compute_instance_v2.s[*].network[0].fixed_ip_v4 }
    """
    assert tf.problems(main) == []


@pytest.mark.parametrize(
    "use",
    [
        f"{NETWORK} {{ mtu = var.p }}",
        f"{DATA} {{ for_each = {{a = 1}} }}\nlocals {{ a = terraform_data.a[var.p] }}",
        f"{NETWORK} {{\ntimeouts {{ create = var.p }}\n}}",
        'data "template_file" "t" { template = "$${${var.p}}" }',
        'data "template_file" "t" { filename = var.p }',
        'resource "local_file" "t" {\nfilename = "f"\nsource = var.p\n}',
        'resource "openstack_networking_port_v2" "p" {\nnetwork_id = "n"\nfixed_ip = [{(var.p) = 1}]\n}',
        'check "c" {\nassert {\ncondition = false\nerror_message = "It is ${var.p}."\n}\n}',
    ],
)
def test_no_message_shows_a_secret(tf, use):
    (problem,) = tf.problems(f'variable "p" {{ sensitive = true }}\n{use}', parameters={"p": "hunter2"})
    assert "hunter2" not in problem


@pytest.mark.parametrize(
    "state",
    [
        {"version": 4, "resources": [{"mode": "managed", "instances": [{}, {}]}, {"mode": "data", "instances": [{}]}]},
        {"version": 3, "modules": [{"resources": {"a.b": {}, "a.c": {}, "data.a.b": {}}}]},
    ],
)
def test_only_a_new_stack_is_stopped_by_terraforms_state(tf, stack, state):
    folder = tf(f"{DATA} {{}}", {"terraform.tfstate": json.dumps(state)})
    refusal = stack.refused(folder)
    assert "lists 2 live resources, and a new stack would make duplicates" in refusal
    assert f"`trueup adopt {stack.name} {folder} --from-tfstate {folder}/terraform.tfstate`" in refusal
    stack.apply(folder, ignore_tfstate=True)
    assert stack.plan(folder).diagnostics == []
