"""No form of a plan shows a password that user data or a config holds as plain text."""

import pytest
import yaml
from support.stack import ref, resource, server

TERRAFORM = """
resource "openstack_compute_instance_v2" "app" {
  name        = "app"
  flavor_name = "m1.tiny"
  image_name  = "cirros"
  user_data   = base64gzip("#cloud-config\\npassword: PASSWORD\\nhostname: HOST\\n")
  network { name = "shared" }
}
"""
HEAT = {
    "config": resource("Heat::CloudConfig", cloud_config={"chpasswd": {"list": "root:PASSWORD\n"}, "hostname": "HOST"}),
    "app": server(user_data=ref("config"), user_data_format="RAW", metadata={"db_password": "PASSWORD"}),
}


@pytest.mark.parametrize("name", ["main.tf", "t.yaml"])
def test_a_new_server_and_a_line_diff_hide_it(trueup, cloud, home, name):
    text = (
        TERRAFORM if name == "main.tf" else yaml.safe_dump({"heat_template_version": "2021-04-16", "resources": HEAT})
    )
    for number in (1, 2):
        (home / name).write_text(text.replace("PASSWORD", f"hunter{number}").replace("HOST", f"host{number}"))
        comment, document = (trueup(f"plan s {name} {form}").out for form in ("--markdown --html p.html", "--json"))
        applied = trueup(f"apply s {name} -y --allow-data-loss *")
        assert applied.status == 0
        for shown in (comment, applied.out, (home / "p.html").read_text()):
            assert f"hostname: host{number}" in shown and "(secret)" in shown and "hunter" not in shown
        assert "hunter" not in document and "H4sI" not in document
