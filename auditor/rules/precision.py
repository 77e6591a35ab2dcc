from collections.abc import Iterator

from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext

DOCUMENTATION = """
**Note.** The model is valid, and another valid set would give a narrower interval.

Causes of the outcome soak up noise. Variables that, given the others, predict only the exposure add to it.

**Fix.** Optional: make the change that the note names, or use the recommended set.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    proposal = case.proposal
    if case.diagnosis or proposal.instruments:
        return
    missing = case.recommended - proposal.features
    if missing and case.is_optimal_known and case.criterion.holds(proposal.conditioned | missing):
        names = listed(sorted(missing))
        yield case.finding("precision", "note", missing, f"adding {names} would narrow the interval", f"add {names}")
    if idle := case.idle - case.instruments:
        names = listed(sorted(idle))
        yield case.finding("precision", "note", idle, f"dropping {names} would narrow the interval", f"remove {names}")
