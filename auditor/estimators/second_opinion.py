"""DoWhy's own identification, estimate and refuters."""

import logging
import random
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from auditor.errors import CannotFit
from auditor.estimators.estimation_data import EstimationData, Tuning
from auditor.estimators.resampling import bootstrap
from auditor.graph.dag import Edge
from auditor.results.numbers import MethodResult

_SIMULATIONS = 30
_ESTIMATORS = {
    "backdoor": ("backdoor.linear_regression", "get_backdoor_variables"),
    "iv": ("iv.instrumental_variable", "get_instrumental_variables"),
    "frontdoor": ("frontdoor.two_stage_regression", "get_frontdoor_variables"),
}
_REFUTERS: dict[str, dict[str, Any]] = {
    "placebo_treatment_refuter": {"placebo_type": "permute"},
    "random_common_cause": {},
    "data_subset_refuter": {"subset_fraction": 0.8},
}


def dowhy(
    data: EstimationData, columns: dict[str, Any], edges: Iterable[Edge], exposure: str, outcome: str, tuning: Tuning
) -> MethodResult:
    """`columns` has each measured node's values. DoWhy takes the other nodes for hidden."""
    try:
        from dowhy import CausalModel
    except ImportError:
        raise CannotFit("DoWhy is not installed. It needs Python 3.13 or earlier.") from None
    import networkx as nx
    import pandas as pd

    graph = nx.DiGraph(list(edges))
    graph.add_nodes_from([exposure, outcome])
    # DoWhy puts names into formulas and symbols, so it gets plain ones.
    alias = {node: f"v{number}" for number, node in enumerate(sorted(graph))}
    named = {plain: node for node, plain in alias.items()}
    frame = pd.DataFrame({alias[node]: values for node, values in columns.items() if node in alias})

    def model_of(rows: Any) -> Any:
        return CausalModel(rows, alias[exposure], alias[outcome], graph=nx.relabel_nodes(graph, alias))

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


def _refutations(model: Any, estimand: Any, estimate: Any, tuning: Tuning) -> Iterator[tuple[str, Any]]:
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
