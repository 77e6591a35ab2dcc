from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext, once_repaired

DOCUMENTATION = """
**Error.** A non-causal path between exposure and outcome is open, and a measured variable can close it.

The model credits the exposure with an association that a common cause produces. A small t-statistic or a
better BIC is no reason to leave such a variable out.

    coupon <- income -> spend
    spend ~ coupon

**Fix.** Add the variable that the finding names. `audit --dag dag.dot` lists the other sets that would do.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    for fault in case.faults(Cause.BACK_DOOR):
        if not case.shortfall_on(fault):
            name = listed(sorted(fault.closers))
            message = f"without {name}, a non-causal path stays open{once_repaired(fault)}"
            yield case.finding("open-backdoor", "error", fault.closers, message, f"add {name}", fault.path)
