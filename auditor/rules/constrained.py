from collections.abc import Iterator, Mapping, Sequence

from auditor.graph.diagnosis import Cause
from auditor.model.places import Place
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext, Shift, Shortfall
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** A ridge penalty, a random intercept or an offset keeps a needed variable from getting its own
coefficient, and that moves the estimate by more than two standard errors. So does a penalty on the exposure itself.

What the variable is not allowed to explain is credited to the exposure. A light penalty, large groups or an offset
whose slope is near 1 make no difference, and pass. The standard error is that of the model with the variable in full.

    coupon <- store -> spend
    smf.mixedlm("spend ~ coupon", df, groups=df.store)

**Fix.** Fit without the penalty, give the groups fixed effects, as in `C(store)`, or make the offset a term.
"""

_HOW: dict[Shortfall, tuple[str, str]] = {
    "ridge": ("is shrunk by the penalty", "fit {} without the penalty"),
    "random": ("has only a random intercept", "give {0} fixed effects: C({0})"),
    "offset": ("is only an offset, with its slope fixed at 1", "give {} a term of its own"),
}
_NAMES = {"ridge": "the penalty on", "random": "the random intercept for", "offset": "the fixed slope of"}


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(Cause.BACK_DOOR, Cause.INDIRECT):
        found, shift = context.shortfall_on(fault), context.proposal.shift
        if found and found[1] in _HOW:
            node, (how, fix) = found[0], _HOW[found[1]]
            message = f"{node} {how}, which leaves its path open{shift.in_words('in full') if shift else ''}"
            yield RULE.finding(context, [node], message, fix.format(node), fault.path)


def exposure_finding(place: Place, exposures: Sequence[str], shift: Shift | None) -> Finding:
    """For a penalty that shrinks the effect itself."""
    message = (
        f"the penalty shrinks the coefficient of {listed(exposures)}{shift.in_words('without it') if shift else ''}"
    )
    return RULE.finding_at(place, exposures, message, "fit without the penalty")


def taken_as_harmless(shortfalls: Mapping[str, Shortfall]) -> str:
    """What a verdict takes on trust when the model cannot be refitted."""
    kinds = dict.fromkeys(shortfalls.values())
    nodes = {kind: listed(sorted(node for node in shortfalls if shortfalls[node] == kind)) for kind in kinds}
    subject = " and ".join(f"{_NAMES.get(kind, 'one slope over the numbers of')} {nodes[kind]}" for kind in kinds)
    return f"{subject} {'is' if len(kinds) == 1 else 'are'} taken not to move the estimate"


def _summary(labels: Labels) -> str:
    return f"It limits how much {labels.variables} can count, and that moves its estimate."


RULE = Rule(
    code="constrained",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
