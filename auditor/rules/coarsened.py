from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** A variable that has to be adjusted for is in the model only in part: as bins, as a threshold, as
some of its dummies or columns, as a label encoder's numbers in a linear model, only in interactions, or through
a propensity score that is cut at a threshold or turned into weights that ignore the exposure.

People in one age band still differ in age, so some of the confounding stays.

    coupon <- age -> spend
    df["senior"] = df.age > 60
    spend ~ coupon + senior

**Fix.** Add the variable itself, a spline of it, or its full set of dummies. A test such as `sex == "F"`
counts in full when the data can be read and shows that it separates all the levels.
"""

_HOW = {
    "coarse": "only in coarsened form",
    "interaction": "only in an interaction",
    "incomplete": "with only some of its columns",
    "numbered": "only as numbers that do not follow its values or levels, with one slope over them",
    "score": "only through a score that cannot balance the arms",
}


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(Cause.BACK_DOOR, Cause.INDIRECT):
        node, shortfall = context.shortfall_on(fault) or ("", "")
        if shortfall in _HOW:
            message = f"{context.called(node)} is in the model {_HOW[shortfall]}, which leaves its path open"
            yield RULE.finding(context, [node], message, f"add {node} in full", fault.path, in_repair=True)


def _summary(labels: Labels) -> str:
    return f"It takes {labels.variables} into account only roughly, so part of a false link remains."


RULE = Rule(
    code="coarsened",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
