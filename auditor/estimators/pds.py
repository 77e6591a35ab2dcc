"""Post-double-selection (Belloni, Chernozhukov and Hansen 2014)."""

from auditor.estimators.shared.adjustment import among_candidates
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.identification import Inputs
from auditor.estimators.shared.lasso import plug_in_selection
from auditor.estimators.shared.remarks import selected_variables
from auditor.results.numbers import MethodResult


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data = context.candidates(inputs["candidates"])
    columns = data.controls
    for_outcome, for_exposure = (
        columns.behind(plug_in_selection(data, columns.standardised, response))
        for response in (data.outcome, data.exposure)
    )
    selected = tuple(sorted({*for_outcome, *for_exposure}))
    return data.adjusted_for(columns.of(selected), selected=selected, selected_for_exposure=for_exposure)


ESTIMATOR = Estimator(
    name="pds",
    title="Double selection",
    identify=among_candidates,
    estimate=_estimate,
    remarks=selected_variables,
    compare_with_fit=True,
)
