"""Out-of-fold predictions (Chernozhukov et al. 2018), by the better of a GLM and boosted trees, or a given learner."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import xlogy
from threadpoolctl import ThreadpoolController

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_data import EstimationData, MatrixFit, Tuning
from auditor.records import record
from auditor.results.numbers import MethodResult
from auditor.stats.regression import is_binary
from auditor.stats.rows import Floats, Indices

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from auditor.estimators.shared.estimation_data import Learners

GLM, TREES = "GLM", "boosted trees"
CLIP = 0.01

Split = tuple[float, Floats, dict[str, object]]
"""The estimate from one division into folds, its influence function, and details."""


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
                found[GLM] = self._by_fold(self.terms, response, among, _logit if binary else _linear)
        if only != GLM and self.raw.shape[1]:
            found[TREES] = self._learnt(_trees(binary=binary), response, among)
        best = min(found, key=lambda name: _loss(response[among], found[name][among], binary=binary))
        return found[best], best

    def _learnt(self, learner: BaseEstimator, response: Floats, among: np.ndarray) -> Floats:
        from sklearn.base import clone, is_classifier

        unseeded = [
            name for name, value in learner.get_params().items() if name.endswith("random_state") and value is None
        ]
        learner = clone(learner).set_params(**dict.fromkeys(unseeded, self.tuning.seed))

        openmp = ThreadpoolController().select(user_api="openmp")

        def learn(known: Floats, answers: Floats, new: Floats) -> Floats:
            with openmp.limit(limits=1):
                fitted = clone(learner).fit(known, answers)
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
        learn: Callable[[Floats, Floats, Floats], Floats],
        each: Callable[..., Iterable[None]] = map,
    ) -> Floats:
        predictions = np.empty(len(response))

        def fill(fold: int) -> None:
            held_out = self.folds == fold
            training = among & ~held_out
            if training.sum() < 2:
                raise CannotFit("there are too few rows to cross-fit.")
            predictions[held_out] = learn(matrix[training], response[training], matrix[held_out])

        list(each(fill, np.unique(self.folds)))
        return predictions


def median_of_splits(
    data: EstimationData, raw: Floats, tuning: Tuning, split: Callable[[CrossFit], Split]
) -> MethodResult:
    """The median estimate over repeated divisions into folds, with an error that counts their spread."""
    estimates, variances = np.empty(tuning.repeats), np.empty(tuning.repeats)
    for repeat in range(tuning.repeats):
        folds = folds_for(data.exposure, data.part.clusters, tuning, repeat)
        estimates[repeat], influence, details = split(CrossFit(data.controls.matrix, raw, folds, tuning))
        variances[repeat] = data.error(influence / len(influence), 1) ** 2
        tuning.progress((repeat + 1) / tuning.repeats)
    estimate = float(np.median(estimates))
    error = float(np.sqrt(np.median(variances + (estimates - estimate) ** 2)))
    return data.result(estimate, error, 1, warnings=(), **details)


def _linear(known: Floats, answers: Floats, new: Floats) -> Floats:
    return MatrixFit(known, answers).predict(new)


def _logit(known: Floats, answers: Floats, new: Floats) -> Floats:
    return MatrixFit(known, answers, "binomial").predict(new)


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


def _loss(observed: Floats, predicted: Floats, *, binary: bool) -> float:
    if not binary:
        return float(np.mean((observed - predicted) ** 2))
    chance = np.clip(predicted, 1e-12, 1 - 1e-12)
    return -float(np.mean(xlogy(observed, chance) + xlogy(1 - observed, 1 - chance)))
