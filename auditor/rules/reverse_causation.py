from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.results import Finding
from auditor.rules.context import RuleContext

DOCUMENTATION = """
**Error.** The DAG says that the outcome causes the exposure, and that path is open.

The coefficient then measures the outcome's effect on the exposure, read backwards.

    sales -> ad_budget
    sales ~ ad_budget

**Fix.** Check that exposure and outcome are not swapped. If each affects the other over time, give the
earlier and the later value a node each.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    for fault in case.faults(Cause.REVERSED):
        exposure, outcome = fault.path.nodes[0], fault.path.nodes[-1]
        message = f"the DAG says that {outcome} causes {exposure}"
        fix = "check that exposure and outcome are not swapped"
        yield case.finding("reverse-causation", "error", [exposure, outcome], message, fix, fault.path)
