"""trueup leaves the objects and outputs that real Heat left. record_heat.py records Heat's."""

import json
from pathlib import Path

import pytest
import yaml
from support import holdings

from trueup import stacks
from trueup.languages.heat.types.cloud import TYPES

HERE = Path(__file__).parent
TEMPLATES = sorted((HERE / "templates").glob("*.yaml"))
NEEDS_AN_OPERATOR = ("provider_network", "policies", "operator")
"""Parts of the names of templates."""
FIXED, FLOATING = "'<address of port STACK-port-*>'", "'<address of floating IP on port STACK-port-*>'"
DELIBERATE = {
    # Heat keeps these attributes as they were when their resource was made. Ours are current.
    "network": ["/outputs/stated/4: ['<subnet STACK-subnet-*>'], not []"],
    "provider_network": ["/outputs/provider/1: ['<subnet STACK-subnet-*>'], not []"],
    "policies": ["/outputs/rules/0: 2000, not None", "/outputs/rules/1: 'bandwidth_limit', not None"],
    "octavia": ["/outputs/policy/0: [{'id': '<l7_rule /static>'}], not []"],
    "server_networks": ["/outputs/port_holder: '<server STACK-server-*>', not ''"],
    # Binding a floating IP must not change what the first of a server's addresses is.
    "server_floating_ip": [f"/outputs/order/0: {FIXED}, not {FLOATING}", f"/outputs/order/1: {FLOATING}, not {FIXED}"],
}


@pytest.fixture
def cloud_config(request, cloud_config):
    if not any(name in request.node.name for name in NEEDS_AN_OPERATOR) or request.config.getoption("--cloud"):
        return cloud_config
    return request.getfixturevalue("sandbox").cloud_config("admin")


@pytest.mark.parametrize("template", TEMPLATES, ids=lambda path: path.stem)
def test_a_template_gives_what_it_gave_in_heat(template, stack, api, image_url):
    if (
        any(name in template.stem for name in NEEDS_AN_OPERATOR)
        and api.reply("compute", "GET", "/os-services").status == 403
    ):
        pytest.skip("needs an operator")
    text, before = template.read_text(), holdings.everything(api, stack.services)
    stack.apply(template, {"image_url": image_url} if "image_url" in text else {})
    outputs = {name: output.value for name, output in stacks.outputs(stack.session, stack.name).items()}
    recorded = json.loads((HERE / "recorded" / f"{template.stem}.json").read_text())
    made = holdings.describe(api, stack.services, stack.name, text, before, outputs)
    assert holdings.differences(made, recorded) == DELIBERATE.get(template.stem, [])


def test_the_templates_use_every_type_that_heat_can_make():
    documents = [yaml.load(path.read_text(), yaml.CSafeLoader) for path in TEMPLATES]
    resources = [
        each for document in documents for each in (document.get("resources") or document["Resources"]).values()
    ]
    made_by_heat = {name for name in TYPES if "::LBaaS::" not in name}  # Heat keeps those as placeholders.
    assert made_by_heat - {each.get("type") or each["Type"] for each in resources} == {"OS::Glance::Image"}
