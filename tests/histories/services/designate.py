"""Zones and their record sets."""

from support.stack import listed

from histories.blocks import Ref, block, plain_name
from histories.sort import Sort

_RECORDS = {"A": ["192.0.2.1", "192.0.2.2"], "TXT": ["one", '"two words"'], "CNAME": ["one.example.", "two.example."]}


def _zone(it):
    return {"name": f"{it.uid}.example.", "email": it["email"], "description": it["description"]}


def _recordset(it):
    records = _RECORDS[it["type"]][: it["count"]][-1 if it["type"] == "CNAME" else 0 :]
    return {"name": f"{plain_name(it)}.{it['zone']}.example.", "type": it["type"], "records": sorted(records)}


def _recordsets(api):
    found = listed(api, "dns", "/recordsets", "recordsets")
    return [each | {"id": f"{each['zone_id']}/{each['id']}"} for each in found if each["type"] in _RECORDS]


def _empty(api, body):
    api("dns", "PUT", "/zones/{}/recordsets/{}".format(*body["id"].split("/")), {"records": []})


SORTS = {
    "zone": Sort(
        heat=lambda it: block("OS::Designate::Zone", **_zone(it)),
        terraform=lambda it: block("openstack_dns_zone_v2", **_zone(it)),
        values={"email": ["a@example.org", "b@example.org"], "description": [None, "one", "two"]},
        read=lambda api: list(listed(api, "dns", "/zones", "zones")),
        facts=lambda it: _zone(it) | {"description": it["description"] or ""},
        create="POST /zones",
        by_hand=(lambda api, body: api("dns", "PATCH", f"/zones/{body['id']}", {"email": "c@example.org"}) and None,),
    ),
    "recordset": Sort(
        heat=lambda it: block("OS::Designate::RecordSet", zone=Ref(it["zone"]), ttl=it["ttl"], **_recordset(it)),
        terraform=lambda it: block(
            "openstack_dns_recordset_v2", zone_id=Ref(it["zone"]), ttl=it["ttl"], **_recordset(it)
        ),
        parents={"zone": "zone"},
        values={"type": list(_RECORDS), "count": [1, 2], "ttl": [60, 600]},
        replacing=("name", "type"),
        read=_recordsets,
        facts=lambda it: _recordset(it) | {"zone_id": it["zone"], "ttl": it["ttl"]},
        create="POST /zones/[^/]+/recordsets",
        by_hand=(_empty,),
    ),
}
