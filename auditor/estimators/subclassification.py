"""Comparing the arms within strata of the propensity (Rosenbaum and Rubin 1984)."""

from functools import partial

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.shared.adjustment import by_recommended_set
from auditor.estimators.shared.estimation_data import EstimationData
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.propensity import with_overlap
from auditor.estimators.shared.remarks import comparison_of_arms
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats, Indices

_STRATA = 10


def _compare_arms(data: EstimationData, score: Floats) -> MethodResult:
    exposed, outcome = data.exposure.astype(np.intp), data.outcome
    strata = _strata(score.round(12), exposed, data.part.weights)
    cells = 2 * strata + exposed
    sizes, target = np.bincount(cells), data.weights * data.target
    within_cell = data.weights / np.bincount(cells, data.weights)[cells]
    weights = np.bincount(strata, target)[strata] / target.sum() * within_cell * (2 * exposed - 1)
    residuals = outcome - np.bincount(cells, within_cell * outcome)[cells]
    influence = weights * residuals * np.sqrt(sizes / (sizes - 1))[cells]
    error = float(np.linalg.norm(influence)) if data.part.clusters is None else data.error(influence, 1)
    return data.result(float(weights @ outcome), error, len(sizes) // 2 + 1, strata=len(sizes) // 2)


def _strata(score: Floats, exposed: Indices, weights: Floats | None) -> Indices:
    """Quantile strata, each joined to the next until it has two rows in each arm."""
    shares = np.arange(1, _STRATA) / _STRATA
    cuts = np.quantile(score, shares, method="linear" if weights is None else "inverted_cdf", weights=weights)
    strata = np.searchsorted(cuts, score)
    merged, finished, counts = np.zeros(_STRATA, dtype=np.intp), 0, np.zeros(2)
    for stratum in range(_STRATA):
        merged[stratum] = finished
        counts += np.bincount(exposed[strata == stratum], minlength=2)
        if counts.min() >= 2:
            finished, counts = finished + 1, np.zeros(2)
    if not finished:
        raise CannotFit("subclassification needs two rows in each arm.")
    return np.minimum(merged, finished - 1)[strata]


ESTIMATOR = Estimator(
    name="subclassification",
    title="Propensity strata",
    identify=by_recommended_set,
    estimate=partial(with_overlap, _compare_arms),
    remarks=comparison_of_arms,
    aims_at_one_arm=True,
)
