"""Natural effects from a model of each mediator and one of the outcome (Imai, Keele and Yamamoto 2010).

Q(a, b) is the mean outcome with the exposure at a, and the mediators as they would be with the exposure at b.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_data import EstimationData, MatrixFit
from auditor.estimators.shared.settings import Settable, Setting
from auditor.stats.design import DesignTerm
from auditor.stats.families import Family
from auditor.stats.regression import is_binary, mean_of, slope_of
from auditor.stats.rows import Floats

_POINTS = 20
_STEP = 1e-4
_ARMS = ((0, 0), (1, 0), (1, 1))
_CONTRASTS = np.array([[-1, 1, 0], [0, -1, 1], [-1, 0, 1]])
EFFECTS = ("direct", "indirect", "total")


class Equations(NamedTuple):
    """What the fits need besides the rows and the outcome's equation."""

    of_mediators: Mapping[str, Sequence[DesignTerm]]
    columns: Settable
    observed: Setting
    """The exposure and the mediators."""
    arms: tuple[float, float]
    """The exposure's two values."""


class NaturalEffects:
    """The fits on some rows, and the effects that follow from them."""

    def __init__(self, data: EstimationData, equations: Equations) -> None:
        self._earlier, self._columns, self._observed, self._arms = equations
        self._data, self._shares = data, data.weights / data.weights.sum()
        observed, weights, self._mediators = self._observed, data.part.weights, list(self._earlier)
        matrix = self._columns.matrix(data.terms, data.part, observed)
        self.outcome = MatrixFit(matrix, data.outcome, data.family, weights)
        self._fits: dict[str, MatrixFit] = {}
        for node, terms in self._earlier.items():
            family: Family = "binomial" if is_binary(observed[node]) else "gaussian"
            self._fits[node] = MatrixFit(
                self._columns.matrix(terms, data.part, observed), observed[node], family, weights
            )
        self._variances = {node: float(self._shares @ fit.residuals**2) for node, fit in self._fits.items()}
        self._is_linear = data.family == "gaussian" and np.allclose(self._along_lines(observed), matrix, atol=1e-6)
        if len(self._mediators) > 1 and not self._is_linear:
            raise CannotFit("several mediators need a model of the outcome that is linear in them.")

    @cached_property
    def estimates(self) -> Floats:
        """Each of `EFFECTS`."""
        means = [self._shares @ self._by_row(a, self._predictors(b), self._variances) for a, b in _ARMS]
        if not np.isfinite(means).all():
            raise CannotFit("a term has no value at some of the mediator's likely values. Model it on that scale.")
        return np.asarray(_CONTRASTS @ means)

    @cached_property
    def influence(self) -> Floats:
        """Each row's part of the error of each of `EFFECTS`."""
        return np.asarray(np.column_stack([self._influence_on(a, b) for a, b in _ARMS]) @ _CONTRASTS.T)

    def _with_exposure(self, arm: int) -> dict[str, Floats]:
        return {**self._observed, self._data.contrast.exposure: np.full(self._data.part.size, self._arms[arm])}

    def _rows_of(self, mediator: str, arm: int) -> Floats:
        """The centred columns of a mediator's equation."""
        matrix = self._columns.matrix(self._earlier[mediator], self._data.part, self._with_exposure(arm))
        return _centred(self._fits[mediator], matrix)

    def _predictors(self, arm: int) -> dict[str, Floats]:
        """Each mediator's linear predictor."""
        return {node: self._rows_of(node, arm) @ fit.model.coefficients for node, fit in self._fits.items()}

    def _along_lines(self, setting: Setting) -> Floats:
        """The outcome's columns if they are linear in the mediators. A category then takes a share of each level."""
        size, ends = self._data.part.size, {node: self._observed[node] for node in self._mediators}
        lowest = {**setting, **{node: np.full(size, values.min()) for node, values in ends.items()}}
        found = start = self._columns.matrix(self._data.terms, self._data.part, lowest)
        for node, values in ends.items():
            end = self._columns.matrix(self._data.terms, self._data.part, {**lowest, node: np.full(size, values.max())})
            found = found + (end - start) * ((setting[node] - values.min()) / np.ptp(values))[:, None]
        return found

    def _points(self, arm: int, predictors: Setting, variances: Mapping[str, float]) -> Iterator[tuple[Floats, Floats]]:
        """The integral over the mediators as a sum: each point's weights, and the outcome's columns there."""
        setting, size = self._with_exposure(arm), self._data.part.size
        means = {node: mean_of(self._fits[node].model.family, each) for node, each in predictors.items()}
        if self._is_linear:
            yield np.ones(size), self._along_lines({**setting, **means})
            return
        ((node, mean),) = means.items()
        if self._fits[node].model.family == "binomial":
            points = [(1 - mean, np.zeros(size)), (mean, np.ones(size))]
        else:
            places, weights = hermegauss(_POINTS)
            points = [
                (np.full(size, weight), mean + place * np.sqrt(variances[node]))
                for place, weight in zip(places, weights / weights.sum(), strict=True)
            ]
        for weight, values in points:
            yield weight, self._columns.matrix(self._data.terms, self._data.part, {**setting, node: values})

    def _by_row(self, arm: int, predictors: Setting, variances: Mapping[str, float]) -> Floats:
        points = self._points(arm, predictors, variances)
        return np.asarray(sum(weight * self.outcome.predict(matrix) for weight, matrix in points))

    def _influence_on(self, a: int, b: int) -> Floats:
        """Through the row's own term, the outcome's coefficients, and each mediator's coefficients and variance."""
        shares, outcome, predictors, variances = self._shares, self.outcome, self._predictors(b), self._variances
        own = self._by_row(a, predictors, variances)
        gradient = sum(
            (shares * weight * slope_of(outcome.model.family, outcome.predict(matrix))) @ _centred(outcome, matrix)
            for weight, matrix in self._points(a, predictors, variances)
        )
        influence = shares * (own - shares @ own) + outcome.influence @ gradient
        for node, fit in self._fits.items():
            step = _STEP * float(self._observed[node].std())
            higher, lower = (
                self._by_row(a, {**predictors, node: predictors[node] + move}, variances) for move in (step, -step)
            )
            slopes = (higher - lower) / (2 * step)
            influence += fit.influence @ ((shares * slopes) @ self._rows_of(node, b))
            if fit.model.family == "gaussian" and not self._is_linear:
                wider = self._by_row(a, predictors, {node: variances[node] * (1 + _STEP)})
                influence += shares @ (wider - own) / _STEP * shares * (fit.residuals**2 / variances[node] - 1)
        return np.asarray(influence)


def _centred(fit: MatrixFit, matrix: Floats) -> Floats:
    """New rows in the columns that a fit's coefficients belong to."""
    return np.column_stack([np.ones(len(matrix)), matrix - fit.design.shift[1:]])
