"""Proximal inference in linear form (Tchetgen Tchetgen et al. 2020)."""

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import DoesNotApply, Identification, Inputs, of_total_effect
from auditor.estimators.shared.remarks import first_stage
from auditor.estimators.shared.two_stage import FirstStage, second_stage
from auditor.graph.routes import proximal_routes
from auditor.names import listed
from auditor.results.numbers import MethodResult
from auditor.rules.weak_instrument import WEAK_F


def _identify(graph: GraphContext) -> Identification:
    route = next(proximal_routes(graph.criterion, graph.features & graph.pre_exposure), None)
    if route is None:
        raise DoesNotApply(
            "The DAG has no hidden confounder with a proxy on the exposure's side and one on the outcome's."
        )
    inputs = {
        "exposure_proxies": route.variables,
        "outcome_proxies": route.outcome_proxies,
        "covariates": route.controls,
    }
    names = listed(sorted(route.variables | route.outcome_proxies))
    why = f"{names} are the two kinds of proxy of the hidden confounder. It assumes linear links."
    return of_total_effect(graph, inputs, why, unselected=True)


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, matrices, *_ = context.prepare(inputs["covariates"], inputs["exposure_proxies"], inputs["outcome_proxies"])
    exposure_proxies, outcome_proxies = matrices
    if exposure_proxies.shape[1] < outcome_proxies.shape[1]:
        raise CannotFit("the exposure's proxies have fewer columns than the outcome's.")
    controls, exposure = data.controls.matrix, data.exposure[:, None]
    stages = [FirstStage(data, np.hstack([exposure, controls]), exposure_proxies, proxy) for proxy in outcome_proxies.T]
    projected = np.column_stack([exposure, *(stage.fit.fitted for stage in stages)])
    estimate, error, rank = second_stage(data, projected, np.hstack([exposure, outcome_proxies]), controls)
    strength = min(stage.strength for stage in stages)
    warnings = []
    if strength < WEAK_F:
        warnings.append(f"The proxies are weakly related (F = {strength:.1f}), so the interval may mislead.")
    return data.result(estimate, error, rank, warnings, first_stage_f=strength)


ESTIMATOR = Estimator(
    name="proximal",
    title="Proximal inference",
    identify=_identify,
    estimate=_estimate,
    remarks=first_stage,
)
