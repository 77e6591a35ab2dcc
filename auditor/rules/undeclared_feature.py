from collections.abc import Iterable

from auditor.model.places import Place
from auditor.names import nearest
from auditor.results import Finding
from auditor.rules.rule import Labels, Rule

AS_FEATURE = "a feature"

_DOCUMENTATION = """
**Error; the verdict is `unknown`.** The model uses a column that the DAG does not declare: as a feature, as
its outcome, or in a row filter.

It could be a harmless cause of the outcome, or a mediator. Only you can say which.

**Fix.** Add it to the DAG with its arrows; a line with only its name says that it has none. If the DAG knows
it by another name, tie the two together: `income [column="hh_income"]`.
"""


def finding(column: str, use: str, place: Place, nodes: Iterable[str]) -> Finding:
    """For a column that is none of the DAG's `nodes`. `use` says what it is to the model, such as `AS_FEATURE`."""
    quoted = column if column.isidentifier() else '"' + column.replace('"', '\\"') + '"'
    fix = f"add the line `{quoted};` to the DAG, with any arrows into and out of it"
    message = f"{column}, {use}, is not in the DAG"
    if match := nearest(column, nodes):
        message += f" (did you mean {match}?)"
    return RULE.finding_at(place, [column], message, fix)


def _summary(labels: Labels) -> str:
    return f"It uses {labels.variables}, which the diagram does not mention."


RULE = Rule(
    code="undeclared-feature",
    severity="error",
    stage="read",
    documentation=_DOCUMENTATION,
    summary=_summary,
)
