"""Record what real Heat makes of the templates in templates/.

    python tests/heat_types/record_heat.py CLOUD IMAGE_URL [TEMPLATE ...]

CLOUD is a clouds.yaml entry for an idle project on a cloud with Heat. It needs the images, flavors, networks and
volume types that the sandbox has, and an operator's rights for provider_network, policies and the templates
with `operator` in their names.
"""

import json
import secrets
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from support import holdings  # noqa: E402
from support.api import Api, until  # noqa: E402
from support.services import services_in  # noqa: E402

STOCK_ENVIRONMENT = {"resource_registry": {"OS::Quantum*": "OS::Neutron*"}}


def settled(api, path):
    def read():
        stack = api("orchestration", "GET", f"{path}?resolve_outputs=false")["stack"]
        return None if stack["stack_status"].endswith("IN_PROGRESS") else stack

    return until(read, timeout=600)


def remove(api, name, path):
    """Heat cannot delete an EC2 instance on a subnet for a member: it starts with the port, which is plugged in."""
    instances = api("orchestration", "GET", f"{path}/resources?type=AWS::EC2::Instance")["resources"]
    for id in filter(None, (each["physical_resource_id"] for each in instances)):
        api("compute", "DELETE", f"/servers/{id}")
        until(lambda id=id: api.reply("compute", "GET", f"/servers/{id}").status == 404)
    api("orchestration", "DELETE", path)
    until(lambda: settled(api, path)["stack_status"].startswith("DELETE"))
    stack = settled(api, path)
    assert stack["stack_status"] == "DELETE_COMPLETE", f"stack {name} is left over: {stack['stack_status_reason']}"


def record(api, template, image_url):
    name, text = f"t{secrets.token_hex(3)}", template.read_text()
    before = holdings.everything(api, services := services_in(template.stem))
    parameters = {"image_url": image_url} if "image_url" in text else {}
    request = {"stack_name": name, "template": text, "parameters": parameters, "environment": STOCK_ENVIRONMENT}
    made = api("orchestration", "POST", "/stacks", request)
    path = f"/stacks/{name}/{made['stack']['id']}"
    try:
        stack = settled(api, path)
        assert stack["stack_status"] == "CREATE_COMPLETE", stack["stack_status_reason"]
        shown = api("orchestration", "GET", path)["stack"]["outputs"]
        assert not any(each.get("output_error") for each in shown), shown
        outputs = {each["output_key"]: each["output_value"] for each in shown}
        return holdings.describe(api, services, name, text, before, outputs)
    finally:
        remove(api, name, path)


def main(cloud, image_url, *names):
    from openstack.config import OpenStackConfig

    config = OpenStackConfig().get_one(cloud).config
    api = Api({"auth": config["auth"], "region_name": config.get("region_name") or None})
    failures = 0
    for template in sorted((HERE / "templates").glob("*.yaml")):
        if template.stem in names or not names:
            try:
                result = record(api, template, image_url)
            except Exception as error:
                failures += 1
                print(f"{template.stem}: {error!r}", flush=True)
            else:
                (HERE / "recorded" / f"{template.stem}.json").write_text(
                    json.dumps(result, indent=1, sort_keys=True) + "\n"
                )
                print(f"{template.stem}: recorded", flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
