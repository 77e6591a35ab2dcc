from collections.abc import Iterator

from auditor.graph.dag import spoken
from auditor.graph.diagnosis import Cause
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** For a direct effect, a path through a mediator is open.

The estimate then includes the part of the effect that flows through that mediator.

    training -> skill -> wage
    wage ~ training          with --effect direct

**Fix.** Add a variable on the path. If the only one is unmeasured, the direct effect cannot be had by
adjustment.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(Cause.INDIRECT):
        if not context.shortfall_on(fault):
            name = listed(map(spoken, sorted(fault.closers)))
            verb = "add" if fault.closers <= context.criterion.usable else "measure"
            message = f"the estimate includes the indirect effect through {name}"
            yield RULE.finding(context, fault.closers, message, f"{verb} {name}", fault.path, in_repair=True)


def _summary(labels: Labels) -> str:
    return f"It also counts the effect that passes through {labels.variables}."


RULE = Rule(
    code="open-indirect-path",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
