"""Double machine learning in the partially linear model (Chernozhukov et al. 2018)."""

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.shared.adjustment import by_recommended_set
from auditor.estimators.shared.cross_fitting import CrossFit, Split, median_of_splits
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.identification import Inputs
from auditor.results.numbers import MethodResult


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, (raw,), *_ = context.prepare(inputs["covariates"], inputs["covariates"])

    def split(crossfit: CrossFit) -> Split:
        (outcome, of_outcome), (exposure, of_exposure) = map(crossfit.predict, (data.outcome, data.exposure))
        unexplained, free = data.outcome - outcome, data.exposure - exposure
        weighted = data.weights * free
        if weighted @ free < 1e-10 * len(free) * data.exposure.var():
            raise CannotFit("the exposure follows exactly from the covariates.")
        estimate = weighted @ unexplained / (weighted @ free)
        influence = weighted * (unexplained - estimate * free) / (weighted @ free)
        return np.array([estimate]), influence, {"learners": {"outcome": of_outcome, "exposure": of_exposure}}

    (estimate,), (error,), details = median_of_splits(data, raw, context.tuning, split)
    return data.result(estimate, error, 1, warnings=(), **details)


ESTIMATOR = Estimator(
    name="dml",
    title="Double machine learning",
    identify=by_recommended_set,
    estimate=_estimate,
    compare_with_fit=True,
)
