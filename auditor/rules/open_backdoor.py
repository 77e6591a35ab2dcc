from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext, once_repaired
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** A non-causal path between exposure and outcome is open, and a measured variable can close it.

The model credits the exposure with an association that a common cause produces. A small t-statistic or a
better BIC is no reason to leave such a variable out.

    coupon <- income -> spend
    spend ~ coupon

**Fix.** Add the variable that the finding names. `audit --dag dag.dot` lists the other sets that would do.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(Cause.BACK_DOOR):
        if not context.shortfall_on(fault):
            name = listed(sorted(fault.closers))
            keys = context.criterion.keys
            if keys and fault.closers <= keys.determines.keys():
                name = f"an effect for each {name}"
            message = f"without {name}, a non-causal path stays open{once_repaired(fault)}"
            yield RULE.finding(context, fault.closers, message, f"add {name}", fault.path, in_repair=True)


def _summary(labels: Labels) -> str:
    return (
        f"It does not allow for {labels.variables}, so differences that go with {labels.it} are counted as an effect."
    )


RULE = Rule(
    code="open-backdoor",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
