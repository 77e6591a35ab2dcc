from collections.abc import Iterator

from auditor.results import Finding
from auditor.rules.context import RuleContext

DOCUMENTATION = """
**Error.** The model uses a variable that the DAG marks as unmeasured.

One of the two is wrong. A column that stands for a hidden trait is usually a noisy measure of it, and does
not block the trait's paths.

    intent [role=latent]
    spend ~ ad + intent

**Fix.** If the column is the variable itself, take the mark off the node. If it is a measure of it, give it a
node of its own: `intent -> intent_score`.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    proposal = case.proposal
    used = proposal.features.union(proposal.instruments, *(each.parents for each in proposal.filters.values()))
    for node in sorted(used & case.criterion.unmeasured):
        message = f"the model uses {case.called(node)}, which the DAG says is not measured"
        fix = f"remove {node}, or take its latent mark off the DAG"
        yield case.finding("latent-feature", "error", [node], message, fix)
