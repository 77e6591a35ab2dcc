from collections.abc import Iterator

from auditor.graph.dag import is_hidden_cause, spoken
from auditor.graph.diagnosis import Cause
from auditor.graph.relax import proxies_of
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** A non-causal path is open, and no measured variable can close it.

No choice of features removes this bias. A proxy of the hidden variable usually reduces it, and an
instrument among the features enlarges it.

    ad <- (intent) -> spend

**Fix.** Use the recommended features, and report the estimate as still biased. To remove the bias, measure
the variable, run an experiment, or take one of the other ways in that the audit lists.
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(Cause.UNBLOCKABLE):
        if not fault.closers:
            between = fault.path.non_colliders
            message = f"only {listed(between, last='or')} could close this path, and adjusting for that adds bias"
            fix = "ask about one exposure at a time, or use a method for time-varying exposures"
            yield RULE.finding(context, between, message, fix, fault.path)
            continue
        names = listed(map(spoken, sorted(fault.closers)))
        message = f"{names} {'is' if len(fault.closers) == 1 else 'are'} not measured"
        on_path = context.criterion.unmeasured.intersection(fault.path.nodes)
        if proxies := sorted(proxies_of(context.criterion, on_path) & context.recommended):
            verb = "keep" if context.proposal.features.issuperset(proxies) else "adjust for"
            role = f"is its best proxy, {verb} it" if len(proxies) == 1 else f"are its proxies, {verb} them"
            message += f"; {listed(proxies)} {role}"
        children = context.criterion.graph.children
        variables = {name for node in fault.closers for name in (children[node] if is_hidden_cause(node) else [node])}
        yield RULE.finding(context, variables, message, f"measure {names}", fault.path, in_repair=True)


def _summary(labels: Labels) -> str:
    if not labels.are_latent:
        return f"Something that the data cannot account for links {labels.both}."
    return f"{labels.variables} {labels.is_} not in the data, which leaves a false link between {labels.both}."


RULE = Rule(
    code="unmeasured-confounding",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
