from collections.abc import Iterator

from auditor.graph.dag import Nodes
from auditor.graph.walk import connected
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Note.** The model is valid, and another valid set would give a narrower interval.

Causes of the outcome soak up noise. Variables that, given the others, predict only the exposure add to it, whether
they cause the exposure or follow from it.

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
    if idle := (context.idle - context.instruments) | _side_effects(context):
        names = listed(sorted(idle))
        yield RULE.finding(context, idle, f"dropping {names} would narrow the interval", f"remove {names}")


def _side_effects(context: RuleContext) -> Nodes:
    """The features that follow from the exposure, and say nothing more of the outcome (Henckel et al. 2022)."""
    criterion, proposal = context.criterion, context.proposal
    graph, held = criterion.graph, proposal.conditioned | criterion.given
    later = proposal.adjusted & graph.descendants(criterion.exposures) - context.recommended
    if not later:
        return later
    of_outcome = connected(graph, {criterion.outcome}, held | criterion.exposures)
    return later & connected(graph, criterion.exposures, held) - of_outcome


RULE = Rule(
    code="precision",
    severity="note",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
)
