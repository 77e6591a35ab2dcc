"""How strong a hidden confounder would have to be: the robustness value, the E-value and the tipping point."""

import math
from collections.abc import Iterator
from dataclasses import replace

from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import DoesNotApply, Identification, Inputs
from auditor.figures import decimals_for, figure
from auditor.fitting.aim import estimand_for, group_for, measure_for
from auditor.fitting.comparison import Fitted
from auditor.fitting.diagnostics import e_value_of, robustness_of
from auditor.fitting.estimates import estimate_of
from auditor.fitting.sample import Sample
from auditor.graph.relax import relax
from auditor.results.common import Measure
from auditor.results.numbers import Estimate, EValue, MethodResult, TippingPoint
from auditor.stats.rows import OUTCOME
from auditor.stats.sensitivity import e_value, nearer_limit, tipping_point
from auditor.stats.standardised import standardise

_RELATIVE = ("risk-ratio", "rate-ratio")


def _identify(graph: GraphContext) -> Identification:
    criterion, inputs = graph.criterion, {"covariates": graph.recommended}
    hidden = relax(replace(criterion, given=frozenset(), must_not_matter=frozenset())).to_measure
    why = "It shows how strong an unmeasured confounder of the recommended model would have to be"
    # Would measuring the hidden confounders alone be enough?
    if not criterion.given or replace(criterion, unmeasured=criterion.unmeasured - hidden).identifiable:
        return Identification(inputs, justified=True, why=f"{why}.")
    return Identification(inputs, justified=False, why=f"{why}, and does not cover the bias from selection.")


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    if context.plan.instruments:
        raise DoesNotApply("It is about a model that adjusts, and this one relies on instruments.")
    terms = context.plan.terms_for(inputs["covariates"])
    sample, fit = context.sample(terms, at_once=False), context.fit
    measure = fit.measure if fit else measure_for(sample, context.family_of(sample))
    if fit and fit.recommended:
        found, robustness, exact = fit.recommended, fit.sensitivity, fit.e_value
    else:
        fitted = Fitted(sample, sample.as_recommended(sample.terms(terms), context.family_of(sample)))
        group = group_for(sample, estimand_for(sample))
        (effect,) = standardise([fitted.model], fitted.contrasts[0], group)
        found = estimate_of(effect, measure)
        robustness, exact = robustness_of(fitted, effect.effect), e_value_of(fitted, group)
    estimate, interval = _on_scale(found)
    details: dict[str, object] = {"e_value": exact or _approximate_e_value(sample, found, measure)}
    details["e_value_is_approximate"] = exact is None and measure not in _RELATIVE
    for name in ("robustness_value", "robustness_value_at_5_percent", "partial_r2", "benchmarks", "is_clustered"):
        details[name] = getattr(robustness, name, None)
    if context.confounder_gap:
        details["tipping_point"] = tipping_point(context.confounder_gap, measure, estimate, interval)
        details["gap_is_per_unit"] = not sample.exposures[0].is_discrete
    return MethodResult(found.estimate, found.se, found.ci, n=found.n, details=details)


def _on_scale(found: Estimate) -> tuple[float, tuple[float, float]]:
    """The difference or, if a ratio is asked for, its logarithm; and the interval."""
    if found.ratio is None or found.ratio_ci is None:
        return found.estimate, found.ci
    low, high = (math.log(max(end, 1e-300)) for end in found.ratio_ci)
    return math.log(found.ratio), (low, high)


def _approximate_e_value(sample: Sample, found: Estimate, measure: Measure) -> EValue:
    """An effect of d standard deviations is taken for a risk ratio of exp(0.91 d) (VanderWeele and Ding 2017).

    A ratio of risks or of rates serves as it is.
    """
    if measure in _RELATIVE:
        per_unit, (estimate, interval) = 1.0, _on_scale(found)
    else:
        sums = sample.design.sums
        moments = sums.responses[OUTCOME]
        per_unit = 0.91 / math.sqrt((moments.squares - moments.sum**2 / sums.weight) / sums.weight)
        estimate, interval = found.estimate, found.ci
    ratio, at_limit = (math.exp(max(min(per_unit * each, 300), -300)) for each in (estimate, nearer_limit(interval)))
    return EValue(ratio, e_value(ratio), e_value(at_limit))


def _remarks(result: MethodResult) -> Iterator[str]:
    details = result.details
    if (robustness := details["robustness_value"]) is not None:
        yield f"The robustness value is {robustness:.1%}."
    roughly = "approximately " if details["e_value_is_approximate"] else ""
    yield f"The E-value is {roughly}{details['e_value'].estimate:.2f}."
    if details.get("tipping_point"):
        yield from _tipping_in_words(details["tipping_point"], is_per_unit=details["gap_is_per_unit"])
    elif "tipping_point" in details:
        yield "An odds ratio has no tipping point. Use --measure risk-ratio, or the difference."


def _tipping_in_words(point: TippingPoint, *, is_per_unit: bool) -> Iterator[str]:
    if len(point.gap) == 1:
        (gap,) = point.gap
        size = f"{abs(gap):g} standard deviation{'s' * (abs(gap) != 1)} {'higher' if gap > 0 else 'lower'}"
        where = "for each unit of the exposure" if is_per_unit else "among the exposed"
        confounder, cause = f"that is {size} {where}", "each standard deviation of it"
    else:
        exposed, unexposed = (f"{100 * share:g}%" for share in point.gap)
        confounder, cause = f"that is present in {exposed} of the exposed and {unexposed} of the others", "it"
        if is_per_unit:
            confounder = f"whose prevalence goes from {unexposed} to {exposed} with one unit more of the exposure"
    is_difference = point.measure == "difference"

    def acts(effect: float) -> str:
        shown = figure(abs(effect), decimals_for(abs(effect) / 10))
        if is_difference:
            return f"{'raised' if effect >= 0 else 'lowered'} the outcome by {shown}"
        return f"multiplied the {point.measure.removesuffix('-ratio')} by {shown}"

    if point.estimate is None:
        yield f"No confounder {confounder} could account for the whole estimate, however strong its effect."
    else:
        yield f"A confounder {confounder} would account for the estimate if {cause} {acts(point.estimate)}."
    if point.interval == (0 if is_difference else 1):
        yield "The 95% interval already includes no effect."
    elif point.interval is not None:
        yield f"The 95% interval would include no effect if {cause} {acts(point.interval)}."


ESTIMATOR = Estimator(
    name="sensitivity",
    title="Sensitivity analysis",
    identify=_identify,
    estimate=_estimate,
    remarks=_remarks,
    aims_at_one_arm=True,
    streams=True,
    is_diagnostic=True,
)
