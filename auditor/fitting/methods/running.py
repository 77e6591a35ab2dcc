"""Running the methods that were asked for, each on the DAG's inputs, and none at the cost of another."""

from dataclasses import replace
from functools import partial

from auditor.data.replay import Replay
from auditor.data.table import Table
from auditor.errors import AuditError
from auditor.estimators.estimation_data import Tuning
from auditor.fitting.methods.bench import EstimationContext, require_rows
from auditor.fitting.methods.runners import RUNNERS
from auditor.fitting.plan import Plan
from auditor.judge.grounds import GROUNDS
from auditor.judge.grounds.adjustment import what_fit_picks
from auditor.judge.grounds.setting import DoesNotApply, GraphContext, Identification
from auditor.judge.verdict import Judgement
from auditor.request import ALL, METHODS, Request
from auditor.results import ModelResult
from auditor.results.numbers import MethodResult

_ABOUT_THE_SET = {"bma", "bac", "pds", "dml", "aipw", "oal"}


def with_methods(
    result: ModelResult, judgement: Judgement, plan: Plan, replay: Replay, request: Request, population: Table | None
) -> ModelResult:
    setting = GraphContext.of(judgement)
    graph = setting.criterion.graph
    relevant = graph.ancestors([setting.exposure, result.outcome])
    edges = [(tail, head) for head in sorted(relevant) for tail in graph.parents[head]]
    tuning, names = Tuning(request.seed, request.learner, bootstrap=request.bootstrap), request.methods
    context = EstimationContext(
        plan, replay, request.family, tuning, population, request.selected_share, result.outcome, edges
    )
    found, skipped, by_fit = {}, {}, {}
    for name in METHODS if ALL in names else names:
        request.progress(name, None)
        context = replace(context, tuning=replace(tuning, progress=partial(request.progress, name)))
        try:
            found[name] = _run(name, GROUNDS[name](setting), context)
        except DoesNotApply as reason:
            if name in names:
                found[name] = MethodResult(justified=False, why=str(reason), failure="it does not apply")
            else:
                skipped[name] = str(reason)
    for name in ("bic", "lasso") if _ABOUT_THE_SET & found.keys() else ():
        try:
            by_fit[name] = _run(name, what_fit_picks(setting), context)
        except DoesNotApply:
            break
    return replace(result, methods=found, methods_skipped=skipped, chosen_by_fit=by_fit)


def _run(name: str, grounds: Identification, context: EstimationContext) -> MethodResult:
    inputs = {role: tuple(sorted(nodes)) for role, nodes in grounds.inputs.items()}
    try:
        require_rows(context.plan)
        result = RUNNERS[name](context, grounds.inputs)
    except DoesNotApply:
        raise
    except Exception as error:
        # A user's learner, or DoWhy, can fail in any way.
        cause = error.message if isinstance(error, AuditError) else f"{type(error).__name__}: {error}".split("\n")[0]
        return MethodResult(
            justified=grounds.justified and bool(grounds.why), why=grounds.why, inputs=inputs, failure=cause.rstrip(".")
        )
    # The data can take a justification away, and never give one.
    if result.justified is None or not grounds.justified:
        result = replace(result, justified=grounds.justified, why=grounds.why)
    origin = context.plan.target.origin
    if name != "sensitivity" and origin and origin.view.is_large(origin):
        result = replace(result, warnings=(*result.warnings, "It needed all the rows in memory."))
    return grounds.review(replace(result, inputs=inputs))
