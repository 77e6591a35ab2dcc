"""Inverse probability weighting (Lunceford and Davidian 2004)."""

from functools import partial

from auditor.estimators.shared.adjustment import by_recommended_set
from auditor.estimators.shared.estimation_data import EstimationData
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.propensity import compared, contrasts_of, weighted_means, with_overlap
from auditor.estimators.shared.remarks import comparison_of_arms, effective_rows
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats


def _compare_arms(data: EstimationData, score: Floats) -> MethodResult:
    means = weighted_means(data, score, data.controls.matrix)
    estimates, influence = contrasts_of(*means, data.measure)
    return compared(data, estimates, data.errors(influence, 2), 2)


ESTIMATOR = Estimator(
    name="ipw",
    title="Propensity weighting",
    identify=by_recommended_set,
    estimate=partial(with_overlap, _compare_arms),
    remarks=lambda result: (*comparison_of_arms(result), *effective_rows(result)),
    aims_at_one_arm=True,
)
