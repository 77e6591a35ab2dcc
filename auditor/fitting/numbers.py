"""The proposed and the recommended fit, with the evidence behind them."""

from dataclasses import replace

from auditor import rules
from auditor.data.replay import Replay
from auditor.errors import CannotFit
from auditor.fitting.comparison import Fits
from auditor.fitting.diagnostics import columns_to_test, dag_tests, e_value_of, overlap_of, robustness_of
from auditor.fitting.plan import Plan, plan_for
from auditor.judge.assumptions import testable_claims
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.verdict import Judgement
from auditor.request import Request
from auditor.results import ModelResult
from auditor.results.numbers import FitResult
from auditor.stats.families import Family


def with_numbers(
    result: ModelResult,
    judgement: Judgement,
    resolver: ColumnResolver,
    replay: Replay,
    request: Request,
) -> ModelResult:
    """The result with its fits, or with the reason why a model of its kind is not refitted."""
    plan = replace(plan_for(judgement, resolver), seed=request.seed)
    if plan.fit.traits.censored:
        reason = (
            "a survival model is judged on the graph, and not refitted: a regression on censored times would mislead."
        )
        if request.methods:
            raise CannotFit(reason)
        result = replace(result, fit_skipped=reason)
    elif plan.fit.instruments:
        reason = "an instrumental-variable fit is judged on the graph, and not refitted. Try --methods iv."
        result = replace(result, fit_skipped=reason)
    else:
        fit = _numbers(judgement, plan, replay, request.family, required=request.data is not None)
        findings = rules.in_order([*result.findings, *rules.fit_findings(judgement.case, fit)])
        result = replace(result, fit=fit, findings=findings)
    return result


def _numbers(judgement: Judgement, plan: Plan, replay: Replay, family: Family | None, required: bool) -> FitResult:
    """Unless both fits are `required`, the proposed one is given alone when the other cannot be made."""
    claims = testable_claims(judgement)
    plan = replace(plan, tested=columns_to_test(claims, plan.available))
    after_exposure = judgement.question.dag.arrows.descendants(plan.exposures)
    try:
        if plan.lacking:
            raise plan.lacking
        fits = Fits(plan, replay, family, after_exposure)
        result = fits.result()
    except CannotFit as problem:
        if required:
            raise
        fits = Fits(replace(plan, recommended=None, dropped_filters=()), replay, family, after_exposure)
        fits.notes.append(f"The recommended model was not fitted: {problem}")
        result = fits.result()
    result = replace(result, dag_tests=dag_tests(claims, fits.sample, plan.available))
    if fits.recommended is None:
        return result
    overlap, is_separated = overlap_of(fits.recommended)
    return replace(
        result,
        sensitivity=robustness_of(fits.recommended, fits.recommended_effects[0]),
        e_value=e_value_of(fits.recommended),
        overlap=overlap,
        exposure_is_separated=is_separated,
    )
