"""The outcome-adaptive lasso (Shortreed and Ertefaie 2017)."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from auditor.errors import CannotFit
from auditor.estimators.shared.adjustment import among_candidates
from auditor.estimators.shared.bootstrap import bootstrap
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import EstimationData, centred, standardised
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.identification import Inputs
from auditor.estimators.shared.lasso import solve_lasso
from auditor.estimators.shared.propensity import arm_weights, weighted_means
from auditor.estimators.shared.remarks import failed_resamples, selected_variables
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats

_EXPONENTS = (-10, -5, -2, -1, -0.75, -0.5, -0.25, 0.25, 0.49)
_LOG_PENALTY_RANGE = (-20, 30)
_DIFFERENCE = np.array([-1.0, 1.0])


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, tuning = context.candidates(inputs["candidates"], binary=True), context.tuning
    score, chosen, exponent = _best_propensity(data)
    # Given which columns it keeps, the lasso responds to a row as the plain logit on those columns does.
    means, influence = weighted_means(data, score, data.controls.matrix[:, chosen])
    estimate, error, details = means @ _DIFFERENCE, data.error(influence @ _DIFFERENCE, 2), dict[str, int]()
    if tuning.bootstrap:

        def again(rows: np.ndarray) -> float:
            resample = data.take(rows)
            return float(resample.outcome @ arm_weights(resample, _best_propensity(resample)[0]) @ _DIFFERENCE)

        error, details = bootstrap(again, data.part.size, data.part.clusters, tuning)
    selected = data.controls.behind(chosen)
    return data.result(
        estimate, error, 2, warnings=(), selected=selected, selected_for_exposure=selected, exponent=exponent, **details
    )


def _best_propensity(data: EstimationData) -> tuple[Floats, np.ndarray, float]:
    matrix, exposed = data.controls.standardised, data.exposure
    outcome = standardised(data.outcome, data.part.weights)
    importance = np.abs(data.regress(np.column_stack([exposed, matrix]), outcome).slopes[1:])
    found = []
    for exponent in _EXPONENTS:
        logs = exponent * np.log(len(exposed)) - 2 * (3 - exponent) * np.log(np.maximum(importance, 1e-300))
        if fit := _penalised_logit(matrix, exposed, data.weights, np.exp(np.clip(logs, *_LOG_PENALTY_RANGE))):
            score, coefficients = fit
            imbalance = importance @ np.abs(arm_weights(data, score) @ _DIFFERENCE @ matrix)
            found.append((imbalance, (score, coefficients != 0, exponent)))
    if not found:
        raise CannotFit("the penalised logit does not converge: the candidates predict the exposure perfectly.")
    return min(found, key=lambda entry: entry[0])[1]


def _penalised_logit(
    matrix: Floats, exposed: Floats, own_weights: Floats, penalties: Floats
) -> tuple[Floats, Floats] | None:
    """Newton's method with a lasso for each step. Centring by the weights leaves the intercept free."""
    linear = np.full(len(exposed), logit(np.average(exposed, weights=own_weights)))
    for _ in range(30):
        score = expit(linear)
        variance = np.maximum(score * (1 - score), 1e-10)
        working, weights = linear + (exposed - score) / variance, own_weights * variance
        columns = centred(matrix, weights)
        coefficients = solve_lasso(columns.T * weights @ columns, weights * working @ columns, penalties)
        previous, linear = linear, np.average(working, weights=weights) + columns @ coefficients
        if np.abs(linear - previous).max() < 1e-5:
            return expit(linear), coefficients
    return None


def _remarks(result: MethodResult) -> Iterator[str]:
    yield from selected_variables(result)
    yield from failed_resamples(result)


ESTIMATOR = Estimator(
    name="oal",
    title="Outcome-adaptive lasso",
    identify=among_candidates,
    estimate=_estimate,
    remarks=_remarks,
    compare_with_fit=True,
)
