from collections.abc import Iterator

from auditor.results import Finding
from auditor.rules.context import RuleContext

DOCUMENTATION = """
**Warning.** The DAG has no directed path from an exposure to the outcome.

It then claims that the effect is zero, and no feature can be recognised as a mediator.

**Fix.** Add the missing arrow. If no effect is what you expect, as in a placebo test, leave it.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    criterion = case.criterion
    causes = criterion.graph.ancestors([criterion.outcome])
    for exposure in sorted(criterion.exposures - causes):
        message = f"the DAG has no path from {exposure} to {criterion.outcome}: is an arrow missing?"
        fix = f"add {exposure} -> {criterion.outcome} to the DAG"
        yield case.finding("no-causal-path", "warning", [exposure], message, fix)
