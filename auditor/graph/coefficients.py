"""What the coefficient of each term of a regression estimates (Westreich and Greenland 2013).

A causal path from a term to the outcome is free if no other term is on it. The coefficient is the sum over the free
paths when there is one, nothing that is held descends from a later node on one, and every other path is blocked.
"""

from functools import cached_property
from graphlib import TopologicalSorter
from typing import Literal, NamedTuple

from auditor.graph.dag import Digraph, Nodes
from auditor.graph.walk import DirectedPaths, OpenWalks, Path

Flaw = Literal["no-path", "blocked", "held-descendant", "open-path"]


class Interpretation(NamedTuple):
    """Without a flaw, the coefficient is the effect with `held` fixed, which is the total effect if that is empty."""

    held: Nodes = frozenset()
    flaw: Flaw | None = None
    witness: Path | None = None


class Coefficients:
    """The terms of one regression. A few walks over the graph serve them all."""

    def __init__(
        self,
        graph: Digraph,
        outcome: str,
        terms: Nodes,
        given: Nodes = frozenset(),
        in_part: Nodes = frozenset(),
        instrumented: Nodes = frozenset(),
    ) -> None:
        """`given` is conditioned on without being a term. What is held `in_part` opens paths and blocks none.

        The effect of an `instrumented` term is subtracted from the outcome, and the term is not conditioned on.
        """
        self._causal_graph, self._graph = graph, graph.without_arrows_from(instrumented)
        self._outcome, self._terms = outcome, terms | instrumented
        self._held = terms | given | in_part
        self._free = graph.ancestors([outcome], avoiding=self._terms)
        self._above_held = DirectedPaths(self._graph.parents, self._held)
        self._walks = OpenWalks(self._graph, outcome, terms | given, self._held)

    def of(self, term: str) -> Interpretation:
        """For one of the terms."""
        first_steps = [child for child in self._graph.children[term] if child in self._free]
        if not first_steps:
            if term not in self._to_outcome:
                return Interpretation(flaw="no-path")
            return Interpretation(flaw="blocked", witness=self._to_outcome.down_from(term))
        if child := next((child for child in first_steps if child in self._above_held), None):
            witness = Path((term, child), (True,)).then(self._above_held.down_from(child))
            return Interpretation(flaw="held-descendant", witness=witness)
        if path := self._walks.path_to(term, not_from=first_steps):
            return Interpretation(flaw="open-path", witness=path.reversed())
        return Interpretation(self._mediating_terms[term])

    @cached_property
    def _to_outcome(self) -> DirectedPaths:
        return DirectedPaths(self._causal_graph.parents, [self._outcome])

    @cached_property
    def _mediating_terms(self) -> dict[str, Nodes]:
        """For each cause of the outcome, the terms on its causal paths."""
        graph, found = self._causal_graph, dict[str, Nodes]()
        causes = graph.ancestors([self._outcome])
        later = {node: causes.intersection(graph.children[node]) for node in causes}
        for node in TopologicalSorter(later).static_order():
            found[node] = (later[node] & self._terms).union(*(found[child] for child in later[node]))
        return found
