from collections.abc import Iterator

from auditor.graph.dag import spoken
from auditor.graph.diagnosis import Cause, Fault
from auditor.graph.routes import reweighting
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** Which rows are in the data, or which of them the model keeps, biases the effect.

Keeping only some rows holds fixed whatever decides them, just as a feature would. A row filter is taken to
define the population on purpose, and is an error only if it biases the effect within its rows:
`df[df.age >= 18]` passes, and `df[df.spend > 0]` does not. Weights, a sort before `head`, and missing values
that the file makes and then drops count as filters too. So do a `dropna` on other columns than the model's, a merge
that loses or repeats rows, `drop_duplicates`, an aggregation and a query's `WHERE`. A step that the data show to
change no row is no filter.

A `role=selection` node must also leave the effect the same as in the whole population. One that is marked
`censoring=true` need not, since its rows stay in the table. It must be independent of the outcome, given the exposure
and the features.

    course -> [reported] <- (drive) -> score

**Fix.** Drop the filter, or add the variable that closes the path. If the effect is right for the selected
rows and only those matter, use `--population sample`; otherwise reweight them (`ipsw`).
"""


def _check(context: RuleContext) -> Iterator[Finding]:
    for fault in context.faults(*Cause):
        if filters := sorted(fault.culprits.intersection(context.proposal.filters)):
            yield _filter_finding(context, fault, filters)
        elif fault.cause is Cause.SELECTION and fault.culprits <= context.criterion.censoring:
            yield _informative_censoring(context, fault)
        elif fault.cause is Cause.SELECTION:
            name = listed(sorted(fault.culprits))
            message = f"the data holds only the rows selected by {name}, which biases the effect within them"
            fix = _fix(context, fault)
            yield RULE.finding(context, fault.culprits, message, fix, fault.path, in_repair=bool(fault.closers))
        elif fault.cause is Cause.NOT_REPRESENTATIVE:
            yield _not_representative(context, fault)


def _fix(context: RuleContext, fault: Fault) -> str:
    if not fault.closers:
        return "get data on the rows that were left out"
    verb = "add" if fault.closers <= context.criterion.usable else "measure"
    return f"{verb} {listed(map(spoken, sorted(fault.closers)))}"


def _informative_censoring(context: RuleContext, fault: Fault) -> Finding:
    criterion = context.criterion
    message = f"those whose follow-up ends ({listed(sorted(fault.culprits))}) differ in risk from those who stay"
    reasons = {parent for node in fault.culprits for parent in criterion.graph.parents[node]} - criterion.exposures
    if fault.closers:
        fix = _fix(context, fault)
    elif criterion.outcome in reasons or reasons & criterion.unmeasured:
        fix = "follow up those who left, or measure why they did"
    else:
        fix = "weight each row by its inverse probability of staying, given what the exposure has changed"
    return RULE.finding(context, fault.culprits, message, fix, fault.path, in_repair=bool(fault.closers))


def _filter_finding(context: RuleContext, fault: Fault, filters: list[str]) -> Finding:
    tested = frozenset[str]().union(*(context.proposal.filters[text].parents for text in filters))
    variables = tested & context.criterion.forbidden - context.criterion.exposures or tested
    why = {
        Cause.EFFECT_OF_OUTCOME: "which is the outcome or follows from it",
        Cause.MEDIATOR: "which carries part of the effect or follows from something that does",
    }.get(fault.cause, "which opens a path that was closed")
    message = f"`{filters[0]}` selects rows by {listed(sorted(variables))}, {why}"
    remedy = None if fault.closers else context.proposal.filters[filters[0]].fix
    fix = _fix(context, fault) if fault.closers else remedy or f"drop `{filters[0]}`"
    return RULE.finding(context, variables, message, fix, fault.path, in_repair=not remedy)


def _not_representative(context: RuleContext, fault: Fault) -> Finding:
    message = f"the rows selected by {listed(fault.culprits)} may respond differently from the whole population"
    fix = "use --population sample if only these rows matter"
    if route := reweighting(context.criterion):
        message += f"; only reweighting by {listed(sorted(route.variables))} is lacking (ipsw)"
        fix = f"weight by the inverse probability of selection (ipsw), or {fix}"
    return RULE.finding(context, fault.culprits, message, fix, fault.path)


def _summary(labels: Labels) -> str:
    return f"It sees only some of the cases, chosen by {labels.variables}, and they give a distorted picture."


RULE = Rule(
    code="selection",
    severity="error",
    stage="graph",
    documentation=_DOCUMENTATION,
    check=_check,
    summary=_summary,
)
