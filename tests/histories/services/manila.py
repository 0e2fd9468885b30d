"""Manila's shares, access rules and share networks."""

from support.services.manila import Manila

from histories.blocks import Ref, block, number_of, plain_name
from histories.sort import Sort


def _share(it):
    return {"name": plain_name(it), "size": it["size"], "description": it["description"]}


def _rule(it):
    return {"access_type": "ip", "access_to": f"10.9.{number_of(it) % 256}.0/24", "access_level": it["level"]}


def _shares(api):
    return [each | {"description": each["description"] or None} for each in Manila(api)("GET", "/shares/detail")]


def _rules(api):
    manila = Manila(api)
    return [rule for share in _shares(api) for rule in manila("GET", f"/share-access-rules?share_id={share['id']}")]


def _rename(api, share):
    Manila(api)("PUT", f"/shares/{share['id']}", share={"display_name": f"{share['name']} by hand"})


def _place(it, network, subnet):
    return {"name": plain_name(it), network: Ref(it["net"]), subnet: Ref(it["net"], "_subnet")}


SORTS = {
    "files": Sort(
        heat=lambda it: block("OS::Manila::Share", share_protocol="NFS", **_share(it)),
        terraform=lambda it: block("openstack_sharedfilesystem_share_v2", share_proto="NFS", **_share(it)),
        values={"size": [1, 2, 3], "description": [None, "one"]},
        read=_shares,
        facts=lambda it: _share(it) | {"status": "available"},
        holds_data=lambda body: body["status"] == "available",
        create="POST /shares$",
        by_hand=(_rename,),
    ),
    "export": Sort(
        terraform=lambda it: block(
            "openstack_sharedfilesystem_share_access_v2", share_id=Ref(it["files"]), **_rule(it)
        ),
        parents={"files": "files"},
        values={"level": ["rw", "ro"]},
        read=_rules,
        facts=lambda it: _rule(it) | {"share_id": it["files"], "state": "active"},
        known_by=("share_id", "access_to"),
        create="POST /shares/[^/]+/action",
    ),
    "sharenet": Sort(
        heat=lambda it: block("OS::Manila::ShareNetwork", **_place(it, "neutron_network", "neutron_subnet")),
        terraform=lambda it: block(
            "openstack_sharedfilesystem_sharenetwork_v2", **_place(it, "neutron_net_id", "neutron_subnet_id")
        ),
        parents={"net": "net"},
        read=lambda api: [
            each["share_network_subnets"][0] | each for each in Manila(api)("GET", "/share-networks/detail")
        ],
        facts=lambda it: {"name": plain_name(it), "neutron_net_id": it["net"]},
        create="POST /share-networks$",
    ),
}
