"""Linear, logistic and Poisson regression on a design, from sums over blocks of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import expit, gammaln, xlogy

from auditor.errors import CannotFit
from auditor.estimate.design import Design, Floats, Indices, Term, square

Family = Literal["gaussian", "binomial", "poisson"]

# The share of a column that the earlier ones leave unexplained, below which it is collinear.
_COLLINEAR = 1e-10
_MOST_ITERATIONS = 60


def mean_of(family: Family, linear: Floats) -> Floats:
    if family == "gaussian":
        return linear
    return np.asarray(expit(linear) if family == "binomial" else np.exp(np.minimum(linear, 300)))


def slope_of(family: Family, mean: Floats) -> Floats:
    """The mean's derivative, which under these links is also the variance function."""
    if family == "gaussian":
        return np.ones_like(mean)
    return mean * (1 - mean) if family == "binomial" else mean


def independent(gram: Floats, columns: Indices) -> Indices:
    """The columns, in order, that are not combinations of earlier ones: a Cholesky that skips zero pivots."""
    factor = np.zeros((len(columns), len(columns)))
    kept: list[int] = []
    for position, column in enumerate(columns):
        done = factor[position:, : len(kept)]
        remainder = gram[columns[position:], column] - done @ done[0]
        if remainder[0] > _COLLINEAR * gram[column, column]:
            factor[position:, len(kept)] = remainder / np.sqrt(remainder[0])
            kept.append(position)
    return columns[kept]


def inverse_over(matrix: Floats, kept: Indices) -> Floats:
    """The inverse over the kept columns, and zero elsewhere."""
    part = matrix[np.ix_(kept, kept)]
    scale = np.outer(*[1 / np.sqrt(np.diag(part))] * 2)
    inverse = np.zeros_like(matrix)
    inverse[np.ix_(kept, kept)] = np.linalg.inv(part * scale) * scale
    return inverse


@dataclass(frozen=True, eq=False)
class Regression:
    design: Design
    terms: tuple[Term, ...]
    family: Family
    response: Floats
    kept: Indices
    coefficients: Floats
    """One for each column of the design, and zero for those that the model leaves out."""
    linear: Floats
    bread: Floats
    """The inverse of the information matrix."""

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def mean(self) -> Floats:
        return mean_of(self.family, self.linear)

    @cached_property
    def scores(self) -> Floats:
        return self.design.weights * (self.response - self.mean)

    @cached_property
    def residual_squares(self) -> float:
        return float(self.scores @ (self.response - self.mean))

    @property
    def r2(self) -> float:
        weights = self.design.weights
        total = weights @ (self.response - np.average(self.response, weights=weights)) ** 2
        return float(1 - self.residual_squares / total)

    @property
    def bic(self) -> float:
        rows, weights, observed = self.design.rows, self.design.weights, self.response
        if self.family == "gaussian":
            deviance = rows * (np.log(2 * np.pi * self.residual_squares / rows) + 1) - np.log(weights).sum()
        elif self.family == "binomial":
            deviance = -2 * weights @ (observed * self.linear - np.logaddexp(0, self.linear))
        else:
            deviance = -2 * weights @ (xlogy(observed, self.mean) - self.mean - gammaln(observed + 1))
        return float(deviance + self.rank * np.log(rows))

    def kept_of(self, terms: Iterable[Term]) -> Indices:
        return np.intersect1d(self.kept, self.design.columns_of(terms))


def regress(design: Design, terms: Iterable[Term], response: Floats, family: Family) -> Regression:
    terms = tuple(terms)
    kept = independent(design.gram, design.columns_of(terms))
    if design.rows <= len(kept):
        raise CannotFit(
            f"{design.rows} complete rows are too few for a model with {len(design.columns_of(terms))} columns."
        )
    if family == "gaussian":
        bread = inverse_over(design.gram, kept)
        coefficients = bread @ design.against(design.weights * response)
        linear = design.times(coefficients)
    else:
        coefficients, linear, bread = _reweighted_least_squares(design, kept, response, family)
    return Regression(design, terms, family, response, kept, coefficients, linear, bread)


def _reweighted_least_squares(
    design: Design, kept: Indices, response: Floats, family: Family
) -> tuple[Floats, Floats, Floats]:
    start = (response + response.mean()) / 2
    linear = np.log(start / (1 - start)) if family == "binomial" else np.log(start)
    for _ in range(_MOST_ITERATIONS):
        mean = mean_of(family, linear)
        slope = slope_of(family, mean) * design.weights
        working = slope * linear + design.weights * (response - mean)
        information, target = np.zeros_like(design.gram), np.zeros(design.width)
        for rows, block in design.blocks():
            information += square(block, slope[rows])
            target += working[rows] @ block
        if len(independent(information, kept)) < len(kept):
            break
        bread = inverse_over(information, kept)
        coefficients = bread @ target
        previous, linear = linear, design.times(coefficients)
        movement = np.abs(linear - previous).max()
        if movement < 1e-6:
            return coefficients, linear, bread
        # Under separation the likelihood stops rising while some predictions keep moving outwards.
        if movement > 0.5 and slope @ (linear - previous) ** 2 < 1e-7:
            break
    model = "logit" if family == "binomial" else "Poisson model"
    raise CannotFit(
        f"the {model} has no finite solution: some terms predict some rows perfectly (separation). "
        "Merge rare levels, or use --family gaussian."
    )
