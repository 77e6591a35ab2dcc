"""The most precise valid set, and the cheapest.

The O-set of Henckel, Perković and Maathuis (2022), as Runge (2021) extends it to hidden variables.
"""

from collections.abc import Iterable, Mapping
from math import lcm
from typing import TYPE_CHECKING

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.separators import cheapest_separator, nearest_separator
from auditor.graph.walk import connected, open_path

if TYPE_CHECKING:
    from fractions import Fraction

# Runge's conditions range over collider paths. Past this many steps, optimality is "not known".
_OPTIMALITY_BUDGET = 900_000


class Projection:
    """Parents and spouses as they are once the unmeasured nodes are projected out."""

    def __init__(self, criterion: Criterion) -> None:
        self._graph = criterion.backdoor_graph
        self._hidden = criterion.unmeasured - criterion.given
        self._visible = frozenset(self._graph.parents) - self._hidden

    def hidden_causes(self, nodes: Nodes) -> Nodes:
        """The unmeasured nodes that reach `nodes` through unmeasured ones alone."""
        return self._graph.ancestors(nodes, avoiding=self._visible) & self._hidden

    def parents(self, nodes: Nodes) -> Nodes:
        """The measured nodes that reach `nodes` directly, or through unmeasured ones alone."""
        heads = nodes | self.hidden_causes(nodes)
        return frozenset(parent for head in heads for parent in self._graph.parents[head]) - self._hidden

    def children(self, hidden: Nodes) -> Nodes:
        """The measured nodes that `hidden` reach directly, or through unmeasured ones alone."""
        tails = self._graph.descendants(hidden, avoiding=self._visible)
        return frozenset(child for tail in tails for child in self._graph.children[tail]) - self._hidden

    def spouses(self, nodes: Nodes) -> Nodes:
        """The measured nodes that share a hidden cause with one of `nodes`."""
        return self.children(self.hidden_causes(nodes))

    def district(self, start: Nodes, within: Nodes) -> Nodes:
        """The members of `within` that bidirected edges join to `start` through such members."""
        reached: set[str] = set()
        frontier = start
        while frontier:
            frontier = (self.spouses(frontier) & within) - reached
            reached |= frontier
        return frozenset(reached)


class _OSet:
    """Runge's definition 4: parents of the causal nodes, harmless collider paths, and their parents."""

    def __init__(self, criterion: Criterion) -> None:
        self.criterion = criterion
        self.projection = Projection(criterion)
        mediators = criterion.causal if criterion.effect == "total" else frozenset[str]()
        self.effect_nodes = mediators | {criterion.outcome}
        self.allowed = criterion.usable | criterion.given
        self.ancestors = criterion.ancestors & self.allowed
        near_exposure = connected(criterion.graph, criterion.exposures, self.ancestors)
        harmless = self.ancestors | (self.allowed - near_exposure)
        self.parents = self.projection.parents(self.effect_nodes) & self.allowed
        self.colliders = self.projection.district(self.effect_nodes, harmless)
        members = self.parents | self.colliders | self.projection.parents(self.colliders)
        self.members = members & criterion.usable
        spouses = self.projection.spouses(self.effect_nodes | self.colliders)
        self.left_out = (spouses & criterion.usable) - self.members
        self._checks_left = criterion.graph.walks_within(_OPTIMALITY_BUDGET)

    def is_optimal(self) -> bool:
        """Runge's theorem 3."""
        criterion = self.criterion
        if not criterion.causal or criterion.given or not criterion.holds(self.members):
            return False
        if not self.colliders and not self.left_out:
            return True
        if criterion.effect == "direct" or len(criterion.exposures) > 1:
            return False
        if self._no_spouse_can_join() and self._no_member_costs_precision():
            return True
        return self._is_only_valid_set()

    def _out_of_budget(self) -> bool:
        self._checks_left -= 1
        return self._checks_left < 0

    def _no_spouse_can_join(self) -> bool:
        """Condition I: no valid set holds a spouse that was left out together with its collider path."""
        pending = [(spouse, frozenset({spouse})) for spouse in sorted(self.left_out)]
        at_effect = self.projection.spouses(self.effect_nodes)
        while pending:
            end, path = pending.pop()
            if self._out_of_budget():
                return False
            if self.criterion.can_extend(path):
                if end in at_effect:
                    return False
                onward = (self.projection.spouses(frozenset({end})) & self.colliders) - path
                pending += [(node, path | {node}) for node in sorted(onward)]
        return True

    def _no_member_costs_precision(self) -> bool:
        """Condition II: a member that predicts the exposure is tied to the outcome through ancestors."""
        through = self.projection.district(self.effect_nodes, self.colliders & self.ancestors)
        tied = self.projection.spouses(self.effect_nodes | through) | self.projection.parents(through)
        untied = self.members - self.parents - tied
        return open_path(self.criterion.graph, self.criterion.exposures, untied, self.members) is None

    def _is_only_valid_set(self) -> bool:
        criterion = self.criterion

        def has_rival(node: str) -> bool:
            if node in self.members:
                return criterion.holds((criterion.ancestors & criterion.usable) - {node})
            return criterion.can_extend({node})

        return not any(self._out_of_budget() or has_rival(node) for node in sorted(criterion.usable))


def optimal_set(criterion: Criterion) -> Nodes | None:
    """The valid set of least asymptotic variance for every distribution, where one is known to exist."""
    if criterion.keys or criterion.mediators:
        return None
    o_set = _OSet(criterion)
    return o_set.members if o_set.is_optimal() else None


def precise_set(criterion: Criterion) -> Nodes:
    """The O-set of an identifiable question, completed in the rare case that it does not suffice."""
    members = _OSet(criterion).members
    if criterion.holds(members):
        return members
    ancestral = members & criterion.ancestors
    return ancestral | (nearest_separator(criterion.separation, ancestral) or frozenset())


def cheapest_set(criterion: Criterion, costs: Mapping[str, "Fraction"]) -> Nodes | None:
    """The valid set of least total cost, and of these the smallest. A node with no stated cost costs 1."""
    if not criterion.identifiable:
        return None
    if criterion.mediators:
        return criterion.mediators.union(cheapest_set(criterion.joint, costs) or ())
    scale = _common_denominator(costs.values()) * (len(criterion.ancestors) + 1)

    def cost(node: str) -> int:
        return int(costs.get(node, 1) * scale) + 1

    if criterion.keys is None:
        return cheapest_separator(criterion.separation, cost)
    rests = {keys: cheapest_set(plain, costs) for keys, plain in criterion.by_choice_of_keys.items()}
    return min((keys | rest for keys, rest in rests.items() if rest is not None), key=lambda each: sum(map(cost, each)))


def _common_denominator(fractions: Iterable["Fraction"]) -> int:
    # Maximum flow is exact only on integers.
    return lcm(*(fraction.denominator for fraction in fractions))
