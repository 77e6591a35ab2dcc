"""The chance of exposure given the covariates, and the weights that are made of it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import EstimationData, MatrixFit
from auditor.estimators.shared.identification import Inputs
from auditor.results.numbers import MethodResult
from auditor.stats.overlap import overlap
from auditor.stats.rows import Floats


def propensity(data: EstimationData) -> MatrixFit:
    """The logit of the exposure on the covariates."""
    return MatrixFit(data.controls.matrix, data.exposure, "binomial")


def arm_weights(exposed: Floats, score: Floats) -> tuple[Floats, Floats]:
    """Each arm's weights, which add up to one."""
    weights = 1 / np.maximum(np.where(exposed == 1, score, 1 - score), 1e-300)
    treated, untreated = weights * exposed, weights * (1 - exposed)
    return treated / treated.sum(), untreated / untreated.sum()


def weighted_difference(data: EstimationData, score: Floats) -> tuple[float, Floats, Floats]:
    """The estimate, and each arm's shares of its mean's error if the weights were known."""
    outcome = data.outcome
    treated, untreated = arm_weights(data.exposure, score)
    means = treated @ outcome, untreated @ outcome
    return float(means[0] - means[1]), treated * (outcome - means[0]), untreated * (outcome - means[1])


def with_overlap(
    method: Callable[[EstimationData], MethodResult], context: EstimationContext, inputs: Inputs
) -> MethodResult:
    """The estimate of a method that compares the arms by propensity, which is justified only if they overlap."""
    data, _, sample = context.prepare(inputs["covariates"], binary=True)
    try:
        found = overlap(sample.exposure_model(data.terms), "ate")
    except CannotFit:
        raise CannotFit("the covariates predict the exposure perfectly for some rows (separation).") from None
    result = method(data)
    effective = found.exposed.effective_n + found.unexposed.effective_n
    result = replace(result, details={**result.details, "overlap": found, "effective_n": effective})
    if not found.thin_arm:
        return result
    name, arm = found.thin_arm
    why = f"Overlap is poor: the {arm.n:,} {name} rows are worth {arm.effective_n:,.0f} once weighted."
    return replace(result, justified=False, why=why)
