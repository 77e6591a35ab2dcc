from collections.abc import Iterator

from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Note.** The model is valid, and another valid set would give a narrower interval.

Causes of the outcome soak up noise. Variables that, given the others, predict only the exposure add to it.

**Fix.** Optional: make the change that the note names, or use the recommended set.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    proposal = context.proposal
    if context.diagnosis or proposal.instruments:
        return
    missing = context.recommended - proposal.features
    if missing and context.is_optimal_known and context.criterion.holds(proposal.conditioned | missing):
        names = listed(sorted(missing))
        yield RULE.finding(context, missing, f"adding {names} would narrow the interval", f"add {names}")
    if idle := context.idle - context.instruments:
        names = listed(sorted(idle))
        yield RULE.finding(context, idle, f"dropping {names} would narrow the interval", f"remove {names}")


RULE = Rule(
    code="precision",
    severity="note",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
)
