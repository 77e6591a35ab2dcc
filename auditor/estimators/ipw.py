"""Inverse probability weighting (Lunceford and Davidian 2004)."""

from functools import partial

from auditor.estimators.shared.adjustment import by_recommended_set
from auditor.estimators.shared.estimation_data import EstimationData
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.propensity import propensity, weighted_difference, with_overlap
from auditor.estimators.shared.remarks import effective_rows
from auditor.results.numbers import MethodResult


def _compare_arms(data: EstimationData) -> MethodResult:
    model = propensity(data)
    estimate, treated, untreated = weighted_difference(data, model.fitted)
    pull = (treated * (1 - model.fitted) + untreated * model.fitted) @ model.matrix
    return data.result(estimate, data.error(treated - untreated - model.influence @ pull, 2), 2)


ESTIMATOR = Estimator(
    name="ipw",
    title="Propensity weighting",
    identify=by_recommended_set,
    estimate=partial(with_overlap, _compare_arms),
    remarks=effective_rows,
)
