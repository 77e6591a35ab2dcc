"""Augmented inverse probability weighting (Robins, Rotnitzky and Zhao 1994), cross-fitted."""

from dataclasses import replace

import numpy as np

from auditor.estimators.shared.adjustment import by_recommended_set
from auditor.estimators.shared.cross_fitting import CLIP, CrossFit, Split, median_of_splits
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.identification import Inputs
from auditor.results.numbers import MethodResult


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, (raw,), _ = context.prepare(inputs["covariates"], inputs["covariates"], binary=True)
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

    result = median_of_splits(data, raw, context.tuning, split)
    if count := result.details["clipped"]:
        return replace(result, warnings=(f"{count:,} propensities were clipped to 1% or 99%.",))
    return result


ESTIMATOR = Estimator(
    name="aipw",
    title="Doubly robust weighting",
    identify=by_recommended_set,
    estimate=_estimate,
    compare_with_fit=True,
)
