"""Bayesian adjustment for confounding (Wang, Parmigiani and Dominici 2012)."""

import math
from collections.abc import Iterator

from auditor.estimators.shared.adjustment import among_candidates
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.identification import Inputs
from auditor.estimators.shared.remarks import effect_text
from auditor.names import listed
from auditor.results.numbers import MethodResult

_OMEGAS = (1, 2, 10, 100, math.inf)


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    averaging = context.averaging(inputs["candidates"])
    by_omega = {}
    for omega in _OMEGAS:
        by_omega[f"{omega:g}"] = averaging.posterior(omega).estimate
        context.tuning.progress(len(by_omega) / len(_OMEGAS))
    posterior = averaging.posterior(math.inf)
    chances = averaging.by_name(posterior.in_exposure_model)
    likely = tuple(name for name, chance in chances.items() if chance > 0.5)
    return averaging.result(posterior, by_omega=by_omega, exposure_inclusion=chances, selected_for_exposure=likely)


def _remarks(result: MethodResult) -> Iterator[str]:
    estimates = (effect_text(each, result) for each in result.details["by_omega"].values())
    yield f"At ω = 1, 2, 10, 100 and ∞, the estimates are {listed(estimates)}."


ESTIMATOR = Estimator(
    name="bac",
    title="Bayesian adjustment",
    identify=among_candidates,
    estimate=_estimate,
    remarks=_remarks,
    compare_with_fit=True,
)
