from auditor.rules.rule import Labels, Rule

LEVEL = 0.01

_DOCUMENTATION = f"""
**Warning.** The controls agree with the DAG, and the data speak against what the design assumes besides.

In a panel whose exposure stays on once begun, the units that were about to adopt it were already moving apart from the
others. The test takes the unexposed rows alone, and asks whether the last three periods before adoption differ from
what both sets of effects and the recommended controls predict. It is clustered by unit, and warns at p < {LEVEL}.
A quiet test proves nothing: it may lack the power to see a trend that matters.

**Fix.** Do not read the estimate as an effect. Look for what sets the adopters' trend apart, add it to the DAG and
adjust for it, or compare them with units that are more like them.
"""


def _summary(labels: Labels) -> str:
    return f"The data speak against the design, so its answer may not be the effect of {labels.exposure}."


RULE = Rule(
    code="design-contradicted", severity="warning", stage="design", documentation=_DOCUMENTATION, summary=_summary
)
