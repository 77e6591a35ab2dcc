"""Heckman's (1979) two steps, with Greene's (1981) covariance."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr

from auditor.errors import CannotFit
from auditor.estimators.estimation_data import EstimationData, Tuning
from auditor.estimators.selection_model import Selection, SelectionFit
from auditor.results.numbers import MethodResult
from auditor.stats.effect import EffectEstimate
from auditor.stats.rows import Floats


def mills_ratio(index: Floats) -> Floats:
    return np.asarray(np.exp(-(index**2) / 2 - np.log(2 * np.pi) / 2 - log_ndtr(index)))


def heckman(data: EstimationData, selection: Selection, tuning: Tuning) -> MethodResult:
    probit = SelectionFit(selection, "probit")
    index = probit.index[selection.places]
    ratio = mills_ratio(index)
    effect, shrinkage = data.effect("gaussian", ratio[:, None]), ratio * (ratio + index)
    model = effect.model
    if not len(columns := model.kept_of(model.terms[-1:])):
        raise CannotFit(
            "the chance of selection follows exactly from the features, so there is nothing to correct with."
        )
    theta = float(model.coefficients[columns[0]])
    variance = model.residual_squares / len(index) + theta**2 * shrinkage.mean()
    warnings = [] if theta**2 <= variance else ["The estimate of ρ lay beyond ±1, and was clipped."]
    rho = float(np.clip(theta / np.sqrt(variance), -1, 1))

    matrix = model.design.by_row(lambda block: block.matrix)
    link = matrix.T * shrinkage @ probit.matrix[selection.places]
    meat = matrix.T * (1 - rho**2 * shrinkage) @ matrix + rho**2 * link @ probit.covariance @ link.T
    covariance = variance * model.bread.dense @ meat @ model.bread.dense
    error, details = float(np.sqrt(effect.gradient @ covariance @ effect.gradient)), dict[str, Any]()
    t = theta / np.sqrt(covariance[columns[0], columns[0]])
    if selection.clusters is not None or tuning.bootstrap:
        error, details = selection.bootstrap(data, _estimate, tuning)
        t = theta / data.error(matrix @ model.bread.dense[columns[0]] * model.design.by_row(model.scores), model.rank)

    plain, of_ratio = data.effect("gaussian"), data.effect("gaussian", outcome=ratio)
    by_rho = _by_rho(plain, of_ratio, float(shrinkage.mean()))
    details |= {"rho": rho, "rho_t": float(t), "rho_p": float(2 * ndtr(-abs(t))), "mills_r2": of_ratio.model.r2}
    return data.result(
        effect.estimate, error, model.rank, warnings, by_rho=by_rho, sign_changes_at=_sign_change(by_rho), **details
    )


def _estimate(data: EstimationData, selection: Selection, _: object) -> float:
    return data.effect(
        "gaussian", mills_ratio(SelectionFit(selection, "probit").index[selection.places])[:, None]
    ).estimate


def _by_rho(plain: EffectEstimate, of_ratio: EffectEstimate, shrinkage: float) -> dict[str, float]:
    """The estimate if the errors' correlation were known. The fixed point of θ is the root of a quadratic."""
    outcome, ratio = (each.model.design.by_row(each.model.scores) for each in (plain, of_ratio))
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
