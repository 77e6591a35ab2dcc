from auditor.model.places import Place
from auditor.results import Finding
from auditor.rules.context import Shift
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** A linear model has no intercept: its columns do not add up to a constant, and are not all centred.

The fitted line is forced through zero, so the exposure's coefficient takes on part of the outcome's level.
`sm.OLS`, `sm.Logit` and linearmodels add no constant by themselves. A full set of dummies serves as one.

    sm.OLS(df.spend, df[["coupon", "age"]])

**Fix.** Wrap the columns in `sm.add_constant`, leave `fit_intercept` on, or give the formula a `1` and no `0`.
"""

_FIXES = {True: "give the formula an intercept: 1 + ...", False: "add a constant, as sm.add_constant does"}


def finding(place: Place, shift: Shift | None, *, has_formula: bool) -> Finding:
    """For a fit without a constant. `shift` is what one would do to the estimate."""
    message = "the fit has no intercept, so the exposure's coefficient takes on the outcome's level"
    return RULE.finding_at(place, (), f"{message}{shift.in_words('with one') if shift else ''}", _FIXES[has_formula])


def part_finding(place: Place, *, has_formula: bool) -> Finding:
    """For a fit whose predictions go into an estimate."""
    message = "this part of the estimate has no intercept, so its predictions are off"
    return RULE.finding_at(place, (), message, _FIXES[has_formula])


def _summary(labels: Labels) -> str:
    return f"It has no intercept, so the usual level of {labels.outcome} is counted as an effect."


RULE = Rule(code="no-intercept", severity="error", stage="form", documentation=_DOCUMENTATION, summary=_summary)
