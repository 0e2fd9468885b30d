"""A directed graph whose sort breaks a cycle by dropping the weakest edge in it."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import IntEnum

from msgspec import Struct


class Strength(IntEnum):
    """How much an edge matters. In a cycle, the lowest gives way first."""

    PREFERRED = 0
    """The order avoids a conflict or makes the result predictable, but the steps can run without it."""
    CAREFUL = 1
    """The edge keeps an old object until its successor is safe."""
    DECLARED = 2
    """The order held in the template that was applied before, or the cloud usually needs it."""
    BUNDLING = 3
    """The edge lets one call make a link along with its server, or stands for a need that a kind infers."""
    NEEDED = 4
    """The step cannot work otherwise. A cycle of such edges is an error."""


class Edge(Struct):
    strength: Strength
    needs_success: bool = True
    """If False, the step runs once the other has ended, even if that failed."""
    bundled_link: str = ""
    """The step of a link that is no longer bundled into its server's create if this edge is dropped."""


class CycleError(Exception):
    """These nodes wait for one another, and no edge among them may give way."""

    def __init__(self, nodes: list[str]) -> None:
        self.nodes = nodes


class Graph:
    """`before` has, for each node, the nodes that it waits for."""

    def __init__(self) -> None:
        self.before: dict[str, dict[str, Edge]] = {}
        self.unbundled: set[str] = set()

    def node(self, name: str) -> None:
        self.before.setdefault(name, {})

    def edge(
        self, node: str, after: str, strength: Strength = Strength.NEEDED, *, soft: bool = False, bundled_link: str = ""
    ) -> None:
        """Make `node` wait for `after`, if the graph has both. Of two edges between the same nodes, the stronger stays.

        A `soft` edge only orders the two: `node` runs even if `after` fails.
        """
        if node == after or node not in self.before or after not in self.before:
            return
        old = self.before[node].get(after)
        if old is None or strength > old.strength:
            self.before[node][after] = Edge(strength, not soft or bool(old and old.needs_success), bundled_link)

    def run_regardless(self, node: str, others: Iterable[str]) -> None:
        """Let `node` run even if these fail. The nodes that need it then wait for their success themselves."""
        followers = [name for name, edges in self.before.items() if node in edges and edges[node].needs_success]
        for other in others:
            if (edge := self.before[node].get(other)) and edge.needs_success:
                edge.needs_success = False
                for follower in followers:
                    self.edge(follower, other, Strength.PREFERRED)

    def ancestors(
        self,
        nodes: Iterable[str],
        through: Callable[[str], bool] = lambda node: True,
        weakest: Strength = Strength.PREFERRED,
    ) -> set[str]:
        """Return the nodes that these wait for, at any distance, by way of nodes that `through` accepts.

        Edges below `weakest` do not count.
        """
        found: set[str] = set()
        waiting = list(nodes)
        while waiting:
            edges = self.before[waiting.pop()].items()
            others = [id for id, edge in edges if id not in found and edge.strength >= weakest and through(id)]
            found.update(others)
            waiting += others
        return found

    def sort(self) -> list[str]:
        """Return the nodes with dependencies first, and otherwise in the order in which they were added."""
        names = list(self.before)
        position = {name: index for index, name in enumerate(names)}
        waiting = {name: dict.fromkeys(edges) for name, edges in self.before.items()}
        followers = defaultdict(list)
        for name, edges in self.before.items():
            for other in edges:
                followers[other].append(name)
        ready = [position[name] for name in names if not waiting[name]]
        order: list[str] = []
        while waiting:
            if not ready:
                node = self._break_cycle(waiting)
                ready = [] if waiting[node] else [position[node]]
                continue
            order.append(name := names[heapq.heappop(ready)])
            del waiting[name]
            for follower in followers[name]:
                if name in waiting.get(follower, ()):
                    del waiting[follower][name]
                    if not waiting[follower]:
                        heapq.heappush(ready, position[follower])
        return order

    def _break_cycle(self, waiting: dict[str, dict[str, None]]) -> str:
        """Drop the weakest edge of one cycle, and return the node that no longer waits."""
        path: dict[str, str] = {}
        node = next(iter(waiting))
        while node not in path:
            path[node] = next(iter(waiting[node]))
            node = path[node]
        cycle = list(path)[list(path).index(node) :]
        weakest = min(cycle, key=lambda each: self.before[each][path[each]].strength)
        edge = self.before[weakest][path[weakest]]
        if edge.strength is Strength.NEEDED:
            raise CycleError(cycle)
        if edge.bundled_link:
            self.unbundled.add(edge.bundled_link)
        del self.before[weakest][path[weakest]], waiting[weakest][path[weakest]]
        return weakest
