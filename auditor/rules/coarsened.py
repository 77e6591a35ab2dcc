from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** A variable that has to be adjusted for is in the model only in part: as bins, as a threshold, as
some of its dummies or columns, as one slope over the numbers of its levels, only in interactions, or through
a propensity score that is cut at a threshold or turned into weights that ignore the exposure.

People in one age band still differ in age, so some of the confounding stays.

    coupon <- age -> spend
    df["senior"] = df.age > 60
    spend ~ coupon + senior

**Fix.** Add the variable itself, a spline of it, or its full set of dummies. A test such as `sex == "F"`
counts in full when the data can be read and shows that it separates all the levels.

One slope over an identifier, over codes or over your own scores for words fails only if a term for each level moves
the estimate by more than two standard errors.
"""

_HOW = {
    "coarse": "only in coarsened form",
    "interaction": "only in an interaction",
    "incomplete": "with only some of its columns",
    "numbered": "only as one slope over numbers that do not follow its effect",
    "score": "only through a score that is not used in a way that balances the arms",
    "prediction": "only in a part of the estimate that does not adjust for it",
    "altered": "in another form when it predicts than when it was fitted",
    "stage": "in the second stage only",
}
_FIXES = {
    "score": "weigh the exposed by 1/p and the others by 1/(1-p), where p is the chance of exposure in the same row; "
    "or match, stratify or adjust on p",
    "prediction": "give {} to every model of the outcome, and predict both arms for the same rows",
    "altered": "predict from {} as it was prepared for the fit",
    "stage": "give both stages the same controls, {} among them",
    "numbered": "give each level its own term: C({})",
}


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(Cause.BACK_DOOR, Cause.INDIRECT):
        node, shortfall = context.shortfall_on(fault) or ("", "")
        if shortfall in _HOW:
            message = f"{context.called(node)} is in the model {_HOW[shortfall]}, which leaves its path open"
            if shortfall == "numbered" and context.proposal.shift:
                message += context.proposal.shift.in_words("with a term for each level")
            fix = _FIXES.get(shortfall, "add {} in full").format(node)
            yield RULE.finding(context, [node], message, fix, fault.path, in_repair=shortfall not in _FIXES)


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
