from collections.abc import Iterator

from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** The model uses a variable that the DAG marks as unmeasured.

One of the two is wrong. A column that stands for a hidden trait is usually a noisy measure of it, and does
not block the trait's paths.

    intent [role=latent]
    spend ~ ad + intent

**Fix.** If the column is the variable itself, take the mark off the node. If it is a measure of it, give it a
node of its own: `intent -> intent_score`.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    proposal = context.proposal
    used = proposal.features.union(proposal.instruments, *(each.parents for each in proposal.filters.values()))
    for node in sorted(used & context.criterion.unmeasured):
        message = f"the model uses {context.called(node)}, which the DAG says is not measured"
        fix = f"remove {node}, or take its latent mark off the DAG"
        yield RULE.finding(context, [node], message, fix, in_repair=True)


def _summary(labels: Labels) -> str:
    return f"It uses {labels.variables}, which the diagram says cannot be measured."


RULE = Rule(
    code="latent-feature",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
