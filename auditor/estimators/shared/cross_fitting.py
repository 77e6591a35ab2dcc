"""Out-of-fold predictions (Chernozhukov et al. 2018), by the better of a GLM and boosted trees, or a given learner."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import xlogy
from threadpoolctl import ThreadpoolController

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_data import EstimationData, MatrixFit, Tuning
from auditor.estimators.shared.identification import AnswersAnotherQuestion
from auditor.records import record
from auditor.stats.families import Family
from auditor.stats.regression import is_binary
from auditor.stats.rows import Floats, Indices

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from auditor.estimators.shared.estimation_data import Learners

GLM, TREES = "GLM", "boosted trees"
CLIP = 0.01

Split = tuple[Floats, Floats, dict[str, object]]
"""The estimates from one division into folds, each row's part of each one's error, and details."""


def folds_for(strata: Floats, clusters: Indices | None, tuning: Tuning, repeat: int = 0) -> Indices:
    """Each row's fold. Clusters stay whole; without them, a 0/1 `strata` is spread evenly."""
    if not isinstance(tuning.folds, int):
        if len(tuning.folds) != len(strata):
            raise CannotFit(f"folds= has {len(tuning.folds):,} labels for {len(strata):,} complete rows.")
        return np.unique(np.asarray(tuning.folds), return_inverse=True)[1]
    random = np.random.default_rng([tuning.seed, repeat])
    if clusters is not None:
        return random.permutation(int(clusters.max()) + 1)[clusters] % tuning.folds
    order = np.lexsort([random.random(len(strata)), *([strata] if is_binary(strata) else [])])
    return np.argsort(order) % tuning.folds


@record
class CrossFit:
    """One division into folds, each of which is predicted from the others."""

    terms: Floats
    """The model's own columns, for the GLM."""
    raw: Floats
    """The variables as they are, for any other learner."""
    folds: Indices
    tuning: Tuning
    weights: Floats | None

    def predict(self, response: Floats, among: np.ndarray | None = None, only: str | None = None) -> tuple[Floats, str]:
        """Predictions for every row, learnt `among` some rows, and which learner made them."""
        among = np.ones(len(response), dtype=bool) if among is None else among
        binary = is_binary(response)
        found = {}
        if self.tuning.learner is not None and self.raw.shape[1]:
            learner = _given_learner(self.tuning.learner, binary=binary)
            return self._learnt(learner, response, among), type(learner).__name__
        if only != TREES:
            with suppress(*([CannotFit] if self.raw.shape[1] and only is None else [])):
                glm = partial(_glm, "binomial" if binary else "gaussian")
                found[GLM] = self._by_fold(self.terms, response, among, glm)
        if only != GLM and self.raw.shape[1]:
            found[TREES] = self._learnt(_trees(binary=binary), response, among)
        weights = among if self.weights is None else among * self.weights
        best = min(found, key=lambda name: weights @ _losses(response, found[name], binary=binary))
        return found[best], best

    def _learnt(self, learner: BaseEstimator, response: Floats, among: np.ndarray) -> Floats:
        from sklearn.base import clone, is_classifier

        unseeded = [
            name for name, value in learner.get_params().items() if name.endswith("random_state") and value is None
        ]
        learner = clone(learner).set_params(**dict.fromkeys(unseeded, self.tuning.seed))

        openmp = ThreadpoolController().select(user_api="openmp")

        def learn(known: Floats, answers: Floats, weights: Floats | None, new: Floats) -> Floats:
            options = {} if weights is None else {_weights_keyword(learner): weights}
            with openmp.limit(limits=1):
                fitted = clone(learner).fit(known, answers, **options)
                if not is_classifier(learner):
                    return np.asarray(fitted.predict(new))
                return np.asarray(fitted.predict_proba(new)[:, -1] if np.ptp(answers) else answers[0])

        # A thread for each fold is faster than a learner's own threads within one. Threads that filter warnings
        # can leave the filters changed, unless they are put back here.
        with warnings.catch_warnings(), ThreadPoolExecutor(os.cpu_count()) as pool:
            return self._by_fold(self.raw, response, among, learn, pool.map)

    def _by_fold(
        self,
        matrix: Floats,
        response: Floats,
        among: np.ndarray,
        learn: Callable[[Floats, Floats, Floats | None, Floats], Floats],
        each: Callable[..., Iterable[None]] = map,
    ) -> Floats:
        predictions = np.empty(len(response))

        def fill(fold: int) -> None:
            held_out = self.folds == fold
            training = among & ~held_out
            if training.sum() < 2:
                raise CannotFit("there are too few rows to cross-fit.")
            weights = None if self.weights is None else self.weights[training]
            predictions[held_out] = learn(matrix[training], response[training], weights, matrix[held_out])

        list(each(fill, np.unique(self.folds)))
        return predictions


def median_of_splits(
    data: EstimationData, raw: Floats, tuning: Tuning, split: Callable[[CrossFit], Split]
) -> tuple[Floats, Floats, dict[str, object]]:
    """The median estimates over repeated divisions into folds, errors that count their spread, and details."""
    estimates, variances = [], []
    for repeat in range(tuning.repeats):
        folds = folds_for(data.exposure, data.part.clusters, tuning, repeat)
        found, influence, details = split(CrossFit(data.controls.matrix, raw, folds, tuning, data.part.weights))
        estimates.append(found)
        variances.append(data.errors(influence, 1) ** 2)
        tuning.progress((repeat + 1) / tuning.repeats)
    median = np.median(estimates, axis=0)
    return median, np.sqrt(np.median(variances + (estimates - median) ** 2, axis=0)), details


def _glm(family: Family, known: Floats, answers: Floats, weights: Floats | None, new: Floats) -> Floats:
    return MatrixFit(known, answers, family, weights).predict(new)


def _weights_keyword(learner: BaseEstimator) -> str:
    """A pipeline hands the weights to its last step, and a search hands on whatever it is given."""
    from sklearn.pipeline import Pipeline

    if isinstance(learner, Pipeline):
        name, last = learner.steps[-1]
        return f"{name}__{_weights_keyword(last)}"
    parameters = inspect.signature(learner.fit).parameters.values()
    if not any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters):
        raise AnswersAnotherQuestion(f"The rows have weights, and {type(learner).__name__} takes none.")
    return "sample_weight"


def _trees(*, binary: bool) -> BaseEstimator:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if binary else HistGradientBoostingRegressor
    return kind(max_depth=3, learning_rate=0.05, max_iter=200, min_samples_leaf=20, early_stopping=False)


def _given_learner(learner: Learners, *, binary: bool) -> BaseEstimator:
    from sklearn.base import is_classifier

    options = sorted(learner if isinstance(learner, tuple | list) else [learner], key=is_classifier)
    if not binary and is_classifier(options[0]):
        raise CannotFit("a classifier cannot predict a number. Give learner=(regressor, classifier).")
    return options[-1] if binary else options[0]


def _losses(observed: Floats, predicted: Floats, *, binary: bool) -> Floats:
    if not binary:
        return (observed - predicted) ** 2
    chance = np.clip(predicted, 1e-12, 1 - 1e-12)
    return np.asarray(-xlogy(observed, chance) - xlogy(1 - observed, 1 - chance))
