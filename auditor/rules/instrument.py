from collections.abc import Iterator
from dataclasses import replace

from auditor.graph.walk import open_path
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Warning; an error when a non-causal path stays open.** A feature predicts the exposure, and the outcome
only through it.

It takes away variation in the exposure that was free of confounding. With every path closed that only
widens the interval. With a path open, it multiplies the bias.

    lottery -> coupon <- (intent) -> spend
    spend ~ coupon + lottery

**Fix.** Remove it from the features. It may serve as an instrumental variable instead.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    criterion = context.criterion
    for node in sorted(context.instruments | context.amplifiers):
        others = (context.proposal.conditioned | criterion.given) - {node}
        path = open_path(criterion.graph, criterion.exposures, {node}, others)
        path = path or open_path(criterion.graph, criterion.exposures, {node}, criterion.given)
        is_amplifier = node in context.amplifiers
        harm = "amplifies the bias of the open path" if is_amplifier else "only widens the interval"
        message = f"{context.called(node)} predicts only the exposure, so it {harm}"
        finding = RULE.finding(context, [node], message, f"remove {node}", path, in_repair=is_amplifier)
        yield finding if is_amplifier else replace(finding, severity="warning")


def _summary(labels: Labels) -> str:
    return f"It holds {labels.variables} fixed, which makes the other bias larger."


RULE = Rule(
    code="instrument",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
