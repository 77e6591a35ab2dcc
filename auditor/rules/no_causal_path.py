from collections.abc import Iterator

from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Warning.** The DAG has no directed path from an exposure to the outcome.

It then claims that the effect is zero, and no feature can be recognised as a mediator.

**Fix.** Add the missing arrow. If no effect is what you expect, as in a placebo test, leave it.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    criterion = context.criterion
    causes = criterion.graph.ancestors([criterion.outcome])
    for exposure in sorted(criterion.exposures - causes):
        message = f"the DAG has no path from {exposure} to {criterion.outcome}: is an arrow missing?"
        fix = f"add {exposure} -> {criterion.outcome} to the DAG"
        yield RULE.finding(context, [exposure], message, fix)


def _summary(labels: Labels) -> str:
    return "The diagram itself claims that there is no effect; an arrow may be missing."


RULE = Rule(
    code="no-causal-path",
    severity="warning",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
