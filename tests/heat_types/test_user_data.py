"""What Nova is given as user data. Only an operator can read it back, so these look at the sandbox's requests."""

import base64
import email
import json
import subprocess
from urllib.parse import unquote

import pytest
from support.stack import ref, resource, server

SCRIPT = "#!/bin/sh\necho café\n"
FORMATS = ["RAW", "SOFTWARE_CONFIG", "HEAT_CFNTOOLS"]
METADATA = {"AWS::CloudFormation::Init": {"config": {"packages": {"apt": {"nginx": []}}}}}


def sent(sandbox):
    boots = [each.body["server"] for each in sandbox.requests if (each.method, each.path) == ("POST", "/servers")]
    return base64.b64decode(boots[-1].get("user_data", "")).decode()


def parts(text):
    leaves = (part for part in email.message_from_string(text).walk() if not part.is_multipart())
    return [(part.get_content_type(), part.get_payload(decode=True).decode()) for part in leaves]


@pytest.mark.parametrize("data_format", FORMATS)
def test_text_and_a_config_of_the_same_text_are_sent_as_they_are(stack, sandbox, data_format):
    config = {"config": resource("Heat::SoftwareConfig", config=SCRIPT)}
    stack.apply(config | {"app": server(user_data=ref("config"), user_data_format=data_format)})
    assert sent(sandbox) == SCRIPT
    stack.apply({"app": server(user_data=SCRIPT, user_data_format=data_format)})
    assert stack.writes == []


def test_metadata_is_written_where_cfn_init_reads_it(stack, sandbox, tmp_path):
    stack.apply({"app": server(user_data=SCRIPT, user_data_format="HEAT_CFNTOOLS") | {"metadata": METADATA}})
    (hook_type, hook), script = parts(sent(sandbox))
    assert (hook_type, script) == ("text/cloud-boothook", ("text/plain", SCRIPT))
    subprocess.run(
        ["sh", "-ec", hook.replace("/var/lib/", "./").replace("cfn-create-aws-symlinks", "true")],
        cwd=tmp_path,
        check=True,
    )
    assert json.loads((tmp_path / "heat-cfntools/cfn-init-data").read_text()) == METADATA


def test_a_change_of_metadata_alone_spares_the_server_and_reaches_its_successor(stack, sandbox):
    def app(script, metadata):
        return {"app": server(user_data=script, user_data_format="HEAT_CFNTOOLS") | {"metadata": metadata}}

    stack.apply(app(SCRIPT, {}))
    stack.apply(app(SCRIPT, METADATA))
    assert stack.writes == []
    stack.apply(app("#!/bin/sh\n", METADATA), lose=["app"])
    assert [kind for kind, _ in parts(sent(sandbox))] == ["text/cloud-boothook", "text/plain"]


def test_a_rebuild_sends_the_new_text_in_its_wrapping(stack, sandbox):
    def app(script):
        made = server(user_data=script, user_data_format="HEAT_CFNTOOLS", user_data_update_policy="REBUILD")
        return {"app": made | {"metadata": METADATA}}

    stack.apply(app("#!/bin/sh\n"))
    stack.apply(app(SCRIPT), lose=["app"])
    [rebuild] = [each.body["rebuild"] for each in sandbox.requests if "rebuild" in (each.body or {})]
    assert parts(base64.b64decode(rebuild["user_data"]).decode())[1:] == [("text/plain", SCRIPT)]


def test_a_multipart_message_keeps_its_parts_when_it_is_wrapped(stack, sandbox):
    pieces = [
        {"config": SCRIPT, "subtype": "x-shellscript"},
        {"config": "#cloud-config\n{}\n", "subtype": "cloud-config"},
    ]
    app = server(user_data=ref("mime"), user_data_format="SOFTWARE_CONFIG") | {"metadata": METADATA}
    stack.apply({"mime": resource("Heat::MultipartMime", parts=pieces), "app": app})
    assert parts(sent(sandbox))[1:] == [(f"text/{each['subtype']}", each["config"]) for each in pieces]


def test_an_ignition_config_stays_json(stack, sandbox):
    app = server(user_data='{"ignition": {"version": "3.0.0"}}', user_data_format="SOFTWARE_CONFIG")
    stack.apply({"app": app | {"metadata": METADATA}})
    file = json.loads(sent(sandbox))["storage"]["files"][0]
    assert file["path"] == "/var/lib/heat-cfntools/cfn-init-data"
    assert json.loads(unquote(file["contents"]["source"].removeprefix("data:,"))) == METADATA


def test_an_ec2_instance_logs_in_as_ec2_user(stack, sandbox):
    properties = {"ImageId": "cirros", "InstanceType": "m1.tiny", "UserData": SCRIPT}
    stack.apply({"app": {"type": "AWS::EC2::Instance", "properties": properties}})
    assert parts(sent(sandbox)) == [("text/cloud-config", "#cloud-config\nuser: ec2-user\n"), ("text/plain", SCRIPT)]


def test_a_secret_reaches_nova_and_not_the_plan(stack, sandbox):
    script = {
        "str_replace": {"template": "#!/bin/sh\n/opt/aws/bin/x WORD\n", "params": {"WORD": {"get_param": "word"}}}
    }
    template = {
        "parameters": {"word": {"type": "string", "hidden": True}},
        "resources": {"app": server(user_data=script, user_data_format="HEAT_CFNTOOLS")},
    }
    assert "swordfish" not in repr(stack.plan(template, {"word": "swordfish"}))
    stack.apply(template, {"word": "swordfish"})
    assert "swordfish" in parts(sent(sandbox))[1][1]
