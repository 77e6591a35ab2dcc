from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext

DOCUMENTATION = """
**Error.** In an instrumental-variable fit, an instrument reaches the outcome by some other way than the
exposure, or no instrument is tied to the exposure at all.

The fit then scales that other association up and reports it as the effect.

    distance -> schooling -> wage
    distance <- region -> wage
    wage ~ 1 + [schooling ~ distance]

**Fix.** Add the control that closes the path, or use another instrument. `audit --dag dag.dot --format json`
lists the instruments that the DAG offers.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    for fault in case.faults(Cause.NOT_EXCLUDED):
        (node,) = fault.culprits
        message = f"{node} reaches {case.criterion.outcome} by another way than the exposure"
        fix = f"add {listed(sorted(fault.closers))}" if fault.closers else f"do not use {node} as an instrument"
        yield case.finding("invalid-instrument", "error", [node], message, fix, fault.path)
    for fault in case.faults(Cause.NOT_RELEVANT):
        names = listed(sorted(fault.culprits))
        message = f"the DAG gives {names} no open path to the exposure that the exposure does not start"
        yield case.finding("invalid-instrument", "error", fault.culprits, message, "use another instrument")
