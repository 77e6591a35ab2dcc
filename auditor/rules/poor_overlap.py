from collections.abc import Iterator

from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Warning.** Given the recommended features, some kinds of row are nearly always exposed, or nearly never.

For those rows the data holds nothing to compare with, and the estimate leans on the model's functional
form. This is raised when weighting leaves one arm with an effective size below a fifth of its own, or when the
features predict the exposure perfectly for some rows.

For the effect on the treated (`--estimand att`), only rows that are nearly always exposed count: unexposed rows that
resemble no exposed one do no harm. For `atu` it is the other way round.

**Fix.** Restrict the question to the kinds of row that occur in both arms, with a filter on causes of the
exposure, and say so when you report the effect.
"""

_FIX = "restrict the rows to those that could have gone either way"


def _check(context: RuleContext) -> Iterator[Finding]:
    fit = context.fit
    assert fit is not None
    exposures = context.criterion.exposures
    if fit.exposure_is_separated:
        message = "the features predict the exposure perfectly for some rows, which have nothing to be compared with"
        yield RULE.finding(context, exposures, message, _FIX)
    elif fit.overlap and fit.overlap.thin_arm:
        name, arm = fit.overlap.thin_arm
        message = (
            f"the arms differ so much that weighting leaves the {arm.n:,} {name} rows "
            f"an effective sample size of {arm.effective_n:,.0f}"
        )
        yield RULE.finding(context, exposures, message, _FIX)


def _summary(labels: Labels) -> str:
    return "The two groups are so different that part of the comparison rests on extrapolation."


RULE = Rule(
    code="poor-overlap",
    severity="warning",
    stage="fit",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
