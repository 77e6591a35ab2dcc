"""Models in which every coefficient may differ between the levels of one column."""

from collections.abc import Sequence
from dataclasses import replace

from auditor.fitting.plan import Plan
from auditor.model.spec import Column, Role, Term


def crossed_with_exposure(plan: Plan) -> Plan | None:
    """A regression in each arm, whose predictions average to any estimand. None if the plan has no such arms."""
    own = [term for term in plan.proposed if plan.has_exposure(term)]
    if (
        len(plan.exposures) > 1
        or plan.instruments
        or not own
        or any(plan.nodes(term) - {*plan.exposures} for term in own)
    ):
        return None

    def crossed(terms: Sequence[Term]) -> list[Term]:
        covariates = [term for term in _with_coefficients(plan, terms) if plan.nodes(term) and term not in own]
        return [*terms, *((*arm, *term) for arm in own for term in covariates)]

    return replace(plan, proposed=crossed(plan.proposed), recommended=plan.recommended and crossed(plan.recommended))


def crossed_with(plan: Plan, node: str, levels: Column) -> Plan:
    """One fit in each of a node's levels, unless the script itself lets the effect differ by that node.

    Crossing the exposure alone would mistake a confounder's interaction for its own (Blackwell and Olson 2022).
    """
    is_crossed = any(plan.has_exposure(term) and node in plan.nodes(term) for term in plan.fit.terms)

    if plan.follow_up and not is_crossed:
        # Each level has a baseline hazard of its own too.
        plan = replace(plan, fit=plan.fit.with_role(Role.ABSORBED, *plan.fit.columns(Role.ABSORBED), levels))

    def crossed(terms: Sequence[Term]) -> list[Term]:
        if is_crossed:
            return [*terms, *([] if any(plan.nodes(term) == {node} for term in terms) else [(levels,)])]
        free = _with_coefficients(plan, terms)
        varying = filter(None, (tuple(each for each in term if plan.nodes((each,)) != {node}) for term in free))
        products = (each for term in varying for each in (term, (*term, levels)))
        return list(dict.fromkeys([(levels,), *products, *(term for term in terms if term not in free)]))

    return replace(plan, proposed=crossed(plan.proposed), recommended=plan.recommended and crossed(plan.recommended))


def _with_coefficients(plan: Plan, terms: Sequence[Term]) -> list[Term]:
    """Offsets have none, nor do a Cox model's strata."""
    roles = (Role.OFFSETS, Role.ABSORBED) if plan.follow_up else (Role.OFFSETS,)
    fixed = {(column,) for role in roles for column in plan.fit.columns(role)}
    return [term for term in terms if term not in fixed]
