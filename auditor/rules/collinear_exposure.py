from collections.abc import Collection, Sequence

from auditor.model.places import Place
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** One of the exposure's columns is a weighted sum of the model's other columns.

Many coefficients then fit equally well, and the library prints an arbitrary one. This happens with a constant
beside a dummy for every level of the exposure, and with fixed effects for groups in which it never varies.

    sm.OLS(df.spend, sm.add_constant(pd.get_dummies(df[["arm", "age"]], dtype=float)))

**Fix.** Leave out one of the exposure's dummies, with `drop_first=True`. If the exposure never varies within a
group, adjust for what differs between the groups in place of the group itself, and say so in the DAG.
"""


def finding(place: Place, exposures: Sequence[str], others: Collection[str] | None) -> Finding:
    """`others` are the nodes that the exposure is collinear with, or None if they are not known."""
    exposure = listed(exposures)
    if others is not None and not others:
        message = f"the columns of {exposure} repeat one another or add up to the constant, so none has the effect"
        return RULE.finding_at(
            place, exposures, message, f"leave out one column of {exposure}, as drop_first=True does"
        )
    names = listed(sorted(others)) if others else "the other terms"
    message = f"{exposure} never varies once the fit holds {names} fixed, so its coefficient is arbitrary"
    return RULE.finding_at(place, exposures, message, f"adjust for something other than {names}, or get other data")


def _summary(labels: Labels) -> str:
    return f"It cannot tell {labels.exposure} apart from its other terms, so its figure is arbitrary."


RULE = Rule(code="collinear-exposure", severity="error", stage="form", documentation=_DOCUMENTATION, summary=_summary)
