"""The outcome's model of lowest BIC: what choosing by fit would give."""

from auditor.estimators.shared.adjustment import what_fit_picks
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.identification import Inputs
from auditor.results.numbers import MethodResult


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    averaging = context.averaging(inputs["candidates"])
    data, posterior = averaging.data, averaging.posterior(omega=1)
    members = averaging.by_name(posterior.members[posterior.fits.outcome_score.argmax()])
    selected = tuple(name for name, is_in in members.items() if is_in)
    return data.adjusted_for(data.controls.of(selected), selected=selected)


ESTIMATOR = Estimator(
    name="bic",
    title="Lowest BIC",
    identify=what_fit_picks,
    estimate=_estimate,
)
