"""What Terraform accepts although it looks wrong, and the faults that are found beside an unknown value."""

import pytest

DATA = 'resource "terraform_data" "a"'
PORT = 'resource "openstack_networking_port_v2" "p"'


def port_with(elements, content):
    return f'{PORT} {{\nnetwork_id = "n"\ndynamic "fixed_ip" {{\nfor_each = {elements}\ncontent {{ {content} }}\n}}\n}}'


@pytest.mark.parametrize("content", ["subnet_id = openstack_networking_subnet_v2.gone.id", "subnte_id = 1"])
def test_the_content_of_a_dynamic_block_counts_only_if_it_has_elements(tf, content):
    assert tf.problems(port_with("[]", content)) == []
    for elements in ("[1, 2]", "terraform_data.a.id"):
        (problem,) = tf.problems(f"{port_with(elements, content)}\n{DATA} {{}}")
        assert problem.startswith("error 5:")


def test_repeated_map_blocks_are_merged(tf):
    twice = "{0} {{\na = 1\n}}\n{0} {{\nb = 2\n}}\n".format
    main = f"""
        variable "given" {{}}
        variable "own" {{\n{twice("default")}}}
        resource "null_resource" "a" {{\n{twice("triggers")}}}
        module "m" {{\nsource = "./m"\n{twice("tags")}}}
        output "all" {{ value = [for m in [var.given, var.own, null_resource.a.triggers, module.m.tags]: keys(m)] }}
    """
    files = {"m/m.tf": 'variable "tags" {}\noutput "tags" { value = var.tags }', "terraform.tfvars": twice("given")}
    assert tf.outputs(main, files) == {"all": [["a", "b"]] * 4}


@pytest.mark.parametrize("use", ["file(var.v)", "templatefile(var.v, {})", "cidrhost(var.v, 1)"])
def test_a_default_may_be_a_placeholder(tf, stack, use):
    main = f'variable "v" {{ default = "/no/such/key" }}\n{DATA} {{ input = {use} }}'
    (warning,) = tf.problems(main)
    assert warning.startswith("warning 2: with the default values,") and "/no/such/key" in warning
    assert tf.problems(parameters={"v": "/no/such/key"})[0].startswith("error 2:")
    assert "/no/such/key" in stack.refused(tf())


def test_a_fault_that_no_value_mends_stays_an_error(tf):
    main = f'variable "v" {{ default = "a" }}\n{DATA} {{ input = [var.v, file("missing")] }}'
    assert tf.problems(main)[0].startswith("error 2:")


def test_a_reference_may_start_with_resource(tf, applied):
    main = f"""
        {DATA} {{\ncount = 2\ninput = count.index\n}}
        resource "terraform_data" "b" {{\ninput = resource.terraform_data.a[1].output\n}}
        output "all" {{ value = [resource.terraform_data.a[*].output, resource.terraform_data.b.output] }}
    """
    assert applied(tf(main)) == {"all": [[0, 1], 1]}
    moved = "moved {\nfrom = resource.terraform_data.b\nto = resource.terraform_data.c\n}"
    evaluation = tf.program(f'resource "terraform_data" "c" {{}}\n{moved}')
    assert "terraform_data.c" in str(evaluation.directives.moves) and "resource." not in str(
        evaluation.directives.moves
    )


def test_a_power_state_may_be_in_capitals(tf, stack):
    server = 'name = "s"\nflavor_name = "m1.tiny"\nimage_name = "cirros"\npower_state = "{}"'
    block = 'resource "openstack_compute_instance_v2" "s" {{\n{}\nnetwork {{ name = "shared" }}\n}}'.format
    stack.apply(tf(block(server.format("SHUTOFF"))))
    assert stack.get("servers", "openstack_compute_instance_v2.s")["status"] == "SHUTOFF"
    assert not stack.plan(tf(block(server.format("shutoff")))).work


@pytest.mark.parametrize(
    "block",
    [
        'resource "openstack_fw_rule_v2" "a" {\nREPEAT\n}\noutput "ids" { value = openstack_fw_rule_v2.a[*].id }',
        'resource "terraform_data" "a" {\nREPEAT\nprovisioner "local-exec" {}\n}',
        'module "m" {\nREPEAT\nsource = "./m"\n}',
    ],
)
def test_what_is_unsupported_is_an_error_only_if_it_has_an_instance(tf, block):
    def codes(count):
        main = f'resource "terraform_data" "first" {{}}\n{block}'.replace("REPEAT", f"count = {count}")
        found = tf.evaluate(main, {"m/m.tf": 'data "aws_ami" "a" {}'}).diagnostics
        return [each.code for each in found if each.severity == "error"]

    assert codes(0) == []
    assert codes(2) == codes("length(terraform_data.first.id)") == ["unsupported"]


def test_validate_warns_of_an_unsupported_type_whose_count_it_does_not_know(tf):
    main = 'variable "n" { DEFAULT }\nresource "openstack_fw_rule_v2" "a" { count = var.n }'
    assert tf.problems(main.replace("DEFAULT", ""))[0].startswith("warning 2: the type openstack_fw_rule_v2")
    assert tf.problems(main.replace("DEFAULT", "default = 1"))[0].startswith("error 2: the type openstack_fw_rule_v2")


def test_a_template_file_is_checked_before_its_variables_are_known(tf):
    main = DATA + '{}\ndata "template_file" "t" {\ntemplate = "$${NAME}"\nvars = { id = terraform_data.a.id }\n}'
    assert tf.problems(main.replace("NAME", "id")) == []
    assert "is given no variable 'ip'" in tf.problems(main.replace("NAME", "ip"))[0]


@pytest.mark.parametrize(
    ("call", "wrong", "right"),
    [
        ('format("%d %s", X, ID)', '"many"', "1"),
        ("format(X, ID)", '"%s %s"', '"a%s"'),
        ("formatlist(X, [ID])", '"none"', '"a%s"'),
        ("cidrhost(X, length(ID))", '"10.0.0.0"', '"10.0.0.0/8"'),
        ("cidrsubnet(X, 8, length(ID))", '"10.0.0/8"', '"10.0.0.0/8"'),
        ("regex(X, ID)", '"("', '"."'),
        ('replace(ID, X, "")', '"/(/"', '"("'),
        ("timeadd(timestamp(), X)", '"1 day"', '"24h"'),
        ("formatdate(X, timestamp())", '"today"', '"YYYY"'),
        ('"${ID}${X}"', "[1]", "1"),
    ],
)
def test_a_wrong_value_beside_an_unknown_one_is_an_error(tf, call, wrong, right):
    def problems(value):
        expression = call.replace("ID", "terraform_data.a.id").replace("X", value)
        return tf.problems(f'{DATA} {{}}\nresource "terraform_data" "b" {{ input = {expression} }}')

    assert problems(right) == []
    assert problems(wrong)[0].startswith("error 2:")
