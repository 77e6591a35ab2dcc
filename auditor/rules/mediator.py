from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.results import Finding
from auditor.rules.context import RuleContext

DOCUMENTATION = """
**Error.** For a total effect, a feature lies on a causal path from exposure to outcome, or is caused by a
variable that does.

Holding a mediator fixed removes the part of the effect that flows through it. The model fits better and
answers another question.

    ad -> engagement -> spend
    spend ~ ad + engagement

**Fix.** Remove the feature, and every column made from it. If you do want only the effect that bypasses
it, ask for that with `--effect direct`.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    for fault in case.feature_faults(Cause.MEDIATOR):
        (node,) = fault.culprits
        if node in case.criterion.causal:
            message = f"{case.called(node)} carries part of the effect you want to measure"
        else:
            mediator = next(step for step in reversed(fault.path.nodes) if step in case.criterion.causal)
            message = f"{case.called(node)} is caused by {mediator}, which carries part of the effect"
        yield case.finding("mediator", "error", [node], message, f"remove {node}", fault.path)
