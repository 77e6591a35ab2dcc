"""Heckman's (1979) two steps, with Greene's (1981) covariance."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import EstimationData, Tuning
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import Identification, Inputs
from auditor.estimators.shared.population import with_selection
from auditor.estimators.shared.remarks import failed_resamples
from auditor.estimators.shared.selection_graph import by_exclusion
from auditor.estimators.shared.selection_model import Selection, SelectionFit, mills_ratio
from auditor.results.numbers import MethodResult
from auditor.stats.effect import EffectEstimate
from auditor.stats.regression import is_binary
from auditor.stats.rows import Floats


def _identify(graph: GraphContext) -> Identification:
    return by_exclusion(graph, needs_exclusion=False, assumption="It also assumes jointly normal errors.")


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, selection = with_selection(context, inputs)
    result = _two_steps(data, selection, context.tuning)
    if inputs["selection_causes"] <= inputs["covariates"].union(context.plan.exposures):
        warning = f"The other regressors explain {result.details['mills_r2']:.1%} of the correction term."
        result = replace(result, warnings=(*result.warnings, warning))
    if is_binary(data.outcome):
        return replace(result, justified=False, why="A 0/1 outcome cannot have the normal errors that it assumes.")
    return result


def _two_steps(data: EstimationData, selection: Selection, tuning: Tuning) -> MethodResult:
    probit = SelectionFit(selection, "probit")
    index = probit.index[selection.places]
    ratio = mills_ratio(index)
    effect, shrinkage = data.effect("gaussian", ratio[:, None]), ratio * (ratio + index)
    model = effect.model
    if not len(columns := model.kept_of(model.terms[-1:])):
        raise CannotFit(
            "the chance of selection follows exactly from the features, so there is nothing to correct with."
        )
    mean_shrinkage = float(np.average(shrinkage, weights=data.weights))
    theta = float(model.coefficients[columns[0]])
    variance = model.residual_squares / len(index) + theta**2 * mean_shrinkage
    warnings = [] if theta**2 <= variance else ["The estimate of ρ lay beyond ±1, and was clipped."]
    rho = float(np.clip(theta / np.sqrt(variance), -1, 1))

    matrix = model.design.by_row(lambda block: block.matrix)
    link = matrix.T * shrinkage @ probit.matrix[selection.places]
    meat = matrix.T * (1 - rho**2 * shrinkage) @ matrix + rho**2 * link @ probit.covariance @ link.T
    covariance = variance * model.bread.dense @ meat @ model.bread.dense
    error, details = float(np.sqrt(effect.gradient @ covariance @ effect.gradient)), dict[str, int]()
    t = theta / np.sqrt(covariance[columns[0], columns[0]])
    # Greene's formula is for independent rows of equal weight.
    if selection.clusters is not None or selection.weights is not None or tuning.bootstrap:
        error, details = selection.bootstrap(data, _point_estimate, tuning)
        t = theta / data.error(matrix @ model.bread.dense[columns[0]] * model.design.by_row(model.scores), model.rank)

    plain, of_ratio = data.effect("gaussian"), data.effect("gaussian", outcome=ratio)
    by_rho = _by_rho(plain, of_ratio, mean_shrinkage, data.weights)
    return data.result(
        effect.estimate,
        error,
        model.rank,
        warnings,
        by_rho=by_rho,
        sign_changes_at=_sign_change(by_rho),
        **details,
        rho=rho,
        rho_t=float(t),
        rho_p=float(2 * ndtr(-abs(t))),
        mills_r2=of_ratio.model.r2,
    )


def _point_estimate(data: EstimationData, selection: Selection, _: object) -> float:
    return data.effect(
        "gaussian", mills_ratio(SelectionFit(selection, "probit").index[selection.places])[:, None]
    ).estimate


def _by_rho(plain: EffectEstimate, of_ratio: EffectEstimate, shrinkage: float, weights: Floats) -> dict[str, float]:
    """The estimate if the errors' correlation were known. The fixed point of θ is the root of a quadratic."""
    outcome, ratio = (each.model.design.by_row(each.model.scores) / np.sqrt(weights) for each in (plain, of_ratio))
    found = {}
    for rho in np.arange(-9, 10) / 10:
        scale = rho**2 / len(outcome) / (1 - rho**2 * shrinkage)
        square, middle, constant = 1 - scale * ratio @ ratio, scale * outcome @ ratio, scale * outcome @ outcome
        if square > 0:
            theta = (np.sign(rho) * np.sqrt(middle**2 + square * constant) - middle) / square
            found[f"{rho:g}"] = float(plain.estimate - theta * of_ratio.estimate)
    return found


def _sign_change(by_rho: dict[str, float]) -> float | None:
    for (low, before), (high, after) in pairwise(by_rho.items()):
        if before * after < 0:
            return float(low) + (float(high) - float(low)) * before / (before - after)
    return None


def _remarks(result: MethodResult) -> Iterator[str]:
    rho, t = result.details["rho"], result.details["rho_t"]
    yield f"The errors of selection and of the outcome have an estimated correlation of ρ = {rho:.2f} (t = {t:.1f})."
    yield from failed_resamples(result)


ESTIMATOR = Estimator(
    name="heckman",
    title="Heckman correction",
    identify=_identify,
    estimate=_estimate,
    remarks=_remarks,
)
