from collections.abc import Iterator

from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Warning.** The data rejects an independence that the verdict rests on.

The DAG has no arrow between two variables, and so claims that they are unrelated given some others. They are
related: the test survives Holm's correction at 5%, and the partial correlation is at least 0.05.

**Fix.** Ask what joins the two, and add that arrow or hidden common cause to the DAG. The tests are linear,
so a strongly curved link can also raise this. No test changes the verdict.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    fit = context.fit
    assert fit is not None
    for test in fit.dag_tests.tests if fit.dag_tests else ():
        if test.contradicted:
            given = f" given {listed(test.given)}" if test.given else ""
            message = (
                f"the DAG says that {test.first} and {test.second} are unrelated{given}, "
                f"and in the data they are not (partial correlation {test.correlation:.2f})"
            )
            fix = f"ask what joins {test.first} and {test.second}, and add it to the DAG"
            yield RULE.finding(context, [test.first, test.second], message, fix)


def _summary(labels: Labels) -> str:
    return f"The data show a link among {labels.variables} that the diagram rules out, and the verdict rests on that."


RULE = Rule(
    code="dag-contradicted",
    severity="warning",
    stage="fit",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
