"""Weighting by the inverse probability of selection (Hernán, Hernández-Díaz and Robins 2004)."""

from dataclasses import replace

import numpy as np

from auditor.estimators.shared.adjustment import validity
from auditor.estimators.shared.cross_fitting import CLIP
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import Identification, Inputs
from auditor.estimators.shared.population import with_selection
from auditor.estimators.shared.remarks import effective_rows
from auditor.estimators.shared.selection_graph import SelectionNode
from auditor.estimators.shared.selection_model import SelectionFit
from auditor.graph.walk import connected
from auditor.names import listed
from auditor.results.numbers import MethodResult

_MAX_UNSEEN = 0.01


def _identify(graph: GraphContext) -> Identification:
    selected = SelectionNode.of(graph)
    criterion, causes, node = selected.unselected.criterion, selected.causes, selected.node
    inputs = selected.inputs(graph.recommended, causes)
    is_valid, verdict = validity(selected.unselected, graph.recommended)
    modelled = graph.recommended | {graph.exposure, criterion.outcome}
    if tied := sorted(connected(criterion.graph, {node}, causes | criterion.given) & modelled - causes):
        return Identification(
            inputs,
            justified=False,
            why=f"{node} still depends on {listed(tied)} given its measured causes, so weighting may add bias.",
        )
    if not is_valid:
        return Identification(inputs, justified=False, why=f"Even without selection, the recommended set {verdict}.")
    return Identification(
        inputs,
        justified=True,
        why=f"Given {listed(sorted(causes))}, {node} is independent of the model's variables.",
    )


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, selection = with_selection(context, inputs)
    logit = SelectionFit(selection, "logit")
    effect = data.effect(data.family, weights=1 / logit.chance[selection.places])
    weights = data.weights / logit.chance[selection.places]
    influence = np.zeros(len(logit.chance))
    influence[selection.places] = effect.model.design.by_row(effect.influence)
    influence -= logit.influence @ ((influence * (1 - logit.chance)) @ logit.matrix)
    error = selection.sampling.standard_error(influence, selection.clusters, effect.model.rank)
    effective = float(weights.sum() ** 2 / (weights @ weights))
    result = data.result(
        effect.estimate, error, effect.model.rank, smallest_probability=float(logit.chance.min()), effective_n=effective
    )
    population = selection.in_population * (1 if selection.weights is None else selection.weights)
    if (unseen := np.average(logit.chance < CLIP, weights=population)) > _MAX_UNSEEN:
        return replace(
            result,
            justified=False,
            why=f"Positivity fails: {unseen:.0%} of the population has less than a 1% chance of selection.",
        )
    return result


ESTIMATOR = Estimator(
    name="ipsw",
    title="Selection weighting",
    identify=_identify,
    estimate=_estimate,
    remarks=effective_rows,
)
