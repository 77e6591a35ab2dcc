"""Bayesian model averaging (Raftery 1995)."""

from functools import partial

from auditor.estimators.shared.adjustment import review_choice, validity
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import Identification, Inputs
from auditor.results.numbers import MethodResult


def _identify(graph: GraphContext) -> Identification:
    is_valid, verdict = validity(graph, graph.pre_exposure)
    why = f"Its pool of candidates {verdict}."
    if is_valid and not graph.criterion.holds(()):
        is_valid = False
        why = "It rewards fit to the outcome, so it can drop a confounder that acts mostly through the exposure."
    return Identification({"candidates": graph.pre_exposure}, is_valid, why, partial(review_choice, graph))


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    averaging = context.averaging(inputs["candidates"])
    return averaging.result(averaging.posterior(omega=1))


ESTIMATOR = Estimator(
    name="bma",
    title="Model averaging",
    identify=_identify,
    estimate=_estimate,
    compare_with_fit=True,
)
