"""Small templates and readings for the tests of servers, key pairs and images."""

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519
from support.stack import resource

INSTANCE = """
    data "openstack_images_image_v2" "os" { name = "cirros" }
    resource "openstack_compute_instance_v2" "app" {
      name        = "app"
      flavor_name = "m1.small"
      %s
    }
"""
APP = "openstack_compute_instance_v2.app"
PLAIN = 'image_name = "cirros"\nnetwork_mode = "none"\n'
NO_NIC = [{"allocate_network": "none"}]
LATE = "data.openstack_images_image_v2.late.id"


def instance(stack, *lines, beside=""):
    return stack.terraform(INSTANCE % "\n".join(lines) + beside)


def known_late(edit, image="cirros"):
    """Blocks that make LATE, the image's id, unknown in each plan that has another `edit`."""
    return f"""
        resource "terraform_data" "before" {{ input = "{edit}" }}
        data "openstack_images_image_v2" "late" {{
          name       = "{image}"
          depends_on = [terraform_data.before]
        }}
    """


def block_device(*lines):
    usual = ['destination_type = "volume"', "volume_size = 1", "delete_on_termination = true"]
    return "\n".join(["block_device {", *usual, *lines, "}"])


def public_key():
    key = ed25519.Ed25519PrivateKey.generate().public_key()
    return key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()


def image(location="http://127.0.0.1:9/disk.qcow2", **more):
    formats = {"disk_format": "qcow2", "container_format": "bare"}
    return resource("Glance::WebImage", **{"location": location} | formats | more)


def said(plan):
    return "\n".join(f"{each.severity}: {each.message}" for each in plan.diagnostics)


def tamper(sandbox, edit):
    """Change the sandbox's tables directly, to bring about what no member can."""
    listener = sandbox._own_listener()
    listener.between_requests(lambda: (edit(listener.gateway.cloud), listener.gateway.cloud.commit()))


def snapshot_of(stack, key):
    id = stack.call("POST", "/snapshots", {"snapshot": {"volume_id": stack.ids.get(key, key), "force": True}})["id"]
    stack.wait("snapshots", id, "available")
    return id
