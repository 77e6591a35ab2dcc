"""Whether exposed and unexposed rows are alike enough to compare (Rosenbaum and Rubin 1983; Crump et al. 2009)."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from auditor.errors import Separation
from auditor.results.common import Estimand
from auditor.results.numbers import Arm, Balance, Overlap
from auditor.stats.design import Block, DesignMatrix, DesignTerm, variables_of
from auditor.stats.gram import Gram
from auditor.stats.regression import Regression, regress
from auditor.stats.rows import Extent, Floats

_BINS = 20
_VANISHING_PENALTY = 1e-6
_CERTAIN = 0.999


def target_share(score: Floats, estimand: Estimand) -> Floats:
    """The share of the rows with each propensity that the estimand is about (Li, Morgan and Zaslavsky 2018)."""
    return {"ate": np.ones_like(score), "att": score, "atu": 1 - score}[estimand]


def balancing_weights(exposed: Floats, score: Floats, estimand: Estimand) -> Floats:
    """Those that make each arm resemble the rows that the estimand is about."""
    score = np.clip(score, 1e-12, 1 - 1e-12)
    return target_share(score, estimand) / np.where(exposed == 1, score, 1 - score)


def logit_at_limit(design: DesignMatrix, terms: Iterable[DesignTerm], response: str) -> Regression:
    """Under separation, a vanishing penalty stops the rows that are predicted perfectly just short of 0 or 1."""
    gram = design.sums.gram
    penalty = Gram(*(_VANISHING_PENALTY * each for each in (gram.dense, gram.by_level, gram.counts)))
    return regress(design, terms, "binomial", response, penalty=penalty)


def require_counterparts(propensity: Regression, estimand: Estimand) -> None:
    """For the effect on one arm: raises `Separation` if some of its rows could not have been in the other."""

    def certain(block: Block) -> int:
        return int((target_share(propensity.mean(block), estimand) > _CERTAIN).sum())

    if propensity.design.total(certain):
        raise Separation("the covariates predict the exposure perfectly for some rows (separation).")


def overlap(propensity: Regression, estimand: Estimand) -> Overlap:
    """The arms' scores, effective sizes and balance under a model of the exposure."""

    def sums(block: Block) -> tuple[Any, ...]:
        score, exposed = propensity.mean(block), block.part.responses[propensity.response]
        weights = balancing_weights(exposed, score, estimand)
        arms = (_arm_sums(block, exposed == arm, score, weights) for arm in (1, 0))
        is_outside = (score < 0.1) & (estimand != "att") | (score > 0.9) & (estimand != "atu")
        return float(block.weights @ is_outside), Extent.of(block.weights / _cases(block) * weights), *arms

    outside, weights, *totals = propensity.design.total(sums)
    arms, before, after, variances = [], [], [], []
    for rows, (own, own_squares), (weight, weight_squares), scores, counts, plain, squares, weighted in totals:
        size = own**2 / own_squares
        arms.append(Arm(rows, weight**2 / weight_squares, (scores.low, scores.high), tuple(map(round, counts)), size))
        before.append(plain / own)
        after.append(weighted / weight)
        variances.append(np.maximum(squares - plain**2 / own, 0) / own * size / max(size - 1, 1))
    spread = np.sqrt(np.mean(variances, axis=0))
    gaps = [(means[0] - means[1]) / np.where(spread > 0, spread, np.inf) for means in (before, after)]
    share_outside = outside / propensity.design.sums.weight
    return Overlap(arms[0], arms[1], share_outside, weights.high, _balance(propensity, gaps), estimand)


def _cases(block: Block) -> Floats:
    """How many cases each row stands for."""
    return block.weights if block.part.has_counts else np.ones(block.part.size)


def _arm_sums(block: Block, member: np.ndarray, score: Floats, balancing: Floats) -> tuple[Any, ...]:
    own, cases = member * block.weights, _cases(block)
    weights, plain = own * balancing, block.against(own)
    # A dummy is its own square.
    squares = np.concatenate([own @ block.matrix**2, plain[block.design.dense_width :]])
    counts = np.histogram(score, _BINS, (0, 1), weights=member * cases)[0]
    sizes = ((float(each.sum()), float(each**2 @ (1 / cases))) for each in (own, weights))
    return round(member @ cases), *sizes, Extent.of(score[member]), counts, plain, squares, block.against(weights)


def _balance(propensity: Regression, gaps: list[Floats]) -> dict[str, Balance]:
    """Standardised differences before and after weighting. A variable is shown by its worst column."""
    found = {}
    for variable in sorted(variables_of(propensity.terms)):
        columns = propensity.design.columns_of(term for term in propensity.terms if variable in term.variables)
        found[variable] = Balance(*(float(max(each[columns], key=abs)) for each in gaps))
    return found
