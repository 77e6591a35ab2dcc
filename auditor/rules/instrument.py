from collections.abc import Iterator

from auditor.graph.walk import open_path
from auditor.results import Finding
from auditor.rules.context import RuleContext

DOCUMENTATION = """
**Warning; an error when a non-causal path stays open.** A feature predicts the exposure, and the outcome
only through it.

It takes away variation in the exposure that was free of confounding. With every path closed that only
widens the interval. With a path open, it multiplies the bias.

    lottery -> coupon <- (intent) -> spend
    spend ~ coupon + lottery

**Fix.** Remove it from the features. It may serve as an instrumental variable instead.
"""


def check(case: RuleContext) -> Iterator[Finding]:
    criterion = case.criterion
    for node in sorted(case.instruments | case.amplifiers):
        others = (case.proposal.conditioned | criterion.given) - {node}
        path = open_path(criterion.graph, criterion.exposures, {node}, others)
        path = path or open_path(criterion.graph, criterion.exposures, {node}, criterion.given)
        message = f"{case.called(node)} predicts only the exposure, so it "
        if node in case.amplifiers:
            yield case.finding(
                "instrument", "error", [node], message + "amplifies the bias of the open path", f"remove {node}", path
            )
        else:
            yield case.finding(
                "instrument", "warning", [node], message + "only widens the interval", f"remove {node}", path
            )
