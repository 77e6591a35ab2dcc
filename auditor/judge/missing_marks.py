"""The lines to add to a DAG, for a script that looks like a panel's. These are guesses, and bear on no verdict."""

import re
from collections.abc import Iterator
from dataclasses import replace

from auditor.graph.dag import is_hidden_cause
from auditor.graph.diagnosis import Cause
from auditor.judge.binding import Binding
from auditor.judge.column_mapping import ColumnResolver
from auditor.model.spec import ModelSpec, Role
from auditor.names import listed
from auditor.results import Finding
from auditor.rules import unmarked_design
from auditor.rules.context import RuleContext

_TIME = r"(?i)(^|_)(t|time|year|yr|quarter|qtr|month|week|day|date|period|wave)(_?(id|num))?$"
_EVENT_TIME = r"(?i)since|event|^rel|_to_|lead|lag"


def unmarked_panel(binding: Binding, resolver: ColumnResolver, case: RuleContext | None) -> Iterator[Finding]:
    """For a fit with the effects of a period and of something else. `case` is None if it could not be judged."""
    dag, fit = resolver.dag, binding.fit
    if dag.unit or dag.time:
        return
    mappings = (resolver.of_factor(term[0]) for term in fit.terms if len(term) == 1 and term[0].has_levels)
    names = [each.base.name for each in mappings if each.base and each.node not in resolver.exposures]
    time = next((name for name in names if re.search(_TIME, name)), None)
    absorbed = [each.base.name for each in map(resolver.of_factor, fit.columns(Role.ABSORBED)) if each.base]
    unit = next((name for name in (*absorbed, *names) if not re.search(_TIME, name)), None)
    if not (time and unit):
        return
    lines = f"`{_named(unit)} [role=unit]` and `{_named(time)} [role=time]`"
    message = f"if this is a panel, add {lines} to the DAG, and its assumptions are stated and checked"
    hidden = [node for fault in case.faults(Cause.UNBLOCKABLE) for node in sorted(fault.closers)] if case else []
    if named := [node for node in hidden if not is_hidden_cause(node)]:
        message += (
            f". If {listed(named, last='or')} has one value for each {unit} or each {time}, say so too, "
            f"as in `{_named(named[0])} [constant_within={_named(unit)}]`"
        )
    found = unmarked_design.RULE.finding_at(fit.site.place, sorted({unit, time}), message, f"add {lines}")
    yield found if hidden or case is None else replace(found, severity="note")


def mark_for_exposure(fit: ModelSpec, resolver: ColumnResolver) -> str:
    """For a fit of the outcome that seems to lack the exposure: how the DAG could say that a term stands for it."""
    exposure = _named(min(resolver.exposures))
    for term in fit.terms:
        names = [each.base.name for each in map(resolver.of_factor, term) if each.base]
        if len(term) == len(names) == 2:
            product = ":".join(names)
            return f'. If it is the term {product}, add `{exposure} [column="{product}"]` to the DAG'
        if len(term) == len(names) == 1 and term[0].has_levels and re.search(_EVENT_TIME, names[0]):
            return f'. If this is an event study, add `{exposure} [event_time="{names[0]}"]` to the DAG'
    return ""


def _named(node: str) -> str:
    return node if node.isidentifier() else '"' + node.replace('"', '\\"') + '"'
