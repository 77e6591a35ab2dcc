"""Running the methods that were asked for, each on the DAG's inputs, and none at the cost of another."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from auditor import estimators
from auditor.data.replay import Replay
from auditor.data.table import Table
from auditor.errors import AuditError, CannotFit
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import Tuning
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import AnswersAnotherQuestion, DoesNotApply, Identification
from auditor.fitting.plan import plan_for
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.verdict import Judgement
from auditor.request import Request
from auditor.results import ModelResult
from auditor.results.numbers import FitResult, MethodResult


def with_methods(
    result: ModelResult,
    judgement: Judgement,
    resolver: ColumnResolver,
    replay: Replay,
    request: Request,
    population: Table | None,
) -> ModelResult:
    """The model's result with those of the request's methods."""
    graph, fit = GraphContext.of(judgement), result.fit
    assert fit is not None
    context = EstimationContext(
        plan=replace(plan_for(judgement, resolver), measure=fit.measure, estimand=fit.estimand, seed=request.seed),
        replay=replay,
        family=request.family,
        tuning=Tuning(request.seed, request.learner, bootstrap=request.bootstrap),
        confounder_gap=request.confounder_gap,
        population=population,
        selected_share=request.selected_share,
        mediator_fits=judgement.binding.mediator_fits,
        graph=graph,
        fit=fit,
    )

    def run(estimator: Estimator) -> MethodResult:
        request.progress(estimator.name, None)
        tuning = replace(context.tuning, progress=partial(request.progress, estimator.name))
        return _run(estimator, estimator.identify(graph), replace(context, tuning=tuning))

    found, skipped, by_fit = {}, {}, {}
    for name in estimators.METHODS if estimators.ALL in request.methods else request.methods:
        try:
            found[name] = run(estimators.named(name))
        except DoesNotApply as reason:
            if name in request.methods and not isinstance(reason, AnswersAnotherQuestion):
                found[name] = MethodResult(justified=False, why=str(reason), failure="it does not apply")
            else:
                skipped[name] = str(reason)
    if any(estimators.named(name).compare_with_fit for name in found):
        with suppress(DoesNotApply):
            by_fit = {name: run(estimators.named(name)) for name in estimators.CHOSEN_BY_FIT}
    return replace(result, methods=_worded(found, fit), methods_skipped=skipped, chosen_by_fit=_worded(by_fit, fit))


def _run(estimator: Estimator, identification: Identification, context: EstimationContext) -> MethodResult:
    plan, justified, why = context.plan, identification.justified, identification.why
    inputs = {role: tuple(sorted(nodes)) for role, nodes in identification.inputs.items()}
    try:
        if plan.dropped_filters and plan.recommended is None:
            raise CannotFit("the rows cannot be replayed without the filter that biases the effect.")
        result = estimator.run(context, identification.inputs)
    except DoesNotApply:
        raise
    except Exception as error:
        # A user's learner, or DoWhy, can fail in any way.
        cause = error.message if isinstance(error, AuditError) else f"{type(error).__name__}: {error}".split("\n")[0]
        return MethodResult(justified=justified, why=why, inputs=inputs, failure=cause.rstrip("."))
    # The data can take a justification away, and never give one.
    if result.justified is not False or not justified:
        result = replace(result, justified=justified, why=why)
    result = _no_surer_than_its_arms(result, context.fit) if context.fit else result
    source = plan.target.origin
    if not estimator.streams and source and source.view.is_large(source):
        result = replace(result, warnings=(*result.warnings, "It needed all the rows in memory."))
    return identification.review(replace(result, inputs=inputs))


def _no_surer_than_its_arms(result: MethodResult, fit: FitResult) -> MethodResult:
    """A small arm's residuals hide its noise from every method. The regression's error allows for that."""
    floor = fit.recommended or fit.proposed
    if not fit.basis.has_small_arm or result.estimate is None or result.se is None or result.se >= floor.se:
        return result
    margin = floor.ci[1] - floor.estimate
    warning = "One arm is very small, so the interval is widened to the regression's."
    return replace(
        result,
        se=floor.se,
        ci=(result.estimate - margin, result.estimate + margin),
        warnings=(*result.warnings, warning),
    )


def _worded(results: Mapping[str, MethodResult], fit: FitResult) -> dict[str, MethodResult]:
    """Each result with its title and all that is to be said of it, so that no renderer needs an estimator."""
    worded = {}
    for name, result in results.items():
        estimator = estimators.named(name)
        own = estimator.remarks(result) if result.failure is None else ()
        remarks = [result.why, *own, *result.warnings]
        if result.n not in (None, fit.n):
            remarks.append(f"Its sample size is {result.n:,}.")
        worded[name] = replace(
            result, title=estimator.title, remarks=tuple(filter(None, remarks)), is_diagnostic=estimator.is_diagnostic
        )
    return worded
