"""A lasso on the outcome alone: what choosing by fit would give."""

import numpy as np

from auditor.estimators.shared.adjustment import what_fit_picks
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import centred
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.identification import Inputs
from auditor.estimators.shared.lasso import plug_in_selection
from auditor.results.numbers import MethodResult


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data = context.candidates(inputs["candidates"])
    # The exposure is not penalised, which is the same as taking it out of everything first.
    exposure = centred(data.exposure, data.part.weights)
    both = np.column_stack([data.controls.standardised, data.outcome])
    rest = both - np.outer(exposure, data.weights * exposure @ both / (data.weights @ exposure**2))
    selected = data.controls.behind(plug_in_selection(data, rest[:, :-1], rest[:, -1]))
    return data.adjusted_for(data.controls.of(selected), selected=selected)


ESTIMATOR = Estimator(
    name="lasso",
    title="Lasso on the outcome",
    identify=what_fit_picks,
    estimate=_estimate,
)
