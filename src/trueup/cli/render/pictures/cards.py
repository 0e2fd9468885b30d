"""The cards of the web page: one for each server with its disks and ports, then cards for the remaining objects."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from trueup.stacks.pictures import Picture, PictureEdge, PictureNode

_PARENTS = {"subnet": "network", "rule": "group", "route": "router", "port_forwarding": "floating_ip"}
_PARENTS |= {"lb_listener": "load_balancer", "lb_member": "pool", "lb_monitor": "pool", "l7_rule": "policy"}
_PARENTS |= {"dns_recordset": "zone"}
_PARENTS |= {"storage_object": "container", "share_access": "share"}
"""By kind, the field that names the object on whose card an object of this kind is listed."""
_HEADINGS = {"volume": "Disks", "port": "Networks", "subnet": "Subnets", "rule": "Rules", "route": "Routes"}
_HEADINGS |= {"port_forwarding": "Port forwardings"}
_HEADINGS |= {"lb_listener": "Listeners", "lb_member": "Members", "lb_monitor": "Monitor", "l7_rule": "Rules"}
_HEADINGS |= {"dns_recordset": "Record sets"}
_HEADINGS |= {"storage_object": "Objects", "share_access": "Access"}
_SECTIONS = {"server": "Servers", "volume": "Disks with no server"} | dict.fromkeys(
    ("network", "subnet", "router", "port", "trunk", "floating_ip", "security_group"), "Networking"
)
_SECTIONS |= dict.fromkeys(("load_balancer", "lb_pool", "l7_policy"), "Load balancing")
_SECTIONS |= dict.fromkeys(("storage_container", "share", "share_network"), "Object and file storage")
_SECTIONS |= {"dns_zone": "DNS"} | dict.fromkeys(("secret", "secret_container", "key_order"), "Secrets")
SECTIONS = (*dict.fromkeys(_SECTIONS.values()), "Other objects")


class CardReference(Struct):
    """A reference to an object that is not on this card."""

    kind: str
    key: str
    fate: str
    """The fate of the edge, not of the object."""


class CardRow(Struct, kw_only=True):
    """One object on a card."""

    node: PictureNode
    heading: str = ""
    link: str = "unchanged"
    """The fate of the edge between this object and the card's main object."""
    is_root: bool = False
    """Whether the object is the server's root volume."""
    refs: list[CardReference] = []


class Card(Struct):
    """A main object, with rows for the objects that belong to it."""

    main: CardRow
    rows: list[CardRow]

    @property
    def section(self) -> str:
        return _SECTIONS.get(self.main.node.kind, SECTIONS[-1])

    @property
    def loses_data(self) -> bool:
        return any(row.node.loses_data for row in (self.main, *self.rows))

    @property
    def is_changing(self) -> bool:
        rows = (self.main, *self.rows)
        fates = {fate for row in rows for fate in (row.node.fate, row.link, *(ref.fate for ref in row.refs))}
        return self.main.node.interrupted or not fates <= {"unchanged", "outside"}


def cards(picture: Picture) -> list[Card]:
    """Return the cards for a picture. Every object of the stack is on at least one."""
    builder = _CardBuilder(picture)
    made = [builder.card(node) for node in picture.nodes if node.kind == "server"]
    for is_part in (False, True):
        for node in picture.nodes:
            if node.key not in builder.placed and node.fate != "outside" and (node.kind in _PARENTS) == is_part:
                made.append(builder.card(node))
    return made


class _CardBuilder:
    def __init__(self, picture: Picture) -> None:
        self.placed: set[str] = set()
        self._nodes = {node.key: node for node in picture.nodes}
        self._outgoing: dict[str, list[PictureEdge]] = defaultdict(list)
        self._incoming: dict[str, list[PictureEdge]] = defaultdict(list)
        for edge in picture.edges:
            self._outgoing[edge.source].append(edge)
            self._incoming[edge.target].append(edge)

    def card(self, node: PictureNode) -> Card:
        rows = list(self._server_rows(node) if node.kind == "server" else self._part_rows(node))
        on_card = {node.key, *(row.node.key for row in rows)}
        self.placed |= on_card
        main = CardRow(node=node)
        for row in (main, *rows):
            edges = [edge for edge in self._outgoing[row.node.key] if edge.target not in on_card]
            row.refs = [CardReference(self._nodes[edge.target].kind, edge.target, edge.fate) for edge in edges]
        return Card(main, rows)

    def _server_rows(self, server: PictureNode) -> Iterator[CardRow]:
        edges = [(edge, self._nodes[edge.target]) for edge in self._outgoing[server.key]]
        for edge, node in sorted(edges, key=lambda each: (each[1].kind != "volume", each[0].via != "root_volume")):
            if node.kind in ("volume", "port"):
                is_root = edge.via == "root_volume"
                yield CardRow(node=node, heading=_HEADINGS[node.kind], link=edge.fate, is_root=is_root)
        for holder in (server, *(node for _, node in edges if node.kind == "port")):
            for edge in self._incoming[holder.key]:
                if (node := self._nodes[edge.source]).kind == "floating_ip":
                    yield CardRow(node=node, heading=_HEADINGS["port"], link=edge.fate)

    def _part_rows(self, parent: PictureNode) -> Iterator[CardRow]:
        for edge in self._incoming[parent.key]:
            if _PARENTS.get((node := self._nodes[edge.source]).kind) == edge.via:
                yield CardRow(node=node, heading=_HEADINGS[node.kind], link=edge.fate)
