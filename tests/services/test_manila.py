"""What is special to Manila: shares hold data, their rules are links, and their servers have ports."""

import json

import pytest
from support.api import until
from support.services.manila import Manila
from support.stack import ref, resource

from trueup import stacks
from trueup.executor import PACING
from trueup.model.values import reveal

SHARE, ACCESS = "openstack_sharedfilesystem_share_v2", "openstack_sharedfilesystem_share_access_v2"


@pytest.fixture
def manila(stack):
    return Manila(stack.api)


def share(*rules, **properties):
    stated = [{"access_type": "ip", "access_to": to, "access_level": level} for to, level in rules]
    return {
        "files": resource("Manila::Share", **{"share_protocol": "NFS", "size": 1, "access_rules": stated} | properties)
    }


def served(cidr="10.1.0.0/24", **properties):
    return {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr=cidr),
        "served": resource(
            "Manila::ShareNetwork", neutron_network=ref("net"), neutron_subnet=ref("subnet"), **properties
        ),
    }


NETWORKED = share(share_type="networked", share_network=ref("served"))


@pytest.mark.lab
def test_a_share_grows_in_place_and_goes_only_with_consent(stack, manila):
    stack.apply(share(("10.0.0.1", "rw"), ("10.0.0.2", "rw")))
    id = stack.ids["files"]
    done = stack.apply(share(("10.0.0.2/32", "ro"), size=2)).done
    assert sorted(step.action for step in done) == ["delete", "update", "update"]
    assert (manila("GET", f"/shares/{id}")["size"], manila.rules(id)) == (2, {"10.0.0.2": "ro"})
    for template in (share(share_protocol="CIFS", size=2), {"rest": resource("Heat::None")}):
        assert "the files in share" in stack.refused(template)


def test_keep_data_releases_a_share_with_the_network_that_serves_it(stack, manila):
    stack.apply(served() | NETWORKED | {"spare": resource("Neutron::Net")})
    path = f"/shares/{(ids := stack.ids)['files']}"
    done = stack.destroy(lose=(), keep_data=True).done
    assert [step.key for step in done if step.action == "delete"] == ["spare"]
    assert manila("GET", path)["metadata"] == {"trueup_from_stack": stack.name, "trueup_from_address": "files"}
    manila.remove(path)
    manila.remove(f"/share-networks/{ids['served']}")
    until(lambda: stack.api.reply("network", "DELETE", f"/networks/{ids['net']}").status == 204)


def test_what_others_did_to_a_share_is_undone_only_by_a_repair(stack, manila):
    stack.apply(share(("10.0.0.1", "ro")))
    path = f"/shares/{(id := stack.ids['files'])}"
    manila("POST", f"{path}/action", allow_access={"access_type": "ip", "access_to": "0.0.0.0/0"})
    manila("POST", f"{path}/action", extend={"new_size": 5})
    manila.wait(path)
    plan = stack.plan()
    assert plan.work == [] and "0.0.0.0/0" in str(plan.drift) and "size" in str(plan.drift)
    assert "someone else has given it rw" in stack.refused(share(("10.0.0.1", "ro"), ("0.0.0.0/0", "ro")))
    stack.apply(repair=["files"], lose=["files/*"])
    assert (manila("GET", path)["size"], manila.rules(id)) == (1, {"10.0.0.1": "ro"})


def test_an_older_cloud_makes_a_rule_again_to_change_its_level(stack, manila, sandbox):
    sandbox.settings.share_version = "2.55"
    stack.apply(share(("10.0.0.1", "rw")))
    assert "no access until" in stack.refused(share(("10.0.0.1", "ro")), no_interrupt=True)
    stack.apply(share(("10.0.0.1", "ro")))
    assert manila.rules(stack.ids["files"]) == {"10.0.0.1": "ro"}


def test_a_failed_share_or_rule_is_made_again_without_consent(stack, manila, sandbox):
    (error,) = stack.attempt(share(metadata={"lab_fail": "create"})).errors
    assert "No storage could be allocated" in error.message
    (error,) = stack.attempt(share(access_rules=[{"access_type": "cephx", "access_to": "app"}])).errors
    assert "failed to apply access rule" in error.message
    stack.apply(share(("10.0.0.1", "rw")))
    assert len(manila("GET", f"/share-access-rules?share_id={stack.ids['files']}")) == 1


def test_the_ports_of_a_share_server_do_not_fail_a_destroy(stack, monkeypatch):
    stack.apply(served() | NETWORKED)
    assert "cannot change while share" in stack.refused(
        served() | NETWORKED | {"served": resource("Manila::ShareNetwork", neutron_subnet="shared-v4")}, lose=["*"]
    )
    monkeypatch.setattr(PACING, "retries", ())
    stack.destroy()


def test_a_share_network_that_stays_keeps_its_subnet(stack, manila):
    stack.apply(served() | NETWORKED)
    ids = stack.ids
    stack.run(stacks.forget, "files")
    assert "uses it" in stack.refused({"rest": resource("Heat::None")})
    stack.run(stacks.forget, "served")
    assert "has an address on it" in stack.refused({"rest": resource("Heat::None")})
    manila.remove(f"/shares/{ids['files']}")
    manila.remove(f"/share-networks/{ids['served']}")


def test_a_share_network_without_shares_follows_its_subnet(stack, manila):
    for cidr in ("10.1.0.0/24", "10.2.0.0/24"):
        done = stack.apply(served(cidr)).done
    (subnet,) = manila("GET", f"/share-networks/{stack.ids['served']}")["share_network_subnets"]
    assert subnet["neutron_subnet_id"] == stack.ids["subnet"]
    assert [step.action for step in done if step.key == "served"] == ["update"]


def test_security_services_and_a_long_description(stack, manila):
    ids = [manila("POST", "/security-services", security_service={"type": "ldap", "name": n})["id"] for n in "ab"]
    for name, id in zip("ab", ids, strict=True):
        stack.apply({"served": resource("Manila::ShareNetwork", security_services=[name], description=name * 255)})
        assert [each["id"] for each in manila("GET", f"/security-services?share_network_id={stack.ids['served']}")] == [
            id
        ]
    assert manila("GET", f"/share-networks/{stack.ids['served']}")["description"] == "b" * 255
    stack.destroy(lose=())
    for id in ids:
        manila.remove(f"/security-services/{id}")


def test_a_share_is_restored_from_its_own_snapshot(stack, manila):
    def main(more=""):
        return stack.terraform(f'resource "{SHARE}" "it" {{\nname = "files"\nshare_proto = "NFS"\nsize = 1\n{more}')

    stack.apply(main("}"))
    old = stack.ids[f"{SHARE}.it"]
    snapshot = manila("POST", "/snapshots", snapshot={"share_id": old, "name": stack.name})["id"]
    manila.wait(f"/snapshots/{snapshot}")
    assert "has the snapshot" in stack.refused(stack.terraform(""), lose=["*"])
    found = "openstack_sharedfilesystem_snapshot_v2"
    stack.apply(main(f'snapshot_id = data.{found}.it.id\n}}\ndata "{found}" "it" {{ name = "{stack.name}" }}'))
    assert manila("GET", f"/shares/{stack.ids[f'{SHARE}.it']}")["snapshot_id"] == snapshot
    stack.destroy()
    manila.remove(f"/snapshots/{snapshot}")
    manila.remove(f"/shares/{old}")


def test_what_manila_would_refuse_fails_the_plan(stack, sandbox):
    sandbox.settings.quotas["share_gigabytes"] = 10
    faults = {
        "needs a share network": share(share_type="networked"),
        "takes no share network": share(share_network=ref("served")),
        "no share type named": share(share_type="netwroked"),
        "without host bits": share(("10.0.0.1/24", "rw")),
        "blank or too long": share(metadata={"a": ""}),
        "quota of 10 for gigabytes": share(size=11),
    }
    message = stack.refused(served() | {f"files{n}": each["files"] for n, each in enumerate(faults.values())})
    assert [each for each in faults if each not in message] == []


def test_a_terraform_state_is_adopted_and_an_access_key_is_a_secret(stack, manila, sandbox):
    id = manila("POST", "/shares", share={"name": "files", "share_proto": "CEPHFS", "size": 1})["id"]
    manila.wait(f"/shares/{id}")
    rule = manila("POST", f"/shares/{id}/action", allow_access={"access_type": "cephx", "access_to": "app"})["id"]
    until(lambda: manila.rules(id))
    resources = [
        {"mode": "managed", "type": type, "name": "it", "instances": [{"attributes": {"id": each}}]}
        for type, each in ((SHARE, id), (ACCESS, rule))
    ]
    (state := stack.folder / "old.tfstate").write_text(json.dumps({"version": 4, "resources": resources}))
    main = f"""
        resource "{SHARE}" "it" {{
          name        = "files"
          share_proto = "CEPHFS"
          size        = 1
        }}
        resource "{ACCESS}" "it" {{
          share_id     = {SHARE}.it.id
          access_type  = "cephx"
          access_to    = "app"
          access_level = "rw"
        }}
        output "key" {{ value = nonsensitive({ACCESS}.it.access_key) }}
        output "is_secret" {{ value = issensitive({ACCESS}.it.access_key) }}
    """
    assert stack.run(stacks.adopt_from_tfstate, str(state), stack.source(stack.terraform(main))).next_plan.work == []
    outputs = {name: reveal(each.value) for name, each in stack.apply().outputs.items()}
    assert outputs == {"key": manila("GET", f"/share-access-rules?share_id={id}")[0]["access_key"], "is_secret": True}
