"""Augmented inverse probability weighting (Robins, Rotnitzky and Zhao 1994; Hahn 1998), cross-fitted."""

from dataclasses import replace

import numpy as np

from auditor.estimators.shared.adjustment import by_recommended_set
from auditor.estimators.shared.cross_fitting import CLIP, CrossFit, Split, median_of_splits
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.identification import Inputs
from auditor.estimators.shared.propensity import compared, contrasts_of
from auditor.estimators.shared.remarks import comparison_of_arms
from auditor.results.numbers import MethodResult
from auditor.stats.overlap import balancing_weights

_ARMS = {"unexposed": 0, "exposed": 1}


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, (raw,), *_ = context.prepare(inputs["covariates"], inputs["covariates"], binary=True)
    exposed, outcome, estimand, target = data.exposure, data.outcome, data.estimand, data.target
    shares = data.weights / (data.weights @ target)

    def split(crossfit: CrossFit) -> Split:
        score, learner = crossfit.predict(exposed)
        clipped = np.clip(score, 0 if estimand == "att" else CLIP, 1 if estimand == "atu" else 1 - CLIP)
        weights, learners, outcomes = balancing_weights(exposed, clipped, estimand), {"exposure": learner}, []
        for name, arm in _ARMS.items():
            # The arm that the estimand is about shows its own outcomes, and needs no model.
            predicted, members = outcome, exposed == arm
            if target[~members].any():
                predicted, learners[name] = crossfit.predict(outcome, members)
            outcomes.append(target * predicted + members * weights * (outcome - predicted))
        means = shares @ np.transpose(outcomes)
        influence = shares[:, None] * (np.transpose(outcomes) - np.outer(target, means))
        details = {"learners": learners, "clipped": int((clipped != score).sum())}
        return *contrasts_of(means, influence, data.measure), details

    estimates, errors, details = median_of_splits(data, raw, context.tuning, split)
    result = compared(data, estimates, errors, 1)
    warnings = [f"{count:,} propensities were clipped to 1% or 99%."] if (count := details["clipped"]) else []
    return replace(result, details={**result.details, **details}, warnings=(*result.warnings, *warnings))


ESTIMATOR = Estimator(
    name="aipw",
    title="Doubly robust weighting",
    identify=by_recommended_set,
    estimate=_estimate,
    remarks=comparison_of_arms,
    compare_with_fit=True,
    aims_at_one_arm=True,
)
