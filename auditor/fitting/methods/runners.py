"""Each method, from the nodes in its roles to its estimate."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from auditor.errors import CannotFit
from auditor.estimators import double_learning, double_selection, instrumental
from auditor.estimators.adaptive_lasso import oal
from auditor.estimators.control_function import control_function
from auditor.estimators.estimation_data import EstimationData
from auditor.estimators.front_door import frontdoor
from auditor.estimators.heckman import heckman
from auditor.estimators.matching import matching
from auditor.estimators.second_opinion import dowhy
from auditor.estimators.selection_model import Selection
from auditor.estimators.selection_weighting import ipsw
from auditor.estimators.subclassification import subclassification
from auditor.estimators.weighting import ipw
from auditor.fitting.comparison import Fitted, estimate_of
from auditor.fitting.diagnostics import e_value_of, robustness_of
from auditor.fitting.methods.bench import EstimationContext
from auditor.fitting.methods.population import with_selection
from auditor.graph.dag import Nodes
from auditor.judge.grounds.setting import DoesNotApply
from auditor.results.numbers import EValue, MethodResult
from auditor.stats.effect import average_effects
from auditor.stats.overlap import overlap
from auditor.stats.regression import is_binary
from auditor.stats.sensitivity import e_value

Inputs = Mapping[str, Nodes]
Runner = Callable[[EstimationContext, Inputs], MethodResult]


def _cross_fitted(method: Callable[..., MethodResult], binary: bool) -> Runner:
    def run(context: EstimationContext, inputs: Inputs) -> MethodResult:
        nodes = inputs["covariates"]
        study, _, (raw,) = context.study(context.plan.terms_for(nodes), nodes, binary=binary)
        return method(study, raw, context.tuning)

    return run


def _by_propensity(method: Callable[[EstimationData], MethodResult]) -> Runner:
    def run(context: EstimationContext, inputs: Inputs) -> MethodResult:
        study, sample, _ = context.study(context.plan.terms_for(inputs["covariates"]), binary=True)
        try:
            found = overlap(sample.exposure_model(study.terms))
        except CannotFit:
            raise CannotFit("the covariates predict the exposure perfectly for some rows (separation).") from None
        result = method(study)
        effective = found.exposed.effective_n + found.unexposed.effective_n
        result = replace(result, details={**result.details, "overlap": found, "effective_n": effective})
        if not found.thin_arm:
            return result
        name, arm = found.thin_arm
        return replace(
            result,
            justified=False,
            why=f"Overlap is poor: the {arm.n:,} {name} rows are worth {arm.effective_n:,.0f} once weighted.",
        )

    return run


def _selected(context: EstimationContext, inputs: Inputs) -> tuple[EstimationData, Selection]:
    (node,) = inputs["selection"]
    return with_selection(context, inputs["covariates"], node, inputs["selection_causes"])


def _heckman(context: EstimationContext, inputs: Inputs) -> MethodResult:
    study, selection = _selected(context, inputs)
    result = heckman(study, selection, context.tuning)
    if inputs["selection_causes"] <= inputs["covariates"].union(context.plan.exposures):
        warning = f"The other regressors explain {result.details['mills_r2']:.1%} of the correction term."
        result = replace(result, warnings=(*result.warnings, warning))
    if is_binary(study.outcome):
        return replace(result, justified=False, why="A 0/1 outcome cannot have the normal errors that it assumes.")
    return result


def _two_stage(method: Callable[..., MethodResult], *roles: str) -> Runner:
    def run(context: EstimationContext, inputs: Inputs) -> MethodResult:
        terms = context.plan.terms_for(inputs.get("covariates", frozenset()))
        study, _, matrices = context.study(terms, *(inputs[role] for role in roles))
        return method(study, *matrices)

    return run


def _sensitivity(context: EstimationContext, inputs: Inputs) -> MethodResult:
    terms = context.plan.terms_for(inputs["covariates"])
    sample = context.sample(terms, at_once=False)
    fitted = Fitted(
        sample, sample.regress(sample.terms(terms), sample.family(context.family or context.plan.fit.traits.family))
    )
    (effect,) = average_effects([fitted.model], fitted.contrasts[0])
    found, robustness = estimate_of(effect), robustness_of(fitted, effect)
    sums = sample.design.sums
    moments = sums.responses[fitted.model.response]
    per_unit = 0.91 / math.sqrt((moments.squares - moments.sum**2 / sums.weight) / sums.weight)
    nearest = 0 if found.ci[0] <= 0 <= found.ci[1] else min(found.ci, key=abs)
    ratio, at_limit = (math.exp(max(min(per_unit * each, 300), -300)) for each in (found.estimate, nearest))
    details: dict[str, Any] = {"e_value": e_value_of(fitted) or EValue(ratio, e_value(ratio), e_value(at_limit))}
    for name in ("robustness_value", "robustness_value_at_5_percent", "partial_r2", "benchmarks"):
        details[name] = getattr(robustness, name, None)
    return MethodResult(found.estimate, found.se, found.ci, n=found.n, details=details)


def _dowhy(context: EstimationContext, inputs: Inputs) -> MethodResult:
    plan = context.plan
    if wide := sorted(node for node in inputs["variables"] if len(plan.available.factors(node)) > 1):
        raise DoesNotApply(f"DoWhy takes one column for each node, and {wide[0]} has several.")
    study, *_ = context.study(plan.main_effects(inputs["variables"].union(plan.exposures)))
    columns = {plan.exposures[0]: study.exposure, context.outcome: study.outcome}
    for term in study.terms:
        if term.variables:
            values = study.part.values[term.factors[0].key]
            columns[min(term.variables)] = pd.Categorical(values) if term.factors[0].has_levels else values  # type: ignore[assignment]
    return dowhy(
        replace(study, family="gaussian"), columns, context.edges, plan.exposures[0], context.outcome, context.tuning
    )


RUNNERS: dict[str, Runner] = {
    "bma": lambda context, inputs: context.averaging(inputs["candidates"]).bma(),
    "bac": lambda context, inputs: context.averaging(inputs["candidates"]).bac(),
    "bic": lambda context, inputs: context.averaging(inputs["candidates"]).lowest_bic(),
    "lasso": lambda context, inputs: double_selection.outcome_lasso(context.candidates(inputs["candidates"])),
    "pds": lambda context, inputs: double_selection.pds(context.candidates(inputs["candidates"])),
    "oal": lambda context, inputs: oal(context.candidates(inputs["candidates"], binary=True), context.tuning),
    "dml": _cross_fitted(double_learning.dml, binary=False),
    "aipw": _cross_fitted(double_learning.aipw, binary=True),
    "ipw": _by_propensity(ipw),
    "matching": _by_propensity(matching),
    "subclassification": _by_propensity(subclassification),
    "heckman": _heckman,
    "ipsw": lambda context, inputs: ipsw(*_selected(context, inputs)),
    "control-function": lambda context, inputs: control_function(*_selected(context, inputs), context.tuning),
    "iv": _two_stage(instrumental.iv, "instruments"),
    "frontdoor": _two_stage(frontdoor, "mediators"),
    "proximal": _two_stage(instrumental.proximal, "exposure_proxies", "outcome_proxies"),
    "sensitivity": _sensitivity,
    "dowhy": _dowhy,
}
