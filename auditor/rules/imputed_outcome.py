from auditor.model.places import Place
from auditor.results import Finding
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** Gaps in the outcome are filled from its other values: a mean, a median, a group's mean or a neighbouring row.

The filled rows show no effect of their own, so they pull the estimate towards zero, or towards the unadjusted
difference. A constant that you spell out, such as 0 for customers with no order, is taken as meant.

    df["spend"] = df.spend.fillna(df.spend.mean())

**Fix.** Drop the rows without an outcome. If who is missing depends on other variables, give the DAG a
`role=selection` node for it.
"""


def finding(place: Place, outcome: str, code: str) -> Finding:
    """At the step that fills the gaps."""
    message = f"`{code}` fills gaps in {outcome} from its other values, which distorts the effect"
    return RULE.finding_at(place, (outcome,), message, f"drop the rows that have no {outcome}")


def _summary(labels: Labels) -> str:
    return f"It makes up the missing values of {labels.outcome}, and counts them as if they were measured."


RULE = Rule(code="imputed-outcome", severity="error", stage="form", documentation=_DOCUMENTATION, summary=_summary)
