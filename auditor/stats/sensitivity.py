"""How strong a hidden confounder would have to be (Cinelli and Hazlett 2020; VanderWeele and Ding 2017)."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import stdtrit

from auditor.results.numbers import Benchmark, Contour, Robustness
from auditor.stats.effect import EffectEstimate
from auditor.stats.regression import Regression

_BENCHMARKED = 2
_TIMES = (1, 2, 3)


def robustness(effect: EffectEstimate, exposure_model: Regression, variables: Iterable[str]) -> Robustness:
    """For a linear fit. The formulas hold for the classical standard error, and not for a robust one."""
    model, estimate = effect.model, effect.estimate
    dof = model.design.rows - model.rank
    error = math.sqrt(model.residual_squares / dof * (effect.gradient @ effect.direction))
    strength = abs(estimate) / error / math.sqrt(dof)
    critical = float(stdtrit(max(dof - 1, 1), 0.975)) / math.sqrt(max(dof - 1, 1))
    if strength * critical > 1:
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
    return Robustness(value, to_insignificance, strength**2 / (1 + strength**2), benchmarks, contours, reach)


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
