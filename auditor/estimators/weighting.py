"""Inverse probability weighting (Lunceford and Davidian 2004)."""

import numpy as np

from auditor.estimators.estimation_data import EstimationData, MatrixFit
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats


def propensity(data: EstimationData) -> MatrixFit:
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


def ipw(data: EstimationData) -> MethodResult:
    model = propensity(data)
    estimate, treated, untreated = weighted_difference(data, model.fitted)
    pull = (treated * (1 - model.fitted) + untreated * model.fitted) @ model.matrix
    return data.result(estimate, data.error(treated - untreated - model.influence @ pull, 2), 2)
