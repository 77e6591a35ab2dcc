from collections.abc import Iterator

from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** The fit has the effects of a key within which the exposure never varies, by the DAG or in the table.

Those effects hold the exposure itself fixed, so nothing is left to estimate its effect from. statsmodels prints a
coefficient all the same, which is an artefact of its pseudo-inverse. The audit gives no estimate.

    educ [role=exposure, constant_within=person]
    wage ~ educ + C(person) + C(year)

**Fix.** Drop those effects, and adjust for what differs between the units. If that is not measured, this panel cannot
give the effect.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    criterion = context.criterion
    if criterion.keys is None:
        return
    for exposure in sorted(criterion.exposures):
        for key in sorted(criterion.keys.holding([exposure]) & context.proposal.conditioned):
            message = f"{exposure} is constant within {key}, so the effects of {key} leave nothing to estimate it from"
            yield RULE.finding(context, [key], message, f"remove {key}", in_repair=True)


def _summary(labels: Labels) -> str:
    return f"It compares only cases with the same {labels.variables}, and those never differ in {labels.exposure}."


RULE = Rule(
    code="absorbed-exposure",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
