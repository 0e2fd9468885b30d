"""What the sandbox holds, from its tables or over HTTP, in a form that does not depend on ids, addresses or times.

Each object has a title, which is the start of its name: `volume3`, or `server2m1/root` for a part of a group's member.
"""

import base64
import re
from pathlib import Path

from histories.services import SORTS

TABLES = (
    *("servers", "keypairs", "server_groups", "volumes", "images", "networks", "subnets", "ports", "routers"),
    *("floatingips", "security_groups", "security_group_rules", "subnetpools", "address_scopes"),
    *("qos_policies", "bandwidth_limit_rules", "rbac_policies"),
)
_PARTS = {"subnets": "/subnet", "address_scopes": "/scope"}
_INCIDENTAL = {
    *("id", "_order", "created", "updated", "created_at", "updated_at", "revision_number", "launched_at", "user_id"),
    *("reservation_id", "hostname", "mac_address", "floating_ip_address", "fixed_ip_address", "fingerprint"),
    *("public_key", "_image", "least_disk", "local_devices", "hints", "_last", "_tasks", "resized_from"),
    *("_addresses", "_ips", "_identity", "_slot", "_novas", "fault", "confirming"),
}
_MARK = re.compile(r"(trueup1:[0-9a-f]+):[0-9a-f:]+")


def rows_of(cloud):
    """By id, a copy of each row, with its `table`. For an object of a `Sort`, that is the sort, and it has a `body`."""
    read = {
        body["id"]: {"id": body["id"], "table": name, "name": body.get("name"), "body": body}
        for name, sort in cloud.sorts.items()
        for body in sort.read(cloud.clients[cloud.owner])
    }
    rows = {id: row | {"table": name} for name in TABLES for id, row in cloud.world.tables[name].rows.items()}
    covered = {id.rpartition("/")[2] for id in read}
    covered |= {id for sort in cloud.sorts.values() for id, row in rows.items() if sort.brings(row)}
    return {id: row for id, row in rows.items() if id not in covered} | read


def mark_of(row):
    found = _MARK.search(str([row.get(name) for name in ("metadata", "tags", "description", "_properties", "body")]))
    return found and found[0]


def _title_of_body(sort, body, rows):
    if known_by := SORTS[sort].known_by:
        values = (str(body[name]) for name in known_by)
        return "/".join(
            [sort, *(title_of(rows[each], rows) if each in rows.keys() - {body["id"]} else each for each in values)]
        )
    uid = re.search(rf"{sort}\d+", f"{body.get('name')} {body.get('description')}")
    return uid[0] if uid else f"{sort}/{body.get('name')}"


def title_of(row, rows):
    table = row["table"]
    if "body" in row:
        return _title_of_body(table, row["body"], rows)
    if table == "security_group_rules":
        return f"{title_of(rows[row['security_group_id']], rows)}/{row['port_range_min'] or row['ethertype']}"
    if table == "bandwidth_limit_rules":
        return f"{title_of(rows[row['_policy']], rows)}/{row['direction']}"
    if table == "rbac_policies":
        return f"{title_of(rows[row['object_id']], rows)}/grant"
    stem = (row.get("name") or row.get("description") or "unnamed").partition("-")[0]
    if table == "volumes" and stem.startswith("server"):
        return f"{stem}/disk{row['size'] // 100}" if row["size"] >= 100 else f"{stem}/root"
    if table == "ports" and not stem.startswith("port"):
        owner = rows.get(row["device_id"])
        return f"{title_of(owner, rows) if owner else stem}/{title_of(rows[row['network_id']], rows)}"
    return stem + _PARTS.get(table, "")


def _server(row, titles):
    return {
        "flavor": row["flavor"]["name"],
        "user_data": re.findall(r"version \d+", base64.b64decode(row["user_data"] or "").decode()),
        "disks": {titles.get(each["volume_id"]): each["delete_on_termination"] for each in row["disks"]},
        "root": next((titles.get(each["volume_id"]) for each in row["disks"] if each["is_root"]), None),
    }


def _subnet(row, titles):
    """A pool gives out whichever range is free."""
    return dict.fromkeys(("cidr", "gateway_ip", "allocation_pools")) if row["subnetpool_id"] else {}


def _router(row, titles):
    gateway = row.get("external_gateway_info") or {}
    return {"external_gateway_info": {name: value for name, value in gateway.items() if name != "external_fixed_ips"}}


_READERS = {
    "servers": _server,
    "subnets": _subnet,
    "routers": _router,
    "ports": lambda row, titles: {"fixed_ips": [each["subnet_id"] for each in row["fixed_ips"]]},
}


class Contents:
    """`facts` and `ids` have each object by title, but for those in `others`. A second one gets a `+` in its title.

    An object of a `Sort` has only the facts that `expected` names, since its body also has times and addresses.
    """

    def __init__(self, rows, others, expected):
        self.rows, self.ids, self.facts, self._expected = rows, {}, {}, expected
        self._titles = {id: title_of(row, rows) for id, row in rows.items()}
        for id, row in rows.items():
            title = self._titles[id]
            if id in others or row.get("security_group_id") in others or title.startswith("default"):
                continue
            while title in self.ids:
                title += "+"
            self.ids[title] = id
            self.facts[title] = self._facts(row, title, others)
        for path in Path("out").iterdir():
            self.facts[path.name] = {"text": path.read_text().partition(":")[0]}

    def _facts(self, row, title, others):
        if "body" in row:
            facts = {name: self._plain(row["body"].get(name)) for name in self._expected.get(title, ())}
            return facts | {"is_marked": bool(mark_of(row))}
        if row["table"] == "servers":
            row = row | {"disks": [each for each in row["disks"] if each["volume_id"] not in others]}
        row = row | _READERS.get(row["table"], lambda *_: {})(row, self._titles)
        facts = {name: self._plain(value) for name, value in row.items() if name not in _INCIDENTAL}
        if "/" in title and row["table"] in ("volumes", "ports"):
            del facts["name"]  # It is that which the server had when the part was made.
        return facts | {"is_marked": bool(mark_of(row))}

    def _plain(self, value):
        """With titles for ids, without marks and what outsiders added, and with lists in order."""
        if isinstance(value, str):
            return self._titles.get(value) or (value.partition("[trueup")[0].strip() if "[" in value else value)
        if isinstance(value, dict):
            return {key: self._plain(each) for key, each in value.items() if not _is_extra(key)}
        if isinstance(value, list):
            return sorted((self._plain(each) for each in value if not _is_extra(each)), key=str)
        return value


def _is_extra(value):
    return isinstance(value, str) and value.lower().startswith(("trueup", "theirs", "os_glance"))
