"""Double machine learning: the partially linear model, and augmented weighting (Robins, Rotnitzky and Zhao 1994)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.estimation_data import EstimationData, Tuning
from auditor.estimators.learners import CLIP, CrossFit, folds_for
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats

Split = tuple[float, Floats, dict[str, Any]]
"""The estimate from one division into folds, its influence function, and details."""


def dml(data: EstimationData, raw: Floats, tuning: Tuning) -> MethodResult:
    def split(crossfit: CrossFit) -> Split:
        (outcome, of_outcome), (exposure, of_exposure) = map(crossfit.predict, (data.outcome, data.exposure))
        unexplained, free = data.outcome - outcome, data.exposure - exposure
        if free @ free < 1e-10 * len(free) * data.exposure.var():
            raise CannotFit("the exposure follows exactly from the covariates.")
        estimate = float(unexplained @ free / (free @ free))
        influence = free * (unexplained - estimate * free) / np.mean(free**2)
        return estimate, influence, {"learners": {"outcome": of_outcome, "exposure": of_exposure}}

    return _over_splits(data, raw, tuning, split)


def aipw(data: EstimationData, raw: Floats, tuning: Tuning) -> MethodResult:
    exposed, outcome = data.exposure, data.outcome

    def split(crossfit: CrossFit) -> Split:
        (treated, of_treated), (untreated, of_untreated) = (crossfit.predict(outcome, exposed == arm) for arm in (1, 0))
        score, of_exposure = crossfit.predict(exposed)
        clipped = np.clip(score, CLIP, 1 - CLIP)
        effects = treated - untreated + exposed * (outcome - treated) / clipped
        effects -= (1 - exposed) * (outcome - untreated) / (1 - clipped)
        learners = {"exposed": of_treated, "unexposed": of_untreated, "exposure": of_exposure}
        return (
            float(effects.mean()),
            effects - effects.mean(),
            {"learners": learners, "clipped": int((clipped != score).sum())},
        )

    return _over_splits(data, raw, tuning, split)


def _over_splits(data: EstimationData, raw: Floats, tuning: Tuning, split: Callable[[CrossFit], Split]) -> MethodResult:
    estimates, variances = np.empty(tuning.repeats), np.empty(tuning.repeats)
    for repeat in range(tuning.repeats):
        folds = folds_for(data.exposure, data.part.clusters, tuning, repeat)
        estimates[repeat], influence, details = split(CrossFit(data.controls.matrix, raw, folds, tuning))
        variances[repeat] = data.error(influence / len(influence), 1) ** 2
        tuning.progress((repeat + 1) / tuning.repeats)
    estimate = float(np.median(estimates))
    warnings = [f"{details['clipped']:,} propensities were clipped to 1% or 99%."] if details.get("clipped") else []
    return data.result(
        estimate, float(np.sqrt(np.median(variances + (estimates - estimate) ** 2))), 1, warnings, **details
    )
