"""Difference in differences by imputation (Borusyak, Jaravel and Spiess 2024; Gardner 2022)."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from auditor.errors import CannotFit
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import (
    AnswersAnotherQuestion,
    DoesNotApply,
    Identification,
    Inputs,
    of_total_effect,
)
from auditor.fitting.panel_data import PanelData
from auditor.results.numbers import MethodResult
from auditor.rules import design_contradicted
from auditor.stats.adoption import FEWEST_ADOPTERS

_MAX_EVENT_TIMES = 50
_FEWEST_CLUSTERS = 4


def _identify(graph: GraphContext) -> Identification:
    dag = graph.question.dag
    if not (dag.unit and dag.time):
        raise DoesNotApply("It needs a panel: mark one node [role=unit] and one [role=time].")
    keys = frozenset({dag.unit, dag.time})
    inputs = {"covariates": graph.recommended - keys, "unit": frozenset({dag.unit}), "time": frozenset({dag.time})}
    if not graph.criterion.holds(graph.recommended | keys):
        return Identification(inputs, why="Unit and period effects, with the recommended controls, are no valid set.")
    return of_total_effect(graph, inputs, "Unit and period effects, with these controls, are a valid set.")


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    plan = context.plan
    if plan.estimand == "atu" or plan.measure != "difference":
        raise AnswersAnotherQuestion("It gives the effect on the exposed rows, as a difference.")
    try:
        adoption = PanelData(plan, context.replay, inputs["covariates"]).adoption
    except CannotFit as problem:
        raise DoesNotApply(f"It needs a 0/1 exposure that stays on once begun: {problem.message}.") from None
    rows, is_imputed = adoption.rows, adoption.is_imputed
    if adoption.cluster_count < _FEWEST_CLUSTERS:
        raise DoesNotApply(f"Its errors are clustered by unit, and {adoption.cluster_count} clusters are too few.")
    details = {
        "negative_share": adoption.negative_share,
        "pretrend_p": None,
        "by_event_time": {str(time): each._asdict() for time, each in adoption.by_event_time(_MAX_EVENT_TIMES).items()},
        "exposed_rows": int(is_imputed.sum()),
        "exposed_rows_dropped": (dropped := int((rows.is_exposed & ~is_imputed).sum())),
    }
    result = MethodResult(*adoption.imputation, n=len(rows.units) - dropped, details=details)
    if len(set(adoption.clusters[is_imputed])) < FEWEST_ADOPTERS:
        result = replace(result, warnings=("With so few exposed units, its interval is too narrow.",))
    with suppress(CannotFit):
        details["pretrend_p"] = p = adoption.earlier_trends.p
        if p < design_contradicted.LEVEL:
            return replace(result, justified=False, why="It needs parallel trends, and earlier trends differ.")
    return result


def _remarks(result: MethodResult) -> Iterator[str]:
    details = result.details
    yield f"It is the mean effect on {details['exposed_rows']:,} exposed rows."
    if dropped := details["exposed_rows_dropped"]:
        yield f"Another {dropped:,} are left out, since no unexposed rows predict them."


ESTIMATOR = Estimator(
    name="did",
    title="Difference in differences, by imputation",
    identify=_identify,
    estimate=_estimate,
    remarks=_remarks,
    aims_at_one_arm=True,
)
