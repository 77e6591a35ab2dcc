from collections.abc import Iterator
from dataclasses import replace

from auditor.graph.dag import Nodes
from auditor.graph.walk import DirectedPaths
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

MANY_PERIODS = 30

_DOCUMENTATION = f"""
**Error; a warning with {MANY_PERIODS} or more periods a unit.** The fit has unit effects, and the past acts on the
present.

Taking out a unit's mean mixes each period's noise into every other. If an earlier outcome is a feature, or causes the
exposure, the outcome or a feature, that biases the fit by an amount of order 1/T, however many units there are
(Nickell's bias). Leaving the lag out is no cure. An earlier exposure that acts on the outcome biases the fit too,
unless it is a feature.

    earnings_lag [lag_of=earnings]
    earnings_lag -> {{training earnings}}
    earnings ~ training + earnings_lag | worker + year

**Fix.** Add a lag of the exposure as a feature. For a lag of the outcome, drop the unit effects if the DAG does not
need them. If it does, no regression is right: use a dynamic panel estimator, such as Arellano and Bond's.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    criterion, diagnosis, features = context.criterion, context.diagnosis, context.proposal.conditioned
    if diagnosis is None or criterion.keys is None:
        return
    mended = (features | diagnosis.edits.add) - diagnosis.edits.remove
    lags = criterion.feedback(features)
    for lag in sorted(lags | criterion.feedback(mended)):
        yield _finding(context, lag, features if lag in lags else mended)


def _finding(context: RuleContext, lag: str, features: Nodes) -> Finding:
    criterion, edits = context.criterion, context.diagnosis.edits if context.diagnosis else None
    assert criterion.keys is not None and edits is not None
    units = listed(sorted(criterion.keys.units & features))
    paths = DirectedPaths(criterion.graph.children, [lag])
    ends = (node for node in (criterion.outcome, *sorted(criterion.exposures | features)) if node in paths)
    path = paths.down_to(end) if (end := next(ends, lag)) != lag else None
    if lag in criterion.keys.exposure_lags:
        message = f"{lag} acts on {criterion.outcome}, so beside the effects of {units} it biases a fit that lacks it"
        is_added = lag in edits.add
        return RULE.finding(
            context, [lag], message, f"{'add' if is_added else 'measure'} {lag}", path, in_repair=is_added
        )
    message = f"{lag} is an earlier outcome, so the effects of {units} bring Nickell's bias, with it or without it"
    if criterion.identifiable:
        return RULE.finding(context, [lag], message, f"remove {listed(sorted(edits.remove))}", path, in_repair=True)
    fix = "use a dynamic panel estimator, such as Arellano and Bond's (1991), which is not fitted here"
    return RULE.finding(context, [lag], message, fix, path)


def small_finding(context: RuleContext, lags: Nodes) -> Finding:
    """For a panel so long that the bias is taken to be small."""
    message = (
        f"{listed(sorted(lags))} biases a fit with unit effects by an amount of order 1/T, "
        f"which with {MANY_PERIODS} or more periods a unit is taken to be small"
    )
    return replace(RULE.finding(context, lags, message, "compare with a dynamic panel estimator"), severity="warning")


def _summary(labels: Labels) -> str:
    return f"It compares each unit with its own average, which misleads when the past ({labels.variables}) carries on."


RULE = Rule(
    code="feedback",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
