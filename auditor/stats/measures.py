"""Marginal ratios of two standardised means (Greenland 2004), as differences on a link's scale."""

import math

from auditor.errors import CannotFit
from auditor.results.common import Measure


def link_of(measure: Measure, mean: float) -> tuple[float, float]:
    """A mean's log odds for an odds ratio, or else its logarithm, and the derivative of that.

    The log ratio is the difference of two of these. A row's influence on it is the difference of its influences on
    the means, each times its derivative.
    """
    is_odds = measure == "odds-ratio"
    if mean <= 0 or (is_odds and mean >= 1):
        raise CannotFit(
            f"a standardised mean is {mean:.3g}, so there is no {measure.replace('-', ' ')}. "
            "Use --measure difference, or a --family whose predictions stay in range."
        )
    return (math.log(mean / (1 - mean)), 1 / (mean * (1 - mean))) if is_odds else (math.log(mean), 1 / mean)


def exponentiated(ends: tuple[float, float]) -> tuple[float, float]:
    """A ratio's interval, from that of its logarithm."""
    low, high = (math.exp(end) if end < 700 else math.inf for end in ends)
    return low, high
