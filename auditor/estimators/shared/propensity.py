"""What the methods that compare two arms share: the propensity, its weights, and the contrast of two means."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import EstimationData, MatrixFit
from auditor.estimators.shared.identification import Inputs
from auditor.fitting.diagnostics import propensity_of
from auditor.results.common import Measure
from auditor.results.numbers import MethodResult
from auditor.stats.measures import exponentiated, link_of
from auditor.stats.overlap import balancing_weights, overlap
from auditor.stats.rows import Floats

ByPropensity = Callable[[EstimationData, Floats], MethodResult]
"""A method that is given each row's chance of exposure."""


def arm_weights(data: EstimationData, score: Floats) -> Floats:
    """A column for the untreated and one for the treated, each of which adds up to one."""
    weights = data.weights * balancing_weights(data.exposure, score, data.estimand)
    by_arm = weights[:, None] * np.column_stack([1 - data.exposure, data.exposure])
    return np.asarray(by_arm / by_arm.sum(axis=0))


def weighted_means(data: EstimationData, score: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """The two arms' weighted means, and each row's part of their errors (Lunceford and Davidian 2004).

    The `score` is from a logit on the `columns`. A row moves the means through that logit too.
    """
    weights = arm_weights(data, score)
    means = data.outcome @ weights
    direct = weights * (data.outcome[:, None] - means)
    score = np.clip(score, 1e-12, 1 - 1e-12)
    residuals, information = data.exposure - score, data.weights * score * (1 - score)
    # How the logarithm of a row's weight changes with the logit's linear predictor.
    slopes = {"ate": 0 * score, "att": 1 - score, "atu": -score}[data.estimand] - residuals
    pulls = [MatrixFit(columns, slopes * arm / information, weights=information).fitted for arm in direct.T]
    return means, direct + (data.weights * residuals)[:, None] * np.column_stack(pulls)


def contrasts_of(means: Floats, influence: Floats, measure: Measure) -> tuple[Floats, Floats]:
    """The two means, their difference and, where there is one, their log ratio; and a column of influences for each."""
    estimates, gradients = [*means, means[1] - means[0]], [[1.0, 0.0], [0.0, 1.0], [-1.0, 1.0]]
    if measure != "difference":
        try:
            (untreated, down), (treated, up) = (link_of(measure, mean) for mean in means)
        except CannotFit:
            untreated = down = treated = up = np.nan
        estimates.append(treated - untreated)
        gradients.append([-down, up])
    return np.array(estimates), influence @ np.transpose(gradients)


def compared(data: EstimationData, estimates: Floats, errors: Floats, rank: int) -> MethodResult:
    """The result for what `contrasts_of` gives."""
    untreated, treated, difference, *logs = map(float, estimates)
    ratio, interval, warnings = None, None, []
    if logs and np.isfinite(logs[0]):
        ratio, interval = float(np.exp(logs[0])), exponentiated(data.sampling.interval(logs[0], errors[-1], rank))
    elif logs:
        warnings.append(f"It gives no {data.measure.replace('-', ' ')}: the mean of one arm is out of range.")
    return data.result(
        difference,
        errors[2],
        rank,
        warnings,
        estimand=data.estimand,
        means=(untreated, treated),
        measure=data.measure,
        ratio=ratio,
        ratio_ci=interval,
    )


def with_overlap(method: ByPropensity, context: EstimationContext, inputs: Inputs) -> MethodResult:
    """The estimate of a method that compares the arms by propensity, which is justified only if they overlap."""
    data, _, sample, rows = context.prepare(inputs["covariates"], binary=True)
    try:
        model = propensity_of(sample, data.terms, data.estimand)
    except CannotFit:
        raise CannotFit("the covariates predict the exposure perfectly for some rows (separation).") from None
    result, found = method(data, model.design.by_row(model.mean)[rows]), overlap(model, data.estimand)
    effective = found.exposed.effective_n + found.unexposed.effective_n
    details = {**result.details, "estimand": data.estimand, "overlap": found, "effective_n": effective}
    result = replace(result, details=details)
    if not found.thin_arm:
        return result
    name, arm = found.thin_arm
    why = f"Overlap is poor: weighting leaves the {arm.n:,} {name} rows an effective size of {arm.effective_n:,.0f}."
    return replace(result, justified=False, why=why)
