"""The front-door formula (Pearl 1995), in linear form."""

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import DoesNotApply, Identification, Inputs, of_total_effect
from auditor.graph.routes import front_door_set
from auditor.names import listed
from auditor.results.numbers import MethodResult


def _identify(graph: GraphContext) -> Identification:
    mediators = front_door_set(graph.criterion) if graph.criterion.causal else None
    if not mediators:
        raise DoesNotApply("No measured mediators carry the whole effect, free of confounding.")
    why = f"The whole effect passes through {listed(sorted(mediators))}, with no open back door."
    return of_total_effect(graph, {"mediators": mediators}, why, unselected=True)


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, (mediators,), *_ = context.prepare(frozenset(), inputs["mediators"])
    exposure = data.exposure[:, None]
    second = data.regress(np.hstack([exposure, mediators]), data.outcome)
    if second.model.rank < mediators.shape[1] + 2:
        raise CannotFit("a mediator follows exactly from the exposure and the other mediators.")
    firsts = [data.regress(exposure, mediator) for mediator in mediators.T]
    into, out_of = np.array([fit.slopes[0] for fit in firsts]), second.slopes[1:]
    influence = np.column_stack([fit.influence[:, 1] for fit in firsts]) @ out_of + second.influence[:, 2:] @ into
    return data.result(float(into @ out_of), data.error(influence, second.model.rank), second.model.rank)


ESTIMATOR = Estimator(
    name="frontdoor",
    title="Front door",
    identify=_identify,
    estimate=_estimate,
)
