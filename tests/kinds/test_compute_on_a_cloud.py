"""What only a real Nova, Cinder or Glance can vouch for: their refusals, and the ways around them."""

import pytest
from support.instances import APP, NO_NIC, block_device, image, instance, public_key, said
from support.stack import Stack, ref, resource, server, volume

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.sandbox import Sandbox, Settings


@pytest.mark.lab
def test_careless_values_are_plan_errors(stack):
    private = "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n-----END OPENSSH PRIVATE KEY-----"
    cases = {
        "path": (resource("Nova::KeyPair", name="a", public_key="~/.ssh/id_rsa.pub"), "not an OpenSSH public key"),
        "cut": (resource("Nova::KeyPair", name="b", public_key=public_key()[:-8]), "not an OpenSSH public key"),
        "private": (resource("Nova::KeyPair", name="c", public_key=private), "is a private key"),
        "x509": (resource("Nova::KeyPair", name="d", public_key=public_key(), type="x509"), "not a certificate"),
        "slash": (resource("Nova::KeyPair", name="team/deploy"), "only ASCII letters"),
        "heredoc": (server(name="web\n"), "white space at either end"),
        "tags": (server(tags=[f"t{n}" for n in range(49)]), "49 tags, and there is room for 48"),
        "label": (server(metadata={"example.org/role": ref("source")}), "Nova refuses the metadata key"),
        "group": (
            resource("Nova::ServerGroup", policies=["affinity"], rules={"max_server_per_host": 2}),
            "takes rules",
        ),
        "owner": (volume(metadata={"a@b": "c"}), "Cinder refuses the metadata key 'a@b'"),
        "clone": (volume(2, source_volid=ref("source")), "too small for its source, which needs 3 GB"),
        "image": (image(extra_properties={"size": "small"}), "'size' is an attribute of Glance's own"),
    }
    refusal = stack.refused({"source": volume(3)} | {name: case for name, (case, _) in cases.items()})
    for name, (_, expected) in cases.items():
        assert any(line.startswith(f"{name}:") and expected in line for line in refusal.splitlines()), refusal
    assert "hunter2" not in refusal


@pytest.mark.lab
def test_a_wrong_literal_beside_an_unknown_value_is_an_error_at_its_resource_before_any_write(stack):
    text = {"str_replace": {"template": "peer", "params": {"peer": ref("first"), "steps": ["a", "b"]}}}
    resources = {"first": resource("Neutron::Port", network="shared"), "app": server(user_data=text)}
    template = {"heat_template_version": "2015-04-30", "resources": resources}
    with pytest.raises(TrueupError) as caught:
        stacks.validate(stack.source(template))
    (error,) = caught.value.diagnostics
    assert (stack.folder / "template.yaml").read_text().splitlines()[error.span.line - 1].strip() == "str_replace:"
    assert "params must be strings or numbers: steps" in stack.refused(template)


@pytest.mark.lab
def test_a_server_without_networks_is_told_the_candidates(stack):
    network = stack.call("POST", "/networks", {"network": {"name": "own"}})["id"]
    refusal = stack.refused({"app": server(networks=None)})
    stack.call("DELETE", f"/networks/{network}")
    assert "Nova will not choose among" in refusal and "own" in refusal and "shared" in refusal


@pytest.mark.lab
def test_a_group_with_a_foreign_member_is_not_deleted(stack):
    stack.apply({"group": resource("Nova::ServerGroup")})
    other = Stack(stack.folder, stack.api, stack.writes, state=stack.session.state)
    other.apply({"app": server(name="theirs", networks=NO_NIC, scheduler_hints={"group": stack.ids["group"]})})
    assert f"server theirs ({other.ids['app']}) is a member" in stack.refused({"disk": volume()})
    other.destroy()


@pytest.mark.lab
def test_a_blank_root_boots_beside_a_cd_and_a_later_cd_gets_a_note(stack):
    blank = block_device('source_type = "blank"', "boot_index = 0")
    cd = ['source_type = "image"', "uuid = data.openstack_images_image_v2.os.id", 'device_type = "cdrom"']
    first = ['network_mode = "none"', blank, block_device(*cd, "boot_index = 1")]
    assert "applies only" not in said(stack.plan(instance(stack, *first)))
    stack.apply(instance(stack, *first))
    assert stack.get("servers", APP)["status"] == "ACTIVE"
    notes = said(stack.plan(instance(stack, *first, block_device(*cd, "boot_index = -1", 'disk_bus = "ide"'))))
    assert "device type applies only when a server is created" in notes
    assert "disk bus applies only when a server is created" in notes


def test_an_order_of_nics_that_needs_a_new_server_gets_a_note(stack):
    def template(*names):
        nics = {"inline": {"network": "shared"}, "a": {"port": ref("a")}, "b": {"port": ref("b")}}
        ports = {name: resource("Neutron::Port", network="shared") for name in "ab"}
        return ports | {"app": server(networks=[nics[name] for name in names])}

    stack.apply(template("inline", "a"))
    for names in [("inline", "a"), ("inline", "a", "b"), ("a", "b")]:
        assert said(stack.plan(template(*names))) == ""
    for names in [("a", "inline"), ("b", "inline", "a")]:
        assert "the order of its NICs has changed" in said(stack.plan(template(*names)))
    stack.apply(template("a", "inline"))
    stack.apply(replace=["app"], lose=["app"])
    assert stack.call("GET", f"/servers/{stack.ids['app']}/os-interface")[0]["port_id"] == stack.ids["a"]


def test_an_edit_that_cannot_reach_all_that_it_names_gets_a_note(stack):
    flavor = next(
        each["id"] for each in stack.api("compute", "GET", "/flavors")["flavors"] if each["name"] == "m1.tiny"
    )
    beside = """
        data "openstack_networking_network_v2" "shared" { name = "shared" }
        resource "openstack_networking_port_v2" "own" { network_id = data.openstack_networking_network_v2.shared.id }
    """
    lines = ['image_name = "cirros"', f'flavor_id = "{flavor}"', 'network { name = "shared" }']
    lines += ["network { port = openstack_networking_port_v2.own.id }"]
    notes = {
        "note: flavor_name has no effect, since flavor_id is set",
        "note: security_groups does not apply to ports that are declared on their own",
    }
    stack.apply(instance(stack, *lines, 'security_groups = ["default"]', beside=beside))
    assert set(said(stack.plan()).splitlines()) == notes
    swapped = instance(stack, *reversed(lines), beside=beside)
    assert "the order of its NICs has changed" in said(stack.plan(swapped))
    emptied = instance(stack, *lines, "security_groups = []", beside=beside)
    assert set(said(stack.plan(emptied)).splitlines()) == notes
    stack.apply(emptied)
    own = stack.ids["openstack_networking_port_v2.own"]
    assert {port["id"] == own: len(port["security_groups"]) for port in stack.ports(APP)} == {True: 1, False: 0}
    assert stack.get("servers", APP)["flavor"]["original_name"] == "m1.tiny"


@pytest.mark.lab
def test_a_url_that_glance_will_not_or_may_not_fetch_is_streamed(request, stack):
    if not request.config.getoption("--cloud"):
        request.getfixturevalue("sandbox").settings.import_ports = (80, 443)
    with Sandbox(Settings(speed=0)) as files:
        stack.apply(
            stack.terraform(f"""
                resource "openstack_images_image_v2" "os" {{
                  count            = 2
                  name             = "{stack.name}"
                  image_source_url = "{files.url}/files/disk.qcow2"
                  web_download     = count.index == 0
                  container_format = "bare"
                  disk_format      = "qcow2"
                }}""")
        )
    assert [stack.get("images", id)["status"] for id in stack.ids.values()] == ["active", "active"]
    assert [write.rpartition("/")[2] for write in stack.writes].count("import") == 1


@pytest.mark.lab
def test_a_key_pair_shows_its_user_beside_another(stack):
    keys = f"""
        resource "openstack_compute_keypair_v2" "key" {{
          count      = 2
          name       = "{stack.name}-${{count.index}}"
          public_key = "{public_key()}"
        }}
        output "users" {{ value = openstack_compute_keypair_v2.key[*].user_id }}
    """
    stack.apply(stack.terraform(keys))
    assert stack.apply().outputs["users"].value == [stack.get("os-keypairs", f"{stack.name}-0")["user_id"]] * 2
