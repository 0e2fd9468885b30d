"""Trunks, whose subports are ports of any network. A trunk's own port may be in a server."""

from histories.blocks import Nested, Ref, block, plain_name
from histories.sort import Sort


def _subports(it, key, port=Ref):
    return [{key: port(uid), "segmentation_type": "vlan", "segmentation_id": n} for uid, n in it["subports"].items()]


def _draw_subports(e):
    """Return each subport's VLAN, by its uid."""
    return dict(zip((e.one("port") for _ in range(e.pick([0, 1, 2]))), e.dice.sample([7, 8, 9], 3), strict=False))


def _is_valid(it, design):
    ports = [uid for trunk in design.of("trunk") for uid in trunk.references()]
    is_plugged = any(uid in server["ports"] for server in design.of("server") for uid in it["subports"])
    return len(set(ports)) == len(ports) and not is_plugged


def _take_out_subports(api, trunk):
    if trunk["admin_state_up"]:
        api("network", "PUT", f"/trunks/{trunk['id']}/remove_subports", {"sub_ports": trunk["sub_ports"]})


def _own(it):
    return {"name": plain_name(it), "admin_state_up": it["is_up"]}


SORTS = {
    "trunk": Sort(
        heat=lambda it: block("OS::Neutron::Trunk", port=Ref(it["port"]), sub_ports=_subports(it, "port"), **_own(it)),
        terraform=lambda it: block(
            "openstack_networking_trunk_v2",
            port_id=Ref(it["port"]),
            sub_port=Nested(_subports(it, "port_id")),
            **_own(it),
        ),
        parents={"port": "port"},
        uses={"subports": "port"},
        values={"subports": _draw_subports, "is_up": [True, True, False]},
        is_valid=_is_valid,
        read=lambda api: api("network", "GET", "/trunks")["trunks"],
        facts=lambda it: (
            _own(it) | {"port_id": it["port"], "sub_ports": sorted(_subports(it, "port_id", str), key=str)}
        ),
        create="POST /trunks",
        by_hand=(_take_out_subports,),
    )
}
