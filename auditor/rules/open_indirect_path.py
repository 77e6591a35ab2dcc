from collections.abc import Iterator

from auditor.graph.dag import spoken
from auditor.graph.diagnosis import Cause
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext

DOCUMENTATION = """
**Error.** For a direct effect, a path through a mediator is open.

The estimate then includes the part of the effect that flows through that mediator.

    training -> skill -> wage
    wage ~ training          with --effect direct

**Fix.** Add a variable on the path. If the only one is unmeasured, the direct effect cannot be had by
adjustment.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    for fault in case.faults(Cause.INDIRECT):
        if not case.shortfall_on(fault):
            name = listed(map(spoken, sorted(fault.closers)))
            verb = "add" if fault.closers <= case.criterion.usable else "measure"
            message = f"the estimate includes the indirect effect through {name}"
            yield case.finding("open-indirect-path", "error", fault.closers, message, f"{verb} {name}", fault.path)
