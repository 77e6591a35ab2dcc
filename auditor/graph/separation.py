"""The question that every search for a set answers: which nodes d-separate these from those?"""

from dataclasses import KW_ONLY
from functools import cached_property

from auditor.graph.dag import Digraph, Nodes
from auditor.records import record


@record
class Separation:
    """Two sets of nodes to be d-separated."""

    _: KW_ONLY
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
