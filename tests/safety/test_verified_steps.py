"""A step succeeds only if the cloud then shows what it asked for."""

import pytest
from support.api import Api, until
from support.people import people_around
from support.stack import ref, resource, server, volume

from trueup.sandbox import Fault
from trueup.sandbox.network import extensions
from trueup.sandbox.network.floating_ips import FLOATING_IPS
from trueup.sandbox.network.ports import PORTS
from trueup.sandbox.network.resources import Attribute

PAIR = {"ip_address": "10.9.9.9"}


def port(**properties):
    return resource("Neutron::Port", network=ref("net"), **properties)


def template(it):
    subnet = resource("Neutron::Subnet", network=ref("net"), cidr="10.9.9.0/24")
    return {"net": resource("Neutron::Net"), "subnet": subnet, "it": it}


def ignoring(sandbox, key):
    """Make the cloud accept every write, and overlook this key in it."""

    def strip(value):
        if isinstance(value, dict):
            value.pop(key, None)
        for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            strip(each)

    return sandbox.inject(Fault(where=lambda request: request.is_write, hook=lambda r: strip(r.body), times=None))


IGNORED = {
    "mtu": (resource("Neutron::Net"), resource("Neutron::Net", value_specs={"mtu": 1300})),
    "admin_state_up": (resource("Neutron::Router"), resource("Neutron::Router", admin_state_up=False)),
    "description": (volume(name="a"), volume(name="b", description="ledger")),
    "name": (port(), port(name="front")),
}


@pytest.mark.parametrize("action", ["create", "update"])
@pytest.mark.parametrize("field", IGNORED)
def test_a_field_that_the_cloud_ignores_fails_the_step_until_it_is_taken(stack, sandbox, field, action):
    before, after = IGNORED[field]
    if action == "update":
        stack.apply(template(before))
    fault = ignoring(sandbox, field)
    (error,) = stack.attempt(template(after) | {"later": volume() | {"depends_on": "it"}}).errors
    assert (error.address, error.code) == ("it", "unverified")
    assert f"shows its {field.replace('_', ' ')} as" in error.message
    assert not stack.attempt().succeeded and "later" not in stack.ids
    id, fault.times = stack.ids["it"], fault.hits
    stack.apply(template(after))
    assert stack.ids["it"] == id


def test_a_member_that_stays_in_a_shared_list_fails_the_step(stack, sandbox):
    stack.apply(template(port(allowed_address_pairs=[PAIR])))
    ignoring(sandbox, "allowed_address_pairs")
    (error,) = stack.attempt(template(port())).errors
    assert "allowed address pairs" in error.message and "10.9.9.9" in error.message


def test_a_field_that_only_some_clouds_show_is_verified_where_it_is_shown(stack, sandbox):
    fault = ignoring(sandbox, "stateful")
    (error,) = stack.attempt({"it": resource("Neutron::SecurityGroup", stateful=False)}).errors
    assert "shows its stateful as true and not false" in error.message
    assert not stack.attempt().succeeded
    fault.times = fault.hits
    stack.apply()
    assert stack.get("security-groups", "it")["stateful"] is False


def test_a_link_that_the_cloud_does_not_make_fails_the_step(stack, sandbox):
    ignoring(sandbox, "external_gateway_info")
    errors = stack.attempt({"it": resource("Neutron::Router", external_gateway_info={"network": "public"})}).errors
    assert [each.code for each in errors] == ["unverified"]


def test_a_secret_that_the_cloud_does_not_take_is_not_shown(stack, sandbox):
    ignoring(sandbox, "description")
    secret = {"parameters": {"word": {"type": "string", "hidden": True, "default": 'sesa"me'}}}
    (error,) = stack.attempt(secret | {"resources": {"it": volume(description={"get_param": "word"})}}).errors
    assert "another value" in error.message and "sesa" not in error.message


def test_a_plain_credential_that_the_cloud_does_not_take_is_not_shown(stack, sandbox):
    ignoring(sandbox, "tier")
    (error,) = stack.attempt({"it": volume(metadata={"tier": "db", "db_password": "hunter2"})}).errors
    assert '"tier": "db"' in error.message and "hunter2" not in error.message


def test_an_mtu_of_zero_is_left_to_neutron(stack, sandbox):
    ignoring(sandbox, "mtu")
    stack.apply({"it": resource("Neutron::Net", value_specs={"mtu": 0})})


def test_a_zone_that_cinder_would_not_use_is_refused_or_fails_the_step(stack, sandbox):
    ignoring(sandbox, "availability_zone")
    assert "no volume zone named 'west'" in stack.refused({"it": volume(availability_zone="west")})
    sandbox.settings.volume_zones += ("west",)
    (error,) = stack.attempt({"it": volume(availability_zone="west")}).errors
    assert 'its zone as "nova" and not "west"' in error.message
    id = stack.ids["it"]
    stack.apply({"it": volume(availability_zone="nova")})
    assert stack.ids["it"] == id


def test_a_volume_that_cinder_once_put_in_another_zone_stays(stack, sandbox, monkeypatch):
    ignoring(sandbox, "availability_zone")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("trueup.kinds.volume.volume.check_zone", lambda draft, service: ())
        earlier_release.setattr("trueup.planner.apply_evaluator.unmet", lambda *arguments: ())
        assert stack.attempt({"it": volume(availability_zone="west")}).succeeded
    stack.apply({"it": volume(2, availability_zone="west")})
    assert stack.get("volumes", "it")["size"] == 2
    stack.destroy()


@pytest.fixture
def dns_without_domain(monkeypatch):
    """Neutron's DNS extension as it comes: it has the default domain and no DNS service, and so drops every name."""
    dropped, assigned = Attribute(lambda value: "", ""), [{"fqdn": "host-10-9-9-9.openstacklocal."}]
    monkeypatch.setattr(extensions, "ALIASES", extensions.ALIASES + " dns-integration")
    monkeypatch.setitem(PORTS.attributes, "dns_name", dropped)
    monkeypatch.setitem(PORTS.attributes, "dns_assignment", Attribute(list, assigned))
    for name in ("dns_name", "dns_domain"):
        monkeypatch.setitem(FLOATING_IPS.attributes, name, dropped)


def test_a_dns_name_that_a_port_would_not_get_fails_the_step_and_then_the_plan(stack, sandbox, dns_without_domain):
    (error,) = stack.attempt(template(port(dns_name="web"))).errors
    assert 'its dns name as "" and not "web"' in error.message
    assert "Neutron would drop its DNS name" in stack.refused()
    id = stack.ids["it"]
    stack.apply(template(port()))
    assert stack.ids["it"] == id
    assert "Neutron would drop its DNS name" in stack.refused(template(port(dns_name="web")))


@pytest.mark.lab
def test_a_floating_ip_without_its_dns_name_is_never_taken_for_done(stack, dns_without_domain):
    def address(**named):
        return {"it": resource("Neutron::FloatingIP", floating_network="public", **named)}

    if stack.api.reply("network", "GET", "/extensions/dns-integration").status == 404:
        pytest.skip("the cloud has no DNS extension")
    errors = stack.attempt(address(dns_name="www", dns_domain="example.test.")).errors
    assert [each.code for each in errors] == ["unverified"] * 2 and "its dns name as" in errors[0].message
    assert "the cloud did not take its dns_name" in stack.refused()
    id = stack.ids["it"]
    stack.apply(address())
    assert stack.ids["it"] == id


def test_a_restored_volume_has_its_own_description_and_not_the_backups(stack, sandbox):
    sandbox.settings.backup_service = True
    original = stack.stranger_volume()
    backup = stack.api("volume", "POST", "/backups", {"backup": {"volume_id": original}})["backup"]["id"]
    until(lambda: stack.api("volume", "GET", f"/backups/{backup}")["backup"]["status"] == "available")
    stack.remove("volumes", original)
    sandbox.inject(Fault(method="POST", path="/volumes$", hook=lambda r: r.body["volume"].update(description="old")))
    arguments = f'size = 1\nbackup_id = "{backup}"\ndescription = "new"'
    stack.apply(stack.terraform(f'resource "openstack_blockstorage_volume_v3" "it" {{\n{arguments}\n}}'))
    assert stack.get("volumes", "openstack_blockstorage_volume_v3.it")["description"] == "new"


class TestAsOperator:
    @pytest.fixture
    def cloud_config(self, request, sandbox, cloud_config):
        with people_around(request, Api(cloud_config)) as people:
            yield people.admin.config

    def test_a_gateway_may_have_the_address_that_slaac_adds(self, stack):
        slaac = {"ip_version": 6, "cidr": "2001:db8::/64", "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
        gateway = {"network": ref("net"), "external_fixed_ips": [{"ip_address": "10.9.9.9"}]}
        router = resource("Neutron::Router", external_gateway_info=gateway) | {"depends_on": ["subnet", "six"]}
        external = resource("Neutron::Net", value_specs={"router:external": True})
        stack.apply(
            template(router) | {"net": external, "six": resource("Neutron::Subnet", network=ref("net"), **slaac)}
        )
        assert len(stack.get("routers", "it")["external_gateway_info"]["external_fixed_ips"]) == 2


def test_a_value_that_shows_up_late_is_waited_for(stack, sandbox):
    stack.apply(template(port()))
    fault, path = ignoring(sandbox, "name"), f"/ports/{stack.ids['it']}"

    def catch_up(request):
        fault.times = fault.hits
        stack.call("PUT", path, {"port": {"name": "front"}})

    sandbox.inject(Fault(method="GET", path="/ports", where=lambda request: fault.hits, skip=1, hook=catch_up))
    assert stack.attempt(template(port(name="front"))).succeeded


def test_a_server_whose_key_the_cloud_drops_is_not_taken_for_done(stack, sandbox):
    ignoring(sandbox, "key_name")
    key = resource("Nova::KeyPair", name="door", save_private_key=True)
    (error,) = stack.attempt({"key": key, "it": server(key_name=ref("key"))}).errors
    assert "key name" in error.message
