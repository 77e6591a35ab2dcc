from collections.abc import Iterable
from dataclasses import replace

from auditor.model.places import Place
from auditor.names import listed, nearest
from auditor.results import Finding
from auditor.rules.rule import Labels, Rule

AS_TIME = "the time at risk"
AS_FEATURE = "a feature"
_MOST_NAMED = 200

_DOCUMENTATION = """
**Error; the verdict is `unknown`.** The model uses a column that the DAG does not declare: as a feature, as
its outcome, or in a row filter.

It could be a harmless cause of the outcome, or a mediator. Only you can say which.

**Fix.** Add it to the DAG with its arrows; a line with only its name says that it has none. If the DAG knows
it by another name, tie the two together: `income [column="hh_income"]`.
"""


def finding(column: str, use: str, place: Place, nodes: Iterable[str]) -> Finding:
    """For a column that is none of the DAG's `nodes`. `use` says what it is to the model, such as `AS_FEATURE`."""
    fix = f"add the line `{_declaration(column)}` to the DAG, with any arrows into and out of it"
    if use == AS_TIME:
        fix = f'give the outcome\'s node its two columns, as in [time="{column}", event="..."]'
    hint = f"did you mean {match}?" if (match := nearest(column, nodes)) else ""
    message = f"{column}, {use}, is not in the DAG" + (f" ({hint})" if hint else "")
    asides = "; ".join(filter(None, ("" if use == AS_FEATURE else use, hint)))
    return replace(
        RULE.finding_at(place, [column], message, fix), in_brief=f"{column} ({asides})" if asides else column
    )


def named_at_once(findings: Iterable[Finding]) -> list[Finding]:
    """The findings, with one in the place of all those that fail for an undeclared column."""
    findings = list(findings)
    own = [each for each in findings if each.code == RULE.code and each.fails]
    by_name = {each.variables[0]: each.in_brief for each in reversed(own)}
    if len(by_name) < 2:
        return [each for each in findings if each not in own or each is own[0]]
    names = tuple(dict.fromkeys(each.variables[0] for each in own))
    lines = " ".join(map(_declaration, names[:_MOST_NAMED]))
    together = replace(
        own[0],
        variables=names,
        message=f"{len(names)} variables are not in the DAG: {listed((by_name[name] for name in names), _MOST_NAMED)}",
        fix=f"add `{lines}` to the DAG, with any arrows into and out of them",
    )
    return [together if each is own[0] else each for each in findings if each not in own or each is own[0]]


def _declaration(column: str) -> str:
    return f"{column};" if column.isidentifier() else '"' + column.replace('"', '\\"') + '";'


def _summary(labels: Labels) -> str:
    return f"It uses {labels.variables}, which the diagram does not mention."


RULE = Rule(
    code="undeclared-feature",
    severity="error",
    stage="read",
    documentation=_DOCUMENTATION,
    summary=_summary,
)
