"""The question that every search for a set answers: which nodes d-separate these from those?"""

from dataclasses import dataclass
from functools import cached_property

from auditor.graph.dag import Digraph, Nodes


@dataclass(frozen=True, eq=False, kw_only=True)
class Separation:
    """Two sets of nodes to be d-separated."""

    graph: Digraph
    sources: Nodes
    targets: Nodes
    given: Nodes
    """Nodes that are conditioned on whatever the separator is."""
    unusable: Nodes
    """Nodes that the separator may not hold, besides the three sets above."""

    @cached_property
    def ancestors(self) -> Nodes:
        """The ancestors of the three sets. If any set separates, the usable ones among these do."""
        return self.graph.ancestors(self.sources | self.targets | self.given)
