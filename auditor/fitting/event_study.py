"""A fit on the levels of the periods since the exposure began."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from auditor.data.replay import Replay
from auditor.errors import CannotFit
from auditor.fitting.columns import ColumnReader
from auditor.fitting.plan import plan_as_written
from auditor.fitting.sample import Sample
from auditor.judge.verdict import Judgement
from auditor.results.design import DesignPlot, Point, Series
from auditor.results.numbers import Comparison, FitResult, Recoding

_BASELINE = ""
_FARTHEST_DRAWN = 100


def event_times_of(judgement: Judgement, replay: Replay) -> Mapping[str, float]:
    """The event time of each contrast by its label, and of their baseline. Empty if the fit is no event study.

    A level that pools several times goes by the one nearest to adoption.
    """
    resolver, exposures = judgement.available.resolver, judgement.binding.exposures
    own = [each for each in judgement.binding.fit.factors if resolver.of_factor(each).is_event_time]
    if not own or len(exposures) > 1:
        return {}
    try:
        plan = plan_as_written(judgement, resolver)
        sample = Sample(plan, replay, plan.proposed, at_once=True)
        (exposure,) = sample.exposures
        column = plan.available.named(str(resolver.dag.variables[exposure.node].event_time), categorical=False)
        values = sample.values_of(ColumnReader.of(column))
        times = np.array([*map(float, values.levels), np.nan])[values.array] if values.levels else values.array
    except (CannotFit, ValueError):
        return {}
    if not exposure.is_discrete or len(exposure.contrasts) < 2:
        return {}
    distances = np.nan_to_num(np.abs(times), nan=np.inf)
    nearest = (
        times[np.where(sample.part.values[exposure.node] == level, distances, np.inf).argmin()]
        for level in range(len(exposure.settings))
    )
    return dict(zip([_BASELINE, *(each.label for each in exposure.contrasts)], map(float, nearest), strict=True))


def led_by_adoption(fit: FitResult, times: Mapping[str, float]) -> FitResult:
    """The fit with the contrasts from event time 0 on before the leads, so that the leading numbers are time 0's."""
    if not all(each.contrast in times for each in fit.contrasts):
        return fit
    worded = (_worded(each, times[_BASELINE], times[each.contrast]) for each in fit.contrasts)
    contrasts = sorted(worded, key=lambda each: (times[each.contrast] < 0, times[each.contrast]))
    first = contrasts[0]
    return replace(
        fit,
        contrasts=tuple(contrasts),
        as_written=first.as_written or fit.as_written,
        proposed=first.proposed,
        recommended=first.recommended,
        bias=first.bias,
    )


def _worded(comparison: Comparison, baseline: float, time: float) -> Comparison:
    recoding = Recoding("indicator", comparison.recoding.name, conditions=(_in_words(baseline), _in_words(time)))
    row = comparison.as_written
    return replace(comparison, recoding=recoding, as_written=row and replace(row, exposure=recoding))


def _in_words(time: float) -> str:
    if not abs(time) <= _FARTHEST_DRAWN:
        return "never begun"
    periods = "1 period" if abs(time) == 1 else f"{abs(time):g} periods"
    return f"{periods} {'old' if time > 0 else 'away'}" if time else "just begun"


def plot_of_contrasts(fit: FitResult, times: Mapping[str, float]) -> DesignPlot:
    """The event-study plot: the script's own model, and the recommended one where that differs."""
    # A far-off number is how a script marks the units that never adopt.
    shown = [each for each in fit.contrasts if abs(times.get(each.contrast, np.inf)) <= _FARTHEST_DRAWN]
    baseline = [Point(times[_BASELINE], 0)] if abs(times[_BASELINE]) <= _FARTHEST_DRAWN else []
    estimates = {"proposed": [each.proposed for each in shown]}
    if fit.bias and fit.bias.by_variable:
        estimates["recommended"] = [each.recommended for each in shown if each.recommended]
    series = []
    for kind, found in estimates.items():
        points = (Point(times[at.contrast], each.estimate, each.ci) for at, each in zip(shown, found, strict=False))
        name = "as proposed" if kind == "proposed" else "with the recommended features"
        series.append(Series(name, tuple(sorted([*baseline, *points], key=lambda point: point.x)), kind))
    caption = (
        "Each point compares the adopters with the other units, against the reference period. Before adoption, "
        "parallel trends would put them at zero. Bars are 95% intervals."
    )
    return DesignPlot("The event study", caption, "Periods since adoption", f"Gap in {fit.scale}", tuple(series), -0.5)
