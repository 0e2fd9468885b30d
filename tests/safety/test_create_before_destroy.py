"""With create_before_destroy, the new server runs before the old one stops."""

import pytest

from trueup import stacks
from trueup.cli.render.hints import hint_text

WEB = "openstack_compute_instance_v2.web"
ADDRESS = "openstack_networking_floatingip_v2.web"
BY_SERVER = f"""resource "openstack_compute_floatingip_associate_v2" "web" {{
  floating_ip = {ADDRESS}.address
  instance_id = {WEB}.id
}}"""
BY_PORT = f"""resource "openstack_networking_floatingip_associate_v2" "web" {{
  floating_ip = {ADDRESS}.address
  port_id     = {WEB}.network[0].port
}}"""
DATA = f"""resource "openstack_blockstorage_volume_v3" "data" {{ size = 1 }}
resource "openstack_compute_volume_attach_v2" "data" {{
  instance_id = {WEB}.id
  volume_id   = openstack_blockstorage_volume_v3.data.id
}}"""
ROOT = """block_device {
  source_type           = "image"
  destination_type      = "volume"
  uuid                  = data.openstack_images_image_v2.os.id
  volume_size           = 1
  delete_on_termination = true
}"""
BROKEN = 'metadata = { lab_fail = "create" }'


def site(stack, release, *, web="", nic="", more=BY_SERVER):
    return stack.terraform(f"""
data "openstack_networking_network_v2" "public" {{ name = "public" }}
data "openstack_images_image_v2" "os" {{ name = "cirros" }}
resource "openstack_networking_router_v2" "edge" {{
  external_network_id = data.openstack_networking_network_v2.public.id
}}
resource "openstack_networking_network_v2" "lan" {{}}
resource "openstack_networking_subnet_v2" "lan" {{
  network_id = openstack_networking_network_v2.lan.id
  cidr       = "10.72.0.0/24"
}}
resource "openstack_networking_router_interface_v2" "lan" {{
  router_id = openstack_networking_router_v2.edge.id
  subnet_id = openstack_networking_subnet_v2.lan.id
}}
resource "openstack_networking_floatingip_v2" "web" {{ pool = "public" }}
resource "openstack_compute_instance_v2" "web" {{
  name        = "web"
  flavor_name = "m1.tiny"
  image_name  = "cirros"
  user_data   = "release {release}"
  network {{
    uuid = openstack_networking_subnet_v2.lan.network_id
    {nic}
  }}
  lifecycle {{ create_before_destroy = true }}
  {web}
}}
{more}
""")


def serving(stack):
    """The server that the floating IP leads to, and its status."""
    id = stack.get("ports", stack.get("floatingips", ADDRESS)["port_id"])["device_id"]
    return id, stack.get("servers", id)["status"]


def watch(stack, template, **options):
    """Applies, and gives what the floating IP led to after each step."""
    seen, address, approval = [], stack.ids[ADDRESS], stack.approval(["*"])

    def look(event):
        if event.phase == "done" and event.kind == "server":
            id = stack.call("GET", f"/ports/{stack.call('GET', f'/floatingips/{address}')['port_id']}")["device_id"]
            seen.append((event.action, id, stack.call("GET", f"/servers/{id}")["status"]))

    approval.on_event = look
    assert stack.run(stacks.apply, stack.source(template), stacks.Options(**options), approval).succeeded
    return seen


@pytest.mark.parametrize(
    "more",
    [
        pytest.param(BY_SERVER, marks=pytest.mark.lab, id="bound to the server"),
        pytest.param(BY_PORT, id="bound to its port"),
        pytest.param(f"{BY_PORT}\n{DATA}", id="with a data volume"),
    ],
)
def test_the_floating_ip_always_leads_to_a_running_server(stack, more):
    stack.apply(site(stack, 1, more=more))
    old, disks = stack.ids[WEB], stack.disks(WEB)
    seen = watch(stack, site(stack, 2, more=more))
    assert seen == [("create", old, "ACTIVE"), ("delete", stack.ids[WEB], "ACTIVE")]
    assert (stack.disks(WEB), stack.plan().has_changes) == (disks, False)


@pytest.mark.parametrize("ending", ["rolled back", "repaired"])
def test_the_old_server_still_serves_if_the_new_one_fails(stack, ending):
    more = f"{BY_SERVER}\n{DATA}"
    stack.apply(site(stack, 1, more=more))
    ids, disks = stack.ids, stack.disks(WEB)
    for _ in range(2):
        assert stack.attempt(site(stack, 2, web=BROKEN, more=more), lose=[WEB]).failed
        assert (serving(stack), stack.disks(ids[WEB])) == ((ids[WEB], "ACTIVE"), disks)
    if ending == "repaired":
        stack.apply(site(stack, 2, more=more), lose=[WEB])
        assert (serving(stack), stack.get("servers", ids[WEB])) == ((stack.ids[WEB], "ACTIVE"), None)
    else:
        stack.apply(site(stack, 1, more=more))
        assert (stack.ids, stack.actions(WEB), serving(stack)) == (ids, ["create"], (ids[WEB], "ACTIVE"))


@pytest.mark.parametrize(
    ("parts", "part"),
    [({"nic": 'fixed_ip_v4 = "10.72.0.9"'}, "port1"), ({"web": ROOT}, "root")],
    ids=["address", "root"],
)
def test_the_plan_says_when_the_old_server_must_go_first(stack, parts, part):
    stack.apply(site(stack, 1, **parts))
    ids = stack.ids
    [warning] = [each for each in stack.plan(site(stack, 2, **parts)).diagnostics if each.severity == "warning"]
    assert f"must go before its successor is created, since that needs {WEB}/{part}" in warning.message
    assert (f"--replace {WEB}/{part}" in hint_text(warning.hint)) == (part == "root")
    stack.apply(site(stack, 2, **parts), lose=[WEB])
    assert [stack.ids[key] == ids[key] for key in (WEB, f"{WEB}/{part}", f"{WEB}/port1")] == [False, True, True]


def test_a_server_with_a_new_root_runs_first(stack):
    stack.apply(site(stack, 1, web=ROOT))
    old = stack.ids[WEB]
    seen = watch(stack, site(stack, 2, web=ROOT), replace=[f"{WEB}/root"])
    assert seen == [("create", old, "ACTIVE"), ("delete", stack.ids[WEB], "ACTIVE")]
