"""Natural direct and indirect effects (Pearl 2001), for the mediators that `--mediator` names."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.shared.adjustment import validity
from auditor.estimators.shared.bootstrap import resampled
from auditor.estimators.shared.estimation_context import EstimationContext, Prepared
from auditor.estimators.shared.estimation_data import EstimationData
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import AnswersAnotherQuestion, Identification, Inputs
from auditor.estimators.shared.natural_effects import EFFECTS, Equations, NaturalEffects
from auditor.estimators.shared.remarks import effect_text, failed_resamples
from auditor.estimators.shared.settings import Settable, Source
from auditor.fitting.plan import Plan
from auditor.graph.dag import Nodes
from auditor.graph.mediation import identifies_natural_effects, recanting_witnesses
from auditor.model.recipe import Step, steps_in
from auditor.model.spec import Column, ModelSpec, Term
from auditor.names import listed
from auditor.results.numbers import MethodResult
from auditor.stats.rows import Floats, Indices


def _identify(graph: GraphContext) -> Identification:
    criterion, mediators = graph.criterion, graph.criterion.mediators
    if not mediators:
        raise AnswersAnotherQuestion("It needs --mediator, and is given with the fit that holds the mediator fixed.")
    covariates = graph.recommended - mediators
    inputs, names = {"mediators": mediators, "covariates": covariates}, listed(sorted(covariates)) or "nothing"
    if witnesses := sorted(recanting_witnesses(criterion)):
        why = f"The exposure affects {listed(witnesses)}, which confounds the mediator, so the split is not causal."
        return Identification(inputs, justified=False, why=why)
    is_valid, verdict = validity(graph, graph.recommended)
    is_justified = identifies_natural_effects(criterion, graph.recommended)
    if is_justified:
        verdict = "is valid both for the mediator and for the outcome"
    elif is_valid:
        verdict = "is valid for the controlled effect, but not for the effect on the mediator: the split is not causal"
    return Identification(inputs, is_justified, f"It adjusts for {names}, which {verdict}.")


def _scale_of(mediator: str, terms: list[Term], plan: Plan) -> Column:
    """The column to model: the script's own where it has only one, such as a logarithm, or else the table's."""
    own = {factor for term in terms for factor in term if plan.nodes((factor,)) == {mediator}}
    if len(own) == 1 and len(plan.resolver.of_factor(only := own.pop()).raws) == 1:
        return only
    columns = plan.main_effects(frozenset({mediator}))
    if len(columns) > 1:
        raise CannotFit(f"the mediator {mediator} has several columns. Give each a node of its own.")
    return columns[0][0]


def _mediator_values(node: str, column: Column, prepared: Prepared) -> Floats:
    """With two values, as 0 and 1."""
    values = prepared.data.part.values[prepared.sample.key_of(column)]
    levels = np.unique(values)
    if values.ndim > 1 or len(levels) < 2 or len(prepared.sample.levels_of(column)) > 2:
        raise CannotFit(f"the mediator {node} has to be one number that varies, or to have two levels.")
    return np.asarray(values == levels[1] if len(levels) == 2 else values, dtype=np.float64)


def _terms_of_mediator(
    node: str, covariates: Nodes, outcome_terms: list[Term], context: EstimationContext
) -> list[Term]:
    """Those of the script's own fit of it, if that has the same rows. Or else the outcome's, less the mediators."""
    plan = context.plan

    def tables_of(fit: ModelSpec) -> set[Step]:
        own = (each for each in fit.factors if plan.resolver.of_factor(each).node in plan.exposures)
        return {table for each in own for column in each.reads for table in steps_in(column.recipe.args)}

    for fit in context.mediator_fits:
        is_own = fit.response is not None and plan.resolver.of_factor(fit.response).node == node
        if is_own and fit.traits.linear and tables_of(fit) == tables_of(plan.fit):
            return replace(plan, fit=fit, offsets=()).terms_for(covariates)
    return [term for term in outcome_terms if plan.nodes(term) <= covariates.union(plan.exposures)]


def _laid_out(context: EstimationContext, covariates: Nodes, mediators: Nodes) -> tuple[EstimationData, Equations]:
    """The rows with the outcome's equation, and all else that the fits need."""
    plan, covariates = context.plan, covariates - mediators
    terms = plan.terms_for(covariates | mediators)
    earlier = {node: _terms_of_mediator(node, covariates, terms, context) for node in sorted(mediators)}
    every_term = [term for each in (terms, *earlier.values()) for term in each]
    prepared = context.prepare_terms(every_term, mediators)
    data, sample = prepared.data, prepared.sample
    exposure = data.contrast.exposure
    observed = {exposure: np.asarray(data.part.values[exposure], dtype=np.float64)}
    observed |= {node: _mediator_values(node, _scale_of(node, terms, plan), prepared) for node in earlier}
    factors = {factor.key: factor for term in data.terms for factor in term.factors}
    sources = [
        Source(column.name, factors[key], plan.nodes((column,)))
        for column in dict.fromkeys(column for term in every_term for column in term)
        if (key := sample.key_of(column)) in factors
    ]
    start = 0.0 if data.contrast.levels else float(np.average(observed[exposure], weights=data.weights))
    of_mediators = {node: sample.terms(each) for node, each in earlier.items()}
    equations = Equations(of_mediators, Settable(data.part, sources, observed), observed, (start, start + 1))
    return replace(data, terms=tuple(sample.terms(terms))), equations


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    if context.plan.follow_up or context.plan.fit.traits.censored:
        raise AnswersAnotherQuestion("It does not split an effect on a censored time.")
    data, equations = _laid_out(context, inputs["covariates"], inputs["mediators"])
    fitted = NaturalEffects(data, equations)
    estimates, rank = fitted.estimates, fitted.outcome.model.rank
    errors = data.errors(fitted.influence, rank)
    intervals = [data.sampling.interval(*each, rank) for each in zip(estimates, errors, strict=True)]
    counts: dict[str, int] = {}
    if context.tuning.bootstrap:

        def on(rows: Indices) -> Floats:
            values = {node: each[rows] for node, each in equations.observed.items()}
            return NaturalEffects(data.take(rows), equations._replace(observed=values)).estimates

        draws, counts = resampled(on, data.part.size, data.part.clusters, context.tuning)
        errors = draws.std(axis=0, ddof=1)
        intervals = [(float(low), float(high)) for low, high in np.quantile(draws, [0.025, 0.975], axis=0).T]
    parts = {
        name: {"estimate": float(estimate), "se": float(error), "ci": interval}
        for name, estimate, error, interval in zip(EFFECTS, estimates, errors, intervals, strict=True)
    }
    (direct, indirect, total), (low, high) = estimates, intervals[2]
    proportion = float(indirect / total) if direct * indirect >= 0 and low * high > 0 else None
    compared = None if data.contrast.levels else equations.arms
    details = {**parts, "proportion": proportion, "compared": compared, **counts}
    return replace(data.result(indirect, errors[1], rank), ci=intervals[1], details=details)


def _remarks(result: MethodResult) -> Iterator[str]:
    details, names = result.details, listed(result.inputs["mediators"])

    def stated(name: str) -> str:
        estimate, low, high = (effect_text(each, result) for each in (details[name]["estimate"], *details[name]["ci"]))
        return f"{estimate} ({low} to {high})"

    direct, indirect, total = map(stated, EFFECTS)
    yield f"Of a total effect of {total}, {indirect} is through {names}, and {direct} is not."
    if details["proportion"] is not None and result.justified:
        yield f"The share through {names} is {details['proportion']:.0%}."
    if details["compared"]:
        yield f"It compares the exposure's mean, {details['compared'][0]:,.4g}, with one unit more."
    yield f"The direct part keeps {names} as it would be at the exposure's lower value."
    yield from failed_resamples(result)


ESTIMATOR = Estimator(
    name="mediation",
    title="Indirect effect",
    identify=_identify,
    estimate=_estimate,
    remarks=_remarks,
)
