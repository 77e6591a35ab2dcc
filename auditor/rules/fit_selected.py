from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** An L1 penalty, a feature selector or a projection is free to drop a variable that has to be
adjusted for.

These keep what predicts the outcome. A confounder that acts mostly on the exposure predicts the outcome
little once the exposure is in the model, and is dropped although its bias is large.

    Lasso().fit(df[["coupon", "age", "income"]], df["spend"])

**Fix.** Fit without the penalty or the selector, or use a method built for it, such as double machine
learning.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(Cause.BACK_DOOR, Cause.INDIRECT):
        node, shortfall = context.shortfall_on(fault) or ("", "")
        if shortfall == "droppable":
            message = f"{node} is needed, but selection by fit is free to drop it"
            fix = f"keep {node} out of the penalty or the selector"
            yield RULE.finding(context, [node], message, fix, fault.path)


def _summary(labels: Labels) -> str:
    return f"It is free to ignore {labels.variables}, which {labels.is_} needed."


RULE = Rule(
    code="fit-selected",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
