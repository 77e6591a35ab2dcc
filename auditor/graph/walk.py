"""The one reachability walk. Every criterion is a question put to it."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from auditor.graph.dag import Digraph, Nodes

# A node, and whether the walk arrived at it through an arrowhead.
WalkState = tuple[str, bool]


class Path(NamedTuple):
    """A sequence of nodes, each joined to the next by an arrow in either direction."""

    nodes: tuple[str, ...]
    forward: tuple[bool, ...]
    """For each step, whether its arrow points along the path."""

    @property
    def colliders(self) -> list[str]:
        """The inner nodes at which two arrowheads meet."""
        turns = zip(self.nodes[1:], pairwise(self.forward), strict=False)
        return [node for node, (arrives, leaves) in turns if arrives and not leaves]

    @property
    def non_colliders(self) -> list[str]:
        """The other inner nodes, any one of which blocks the path when it is given."""
        colliders = set(self.colliders)
        return [node for node in self.nodes[1:-1] if node not in colliders]

    def reversed(self) -> "Path":
        """The same path from its other end."""
        return Path(self.nodes[::-1], tuple(not step for step in self.forward[::-1]))

    def then(self, rest: "Path") -> "Path":
        """This path, continued by one that starts where it ends."""
        return Path(self.nodes + rest.nodes[1:], self.forward + rest.forward)

    def is_open(self, graph: Digraph, given: Nodes) -> bool:
        """Whether no non-collider is in `given`, and each collider is in it or has a descendant in it."""
        return given.isdisjoint(self.non_colliders) and graph.ancestors(given).issuperset(self.colliders)


def _walk(
    graph: Digraph,
    sources: Collection[str],
    given: Collection[str],
    stop_at: Collection[str],
    open_colliders: Nodes | None = None,
) -> dict[WalkState, WalkState | None]:
    """Breadth-first search along open paths (Geiger, Verma and Pearl 1990).

    Unless the `open_colliders` are named, a collider lets the walk through when it is an ancestor of `given`.
    Under that rule the shortest walk to a node never repeats one, so it serves as a witness.
    """
    open_colliders = graph.ancestors(given) if open_colliders is None else open_colliders
    # An open path runs among the ancestors of its ends and of what is given.
    useful = graph.ancestors([*sources, *stop_at, *given]) if stop_at else graph.parents
    came_from: dict[WalkState, WalkState | None] = {(source, False): None for source in sorted(sources)}
    queue = list(came_from)
    for state in queue:
        node, at_arrowhead = state
        passes = node not in given or node in sources
        turns_up = node in open_colliders if at_arrowhead else passes
        upwards = graph.parents[node] if turns_up else ()
        downwards = graph.children[node] if passes else ()
        for neighbours, is_down in ((upwards, False), (downwards, True)):
            for neighbour in neighbours:
                if (step := (neighbour, is_down)) not in came_from and neighbour in useful and neighbour not in sources:
                    came_from[step] = state
                    if neighbour in stop_at:
                        return came_from
                    queue.append(step)
    return came_from


def connected(graph: Digraph, sources: Collection[str], given: Collection[str] = ()) -> Nodes:
    """The nodes d-connected to a source. A member of `given` counts if it is so given the others."""
    return frozenset(node for node, _ in _walk(graph, sources, given, ()))


def open_path(
    graph: Digraph, sources: Collection[str], targets: Collection[str], given: Collection[str] = ()
) -> Path | None:
    """A shortest path that `given` leaves open, or None when it d-separates the two sets."""
    came_from = _walk(graph, sources, given, targets)
    state = next(reversed(came_from), None)
    if state is None or state[0] not in targets:
        return None
    return _path_along(_walk_to(state, came_from))


def _walk_to(state: WalkState | None, came_from: Mapping[WalkState, WalkState | None]) -> list[WalkState]:
    states = []
    while state is not None:
        states.append(state)
        state = came_from[state]
    return states[::-1]


def _path_along(walk: list[WalkState]) -> Path:
    """Cutting the loops out of an open walk leaves an open path."""
    last_visit = {node: position for position, (node, _) in enumerate(walk)}
    states = walk[:1]
    while (position := last_visit[states[-1][0]] + 1) < len(walk):
        states.append(walk[position])
    return Path(tuple(node for node, _ in states), tuple(arrived for _, arrived in states[1:]))


class OpenWalks:
    """From one source to each member of `given`, given the others, in a single search.

    It turns only at the colliders in `turns_at`, and not at their ancestors. So no walk owes its being open to the
    very node that it ends at.
    """

    def __init__(self, graph: Digraph, source: str, given: Nodes, turns_at: Nodes) -> None:
        self._graph, self._given, self._turns_at = graph, given, turns_at
        self._came_from = _walk(graph, {source}, given, (), turns_at)
        self._order = {state: position for position, state in enumerate(self._came_from)}

    def path_to(self, node: str, not_from: Collection[str]) -> Path | None:
        """An open path to the node, whose last step is not from one of its children in `not_from`."""
        children = [child for child in self._graph.children[node] if child not in not_from]
        ends = [(node, True), *((child, True) for child in children if child in self._turns_at)]
        ends += [(child, False) for child in children if child not in self._given]
        end = min(filter(self._order.__contains__, ends), key=self._order.__getitem__, default=None)
        if end is None:
            return None
        return _path_along([*_walk_to(end, self._came_from), *([] if end[0] == node else [(node, False)])])


class DirectedPaths:
    """Shortest paths along `step` (parents or children) from a set of roots to everything they reach."""

    def __init__(
        self, step: Mapping[str, tuple[str, ...]], roots: Iterable[str], avoiding: Collection[str] = ()
    ) -> None:
        self._came_from: dict[str, str | None] = dict.fromkeys(sorted(roots))
        queue = deque(self._came_from)
        while queue:
            node = queue.popleft()
            for neighbour in step[node]:
                if neighbour not in self._came_from and neighbour not in avoiding:
                    self._came_from[neighbour] = node
                    queue.append(neighbour)

    def __contains__(self, node: str) -> bool:
        return node in self._came_from

    def _back_to_root(self, node: str) -> tuple[str, ...]:
        nodes = [node]
        while (previous := self._came_from[nodes[-1]]) is not None:
            nodes.append(previous)
        return tuple(nodes)

    def down_to(self, node: str) -> Path:
        """Root → … → node, when the step is to children."""
        nodes = self._back_to_root(node)[::-1]
        return Path(nodes, (True,) * (len(nodes) - 1))

    def down_from(self, node: str) -> Path:
        """Node → … → root, when the step is to parents."""
        nodes = self._back_to_root(node)
        return Path(nodes, (True,) * (len(nodes) - 1))
