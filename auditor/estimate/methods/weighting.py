"""Inverse probability weighting (Lunceford and Davidian 2004)."""

import numpy as np

from auditor.estimate.methods.study import MatrixFit, Study
from auditor.estimate.rows import Floats
from auditor.results.numbers import MethodResult


def propensity(study: Study) -> MatrixFit:
    return MatrixFit(study.controls.matrix, study.exposure, "binomial")


def arm_weights(exposed: Floats, score: Floats) -> tuple[Floats, Floats]:
    """Each arm's weights, which add up to one."""
    weights = 1 / np.maximum(np.where(exposed == 1, score, 1 - score), 1e-300)
    treated, untreated = weights * exposed, weights * (1 - exposed)
    return treated / treated.sum(), untreated / untreated.sum()


def weighted_difference(study: Study, score: Floats) -> tuple[float, Floats, Floats]:
    """The estimate, and each arm's shares of its mean's error if the weights were known."""
    outcome = study.outcome
    treated, untreated = arm_weights(study.exposure, score)
    means = treated @ outcome, untreated @ outcome
    return float(means[0] - means[1]), treated * (outcome - means[0]), untreated * (outcome - means[1])


def ipw(study: Study) -> MethodResult:
    model = propensity(study)
    estimate, treated, untreated = weighted_difference(study, model.fitted)
    pull = (treated * (1 - model.fitted) + untreated * model.fitted) @ model.matrix
    return study.result(estimate, study.error(treated - untreated - model.shares @ pull, 2), 2)
