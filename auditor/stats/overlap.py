"""Whether exposed and unexposed rows are alike enough to compare (Rosenbaum and Rubin 1983; Crump et al. 2009)."""

from typing import Any

import numpy as np

from auditor.results.numbers import Arm, Balance, Overlap
from auditor.stats.design import Block, variables_of
from auditor.stats.regression import Regression
from auditor.stats.rows import Extent, Floats

_BINS = 20


def overlap(propensity: Regression) -> Overlap:
    """The arms' scores, effective sizes and balance under a model of the exposure."""

    def sums(block: Block) -> tuple[Any, ...]:
        score, exposed = propensity.mean(block), block.part.responses[propensity.response] == 1
        weights = block.weights / np.maximum(np.where(exposed, score, 1 - score), 1e-12)
        arms = (_arm_sums(block, member, score, weights) for member in (exposed, ~exposed))
        return int(((score < 0.1) | (score > 0.9)).sum()), Extent.of(weights), *arms

    outside, weights, *totals = propensity.design.total(sums)
    arms, before, after, variances = [], [], [], []
    for rows, weight, squared_weight, scores, counts, plain, squares, weighted in totals:
        arms.append(Arm(rows, weight**2 / squared_weight, (scores.low, scores.high), tuple(map(int, counts))))
        before.append(plain / rows)
        after.append(weighted / weight)
        variances.append(np.maximum(squares - plain**2 / rows, 0) / max(rows - 1, 1))
    spread = np.sqrt(np.mean(variances, axis=0))
    gaps = [(means[0] - means[1]) / np.where(spread > 0, spread, np.inf) for means in (before, after)]
    return Overlap(arms[0], arms[1], outside / propensity.design.rows, weights.high, _balance(propensity, gaps))


def _arm_sums(block: Block, member: np.ndarray, score: Floats, weights: Floats) -> tuple[Any, ...]:
    own, plain = member * weights, block.against(member.astype(np.float64))
    # A dummy is its own square.
    squares = np.concatenate([member @ block.matrix**2, plain[block.design.dense_width :]])
    counts = np.histogram(score[member], _BINS, (0, 1))[0]
    sizes = int(member.sum()), float(own.sum()), float(own @ own)
    return *sizes, Extent.of(score[member]), counts, plain, squares, block.against(own)


def _balance(propensity: Regression, gaps: list[Floats]) -> dict[str, Balance]:
    """Standardised differences before and after weighting. A variable is shown by its worst column."""
    found = {}
    for variable in sorted(variables_of(propensity.terms)):
        columns = propensity.design.columns_of(term for term in propensity.terms if variable in term.variables)
        found[variable] = Balance(*(float(max(each[columns], key=abs)) for each in gaps))
    return found
