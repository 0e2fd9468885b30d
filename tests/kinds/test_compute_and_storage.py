"""What the plan knows of Nova, Cinder and Glance, and how their odd ways end."""

import pytest
from support.instances import APP, PLAIN, image, instance, public_key, said
from support.stack import ref, resource, server, volume

from trueup.sandbox import Fault

pytestmark = pytest.mark.usefixtures("sandbox")


def test_a_volume_must_fit_the_quota_for_one_volume(stack, sandbox):
    sandbox.settings.quotas["per_volume_gigabytes"] = 50
    assert "quota of 50 GB for one volume" in stack.refused({"huge": volume(51)})


def test_an_old_cloud_refuses_an_address_as_a_key_pairs_name(stack, sandbox):
    sandbox.settings.compute_version = "2.90"
    assert "needs compute API 2.92" in stack.refused({"key": resource("Nova::KeyPair", name="me@example.org")})


def test_an_empty_public_key_in_heat_means_a_generated_one(stack):
    stack.apply({"key": resource("Nova::KeyPair", name="deploy", public_key="")})
    assert stack.get("os-keypairs", "key")["public_key"].startswith("ssh-rsa ")


def test_a_full_list_of_tags_can_change_and_counts_those_of_others(stack):
    tags = [f"t{n}" for n in range(49)]
    stack.apply({"app": server(tags=tags[:48])})
    stack.apply({"app": server(tags=[*tags[1:], "t1"][:48])})
    assert set(tags[1:]) < set(stack.get("servers", "app")["tags"])
    stack.apply({"app": server(tags=[*tags[2:], "t2"])})
    stack.call("PUT", f"/servers/{stack.ids['app']}/tags/theirs")
    assert "49 tags" in stack.refused({"app": server(tags=tags[1:])})


def test_a_new_public_key_names_the_servers_that_keep_the_old(stack):
    def template():
        key = resource("Nova::KeyPair", name="deploy", public_key=public_key())
        return {"key": key, "app": server(name="web", key_name=ref("key")), "other": server(name="db")}

    stack.apply(template())
    assert said(stack.plan(template())).endswith("keep the old key, and do not get the new: web")


def test_a_lone_default_group_is_skipped_on_an_unmanaged_network_without_port_security(stack):
    network = stack.call("POST", "/networks", {"network": {"name": "open", "port_security_enabled": False}})["id"]
    stack.call("POST", "/subnets", {"subnet": {"network_id": network, "cidr": "10.9.0.0/24", "ip_version": 4}})
    stack.apply(instance(stack, 'image_name = "cirros"', 'security_groups = ["default"]', 'network { name = "open" }'))
    assert [port["security_groups"] for port in stack.ports(APP)] == [[]]
    stack.destroy()
    stack.call("DELETE", f"/networks/{network}")


def test_the_delete_of_a_busy_volume_fails_at_once(stack):
    stack.apply({"disk": volume(metadata={"lab_fail": "busy"})})
    id = stack.ids["disk"]
    (error,) = stack.attempt({"other": volume(2)}, lose=["disk"]).errors
    assert "reports a volume as busy" in error.message
    stack.call("DELETE", f"/volumes/{id}/metadata/lab_fail")
    stack.apply({"other": volume(2)}, lose=["disk"])
    assert stack.get("volumes", id) is None


def test_a_failed_download_to_a_single_store_fails_at_once(stack, sandbox):
    sandbox.settings.single_store = True
    sandbox.inject(Fault(path="/import", method="POST", fail_download=True))
    (error,) = stack.attempt({"image": image()}).errors
    assert "Glance could not import" in error.message
    stack.apply({"image": image()})
    assert stack.get("images", "image")["status"] == "active"


def test_an_image_that_glance_converts_settles_and_still_follows_the_template(stack, sandbox):
    sandbox.settings.convert_imports = True
    stack.apply({"image": image()})
    assert (stack.get("images", "image")["disk_format"], stack.plan().drift) == ("raw", [])
    assert {step.action for step in stack.plan({"image": image(disk_format="vmdk")}).steps} == {"create", "delete"}


def test_a_server_that_someone_stopped_is_reported_once_and_left(stack):
    stack.apply(instance(stack, PLAIN))
    stack.act(APP, "os-stop", ends="SHUTOFF")
    plan = stack.plan()
    assert (plan.steps, [each.message for each in plan.drift]) == (
        [],
        ["is stopped, which the template does not ask for"],
    )
    for line in ('power_state = "shutoff"', 'power_state = "active"', "lifecycle { ignore_changes = [power_state] }"):
        assert stack.plan(instance(stack, PLAIN, line)).drift == []


def test_user_data_must_fit_once_it_is_encoded(stack):
    assert "Nova takes 49149" in stack.refused({"app": server(user_data="#" * 49150)})
    assert "Nova takes 65535" in stack.refused(instance(stack, PLAIN, f'user_data = "{"/" * 65536}"'))
    stack.apply({"app": server(user_data="#" * 49149)})


def test_a_server_without_networks_needs_a_single_candidate(stack):
    own = {"net": resource("Neutron::Net", name="own")}
    own["subnet"] = resource("Neutron::Subnet", network=ref("net"), cidr="10.8.0.0/24")
    app = {"app": server(networks=None)}
    assert "Nova will not choose among 2: shared, net" in stack.refused(own | app)
    later = app | own | {"net": own["net"] | {"depends_on": "app"}}
    stack.apply(later)
    assert "Nova will not choose among 2: own, shared" in stack.refused(later | {"second": server(networks=None)})


def test_nova_skips_a_lone_default_group_on_the_network_that_it_chooses(stack, people):
    (shared,) = stack.call("GET", "/networks?name=shared")
    people.admin("network", "PUT", f"/networks/{shared['id']}", {"network": {"port_security_enabled": False}})
    stack.apply({"app": server(networks=None, security_groups=["default"])})
    assert [port["security_groups"] for port in stack.ports("app")] == [[]]


def test_a_limit_of_zero_in_nova_is_a_warning(stack, sandbox):
    sandbox.settings.quotas |= {"cores": 0, "metadata_items": 0}
    plan = stack.plan({"app": server(metadata={"a": "b"})})
    assert said(plan) == "warning: Nova shows a quota of 0 for cores, metadata_items"


def test_a_power_state_may_be_in_any_case(stack):
    stack.apply(instance(stack, PLAIN, 'power_state = "SHUTOFF"'))
    assert stack.get("servers", APP)["status"] == "SHUTOFF"
    assert stack.plan(instance(stack, PLAIN, 'power_state = "Shutoff"')).steps == []
    assert "must be one of active, shutoff" in stack.refused(instance(stack, PLAIN, 'power_state = "off"'))


def test_a_port_without_security_stays_so_when_its_network_gains_it(stack):
    def template(is_secured):
        net = resource("Neutron::Net", port_security_enabled=is_secured)
        subnet = resource("Neutron::Subnet", network=ref("net"), cidr="10.8.0.0/24")
        app = server(networks=[{"network": ref("net")}], security_groups=["default"])
        return {"net": net, "subnet": subnet, "app": app}

    stack.apply(template(False))
    stack.apply(template(True))
    assert [port["security_groups"] for port in stack.ports("app")] == [[]]


def test_the_default_group_of_another_project_is_not_swapped_for_ours(stack, people):
    def neighbour(*request):
        return people.neighbour("network", *request)

    (theirs,) = neighbour("GET", "/security-groups?name=default")["security_groups"]
    share = {"object_type": "security_group", "object_id": theirs["id"], "action": "access_as_shared"}
    neighbour("POST", "/rbac-policies", {"rbac_policy": share | {"target_tenant": people.member.project_id}})
    stack.attempt({"app": server(networks=None, security_groups=[theirs["id"]])})
    assert all(port["security_groups"] in ([], [theirs["id"]]) for port in stack.call("GET", "/ports"))


def test_a_repeated_tag_takes_no_room_at_boot(stack):
    tags = [f"t{n}" for n in range(48)]
    stack.apply({"app": server(tags=[*tags, "t0"])})
    assert set(tags) < set(stack.get("servers", "app")["tags"])
