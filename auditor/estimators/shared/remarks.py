"""Wording that several methods' remarks share."""

import math
from collections.abc import Iterator

from auditor.figures import decimals_for, figure
from auditor.names import listed
from auditor.results.numbers import MethodResult

WHOSE = {"att": "the effect on the treated", "atu": "the effect on the untreated"}


def effect_text(value: float, result: MethodResult) -> str:
    """A value on the effect's scale, to the precision of the result's standard error."""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return figure(value, decimals_for(result.se or 0))


def selected_variables(result: MethodResult) -> Iterator[str]:
    """What a method that chooses among candidates has kept."""
    yield f"It selects {listed(result.details['selected']) or 'no variable'}."


def effective_rows(result: MethodResult) -> Iterator[str]:
    """Kish's effective sample size, for a method that weights."""
    yield f"The effective sample size after weighting is {result.details['effective_n']:,.0f}."


def comparison_of_arms(result: MethodResult) -> Iterator[str]:
    """Whose effect a propensity method estimates, and its ratio if it has one."""
    details = result.details
    if details["estimand"] in WHOSE:
        yield f"This is {WHOSE[details['estimand']]}."
    if details.get("ratio") is not None:
        low, high = details["ratio_ci"]
        decimals = max(decimals_for(min(high - low, 1) / 2), 2)
        ratio, *ends = (figure(each, decimals) for each in (details["ratio"], low, high))
        yield f"The {details['measure'].replace('-', ' ')} is {ratio} (95% interval {' to '.join(ends)})."


def first_stage(result: MethodResult) -> Iterator[str]:
    """The strength of a two-stage method's instruments."""
    yield f"The first-stage F statistic is {result.details['first_stage_f']:,.1f}."


def failed_resamples(result: MethodResult) -> Iterator[str]:
    """A remark, if the result has a bootstrap in which some resamples failed."""
    if result.details.get("failed_resamples"):
        yield f"{result.details['failed_resamples']} of {result.details['resamples']} resamples failed."
