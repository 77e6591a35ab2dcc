"""How strong a hidden confounder would have to be.

The robustness value (Cinelli and Hazlett 2020), the E-value (VanderWeele and Ding 2017) and the tipping point (Lin,
Psaty and Kronmal 1998).
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import stdtrit

from auditor.results.common import Measure
from auditor.results.numbers import Benchmark, Contour, Robustness, TippingPoint
from auditor.stats.effect import EffectEstimate
from auditor.stats.regression import Regression
from auditor.stats.uncertainty import standard_errors

_BENCHMARKED = 2
_TIMES = (1, 2, 3)


def robustness(effect: EffectEstimate, exposure_model: Regression, variables: Iterable[str]) -> Robustness:
    """For a linear fit. The formulas hold for the classical standard error, and not for a robust one."""
    model, estimate = effect.model, effect.estimate
    dof = model.design.cases - model.rank
    error = math.sqrt(model.residual_squares / dof * (effect.gradient @ effect.direction))
    strength = abs(estimate) / error / math.sqrt(dof)
    critical = _critical_t(effect, error, dof) / math.sqrt(max(dof - 1, 1))
    if strength > max(critical, 1 / critical):
        to_insignificance = (strength**2 - critical**2) / (1 + strength**2)
    else:
        to_insignificance = _robustness_value(max(strength - critical, 0))

    def remaining(with_exposure: float, with_outcome: float) -> float:
        bias = error * math.sqrt(dof * with_outcome * with_exposure / (1 - with_exposure))
        return estimate - math.copysign(bias, estimate)

    groups = [
        [
            Benchmark(name, times, *bound, remaining(*bound))
            for times, bound in _bounds(_partial_r2(exposure_model, name), _partial_r2(model, name))
        ]
        for name in sorted(variables)
    ]
    strongest = sorted(filter(None, groups), key=lambda group: -group[0].r2_exposure * group[0].r2_outcome)[
        :_BENCHMARKED
    ]
    benchmarks = tuple(benchmark for group in strongest for benchmark in group)
    value = _robustness_value(strength)
    drawable = (max(each.r2_exposure, each.r2_outcome) for each in benchmarks if each.r2_outcome < 1)
    reach = min(1.0, max(1.6 * value, 0.02, *(1.15 * size for size in drawable)))
    contours = tuple(_contour(estimate, share, strength, reach) for share in (0.5, 1, 1.5))
    partial_r2, is_clustered = strength**2 / (1 + strength**2), model.design.clusters is not None
    return Robustness(value, to_insignificance, partial_r2, benchmarks, contours, reach, is_clustered)


def _critical_t(effect: EffectEstimate, classical_error: float, dof: int) -> float:
    """The classical t at which the interval reaches zero. With clusters, that interval is the clustered one."""
    design = effect.model.design
    if design.clusters is None:
        return float(stdtrit(max(dof - 1, 1), 0.975))
    (clustered,) = standard_errors(design, [(effect.influence, effect.model.rank)])
    return float(stdtrit(design.clusters - 1, 0.975)) * max(clustered / classical_error, 1e-12)


def _robustness_value(strength: float) -> float:
    return (math.sqrt(strength**4 + 4 * strength**2) - strength**2) / 2


def _partial_r2(model: Regression, variable: str) -> float:
    explained, _ = model.explained_by(variable)
    return explained / (explained + model.residual_squares)


def _bounds(with_exposure: float, with_outcome: float) -> Iterator[tuple[int, tuple[float, float]]]:
    """The partial R²s of a confounder some times as strong as a covariate, while that is possible."""
    for times in _TIMES:
        if (times + 1) * with_exposure >= 1 or with_outcome >= 1:
            return
        overlap = times * with_exposure**2 / ((1 - times * with_exposure) * (1 - with_exposure))
        growth = (math.sqrt(times) + math.sqrt(overlap)) ** 2 / (1 - overlap)
        yield (times, (times * with_exposure / (1 - with_exposure), min(growth * with_outcome / (1 - with_outcome), 1)))


def _contour(estimate: float, share: float, strength: float, reach: float) -> Contour:
    """The confounders that would remove `share` of the estimate."""
    need = (share * strength) ** 2
    start = max(need / (reach + need), reach * 1e-4)
    across = np.geomspace(start, reach, 40) if start < reach else np.array([])
    return Contour(estimate * (1 - share), tuple((float(x), float(need * (1 - x) / x)) for x in across))


def e_value(ratio: float) -> float:
    """The risk ratio that a confounder would need with both exposure and outcome to explain this one away."""
    ratio = max(ratio, 1 / ratio)
    return ratio + math.sqrt(ratio * (ratio - 1))


def nearer_limit(interval: tuple[float, float]) -> float:
    """The end of an interval that is nearer zero, or zero if the interval covers it."""
    return 0.0 if interval[0] <= 0 <= interval[1] else min(interval, key=abs)


def tipping_point(
    gap: tuple[float, ...], measure: Measure, estimate: float, interval: tuple[float, float]
) -> TippingPoint | None:
    """For a confounder that acts alike in both arms. A ratio and its interval are given as logarithms.

    There is none for an odds ratio, which a cause of the outcome moves even where it confounds nothing.
    """

    def needed(effect: float) -> float | None:
        if measure == "difference":
            return effect / (gap[0] if len(gap) == 1 else gap[0] - gap[1]) + 0.0
        if len(gap) == 1:
            return math.exp(effect / gap[0]) if effect / gap[0] < 700 else None
        ratio, (exposed, unexposed) = math.exp(effect), gap
        found = 1 + (ratio - 1) / (exposed - ratio * unexposed) if exposed != ratio * unexposed else 0
        return found if found > 0 else None

    if measure == "odds-ratio":
        return None
    return TippingPoint(gap, measure, needed(estimate), needed(nearer_limit(interval)))
