"""Wording that several methods' remarks share."""

import math
from collections.abc import Iterator

from auditor.figures import decimals_for, figure
from auditor.names import listed
from auditor.results.numbers import MethodResult


def effect_text(value: float, result: MethodResult) -> str:
    """A value on the effect's scale, to the precision of the result's standard error."""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return figure(value, decimals_for(result.se or 0))


def selected_variables(result: MethodResult) -> Iterator[str]:
    """What a method that chooses among candidates has kept."""
    yield f"It keeps {listed(result.details['selected']) or 'nothing'}."


def effective_rows(result: MethodResult) -> Iterator[str]:
    """Kish's effective sample size, for a method that weights."""
    yield f"Once weighted, the rows are worth {result.details['effective_n']:,.0f}."


def first_stage(result: MethodResult) -> Iterator[str]:
    """The strength of a two-stage method's instruments."""
    yield f"First-stage F = {result.details['first_stage_f']:,.1f}."


def failed_resamples(result: MethodResult) -> Iterator[str]:
    """A remark, if the result has a bootstrap in which some resamples failed."""
    if result.details.get("failed_resamples"):
        yield f"{result.details['failed_resamples']} of {result.details['resamples']} resamples failed."
