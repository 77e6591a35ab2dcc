"""Models of the time to an event, as predictions of the risk by a horizon.

That risk is 1 - exp(-exp(linear + log baseline hazard)), so it is standardised as any other prediction is. Its
influence function is that of Ozenne et al. (2020).
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import KW_ONLY, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np

from auditor.errors import CannotFit
from auditor.records import record
from auditor.stats.cox import CoxFit, RiskSets, fit_cox, varying_columns
from auditor.stats.design import INTERCEPT, Block, DesignMatrix, DesignTerm
from auditor.stats.families import Ties
from auditor.stats.gram import Gram, sums_by
from auditor.stats.regression import Regression, regress
from auditor.stats.rows import OUTCOME, ROW, Floats, Indices, crossed


@record
class Survival:
    """A family of hazard models, on a design whose rows are all in memory."""

    time: Floats
    event: Floats
    entry: Floats | None
    horizon: float
    ties: Ties = "efron"
    strata: frozenset[DesignTerm] = frozenset()
    has_constant_hazard: bool = False
    """If so, the model is a Poisson regression of the event, with the time at risk among its offsets."""
    ridge: float = 0
    """A Cox model's penalty for each row, on half the squared coefficients of the standardised columns."""

    @property
    def name(self) -> Literal["cox", "poisson"]:
        """The family's name in a result."""
        return "poisson" if self.has_constant_hazard else "cox"

    def fit(self, design: DesignMatrix, terms: Iterable[DesignTerm], offsets: Iterable[DesignTerm]) -> "RiskModel":
        """The model of these terms. Those among the strata get a baseline hazard for each level."""
        if not self.has_constant_hazard:
            return _cox(self, design, tuple(terms), frozenset(offsets))
        counts = regress(design, terms, "poisson", offsets=offsets)
        return ConstantHazard(**{each.name: getattr(counts, each.name) for each in fields(counts)}, survival=self)


@record
class RiskModel(Regression):
    """It predicts the risk of the event by the horizon."""

    _: KW_ONLY
    survival: Survival

    def log_hazard(self, block: Block, horizon: float) -> Floats:
        """The logarithm of each row's cumulative hazard."""
        raise NotImplementedError

    def linear(self, block: Block) -> Floats:
        return self.log_hazard(block, self.survival.horizon)

    def prediction(self, linear: Floats) -> Floats:
        return np.asarray(-np.expm1(-np.exp(np.minimum(linear, 3.5))))

    def prediction_slope(self, prediction: Floats) -> Floats:
        return np.asarray((prediction - 1) * np.log1p(-prediction))

    @property
    def r2(self) -> float:
        return math.nan

    @property
    def bic(self) -> float:
        return math.nan


@record
class ConstantHazard(RiskModel):
    """A Poisson regression of the event, with each row's time at risk replaced by the horizon."""

    def log_hazard(self, block: Block, horizon: float) -> Floats:
        observed = np.log(self.survival.time[block.part.values[ROW]])
        return np.asarray(block.times(self.coefficients) - observed + math.log(horizon))


@record
class CoxModel(RiskModel):
    """A gradient has a place for each stratum's log baseline hazard, after those of the design's columns."""

    _: KW_ONLY
    fit: CoxFit
    centre: Floats
    """What was taken off the kept columns."""
    level: float
    """What was taken off the linear predictor."""

    @cached_property
    def residuals(self) -> Floats:
        """Each row's part of the score, in the kept columns."""
        return self.fit.score_residuals()

    def with_ties_ordered(self) -> "CoxModel":
        """The same coefficients, with lifelines' score residuals. Those know no ties, and no late entry."""
        sets, family = self.fit.sets, self.survival
        ranks = np.argsort(np.lexsort((family.event, family.time))).astype(np.float64)
        return replace(self, fit=replace(self.fit, sets=RiskSets(ranks, family.event, sets.strata, None, sets.weights)))

    @cached_property
    def _baseline(self) -> tuple[Floats, Floats, Floats]:
        return self.fit.baseline()

    @cached_property
    def _strata(self) -> int:
        return int(self.fit.sets.strata.max()) + 1

    def _up_to(self, horizon: float, values: Floats) -> Floats:
        sets = self.fit.sets
        return sums_by(sets.stratum, self._strata, values * (sets.times <= horizon)[:, None])

    def _cumulative(self, horizon: float) -> Floats:
        return np.maximum(self._up_to(horizon, self._baseline[1][:, None])[:, 0], 1e-300)

    @cached_property
    def _hazards(self) -> Floats:
        return self._cumulative(self.survival.horizon)

    @cached_property
    def _own_shares(self) -> Floats:
        """How each row moves its stratum's log baseline hazard, at the fitted coefficients."""
        sets, (totals, jumps, _) = self.fit.sets, self._baseline
        inverse = (sets.times <= self.survival.horizon) / totals
        shares = -self.fit.risks * sets.while_at_risk(jumps * inverse)
        shares[sets.events] += inverse[sets.of_event]
        return np.asarray(sets.weights * shares / self._hazards[sets.strata])

    def log_hazard(self, block: Block, horizon: float) -> Floats:
        hazards = self._hazards if horizon == self.survival.horizon else self._cumulative(horizon)
        return block.times(self.coefficients) - self.level + np.log(hazards)[self._strata_of(block)]

    def _strata_of(self, block: Block) -> Indices:
        return np.asarray(self.fit.sets.strata[block.part.values[ROW]])

    def gradient(self, block: Block, values: Floats) -> Floats:
        return np.concatenate([block.against(values), np.bincount(self._strata_of(block), values, self._strata)])

    def direction(self, gradient: Floats) -> Floats:
        columns, strata = np.split(gradient.copy(), [self.design.width])
        if len(strata):
            _, jumps, means = self._baseline
            moves = self._up_to(self.survival.horizon, jumps[:, None] * (means + self.centre))
            columns[self.bread.kept] -= strata @ (moves / self._hazards[:, None])
        return self.bread @ columns

    def shares(self, block: Block, direction: Floats, gradient: Floats) -> Floats:
        rows, strata = block.part.values[ROW], gradient[self.design.width :]
        through_coefficients = self.residuals[rows] @ direction[self.bread.kept]
        return np.asarray(
            through_coefficients + (strata[self._strata_of(block)] * self._own_shares[rows] if len(strata) else 0)
        )

    def scores_by_column(self, block: Block) -> Floats:
        scores = np.zeros((block.part.size, self.design.dense_width))
        scores[:, self.bread.kept] = self.residuals[block.part.values[ROW]]
        return scores


def _cox(
    family: Survival, design: DesignMatrix, terms: tuple[DesignTerm, ...], offsets: frozenset[DesignTerm]
) -> CoxModel:
    strata, slopes = [term for term in terms if term in family.strata], set(terms) - family.strata - {INTERCEPT}
    if design.absorbed in slopes:
        raise CannotFit(
            f"a Cox model cannot have a coefficient for each level of {design.absorbed.label}. Make it a stratum."
        )
    keys: list[Hashable] = [factor.key for term in strata for factor in term.factors]
    labels = [design.by_row(lambda block, key=key: block.part.values[key]).astype(np.intp) for key in keys]  # type: ignore[misc]
    groups = np.unique(crossed(labels), return_inverse=True)[1] if labels else np.zeros(design.rows, dtype=np.intp)
    matrix, coefficients = design.by_row(lambda block: block.matrix), np.zeros(design.width)
    centre, candidates, fixed = matrix.mean(axis=0), design.columns_of(slopes), design.columns_of(offsets)
    matrix -= centre
    kept = candidates[varying_columns(matrix[:, candidates], groups)]
    if not 0 < len(kept) < family.event.sum():
        raise CannotFit(f"{family.event.sum():.0f} events are too few, or the strata leave the terms no variation.")
    sets = RiskSets(family.time, family.event, groups, family.entry, design.by_row(lambda block: block.weights))
    columns = np.asfortranarray(matrix[:, kept])
    penalty = family.ridge * design.rows * columns.var(axis=0, ddof=1)
    fit = fit_cox(sets, columns, matrix[:, fixed].sum(axis=1), family.ties, penalty)
    coefficients[kept], coefficients[fixed] = fit.coefficients, 1
    dense, levels = np.zeros((design.dense_width,) * 2), design.width - design.dense_width
    dense[np.ix_(kept, kept)] = fit.information
    information = Gram(dense, np.zeros((levels, design.dense_width)), np.zeros(levels))
    return CoxModel(
        *(design, terms, "poisson", OUTCOME, coefficients, information, information.inverse(kept), math.inf, math.nan),
        offsets=offsets,
        survival=family,
        fit=fit,
        centre=centre[kept],
        level=float(centre @ coefficients[: design.dense_width]),
    )


def default_horizon(time: Floats, arms: Indices) -> float:
    """The last time at which a tenth of each arm is still followed (after Pocock, Clayton and Altman 2002)."""
    followed = (np.sort(time[arms == arm]) for arm in np.unique(arms))
    return float(min(each[-math.ceil(len(each) / 10)] for each in followed))
