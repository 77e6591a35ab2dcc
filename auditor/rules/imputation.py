from collections.abc import Iterable

from auditor.model.places import Place
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Warning.** Gaps are filled by random draws, and the draws leave out the exposure, the outcome or a feature, or the
model is fitted on only one completed table.

Values that are drawn without a variable are unrelated to it, which biases the fit. That goes for the outcome too: it
belongs among the imputer's predictors, and does not become a feature by that. One completed table treats the drawn
values as measured, so its interval is too narrow.

    completed = IterativeImputer(sample_posterior=True).fit_transform(df[["age", "bmi"]])

**Fix.** Give the imputer every column of the model. Fit on 20 or so completed tables, each with its own seed, and pool
the fits by Rubin's rules, as statsmodels' `MICE` does.
"""


def left_out(place: Place, drawn: Iterable[str], missing: Iterable[str]) -> Finding:
    """At the step that draws."""
    missing = sorted(missing)
    message = f"the gaps in {listed(drawn)} are drawn without {listed(missing)}, which biases the fit"
    return RULE.finding_at(place, missing, message, f"give the imputer {listed(missing)} too")


def single(place: Place, drawn: Iterable[str]) -> Finding:
    """At the step that draws."""
    drawn = sorted(drawn)
    message = f"the gaps in {listed(drawn)} are filled only once for this fit, so its interval is too narrow"
    return RULE.finding_at(place, drawn, message, "fit on several completed tables, each with its own draws, and pool")


def _summary(labels: Labels) -> str:
    return "The way that it fills in missing values can distort its answer, or make that look too certain."


RULE = Rule(code="imputation", severity="warning", stage="form", documentation=_DOCUMENTATION, summary=_summary)
