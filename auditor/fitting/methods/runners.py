"""Each method, from the nodes in its roles to its estimate."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from auditor.errors import CannotFit
from auditor.estimate.effect import average_effects
from auditor.estimate.methods import double_learning, double_selection, instrumental
from auditor.estimate.methods.adaptive_lasso import oal
from auditor.estimate.methods.control_function import control_function
from auditor.estimate.methods.front_door import frontdoor
from auditor.estimate.methods.heckman import heckman
from auditor.estimate.methods.matching import matching
from auditor.estimate.methods.second_opinion import dowhy
from auditor.estimate.methods.selection_model import Selection
from auditor.estimate.methods.selection_weighting import ipsw
from auditor.estimate.methods.study import Study
from auditor.estimate.methods.subclassification import subclassification
from auditor.estimate.methods.weighting import ipw
from auditor.estimate.overlap import overlap
from auditor.estimate.regression import is_binary
from auditor.estimate.sensitivity import e_value
from auditor.fitting.comparison import Fitted, estimate_of
from auditor.fitting.diagnostics import e_value_of, robustness_of
from auditor.fitting.methods.bench import Bench
from auditor.fitting.methods.population import with_selection
from auditor.graph.dag import Nodes
from auditor.judge.grounds.setting import DoesNotApply
from auditor.results.numbers import EValue, MethodResult

Inputs = Mapping[str, Nodes]
Runner = Callable[[Bench, Inputs], MethodResult]


def _cross_fitted(method: Callable[..., MethodResult], binary: bool) -> Runner:
    def run(bench: Bench, inputs: Inputs) -> MethodResult:
        nodes = inputs["covariates"]
        study, _, (raw,) = bench.study(bench.plan.terms_for(nodes), nodes, binary=binary)
        return method(study, raw, bench.tuning)

    return run


def _by_propensity(method: Callable[[Study], MethodResult]) -> Runner:
    def run(bench: Bench, inputs: Inputs) -> MethodResult:
        study, sample, _ = bench.study(bench.plan.terms_for(inputs["covariates"]), binary=True)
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


def _selected(bench: Bench, inputs: Inputs) -> tuple[Study, Selection]:
    (node,) = inputs["selection"]
    return with_selection(bench, inputs["covariates"], node, inputs["selection_causes"])


def _heckman(bench: Bench, inputs: Inputs) -> MethodResult:
    study, selection = _selected(bench, inputs)
    result = heckman(study, selection, bench.tuning)
    if inputs["selection_causes"] <= inputs["covariates"].union(bench.plan.exposures):
        warning = f"The other regressors explain {result.details['mills_r2']:.1%} of the correction term."
        result = replace(result, warnings=(*result.warnings, warning))
    if is_binary(study.outcome):
        return replace(result, justified=False, why="A 0/1 outcome cannot have the normal errors that it assumes.")
    return result


def _two_stage(method: Callable[..., MethodResult], *roles: str) -> Runner:
    def run(bench: Bench, inputs: Inputs) -> MethodResult:
        terms = bench.plan.terms_for(inputs.get("covariates", frozenset()))
        study, _, matrices = bench.study(terms, *(inputs[role] for role in roles))
        return method(study, *matrices)

    return run


def _sensitivity(bench: Bench, inputs: Inputs) -> MethodResult:
    terms = bench.plan.terms_for(inputs["covariates"])
    sample = bench.sample(terms, at_once=False)
    fitted = Fitted(sample, sample.regress(sample.terms(terms), sample.family(bench.family or bench.plan.fit.family)))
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


def _dowhy(bench: Bench, inputs: Inputs) -> MethodResult:
    plan = bench.plan
    if wide := sorted(node for node in inputs["variables"] if len(plan.at_hand.factors(node)) > 1):
        raise DoesNotApply(f"DoWhy takes one column for each node, and {wide[0]} has several.")
    study, *_ = bench.study(plan.main_effects(inputs["variables"].union(plan.exposures)))
    columns = {plan.exposures[0]: study.exposure, bench.outcome: study.outcome}
    for term in study.terms:
        if term.variables:
            values = study.part.values[term.factors[0].key]
            columns[min(term.variables)] = pd.Categorical(values) if term.factors[0].has_levels else values  # type: ignore[assignment]
    return dowhy(
        replace(study, family="gaussian"), columns, bench.edges, plan.exposures[0], bench.outcome, bench.tuning
    )


RUNNERS: dict[str, Runner] = {
    "bma": lambda bench, inputs: bench.averaging(inputs["candidates"]).bma(),
    "bac": lambda bench, inputs: bench.averaging(inputs["candidates"]).bac(),
    "bic": lambda bench, inputs: bench.averaging(inputs["candidates"]).lowest_bic(),
    "lasso": lambda bench, inputs: double_selection.outcome_lasso(bench.candidates(inputs["candidates"])),
    "pds": lambda bench, inputs: double_selection.pds(bench.candidates(inputs["candidates"])),
    "oal": lambda bench, inputs: oal(bench.candidates(inputs["candidates"], binary=True), bench.tuning),
    "dml": _cross_fitted(double_learning.dml, binary=False),
    "aipw": _cross_fitted(double_learning.aipw, binary=True),
    "ipw": _by_propensity(ipw),
    "matching": _by_propensity(matching),
    "subclassification": _by_propensity(subclassification),
    "heckman": _heckman,
    "ipsw": lambda bench, inputs: ipsw(*_selected(bench, inputs)),
    "control-function": lambda bench, inputs: control_function(*_selected(bench, inputs), bench.tuning),
    "iv": _two_stage(instrumental.iv, "instruments"),
    "frontdoor": _two_stage(frontdoor, "mediators"),
    "proximal": _two_stage(instrumental.proximal, "exposure_proxies", "outcome_proxies"),
    "sensitivity": _sensitivity,
    "dowhy": _dowhy,
}
