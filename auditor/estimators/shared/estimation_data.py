"""What every method is given, and the small fits that they are made of."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from auditor.errors import CannotFit
from auditor.records import record
from auditor.results.common import Estimand, Measure
from auditor.results.numbers import MethodResult
from auditor.stats.design import INTERCEPT, DesignFactor, DesignMatrix, DesignTerm, require_room
from auditor.stats.effect import Contrast, EffectEstimate, average_effects
from auditor.stats.families import Family
from auditor.stats.overlap import target_share
from auditor.stats.regression import is_binary, mean_of, regress
from auditor.stats.rows import EXPOSURE, OUTCOME, Floats, Indices, InMemory, Part
from auditor.stats.uncertainty import Sampling

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    Learners: TypeAlias = BaseEstimator | Sequence[BaseEstimator]

_EXTRA = "\0extra"


@dataclass(frozen=True)
class Tuning:
    """The options that the methods share."""

    seed: int = 0
    learner: Learners | None = None
    folds: int | Sequence[Hashable] = 5
    """A number of folds, or each row's fold."""
    repeats: int = 1
    bootstrap: int | None = None
    progress: Callable[[float], None] = lambda share: None


@record
class Regressors:
    """Plain columns, each of which belongs to a variable."""

    matrix: Floats
    owners: list[str]
    """The variable behind each column."""
    weights: Floats | None

    @property
    def variables(self) -> list[str]:
        """The owners, each once."""
        return sorted(set(self.owners))

    def of(self, variables: Iterable[str]) -> Floats:
        """The columns of these variables."""
        return self.matrix[:, np.isin(self.owners, list(variables))]

    def behind(self, chosen: np.ndarray) -> tuple[str, ...]:
        """The variables that own a column in the mask `chosen`."""
        return tuple(sorted({owner for owner, is_chosen in zip(self.owners, chosen, strict=True) if is_chosen}))

    @property
    def standardised(self) -> Floats:
        """Each column with a variance of one."""
        return standardised(self.matrix, self.weights)


def centred(values: Floats, weights: Floats | None) -> Floats:
    """Each column less its weighted mean."""
    return np.asarray(values - np.average(values, axis=0, weights=weights))


def spread_of(values: Floats, weights: Floats | None) -> Floats:
    """Each column's weighted standard deviation."""
    return np.asarray(np.sqrt(np.average(centred(values, weights) ** 2, axis=0, weights=weights)))


def standardised(values: Floats, weights: Floats | None) -> Floats:
    """Each column with a weighted mean of zero and a weighted variance of one."""
    return centred(values, weights) / spread_of(values, weights)


def columns_of(terms: Iterable[DesignTerm], part: Part) -> Regressors:
    """Centred, without constants, and without the dummy of a category's baseline."""
    terms = list(terms)
    require_room(terms)
    weights = np.ones(part.size) if part.weights is None else part.weights
    blocks, owners = [np.empty((part.size, 0))], []
    for term in terms:
        block = term.columns(part)
        if len(term.factors) == 1 and term.factors[0].has_levels:
            block = block[:, :-1]
        block = block[:, np.ptp(block, axis=0) > 0]
        blocks.append(block - weights @ block / weights.sum())
        owners += [":".join(sorted(term.variables))] * block.shape[1]
    return Regressors(np.hstack(blocks), owners, part.weights)


class MatrixFit:
    """A regression on a plain matrix and an intercept."""

    def __init__(
        self, matrix: Floats, response: Floats, family: Family = "gaussian", weights: Floats | None = None
    ) -> None:
        terms = [INTERCEPT, DesignTerm("the columns", (DesignFactor(0, matrix.shape[1]),))]
        self.design = DesignMatrix(terms, InMemory(Part(len(response), {0: matrix}, {OUTCOME: response}, weights)))
        self.model = regress(self.design, terms, family)
        self.slopes = self.model.coefficients[1:]
        self.fitted = self.predict(matrix)
        self.residuals = response - self.fitted

    def predict(self, matrix: Floats) -> Floats:
        """The mean response for new rows."""
        linear = self.model.coefficients[0] + (matrix - self.design.shift[1:]) @ self.slopes
        return mean_of(self.model.family, linear)

    @cached_property
    def matrix(self) -> Floats:
        """The intercept and the centred columns."""
        return self.design.by_row(lambda block: block.matrix)

    @cached_property
    def influence(self) -> Floats:
        """Each row's part of each coefficient's error, the intercept's first."""
        return self.matrix @ self.model.bread.dense * self.design.by_row(self.model.scores)[:, None]


@record
class EstimationData:
    """The complete rows of one method, all in memory. Their weights, if they have any, have a mean of one."""

    part: Part
    terms: tuple[DesignTerm, ...]
    """The outcome's equation, with the intercept and the exposure."""
    contrast: Contrast
    family: Family
    measure: Measure
    estimand: Estimand

    @property
    def outcome(self) -> Floats:
        """One value for each row."""
        return self.part.responses[OUTCOME]

    @property
    def exposure(self) -> Floats:
        """One value for each row: 0 or 1 if it has two levels."""
        return self.part.responses[EXPOSURE]

    @cached_property
    def weights(self) -> Floats:
        """One value for each row: all ones if they have no weights."""
        return np.ones(self.part.size) if self.part.weights is None else self.part.weights

    @property
    def target(self) -> Floats:
        """One for each row that the estimand is about, and zero for the others."""
        return target_share(self.exposure, self.estimand)

    def regress(self, matrix: Floats, response: Floats) -> MatrixFit:
        """Least squares, under the rows' weights."""
        return MatrixFit(matrix, response, weights=self.part.weights)

    @cached_property
    def controls(self) -> Regressors:
        """The columns of the terms that do not involve the exposure."""
        return columns_of((term for term in self.terms if not term.has_exposure), self.part)

    @property
    def sampling(self) -> Sampling:
        """How many rows and clusters the errors rest on."""
        return Sampling(self.part.size, InMemory(self.part).clusters)

    def take(self, rows: Indices) -> EstimationData:
        """These rows, which may repeat, with their clusters numbered anew."""
        part = self.part.take(rows)
        clusters = None if part.clusters is None else np.unique(part.clusters, return_inverse=True)[1]
        weights = None if part.weights is None else part.weights / part.weights.mean()
        return replace(self, part=replace(part, clusters=clusters, weights=weights))

    def effect(
        self, family: Family, extra: Floats | None = None, weights: Floats | None = None, outcome: Floats | None = None
    ) -> EffectEstimate:
        """G-computation in the outcome's equation. `extra` columns are the model's last term, and are held fixed.

        `weights` multiply the rows' own.
        """
        part, terms = self.part, list(self.terms)
        if weights is not None:
            part = replace(part, weights=self.weights * weights)
        if outcome is not None:
            part = replace(part, responses={OUTCOME: outcome})
        if extra is not None:
            part = replace(part, values={**part.values, _EXTRA: extra})
            terms.append(DesignTerm("the added columns", (DesignFactor(_EXTRA, extra.shape[1]),)))
        design = DesignMatrix(terms, InMemory(part), may_absorb=False)
        return average_effects([regress(design, terms, family)], self.contrast)[0]

    def error(self, influence: Floats, rank: int) -> float:
        """The standard error from each row's influence, summed by cluster. `rank` counts the parameters."""
        return self.sampling.standard_error(influence, self.part.clusters, rank)

    def errors(self, influence: Floats, rank: int) -> Floats:
        """As `error`, for a column of influences on each of several estimates."""
        return np.asarray(np.sqrt(np.diag(self.sampling.covariance(influence, self.part.clusters, rank))))

    def result(
        self, estimate: float, error: float, rank: int, warnings: Iterable[str] = (), **details: object
    ) -> MethodResult:
        """An estimate with its 95% interval. The `details` become keys of the JSON."""
        if not np.isfinite(estimate + error):
            raise CannotFit("the estimate or its error is not a finite number on this data.")
        interval = self.sampling.interval(estimate, error, rank)
        return MethodResult(
            float(estimate), float(error), interval, n=self.part.size, warnings=tuple(warnings), details=details
        )

    def adjusted_for(self, columns: Floats, warnings: Iterable[str] = (), **details: object) -> MethodResult:
        """The effect given these columns and no others."""
        effect = replace(self, terms=tuple(term for term in self.terms if not term.variables)).effect(
            self.family, columns
        )
        error = self.error(effect.model.design.by_row(effect.influence), effect.model.rank)
        return self.result(effect.estimate, error, effect.model.rank, warnings, **details)

    @property
    def linear_notes(self) -> list[str]:
        """For a method whose equations are linear whatever the variables are."""
        binary = [name for name in (OUTCOME, EXPOSURE) if is_binary(self.part.responses[name])]
        return [f"It uses a linear working model for the 0/1 {' and '.join(binary)}."] if binary else []
