"""The further methods' results in words, for the terminal and the report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from auditor.names import listed
from auditor.render.wording import decimals_for, figure
from auditor.results import ModelResult

if TYPE_CHECKING:
    from auditor.results.numbers import MethodResult

TITLES = {
    "bic": "Lowest BIC",
    "lasso": "Lasso on the outcome",
    "bma": "Model averaging",
    "bac": "Bayesian adjustment",
    "pds": "Double selection",
    "dml": "Double machine learning",
    "aipw": "Doubly robust weighting",
    "oal": "Outcome-adaptive lasso",
    "ipw": "Propensity weighting",
    "matching": "Propensity matching",
    "subclassification": "Propensity strata",
    "heckman": "Heckman correction",
    "ipsw": "Selection weighting",
    "control-function": "Control function",
    "iv": "Instrumental variables",
    "frontdoor": "Front door",
    "proximal": "Proximal inference",
    "sensitivity": "Sensitivity analysis",
    "dowhy": "DoWhy",
}


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    result: MethodResult
    remarks: list[str]


def method_rows(model: ModelResult) -> list[Row]:
    """The justified ones first."""
    rows = []
    for name, result in {**model.methods, **model.chosen_by_fit}.items():
        remarks = [result.why, *_facts(result), *result.warnings]
        if model.fit and result.n not in (None, model.fit.n):
            remarks.append(f"It uses {result.n:,} rows.")
        rows.append(Row(name, TITLES[name], result, list(filter(None, remarks))))
    return sorted(rows, key=lambda row: (row.result.failure is not None, not row.result.justified))


def _facts(result: MethodResult) -> Iterator[str]:
    details, decimals = result.details, decimals_for(result.se or 0)

    def shown(value: float) -> str:
        return figure(value, decimals) or ("∞" if value > 0 else "-∞")

    if "by_omega" in details:
        yield f"From ω = 1 to ∞: {', '.join(map(shown, details['by_omega'].values()))}."
    if "selected_for_exposure" in details and "selected" in details:
        yield f"It keeps {listed(details['selected']) or 'nothing'}."
    if "first_stage_f" in details:
        yield f"First-stage F = {details['first_stage_f']:,.1f}."
    if "anderson_rubin" in details and not result.warnings:
        spans = " or ".join(f"{shown(low)} to {shown(high)}" for low, high in details["anderson_rubin"])
        yield f"The Anderson-Rubin interval is {spans or 'empty: the instruments disagree'}."
    if "rho" in details:
        yield f"ρ = {details['rho']:.2f} (t = {details['rho_t']:.1f})."
    if "effective_n" in details:
        yield f"Once weighted, the rows are worth {details['effective_n']:,.0f}."
    if details.get("failed_resamples"):
        yield f"{details['failed_resamples']} of {details['resamples']} resamples failed."
    if details.get("robustness_value") is not None:
        yield f"Robustness value {details['robustness_value']:.1%}."
    if "e_value" in details:
        yield f"E-value {details['e_value'].estimate:.2f}."
    if refuters := [(name, each) for name, each in details.get("refuters", {}).items() if each]:
        found = listed(
            f"{name.removesuffix('_refuter').replace('_', ' ')} {shown(each['estimate'])}" for name, each in refuters
        )
        yield f"Its refuters give: {found}. They pass biased estimates too."
