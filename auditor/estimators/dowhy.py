"""DoWhy's own identification, estimate and refuters."""

from __future__ import annotations

import logging
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from auditor.errors import CannotFit
from auditor.estimators.shared.adjustment import validity
from auditor.estimators.shared.bootstrap import bootstrap
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import EstimationData, Tuning
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import (
    AnswersAnotherQuestion,
    DoesNotApply,
    Identification,
    Inputs,
    of_total_effect,
)
from auditor.estimators.shared.remarks import effect_text
from auditor.graph.instruments import instruments
from auditor.graph.routes import is_front_door
from auditor.names import listed
from auditor.results.numbers import MethodResult

if TYPE_CHECKING:
    from dowhy import CausalModel
    from dowhy.causal_estimator import CausalEstimate
    from dowhy.causal_identifier import IdentifiedEstimand

_MAX_NODES = 100
_SIMULATIONS = 30
_ESTIMATORS = {
    "backdoor": ("backdoor.linear_regression", "get_backdoor_variables"),
    "iv": ("iv.instrumental_variable", "get_instrumental_variables"),
    "frontdoor": ("frontdoor.two_stage_regression", "get_frontdoor_variables"),
}
_REFUTERS: dict[str, dict[str, object]] = {
    "placebo_treatment_refuter": {"placebo_type": "permute"},
    "random_common_cause": {},
    "data_subset_refuter": {"subset_fraction": 0.8},
}


def _identify(graph: GraphContext) -> Identification:
    criterion = graph.criterion
    relevant = criterion.graph.ancestors([graph.exposure, criterion.outcome])
    if len(relevant) > _MAX_NODES:
        raise DoesNotApply(f"DoWhy is asked only about DAGs of up to {_MAX_NODES} relevant nodes.")

    def review(result: MethodResult) -> MethodResult:
        kind, variables = result.details["estimand"], frozenset(result.details["variables"])
        names = listed(sorted(variables)) or "nothing"
        if kind == "backdoor":
            is_valid, verdict = validity(graph, variables)
            return replace(result, justified=is_valid, why=f"DoWhy adjusts for {names}, which {verdict}.")
        holds = variables <= instruments(criterion) if kind == "iv" else is_front_door(criterion, variables)
        found = of_total_effect(graph, {}, f"DoWhy uses {names} ({kind}), and the DAG agrees.", unselected=True)
        why = found.why if holds else f"DoWhy uses {names} ({kind}), which the DAG does not support."
        return replace(result, justified=holds and found.justified, why=why)

    measured = relevant - criterion.unmeasured - graph.question.dag.selection - {graph.exposure, criterion.outcome}
    return Identification({"variables": measured}, review=review)


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    plan, graph = context.plan, context.graph
    assert graph is not None
    if wide := sorted(node for node in inputs["variables"] if len(plan.available.factors(node)) > 1):
        raise DoesNotApply(f"DoWhy takes one column for each node, and {wide[0]} has several.")
    data = context.prepare_terms([*plan.terms_for(frozenset()), *plan.main_effects(inputs["variables"])]).data
    if data.part.weights is not None:
        raise AnswersAnotherQuestion("DoWhy's estimators take no sampling weights.")
    table = pd.DataFrame({graph.exposure: data.exposure, graph.criterion.outcome: data.outcome})
    for term in data.terms:
        if term.variables & inputs["variables"] and len(term.factors) == 1:
            values = data.part.values[term.factors[0].key]
            table[min(term.variables)] = pd.Categorical(values) if term.factors[0].has_levels else values
    return _ask_dowhy(replace(data, family="gaussian"), table, graph, context.tuning)


def _ask_dowhy(data: EstimationData, table: pd.DataFrame, graph: GraphContext, tuning: Tuning) -> MethodResult:
    """`table` has a column for each measured node. DoWhy takes the other nodes for hidden."""
    try:
        from dowhy import CausalModel
    except ImportError:
        raise CannotFit("DoWhy is not installed. It needs Python 3.13 or earlier.") from None
    import networkx as nx

    exposure, outcome, arrows = graph.exposure, graph.criterion.outcome, graph.criterion.graph
    relevant = sorted(arrows.ancestors([exposure, outcome]))
    network = nx.DiGraph([(tail, head) for head in relevant for tail in arrows.parents[head]])
    network.add_nodes_from([exposure, outcome])
    # DoWhy puts names into formulas and symbols, so it gets plain ones.
    alias = {node: f"v{number}" for number, node in enumerate(sorted(network))}
    named = {plain: node for node, plain in alias.items()}
    frame = table.rename(columns=alias)

    def model_of(rows: pd.DataFrame) -> CausalModel:
        return CausalModel(rows, alias[exposure], alias[outcome], graph=nx.relabel_nodes(network, alias))

    with _quiet_and_seeded(tuning.seed):
        model = model_of(frame)
        estimand = model.identify_effect(proceed_when_unidentifiable=True)
        kind = next((kind for kind in _ESTIMATORS if (estimand.estimands or {}).get(kind)), None)
        if kind is None:
            raise CannotFit("DoWhy finds no way to identify the effect.")
        options = {"method_name": _ESTIMATORS[kind][0], "effect_modifiers": []}
        estimate = model.estimate_effect(estimand, **options)
        variables = tuple(sorted(named[plain] for plain in getattr(estimand, _ESTIMATORS[kind][1])()))

        def again(rows: np.ndarray) -> float:
            return float(model_of(frame.iloc[rows].reset_index(drop=True)).estimate_effect(estimand, **options).value)

        if kind == "backdoor":
            error = data.adjusted_for(data.controls.of(variables)).se or np.nan
        else:
            error, _ = bootstrap(
                again, len(frame), data.part.clusters, replace(tuning, bootstrap=tuning.bootstrap or 100)
            )
        refuters = dict(_refutations(model, estimand, estimate, tuning))
    return data.result(
        float(estimate.value), error, len(variables) + 2, estimand=kind, variables=variables, refuters=refuters
    )


def _refutations(
    model: CausalModel, estimand: IdentifiedEstimand, estimate: CausalEstimate, tuning: Tuning
) -> Iterator[tuple[str, dict[str, float] | None]]:
    for done, (name, options) in enumerate(_REFUTERS.items()):
        tuning.progress(done / len(_REFUTERS))
        try:
            found = model.refute_estimate(estimand, estimate, name, num_simulations=_SIMULATIONS, **options)
            yield name, {"estimate": float(found.new_effect), "p": float(found.refutation_result["p_value"])}
        except Exception:
            # Not every refuter supports every estimator, and each fails in a way of its own.
            yield name, None


@contextmanager
def _quiet_and_seeded(seed: int) -> Iterator[None]:
    """DoWhy draws from the global generators, which belong to the caller."""
    logger = logging.getLogger("dowhy")
    level, states = logger.level, (np.random.get_state(), random.getstate())
    logger.setLevel(logging.CRITICAL)
    np.random.seed(seed % 2**32)
    random.seed(seed)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
        np.random.set_state(states[0])
        random.setstate(states[1])


def _remarks(result: MethodResult) -> Iterator[str]:
    estimates = [
        f"{name.removesuffix('_refuter').replace('_', ' ')} {effect_text(found['estimate'], result)}"
        for name, found in result.details["refuters"].items()
        if found
    ]
    if estimates:
        yield f"Its refuters give: {listed(estimates)}. A biased estimate can pass them too."


ESTIMATOR = Estimator(
    name="dowhy",
    title="DoWhy",
    identify=_identify,
    estimate=_estimate,
    remarks=_remarks,
)
