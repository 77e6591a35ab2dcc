from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext, once_repaired
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** A feature is caused by the outcome, or is a common effect that opens a path between exposure and
outcome.

Two causes of one thing become associated once that thing is held fixed, even if they are unrelated. The
model reads that association as part of the effect.

    ad -> later_score <- spend
    spend ~ ad + later_score

**Fix.** Remove the feature. If it is needed as a confounder too, keep it and add a variable that closes the
path it opens; the finding names one.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.feature_faults(Cause.EFFECT_OF_OUTCOME):
        (node,) = fault.culprits
        if node == context.criterion.outcome:
            message = f"{context.called(node)} is the outcome itself"
        else:
            causes = "by the exposure and by the outcome" if fault.path.colliders else "by the outcome"
            message = f"{context.called(node)} is caused {causes}"
        yield RULE.finding(context, [node], message, f"remove {node}", fault.path, in_repair=True)
    for fault in context.feature_faults(Cause.OPENED_BY_FEATURE):
        variables = context.sources(fault.culprits)
        message = f"holding {listed(sorted(fault.culprits))} fixed opens a path that was closed{once_repaired(fault)}"
        fix = f"add {listed(sorted(fault.closers))}" if fault.closers else f"remove {listed(sorted(fault.culprits))}"
        yield RULE.finding(context, variables, message, fix, fault.path, in_repair=True)


def _summary(labels: Labels) -> str:
    return f"It holds {labels.variables} fixed, which creates a false link between {labels.both}."


RULE = Rule(
    code="collider",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
