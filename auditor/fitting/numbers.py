"""The proposed and the recommended fit, with the evidence behind them."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from auditor import rules
from auditor.data.replay import Replay
from auditor.errors import CannotFit, Separation
from auditor.fitting.as_written import OwnNumbers
from auditor.fitting.comparison import Compared, Fits
from auditor.fitting.covariates import covariates_of
from auditor.fitting.crossing import crossed_with_exposure
from auditor.fitting.diagnostics import columns_to_test, dag_tests, e_value_of, overlap_of, robustness_of
from auditor.fitting.estimates import smaller_arm
from auditor.fitting.follow_up import curves_of, is_censored_early, with_follow_up
from auditor.fitting.notes import notes_on
from auditor.fitting.plan import Plan, plan_for
from auditor.fitting.sample import AS_WRITTEN, Sample
from auditor.fitting.scales import with_measured_columns
from auditor.fitting.stand_in import has_stand_in, stand_ins
from auditor.fitting.subgroups import with_subgroups
from auditor.graph.dag import Nodes
from auditor.judge.assumptions import testable_claims
from auditor.judge.censoring import Use, use_of
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.subgroups import Subgrouping
from auditor.judge.two_step.trials import estimand_of
from auditor.judge.verdict import Judgement
from auditor.model.spec import Role
from auditor.request import Request
from auditor.results import ModelResult
from auditor.results.numbers import Basis, FitResult, Recoding
from auditor.rules import censoring_ignored
from auditor.stats.families import Family
from auditor.stats.instrumented import InstrumentedRegression, first_stage_f
from auditor.stats.regression import is_binary
from auditor.stats.survival import RiskModel

_SEPARATED = "The model itself has no finite solution: some terms predict some rows perfectly."
_NOT_COX = "of survival models only Cox's is refitted, and a regression on censored times would mislead."
_ONE_SLOPE = (
    "The arms cannot be fitted apart, so this regression takes the effect to be the same for everyone. "
    "The script's estimator does not."
)
_MODEL_NAMES = {
    "gaussian": "a linear regression",
    "binomial": "a logistic regression",
    "poisson": "a Poisson regression",
    "cox": "a Cox model",
}
_ON_WHOLE_STUDY = (
    "It has the rows before any are matched, trimmed by a score or split. --methods has closer estimators."
)


def with_numbers(
    result: ModelResult,
    judgement: Judgement,
    resolver: ColumnResolver,
    replay: Replay,
    request: Request,
    by: Subgrouping | None,
) -> ModelResult:
    """The result with its fits, or with the reason why a model of its kind is not refitted."""
    own = judgement.binding.fit
    marks = resolver.dag.variables[judgement.binding.outcome].follow_up
    if request.methods and (own.traits.censored or marks):
        raise CannotFit("the further methods take no censored times. Leave out --methods.")
    if own.traits.censored and not own.traits.ties:
        return replace(result, fit_skipped=_NOT_COX)

    def numbers_of(judged: Judgement) -> FitResult:
        plan = plan_for(judged, resolver)
        plan = replace(plan, measure=request.measure, estimand=request.estimand, seed=request.seed)
        if not (plan.fit.traits.refittable or plan.fit.traits.estimand):
            traits = replace(plan.fit.traits, estimand=estimand_of(judgement.binding, resolver))
            plan = replace(plan, fit=replace(plan.fit, traits=traits))
        if plan.instruments or judged.doubts:
            # A set to adjust for is no advice to a fit that relies on instruments, nor is it sure for one in doubt.
            plan = replace(plan, recommended=None, lacking=None, dropped_filters=())
        plan = with_follow_up(plan, replay, request.horizon)
        fit = _by_nearest_regression(judged, plan, replay, request)
        if plan.follow_up:
            plan = replace(plan, follow_up=replace(plan.follow_up, horizon=fit.horizon))
        if by is None or by.recommended is None:
            return fit
        return with_subgroups(fit, plan, replay, request.family, by.node, by.recommended)

    try:
        fit = numbers_of(judgement)
    except CannotFit:
        if not has_stand_in(judgement, resolver) or (own.traits.censored and not marks):
            raise
        fit = _first_that_fits(stand_ins(judgement, resolver), numbers_of)
    findings = [*result.findings, *rules.fit_findings(judgement.case, fit)]
    is_of_events = fit.horizon and use_of(own, resolver) is Use.EVENT
    if marks and is_of_events and is_censored_early(plan_for(judgement, resolver), replay):
        findings.append(censoring_ignored.of_events(own.site.place, judgement.binding.outcome, *marks))
    return replace(result, fit=fit, findings=rules.in_order(findings))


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


def _by_nearest_regression(judgement: Judgement, plan: Plan, replay: Replay, request: Request) -> FitResult:
    """An estimator that averages unequal effects is stood in for by a regression in each arm, where that can be had."""
    numbers, is_required = partial(_numbers, judgement, replay=replay), request.data is not None
    notes: tuple[str, ...] = ()
    if plan.fit.traits.estimand and _has_arms(plan, replay) and (crossed := crossed_with_exposure(plan)):
        with suppress(CannotFit):
            return numbers(crossed, family=request.family, required=not plan.lacking or is_required, in_each_arm=True)
        notes = (_ONE_SLOPE,)
    try:
        fit = numbers(plan, family=request.family, required=is_required)
    except Separation:
        if request.family or is_required or plan.follow_up:
            raise
        # A library stops somewhere on the way to infinity, and the script prints what it has by then.
        plan = replace(plan, fit=replace(plan.fit, traits=replace(plan.fit.traits, refittable=False)))
        fit, notes = numbers(plan, family="gaussian", required=False), (_SEPARATED, *notes)
    return replace(fit, notes=(*notes, *fit.notes))


def _has_arms(plan: Plan, replay: Replay) -> bool:
    own = [term for term in plan.proposed if plan.has_exposure(term)]
    return Sample(replace(plan, tested=()), replay, own).exposures[0].is_discrete


def _numbers(
    judgement: Judgement,
    plan: Plan,
    *,
    replay: Replay,
    family: Family | None,
    required: bool,
    in_each_arm: bool = False,
) -> FitResult:
    """Unless both fits are `required`, the proposed one is given alone when the other cannot be made."""
    # A censored time is not the outcome, so it cannot test a claim about that.
    times = {node for node, each in plan.resolver.dag.variables.items() if each.follow_up}
    times |= {judgement.binding.outcome} if plan.follow_up else set()
    claims = [each for each in testable_claims(judgement) if times.isdisjoint({each.earlier, each.later, *each.given})]
    notes = list[str]()
    plan = with_measured_columns(replace(plan, tested=columns_to_test(claims, plan.available)))
    try:
        if plan.lacking:
            raise plan.lacking
        compared = (fits := Fits(plan, replay, family)).compare()
    except CannotFit as problem:
        if required:
            raise
        compared = (fits := Fits(replace(plan, recommended=None, dropped_filters=()), replay, family)).compare()
        notes.append(f"The recommended model was not fitted: {problem}")
    result = _result(fits, compared, judgement.question.dag.arrows.descendants(plan.exposures), in_each_arm)
    result = replace(result, notes=(*notes, *result.notes), dag_tests=dag_tests(claims, fits.sample, plan.available))
    if fits.survival and plan.follow_up:
        best = compared[0].recommended or compared[0].proposed
        assert isinstance(best.model, RiskModel)
        horizon, curves = fits.survival.horizon, curves_of(best.model, best.contrast, best.effect.average.group)
        risk = Recoding("linear", plan.follow_up.time.name, is_binary=True, horizon=horizon)
        result = replace(result, horizon=horizon, curves=curves, outcome=risk, is_probability=True)
    if fits.recommended is None or compared[0].recommended is None:
        return result
    overlap, is_separated = (
        overlap_of(fits.recommended, fits.estimand) if judgement.design.needs_overlap else (None, False)
    )
    effect = compared[0].recommended.effect
    return replace(
        result,
        sensitivity=robustness_of(fits.recommended, effect),
        e_value=e_value_of(fits.recommended, effect.average.group),
        overlap=overlap,
        exposure_is_separated=is_separated,
    )


def _result(fits: Fits, compared: Sequence[Compared], after_exposure: Nodes, in_each_arm: bool) -> FitResult:
    plan, sample = fits.plan, fits.sample
    summary, target, traits = sample.summary, sample.target, plan.fit.traits
    own = OwnNumbers(sample, fits.family, fits.scales)
    written = [own.of(exposure, contrast) for exposure in sample.exposures for contrast in exposure.contrasts]
    contrasts = tuple(replace(each.figures, as_written=row) for each, row in zip(compared, written, strict=True))
    covariates, notes = ({}, []) if plan.instruments else covariates_of(fits, after_exposure)
    notes += notes_on(fits, compared)
    if own.models_the_other_level:
        notes.append(
            f"The script's glm takes the first level of {plan.target.name} as the event, so its own coefficients "
            "have the opposite sign. Code the outcome as 0 and 1."
        )
    family = fits.family if isinstance(fits.family, str) else fits.family.name
    is_own = traits.refittable and not traits.likelihood and traits.family in (None, family)
    is_own &= not (traits.censored and plan.follow_up and not plan.follow_up.is_own)
    estimator = f"the penalised {plan.fit.estimator}" if traits.penalised or traits.ridge else plan.fit.estimator
    estimator += ", which is about a quantile and not the mean" * traits.is_of_quantile
    name = "two-stage least squares" if plan.instruments else _MODEL_NAMES[family]
    return FitResult(
        n=summary.rows,
        source=plan.source,
        family=family,
        scale=f"{plan.scale} = {target.levels[1]}" if target.levels else plan.scale,
        stand_in=None if is_own else f"{name}{' in each arm' * in_each_arm} stands in for {estimator}",
        as_written=written[0],
        proposed=contrasts[0].proposed,
        recommended=contrasts[0].recommended,
        bias=contrasts[0].bias,
        contrasts=contrasts,
        covariates=covariates,
        rows_dropped=summary.total - summary.rows,
        missing=dict(sorted((str(name), int(rows)) for name, rows in summary.gaps.items() if name is not AS_WRITTEN)),
        clusters=sample.sampling.clusters,
        notes=tuple(dict.fromkeys(notes)),
        bic_threshold=math.sqrt(math.log(sample.design.cases)),
        is_probability=is_binary(target.array) or fits.family == "binomial",
        outcome=fits.scales.outcome,
        measure=fits.measure,
        estimand=fits.estimand,
        basis=Basis(
            filters=tuple(dict.fromkeys(each.text for each in plan.fit.filters if each.explicit)),
            weights=plan.fit.weights.name if plan.fit.weights else None,
            cases=sample.design.cases if sample.design.has_counts else None,
            offsets=tuple(sorted(plan.nodes(plan.fit.columns(Role.OFFSETS)))),
            is_in_each_arm=in_each_arm,
            has_constant_effect=fits.has_constant_effect,
            has_small_arm=smaller_arm(compared[0].proposed) is not None,
        ),
        first_stage_f=first_stage_f(model)
        if isinstance(model := fits.proposed.model, InstrumentedRegression)
        else None,
    )
