"""Sets that separate: the nearest, every minimal one, and the cheapest.

d-separation by ancestors of the question is plain separation in their moral graph (Lauritzen et al. 1990).
"""

from collections import deque
from collections.abc import Callable, Collection, Set

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.separation import Separation

# A larger family is joined through one uncuttable hub, which keeps the graph linear in size.
_LARGEST_CLIQUE = 4
_LISTING_BUDGET = 10_000_000
_HUB = "\0\0"


class MoralGraph:
    """The moral graph of the ancestors of the question and of `also_given`, less what is conditioned on."""

    def __init__(self, separation: Separation, also_given: Collection[str] = ()) -> None:
        ancestors = separation.ancestors | separation.graph.ancestors(also_given)
        removed = separation.given.union(also_given)
        self.steps = 0
        self.sources = separation.sources
        self.targets = separation.targets
        self.cuttable = ancestors - separation.unusable - removed - self.sources - self.targets
        self.neighbours: dict[str, set[str]] = {node: set() for node in ancestors - removed}
        for node in ancestors:
            family = {node, *separation.graph.parents[node]} - removed
            if len(family) > _LARGEST_CLIQUE:
                self.neighbours[_HUB + node] = family
                joined = {_HUB + node}
            else:
                joined = family
            for member in family:
                self.neighbours[member] |= joined

    def flood(self, start: Set[str], wall: Set[str]) -> set[str]:
        """All that `start` reaches without crossing `wall`, with the parts of the wall that it meets."""
        reached, frontier = set(start), start
        while frontier:
            around = set().union(*map(self.neighbours.__getitem__, frontier))
            self.steps += len(around) + 10
            new = around - reached
            reached |= new
            frontier = new - wall
        return reached

    def nearest(self, start: Nodes, end: Nodes) -> Nodes | None:
        """The minimal separator closest to `start`, or None if nothing separates the two."""
        around_start = self.flood(start, self.cuttable)
        if not around_start.isdisjoint(end):
            return None
        wall = self.cuttable & around_start
        return wall & self.flood(end, wall)


def nearest_separator(separation: Separation, also_given: Collection[str] = ()) -> Nodes | None:
    """A minimal set that separates when added to `also_given`, as close to the targets as can be."""
    moral = MoralGraph(separation, also_given)
    return moral.nearest(moral.targets, moral.sources)


def minimal_sets(criterion: Criterion, most: int) -> tuple[list[Nodes], bool]:
    """Minimal valid sets, with polynomial delay (Kloks and Kratsch 1998), and whether that is all of them.

    From the separator nearest the exposure, each step pushes one member towards the outcome.
    """
    if not criterion.identifiable:
        return [], True
    if criterion.mediators:
        sets, is_complete = minimal_sets(criterion.joint, most)
        return [each | criterion.mediators for each in sets], is_complete
    if criterion.keys:
        return _minimal_sets_with_keys(criterion, most)
    moral = MoralGraph(criterion.separation)
    first = moral.nearest(moral.sources, moral.targets)
    assert first is not None
    at_outcome = moral.flood(moral.targets, moral.cuttable)
    found, queue = {first: None}, deque([first])
    while queue:
        separator = queue.popleft()
        for member in sorted(separator - at_outcome):
            wall = separator | (moral.cuttable & moral.flood({member}, moral.cuttable))
            pushed = wall & moral.flood(moral.targets, wall)
            if (pushed not in found and len(found) == most) or moral.steps > _LISTING_BUDGET:
                return list(found), False
            if pushed not in found:
                found[pushed] = None
                queue.append(pushed)
    return list(found), True


def _minimal_sets_with_keys(criterion: Criterion, most: int) -> tuple[list[Nodes], bool]:
    listings = {keys: minimal_sets(plain, most) for keys, plain in criterion.by_choice_of_keys.items()}
    found: list[Nodes] = []
    for members in sorted((keys | rest for keys, (rests, _) in listings.items() for rest in rests), key=len):
        if len(found) <= most and not any(smaller <= members for smaller in found):
            found.append(members)
    return found[:most], len(found) <= most and all(is_complete for _, is_complete in listings.values())


def cheapest_separator(
    separation: Separation, cost: Callable[[str], int], also_given: Collection[str] = ()
) -> Nodes | None:
    """The set of least total cost that separates when added to `also_given`; ties go to the targets' side."""
    moral = MoralGraph(separation, also_given)
    nearest = moral.nearest(moral.targets, moral.sources)
    if not nearest or sum(map(cost, nearest)) <= min(map(cost, moral.cuttable)):
        return nearest
    if nearest == moral.nearest(moral.sources, moral.targets):
        return nearest

    import networkx as nx

    def entry(node: str) -> tuple[str, bool]:
        return node, node in moral.cuttable

    # The nearest separator's side of the targets holds no minimal cut, and can be left out.
    relevant = moral.flood(moral.sources, nearest)
    network: nx.DiGraph[object] = nx.DiGraph()
    network.add_edges_from(("source", entry(node)) for node in moral.sources)
    network.add_edges_from(((node, False), "sink") for node in nearest)
    for node in relevant:
        if node in moral.cuttable:
            network.add_edge((node, True), (node, False), capacity=cost(node))
        network.add_edges_from(
            ((node, False), entry(other)) for other in moral.neighbours[node] & relevant if other != node
        )
    _, (near, far) = nx.minimum_cut(network, "source", "sink", flow_func=nx.flow.boykov_kolmogorov)
    return frozenset(node for node in moral.cuttable if (node, True) in near and (node, False) in far)
