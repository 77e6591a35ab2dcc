from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** The DAG says that the outcome causes the exposure, and that path is open.

The coefficient then measures the outcome's effect on the exposure, read backwards.

    sales -> ad_budget
    sales ~ ad_budget

**Fix.** Check that exposure and outcome are not swapped. If each affects the other over time, give the
earlier and the later value a node each.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(Cause.REVERSED):
        exposure, outcome = fault.path.nodes[0], fault.path.nodes[-1]
        message = f"the DAG says that {outcome} causes {exposure}"
        fix = "check that exposure and outcome are not swapped"
        yield RULE.finding(context, [exposure, outcome], message, fix, fault.path)


def _summary(labels: Labels) -> str:
    return f"By the diagram, it is {labels.outcome} that drives {labels.exposure}."


RULE = Rule(
    code="reverse-causation",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
