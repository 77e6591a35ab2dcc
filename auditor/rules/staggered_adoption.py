from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Warning.** Units adopt the exposure at different dates, and that visibly distorts a fit with unit and period effects.

Such a fit uses early adopters as controls for late ones. If the effect grows or differs between units, the coefficient
is no average of the effects, and may even have the other sign. This is raised when some exposed row gets a negative
weight, or when the imputation estimate lies outside the fit's interval. The coefficients of an event study mix cohorts
in the same way.

**Fix.** Report the imputation estimate, which compares exposed rows only with unexposed ones: `--methods did`.
"""


def _summary(labels: Labels) -> str:
    return f"{labels.exposure} began at different dates, which distorts a model of this kind."


RULE = Rule(
    code="staggered-adoption", severity="warning", stage="design", documentation=_DOCUMENTATION, summary=_summary
)
