from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext, once_repaired

DOCUMENTATION = """
**Error.** A feature is caused by the outcome, or is a common effect that opens a path between exposure and
outcome.

Two causes of one thing become associated once that thing is held fixed, even if they are unrelated. The
model reads that association as part of the effect.

    ad -> later_score <- spend
    spend ~ ad + later_score

**Fix.** Remove the feature. If it is needed as a confounder too, keep it and add a variable that closes the
path it opens; the finding names one.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    for fault in case.feature_faults(Cause.EFFECT_OF_OUTCOME):
        (node,) = fault.culprits
        if node == case.criterion.outcome:
            message = f"{case.called(node)} is the outcome itself"
        else:
            causes = "by the exposure and by the outcome" if fault.path.colliders else "by the outcome"
            message = f"{case.called(node)} is caused {causes}"
        yield case.finding("collider", "error", [node], message, f"remove {node}", fault.path)
    for fault in case.feature_faults(Cause.OPENED_BY_FEATURE):
        variables = case.sources(fault.culprits)
        message = f"holding {listed(sorted(fault.culprits))} fixed opens a path that was closed{once_repaired(fault)}"
        fix = f"add {listed(sorted(fault.closers))}" if fault.closers else f"remove {listed(sorted(fault.culprits))}"
        yield case.finding("collider", "error", variables, message, fix, fault.path)
