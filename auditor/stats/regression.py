"""Linear, logistic and Poisson regression on a design, from sums over blocks of rows."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, gammaln, xlogy

from auditor.errors import CannotFit, Separation
from auditor.records import record
from auditor.stats.design import INTERCEPT, Block, DesignMatrix, DesignTerm
from auditor.stats.families import Family
from auditor.stats.gram import Gram, Inverse
from auditor.stats.rows import OUTCOME, Floats, Indices

_MAX_ITERATIONS = 60


def mean_of(family: Family, linear: Floats) -> Floats:
    """The inverse of the family's canonical link."""
    if family == "gaussian":
        return linear
    return np.asarray(expit(linear) if family == "binomial" else np.exp(np.minimum(linear, 300)))


def slope_of(family: Family, mean: Floats) -> Floats:
    """The mean's derivative, which under these links is also the variance function."""
    if family == "gaussian":
        return np.ones_like(mean)
    return mean * (1 - mean) if family == "binomial" else mean


def is_binary(values: Floats) -> bool:
    """Whether every value is 0 or 1."""
    return bool(((values == 0) | (values == 1)).all())


@record
class Regression:
    """A fitted generalised linear model."""

    design: DesignMatrix
    terms: tuple[DesignTerm, ...]
    family: Family
    response: str
    coefficients: Floats
    """One for each column of the design, and zero for those that the model leaves out."""
    information: Gram
    bread: Inverse
    residual_squares: float
    deviance: float
    """Minus twice the log-likelihood."""
    _: KW_ONLY
    offsets: frozenset[DesignTerm] = frozenset()
    diverging: frozenset[DesignTerm] = frozenset()
    """The terms that predict some rows perfectly, so that their coefficients have no finite value."""

    @property
    def rank(self) -> int:
        """How many coefficients it estimates."""
        return len(self.bread.kept)

    def mean(self, block: Block) -> Floats:
        """Each row's prediction."""
        return mean_of(self.family, block.times(self.coefficients))

    def linear(self, block: Block) -> Floats:
        """The linear predictor of what an effect is measured on."""
        return block.times(self.coefficients)

    def prediction(self, linear: Floats) -> Floats:
        """What an effect is measured on, which is the response's mean unless a subclass says otherwise."""
        return mean_of(self.family, linear)

    def prediction_slope(self, prediction: Floats) -> Floats:
        """Its derivative by the linear predictor."""
        return slope_of(self.family, prediction)

    def gradient(self, block: Block, values: Floats) -> Floats:
        """The derivative, by each parameter, of the linear predictor's sum of products with `values`."""
        return block.against(values)

    def shares(self, block: Block, direction: Floats, gradient: Floats) -> Floats:
        """How each row moves an estimate through the parameters."""
        return block.times(direction) * self.scores(block)

    def scores_by_column(self, block: Block) -> Floats:
        """Each row's part of the score, for the dense columns."""
        within = block.matrix if block.levels is None else block.matrix - self.bread.means[block.levels]
        return within * self.scores(block)[:, None]

    def direction(self, gradient: Floats) -> Floats:
        """The combination of columns through which a row's residual moves an estimate with this gradient."""
        return self.bread @ gradient

    def scores(self, block: Block) -> Floats:
        """Each row's weighted residual."""
        return block.weights * (block.part.responses[self.response] - self.mean(block))

    @property
    def r2(self) -> float:
        """The share of the response's variance that the predictions account for."""
        moments = self.design.sums.responses[self.response]
        return float(1 - self.residual_squares / (moments.squares - moments.sum**2 / self.design.sums.weight))

    @property
    def dispersion(self) -> float:
        """The factor that turns the bread into the classical covariance."""
        design = self.design
        if self.family == "gaussian":
            return self.residual_squares / (design.cases - self.rank)
        # Sampling weights may have any scale, and small ones must not pass for scarce data.
        return min(1.0, design.sums.weight / design.rows)

    @property
    def bic(self) -> float:
        """Schwarz's information criterion."""
        return float(self.deviance + self.rank * np.log(self.design.cases))

    def kept_of(self, terms: Iterable[DesignTerm]) -> Indices:
        """The positions of those of some terms' columns that are not collinear."""
        return np.intersect1d(self.bread.kept, self.design.columns_of(terms))

    def explained_by(self, variable: str) -> tuple[float, int]:
        """The sum of squares, and the rank, that the model would lose without a variable."""
        own = [term for term in self.terms if variable in term.variables]
        columns = self.kept_of(own)
        part = self.coefficients[columns]
        if self.design.absorbed not in own:
            return float(part @ np.linalg.solve(self.bread.dense[np.ix_(columns, columns)], part)), len(columns)
        alone = np.zeros(self.design.width)
        alone[columns] = part
        rest = self.information.inverse(self.design.columns_of(set(self.terms).difference(own)))
        products = self.information @ alone
        return float(products @ (alone - rest @ products)), self.rank - len(rest.kept)


def regress(
    design: DesignMatrix,
    terms: Iterable[DesignTerm],
    family: Family,
    response: str = OUTCOME,
    offsets: Iterable[DesignTerm] = (),
    penalty: Gram | None = None,
) -> Regression:
    """The maximum-likelihood fit of `terms`, beside `offsets`, whose coefficients are fixed at one.

    A `penalty` is a quadratic form in the coefficients, which is added to twice the loss.
    """
    terms, offsets, fixed = tuple(terms), frozenset(offsets), np.zeros(design.width)
    fixed[design.columns_of(offsets)] = 1
    bread = (design.sums.gram + penalty).inverse(design.columns_of(terms)) if penalty else design.inverse(terms)
    if design.cases <= len(bread.kept):
        columns = len(design.columns_of(terms))
        raise CannotFit(f"{design.rows} complete rows are too few for a model with {columns} columns.")
    if family != "gaussian":
        return replace(_by_newton(design, terms, family, response, fixed, bread.kept, penalty), offsets=offsets)
    sums, moments = design.sums, design.sums.responses[response]
    products = moments.products - sums.gram @ fixed
    if penalty:
        # The response is taken about its shift, which the penalty sees as a part of the intercept.
        products -= moments.shift * (penalty @ np.eye(1, design.width, design.spans[INTERCEPT].start)[0])
    coefficients = bread @ products + fixed
    squares = float(moments.squares - coefficients @ (2 * moments.products - sums.gram @ coefficients))
    squares = squares if squares > 1e-14 * moments.squares else 0.0
    coefficients[design.spans[INTERCEPT]] += moments.shift
    deviance = design.cases * (np.log(2 * np.pi * squares / design.cases) + 1) - sums.log_weight if squares else -np.inf
    return Regression(
        design, terms, family, response, coefficients, sums.gram, bread, squares, deviance, offsets=offsets
    )


def _by_newton(
    design: DesignMatrix,
    terms: tuple[DesignTerm, ...],
    family: Family,
    response: str,
    fixed: Floats,
    kept: Indices,
    penalty: Gram | None,
) -> Regression:
    sums = design.sums
    average = sums.responses[response].shift + sums.responses[response].sum / sums.weight
    per_row = design.rows / sums.weight
    current = None if fixed.any() or penalty else _start(design, terms, family, response)
    for _ in range(_MAX_ITERATIONS if average > 0 and (average < 1 or family == "poisson") else 0):
        information, target, squares, deviance = design.total(partial(_newton_sums, family, response, average, current))
        bread = (information + penalty if penalty else information).inverse(kept)
        if len(bread.kept) < len(kept):
            break
        previous, current = current, bread @ (target - information @ fixed) + fixed
        if previous is None:
            continue
        step = current - previous
        movement = per_row * step @ (sums.gram @ step)
        fitted = Regression(design, terms, family, response, current, information, bread, squares, deviance)
        if movement < 1e-12 * design.rows:
            return fitted
        # Under separation the likelihood stops rising while some predictions keep moving outwards.
        if movement > 0.25 and per_row * step @ (information @ step) < 1e-7:
            diverging = frozenset(term for term in terms if _moves(design, step, term))
            if _leaves_effect_finite(fitted, diverging):
                return replace(fitted, diverging=diverging)
            break
    model = "logit" if family == "binomial" else "Poisson model"
    raise Separation(
        f"the {model} has no finite solution: some terms predict some rows perfectly (separation). "
        "Merge rare levels, or use --family gaussian."
    )


def _moves(design: DesignMatrix, step: Floats, term: DesignTerm) -> bool:
    """Whether a step in one term's coefficients moves the predictions."""
    alone = np.zeros(design.width)
    alone[design.spans[term]] = step[design.spans[term]]
    return bool(design.rows / design.sums.weight * alone @ (design.sums.gram @ alone) > 1e-4)


def _leaves_effect_finite(model: Regression, diverging: frozenset[DesignTerm]) -> bool:
    """Rows that other terms predict perfectly say nothing of the exposure, and the remaining rows still do."""
    own = [term for term in model.terms if term.has_exposure]
    return model.response == OUTCOME and bool(own) and diverging.isdisjoint(own) and model.r2 < 1 - 1e-6


def _start(design: DesignMatrix, terms: tuple[DesignTerm, ...], family: Family, response: str) -> Floats | None:
    """From a pilot's solution, a large table takes half as many passes."""
    pilot = design.pilot()
    if pilot is None or not np.array_equal(pilot.inverse(terms).kept, design.inverse(terms).kept):
        return None
    try:
        model = regress(pilot, terms, family, response)
    except CannotFit:
        return None
    return None if model.diverging else model.coefficients


def _newton_sums(
    family: Family, response: str, average: float, coefficients: Floats | None, block: Block
) -> tuple[Any, ...]:
    observed, weights = block.part.responses[response], block.weights
    if coefficients is None:
        start = (observed + average) / 2
        linear = np.log(start / (1 - start)) if family == "binomial" else np.log(start)
    else:
        linear = block.times(coefficients)
    mean = mean_of(family, linear)
    slope, residuals = slope_of(family, mean) * weights, observed - mean
    if family == "binomial":
        likelihood = observed * linear - np.maximum(linear, 0) - np.log1p(np.exp(-np.abs(linear)))
    else:
        likelihood = xlogy(observed, mean) - mean - gammaln(observed + 1)
    target = block.against(slope * linear + weights * residuals)
    return block.gram(slope), target, float(weights @ residuals**2), float(-2 * weights @ likelihood)
