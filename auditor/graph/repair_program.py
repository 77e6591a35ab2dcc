"""Repair as an integer program, for the cases that two minimum cuts do not settle.

Each node has a 0/1 variable for being adjusted, and two for the walk's reaching it from a child or
from a parent. The walk's rules become inequalities, and the outcome must stay unreached.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes

SECONDS = 5.0
_ADJUSTED, _FROM_CHILD, _FROM_PARENT = range(3)


def solve(criterion: Criterion, kept: Nodes, cost: Callable[[str], int]) -> tuple[Nodes | None, bool]:
    """The valid set whose edits from `kept` cost least, and whether the solver proved it so."""
    nodes = sorted(criterion.ancestors | criterion.backdoor_graph.ancestors(kept))
    first = {node: 3 * position for position, node in enumerate(nodes)}
    lower, upper, objective = np.zeros(3 * len(nodes)), np.ones(3 * len(nodes)), np.zeros(3 * len(nodes))
    for node in nodes:
        adjusted = first[node] + _ADJUSTED
        if node in criterion.given or (node in kept and node in criterion.ancestors):
            lower[adjusted] = 1
        elif node in criterion.usable:
            objective[adjusted] = -cost(node) if node in kept else cost(node)
        else:
            upper[adjusted] = 0
    for exposure in criterion.exposures:
        lower[first[exposure] + _FROM_CHILD] = 1
    upper[first[criterion.outcome] : first[criterion.outcome] + 3] = 0

    result = milp(
        objective,
        integrality=np.arange(len(objective)) % 3 == _ADJUSTED,
        bounds=Bounds(lower, upper),
        constraints=_walk_rules(criterion, first),
        options={"time_limit": SECONDS, "mip_rel_gap": 0},
    )
    if result.x is None:
        return None, False
    chosen = frozenset(node for node in nodes if result.x[first[node] + _ADJUSTED] > 0.5)
    return chosen - criterion.given, bool(result.success)


def _walk_rules(criterion: Criterion, first: dict[str, int]) -> LinearConstraint:
    entries: list[tuple[int, int, int]] = []
    least: list[int] = []

    def require(reached: int, source: int, adjusted: int, sign: int, bound: int) -> None:
        """reached - source + sign * adjusted >= bound"""
        row = len(least)
        entries.extend([(row, reached, 1), (row, source, -1), (row, adjusted, sign)])
        least.append(bound)

    for node, at in first.items():
        for parent in criterion.backdoor_graph.parents[node]:
            above = first[parent]
            require(above + _FROM_CHILD, at + _FROM_CHILD, at + _ADJUSTED, 1, 0)
            require(at + _FROM_PARENT, above + _FROM_CHILD, above + _ADJUSTED, 1, 0)
            require(at + _FROM_PARENT, above + _FROM_PARENT, above + _ADJUSTED, 1, 0)
            # A collider among the question's ancestors is as good as open, which tightens the program.
            sign = 0 if node in criterion.ancestors else -1
            require(above + _FROM_CHILD, at + _FROM_PARENT, at + _ADJUSTED, sign, sign)
    rows, columns, values = zip(*entries, strict=True)
    return LinearConstraint(coo_array((values, (rows, columns)), shape=(len(least), 3 * len(first))), least)
