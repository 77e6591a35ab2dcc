from collections.abc import Iterator

from auditor.graph.diagnosis import Cause
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** With `--mediator`: the exposure affects a variable that causes the mediator, and that also reaches the
outcome by a path around the mediator.

Leaving that variable out confounds the mediator. Holding it fixed blocks a part of the direct effect. So no set of
features splits the effect, and measuring the variable does not identify the natural effects.

    exercise -> weight -> pressure -> wall
    weight -> wall
    wall ~ exercise + pressure          with --mediator pressure

**Fix.** Treat the two as one block, with `--mediator weight,pressure`. For the controlled direct effect with the
mediator alone held fixed, use sequential g-estimation. The total effect is not affected.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    criterion = context.criterion
    for fault in context.faults(Cause.RECANTING):
        (node,) = fault.culprits
        message = (
            f"{node} follows from {listed(sorted(criterion.exposures))} and affects both {fault.path.nodes[0]} and "
            f"{criterion.outcome}, so the effect cannot be split, with {node} or without"
        )
        # Imported here, since every audit loads this rule and few have a mediator.
        from auditor.graph.mediation import recanting_witnesses

        block = criterion.mediators | recanting_witnesses(criterion)
        fix = f"use --mediator {','.join(sorted(block))}, or get the controlled effect by sequential g-estimation"
        if hidden := sorted(block & criterion.unmeasured):
            fix = f"measure {listed(hidden)}, and then {fix}"
        yield RULE.finding(context, [node], message, fix, fault.path)


def _summary(labels: Labels) -> str:
    return (
        f"{labels.exposure} changes {labels.variables}, which in turn {'affect' if labels.is_plural else 'affects'} "
        f"both the mediator and {labels.outcome}. So the part that goes through the mediator cannot be told apart."
    )


RULE = Rule(
    code="recanting-witness",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
