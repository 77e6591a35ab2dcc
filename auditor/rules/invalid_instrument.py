from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** In an instrumental-variable fit, an instrument reaches the outcome by some other way than the
exposure, or no instrument is tied to the exposure at all.

The fit then scales that other association up and reports it as the effect.

    distance -> schooling -> wage
    distance <- region -> wage
    wage ~ 1 + [schooling ~ distance]

**Fix.** Add the control that closes the path, or use another instrument. `audit --dag dag.dot --format json`
lists the instruments that the DAG offers.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(Cause.NOT_EXCLUDED):
        (node,) = fault.culprits
        message = f"{node} reaches {context.criterion.outcome} by another way than the exposure"
        fix = f"add {listed(sorted(fault.closers))}" if fault.closers else f"do not use {node} as an instrument"
        yield RULE.finding(context, [node], message, fix, fault.path, in_repair=bool(fault.closers))
    for fault in context.faults(Cause.NOT_RELEVANT):
        names = listed(sorted(fault.culprits))
        message = f"the DAG gives {names} no open path to the exposure that the exposure does not start"
        yield RULE.finding(context, fault.culprits, message, "use another instrument")


def _summary(labels: Labels) -> str:
    return f"It treats {labels.variables} as a natural experiment, which the diagram does not support."


RULE = Rule(
    code="invalid-instrument",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
