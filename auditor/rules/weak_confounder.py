from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from auditor.results import Finding
from auditor.rules.context import RuleContext

if TYPE_CHECKING:
    from auditor.results.numbers import FitResult

DOCUMENTATION = """
**Warning.** A variable that the DAG needs is loud in the exposure model and quiet in the outcome model.

BIC keeps a variable when its t² exceeds ln n. This one falls short in the outcome model, so stepwise
selection, a lasso or a glance at p-values would drop it. Its bias is the product of its two links, and the
strong one makes up for the weak one.

**Fix.** Keep it in the model, whatever its t-statistic says.
"""


def check_fit(case: RuleContext, fit: FitResult) -> Iterator[Finding]:
    for node, covariate in fit.covariates.items():
        outcome, exposure = covariate.t_outcome, covariate.t_exposure
        if node not in case.recommended or outcome is None or exposure is None:
            continue
        if abs(outcome) < fit.bic_threshold < abs(exposure) and (path := case.path_without(node)):
            message = (
                f"{node} is quiet in the outcome model (t = {outcome:.1f}) and loud in the exposure model "
                f"(t = {exposure:.1f}), so selection by fit would drop it"
            )
            verb = "keep" if node in case.proposal.features else "add"
            yield case.finding("weak-confounder", "warning", [node], message, f"{verb} {node}", path)
