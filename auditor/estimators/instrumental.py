"""Two-stage least squares, for instruments and for pairs of proxies (Tchetgen Tchetgen et al. 2020)."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import fdtri

from auditor.errors import CannotFit
from auditor.estimators.estimation_data import EstimationData, MatrixFit
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats

_WEAK = 10

Interval = tuple[float, float]


def iv(data: EstimationData, instruments: Floats) -> MethodResult:
    controls = data.controls.matrix
    first = _Stage(data, controls, instruments, data.exposure)
    estimate, error, rank = _second_stage(data, first.fit.fitted[:, None], data.exposure[:, None], controls)
    robust = _anderson_rubin(data, first, _Stage(data, controls, instruments, data.outcome), estimate, error)
    warnings = []
    if first.strength < _WEAK:
        spans = " or ".join(f"{low:.3g} to {high:.3g}" for low, high in robust) or "empty"
        warnings.append(
            f"The instrument is weak (F = {first.strength:.1f}). Go by the Anderson-Rubin interval: {spans}."
        )
    return data.result(estimate, error, rank, warnings, first_stage_f=first.strength, anderson_rubin=robust)


def proximal(data: EstimationData, exposure_proxies: Floats, outcome_proxies: Floats) -> MethodResult:
    if exposure_proxies.shape[1] < outcome_proxies.shape[1]:
        raise CannotFit("the exposure's proxies have fewer columns than the outcome's.")
    controls, exposure = data.controls.matrix, data.exposure[:, None]
    stages = [_Stage(data, np.hstack([exposure, controls]), exposure_proxies, proxy) for proxy in outcome_proxies.T]
    projected = np.column_stack([exposure, *(stage.fit.fitted for stage in stages)])
    estimate, error, rank = _second_stage(data, projected, np.hstack([exposure, outcome_proxies]), controls)
    strength = min(stage.strength for stage in stages)
    warnings = [f"The proxies are weakly related (F = {strength:.1f}), so the interval may mislead."] * (
        strength < _WEAK
    )
    return data.result(estimate, error, rank, warnings, first_stage_f=strength)


class _Stage:
    """A regression on the controls and the instruments, and what it says of the instruments."""

    def __init__(self, data: EstimationData, controls: Floats, instruments: Floats, response: Floats) -> None:
        self.fit = MatrixFit(np.hstack([controls, instruments]), response)
        kept = self.fit.model.bread.kept
        own = kept[kept > controls.shape[1]]
        if not len(own):
            raise CannotFit("the instruments are constant, or follow exactly from the controls.")
        self.slopes, self.influence, self.rank = self.fit.model.coefficients[own], self.fit.influence[:, own], len(kept)
        covariance = data.sampling.covariance(self.influence, data.part.clusters, self.rank)
        self.strength = float(self.slopes @ np.linalg.solve(covariance, self.slopes)) / len(own)


def _second_stage(data: EstimationData, projected: Floats, real: Floats, controls: Floats) -> tuple[float, float, int]:
    """The first column's coefficient. The residuals are those of the real columns."""
    fit = MatrixFit(np.hstack([controls, projected]), data.outcome)
    position, rank = controls.shape[1] + 1, fit.model.rank
    if not np.isin(position + np.arange(real.shape[1]), fit.model.bread.kept).all():
        raise CannotFit("the first stage predicts nothing beyond the controls.")
    residuals = data.outcome - fit.predict(np.hstack([controls, real]))
    error = data.error(fit.matrix @ fit.model.bread.dense[position] * residuals, rank)
    return float(fit.model.coefficients[position]), error, rank


def _anderson_rubin(
    data: EstimationData, first: _Stage, reduced: _Stage, estimate: float, error: float
) -> list[Interval]:
    """The effects b at which the instruments are insignificant in Y - bX. The angle covers the whole line."""
    count = len(first.slopes)
    covariance = data.sampling.covariance(
        np.hstack([reduced.influence, first.influence]), data.part.clusters, first.rank
    )
    critical = count * fdtri(count, data.sampling.dof(first.rank), 0.95)

    def effect(angle: float) -> float:
        return float(estimate + error * np.tan(angle))

    def excess(angle: float) -> float:
        mix = np.kron([1, -effect(angle)], np.eye(count))
        slopes = reduced.slopes - effect(angle) * first.slopes
        return float(slopes @ np.linalg.solve(mix @ covariance @ mix.T, slopes) - critical)

    angles = np.linspace(-np.pi / 2 + 1e-7, np.pi / 2 - 1e-7, 401)
    inside = np.array([excess(angle) < 0 for angle in angles])
    ends = [effect(brentq(excess, angles[index], angles[index + 1])) for index in np.flatnonzero(np.diff(inside))]
    ends = [-np.inf] * int(inside[0]) + ends + [np.inf] * int(inside[-1])
    return list(zip(ends[::2], ends[1::2], strict=True))
