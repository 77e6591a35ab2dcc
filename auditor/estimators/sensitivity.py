"""What a hidden confounder would take: the robustness value (Cinelli and Hazlett 2020) and the E-value."""

import math
from collections.abc import Iterator
from dataclasses import replace

from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import Identification, Inputs
from auditor.fitting.comparison import Fitted
from auditor.fitting.diagnostics import e_value_of, robustness_of
from auditor.fitting.estimates import estimate_of
from auditor.graph.relax import relax
from auditor.results.numbers import Estimate, EValue, MethodResult
from auditor.stats.sensitivity import e_value, nearer_limit, tipping_point
from auditor.stats.standardised import standardise


def _identify(graph: GraphContext) -> Identification:
    criterion, inputs = graph.criterion, {"covariates": graph.recommended}
    hidden = relax(replace(criterion, given=frozenset(), must_not_matter=frozenset())).to_measure
    why = "It prices hidden confounders of the recommended model"
    # Would measuring the hidden confounders alone be enough?
    if not criterion.given or replace(criterion, unmeasured=criterion.unmeasured - hidden).identifiable:
        return Identification(inputs, justified=True, why=f"{why}.")
    return Identification(inputs, justified=False, why=f"{why}, and says nothing of the bias from selection.")


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    terms = context.plan.terms_for(inputs["covariates"])
    sample = context.sample(terms, at_once=False)
    fitted = Fitted(sample, sample.as_recommended(sample.terms(terms), context.family_of(sample)))
    (effect,) = standardise([fitted.model], fitted.contrasts[0])
    found, robustness = estimate_of(effect), robustness_of(fitted, effect.effect)
    details: dict[str, object] = {"e_value": e_value_of(fitted) or _approximate_e_value(fitted, found)}
    for name in ("robustness_value", "robustness_value_at_5_percent", "partial_r2", "benchmarks"):
        details[name] = getattr(robustness, name, None)
    if context.confounder_gap:
        details["tipping_point"] = tipping_point(context.confounder_gap, "difference", found.estimate, found.ci)
    return MethodResult(found.estimate, found.se, found.ci, n=found.n, details=details)


def _approximate_e_value(fitted: Fitted, found: Estimate) -> EValue:
    """An effect of d standard deviations is taken for a risk ratio of exp(0.91 d) (VanderWeele and Ding 2017)."""
    sums = fitted.sample.design.sums
    moments = sums.responses[fitted.model.response]
    per_unit = 0.91 / math.sqrt((moments.squares - moments.sum**2 / sums.weight) / sums.weight)
    nearest = nearer_limit(found.ci)
    ratio, at_limit = (math.exp(max(min(per_unit * each, 300), -300)) for each in (found.estimate, nearest))
    return EValue(ratio, e_value(ratio), e_value(at_limit))


def _remarks(result: MethodResult) -> Iterator[str]:
    if (robustness := result.details["robustness_value"]) is not None:
        yield f"Robustness value {robustness:.1%}."
    yield f"E-value {result.details['e_value'].estimate:.2f}."


ESTIMATOR = Estimator(
    name="sensitivity",
    title="Sensitivity analysis",
    identify=_identify,
    estimate=_estimate,
    remarks=_remarks,
    streams=True,
    is_diagnostic=True,
)
