"""Modules, variables, repetition and the old forms."""

import json

import pytest

from trueup import languages
from trueup.cli.render.hints import hint_text
from trueup.languages import terraform
from trueup.model.diagnostics import TrueupError
from trueup.model.values import Secret, Unknown

NETWORK = "openstack_networking_network_v2"
ECHO = {"echo/main.tf": 'variable "in" {}\noutput "out" { value = var.in }\n'}


def test_variables_take_terraforms_precedence(tf, monkeypatch, tmp_path):
    names = "abcdefg"
    main = "".join(f'variable "{n}" {{ default = "default" }}\noutput "{n}" {{ value = var.{n} }}\n' for n in names)
    for name in names[1:]:
        monkeypatch.setenv(f"TF_VAR_{name}", "environment")
    files = {
        "terraform.tfvars": "".join(f'{name} = "tfvars"\n' for name in names[2:]),
        "terraform.tfvars.json": json.dumps(dict.fromkeys(names[3:], "json")),
        "z.auto.tfvars": "".join(f'{name} = "auto"\n' for name in names[4:]),
        "a.auto.tfvars": 'e = "earlier"',
        "given.tfvars": 'f = "file"\ng = "file"',
    }
    outputs = tf.outputs(main, files, var_files=[str(tf.path / "given.tfvars")], parameters={"g": "flag"})
    assert list(outputs.values()) == ["default", "environment", "tfvars", "json", "auto", "file", "flag"]


def test_a_replay_keeps_the_environment_that_it_was_applied_with(tf, monkeypatch):
    monkeypatch.setenv("TF_VAR_a", "first")
    monkeypatch.setenv("TF_VAR_undeclared", "private")
    tf.program('variable "a" {}\nvariable "b" { default = "" }')
    monkeypatch.setenv("TF_VAR_a", "second")
    monkeypatch.setenv("TF_VAR_b", "second")
    languages.load(tf.inputs)
    assert tf.inputs.variables == {"TF_VAR_a": "first"}


@pytest.mark.parametrize(
    ("declaration", "text", "value"),
    [
        ("", "[1]", "[1]"),
        ("type = number", "08", 8),
        ("type = bool", "true", True),
        ("type = set(string)", '["b", 1, "b"]', ["1", "b"]),
        ("type = any", "{a = 1}", {"a": 1}),
        ("default = []", '["a"]', '["a"]'),
        ('default = []\ndescription = "${"As before 0.12"}"', '["a"]', ["a"]),
        ("type = object({a = optional(number, 3), b = optional(string)})", "{}", {"a": 3, "b": None}),
        ('type = list(string)\nnullable = false\ndefault = ["d"]', "null", ["d"]),
        ("sensitive = true", "hush", Secret("hush")),
    ],
)
def test_a_value_on_the_command_line_is_read_by_its_type(tf, declaration, text, value):
    main = f'variable "v" {{\n{declaration}\n}}\noutput "v" {{ value = var.v }}'
    assert tf.outputs(main, parameters={"v": text}) == {"v": value}


def test_all_missing_and_misspelt_variables_are_named_at_once(tf):
    with pytest.raises(TrueupError) as caught:
        tf.program('variable "size" {}\nvariable "zone" {}', parameters={"szie": "1"})
    assert [(each.message, hint_text(each.hint)[:20]) for each in caught.value.diagnostics] == [
        ("no variable szie is declared", "Did you mean 'size'?"),
        ("var.size has no value", "Pass `-P size=VALUE`"),
        ("var.zone has no value", "Pass `-P zone=VALUE`"),
    ]


def test_modules_repeat_nest_and_may_use_each_others_outputs(tf):
    main = """
        module "left" {
          source = "./pair"
          a      = "L"
          b      = module.right.a
        }
        module "right" {
          source = "./pair"
          a      = "R"
          b      = module.left.a
        }
        module "many" {
          source   = "./echo"
          for_each = toset(["y", "x"])
          in       = upper(each.key)
        }
        module "counted" {
          source = "./echo"
          count  = 2
          in     = count.index
        }
        output "crossed" { value = [module.left.b, module.right.b] }
        output "many" { value = module.many }
        output "picked" { value = [module.many["x"].out, module.many.y.out, [for k in ["x"] : module.many[k].out]] }
        output "counted" { value = module.counted[*].out }
        output "paths" { value = [path.module, module.left.folder, terraform.workspace] }
    """
    pair = """
        variable "a" {}
        variable "b" {}
        module "inner" {
          source = "../echo"
          in     = var.b
        }
        output "a" { value = var.a }
        output "b" { value = module.inner.out }
        output "folder" { value = path.module }
    """
    assert tf.outputs(main, ECHO | {"pair/main.tf": pair}) == {
        "crossed": ["R", "L"],
        "many": {"x": {"out": "X"}, "y": {"out": "Y"}},
        "picked": ["X", "Y", ["X"]],
        "counted": [0, 1],
        "paths": [".", "pair", "default"],
    }


@pytest.mark.parametrize(
    ("expression", "needs"),
    [
        ("terraform_data.a[count.index].input", "terraform_data.a[1]"),
        ("terraform_data.a[(count.index + 1) % 3].input", "terraform_data.a[2]"),
        ("element(terraform_data.a.*.input, count.index + 2)", "terraform_data.a[0]"),
        ("terraform_data.a.*.input[count.index]", "terraform_data.a[1]"),
        ("module.m[count.index].out", "terraform_data.a[1]"),
        ("[for i in [1] : terraform_data.a[i].input][0]", "terraform_data.a"),
        ("local.all[count.index]", "terraform_data.a"),
    ],
)
def test_an_instance_waits_only_for_the_instance_that_it_names(tf, expression, needs):
    main = f"""
        resource "terraform_data" "a" {{
          count = 3
          input = count.index
        }}
        module "m" {{
          source = "./echo"
          count  = 3
          in     = terraform_data.a[count.index].input
        }}
        locals {{ all = terraform_data.a[*].input }}
        resource "terraform_data" "b" {{
          count = 2
          input = {expression}
        }}
    """
    resource = tf.evaluated(main, ECHO).tree.declared["terraform_data.b[1]"]
    assert resource.depends_on == {needs}
    assert resource.objects[0].fields["value"] == int(needs[-2] if needs.endswith("]") else 1)


def test_depends_on_reaches_into_and_out_of_modules(tf):
    main = """
        resource "terraform_data" "last" { depends_on = [module.m] }
        module "m" {
          source     = "./m"
          depends_on = [terraform_data.first]
        }
        resource "terraform_data" "first" {}
    """
    resources = tf.evaluated(main, {"m/main.tf": 'resource "terraform_data" "inner" {}'}).tree.declared
    assert {address: set(each.depends_on) for address, each in resources.items()} == {
        "terraform_data.first": set(),
        "module.m.terraform_data.inner": {"terraform_data.first"},
        "module.m": {"terraform_data.first", "module.m.terraform_data.inner"},
        "terraform_data.last": {"module.m"},
    }


def test_a_long_chain_is_evaluated_again_without_recursion(tf, stack, applied):
    chain = "".join(f"l{index} = local.l{index + 1}\n" for index in range(400))
    main = f'locals {{\n{chain}l400 = terraform_data.a.id\n}}\nresource "terraform_data" "a" {{}}\n'
    assert applied(tf(main + 'output "id" { value = local.l0 }')) == {"id": stack.ids["terraform_data.a"]}


def test_override_files_replace_arguments_and_whole_kinds_of_block(tf):
    main = """
        locals { a = "old" }
        resource "openstack_networking_subnet_v2" "s" {
          name       = local.a
          network_id = "n"
          cidr       = "10.0.0.0/24"
          allocation_pool {
            start = "10.0.0.2"
            end   = "10.0.0.9"
          }
          lifecycle { prevent_destroy = true }
        }
    """
    override = {
        "locals": {"a": "new"},
        "resource": {
            "openstack_networking_subnet_v2": {
                "s": {
                    "allocation_pool": [{"start": "10.0.0.20", "end": "10.0.0.29"}],
                    "lifecycle": {"ignore_changes": ["name"]},
                }
            }
        },
    }
    subnet = (
        tf.evaluated(main, {"a_override.tf.json": json.dumps(override)})
        .objects["openstack_networking_subnet_v2.s"]
        .object
    )
    assert (subnet.fields["name"], subnet.protected, subnet.ignored) == ("new", True, {"name"})
    assert subnet.fields["allocation_pools"] == [{"start": "10.0.0.20", "end": "10.0.0.29"}]


def test_the_forms_from_before_0_12(tf):
    main = """
        variable names {
          type    = "list"
          default = ["a", "b"]
        }
        variable on { default = true }
        module "old" {
          source = "old"
          count  = 2
          names  = ["${var.names}", "c"]
        }
        resource openstack_compute_instance_v2 "vm" {
          count           = "${var.on}"
          name            = "vm-${count.index}"
          region          = ""
          flavor_name     = "m1.small"
          image_name      = "cirros"
          config_drive    = "true"
          security_groups = ["${var.names}", "default"]
          metadata { role = "db" }
          network = { name = "shared" }
          depends_on = ["module.old"]
          lifecycle { ignore_changes = ["metadata.role", "user_data"] }
        }
        output "names" { value = ["${module.old.names}"] }
        output "lone" {
          value = "${openstack_compute_instance_v2.vm.name} of ${openstack_compute_instance_v2.vm.count}"
        }
    """
    old = 'variable "count" {}\nvariable "names" {}\noutput "names" { value = "${slice(var.names, 1, var.count + 1)}" }'
    evaluation = tf.evaluate(main, {"old/main.tf": old})
    outputs = evaluation.outputs
    assert not evaluation.diagnostics
    assert (outputs["names"].value, outputs["lone"].value) == (["b", "c"], "vm-0 of 1")
    server, port = (evaluation.objects[f"openstack_compute_instance_v2.vm[0]{part}"].object for part in ("", "/port1"))
    assert (server.fields["metadata"], server.fields["config_drive"]) == ({"role": "db"}, True)
    assert {"metadata.role", "user_data"} <= server.ignored
    assert port.fields == {"network": "shared", "security_groups": ["a", "b", "default"]}


def test_a_modern_list_of_lists_stays_nested(tf):
    assert tf.outputs('locals { a = [1] }\noutput "a" {\nvalue = [local.a, "${local.a}"]\n}') == {"a": [[1], [1]]}


def test_dynamic_blocks_keep_their_place_among_written_ones(tf):
    main = """
        resource "openstack_networking_port_v2" "p" {
          network_id = "n"
          fixed_ip { ip_address = "10.0.0.1" }
          dynamic "fixed_ip" {
            for_each = { b = 3, a = 2 }
            iterator = host
            content { ip_address = "10.0.0.${host.value}" }
          }
          fixed_ip { ip_address = "10.0.0.4" }
        }
        output "ips" { value = openstack_networking_port_v2.p.all_fixed_ips }
    """
    assert tf.outputs(main) == {"ips": [f"10.0.0.{host}" for host in (1, 2, 3, 4)]}


def test_only_what_is_written_is_stated(tf):
    main = """
        resource "openstack_networking_secgroup_rule_v2" "r" {
          security_group_id = "g"
          direction         = "ingress"
          ethertype         = "IPv4"
          protocol          = ""
          port_range_min    = 0
          description       = null
          timeouts { delete = "1h30m" }
        }
    """
    (entry,) = tf.evaluated(main).objects.values()
    assert entry.object.fields == {"group": "g", "direction": "ingress", "ethertype": "IPv4"}
    assert entry.object.timeouts == {"delete": 5400}


def test_impure_functions_are_unknown_in_a_plan(tf):
    outputs = tf.outputs('output "a" { value = [uuid(), timestamp(), plantimestamp() == plantimestamp()] }')
    assert outputs == {"a": [Unknown(), Unknown(), True]}


def test_the_provider_block_is_the_login(tf):
    main = """
        variable "password" {}
        provider "openstack" {
          alias       = "main"
          auth_url    = "https://keystone.example/v3"
          user_name   = "me"
          password    = var.password
          tenant_name = "mine"
          domain_name = "Default"
          cacert_file = "ca.pem"
          tenant_id   = ""
        }
        provider "openstack" { cloud = "unused" }
        module "m" {
          source    = "./m"
          providers = { openstack = openstack.main }
        }
    """
    child = {"m/main.tf": f'resource "{NETWORK}" "n" {{ region = "North" }}'}
    assert tf.program(main, child, parameters={"password": "hush"}).directives.login == {
        "auth_url": "https://keystone.example/v3",
        "username": "me",
        "password": Secret("hush"),
        "project_name": "mine",
        "user_domain_name": "Default",
        "project_domain_name": "Default",
        "cacert": str(tf.path / "ca.pem"),
    }


def test_the_description_of_types_comes_from_their_tables():
    types = terraform.describe_types()
    instance = types["openstack_compute_instance_v2"]
    source = instance["properties"]["block_device"]["properties"]["source_type"]
    assert (source["required"], source["allowed"]) == (True, ["blank", "image", "volume", "snapshot"])
    assert "access_ip_v4" in instance["attributes"]
    assert types["data.cloudinit_config"]["properties"]["gzip"]["default"] is True
    assert json.loads(json.dumps(types)) == types


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_any_line_ending_ends_a_comment(tf, ending):
    main = ending.join(["# main", 'variable "a" {}', 'output "a" { value = var.a }', ""])
    assert tf.outputs(main, {"terraform.tfvars": f"# values{ending}a = 1{ending}"}) == {"a": 1}


@pytest.mark.parametrize("length", range(5, 11))
def test_the_login_may_come_from_afar(tf, length):
    chain = "".join(f"l{index} = local.l{index + 1}\n" for index in range(length))
    main = f'locals {{\n{chain}l{length} = module.m[0].out\n}}\nprovider "openstack" {{ cloud = local.l0 }}\n'
    main += f'module "m" {{\nsource = "./echo"\ncount = 1\nin = "far"\n}}\nresource "{NETWORK}" "n" {{}}'
    main = 'module "first" {\nsource = "./echo"\ncount = length(local.l0)\nin = 1\n}\n' + main
    assert tf.program(main, ECHO).directives.login == {"cloud": "far"}


def test_an_instance_takes_what_it_lacks_from_the_environment(tf, monkeypatch):
    main = 'resource "openstack_compute_instance_v2" "s" {\nname = "s"\nimage_name = "i"\n}'
    (error,) = tf.evaluate(main).diagnostics
    assert (error.severity, error.message) == ("error", "an instance needs flavor_name or flavor_id")
    monkeypatch.setenv("OS_FLAVOR_NAME", "m1.tiny")
    assert tf.evaluated(main).objects["openstack_compute_instance_v2.s"].object.fields["flavor"] == "m1.tiny"


@pytest.mark.parametrize(
    ("expression", "fields"),
    [
        ('"#!/bin/sh"', {"user_data": "#!/bin/sh"}),
        ('base64encode("#!/bin/sh")', {"user_data": "#!/bin/sh"}),
        ('"H4sIAA=="', {"user_data_base64": "H4sIAA=="}),
    ],
)
def test_user_data_that_is_base64_is_not_encoded_twice(tf, expression, fields):
    main = 'resource "openstack_compute_instance_v2" "s" {\nname = "s"\nimage_name = "i"\nflavor_name = "f"\n'
    stated = (
        tf.evaluated(f"{main}user_data = {expression}\n}}").objects["openstack_compute_instance_v2.s"].object.fields
    )
    assert {name: value for name, value in stated.items() if name.startswith("user_data")} == fields


def test_terraform_data_keeps_the_type_of_its_input(tf):
    main = """
        resource "terraform_data" "a" { input = toset(["x"]) }
        resource "terraform_data" "b" { for_each = terraform_data.a.output }
    """
    assert 'terraform_data.b["x"]' in tf.evaluated(main).objects
