"""A password or key that a template gives as plain text is hidden in a plan, and the lines around it are not."""

import base64
import gzip

import pytest

from trueup.model.credentials import masked
from trueup.model.values import Secret

PEM = "-----BEGIN OPENSSH PRIVATE KEY-----\n    b3Blbn\n    hunter2\n    -----END OPENSSH PRIVATE KEY-----"
FORMS = [
    "password: hunter2",
    "password: two words hunter2",
    "users:\n- name: a\n  plain_text_passwd: 'hunter2'\n  hashed_passwd: $6$salt$hunter2",
    "users:\n  - passwd: >-\n      hunter2\n    name: kept",
    "chpasswd:\n  list: |\n    root:hunter2\n\n    ubuntu:a hunter2\n  expire: false",
    "chpasswd:\n  list:\n  - root:hunter2",
    "chpasswd:\n  users:\n  - {name: root, password: hunter2, type: text}",
    "chpasswd: {expire: false, list: 'root:hunter2\n\n    ubuntu:hunter2'}",
    'chpasswd: {list: "root:hunter2"}',
    "ssh_keys:\n  rsa_private: |\n    hunter2",
    f"write_files:\n- content: |\n    {PEM}",
    "write_files:\n- encoding: b64\n  content: " + base64.b64encode(PEM.encode()).decode(),
    '{"db": {"adminPassword": "hunter2", "port": 1}}',
    "export DB_PASS='a hunter2'",
    "AWS_SECRET_ACCESS_KEY=hunter2 aws s3 ls",
    "admin_token = hunter2",
    "echo 'root:hunter2' | sudo chpasswd",
    "echo hunter2 | passwd --stdin root",
    "chpasswd <<EOF\nroot:hunter2\nEOF",
    "chpasswd <<< root:hunter2",
    "kubeadm join --token hunter2 10.0.0.1:6443",
    "mysql -u root -phunter2 -e \"CREATE USER a IDENTIFIED BY 'hunter2'\"",
    "mysqladmin -u root password hunter2",
    "psql -c \"ALTER USER a PASSWORD 'hunter2'\"",
    "debconf-set-selections <<< 'mysql-server mysql-server/root_password password hunter2'",
    "chpasswd:\n  list: |\n    ci-:hunter2\n    svc$:hunter2",
    "<adminPassword>hunter2</adminPassword>",
    "define('DB_PASSWORD', 'hunter2');",
    "net user Administrator hunter2 /add",
    "machine example.org login me password hunter2",
    "git clone https://me:hunter2@example.org/r",
    "curl -u me:hunter2 -H 'Authorization: Bearer hunter2' example.org",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("form", FORMS)
def test_a_credential_is_hidden_and_its_neighbours_are_not(form, line_end):
    text = f"#cloud-config\n{form}\nhostname: kept\n".replace("\n", line_end)
    shown = masked(text)
    assert "hunter2" not in shown and "(secret)" in shown
    assert shown.startswith("#cloud-config") and shown.count("kept") == text.count("kept")
    for content in (text.encode(), gzip.compress(text.encode())):
        assert masked(base64.b64encode(content).decode()) == "(secret)"


def test_what_only_looks_like_one_is_shown():
    text = """#cloud-config
ssh_pwauth: true
users:
- lock_passwd: false
  sudo: ALL=(ALL) NOPASSWD:ALL
  ssh_authorized_keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl me@host]
chpasswd:
  expire: false
runcmd:
- mkdir -p /srv && curl http://example.org:8080/a@b
- PASSWORD=$FROM_VAULT app --password-file /run/p
- echo PasswordAuthentication=no >> /etc/ssh/sshd_config
"""
    assert masked(text) == text


def test_all_that_a_map_holds_under_such_a_name_is_hidden():
    shown = masked({"passwords": {"root": "hunter2"}, "tokens": ["hunter2"], "secret": {}, "hosts": ["kept"]})
    assert [name for name, value in shown.items() if isinstance(value, Secret)] == ["passwords", "tokens"]
