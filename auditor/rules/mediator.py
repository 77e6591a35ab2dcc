from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** For a total effect, a feature lies on a causal path from exposure to outcome, or is caused by a
variable that does.

Holding a mediator fixed removes the part of the effect that flows through it. The model fits better and
answers another question.

    ad -> engagement -> spend
    spend ~ ad + engagement

**Fix.** Remove the feature, and every column made from it. If you do want only the effect that bypasses
it, ask for that with `--mediator NAME`, or with `--effect direct` for the single arrow.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.feature_faults(Cause.MEDIATOR):
        (node,) = fault.culprits
        if node in context.criterion.causal:
            message = f"{context.called(node)} carries part of the effect you want to measure"
        else:
            mediator = next(step for step in reversed(fault.path.nodes) if step in context.criterion.causal)
            message = f"{context.called(node)} is caused by {mediator}, which carries part of the effect"
        yield RULE.finding(context, [node], message, f"remove {node}", fault.path, in_repair=True)


def _summary(labels: Labels) -> str:
    held = f"It holds {labels.variables} fixed."
    if not labels.mediators:
        follow = "They follow" if labels.is_plural else "That follows"
        return f"{held} {follow} from a step by which the effect works, so part of the effect goes uncounted."
    through = labels.it if labels.mediators == labels.variables else labels.mediators
    return f"{held} The effect works partly through {through}, so that part goes uncounted."


RULE = Rule(
    code="mediator",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
