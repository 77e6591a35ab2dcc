"""The independencies that a DAG implies and that data could contradict (Textor et al. 2016)."""

from typing import NamedTuple

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.separation import Separation
from auditor.graph.separators import nearest_separator


class Independence(NamedTuple):
    """The claim that two nodes are independent given some others."""

    earlier: str
    later: str
    given: Nodes


def implied_independence(criterion: Criterion, first: str, second: str, absent: Nodes) -> Independence | None:
    """A minimal set of the nodes at hand that separates the two, if there is one.

    The set lies next to the later node, so that its regression is as near its own equation as can be.
    """
    graph = criterion.graph
    if second in graph.parents[first] or first in graph.parents[second]:
        return None
    if second in graph.ancestors([first]) or (first == criterion.outcome and first not in graph.ancestors([second])):
        first, second = second, first
    pair = Separation(
        graph=graph,
        sources=frozenset({first}),
        targets=frozenset({second}),
        given=criterion.given,
        unusable=criterion.unmeasured | absent,
    )
    given = nearest_separator(pair)
    return None if given is None else Independence(first, second, given)
