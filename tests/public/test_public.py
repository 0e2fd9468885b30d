"""The runner itself works, and confines what it runs."""

import subprocess
import sys
from pathlib import Path

import pytest

TEMPLATE = """
heat_template_version: 2021-04-16
parameters:
  flavor: {type: string}
  network: {type: string, default: office}
resources:
  app:
    type: OS::Nova::Server
    properties: {image: debian, flavor: {get_param: flavor}, networks: [{network: {get_param: network}}]}
  handle: {type: OS::Heat::WaitConditionHandle}
  ready: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 60}}
"""


def can_be_confined():
    command = "unshare --map-root-user --net --mount sh -c 'PATH=$PATH:/usr/sbin ip link && mount -o remount,bind,ro /'"
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


def test_a_template_passes_and_no_file_is_written_outside_the_copy(tmp_path):
    if not can_be_confined():
        pytest.skip("this needs Linux's namespaces")
    (repository := tmp_path / "repository").mkdir()
    (repository / "app.yaml").write_text(TEMPLATE)
    (repository / "main.tf").write_text(f'resource "local_file" "f" {{\nfilename = "{tmp_path}/out"\ncontent = "x"\n}}')
    ran = subprocess.run([sys.executable, Path(__file__).parent, tmp_path, "--verbose"], capture_output=True, text=True)
    assert "passed, with good values: repository/app.yaml" in ran.stdout, ran.stdout + ran.stderr
    assert "Read-only file system" in ran.stdout and not (tmp_path / "out").exists()
