"""The proposed and the recommended fit, with the evidence behind them."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from auditor import rules
from auditor.data.replay import Replay
from auditor.errors import CannotFit, Separation
from auditor.fitting.comparison import Fits
from auditor.fitting.diagnostics import columns_to_test, dag_tests, e_value_of, overlap_of, robustness_of
from auditor.fitting.plan import Plan, plan_for
from auditor.fitting.stand_in import has_stand_in, stand_ins
from auditor.judge.assumptions import testable_claims
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.verdict import Judgement
from auditor.request import Request
from auditor.results import ModelResult
from auditor.results.common import Estimand
from auditor.results.numbers import FitResult
from auditor.stats.families import Family

_SEPARATED = "The model itself has no finite solution: some terms predict some rows perfectly."
_ON_WHOLE_STUDY = (
    "It has the rows before any are matched, trimmed by a score or split. --methods has closer estimators."
)


def with_numbers(
    result: ModelResult,
    judgement: Judgement,
    resolver: ColumnResolver,
    replay: Replay,
    request: Request,
) -> ModelResult:
    """The result with its fits, or with the reason why a model of its kind is not refitted."""
    if judgement.binding.fit.traits.censored:
        reason = (
            "a survival model is judged on the graph, and not refitted: a regression on censored times would mislead."
        )
        if request.methods:
            raise CannotFit(reason)
        return replace(result, fit_skipped=reason)

    estimand = request.estimand or "ate"

    def numbers_of(judged: Judgement) -> FitResult:
        plan = replace(plan_for(judged, resolver), seed=request.seed)
        if plan.instruments or judged.doubts:
            # A set to adjust for is no advice to a fit that relies on instruments, nor is it sure for one in doubt.
            plan = replace(plan, recommended=None, lacking=None, dropped_filters=())
        try:
            return _numbers(judged, plan, replay, request.family, estimand, required=request.data is not None)
        except Separation:
            if request.family or request.data is not None:
                raise
        # A library stops somewhere on the way to infinity, and the script prints what it has by then.
        plan = replace(plan, fit=replace(plan.fit, traits=replace(plan.fit.traits, refittable=False)))
        fit = _numbers(judged, plan, replay, "gaussian", estimand, required=False)
        return replace(fit, notes=(_SEPARATED, *fit.notes))

    try:
        fit = numbers_of(judgement)
    except CannotFit:
        if not has_stand_in(judgement, resolver):
            raise
        fit = _first_that_fits(stand_ins(judgement, resolver), numbers_of)
    fit = replace(fit, measure=request.measure, estimand=estimand)
    findings = rules.in_order([*result.findings, *rules.fit_findings(judgement.case, fit)])
    return replace(result, fit=fit, findings=findings)


def _first_that_fits(candidates: Iterable[Judgement], numbers_of: Callable[[Judgement], FitResult]) -> FitResult:
    problem = CannotFit(
        "the script's steps are not repeated, and no one table has their rows and terms for a regression."
    )
    for candidate in candidates:
        try:
            fit = numbers_of(candidate)
        except CannotFit as failure:
            # It says nothing of the script's own fit that a stand-in is collinear.
            problem = CannotFit(failure.message, failure.file, failure.line, excerpt=failure.excerpt)
        else:
            return fit if candidate.binding.fit.instruments else replace(fit, notes=(_ON_WHOLE_STUDY, *fit.notes))
    raise problem


def _numbers(
    judgement: Judgement, plan: Plan, replay: Replay, family: Family | None, estimand: Estimand, required: bool
) -> FitResult:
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
    overlap, is_separated = overlap_of(fits.recommended, estimand)
    return replace(
        result,
        sensitivity=robustness_of(fits.recommended, fits.recommended_effects[0]),
        e_value=e_value_of(fits.recommended),
        overlap=overlap,
        exposure_is_separated=is_separated,
    )
