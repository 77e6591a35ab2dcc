from collections.abc import Iterator

from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Warning.** The instruments of a fit barely predict the exposure: their robust F in the first stage is below 10.

The estimate then leans towards that of plain regression, and its interval covers less often than it claims. Ten is a
floor, and no guarantee (Staiger and Stock 1997).

**Fix.** Find a stronger instrument, or get more rows. Until then, do not rely on the estimate.
"""

WEAK_F = 10


def _check(context: RuleContext) -> Iterator[Finding]:
    assert context.fit is not None
    strength, instruments = context.fit.first_stage_f, sorted(context.proposal.instruments)
    if strength is not None and strength < WEAK_F:
        message = f"the first stage on {listed(instruments)} has F = {strength:.1f}, so the estimate is unreliable"
        yield RULE.finding(context, instruments, message, "find a stronger instrument, or get more rows")


def _summary(labels: Labels) -> str:
    return f"{labels.exposure} hardly depends on {labels.variables}, so the estimate and its interval are unreliable."


RULE = Rule(
    code="weak-instrument",
    severity="warning",
    stage="fit",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
