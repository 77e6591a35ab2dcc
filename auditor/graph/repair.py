"""The fewest additions and removals that make a set of features valid.

A feature among the question's ancestors never needs to go, so with only those the answer is a minimum
cut. Any other feature may open a collider, and then either goes or needs more additions. Two cuts bound
the answer; when the bounds do not meet, an integer program settles it.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.separators import cheapest_separator

_SEARCH_BUDGET = 4_000_000


class Edits(NamedTuple):
    """What to add to a set of features, and what to take out of it."""

    add: Nodes
    remove: Nodes
    smallest: bool = True
    """False when the search stopped early: the edits work, but fewer might."""


def repair(criterion: Criterion, features: Nodes, reluctance: Mapping[str, int] | None = None) -> Edits:
    """The smallest repair for an identifiable question.

    Among repairs of one size, the least reluctance wins: 0 to 2 for each node, by default 0 to
    remove a feature and 1 to add one.
    """
    features -= criterion.given
    if mediators := criterion.mediators:
        edits = repair(criterion.joint, features - mediators, reluctance)
        return edits._replace(add=edits.add | (mediators - features))
    if criterion.keys:
        return _with_best_keys(criterion, features, reluctance or {})
    kept = features & criterion.usable
    best, smallest = kept, True
    if not criterion.holds(kept):
        unit = 2 * len(criterion.graph.parents) + 1

        def cost(node: str) -> int:
            return unit + (reluctance or {}).get(node, node not in kept)

        best, smallest = _search(criterion, kept, cost)
    return Edits(best - features, features - best, smallest)


def _with_best_keys(criterion: Criterion, features: Nodes, reluctance: Mapping[str, int]) -> Edits:
    def price(edits: Edits) -> tuple[int, int]:
        changed = edits.add | edits.remove
        return len(changed), sum(reluctance.get(node, node in edits.add) for node in changed)

    candidates = []
    for chosen, plain in criterion.by_choice_of_keys.items():
        if plain.identifiable:
            edits = repair(plain, features, reluctance)
            candidates.append(edits._replace(add=edits.add | (chosen - features)))
    return min(candidates, key=price)


def _search(criterion: Criterion, kept: Nodes, cost: Callable[[str], int]) -> tuple[Nodes, bool]:
    def price(candidate: Nodes) -> int:
        return sum(map(cost, candidate ^ kept))

    ancestral = kept & criterion.ancestors
    unavoidable = cheapest_separator(criterion.separation, cost, ancestral)
    assert unavoidable is not None
    best = _without_openers(criterion, ancestral | unavoidable, kept - ancestral)
    if kept <= best:
        return best, True
    additions_only = cheapest_separator(criterion.separation, cost, kept)
    if additions_only is not None:
        best = min(best, kept | additions_only, key=price)
    # Any repair not yet tried removes something, on top of the unavoidable additions.
    if len(best ^ kept) <= len(unavoidable) + 1:
        return best, True

    from auditor.graph.repair_program import solve

    solution, proven = solve(criterion, kept, cost)
    if solution is not None and criterion.holds(solution):
        return min(best, solution, key=price), proven
    return best, False


def _without_openers(criterion: Criterion, valid: Nodes, optional: Nodes) -> Nodes:
    """`valid` with all the optional features, less those that open a path; or alone, if too many do."""
    for _ in range(criterion.graph.walks_within(_SEARCH_BUDGET)):
        if (path := criterion.biasing_path(valid | optional)) is None:
            return valid | optional
        colliders = [node for node in path.colliders if node not in criterion.ancestors]
        optional -= min((optional & criterion.backdoor_graph.descendants([node]) for node in colliders), key=len)
    return valid
