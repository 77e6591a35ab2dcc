"""Whether exposed and unexposed rows are alike enough to compare (Rosenbaum and Rubin 1983; Crump et al. 2009)."""

import numpy as np

from auditor.estimate.design import Floats
from auditor.estimate.regression import Regression
from auditor.results import Arm, Balance, Overlap

_BINS = 20


def overlap(propensity: Regression) -> Overlap:
    score, exposed, design = propensity.mean, propensity.response, propensity.design
    weights = design.weights / np.maximum(np.where(exposed == 1, score, 1 - score), 1e-12)

    def arm(member: Floats) -> Arm:
        scores, own = score[member == 1], weights[member == 1]
        counts = np.histogram(scores, _BINS, (0, 1))[0]
        effective = float(own.sum() ** 2 / (own @ own))
        return Arm(len(scores), effective, (float(scores.min()), float(scores.max())), tuple(map(int, counts)))

    outside = float(((score < 0.1) | (score > 0.9)).mean())
    return Overlap(arm(exposed), arm(1 - exposed), outside, float(weights.max()), _balance(propensity, weights))


def _balance(propensity: Regression, weights: Floats) -> dict[str, Balance]:
    """Standardised differences before and after weighting. A variable is shown by its worst column."""
    design = propensity.design
    arms = np.column_stack([propensity.response, 1 - propensity.response])
    shares = np.hstack([arms, arms * weights[:, None]])
    shares /= shares.sum(axis=0)
    means, squares = np.zeros((4, design.width)), np.zeros((2, design.width))
    for rows, block in design.blocks():
        means += shares[rows].T @ block
        squares += shares[rows, :2].T @ block**2
    sizes = arms.sum(axis=0)[:, None]
    spread = np.sqrt(np.maximum((squares - means[:2] ** 2) * sizes / np.maximum(sizes - 1, 1), 0).mean(axis=0))
    before, after = (means[::2] - means[1::2]) / np.where(spread > 0, spread, np.inf)
    found = {}
    for variable in sorted(frozenset[str]().union(*(term.variables for term in propensity.terms))):
        columns = design.columns_of(term for term in propensity.terms if variable in term.variables)
        found[variable] = Balance(*(float(max(gaps[columns], key=abs)) for gaps in (before, after)))
    return found
