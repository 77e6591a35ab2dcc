"""Standardised effects with their intervals, as the results hold them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from auditor.results.common import Measure
from auditor.results.numbers import Estimate
from auditor.stats.effect import Group
from auditor.stats.measures import exponentiated
from auditor.stats.standardised import Standardised
from auditor.stats.uncertainty import Sampling, standard_errors

_FEW_CASES = 20


def estimate_of(found: Standardised, measure: Measure = "difference") -> Estimate:
    """One effect with its interval."""
    effects = [found.on_scale(each) for each in scales_of(measure)]
    errors = standard_errors(found.model.design, [(each.influence, found.model.rank) for each in effects])
    return with_errors(found, measure, errors)


def scales_of(measure: Measure) -> list[Measure]:
    """A difference is given under every measure."""
    return list(dict.fromkeys(("difference", measure)))


def with_errors(found: Standardised, measure: Measure, errors: Sequence[float]) -> Estimate:
    """`errors` are the robust ones, on each of the measure's scales."""
    model, effects = found.model, [found.on_scale(each) for each in scales_of(measure)]
    if smaller_arm(found) is not None:
        errors = [max(error, each.classical_error) for error, each in zip(errors, effects, strict=True)]
    interval = partial(Sampling.of(model.design).interval, rank=model.rank)
    difference, *ratios = (each.estimate for each in effects)
    estimate = Estimate(
        difference,
        errors[0],
        interval(difference, errors[0]),
        model.r2,
        model.bic,
        model.design.rows,
        found.means,
        rate_difference=found.rate_difference,
    )
    if not ratios:
        return estimate
    return replace(estimate, ratio=math.exp(ratios[0]), ratio_ci=exponentiated(interval(ratios[0], errors[1])))


def smaller_arm(found: Standardised) -> int | None:
    """The size of an arm that is too small, beside the other, for its own residuals to show its variance."""
    contrast, design = found.contrast, found.model.design
    if contrast.levels is None:
        return None
    others = tuple(each for each in found.effect.average.group.levels if each[0] != contrast.exposure)
    arms = [Group(others).among(contrast.exposure, level) for level in contrast.levels]
    smaller, larger = sorted(design.count_up_to(4 * _FEW_CASES, arm.members) for arm in arms)
    return smaller if smaller < _FEW_CASES and 4 * smaller < larger else None
