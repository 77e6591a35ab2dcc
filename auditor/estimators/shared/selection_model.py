"""Who is selected: the first stage of each correction for selection."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy.special import expit, log_ndtr, ndtr

from auditor.errors import CannotFit
from auditor.estimators.shared.bootstrap import bootstrap
from auditor.estimators.shared.estimation_data import EstimationData, MatrixFit, Tuning
from auditor.records import record
from auditor.stats.rows import Floats, Indices
from auditor.stats.uncertainty import Sampling

if TYPE_CHECKING:
    from statsmodels.base.model import LikelihoodModel


@record
class Selection:
    """The whole table, or the selected rows followed by a sample of the population."""

    selected: Floats
    causes: Floats
    places: Indices
    """Where the rows of the outcome's equation are among these."""
    clusters: Indices | None = None
    share: float | None = None
    """Given when the other rows are a sample of the whole population: the share of it that is selected."""
    weights: Floats | None = None

    @property
    def odds(self) -> float:
        """With a population sample, a row's odds of being from the selected table are this times its chance."""
        assert self.share is not None
        return float(self.selected.sum() / (1 - self.selected).sum() / self.share)

    @property
    def in_population(self) -> np.ndarray:
        """Which rows stand for the whole population."""
        return self.selected == 0 if self.share else np.ones(len(self.selected), dtype=bool)

    @property
    def sampling(self) -> Sampling:
        """How many rows and clusters there are, selected or not."""
        return Sampling(len(self.selected), None if self.clusters is None else int(self.clusters.max()) + 1)

    def take(self, data: EstimationData, rows: Indices) -> tuple[EstimationData, Selection]:
        """These rows, which may repeat, with those of the outcome's equation that are among them."""
        row_in_data = np.full(len(self.selected), -1)
        row_in_data[self.places] = np.arange(len(self.places))
        places = np.flatnonzero(row_in_data[rows] >= 0)
        return data.take(row_in_data[rows[places]]), replace(
            self,
            selected=self.selected[rows],
            causes=self.causes[rows],
            places=places,
            clusters=None if self.clusters is None else self.clusters[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def bootstrap(
        self, data: EstimationData, estimate: Callable[[EstimationData, Selection, Indices], float], tuning: Tuning
    ) -> tuple[float, dict[str, int]]:
        """Resamples all rows, selected or not. `estimate` also gets which rows were drawn."""
        return bootstrap(lambda rows: estimate(*self.take(data, rows), rows), len(self.selected), self.clusters, tuning)


class SelectionFit:
    """The chance of selection given its causes, by maximum likelihood."""

    def __init__(self, selection: Selection, link: Literal["logit", "probit"]) -> None:
        # This also finds collinear columns, and refuses separation.
        scaled = selection.causes / selection.causes.std(axis=0).clip(1e-300)
        first = MatrixFit(scaled, selection.selected, "binomial", selection.weights)
        kept = first.model.bread.kept
        self.matrix = first.matrix[:, kept]
        chance_of, start = (expit, 1.0) if link == "logit" else (ndtr, 0.6)
        if selection.share is None:
            model = _one_sample(selection, self.matrix, link)
        else:
            model = _two_samples(selection, self.matrix, chance_of)
        with warnings.catch_warnings(action="ignore"):
            method = "newton" if selection.share is None else "bfgs"
            fitted = model.fit(start * first.model.coefficients[kept], method=method, maxiter=200, disp=False)
        if not fitted.mle_retvals["converged"] or fitted.normalized_cov_params is None:
            raise CannotFit("the model of selection does not converge.")
        self.index: Floats = self.matrix @ fitted.params
        self.chance: Floats = chance_of(self.index)
        self.covariance: Floats = fitted.cov_params()
        self.influence: Floats = model.score_obs(fitted.params) @ self.covariance


def _one_sample(selection: Selection, matrix: Floats, link: Literal["logit", "probit"]) -> LikelihoodModel:
    """Only statsmodels' GLM takes weights, and it is the slower to set up."""
    from statsmodels.discrete.discrete_model import Logit, Probit
    from statsmodels.genmod.families import Binomial, links
    from statsmodels.genmod.generalized_linear_model import GLM

    if selection.weights is None:
        return (Logit if link == "logit" else Probit)(selection.selected, matrix, check_rank=False)
    family = Binomial(links.Logit() if link == "logit" else links.Probit())
    return GLM(selection.selected, matrix, family, var_weights=selection.weights)


def _two_samples(selection: Selection, matrix: Floats, chance_of: Callable[[Floats], Floats]) -> LikelihoodModel:
    """The likelihood of which table a row came from."""
    from statsmodels.base.model import GenericLikelihoodModel

    class TwoSamples(GenericLikelihoodModel):  # type: ignore[misc]
        def loglikeobs(self, coefficients: Floats) -> Floats:
            odds = selection.odds * np.maximum(chance_of(matrix @ coefficients), 1e-300)
            return np.asarray(selection.selected * np.log(odds) - np.log1p(odds))

    return TwoSamples(selection.selected, matrix)


def mills_ratio(index: Floats) -> Floats:
    """The inverse Mills ratio: the normal density over the normal distribution function."""
    return np.asarray(np.exp(-(index**2) / 2 - np.log(2 * np.pi) / 2 - log_ndtr(index)))
