"""Times the HCL parser on a configuration of 5,000 lines, and fails if it takes more than half a second."""

import statistics
import time

from trueup.languages.terraform.hcl import parse_file

LINES = 5000
LIMIT_SECONDS = 0.5
RUNS = 7
SECTION = """\
# Server number NUMBER.
resource "openstack_compute_instance_v2" "node_NUMBER" {
  for_each        = { for name, node in var.nodes : name => node if node.enabled && node.size > NUMBER % 3 }
  name            = "${var.prefix}-${each.key}-${format("%03d", NUMBER)}"
  flavor_name     = each.value.size >= 8 ? "m1.large" : lookup(var.flavors, each.key, "m1.small")
  security_groups = concat(["default"], openstack_networking_secgroup_v2.extra[*].name)
  metadata = {
    role  = "worker"
    ports = join(",", [for port in each.value.ports : tostring(port + 1000)])
  }
  network {
    uuid        = openstack_networking_network_v2.net.id
    fixed_ip_v4 = cidrhost(var.cidr, 10 + index(keys(var.nodes), each.key))
  }
  user_data = <<-EOT
    #cloud-config
    %{ for key in var.keys ~}
    - ${trimspace(key)}
    %{ endfor ~}
  EOT
}

variable "size_NUMBER" {
  type = map(object({ size = optional(number, 10), tags = list(string) }))
}
"""


def main() -> None:
    text = "".join(SECTION.replace("NUMBER", str(number)) for number in range(LINES // SECTION.count("\n")))
    seconds = []
    for _ in range(RUNS):
        start = time.process_time()
        parse_file(text, "main.tf")
        seconds.append(time.process_time() - start)
    lines, median = text.count("\n"), statistics.median(seconds)
    print(f"{lines:,} lines, {len(text) // 1000} kB: median {median:.3f} s of CPU, slowest {max(seconds):.3f} s")
    if median > LIMIT_SECONDS:
        raise SystemExit(f"slower than the limit of {LIMIT_SECONDS} s")


if __name__ == "__main__":
    main()
