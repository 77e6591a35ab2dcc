from collections.abc import Iterator

from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Warning.** The model lacks a variable that the DAG needs, and that predicts the exposure strongly and the outcome
weakly. A model that already adjusts for it gets no warning.

BIC keeps a variable when its t² exceeds ln n. This one falls short in the outcome model, so stepwise
selection, a lasso or a glance at p-values would drop it. Its bias is the product of its two links, and the
strong one makes up for the weak one.

**Fix.** Adjust for it, whatever its t-statistic says.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    fit = context.fit
    assert fit is not None
    lacking = context.recommended - context.proposal.conditioned
    for node, covariate in fit.covariates.items():
        outcome, exposure = covariate.t_outcome, covariate.t_exposure
        if node not in lacking or outcome is None or exposure is None:
            continue
        if abs(outcome) < fit.bic_threshold < abs(exposure) and (path := context.path_without(node)):
            message = (
                f"{node} predicts the outcome weakly (t = {outcome:.1f}) and the exposure strongly "
                f"(t = {exposure:.1f}), so selection by fit would drop it"
            )
            verb = "adjust fully for" if node in context.proposal.features else "add"
            yield RULE.finding(context, [node], message, f"{verb} {node}", path)


RULE = Rule(
    code="weak-confounder",
    severity="warning",
    stage="fit",
    documentation=_DOCUMENTATION,
    check=_check,
)
