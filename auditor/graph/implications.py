"""The independencies that a DAG implies and that data could contradict (Textor et al. 2016)."""

from dataclasses import replace
from typing import NamedTuple

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.separators import nearest_to_outcome


class Independence(NamedTuple):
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
    pair = replace(
        criterion,
        backdoor_graph=graph,
        exposures=frozenset({first}),
        outcome=second,
        forbidden=frozenset({first, second}),
        unmeasured=criterion.unmeasured | absent,
    )
    given = nearest_to_outcome(pair)
    return None if given is None else Independence(first, second, given)
