"""Where images, networks and groups do more than Heat, or change over time."""

from support.api import Api
from support.stack import ref, resource


def test_the_old_image_type_imports_and_means_the_same_as_the_new(stack, image_url):
    properties = {"name": stack.name, "location": image_url, "disk_format": "qcow2", "container_format": "bare"}
    stack.apply({"image": resource("Glance::Image", is_public=False, **properties)})
    image = stack.get("images", "image")
    assert (image["status"], image["visibility"]) == ("active", "private")
    stack.apply({"image": resource("Glance::WebImage", **properties)})
    assert stack.writes == []


def test_a_gateway_and_a_binding_mean_the_same_inline_and_on_their_own(stack):
    common = {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.0.0.0/24"),
        "interface": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "port": resource("Neutron::Port", network=ref("net")),
    }
    inline = {
        "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "address": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
    }
    separate = {
        "router": resource("Neutron::Router"),
        "gateway": resource("Neutron::RouterGateway", router_id=ref("router"), network="public"),
        "address": resource("Neutron::FloatingIP", floating_network="public"),
        "binding": resource("Neutron::FloatingIPAssociation", floatingip_id=ref("address"), port_id=ref("port")),
    }
    stack.apply(common | inline)
    stack.apply(common | separate)
    assert stack.writes == []
    assert stack.get("floatingips", "address")["port_id"] == stack.ids["port"]


def test_the_default_egress_rules_go_and_come_back_with_stated_ones(stack):
    def egress(*rules):
        stack.apply({"group": resource("Neutron::SecurityGroup", rules=list(rules))})
        held = stack.call("GET", f"/security-groups/{stack.ids['group']}")
        return sorted((each["ethertype"], each["protocol"] or "any") for each in held["security_group_rules"])

    assert egress() == [("IPv4", "any"), ("IPv6", "any")]
    assert egress(*[{"direction": "egress", "protocol": "udp"}] * 2) == [("IPv4", "udp")]
    assert egress() == [("IPv4", "any"), ("IPv6", "any")]


def test_an_ec2_rule_with_no_ports_keeps_its_cidr(stack):
    properties = {
        "GroupDescription": "office",
        "SecurityGroupIngress": [{"IpProtocol": "-1", "CidrIp": "192.0.2.0/24"}],
    }
    stack.apply({"group": {"type": "AWS::EC2::SecurityGroup", "properties": properties}})
    rules = stack.call("GET", f"/security-groups/{stack.ids['group']}")["security_group_rules"]
    ingress = [(each["protocol"], each["remote_ip_prefix"]) for each in rules if each["direction"] == "ingress"]
    assert ingress == [(None, "192.0.2.0/24")]


def test_value_specs_that_are_fields_change_in_place_and_are_repaired(stack):
    stack.apply({"net": resource("Neutron::Net", value_specs={"mtu": 1400})})
    id = stack.ids["net"]
    stack.apply({"net": resource("Neutron::Net", value_specs={"mtu": "1300"})})
    assert stack.get("networks", id)["mtu"] == 1300
    stack.call("PUT", f"/networks/{id}", {"network": {"mtu": 1280}})
    stack.apply()
    assert stack.get("networks", id)["mtu"] == 1300


def test_an_address_keeps_its_pool_when_the_cloud_gains_another(stack, sandbox):
    template = {"address": resource("Nova::FloatingIP")}
    stack.apply(template)
    operator = Api(sandbox.cloud_config("admin"))
    operator("network", "POST", "/networks", {"network": {"name": "second", "router:external": True}})
    stack.apply(template)
    assert stack.writes == []
    assert "exactly one external network, and the cloud has 2" in stack.refused(template | {"new": template["address"]})
