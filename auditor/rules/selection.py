from collections.abc import Iterator

from auditor.graph.dag import spoken
from auditor.graph.diagnosis import Cause, Fault
from auditor.graph.routes import reweighting
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext

DOCUMENTATION = """
**Error.** Which rows are in the data, or which of them the model keeps, biases the effect.

Keeping only some rows holds fixed whatever decides them, just as a feature would. A row filter is taken to
define the population on purpose, and is an error only if it biases the effect within its rows:
`df[df.age >= 18]` passes, and `df[df.spend > 0]` does not. Weights, a sort before `head`, and missing values
that the file makes and then drops count as filters too.

A `role=selection` node must also leave the effect the same as in the whole population.

    course -> [reported] <- (drive) -> score

**Fix.** Drop the filter, or add the variable that closes the path. If the effect is right for the selected
rows and only those matter, use `--population sample`; otherwise reweight them (`ipsw`).
"""


def check(case: RuleContext) -> Iterator[Finding]:
    for fault in case.faults(*Cause):
        if filters := sorted(fault.culprits.intersection(case.proposal.filters)):
            yield _filter_finding(case, fault, filters)
        elif fault.cause is Cause.SELECTION:
            name = listed(sorted(fault.culprits))
            message = f"the data holds only the rows selected by {name}, which biases the effect within them"
            yield case.finding("selection", "error", fault.culprits, message, _fix(case, fault), fault.path)
        elif fault.cause is Cause.NOT_REPRESENTATIVE:
            yield _not_representative(case, fault)


def _fix(case: RuleContext, fault: Fault) -> str:
    if not fault.closers:
        return "get data on the rows that were left out"
    verb = "add" if fault.closers <= case.criterion.usable else "measure"
    return f"{verb} {listed(map(spoken, sorted(fault.closers)))}"


def _filter_finding(case: RuleContext, fault: Fault, filters: list[str]) -> Finding:
    tested = frozenset[str]().union(*(case.proposal.filters[text].parents for text in filters))
    variables = tested & case.criterion.forbidden - case.criterion.exposures or tested
    why = {
        Cause.EFFECT_OF_OUTCOME: "which is the outcome or follows from it",
        Cause.MEDIATOR: "which carries part of the effect or follows from something that does",
    }.get(fault.cause, "which opens a path that was closed")
    message = f"`{filters[0]}` selects rows by {listed(sorted(variables))}, {why}"
    fix = _fix(case, fault) if fault.closers else f"drop `{filters[0]}`"
    return case.finding("selection", "error", variables, message, fix, fault.path)


def _not_representative(case: RuleContext, fault: Fault) -> Finding:
    message = f"the rows selected by {listed(fault.culprits)} may respond differently from the whole population"
    fix = "use --population sample if only these rows matter"
    if route := reweighting(case.criterion):
        message += f"; only reweighting by {listed(sorted(route.variables))} is lacking (ipsw)"
        fix = f"weight by the inverse probability of selection (ipsw), or {fix}"
    return case.finding("selection", "error", fault.culprits, message, fix, fault.path)
